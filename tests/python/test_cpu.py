"""What is particular to the CPU target: its math, its fused accesses and its object."""

import itertools
import math
import re
from pathlib import Path

import numpy as np
import pytest
from host_kernels import Launcher, write_kernel
from support import PRELUDE, require, run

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


@pytest.mark.parametrize(
    "store",
    [
        "tl.store(x + shift + 70, -1)",
        "tl.store(x + shift + i, -v, mask=i < n)",
        "tl.store(x + shift + 255 - i, v)",
        "tl.store(x + shift + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :], 0)",
        "tl.atomic_add(x + shift + i, 1)",
        "for k in range(n // 100):\n    tl.store(x + shift + k, k)",
    ],
)
def test_a_tile_keeps_its_value_across_a_store(launch, tritonc, store):
    body = f"i = tl.arange(0, 256)\nv = tl.load(x + 16 + i, mask=i < n, other=3)\ntotal = tl.sum(v)\n{store}\n"
    results = []
    for device in (launch, Launcher(tritonc, "interpreter")):
        x, out = np.arange(300, dtype=np.int32), np.zeros(256, np.int32)
        device(body + "tl.store(out + i, v + total)", x=x, out=out, shift=16, n=203)
        results.append((x.tolist(), out.tolist()))
    assert results[0] == results[1]


def test_a_line_with_several_edges(launch):
    body = """
        i = tl.arange(0, 1024)
        p = tl.program_id(0)
        loaded, kept, stored = tl.load(edges + 3 * p), tl.load(edges + 3 * p + 1), tl.load(edges + 3 * p + 2)
        v = tl.where(i <= kept, tl.load(x + i, mask=loaded > i, other=5), 7)
        tl.store(out + p * 1024 + i, v + tl.sum(v), mask=stored >= i)
    """
    edges = np.array(list(itertools.product([-1, 20, 512, 1000, 1024], repeat=3)), np.int32)
    i = np.arange(1024, dtype=np.int32)
    out = np.zeros((len(edges), 1024), np.int32)
    launch(body, len(edges), x=i * i, edges=edges, out=out)
    v = np.where(i <= edges[:, 1:2], np.where(i < edges[:, :1], i * i, 5), 7)
    np.testing.assert_array_equal(out, np.where(i <= edges[:, 2:], v + v.sum(1, keepdims=True), 0))


