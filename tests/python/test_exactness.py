"""The fast paths give the source's result at the edges: of integer types, of packs and of tiles."""

import numpy as np
import pytest
from kernel_runs import Kernels, small
from support import Tritonc

SOURCE = """
@triton.jit
def near_the_top(a, b, c, low, high, CHAINED: tl.constexpr):
    square = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    first = tl.load(a + square)
    total = tl.zeros((64, 64), tl.float32)
    for k in range(low, high, 64):
        left = tl.load(a + (k - low) * 64 + square)
        if CHAINED:
            left = (tl.dot(first, left) > 0).to(tl.float16)
        total = tl.dot(left, tl.load(b + (k - low) * 64 + square), total)
    tl.store(c + square, total)


@triton.jit
def loaded_rows(a, b, c, bounds, steps):
    r = tl.arange(0, 64)
    start, end = tl.load(bounds), tl.load(bounds + 1)
    total = tl.zeros((64, 64), tl.float32)
    for step in range(steps):
        x = tl.load(a + (step * 64 + r)[:, None] * 64 + r[None, :], (start + step * 64 + r)[:, None] < end)
        total += tl.dot(x, tl.load(b + step * 4096 + r[:, None] * 64 + r[None, :]))
    tl.store(c + r[:, None] * 64 + r[None, :], total, (start + r)[:, None] < end)


@triton.jit
def reverse_packs(x, out, row_stride, column_stride, ROWS: tl.constexpr, COLUMNS: tl.constexpr, PACK: tl.constexpr):
    rows, columns = tl.arange(0, ROWS)[:, None], tl.arange(0, COLUMNS)[None, :]
    tile = tl.load(x + rows * row_stride + columns * column_stride)
    if PACK == 4:
        tile = tl.inline_asm_elementwise("prmt.b32 $0, $1, 0, 0x0123;", "=r,r", [tile], tl.uint8, True, 4)
    else:
        text: tl.constexpr = "mov.b32 $0, $3; mov.b32 $1, $2;"
        tile = tl.inline_asm_elementwise(text, "=&r,=&r,r,r", [tile.to(tl.int32)], tl.int32, True, 2)
    tl.store(out + rows * COLUMNS + columns, tile)


@triton.jit
def swap_sums(a, b, c):
    square = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    total = tl.dot(tl.load(a + square), tl.load(b + square))
    text: tl.constexpr = "mov.b32 $0, $7; mov.b32 $1, $6; mov.b32 $2, $5; mov.b32 $3, $4;"
    tl.store(c + square, tl.inline_asm_elementwise(text, "=&r,=&r,=&r,=&r,r,r,r,r", [total], tl.float32, True, 4))
"""
A, B, C = small(2, 64, 64), small(2, 64, 64)[::-1].copy(), np.full((64, 64), 9, np.float32)
TOP, TOP64 = 2**31 - 1, 2**63 - 1


@pytest.fixture
def kernels(tritonc: Tritonc) -> Kernels:
    return Kernels(tritonc, SOURCE)


@pytest.mark.parametrize("device", ["emulate:sm_80", "emulate:sm_90", "emulate:gfx942"])
@pytest.mark.parametrize("chained", ["False", "True"])
@pytest.mark.parametrize("span", [10, 100])
def test_a_pipelined_counter_does_not_overflow(kernels: Kernels, device: str, chained: str, span: int) -> None:
    arguments = {"a": A, "b": B, "c": C, "low": TOP - span, "high": TOP, "CHAINED": chained}
    expected = kernels.run("near_the_top", "interpreter", **arguments)["c"]
    np.testing.assert_array_equal(kernels.run("near_the_top", device, **arguments)["c"], expected)


@pytest.mark.parametrize(
    ("dtype", "start", "end"),
    [
        (np.int32, 5, 90),
        (np.int32, TOP - 20, TOP - 10),
        (np.int32, TOP - 100, 0),
        (np.int32, -TOP, TOP),
        (np.int64, -7, TOP64),
        (np.int64, 7, -TOP64),
        (np.int64, TOP64 - 20, TOP64 - 10),
    ],
)
def test_tma_is_exact_where_a_loaded_index_wraps(kernels: Kernels, dtype, start: int, end: int) -> None:
    bounds = np.array([start, end], dtype)
    kept = (bounds[0] + np.arange(128, dtype=dtype) < bounds[1]).reshape(2, 64, 1)
    c = kernels.run("loaded_rows", "emulate:sm_90", a=A, b=B, c=C, bounds=bounds, steps=2)["c"]
    assert kernels.report.count("does this load") == 2 and "does this store" in kernels.report
    np.testing.assert_array_equal(c, np.where(kept[0], ((A * kept).astype(np.float32) @ B).sum(0), C))


@pytest.mark.parametrize("pack", [2, 4])
@pytest.mark.parametrize(("rows", "columns"), [(32, 64), (1, 8), (64, 4)])
@pytest.mark.parametrize("order", ["odd", "columns"])
def test_a_pack_is_a_run_along_the_last_axis(kernels: Kernels, pack: int, rows: int, columns: int, order: str):
    x = np.random.default_rng(0).integers(0, 256, (rows, columns), np.uint8)
    stored, strides = (np.pad(x, ((0, 0), (0, 1))), (columns + 1, 1)) if order == "odd" else (x.T.copy(), (1, rows))
    arguments = {"x": stored, "out": 0 * x, "row_stride": strides[0], "column_stride": strides[1]}
    out = kernels.run(
        "reverse_packs", "emulate:sm_90", **arguments, ROWS=str(rows), COLUMNS=str(columns), PACK=str(pack)
    )
    np.testing.assert_array_equal(out["out"], x.reshape(rows, -1, pack)[:, :, ::-1].reshape(x.shape))


@pytest.mark.parametrize("device", ["emulate:sm_80", "emulate:sm_90"])
def test_a_pack_may_be_wider_than_a_fragment(kernels: Kernels, device: str) -> None:
    c = kernels.run("swap_sums", device, a=A, b=B, c=C)["c"]
    np.testing.assert_array_equal(c, (A[0].astype(np.float32) @ B[0]).reshape(64, 16, 4)[:, :, ::-1].reshape(64, 64))


@pytest.mark.parametrize("limit", [96, 168])
def test_maxnreg_holds_for_every_variant(kernels: Kernels, limit: int) -> None:
    arguments = {"a": A, "b": B, "c": C, "bounds": np.zeros(2, np.int32), "steps": 2}
    ptx = kernels.ptx("loaded_rows", f"--choice=maxnreg={limit}", **arguments)
    assert int(ptx.split(".maxnreg")[1].split()[0]) <= limit
