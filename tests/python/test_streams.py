"""The fast paths of kernels with no dot are taken, give right results, and yield to arrays that overlap."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pytest
from support import PRELUDE, Tritonc, run

SOURCE = """@triton.jit
def centre(x, y, n, skip, BLOCK: tl.constexpr, IN_PLACE: tl.constexpr):
    x += tl.program_id(0) * n + skip
    y += tl.program_id(0) * n + skip
    top = -1000.0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        top = tl.maximum(top, tl.max(tl.load(x + cols, cols < n, other=-1000).to(tl.float32)))
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        tl.store((x if IN_PLACE else y) + cols, tl.load(x + cols, cols < n) - top, cols < n)


@triton.jit
def running_sums(x, y, n):
    cols = tl.program_id(0) * n * 32 + tl.arange(0, 32)
    state = tl.zeros((32,), tl.float16)
    for step in range(n):
        state += tl.load(x + step * 32 + cols)
        tl.store(y + step * 32 + cols, state)


@triton.jit
def doubling(x, y, n):
    cols = tl.program_id(0) * n * 32 + tl.arange(0, 32)
    for step in range(n - 1):
        tl.store(y + (step + 1) * 32 + cols, 2 * tl.load(y + step * 32 + cols))


@triton.jit
def centre_short(x, y, n, skip, IN_PLACE: tl.constexpr):
    cols = tl.arange(0, 1024)
    offsets = tl.program_id(0) * n + skip + cols
    row = tl.load(x + offsets, cols < n, other=-1000)
    tl.store((x if IN_PLACE else y) + offsets, row - tl.max(row), cols < n)


@triton.jit
def times(a, b):
    return a * b


@triton.jit
def row_totals(x, y, n, HOW: tl.constexpr):
    cols = tl.arange(0, 2048)
    row = tl.load(x + tl.program_id(0) * n + cols, cols < n, other=HOW == "product")
    if HOW == "product":
        total = tl.reduce(row, 0, times)
    else:
        total = tl.sum(row * row if HOW == "squares" else row)
    tl.store(y + tl.program_id(0), total)


@triton.jit
def increment(x, y, n):
    cols = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(y + cols, tl.load(x + cols, cols < n) + 1, cols < n)


@triton.jit
def exponentials(x, y, n):
    cols = tl.arange(0, 128)
    tl.store(y + cols, tl.exp(tl.load(x + cols)))


@triton.jit
def high_products(x, y, n):
    word = tl.load(x + tl.arange(0, 128))
    for factor in tl.static_range(0xFFFFFFFF, 0, -0x33333333):
        word = tl.umulhi(word, factor) ^ (word * factor)
    tl.store(y + tl.arange(0, 128), word)
