"""Producer warps run early or late, and a program that updates its own inputs must notice neither."""

from __future__ import annotations

import numpy as np
import pytest
from kernel_runs import Alias, Kernels, small
from support import Tritonc

SOURCE = """
@triton.jit
def square():
    return tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]

@triton.jit
def products(a, b, count):
    total = tl.zeros((64, 64), tl.float32)
    for k in range(count):
        total = tl.dot(tl.load(a + k * 4096 + square()), tl.load(b + square()), total)
    return total

@triton.jit
def new_length(a, b, c, state, next_state):
    p = tl.program_id(0)
    total = products(a, b, tl.load(state + p))
    tl.store(next_state + p, 9)
    tl.store(c + p * 4096 + square(), total)

@triton.jit
def early_return(a, b, c, state, next_state):
    p = tl.program_id(0)
    if tl.load(state + p) == 0:
        tl.store(next_state + p, 1)
        return
    tl.store(c + p * 4096 + square(), products(a, b, 12))

@triton.jit
def spent_pages(a, b, c, state, next_state):
    p = tl.program_id(0)
    total = tl.zeros((64, 64), tl.float32)
    for k in range(8):
        page = tl.load(state + p * 8 + k)
        tl.store(next_state + p * 8 + k, 0)
        total = tl.dot(tl.load(a + page * 4096 + square()), tl.load(b + square()), total)
    tl.store(c + p * 4096 + square(), total)

@triton.jit
def spent_rows(a, b, c, state, next_state):
    p, i = tl.program_id(0), tl.arange(0, 64)
    rows = tl.load(state + p * 64 + i)
    total = tl.zeros((64, 64), tl.float32)
    for k in range(8):
        tl.store(next_state + p * 64 + i, k)
        total = tl.dot(tl.load(a + (rows[:, None] + k) * 64 + i[None, :]), tl.load(b + square()), total)
    tl.store(c + p * 4096 + square(), total)

@triton.jit
def layers(x, y, w, count):
    for layer in range(3):
        for n in range(count):
            product = tl.dot(tl.load(x + n * 4096 + square()), tl.load(w + square()))
            tl.store(y + n * 4096 + square(), tl.clamp(product, -2.0, 2.0))

@triton.jit
def search(a, b, c, table):
    rows = tl.arange(0, 64)
    for step in tl.static_range(24):
        rows += tl.load(table + rows) % 2
    x = tl.load(a + rows[:, None] * 64 + tl.arange(0, 64)[None, :])
    tl.store(c + square(), tl.dot(x, tl.load(b + square())))
"""


@pytest.mark.parametrize("chip", ["sm_90", "sm_120"])
@pytest.mark.parametrize("name", ["new_length", "early_return", "spent_pages", "spent_rows"])
def test_a_store_does_not_reach_the_producers_earlier_load(tritonc: Tritonc, name: str, chip: str) -> None:
    kernels = Kernels(tritonc, SOURCE)
    state = np.arange(256, dtype=np.int32) % 3
    arguments = {"a": small(12, 4096), "b": small(4096), "c": np.zeros((4, 4096), np.float32), "state": state}
    expected = kernels.run(name, "interpreter", grid=4, **arguments, next_state=Alias("state"))
    found = kernels.run(name, f"emulate:{chip}", "--choice=roles=1", grid=4, **arguments, next_state=Alias("state"))
    assert "loads run ahead on producer warps" in kernels.report
    assert np.array_equal(found["c"], expected["c"]) and np.array_equal(found["state"], expected["state"])


def test_loads_do_not_pass_an_outer_iterations_stores(tritonc: Tritonc) -> None:
    x, w = small(2, 64, 64), small(64, 64)
    found = Kernels(tritonc, SOURCE).run("layers", "emulate:sm_90", x=x, y=Alias("x"), w=w, count=2)
    for _ in range(3):
        x = np.clip(x @ w, -2, 2)
    assert np.array_equal(found["x"], x)


def test_a_chain_of_index_loads_is_copied_once_for_a_layout(tritonc: Tritonc) -> None:
    arrays = {"a": small(1), "b": small(1), "c": small(1, dtype=np.float32), "table": small(1, dtype=np.int32)}
    assert Kernels(tritonc, SOURCE).ptx("search", **arrays).count("ld.global") < 24 * 8