@pytest.mark.parametrize("mask", ["i < n", "n - i > 0", "i >= n", "(i <= n) & (i % 3 > 0)", "(i < n) & (n != 40)"])
def test_the_padding_of_a_line_counts(launch, tritonc, mask):
    body = f"""
        i, p = tl.arange(0, 256), tl.program_id(0)
        n = tl.load(sizes + p)
        same, varied = tl.load(x + i, mask={mask}, other=p), tl.load(x + i, mask={mask}, other=i)
        rows = tl.load(x + i[None, :] + tl.arange(0, 2)[:, None], mask=({mask})[None, :], other=-3)
        tl.store(out + p * 512, tl.sum(same * 3))
        tl.store(out + p * 512 + 1, tl.sum(varied))
        tl.store(out + p * 512 + 2, tl.xor_sum(tl.where({mask}, same, n)))
        tl.store(out + p * 512 + 3, tl.argmax(same, 0))
        tl.store(out + p * 512 + 4 + tl.arange(0, 2), tl.sum(tl.where(({mask})[None, :], rows, 2) + same[None, :], 1))
        j = tl.arange(0, 4)
        tl.store(out + p * 512 + 8 + j, tl.sum(tl.where(i[:, None] < n + j[None, :], 1, 0), 0))
        tl.store(out + p * 512 + 256 + i, same + tl.sum(rows, 0) + tl.gather(same, 255 - i, 0), mask=i < 2 * n)
    """
    sizes = np.array([-5, 0, 1, 16, 17, 40, 64, 100, 239, 240, 255, 256, 300], np.int32)
    results = [np.zeros(len(sizes) * 512, np.int32) for _ in range(2)]
    for device, out in zip((launch, Launcher(tritonc, "interpreter")), results, strict=True):
        device(body, len(sizes), x=np.arange(257, dtype=np.int32) * 7 % 11, sizes=sizes, out=out)
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(("dtype", "side"), [(np.float16, 32), (np.float32, 128), (np.float64, 64), (np.int64, 128)])
def test_short_lines(launch, tritonc, dtype, side):
    """With AVX-512, each of these tiles is one wide vector."""
    body = f"""
        i, p = tl.arange(0, {side}), tl.program_id(0)
        n, row = tl.load(sizes + p), x + p * 130
        v = tl.load(row + i, mask=i < n, other=-2)
        top, place = tl.max(v, 0, return_indices=True)
        tl.store(row + 1 + i, tl.where(i < n, v - top, 1) * 2 + tl.sum(v), mask=i <= n)
        tl.store(row, place)
    """
    sizes = np.array([-1, 0, 1, 15, 16, 31, 32, 63, 100, 127, 128, 500], np.int32)
    results = [(np.arange(len(sizes) * 130) * 7 % 11).astype(dtype) for _ in range(2)]
    for device, x in zip((launch, Launcher(tritonc, "interpreter")), results, strict=True):
        device(body, len(sizes), x=x, sizes=sizes)
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.float64])
def test_column_major_and_transposed_tiles(launch, dtype):
    body = """
        i, j = tl.arange(0, 32)[:, None], tl.arange(0, 16)[None, :]
        v = tl.load(x + i * down + j * across, mask=(i < 29) & (j < 11), other=7)
        tl.store(out + i * 16 + j, v)
        tl.store(turned + tl.trans(j * 32 + i), tl.trans(v + 1))
    """
    x = np.arange(11 * 29).astype(dtype).reshape(11, 29)
    out, turned = np.zeros((32, 16), dtype), np.zeros((16, 32), dtype)
    launch(body, x=x, out=out, turned=turned, down=1, across=29)
    expected = np.pad(x.T, ((0, 3), (0, 5)), constant_values=7)
    np.testing.assert_array_equal(out, expected)
    np.testing.assert_array_equal(turned, expected.T + 1)


@pytest.mark.parametrize(("rows", "columns"), [(4, 64), (64, 8), (64, 32)])
def test_a_transpose_of_computed_values_in_squares_of_each_size(launch, rows, columns):
    body = f"""
        i, j = tl.arange(0, {rows})[:, None], tl.arange(0, {columns})[None, :]
        tl.store(out + tl.trans(j * {rows} + i), tl.trans(tl.exp2(tl.load(x + i * {columns} + j))))
    """
    x = np.random.default_rng(0).integers(-50, 50, (rows, columns)).astype(np.float32)
    out = np.zeros((columns, rows), np.float32)
    launch(body, x=x, out=out)
    np.testing.assert_allclose(out, 2.0**x.T, rtol=1e-6)


def test_rows_that_are_looked_up_may_be_masked_off_anywhere(launch):
    body = """
        i, j = tl.arange(0, 4)[:, None], tl.arange(0, 128)[None, :]
        row = tl.load(table + i)
        tl.store(out + i * 128 + j, tl.load(x + row * 128 + j, (row >= 0) & (row < 3), -1))
    """
    x, out = np.arange(384, dtype=np.float32).reshape(3, 128), np.zeros((4, 128), np.float32)
    launch(body, x=x, table=np.array([2, 2**50, 0, -(2**50)]), out=out)
    np.testing.assert_array_equal(out, [x[2], [-1] * 128, x[0], [-1] * 128])


def test_vectors_of_integers_divide_exactly(launch, tritonc):
    edges = [0, 1, -1, 2, -3, 7, 127, -128, 255, 46341, 2**24 + 1, 2**30, 2**31 - 2, 2**31 - 1, 1 - 2**31, -(2**31)]
    body = """
        i = tl.arange(0, 256)
        for row in tl.static_range(4):
            kind: tl.constexpr = (tl.int32, tl.uint32, tl.int8, tl.uint16)[row]
            a, b = tl.load(x + i // 16).to(kind), tl.load(x + i % 16).to(kind)
            b = tl.where(b == 0, 1, b)
            tl.store(out + row * 512 + i, a // b)
            tl.store(out + row * 512 + 256 + i, a % b)
    """
    results = [np.zeros(2048, np.int32) for _ in range(2)]
    for device, out in zip((launch, Launcher(tritonc, "interpreter")), results, strict=True):
        device(body, x=np.array(edges, np.int32), out=out)
    np.testing.assert_array_equal(*results)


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


