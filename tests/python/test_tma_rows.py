"""TMA's gathers and scatters from plain kernels, in the emulator and through ptxas."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pytest
from kernel_runs import Kernels, small
from support import Tritonc

SOURCE = """
@triton.jit
def described(a, b, c, order, m, k):
    left = tl.make_tensor_descriptor(a, [m, k], [k, 1], [1, 64])
    right = tl.make_tensor_descriptor(b, [k, 64], [64, 1], [64, 64])
    rows, sums = tl.load(order + tl.program_id(0) * 128 + tl.arange(0, 128)), tl.zeros((128, 64), tl.float32)
    for first in range(0, k, 64):
        sums = tl.dot(left.gather(rows, first), right.load([first, 0]), sums)
    tl.make_tensor_descriptor(c, [m, 64], [64, 1], [1, 64]).scatter(sums, rows, 0)

@triton.jit
def pointed(a, b, c, order, m, k, shift):
    rows, sums = tl.load(order + tl.program_id(0) * 128 + tl.arange(0, 128)), tl.zeros((128, 64), tl.float32)
    live, columns = rows[:, None] < m - shift, tl.arange(0, 64)
    for first in range(0, k, 64):
        steps = first + tl.arange(0, 64)
        x = tl.load(a + shift * k + rows[:, None] * k + steps[None, :], mask=live & (steps[None, :] < k), other=0.0)
        sums = tl.dot(x, tl.load(b + steps[:, None] * 64 + columns[None, :], mask=steps[:, None] < k, other=0.0), sums)
    tl.store(c + shift * 64 + rows[:, None] * 64 + columns[None, :], sums, mask=live)
"""
ROWS, DEPTH, TILES = 700, 208, 6


def check(tritonc: Tritonc, name: str, order: np.ndarray, *flags: str, **more: int) -> tuple[bool, bool]:
    """Whether TMA gathers and scatters. Every row is in the order."""
    source, a, b = Kernels(tritonc, SOURCE), small(ROWS, DEPTH), small(DEPTH, 64)
    shuffled = np.random.default_rng(0).permutation(order)
    arguments = dict(a=a, b=b, c=np.ones((ROWS, 64), np.float32), order=shuffled, m=ROWS, k=DEPTH, **more)
    out = source.run(name, "emulate:sm_100", *flags, grid=TILES, **arguments)["c"]
    np.testing.assert_array_equal(out, a.astype(np.float32) @ b)
    tritonc(*source.describe(name, arguments), "-t", "sm_100", "--emit=ptx", *flags)
    code = Path("k.sm_100.ptx").read_text()
    assert ("TMA gathers these rows" in source.report) == ("tile::gather4" in code)
    assert ("TMA scatters these rows" in source.report) == ("tile::scatter4" in code)
    return "tile::gather4" in code, "tile::scatter4" in code


@pytest.mark.parametrize(
    ("flags", "uses"), [([], True), (["--choice=persistent=1"], True), (["--choice=gathers=0"], False)]
)
def test_descriptors(tritonc: Tritonc, flags: list[str], uses: bool) -> None:
    assert check(tritonc, "described", np.arange(128 * TILES, dtype=np.int32) - 20, *flags) == (uses, uses)


@pytest.mark.parametrize(("flags", "uses"), [([], False), (["--choice=gathers=2"], True)])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_pointers(tritonc: Tritonc, flags: list[str], uses: bool, dtype: type) -> None:
    assert check(tritonc, "pointed", np.arange(128 * TILES, dtype=dtype), *flags, shift=0) == (uses, uses)


def test_threads_move_the_tiles_that_have_a_negative_row(tritonc: Tritonc) -> None:
    order = np.arange(128 * TILES, dtype=np.int32) - 2
    assert check(tritonc, "pointed", order, "--choice=gathers=2", "--choice=persistent=1", shift=2) == (True, True)


def test_threads_move_the_tiles_whose_offsets_wrap(tritonc: Tritonc) -> None:
    order = np.arange(128 * TILES, dtype=np.int32)
    # Both strides are multiples of 16, so this leaves the 32-bit offsets as they are.
    order[5] -= 1 << 28
    assert check(tritonc, "pointed", order, "--choice=gathers=2", shift=0) == (True, True)
