"""Cases for elementwise.tri."""

import numpy as np
from define import (
    INF,
    NAN,
    STORAGE,
    Buffer,
    Group,
    Scalar,
    any_bits,
    blank,
    choice,
    encode,
    given,
    normal,
    rounded,
    tl_type,
    uniform,
    whole,
)
from reference import erf, sigmoid, trunc_div

case = Group()
N = 128
SPECIAL = [NAN, INF, -INF, 0.0, -0.0, 1.0, -1.0, 2.5]

case(
    "add_fp32",
    "add",
    lambda x, y: x + y,
    grid=8,
    x=normal("fp32", 1000),
    y=normal("fp32", 1000),
    out=blank("fp32", 1024),
    n=1000,
    BLOCK=128,
)

for left, right, promoted in [
    ("fp16", "fp16", "fp16"),
    ("bf16", "bf16", "bf16"),
    ("fp16", "bf16", "fp16"),
    ("fp32", "fp64", "fp64"),
    ("i16", "fp16", "fp16"),
    ("i8", "bf16", "fp32"),
]:
    case(
        f"arithmetic_{left}_{right}",
        "arithmetic",
        lambda x, y, t=promoted: [
            rounded(op(rounded(x, t), rounded(y, t)), t) for op in (np.add, np.subtract, np.multiply)
        ],
        x=normal(left, N, scale=20),
        y=normal(right, N, scale=3),
        out=blank("fp64", 3, N),
        N=N,
    )
for left, right, promoted in [("i8", "i8", "i8"), ("u8", "i16", "i16"), ("i32", "u32", "u32"), ("u32", "i64", "i64")]:
    case(
        f"arithmetic_{left}_{right}",
        "arithmetic",
        lambda x, y, t=promoted: [op(rounded(x, t), rounded(y, t)) for op in (np.add, np.subtract, np.multiply)],
        warps=2,
        x=any_bits(left, N),
        y=any_bits(right, N),
        out=blank("i64", 3, N),
        N=N,
    )


def with_scalars(literal_type, scalar_type):
    def reference(x, s, C):
        a, c = rounded(x, literal_type), rounded(C, literal_type)
        return [rounded(v, literal_type) for v in (a + c, c - a, a * c)] + [rounded(x.astype(float) + s, scalar_type)]

    return reference


case(
    "scalars_fp16",
    "with_scalars",
    with_scalars("fp16", "fp32"),
    x=normal("fp16", N),
    out=blank("fp64", 4, N),
    s=0.1,
    C=0.3,
    N=N,
)
case(
    "scalars_u8",
    "with_scalars",
    with_scalars("u8", "i32"),
    x=any_bits("u8", N),
    out=blank("i64", 4, N),
    s=-200,
    C=200,
    N=N,
)
case(
    "scalars_i16_float",
    "with_scalars",
    with_scalars("fp32", "fp64"),
    x=any_bits("i16", N),
    out=blank("fp64", 4, N),
    s=Scalar("fp64", 0.1),
    C=1.7,
    N=N,
)

for dtype, divisors in [
    ("i8", [-128, -7, -2, 1, 3, 127]),
    ("i32", [-100000, -7, -2, 1, 3, 2**31 - 1]),
    ("u32", [1, 3, 10, 2**31, 2**32 - 1]),
    ("i64", [-(2**40) - 1, -3, 5, 2**33]),
]:
    case(
        f"int_division_{dtype}",
        "int_division",
        lambda x, y: [op(x, d) for d in (y, 8, 7) for op in (trunc_div, np.fmod)],
        x=any_bits(dtype, N).starting(0, 1, 7, 8),
        y=choice(dtype, divisors, N),
        out=blank(dtype, 6, N),
        N=N,
    )
for dtype in ("i32", "fp16"):
    case(
        f"true_division_{dtype}",
        "true_division",
        lambda x, y: [x / y, 1 / y, x / 3],
        tol=(1e-6, 0),
        x=normal(dtype, N, scale=100),
        y=choice(dtype, [-13, -3, 1, 7, 250], N),
        out=blank("fp32", 3, N),
        N=N,
    )
for dtype in ("i8", "u32", "i64"):
    case(
        f"bitwise_{dtype}",
        "bitwise",
        lambda x, count: [x << count, x >> count, (x >> 3) ^ count, ~x | count, x & (1 << count)],
        warps=1,
        x=any_bits(dtype, N),
        count=whole(dtype, 0, int(dtype[1:]), N),
        out=blank(dtype, 5, N),
        N=N,
    )


