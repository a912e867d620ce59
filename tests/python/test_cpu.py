"""What is particular to the CPU target: its math, its fused accesses and its object."""

import math
from pathlib import Path

import numpy as np
import pytest
from host_kernels import Launcher, write_kernel
from support import require, run

FUNCTIONS = {
    "tl.exp": np.exp,
    "tl.exp2": np.exp2,
    "tl.log": np.log,
    "tl.log2": np.log2,
    "tl.sin": np.sin,
    "tl.cos": np.cos,
    "tl.erf": np.vectorize(math.erf),
    "libdevice.tanh": np.tanh,
    "libdevice.asinh": np.arcsinh,
}


@pytest.fixture(params=["x86-64", "x86-64-v3", "x86-64-v4"])
def launch(tritonc, request):
    flag = {"x86-64": "sse2", "x86-64-v3": "avx2", "x86-64-v4": "avx512vl"}[request.param]
    if flag not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this processor has no {flag}")
    return Launcher(tritonc, f"cpu:{request.param}")


def test_math_is_within_three_units_in_the_last_place(launch):
    count = 1 << 17
    patterns = np.arange(count // 2, dtype=np.uint32) * 65537
    x = np.concatenate([patterns.view(np.float32), np.linspace(-110, 110, count // 2, dtype=np.float32)])
    x[:4] = [0.0, -0.0, np.inf, -np.inf]
    out = np.zeros((len(FUNCTIONS), count), np.float32)
    lines = [f"tl.store(out + {row * count} + i, {name}(tl.load(x + i)))" for row, name in enumerate(FUNCTIONS)]
    launch("\n".join(["i = tl.program_id(0) * 64 + tl.arange(0, 64)", *lines]), count // 64, x=x, out=out)

    with np.errstate(all="ignore"):
        for got, (name, function) in zip(out, FUNCTIONS.items(), strict=True):
            exact = function(x.astype(np.float64))
            rounded = exact.astype(np.float32)
            special = ~np.isfinite(rounded) | (exact == 0)
            np.testing.assert_array_equal(got[special], rounded[special], name)
            assert (np.signbit(got) == np.signbit(rounded))[exact == 0].all(), name
            assert (np.abs(got - exact) / np.spacing(np.abs(rounded)))[~special].max() <= 3, name


def test_narrowing_a_double_rounds_once(launch, tritonc):
    ties = 1 + np.array([2.0**-8, 3 * 2.0**-8, 2.0**-11, 3 * 2.0**-11])
    x = np.concatenate([ties, ties + 2.0**-40, -ties + 2.0**-40, [1e300, 1e-300, 6e-8, np.inf]])
    body = "i = tl.arange(0, 16)\ntl.store(half + i, tl.load(x + i))\ntl.store(brain + i, tl.load(x + i))"
    results = []
    for device in (launch, Launcher(tritonc, "interpreter")):
        half, brain = np.zeros(16, np.float16), np.zeros(16, np.uint16)
        device(body, x=x, half=half, brain=brain)
        results.append((half.tolist(), brain.tolist()))
    assert results[0] == results[1]


@pytest.mark.parametrize("shift", [-20, -1, 0, 1, 20, 64])
def test_a_tile_is_loaded_before_it_is_overwritten(launch, shift):
    x = np.arange(200, dtype=np.int32)
    expected = x.copy()
    expected[32 + shift : 92 + shift] = x[32:92] * 2
    body = "i = tl.arange(0, 64)\ntl.store(x + 32 + shift + i, tl.load(x + 32 + i) * 2, mask=i < n)"
    launch(body, x=x, shift=shift, n=60)
    np.testing.assert_array_equal(x, expected)


def test_an_index_that_wraps_within_a_line(launch):
    body = """
        i = tl.arange(0, 64)
        tl.store(out + i, tl.load(x + 128 + (start + i).to(tl.int8)))
        tl.store(out + 64 + i, 1, mask=start * 21474836 + i + 20 > 0)
    """
    out = np.zeros(128, np.int32)
    launch(body, x=np.arange(256, dtype=np.int32), out=out, start=100)
    assert out.tolist() == [*range(228, 256), *range(36), *[1] * 28, *[0] * 36]


def test_large_tiles_and_streamed_stores(launch):
    out = np.zeros(5 << 20, np.int32)
    body = "i = tl.arange(0, 1 << 20)\ntl.store(out + (tl.program_id(0) << 20) + i, tl.cumsum(i * 0 + 1, 0))"
    launch(body, 5, out=out)
    np.testing.assert_array_equal(out, np.tile(np.arange(1, (1 << 20) + 1), 5))


def test_inline_assembly_is_an_error(tritonc):
    source = write_kernel('tl.store(x, tl.inline_asm_elementwise("mov.b32 $0, 1;", "=r", [], tl.int32, True, 1))', "x")
    output = tritonc(source, "-t", "cpu", "-s", "*i32", status=1)
    assert "kernel.tri:8:17: error: inline assembly is for a GPU" in output


@pytest.mark.parametrize(("compiler", "flags"), [("gcc", []), ("gcc", ["-fopenmp"]), ("clang-22", [])])
def test_the_object_needs_no_math_library(tritonc, compiler, flags):
    body = """
        v = tl.load(x + tl.arange(0, 4))
        w = tl.floor(libdevice.pow(v, v)).to(tl.float16) + tl.fma(v, v, v).to(tl.bfloat16)
        tl.atomic_add(total, tl.sum(w.to(tl.float32)))
    """
    tritonc(write_kernel(body, "x, total"), "-t", "cpu", "-s", "*fp32, *fp32", "-g", "100, 10, 2")
    Path("main.c").write_text("""
        #include "kernel.h"
        int main(void) {
          float x[] = {0, 1, 2, 3}, total = 0;
          return kernel(0, x, &total) != 0 || total != 2000 * (33 + 20);
        }
    """)
    run(require(compiler), "-std=c99", *flags, "main.c", "kernel.cpu.o", "-ldl", "-pthread", "-o", "main")
    run("./main")
