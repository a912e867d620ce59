"""The bridge gives each argument the type that Triton's JIT gives it. Triton's own front end is the reference."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import pytest
from support import BRIDGE_PYTHON, PRELUDE, TORCH_START, Tritonc, bridge

pytestmark = pytest.mark.skipif(not BRIDGE_PYTHON.exists(), reason="PyTorch is not installed; tools/test installs it")

# Triton's steps from a launch to its IR, which need no GPU.
REFERENCE = f"""{PRELUDE}{TORCH_START}
import json, re, struct, sys
from triton._C.libtriton import ir, passes
from triton.backends.compiler import GPUTarget
from triton.compiler.compiler import ASTSource, make_backend
from triton.runtime.jit import create_function_from_signature

TARGET = GPUTarget("cuda", 90, 32)
BACKEND = make_backend(TARGET)

def specialize(kernel, *args):
    bound, specialization, options = create_function_from_signature(kernel.signature, kernel.params, BACKEND)(*args)
    return kernel._pack_args(BACKEND, {{"sanitize_overflow": False}}, bound, specialization, options)

def stored_constants(kernel, *args):
    options, signature, constants, attributes = specialize(kernel, *args)
    context = ir.context()
    ir.load_dialects(context)
    module = ASTSource(kernel, signature, constants, attributes).make_ir(
        TARGET, options, BACKEND.get_codegen_implementation(options), BACKEND.get_module_map(), context)
    manager = ir.pass_manager(context)
    passes.common.add_inliner(manager)
    passes.common.add_canonicalizer(manager)
    manager.run(module, "fold")
    values = dict(re.findall(r"(%\\S+) = arith.constant (\\S+) : f64", str(module)))
    number = lambda text: struct.unpack(">d", bytes.fromhex(text[2:]))[0] if "x" in text else float(text)
    return [number(values[name]) for name in re.findall(r"tt.store \\S+, (%\\S+)", str(module))]
"""

# Each gets parameters of its own for `n` and `m`, which are 1.
TELLS_A_CONSTANT = [
    "u8 + {n}",
    "{n} + u8",
    "u8 + ({n} + {m})",
    "u8 << {n}",
    "(u8 + 0) * ({n} + 1)",
    "changed + {n}",
    "bf16 + {n}",
    "fp16 + 1 / {n}",
    "({n} - 2) // 2",
    "({n} - 8) % 3",
    "-{n} // 2",
    "{n} * 65536 * 65536",
    "{n} + 2147483647",
    "isinstance({n}, tl.tensor)",
    "plus(u8, {n})",
    "u8 + ({n},)[0]",
]
DOES_NOT = [
    "i32 * {n}",
    "{n} + i64",
    "i32 < {n}",
    "i32 + {n} * {m} * 4",
    "(i32 - 9) // ({n} + 1)",
    "(i32 + u8) + {n}",
    "i32 * tl.cdiv({n}, 16)",
    "i32 + min({n}, 3)",
    "tl.cast({n}, tl.int64) * {m}",
    "u8.to(tl.int8) / {n}",
    "bf16 / ({n} + 1)",
]
CASES = TELLS_A_CONSTANT + DOES_NOT
STORES = "".join(
    f"    tl.store(out + {i}, tl.cast({case.format(n=f'n{i}', m=f'm{i}')}, tl.float64))\n"
    for i, case in enumerate(CASES)
)
ONES = f"""{REFERENCE}
@triton.jit
def plus(a, b):
    return a + b

@triton.jit
def kernel(out, {", ".join(f"n{i}, m{i}" for i in range(len(CASES)))}):
    u8 = tl.full((), 255, tl.uint8)
    i32 = 5
    i64 = i32.to(tl.int64)
    bf16 = tl.full((), 256, tl.bfloat16)
    fp16 = tl.full((), 2048, tl.float16)
    changed = 0
    changed = u8
{STORES}
def launch(first, others):
    out = torch.zeros({len(CASES)}, dtype=torch.float64)
    arguments = [out, *[first] * {2 * len(TELLS_A_CONSTANT)}, *[others] * {2 * len(DOES_NOT)}]
    try:
        kernel[1,](*arguments)
    except Exception as error:
        return str(error)
    return out.tolist()

def expected(first, others):
    out = torch.zeros(1, dtype=torch.float64)
    return stored_constants(kernel, out, *[first] * {2 * len(TELLS_A_CONSTANT)}, *[others] * {2 * len(DOES_NOT)})

print(json.dumps(eval(sys.argv[1])))
"""


def test_an_integer_that_is_one_gives_what_compiled_triton_gives(tritonc: Tritonc) -> None:
    Path("program.py").write_text(ONES)
    output = bridge("--tritonc", tritonc.path, "--replace", "program.py", "expected(1, 1), launch(1, 1)")
    expected, replaced = json.loads(next(line for line in output.splitlines() if line.startswith("[")))
    assert expected[0] == 0 and dict(zip(CASES, replaced, strict=True)) == dict(zip(CASES, expected, strict=True))

    # Where 1 is like any other value, one build serves it and the others.
    bridge("--record", "bundle", "program.py", "launch(1, 7)")
    assert "1 variants" in bridge("--tritonc", tritonc.path, "--build", "bundle", python=Path(sys.executable))
    seven, one, two = json.loads(bridge("--bundle", "bundle", "program.py", "launch(1, 7), launch(1, 1), launch(2, 1)"))
    assert one == expected and seven[len(TELLS_A_CONSTANT)] == 35 and "the bundle lacks" in two

    bridge("--tritonc", tritonc.path, "--build", "bundle", python=Path(sys.executable))
    two, one = json.loads(bridge("--bundle", "bundle", "program.py", "launch(2, 1), launch(1, 1)"))
    assert two[0] == 257 and one == expected


TYPES = f"""{REFERENCE}
import collections, enum
from tritonc_capture.launch import Ones, describe