"""
HALVES = "*fp16:16, *fp16:16, i32"


def launch(tritonc: Tritonc, name: str, signature: str, programs: int, x, y, n: int, *flags: str):
    """Returns the report on the variant that ran, and both arrays."""
    Path("streams.tri").write_text(PRELUDE + SOURCE)
    np.save("x", x)
    np.save("y", y)
    kernel = ["streams.tri", "-n", name, "-s", signature, "-g", str(programs), "--report", *flags]
    if not any(flag.startswith("-w") for flag in flags):
        kernel.append("-w1")
    arguments = ["--arg=x=@x.npy", "--arg=y=@y.npy", f"--arg=n={n}", "--save=x=x.npy", "--save=y=y.npy"]
    report = tritonc("run", *kernel, "--device=emulate:sm_90", *arguments)
    return report, np.load("x.npy"), np.load("y.npy")


def small_numbers(*shape: int):
    return np.random.default_rng(sum(shape)).integers(-99, 99, shape).astype(np.float16)


def check_centring(tritonc: Tritonc, name: str, constants: str, n: int, skip: int, in_place: bool, *flags: str) -> str:
    x = small_numbers(skip + 9 * n + 1)
    expected = x.copy()
    rows = expected[skip:-1].reshape(9, n)
    rows -= rows.max(1, keepdims=True)
    signature = f"{HALVES}, i32, {constants}{in_place}"
    report, new_x, y = launch(tritonc, name, signature, 9, x, x, n, f"--arg=skip={skip}", *flags)
    assert np.array_equal(new_x, expected if in_place else x) and np.array_equal(y, x if in_place else expected)
    return report


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize(("n", "skip"), [(1001, 0), (1023, 5), (3, 6)])
def test_unaligned_rows_are_rotated(tritonc: Tritonc, n: int, skip: int, in_place: bool) -> None:
    assert "rotated into alignment" in check_centring(tritonc, "centre_short", "", n, skip, in_place)


@pytest.mark.parametrize("reduction", ["sum", "squares", "product"])
@pytest.mark.parametrize("warps", [1, 4])
def test_equal_rows_give_equal_bits_wherever_they_lie(tritonc: Tritonc, reduction: str, warps: int) -> None:
    row = np.random.default_rng(0).normal(1, 0.1, 1001).astype(np.float32)
    x, y = np.tile(row, 8), np.zeros(8, np.float32)
    signature = f"*fp32:16, *fp32:16, i32, '{reduction}'"
    report, _, y = launch(tritonc, "row_totals", signature, 8, x, y, 1001, f"-w{warps}")
    assert "rotated into alignment" in report and len(set(y)) == 1
    exact = row.astype(np.float64)
    assert np.isclose(y[0], {"sum": exact.sum(), "squares": exact @ exact, "product": exact.prod()}[reduction], 1e-4)


def test_sums_are_reordered_only_on_request(tritonc: Tritonc) -> None:
    x = np.tile(np.array([2**24, 1, 1, 1, -(2**24), *[0] * 996], np.float32), 8)
    signature = "*fp32:16, *fp32:16, i32, 'sum'"
    _, _, y = launch(tritonc, "row_totals", signature, 8, x, np.zeros(8, np.float32), 1001, "--choice=reorder=1")
    assert len(set(y)) > 1 and np.allclose(y, 3, atol=3)


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize(("n", "skip"), [(1001, 3), pytest.param(8000, 0, id="longer than the shelf")])
def test_a_row_that_is_read_twice_is_kept(tritonc: Tritonc, n: int, skip: int, in_place: bool) -> None:
    report = check_centring(tritonc, "centre", "256, ", n, skip, in_place, "--choice=keep=1")
    assert "come from shared memory" in report


@pytest.mark.parametrize("n", [0, 1, 7, 8, 19])
def test_a_loop_loads_ahead_but_not_past_its_end(tritonc: Tritonc, n: int) -> None:
    x = small_numbers(2, n, 32)
    report, _, y = launch(tritonc, "running_sums", HALVES, 2, x, x, n)
    assert "8 iteration(s) ahead" in report or n == 0
    assert np.array_equal(y, x.cumsum(1))


def test_a_load_waits_for_the_store_that_feeds_it(tritonc: Tritonc) -> None:
    x = small_numbers(2, 6, 32)
    report, _, y = launch(tritonc, "doubling", HALVES, 2, x, x, 6)
    assert "it follows a store that may be to the same bytes" in report
    assert np.array_equal(y, x[:, :1] * 2 ** np.arange(6)[:, None])


def test_vectors_stop_at_the_end(tritonc: Tritonc) -> None:
    x, y = small_numbers(301), small_numbers(302)
    report, _, new_y = launch(tritonc, "increment", HALVES, 2, x, y, 301)
    assert "vectors up to where its mask ends" in report
    assert np.array_equal(new_y, [*(x + 1), y[-1]])


def variants_for(tritonc: Tritonc, name: str, programs: int, distances: list[int]) -> list[str]:
    """The variants that the stub picks for arrays that start so many bytes apart."""
    Path("streams.tri").write_text(PRELUDE + SOURCE)
    tritonc("streams.tri", "-n", name, "-s", f"{HALVES}:16", "-g", str(programs), "-t", "sm_90", "-w", "1")
    calls = " || ".join(f"{name}(0, (void *)(1 << 20), (void *){(1 << 20) + apart}, 256)" for apart in distances)
    Path("app.c").write_text(f'#include "streams.h"\nint main(void) {{ return {calls}; }}\n')
    run("cc", "app.c", "-ldl", "-pthread")
    return re.findall(r"launch \w+_v(\d)", run("./a.out"))


@pytest.mark.usefixtures("mock_driver")
def test_loads_stay_in_place_for_arrays_that_overlap_in_part(tritonc: Tritonc) -> None:
    size = 2 * 256 * 32 * 2
    distances = [-size, 16 - size, 0, 64, size - 16, size]
    assert variants_for(tritonc, "running_sums", 2, distances) == ["0", "1", "0", "1", "1", "0"]


@pytest.mark.usefixtures("mock_driver")
def test_loads_stay_in_place_in_a_large_grid(tritonc: Tritonc) -> None:
    assert variants_for(tritonc, "running_sums", 10000, [0]) == ["1"]


def test_high_products_on_doubles_are_exact(tritonc: Tritonc) -> None:
    words = np.random.default_rng(0).integers(0, 2**32, 128, np.uint64)
    words[:4] = [0, 1, 2**31, 2**32 - 1]
    x = words.astype(np.uint32)
    for factor in range(0xFFFFFFFF, 0, -0x33333333):
        words = (words * factor >> 32) ^ (words * factor & 0xFFFFFFFF)
    signature = "*u32:16, *u32:16, i32"
    _, _, y = launch(tritonc, "high_products", signature, 1, x, x, 0)
    assert np.array_equal(y, words)
    tritonc("streams.tri", "-n", "high_products", "-s", signature, "-t", "sm_90", "--emit=ptx")
    assert "mul.rz.f64" in next(Path().glob("*.ptx")).read_text()


def test_exp_is_one_approximation_that_keeps_subnormals(tritonc: Tritonc) -> None:
    x = np.linspace(-103, 88, 128, dtype=np.float32)
    signature = "*fp32:16, *fp32:16, i32"
    _, _, y = launch(tritonc, "exponentials", signature, 1, x, x, 0)
    expected = np.exp2((x * np.float32(np.log2(np.e))).astype(np.float64)).astype(np.float32)
    assert np.all(y > 0) and np.all(abs(y - expected) <= 2 * np.spacing(expected))
    tritonc("streams.tri", "-n", "exponentials", "-s", signature, "-t", "sm_90", "--emit=ptx")
    assert "ex2.approx.f32" in next(Path().glob("*.ptx")).read_text()


def test_any_one_matrix_may_be_transposed(tritonc: Tritonc) -> None:
    Path("cast.tri").write_text(f"""{PRELUDE}@triton.jit
def cast(x, x_row, x_column, y, y_row, y_column):
    i, j = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    tl.store(y + i * y_row + j * y_column, tl.load(x + i * x_row + j * x_column))
""")
    report = tritonc("cast.tri", "-s", "*fp32,i32,i32,*fp16,i32,i32", "-t", "sm_80", "--report")
    for units in ("x_column y_column", "x_row y_column", "x_column y_row", "x_row y_row"):
        assert f"unit {units})" in report