def comparisons(x, y):
    return [x < y, x <= y, x > y, x >= y, x == y, x != y, ~(x < y)]


for dtype in ("fp32", "bf16"):
    case(
        f"compare_nan_{dtype}",
        "comparisons",
        comparisons,
        x=given(dtype, np.repeat(SPECIAL, 8)),
        y=given(dtype, np.tile(SPECIAL, 8)),
        out=blank("i1", 7, 64),
        N=64,
    )
case(
    "compare_i32_u32",
    "comparisons",
    lambda x, y: comparisons(x.astype(np.uint32), y),
    x=any_bits("i32", N).starting(-1, 5),
    y=any_bits("u32", N).starting(2**32 - 1, 5),
    out=blank("i8", 7, N),
    N=N,
)


def extremes(x, y):
    return [np.fmin(x, y), np.fmax(x, y), np.minimum(x, y), np.maximum(x, y), np.where(x > y, x, y), np.abs(x)]


NONZERO = [NAN, INF, -INF, 0.5, -0.25, 1.0, -1.0, 2.5]
case(
    "min_max_nan_fp32",
    "extremes",
    extremes,
    x=given("fp32", np.repeat(NONZERO, 8)),
    y=given("fp32", np.tile(NONZERO, 8)),
    out=blank("fp32", 6, 64),
    N=64,
)
for dtype in ("i16", "u64"):
    case(
        f"min_max_{dtype}",
        "extremes",
        extremes,
        x=any_bits(dtype, N),
        y=any_bits(dtype, N),
        out=blank(dtype, 6, N),
        N=N,
    )
case(
    "where_and_clamp",
    "select",
    lambda x, y, limit: [
        np.where((x > 0) & (y < 5) | (np.arange(N) == 3), x, y),
        np.where((x > 0) ^ (y > 0), 1.5, -INF),
        x,
        np.clip(x, -limit, limit),
    ],
    warps=8,
    x=normal("fp32", N),
    y=whole("i32", -9, 10, N),
    out=blank("fp32", 4, N),
    limit=0.75,
    N=N,
)

INTS = ("i1", "i8", "u8", "i16", "u16", "i32", "u32", "u64")
for name, source in [
    ("i8", any_bits("i8", N).starting(0, -1, -128)),
    ("u64", any_bits("u64", N).starting(0, 256, 2**32, 2**63)),
    ("i1", any_bits("i1", N)),
    ("fp32", uniform("fp32", 0, 127.9, N).starting(0, 0.4, 0.999, 1.5, 2.5)),
]:
    case(
        f"cast_{name}_to_ints",
        "convert_to_each_int",
        lambda x: [rounded(x, t) for t in INTS],
        x=source,
        out=blank("i64", 8, N),
        N=N,
    )
# Triton 3.6 turns fp8e5 infinities and NaNs into finite bf16 values, so that conversion gets finite inputs only.
FINITE_E5M2 = [bits if bits & 0x7C != 0x7C else 0 for bits in range(256)]
TIES = [1 + 2**-11, 1 + 3 * 2**-11, 1 + 2**-8, 1 + 3 * 2**-8, 65519, 65520, 2**-25, 3 * 2**-25, 1e-40, -3.4e38]
for name, source in [
    ("fp32", normal("fp32", N, scale=50).starting(*SPECIAL, *TIES)),
    ("i32", whole("i32", -70000, 70000, N).starting(2**31 - 1, -(2**31), 2**24 + 1)),
    ("fp64", normal("fp64", N).starting(*SPECIAL, 1e300, -1e-300)),
    ("fp8e4nv", given("u8", np.arange(256))),
    ("fp8e5", given("u8", FINITE_E5M2)),
]:
    size = 256 if name.startswith("fp8") else N
    case(
        f"cast_{name}_to_floats",
        "convert_to_each_float",
        lambda x: [rounded(x, t) for t in ("fp16", "bf16", "fp32")],
        x=Buffer(name, source.fill),
        out=blank("fp64", 3, size),
        N=size,
    )
