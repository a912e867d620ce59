"""A product's result becomes the next one's left factor without changing threads."""

from __future__ import annotations

import numpy as np
import pytest
from kernel_runs import Kernels, small
from support import Tritonc

SOURCE = """
@triton.jit
def chain(a, b, c, out, M: tl.constexpr, N: tl.constexpr, ACROSS: tl.constexpr, PRECISION: tl.constexpr):
    rows, inner, columns = tl.arange(0, M)[:, None], tl.arange(0, 16), tl.arange(0, N)
    first = tl.dot(tl.load(a + rows * 16 + inner), tl.load(b + inner[:, None] * N + columns))
    last = tl.load(c + columns[:, None] * (1 if ACROSS else 16) + inner * (N if ACROSS else 1))
    tl.store(out + rows * 16 + inner, tl.dot(first + 1, last, input_precision=PRECISION))
"""


def arguments_for(rows: int, columns: int, across: bool, precision: str) -> dict:
    a, b = small(rows, 16, dtype=np.float32), small(16, columns, dtype=np.float32)
    c = small(1, columns, 16, dtype=np.float32)[0]
    constants = dict(M=str(rows), N=str(columns), ACROSS=str(across), PRECISION=repr(precision))
    return dict(a=a, b=b, c=c.T.copy() if across else c, out=0 * a, **constants)


@pytest.mark.parametrize("chip", ["sm_80", "sm_90"])
@pytest.mark.parametrize("precision", ["tf32", "tf32x3"])
@pytest.mark.parametrize(
    ("rows", "columns", "warps", "across"), [(16, 8, 1, False), (32, 64, 2, True), (16, 32, 4, False)]
)
def test_results(tritonc: Tritonc, chip: str, precision: str, rows: int, columns: int, warps: int, across: bool):
    given = arguments_for(rows, columns, across, precision)
    out = Kernels(tritonc, SOURCE).run("chain", f"emulate:{chip}", f"--num-warps={warps}", **given)["out"]
    np.testing.assert_array_equal(out, (given["a"] @ given["b"] + 1) @ (given["c"].T if across else given["c"]))


@pytest.mark.parametrize("precision", ["tf32", "tf32x3"])
def test_words_need_no_shuffle(tritonc: Tritonc, precision: str) -> None:
    ptx = Kernels(tritonc, SOURCE).ptx("chain", "--num-warps=2", **arguments_for(32, 64, False, precision))
    assert "shfl" not in ptx[: ptx.rindex("m16n8k8")]
