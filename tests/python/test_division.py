"""A division by an argument is done with a reciprocal from the host, and stays exact."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pytest
from support import PRELUDE, Tritonc

SOURCE = """@triton.jit
def divide(x, out, d, e):
    at = tl.arange(0, 256)
    tl.store(out + at, tl.load(x + at) // (d * e))
    tl.store(out + 256 + at, tl.load(x + at) % (d * e))
"""
LIMIT = 2**31


@pytest.mark.parametrize(
    ("d", "e"), [(1, 1), (7, 1), (-3, 5), (1024, 1), (LIMIT - 1, 1), (-LIMIT, 1), (2**30 + 1, 1), (65537, 65539)]
)
def test_quotient_and_remainder_truncate(tritonc: Tritonc, d: int, e: int) -> None:
    divisor = (d * e + LIMIT) % 2**32 - LIMIT
    top = (LIMIT - 1) // abs(divisor) * abs(divisor)
    x = np.random.default_rng(0).integers(-LIMIT, LIMIT, 256)
    x[:8] = [0, -1, LIMIT - 1, -LIMIT, top, top - 1, -top, divisor]
    np.save("x", x.astype(np.int32))
    np.save("out", np.zeros(512, np.int32))
    Path("divide.tri").write_text(PRELUDE + SOURCE)
    kernel = ["divide.tri", "-s", "*i32:16,*i32:16,i32,i32", "-g", "1"]
    arguments = ["--arg=x=@x.npy", "--arg=out=@out.npy", f"--arg=d={d}", f"--arg=e={e}", "--save=out=out.npy"]
    tritonc("run", *kernel, "--device=emulate:sm_80", *arguments)
    remainder = np.fmod(x, divisor)
    assert np.load("out.npy").tolist() == [*((x - remainder) // divisor), *remainder]


def test_no_division_is_left(tritonc: Tritonc) -> None:
    Path("divide.tri").write_text(PRELUDE + SOURCE)
    tritonc("divide.tri", "-s", "*i32:16,*i32:16,i32,i32", "-t", "sm_80", "--emit=ptx")
    ptx = Path("divide.sm_80.ptx").read_text()
    assert "div.s32" not in ptx and "rem.s32" not in ptx