for source_type, target, values in [
    (
        "fp32",
        "fp8e4nv",
        normal("fp32", 256, scale=30).starting(NAN, 0.0, -0.0, 17, 19, 2**-10, 3 * 2**-10, 448, 1000, -INF),
    ),
    ("fp16", "fp8e5", normal("fp16", 256, scale=30).starting(NAN, -0.0, 9, 11, 2**-17, 3 * 2**-17, 57344)),
    ("bf16", "i32", normal("bf16", 256, scale=300).starting(-0.75, -1.5, 2e9)),
    ("fp64", "i64", normal("fp64", 256, scale=1e15).starting(-0.75, -1.5, -9e18)),
    ("fp8e5", "fp32", Buffer("fp8e5", given("u8", np.arange(256)).fill)),
    ("u64", "fp32", any_bits("u64", 256).starting(2**64 - 1, 2**63, 0)),
]:
    case(
        f"cast_{source_type}_to_{target}",
        "convert",
        lambda x: x,
        x=values,
        out=blank(target, 256),
        TO=tl_type(target),
        N=256,
    )
case(
    "cast_toward_zero_bf16",
    "convert_toward_zero",
    lambda x: (x.astype(np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32),
    x=normal("fp32", N),
    out=blank("bf16", N),
    N=N,
)
for dtype, raw in [("fp32", "u32"), ("bf16", "u16"), ("fp64", "u64"), ("fp8e4nv", "u8")]:
    case(
        f"bitcast_{dtype}",
        "reinterpret",
        lambda x, t=dtype, r=raw: (encode(x, t).view(STORAGE[r]), -x),
        x=normal(dtype, N).starting(0.0, -0.0, INF, 1e-39),
        bits=blank(raw, N),
        negated=blank(dtype, N),
        N=N,
    )

for dtype in ("fp32", "fp64"):
    case(
        f"math_{dtype}",
        "math_functions",
        lambda x, positive: [
            np.exp(x),
            np.exp2(x),
            np.log(positive),
            np.log2(positive),
            np.sin(x),
            np.cos(x),
            np.sqrt(positive),
            positive**-0.5,
            erf(x),
            sigmoid(x),
        ],
        tol=(3e-6, 1e-6) if dtype == "fp32" else "fp64",
        x=uniform(dtype, -5, 5, N).starting(0, NAN, INF, -INF),
        positive=uniform(dtype, 0.01, 50, N).starting(1, 0, INF, -1),
        out=blank(dtype, 10, N),
        N=N,
    )
case(
    "libdevice_fp32",
    "libdevice_functions",
    lambda x, positive: [
        np.tanh(x),
        positive**x,
        np.log1p(positive),
        np.expm1(x),
        np.arctan2(x, positive - 2),
        np.arcsin(x / 8),
        np.exp(x),
        positive**-0.5,
    ],
    tol=(3e-6, 0),
    x=uniform("fp32", -4, 4, N).starting(1e-6),
    positive=uniform("fp32", 0.1, 4, N).starting(1e-7),
    out=blank("fp32", 8, N),
    N=N,
)
case(
    "libdevice_rounding",
    "libdevice_rounding",
    lambda x: [np.rint(x), np.copysign(np.floor(np.abs(x) + 0.5), x), np.trunc(x), np.isnan(x), np.isinf(x)],
    x=normal("fp32", N, scale=9).starting(*SPECIAL, 0.5, -0.5, 1.5, -3.5),
    out=blank("fp32", 5, N),
    N=N,
)
case(
    "correctly_rounded",
    "correctly_rounded",
    lambda x, y: [np.floor(x), np.ceil(x), np.sqrt(np.abs(x)), x / y, x * y + y],
    x=normal("fp32", N, scale=4).starting(-0.5, 3, -0.0),
    y=uniform("fp32", 0.5, 3, N),
    out=blank("fp32", 5, N),
    N=N,
)
case(
    "float_remainder_and_negation",
    "remainder_and_negation",
    lambda x, y: [np.fmod(x, y), -x],
    x=given("fp32", np.arange(N) * 0.75 - 40.125),
    y=choice("fp32", [-3, -0.5, 1.25, 7], N),
    out=blank("fp32", 2, N),
    N=N,
)
case(
    "integer_functions",
    "integer_functions",
    lambda x, y: [
        (x.astype(np.uint64) * y) >> 32,
        ((x >> 4) + (y & 255)) // ((y & 255) + 1),
        np.bitwise_count(x),
        np.array([32 - int(v).bit_length() for v in x >> (y & 31)]),
    ],
    x=any_bits("u32", N).starting(0),
    y=any_bits("u32", N),
    out=blank("u32", 4, N),
    N=N,
)
