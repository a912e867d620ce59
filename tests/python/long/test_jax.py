"""TVM-FFI's functions, called from JAX on the CPU."""

from __future__ import annotations

import sys
from pathlib import Path

from support import EXAMPLES, PRELUDE, Tritonc, run

PYTHON = ["env", "JAX_PLATFORMS=cpu", sys.executable]


def test_the_example(tritonc: Tritonc) -> None:
    run("make", "-f", EXAMPLES / "tvm_ffi/Makefile", f"TRITONC={tritonc.path}")
    assert run(*PYTHON, EXAMPLES / "tvm_ffi/from_jax.py").endswith("vector_add: right\nrms_norm: right\n")


SOURCE = f"""import torch
{PRELUDE}@triton.jit
def add(x, bias, y, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, tl.load(x + i) + (1 if bias is None else tl.load(bias)))

def twice(x: "tensor<fp32[rows, 4]>", bias: "tensor<fp32[1]>?"):
    assert len(x) < 100, "too many rows"
    between, y = torch.empty_like(x), torch.empty_like(x)
    add[(len(x),)](x, bias, between, 4)
    add[(len(x),)](between, bias, y, 4)
    return y
"""
CALLER = """
import jax, jax.numpy as jnp, jax_tvm_ffi, tvm_ffi
module = tvm_ffi.load_module("./k.so")
jax_tvm_ffi.register_ffi_target("biased", module.twice)
jax_tvm_ffi.register_ffi_target("plain", tvm_ffi.convert(lambda x, *outputs: module.twice(x, None, *outputs)))

def call(name, x, *rest, dtype=jnp.float32):
    size = module.twice_workspace_size(x[:99], None)
    assert size
    return jax.ffi.ffi_call(name, (jax.ShapeDtypeStruct(x.shape, dtype), jax.ShapeDtypeStruct((size,), "u1")))(x, *rest)

# JAX aligns these workspaces to 64 bytes only. They are kept, so that each lies elsewhere.
x = jnp.arange(12.0).reshape(3, 4)
results = [call("biased", x, jnp.full(1, float(bias))) for bias in range(20)]
assert all((y == x + 2 * bias).all() for bias, (y, _) in enumerate(results))
assert (call("plain", x)[0] == x + 2).all()
for x, dtype in (jnp.ones((100, 4)), jnp.float32), (x, jnp.float16):
    try:
        jax.block_until_ready(call("biased", x, jnp.ones(1), dtype=dtype))
    except Exception as error:
        print(error)
"""


def test_workspaces_absent_tensors_and_errors(tritonc: Tritonc) -> None:
    Path("k.py").write_text(SOURCE)
    tritonc("k.py", "--target=cpu", "--bindings=tvm-ffi")
    run("cc", "-shared", "-fPIC", "k.ffi.c", "k.cpu.o", "-o", "k.so")
    output = run(*PYTHON, "-c", CALLER)
    assert "too many rows" in output and "`result0` has the dtype" in output
