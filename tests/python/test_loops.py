"""Loops at the edges: steps that are not positive, and ends near the limit of the counter's type."""

from __future__ import annotations

import numpy as np
import pytest
from support import Tritonc
from test_language import launch_on, tile, write_kernel

LARGEST = 2**31 - 1


@pytest.mark.parametrize("device", ["interpreter", "cpu", "emulate:sm_90", "emulate:gfx942"])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_a_run_time_step_that_is_not_positive_makes_no_trips(tritonc: Tritonc, device: str, dtype: type) -> None:
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    bounds = [(5, 10, -3), (40, -1, -8), (0, 9, 0), (low, high, low), (2, 9, 3), (high - 9, high, 4)]
    body = """
        row = tl.program_id(0)
        start, stop, step = tl.load(x + 3 * row), tl.load(x + 3 * row + 1), tl.load(x + 3 * row + 2)
        place = out + 2 * row
        for unroll in tl.static_range(1, 3):
            trips = 0
            for i in tl.range(start, stop, step, loop_unroll_factor=unroll):
                trips += 1
            tl.store(place + unroll - 1, trips)
    """
    got = launch_on(tritonc, device)(body, np.full((6, 2), -1, np.int32), grid=6, x=np.array(bounds, dtype))
    assert got.tolist() == [[trips] * 2 for trips in (0, 0, 0, 0, 3, 3)]


def test_debugging_reports_a_step_of_zero(tritonc: Tritonc) -> None:
    write_kernel("n: tl.int32", "for i in range(0, 4, n):\n    pass")
    output = tritonc("run", "k.py", "-g", "1", "-d", "interpreter", "--debug", "--arg=n=0", status=1)
    assert "step must be positive" in output


@pytest.mark.parametrize("device", ["emulate:sm_80", "emulate:sm_90"])
@pytest.mark.parametrize("trips", [1, 2])
def test_a_pipelined_loop_ends_near_the_largest_integer(tritonc: Tritonc, device: str, trips: int) -> None:
    body = f"""
        at = {tile(64, 64)}
        left = tl.load(a + at)
        acc = tl.zeros((64, 64), tl.float32)
        for k in range(start, stop, 64):
            weights = tl.dot(left, tl.load(a + (k - start) * 64 + at)) * 0.5
            acc = tl.dot(weights.to(tl.float16), tl.load(b + (k - start) * 64 + at), acc)
        tl.store(out + at, acc)
    """
    a, b = np.random.default_rng(0).integers(-1, 2, (2, 2, 64, 64)).astype(np.float16)
    start = LARGEST - 64 * trips + 20
    got = launch_on(tritonc, device)(body, np.zeros((64, 64), np.float32), a=a, b=b, start=start, stop=LARGEST)
    assert np.array_equal(got, sum(a[0].astype(np.float32) @ a[i] * 0.5 @ b[i] for i in range(trips)))
