"""Loops that stop between their products get more blocks on a multiprocessor."""

from __future__ import annotations

import re

import numpy as np
import pytest
from kernel_runs import Kernels, small
from support import Tritonc

SOURCE = """
@triton.jit
def decayed(a, b, rates, out, steps, EXP: tl.constexpr):
    rows, depth = tl.arange(0, 64)[:, None], tl.arange(0, 32)
    total = tl.zeros((64, 32), tl.float32)
    for step in range(steps):
        rate = tl.load(rates + step * 32 + depth)
        left = tl.load(a + step * 2048 + rows * 32 + depth) * (tl.exp(rate) if EXP else rate + 1)
        total = tl.dot(left.to(tl.float16), tl.load(b + step * 1024 + depth[:, None] * 32 + depth), total)
    tl.store(out + rows * 32 + depth, total)


@triton.jit
def summed(a, b, weights, sums, out, steps, SEM: tl.constexpr):
    places = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)
    total, weight = tl.zeros((64, 64), tl.float32), tl.load(weights + places)
    for step in range(steps):
        product = tl.dot(tl.load(a + step * 4096 + places), tl.load(b + step * 4096 + places))
        tl.atomic_add(sums + tl.arange(0, 64), tl.sum(product * weight, 1), sem=SEM)
        total += product
    tl.store(out + places, total)
"""


def test_exponentials_trade_slots_for_blocks(tritonc: Tritonc) -> None:
    kernels, blocks = Kernels(tritonc, SOURCE), []
    a, b = small(3, 64, 32, dtype=np.float32), small(3, 32, 32)
    for exp in "False", "True":
        arguments = dict(a=a, b=b, rates=np.zeros(96, np.float32), out=0 * a[0], steps=3, EXP=exp)
        out = kernels.run("decayed", "emulate:sm_90", "--num-stages=7", **arguments)["out"]
        np.testing.assert_array_equal(out, (a @ b).sum(0))
        blocks += map(int, re.findall(r"(\d) block\(s\)", kernels.report))
    assert blocks == [2, 4]


@pytest.mark.parametrize(("sem", "has_producer"), [("'relaxed'", True), ("None", False)])
def test_a_fence_trades_the_producer_for_blocks(tritonc: Tritonc, sem: str, has_producer: bool) -> None:
    kernels, (a, b) = Kernels(tritonc, SOURCE), small(2, 3, 64, 64)
    weights, products = small(64, 64, dtype=np.float32), a.astype(np.float32) @ b
    arguments = dict(a=a, b=b, weights=weights, sums=0 * weights[0], out=0 * weights, steps=3, SEM=sem)
    sums = kernels.run("summed", "emulate:sm_90", **arguments)["sums"]
    np.testing.assert_array_equal(sums, (products * weights).sum((0, 2)))
    assert ("on producer warps" in kernels.report) == has_producer
