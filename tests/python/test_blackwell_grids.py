"""Pairs of blocks and launch control from plain kernels, in the emulator and through ptxas."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pytest
from kernel_runs import Kernels, small
from product_loops import SOURCE, check_matmul
from support import Tritonc

PAIRS, LAUNCH_CONTROL = "--choice=pairs=1", "--choice=launch_control=1"
# Adding to the result shows a program that runs twice, or not at all.
COUNTING = """
@triton.jit
def adds(a, b, bias, c, m, n, k, N: tl.constexpr, CAUSAL: tl.constexpr):
    down = tl.cdiv(m, 128)
    top = tl.program_id(0) % down * 128
    rows, columns = top + tl.arange(0, 128), tl.program_id(0) // down * N + tl.arange(0, N)
    sums = tl.zeros((128, N), tl.float32)
    for first in range(0, min(k, top) if CAUSAL else k, 64):
        steps = first + tl.arange(0, 64)
        sums = tl.dot(tile(a, rows, steps, m, k), tile(b, steps, columns, k, n), sums)
    sums += tl.load(bias + columns, mask=columns < n)[None, :]
    inside = (rows[:, None] < m) & (columns[None, :] < n)
    tl.atomic_add(c + rows[:, None] * n + columns[None, :], sums, mask=inside, sem="relaxed")
"""


def check_each_runs_once(source: Kernels, chip: str, *flags: str, down: int, across: int, causal=False) -> str:
    m, n, k = 128 * down - 16, 64 * across, 208
    a, b, bias, c = small(m, k), small(k, n), small(n, dtype=np.float32), small(m, n, dtype=np.float32)
    arguments = dict(a=a, b=b, bias=bias, c=c, m=m, n=n, k=k, N="64", CAUSAL=str(causal))
    out = source.run("adds", f"emulate:{chip}", *flags, grid=down * across, **arguments)["c"]
    seen = np.arange(k) < (np.arange(m)[:, None] // 128 * 128 if causal else k)
    np.testing.assert_array_equal(out, c + (a * seen).astype(np.float32) @ b + bias)
    source.tritonc(*source.describe("adds", arguments), "-t", chip, "--emit=ptx", *flags)
    return Path(f"k.{chip}.ptx").read_text()


@pytest.mark.parametrize(
    ("chip", "down", "across", "causal"),
    [("sm_100", 4, 5, False), ("sm_103", 3, 7, False), ("sm_110", 1, 1, False), ("sm_100", 5, 3, True)],
)
def test_pairs(tritonc: Tritonc, chip: str, down: int, across: int, causal: bool) -> None:
    source = Kernels(tritonc, SOURCE + COUNTING)
    code = check_each_runs_once(source, chip, PAIRS, down=down, across=across, causal=causal)
    assert "pairs of blocks share their products" in source.report
    assert "tcgen05.mma.cta_group::2" in code


@pytest.mark.parametrize(("tile", "warps"), [((128, 256), 8), ((256, 128), 8)])
def test_pairs_of_large_tiles(tritonc: Tritonc, tile: tuple[int, int], warps: int) -> None:
    assert "cta_group::2" in check_matmul(Kernels(tritonc, SOURCE), "sm_100", PAIRS, f"-w{warps}", tile=tile)


@pytest.mark.parametrize(
    ("tile", "adds", "reason"),
    [
        ((64, 64), False, "a product needs 128 rows"),
        ((128, 64), True, "the products have no warp of their own"),
    ],
)
def test_why_there_are_no_pairs(tritonc: Tritonc, tile: tuple[int, int], adds: bool, reason: str) -> None:
    source = Kernels(tritonc, SOURCE)
    assert "cta_group::2" not in check_matmul(source, "sm_100", PAIRS, tile=tile, adds=adds)
    assert f"no pairs of blocks: {reason}" in source.report


@pytest.mark.parametrize(
    ("chip", "flags"),
    [("sm_100", []), ("sm_103", ["--choice=boxes=0"]), ("sm_100", [PAIRS]), ("sm_120", ["--choice=roles=1"])],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_launch_control(tritonc: Tritonc, chip: str, flags: list[str], seed: int) -> None:
    source = Kernels(tritonc, SOURCE + COUNTING)
    code = check_each_runs_once(source, chip, LAUNCH_CONTROL, *flags, down=5 + seed, across=5, causal=bool(seed))
    assert "blocks take over the programs that have not started" in source.report
    assert "clusterlaunchcontrol.try_cancel" in code
    assert ("multicast::cluster::all" in code) == (PAIRS in flags)


def test_neither_is_the_default(tritonc: Tritonc) -> None:
    code = check_matmul(Kernels(tritonc, SOURCE), "sm_100")
    assert "cta_group::2" not in code
    assert "clusterlaunchcontrol" not in code


def test_launch_control_needs_producer_warps(tritonc: Tritonc) -> None:
    source = Kernels(tritonc, SOURCE)
    check_matmul(source, "sm_100", LAUNCH_CONTROL, "--choice=roles=0")
    assert "no launch control: the blocks are not persistent" in source.report
