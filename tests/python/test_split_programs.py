"""With `num_ctas`, several blocks share each program of a plain kernel, and the result stays the same."""

from __future__ import annotations

import numpy as np
import pytest
from kernel_runs import Alias, Kernels, small
from support import Tritonc

SOURCE = """
@triton.jit
def product(a, b, M, N, K, BM: tl.constexpr, BN: tl.constexpr):
    across = tl.cdiv(N, BN)
    rows = tl.program_id(0) // across * BM + tl.arange(0, BM)
    columns = tl.program_id(0) % across * BN + tl.arange(0, BN)
    depth = tl.arange(0, 32)
    left = a + tl.max_contiguous(tl.multiple_of(rows, BM), BM)[:, None] * K + depth
    right = b + depth[:, None] * N + columns % N
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, 32):
        total = tl.dot(tl.load(left, rows[:, None] < M), tl.load(right), total)
        left += 32
        right += 32 * N
    return total, rows[:, None] * N + columns, (rows[:, None] < M) & (columns < N)


@triton.jit
def matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, END: tl.constexpr):
    total, places, inside = product(a, b, M, N, K, BM, BN)
    if END == "atomic":
        tl.atomic_add(c + places, total + tl.num_programs(0), inside)
    elif END == "update":
        tl.store(c + places, total + tl.load(c + places, inside) + tl.num_programs(0), inside)
    elif END == "centre":
        tl.store(c + places, total - tl.max(total), inside)
    elif END == "scan":
        tl.store(c + places, tl.cumsum(total, 0), inside)
    else:
        tl.store(c + places, total, inside)
    if END == "signal":
        tl.atomic_xchg(c + M * N, 1.0, sem="release")


@triton.jit
def attend(q, k, v, out, sums, steps):
    rows, keys, head = tl.program_id(0) * 128 + tl.arange(0, 128), tl.arange(0, 32), tl.arange(0, 32)
    query = tl.load(q + rows[:, None] * 32 + head)
    total, weight = tl.zeros((128, 32), tl.float32), tl.zeros((128,), tl.float32)
    for step in range(steps):
        scores = tl.dot(query, tl.load(k + (step * 32 + keys)[:, None] * 32 + head).T)
        if step == tl.program_id(0):
            scores = tl.where(rows[:, None] % 32 >= keys, scores, 0)
        weight += tl.sum(scores, 1)
        total = tl.dot(scores.to(tl.float16), tl.load(v + (step * 32 + keys)[:, None] * 32 + head), total)
    tl.store(out + rows[:, None] * 32 + head, total)
    tl.store(sums + rows, weight)


@triton.jit
def square(a, b, c):
    places = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)
    tl.store(c + places, tl.dot(tl.load(a + places), tl.load(b + places)).to(tl.float16))


@triton.jit
def overlap(a, c, n, HOW: tl.constexpr):
    places = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)
    total = tl.dot(tl.load(a + places), tl.load(a + places))
    if HOW == "twice":
        tl.store(c + places, total)
        tl.store(c + places + n * 1024, total + 1)
    elif HOW == "loop":
        for i in range(n):
            tl.store(c + places + i * 2048, total + i)
    else:
        row = c + tl.arange(0, 64)[:, None] * (n - 2) + tl.arange(0, 64)
        tl.store(row, tl.load(row) + total)
"""
GPUS = ["emulate:sm_90", "emulate:sm_100", "emulate:sm_80", "emulate:gfx942"]


def run_split(tritonc: Tritonc, name: str, device: str, parts: int, grid: int, **arguments) -> str:
    """Compares with the interpreter, and gives the report."""
    kernels = Kernels(tritonc, SOURCE)
    expected = kernels.run(name, "interpreter", grid=grid, **arguments)
    for key, got in kernels.run(name, device, f"--choice=num_ctas={parts}", grid=grid, **arguments).items():
        np.testing.assert_array_equal(got, expected[key], key)
    return kernels.report


def matmul(tritonc: Tritonc, device: str, parts: int, end: str, rows: int = 128, columns: int = 128) -> str:
    m, n, k = 200, 256 if end == "scan" else 144, 64
    arrays = dict(a=small(m, k), b=small(k, n), c=small(m + 1, n, dtype=np.float32), M=m, N=n, K=k)
    grid = -(-m // rows) * -(-n // columns)
    return run_split(tritonc, "matmul", device, parts, grid, **arrays, BM=str(rows), BN=str(columns), END=repr(end))


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize(("parts", "rows", "columns"), [(2, 128, 64), (2, 64, 128), (4, 128, 128)])
def test_a_matmul_is_shared_out(tritonc: Tritonc, device: str, parts: int, rows: int, columns: int) -> None:
    assert f"{parts} blocks share each program" in matmul(tritonc, device, parts, "store", rows, columns)


@pytest.mark.parametrize("end", ["atomic", "scan"])
def test_epilogues_are_shared_out(tritonc: Tritonc, end: str) -> None:
    report = matmul(tritonc, "emulate:sm_90", 2, end)
    assert "2 blocks share each program" in report and "TMA does this load" in report


@pytest.mark.parametrize(("end", "reason"), [("centre", "a whole product"), ("signal", "an atomic that orders")])
def test_the_report_says_why_one_block_runs_it(tritonc: Tritonc, end: str, reason: str) -> None:
    report = matmul(tritonc, "emulate:sm_90", 2, end)
    assert "despite num_ctas" in report and reason in report


def test_attention_is_cut_along_its_rows(tritonc: Tritonc) -> None:
    results = dict(out=np.zeros((256, 32), np.float32), sums=np.zeros(256, np.float32))
    arguments = dict(q=small(256, 32), k=small(64, 32), v=small(1, 64, 32), **results, steps=2)
    assert "2 blocks share each program" in run_split(tritonc, "attend", "emulate:sm_90", 2, 2, **arguments)


@pytest.mark.parametrize("target", ["a", "b"])
def test_a_product_in_place_is_not_split(tritonc: Tritonc, target: str) -> None:
    report = run_split(tritonc, "square", "emulate:sm_90", 2, 1, a=small(64, 64), b=small(1, 64, 64), c=Alias(target))
    assert "skipped `general, split" in report and "blocks share" not in report


def test_an_update_in_place_is_not_split(tritonc: Tritonc) -> None:
    assert "blocks share" not in matmul(tritonc, "emulate:sm_90", 2, "update")


@pytest.mark.parametrize(("how", "place", "value"), [("twice", 2048, 65), ("loop", 2048, 65), ("repeated", 0, 64)])
def test_overlapping_tiles_keep_their_order(tritonc: Tritonc, how: str, place: int, value: int) -> None:
    arguments = dict(a=np.ones((64, 64), np.float16), c=np.zeros(8192, np.float32), n=2, HOW=repr(how))
    c = Kernels(tritonc, SOURCE).run("overlap", "emulate:sm_80", "-w1", "--choice=num_ctas=2", **arguments)["c"]
    assert c[place] == value
