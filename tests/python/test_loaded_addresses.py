"""A product whose result goes to an address that is loaded from memory is stored in vectors where it can be."""

from __future__ import annotations

import numpy as np
import pytest
from kernel_runs import Kernels, small
from support import Tritonc

SOURCE = """
@triton.jit
def place(a, b, c, table, STYLE: tl.constexpr):
    rows, columns = tl.arange(0, 64)[:, None], tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for step in range(2):
        total += tl.dot(tl.load(a + step * 4096 + rows * 64 + columns), tl.load(b + rows * 64 + columns))
    start, pitch, width = tl.load(table), tl.load(table + 1), tl.load(table + 2)
    if STYLE == "descriptor":
        tl.make_tensor_descriptor(c + start, [60, width], [pitch, 1], [64, 64]).store([0, 0], total)
    else:
        inside = (rows < 60) & (columns < width) if STYLE == "mask" else None
        tl.store(c + start + rows * pitch + columns, total, inside)
"""


@pytest.mark.parametrize("chip", ["sm_80", "sm_90"])
@pytest.mark.parametrize(("style", "dtype"), [("descriptor", np.float16), ("mask", np.float32), ("all", np.float16)])
@pytest.mark.parametrize(("start", "pitch", "width"), [(8, 72, 64), (8, 72, 43), (3, 67, 61), (0, 68, 0)])
def test_each_vector_is_tested(tritonc: Tritonc, chip: str, style: str, dtype, start: int, pitch: int, width: int):
    kernels, a, b, c = Kernels(tritonc, SOURCE), small(2, 64, 64), small(64, 64), np.full(5000, 7, dtype)
    table = np.array([start, pitch, width], np.int32)
    got = kernels.run("place", f"emulate:{chip}", a=a, b=b, c=c, table=table, STYLE=repr(style))["c"]
    rows, width = (64, 64) if style == "all" else (60, width)
    c[start + np.arange(rows)[:, None] * pitch + np.arange(width)] = (a.sum(0) @ b)[:rows, :width]
    np.testing.assert_array_equal(got, c)
    assert "vectors that turn out whole and aligned" in kernels.report
