"""A load whose tile only loops carry gets no tensor map, and leaves a kernel that still launches."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pytest
from kernel_runs import Kernels, small
from support import Tritonc

SOURCE = """
@triton.jit
def square():
    return tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]

@triton.jit
def never_read(a, b, spare, c, n):
    total, kept = tl.zeros((64, 64), tl.float32), tl.zeros((64, 64), tl.float16)
    for i in range(n):
        for k in range(n):
            kept = tl.load(spare + k * 4096 + square())
            total = tl.dot(tl.load(a + k * 4096 + square()), tl.load(b + i * 4096 + square()), total)
    tl.store(c + square(), total)

@triton.jit
def dead_product(a, b, spare, c, n):
    total, other = tl.zeros((64, 64), tl.float32), tl.zeros((64, 64), tl.float32)
    for i in range(n):
        for k in range(n):
            right = tl.load(b + i * 4096 + square())
            other = tl.dot(tl.load(spare + k * 4096 + square()), right, other)
            total = tl.dot(tl.load(a + k * 4096 + square()), right, total)
    tl.store(c + square(), total)
"""


@pytest.mark.parametrize("chip", ["sm_90", "sm_100"])
@pytest.mark.parametrize("name", ["never_read", "dead_product"])
def test_a_tile_that_only_loops_carry(tritonc: Tritonc, name: str, chip: str) -> None:
    a, b, spare = small(3, 2, 64, 64)
    arguments = dict(a=a, b=b, spare=spare, c=np.zeros((64, 64), np.float32), n=2)
    kernels = Kernels(tritonc, SOURCE)
    out = kernels.run(name, f"emulate:{chip}", **arguments)["c"]
    lines = Path("k.tri").read_text().splitlines()
    planned = [lines[int(number) - 1] for number in re.findall(r"line (\d+): TMA does this load", kernels.report)]
    assert planned and not any("spare" in line for line in planned)
    np.testing.assert_array_equal(out, a.sum(0, np.float32) @ b.sum(0, np.float32))
