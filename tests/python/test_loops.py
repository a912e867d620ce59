"""Loops at the edges: steps that are not positive, and ends near the limit of the counter's type."""

from __future__ import annotations

import numpy as np
import pytest
from support import Tritonc
from test_language import launch_on, write_kernel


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