Pair = collections.namedtuple("Pair", "a b")
Mode = enum.IntEnum("Mode", "FIRST SECOND")
X = torch.zeros(1)
NUMBERS = [0, 1, -1, True, False, 2**31 - 1, 2**31, -2**31, -2**31 - 1, 2**63 - 1, 2**63, Mode.FIRST, Mode.SECOND]
ANY = [*NUMBERS, 1.0, 1e300, None, X, X.bool(), (1, 2, (1, X), None, 1.0, True), Pair(1, 2**31), tl.constexpr(2)]

def types(entry):
    if isinstance(entry, tuple):
        return [kind for item in entry for kind in types(item)]
    return [] if entry == "constexpr" else [re.sub("u1$", "i1", entry.replace("*k", "*"))]

def compare(annotation, values, **options):
    def function(x):
        pass

    function.__annotations__ = {{"x": annotation}} if annotation else {{}}
    kernel = triton.jit(function, **options)
    for value in values:
        ours = [argument.type for argument in describe(kernel, [value], {{}}, (1,), Ones.ALL).arguments]
        theirs = types(specialize(kernel, value)[1]["x"])
        print("same" if ours == theirs else (annotation, options, value, ours, theirs))

for annotation in (None, tl.tensor, torch.int64, "triton.language.int64"):
    compare(annotation, ANY)
compare(None, ANY, do_not_specialize=["x"])
compare(None, ANY, do_not_specialize=[0])
compare(tl.constexpr, NUMBERS)
for annotation in (int, bool, float, tl.int1, tl.int64, tl.uint8, tl.bfloat16, "tl.int16", "u32", "int64_t", "double"):
    compare(annotation, [1, 0, True, tl.constexpr(1)])
for annotation in (tl.pointer_type(tl.int32), "*fp16", "const float*", "*i1", tl.const):
    compare(annotation, [X, None])
"""


INDUCTOR = f"""{PRELUDE}{TORCH_START}
from tritonc_capture.hooks import _declare_scalars

@triton.jit
def square(out, ks0):
    tl.store(out, ks0 * ks0)

out = torch.zeros(1, dtype=torch.int64)
_declare_scalars(square, {{"signature": {{"out": "*i64", "ks0": "i64"}}, "constants": {{}}}})
square[1,](out, 2**20)
print("square", out.item())
"""


def test_the_types_that_inductor_declares_are_kept(tritonc: Tritonc) -> None:
    Path("program.py").write_text(INDUCTOR)
    assert f"square {2**40}" in bridge("--tritonc", tritonc.path, "--replace", "program.py")


def test_types_are_those_of_the_jit(tritonc: Tritonc) -> None:
    Path("program.py").write_text(TYPES)
    lines = bridge("--record", "bundle", "program.py").splitlines()
    assert len(lines) > 150 and set(lines) == {"same"}


VALUES = f"""{PRELUDE}{TORCH_START}
@triton.jit(do_not_specialize=["exempt"])
def kernel(out, bits: tl.pointer_type(tl.int32), null: "*fp32", brain: tl.bfloat16, half: tl.float16, byte: tl.uint8,
           exempt, pair):
    u8 = tl.full((), 255, tl.uint8)
    tl.store(out, tl.load(bits))
    tl.store(out + 1, null is None)
    tl.store(out + 2, brain)
    tl.store(out + 3, half)
    tl.store(out + 4, byte)
    tl.store(out + 5, u8 + exempt)
    tl.store(out + 6, u8 + (pair if isinstance(pair, tl.tensor) else pair[0]))

def launch(pair, **options):
    out = torch.zeros(7, dtype=torch.float64)
    try:
        kernel[1,](out, torch.ones(1), None, 1.999, 2049 + 2**-20, -1, 1, pair, **options)
    except Exception as error:
        return error
    return out.tolist()

print(launch(2), launch(2), launch((1,)), launch(2, default_dot_input_precision="ieee"), sep="\\n")
"""


@pytest.mark.parametrize("mode", ["replace", "bundle"])
def test_values_are_converted_as_by_the_launcher(tritonc: Tritonc, mode: str) -> None:
    """Triton's launcher cuts a bf16 short, rounds an fp16 once, and lets an unsigned integer wrap."""
    Path("program.py").write_text(VALUES)
    if mode == "bundle":
        bridge("--record", "bundle", "program.py")
        bridge("--tritonc", tritonc.path, "--build", "bundle", python=Path(sys.executable))
        output = bridge("--bundle", "bundle", "program.py")
    else:
        output = bridge("--tritonc", tritonc.path, "--replace", "program.py", status=1)
    common = [float(0x3F800000), 0.0, 1.9921875, 2050.0, 255.0, 256.0]
    assert f"{[*common, 257.0]}\n{[*common, 257.0]}\n{[*common, 0.0]}\n" in output
    assert "nothing like Triton's default_dot_input_precision='ieee'" in output
