"""A Gluon buffer keeps its memory until the wait for an asynchronous access, wherever that wait is."""

from __future__ import annotations

import numpy as np
import pytest
from kernel_runs import Kernels, small
from support import Tritonc

SOURCE = """
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell, hopper
from triton.experimental.gluon.language.nvidia.ampere import async_copy
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma

ROWS: gl.constexpr = gl.BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0])
SHARED: gl.constexpr = gl.NVMMASharedLayout(128, 16)


@gluon.jit
def start(x, places, buffer, done, KIND: gl.constexpr):
    if KIND == "tma":
        mbarrier.expect(done, 8192)
        tma.async_load(tma.make_tensor_descriptor(x, [64, 64], [64, 1], [64, 64], SHARED), [0, 0], done, buffer)
    elif KIND == "tcgen05":
        sums = blackwell.allocate_tensor_memory(gl.float32, [64, 64], blackwell.TensorMemoryLayout([64, 64], 1))
        blackwell.tcgen05_mma(buffer, buffer, sums, use_acc=False, mbarriers=[done])
    else:
        async_copy.async_copy_global_to_shared(buffer, x + places)
        if KIND == "group":
            async_copy.commit_group()
        else:
            async_copy.mbarrier_arrive(done, increment_count=False)


@gluon.jit
def finish(done, KIND: gl.constexpr):
    if KIND == "group":
        async_copy.wait_group(0)
    else:
        mbarrier.wait(done, 0)


@gluon.jit
def meanwhile(x, out, n, KIND: gl.constexpr, BRANCHES: gl.constexpr):
    places = gl.arange(0, 64, gl.SliceLayout(1, ROWS))[:, None] * 64 + gl.arange(0, 64, gl.SliceLayout(0, ROWS))
    done = mbarrier.allocate_mbarrier()
    mbarrier.init(done, count=128 if KIND == "arrive" else 1)
    first = gl.allocate_shared_memory(gl.float16, [64, 64], SHARED, gl.load(x + places))
    hopper.fence_async_shared()
    start(x, places, first, done, KIND)
    result = gl.allocate_shared_memory(gl.float16, [64, 64], SHARED, gl.load(x + places) + 1).load(ROWS)
    if BRANCHES and n > 1:
        finish(done, KIND)
        result += 1
    else:
        finish(done, KIND)
    gl.store(out + places, result)


@gluon.jit
def afterwards(x, out):
    places = gl.arange(0, 64, gl.SliceLayout(1, ROWS))[:, None] * 64 + gl.arange(0, 64, gl.SliceLayout(0, ROWS))
    done = mbarrier.allocate_mbarrier()
    mbarrier.init(done, count=1)
    first = gl.allocate_shared_memory(gl.float16, [16, 64, 64], SHARED).index(0)
    first.store(gl.load(x + places))
    start(x, places, first, done, "tcgen05")
    mbarrier.wait(done, 0)
    second = gl.allocate_shared_memory(gl.float16, [16, 64, 64], SHARED).index(0)
    second.store(gl.load(x + places))
    gl.store(out + places, second.load(ROWS))
"""


@pytest.mark.parametrize("branches", [False, True])
@pytest.mark.parametrize("kind", ["tma", "tcgen05", "group", "arrive"])
def test_another_buffer_is_used_before_the_wait(tritonc: Tritonc, kind: str, branches: bool) -> None:
    x = small(64, 64)
    arguments = dict(x=x, out=0 * x, n=2, KIND=repr(kind), BRANCHES=str(branches))
    out = Kernels(tritonc, SOURCE).run("meanwhile", "emulate:sm_100", **arguments)["out"]
    np.testing.assert_array_equal(out, x + 1 + branches)


def test_two_buffers_that_only_fit_one_after_the_other(tritonc: Tritonc) -> None:
    x = small(64, 64)
    np.testing.assert_array_equal(
        Kernels(tritonc, SOURCE).run("afterwards", "emulate:sm_100", x=x, out=0 * x)["out"], x
    )
