"""Cases for edge.tri."""

import numpy as np
from define import INF, Group, Scalar, blank, choice, given, normal, updated, whole
from reference import padded, recurrence

case = Group()
INDEX = np.arange(1024)

case(
    "mask_changes_inside_vector",
    "mask_changes_inside_vector",
    lambda x, out, n: np.where([n >= INDEX, n < INDEX, INDEX % 8 < 3, n > INDEX + 2], x, out),
    x=whole("fp16", 0, 80, 1024),
    out=blank("fp16", 4, 1024),
    n=528,
    N=1024,
)
case(
    "offset_width",
    "offset_width",
    lambda x, stride: np.stack([(np.arange(5)[:, None] * stride + INDEX[:16]).astype(np.int32), x], 1),
    grid=5,
    warps=1,
    x=whole("i64", -99, 99, 5, 16),
    out=blank("i64", 5, 2, 16),
    stride=2**30 + 16,
    back=Scalar("i64:16", 2**30),
    N=16,
)
case(
    "division_rounding",
    "division_rounding",
    lambda: [-2, -3, -3, 1, -2, -2],
    x=given("i32", [-11]),
    out=blank("i32", 6),
    A=-11,
    B=4,
)
case(
    "rows_after_remainder",
    "rows_after_remainder",
    lambda x: x[INDEX[:32, None] % 16 + INDEX[:32]],
    x=normal("fp32", 48),
    out=blank("fp32", 32, 32),
    period=16,
    M=32,
    N=32,
)
case(
    "single_column",
    "single_column",
    lambda x: [x.max(), x.sum(), x.sum()],
    warps=8,
    x=whole("fp32", -999, 999, 512),
    out=blank("fp32", 3),
    M=512,
)
case(
    "reverse_scan_two_ways",
    "reverse_scan_two_ways",
    lambda a, b: [recurrence(a.T[::-1], b.T[::-1])[::-1].T] * 2,
    a=choice("u32", [1, 3, 5], 4, 64),
    b=whole("u32", 0, 99, 4, 64),
    out=blank("u32", 2, 4, 64),
    M=4,
    N=64,
)
case(
    "last_loop_index",
    "last_loop_index",
    lambda: [[-1, -1], [0, 10], [1, 13], [2, 13], [3, 16]],
    grid=5,
    out=blank("i32", 5, 2),
)
case(
    "every_short_trip_count",
    "every_short_trip_count",
    lambda a, b: [(a @ b)[:n].sum(0) + 0.0 for n in range(6)],
    grid=6,
    stages=4,
    a=whole("fp16", -4, 5, 5, 64, 16),
    b=whole("fp16", -4, 5, 5, 16, 16),
    out=blank("fp32", 6, 64, 16),
    M=64,
    K=16,
)
case(
    "chained_with_spare_warps",
    "chained_with_spare_warps",
    lambda a, b, c: a @ b @ c + 0.0,
    warps=8,
    a=whole("bf16", -2, 3, 64, 32),
    b=whole("bf16", -2, 3, 32, 64),
    c=whole("bf16", -4, 5, 64, 32),
    out=blank("fp32", 64, 32),
    M=64,
    K=32,
)

# Every point halfway between two fp8 values, and its neighbours in fp32, which rounding by way of fp16 would merge.
HALFWAY = np.concatenate([np.arange(16, 32) * 2.0**exponent for exponent in range(-22, 12)]).astype(np.float32)
NEAR_TIES = padded(np.concatenate([HALFWAY, -HALFWAY, np.nextafter(HALFWAY, 0), np.nextafter(HALFWAY, INF)]), 2560)
case(
    "narrow_to_fp8_ties",
    "narrow_to_fp8",
    lambda x: (x, x),
    grid=5,
    x=given("fp32", NEAR_TIES),
    e4m3=blank("fp8e4nv", 2560),
    e5m2=blank("fp8e5", 2560),
    N=512,
)
OTHERS = updated(given("fp32", [-1, -1e-30, -INF, 2, -0.0, -0.0, -3, 3]))
case(
    "atomic_extremes_negative_zero",
    "atomic_extremes",
    lambda x, largest: (np.maximum(x, largest), np.minimum(x, largest)),
    x=given("fp32", [-0.0, -0.0, -0.0, -0.0, -5, 5, 0, 0]),
    largest=OTHERS,
    smallest=OTHERS,
    N=8,
)
case(
    "narrow_scalars",
    "narrow_scalars",
    lambda: [-1.625, 100, 3.25, 0.1],
    out=blank("fp64", 4),
    half=Scalar("fp16", -1.625),
    byte=Scalar("i8", 100),
    brain=Scalar("bf16", 3.25),
    wide=Scalar("fp64", 0.1),
)