def test_streamed_rows_at_every_alignment(launch):
    rows, stride = 4096, 1025
    body = f"""
        i, p = tl.arange(0, 1024), tl.program_id(0)
        n = 1024 - p // 16 * 4
        tl.store(out + p * {stride} + i, tl.load(x + i, mask=i < n - 200, other=7) + p, mask=i < n)
    """
    i, p = np.arange(stride, dtype=np.int32), np.arange(rows)[:, None]
    out = np.zeros((rows, stride), np.int32)
    launch(body, rows, x=i * 3, out=out)
    n = 1024 - p // 16 * 4
    np.testing.assert_array_equal(out, np.where(i < n, np.where(i < n - 200, i * 3, 7) + p, 0))


@pytest.mark.parametrize("flags", [[], ["-fopenmp"]])
def test_programs_of_a_cooperative_launch_wait_for_each_other(tritonc, flags):
    body = """
        p, count = tl.program_id(0) + 5 * tl.program_id(1), 5 * tl.num_programs(1)
        tl.store(x + p, p)
        tl.atomic_add(arrived, 1)
        while tl.load(arrived, volatile=True) < count:
            pass
        tl.atomic_add(total, tl.load(x + (p + 1) % count))
    """
    source = write_kernel(body, "x, arrived, total")
    tritonc(source, "-t", "cpu", "-s", "*i32, *i32, *i32", "--launch-cooperative-grid")
    Path("main.c").write_text("""
        #include "kernel.h"
        int main(void) {
          int32_t x[40] = {0}, arrived = 0, total = 0;
          return kernel_grid(0, 5, 8, 1, x, &arrived, &total) != 0 || total != 780 ||
                 kernel_grid(0, 5, 205, 1, x, &arrived, &total) != TRITONC_ERROR_GRID;
        }
    """)
    run(require("gcc"), *flags, "main.c", "kernel.cpu.o", "-ldl", "-pthread", "-o", "main")
    run("./main")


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


def test_an_object_names_its_constants_and_lines(tritonc):
    Path("src").mkdir()
    Path("src/helper.py").write_text(f"{PRELUDE}@triton.jit\ndef square(v):\n    return v * v\n")
    Path("src/k.py").write_text(
        f"{PRELUDE}from helper import square\n@triton.jit\ndef k(x: '*fp32', N: tl.constexpr, MODE: tl.constexpr):\n"
        "    i = x + tl.arange(0, N)\n    v = tl.exp(square(tl.load(i)))\n    tl.store(i, v)\n"
    )
    Path("src/k.json").write_text('{"k": {"constants": {"N": [64, 256], "MODE": "a b"}, "grid": "1"}}')
    tritonc("src/k.py", "-t", "cpu", "-o", "plain")
    assert re.search(r" t tritonc_k\w*\.MODE_a\.b\.N_256\.x86-64-v3\n", run("nm", "plain.cpu.o"))
    assert ".debug" not in run("objdump", "-h", "plain.cpu.o")

    tritonc("src/k.py", "-t", "cpu", "-o", "k", "--line-info")
    tritonc("k.py", "-t", "cpu", "--line-info", "--no-cache", cwd=Path("src"))
    assert Path("k.cpu.o").read_bytes() == Path("src/k.cpu.o").read_bytes()
    lines = set(re.findall(r"(?m)^(\w+\.py:\d+)", run("objdump", "-dl", "k.cpu.o").replace("./", "")))
    assert {"helper.py:7", "k.py:9", "k.py:10"} <= lines

    Path("main.c").write_text('#include "k.h"\nfloat x[64];\nint main(void) { return k(0, x, 64) || x[63] != 1; }\n')
    run("cc", "main.c", "k.cpu.o", "-ldl", "-pthread")
    run("./a.out")
    stop = run(
        require("gdb"), "-batch", "-nx", "-d", "src", "-ex", "info line helper.py:7", "-ex", "list k.py:10,10", "a.out"
    )
    assert "N_64" in stop and "tl.store(i, v)" in stop
