"""Loops of products with ragged edges, for the tests of the ways in which chips feed their matrix units."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from kernel_runs import Kernels, small

SOURCE = """
@triton.jit
def tile(x, rows, columns, height, width):
    inside = (rows[:, None] < height) & (columns[None, :] < width)
    return tl.load(x + rows[:, None] * width + columns[None, :], mask=inside, other=0.0)

@triton.jit
def matmul(a, b, c, m, n, k, M: tl.constexpr, N: tl.constexpr, ADDS: tl.constexpr):
    rows = tl.program_id(0) // tl.cdiv(n, N) * M + tl.arange(0, M)
    columns = tl.program_id(0) % tl.cdiv(n, N) * N + tl.arange(0, N)
    sums = tile(c, rows, columns, m, n) if ADDS else tl.zeros((M, N), tl.float32)
    for first in range(0, k, 64):
        steps = first + tl.arange(0, 64)
        sums = tl.dot(tile(a, rows, steps, m, k), tile(b, steps, columns, k, n), sums)
    tl.store(c + rows[:, None] * n + columns[None, :], sums, mask=(rows[:, None] < m) & (columns[None, :] < n))

@triton.jit
def chain(q, k, v, out, n):
    rows, columns = tl.arange(0, 128), tl.arange(0, 64)
    queries, sums = tile(q, rows, columns, 128, 64), tl.zeros((128, 64), tl.float32)
    for first in range(0, n, 64):
        scores = tl.dot(queries, tile(k, first + columns, columns, n, 64).T)
        weights = tl.maximum(scores, 0).to(tl.float16)
        sums = tl.dot(weights, tile(v, first + columns, columns, n, 64), sums * 2)
    tl.store(out + rows[:, None] * 64 + columns[None, :], sums)
"""


def check_matmul(source: Kernels, chip: str, *flags: str, depth: int = 208, tile=(128, 64), adds: bool = False) -> str:
    """Gives the assembly. There are more tiles than the emulator has multiprocessors."""
    (m, n), before = (400, 176), small(400, 176, dtype=np.float32)
    a, b = small(m, max(depth, 1)), small(max(depth, 1), n)
    arguments = dict(a=a, b=b, c=before, m=m, n=n, k=depth, M=str(tile[0]), N=str(tile[1]), ADDS=str(adds))
    out = source.run("matmul", f"emulate:{chip}", *flags, grid=-(m // -tile[0]) * -(n // -tile[1]), **arguments)["c"]
    np.testing.assert_array_equal(out, a[:, :depth].astype(np.float32) @ b[:depth] + before * adds)
    stage = "ptx" if chip.startswith("sm_") else "amdgcn"
    source.tritonc(*source.describe("matmul", arguments), "-t", chip, f"--emit={stage}", *flags)
    return Path(f"k.{chip}.{stage}").read_text()


def check_chain(source: Kernels, chip: str, *flags: str, length: int = 200) -> None:
    q, (k, v) = small(128, 64), small(2, 256, 64)
    out = source.run("chain", f"emulate:{chip}", *flags, q=q, k=k, v=v, out=q.astype(np.float32), n=length)["out"]
    doublings = (length - 1) // 64 - np.arange(length) // 64
    np.testing.assert_array_equal(out, np.maximum(q @ k[:length].T, 0) * 2.0**doublings @ v[:length])
