"""Small problems for the suite's kernels and those of probes.tri, with their right answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from compilers import SUITE, Parameter, Request, load_kernels
from numpy.typing import NDArray

KERNELS = SUITE / "kernels"
PROBES = Path(__file__).resolve().with_name("probes.tri")
SOURCES = dict.fromkeys(["product", "convert", "matmul_scaled"], PROBES)
SOURCES |= dict.fromkeys(["attention_dkdv", "attention_dq"], KERNELS / "attention_backward.tri")
SOURCES["paired_product"] = PROBES.with_name("pairs.tri")
GENERATOR = np.random.default_rng(0)
Array = NDArray[Any]


@dataclass
class Buffer:
    """An array as the kernel sees it: `bits` holds elements of the Triton type `dtype`."""

    dtype: str
    bits: Array

    def values(self) -> Array:
        if self.dtype == "bf16":
            return (self.bits.astype(np.uint32) << 16).view(np.float32).astype(np.float64)
        if self.dtype == "fp8e5":
            return (self.bits.astype(np.uint16) << 8).view(np.float16).astype(np.float64)
        if self.dtype.startswith("fp8"):
            magnitude = (8 + (self.bits & 7)) * 2.0 ** ((self.bits >> 3 & 15).astype(int) - 10)
            return np.asarray(np.where(self.bits < 128, 1, -1) * magnitude / (2 if self.dtype == "fp8e4b8" else 1))
        return self.bits.astype(np.float64)


def random(dtype: str, *shape: int) -> Buffer:
    normal = GENERATOR.standard_normal(shape).astype(np.float32)
    if dtype == "bf16":
        return Buffer(dtype, (normal.view(np.uint32) >> 16).astype(np.uint16))
    if dtype.startswith("fp8"):  # Normal numbers near 1.
        return Buffer(dtype, (GENERATOR.integers(40, 64, shape) + 128 * (normal < 0)).astype(np.uint8))
    if dtype.startswith("i"):
        return Buffer(dtype, GENERATOR.integers(-128, 128, shape).astype(f"int{dtype[1:]}"))
    return Buffer(dtype, normal.astype(f"float{dtype[2:]}"))


@dataclass
class Problem:
    name: str
    kernel: str
    arguments: dict[str, Buffer | int | float]
    constants: dict[str, int | str]
    grid: tuple[int, int]
    output: str
    expected: Callable[[], Array]
    options: dict[str, int] = field(default_factory=dict)

    def parameter(self, name: str) -> Parameter:
        """With the hints that Triton's JIT would find."""
        if name in self.constants:
            return Parameter(name, "constexpr", self.constants[name])
        value = self.arguments[name]
        if isinstance(value, Buffer):
            return Parameter(name, f"*{value.dtype}", divisible_by_16=True)
        return Parameter(name, "fp32") if isinstance(value, float) else Parameter(name, "i32", None, value % 16 == 0)

    def request(self) -> Request:
        source = SOURCES.get(self.kernel, KERNELS / f"{self.kernel}.tri")
        parameters = [self.parameter(name) for name in getattr(load_kernels(source), self.kernel).arg_names]
        return Request(source, self.kernel, parameters, self.options["num_warps"], self.options.get("num_stages", 2))


def blocks(tile: tuple[int, int, int]) -> dict[str, int | str]:
    return dict(BLOCK_M=tile[0], BLOCK_N=tile[1], BLOCK_K=tile[2])


def matmul(dtype: str, tile: tuple[int, int, int], **options: int) -> Problem:
    m, n, k = tile[0] + 16, tile[1] + 32, 3 * tile[2] + 16
    a, b, c = random(dtype, m, k), random(dtype, k, n), random(dtype, m, n)
    return Problem(
        f"matmul {dtype} {'x'.join(map(str, tile))}",
        "matmul",
        dict(a_ptr=a, b_ptr=b, bias_ptr=c, c_ptr=c, M=m, N=n, K=k, stride_am=k, stride_bk=n, stride_cm=n),
        dict(stride_ak=1, stride_bn=1, stride_cn=1, HAS_BIAS=0, LEAKY_RELU=0, GROUP_M=8) | blocks(tile),
        (4, 1),
        "c_ptr",
        lambda: a.values() @ b.values(),
        options,
    )


def matmul_fp8(dtype: str, tile: tuple[int, int, int], **options: int) -> Problem:
    m, n, k = tile[0] + 16, tile[1] + 32, 3 * tile[2] + 16
    a, b, rows, columns = random(dtype, m, k), random(dtype, n, k), random("fp32", m), random("fp32", n)
    return Problem(
        f"matmul {dtype} {'x'.join(map(str, tile))}",
        "matmul_fp8",
        dict(a_ptr=a, b_ptr=b, a_scale_ptr=rows, b_scale_ptr=columns, c_ptr=random("bf16", m, n), M=m, N=n, K=k),
        dict(blocks(tile), GROUP_M=8),
        (4, 1),
        "c_ptr",
        lambda: a.values() @ b.values().T * np.outer(rows.values(), columns.values()),
        options,
    )


def scaled_factor(format: str, rows: int, depth: int, run: int) -> tuple[Buffer, Buffer, Array]:
    """The elements, their scales, and what the two stand for. A run of 16 is nvfp4's."""
    if run == 16:
        scales = Buffer("fp8e4nv", GENERATOR.integers(40, 72, (rows, depth // run), np.uint8))
        factors = scales.values()
    else:
        scales = Buffer("u8", GENERATOR.integers(124, 131, (rows, depth // run), np.uint8))
        factors = np.exp2(scales.values() - 127)
    if format == "e2m1":
        nibbles = GENERATOR.integers(0, 16, (rows, depth), np.uint8)
        elements = Buffer("u8", nibbles[:, ::2] | nibbles[:, 1::2] << 4)
        values = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])[nibbles & 7] * np.where(nibbles & 8, -1, 1)
    else:
        elements = random({"e4m3": "fp8e4nv", "e5m2": "fp8e5"}[format], rows, depth)
        values = elements.values()
    return elements, scales, values * factors.repeat(run, axis=1)


def matmul_scaled(
    a_format: str, b_format: str, tile: tuple[int, int, int], run: int = 32, /, **options: int
) -> Problem:
    m, n, k = tile[0], tile[1], 2 * tile[2]
    a, a_scales, left = scaled_factor(a_format, m, k, run)
    b, b_scales, right = scaled_factor(b_format, n, k, run)
    return Problem(
        f"matmul {a_format} by {b_format}{' (nvfp4)' * (run == 16)} {'x'.join(map(str, tile))}",
        "matmul_scaled",
        dict(a_ptr=a, b_ptr=b, a_scale_ptr=a_scales, b_scale_ptr=b_scales, c_ptr=random("fp32", m, n), N=n, K=k),
        dict(blocks(tile), A_FORMAT=a_format, B_FORMAT=b_format, RUN=run),
        (1, 1),
        "c_ptr",
        lambda: left @ right.T,
        options,
    )


def paired_product(form: str, rows: int, columns: int, run: int = 0) -> Problem:
    """`form` is a type, or with a `run` the format of factors that have scales."""
    depth = 64 if not run else 256 if form == "e2m1" else 128
    if run:
        (a, a_scales, left), (b, b_scales, right) = (scaled_factor(form, n, depth, run) for n in (rows, columns))
    else:
        a, b = a_scales, b_scales = random(form, rows, depth), random(form, columns, depth)
        left, right = a.values(), b.values()
    return Problem(
        f"pair {form}{' (nvfp4)' * (run == 16)} {rows}x{columns}",
        "paired_product",
        dict(a_ptr=a, b_ptr=b, a_scale_ptr=a_scales, b_scale_ptr=b_scales, c_ptr=random("fp32", rows, columns)),
        dict(M=rows, N=columns, LINE=a.bits.shape[1], FORMAT=form, SCALES=run and depth // run),
        (1, 1),
        "c_ptr",
        lambda: left @ right.T,
        dict(num_warps=4, num_ctas=2),
    )


def product(dtype: str, sum_type: str, side: int, **options: int) -> Problem:
    a, b, c = random(dtype, side, side), random(dtype, side, side), random(sum_type, side, side)
    return Problem(
        f"product {dtype} {side}",
        "product",
        dict(a_ptr=a, b_ptr=b, c_ptr=c),
        dict(SIDE=side, PRECISION="tf32" if dtype == "fp32" else "ieee"),
        (1, 1),
        "c_ptr",
        lambda: a.values() @ b.values().T,
        options,
    )


def conversions(fp8: str) -> list[Problem]:
    """To and from fp32, of numbers that both hold."""
    narrow = random(fp8, 512)
    wide = Buffer("fp32", narrow.values().astype(np.float32))
    return [
        Problem(
            f"convert {x.dtype} to {to}",
            "convert",
            dict(x_ptr=x, out_ptr=random(to, 512)),
            dict(COUNT=512),
            (1, 1),
            "out_ptr",
            x.values,
            dict(num_warps=1),
        )
        for x, to in [(narrow, "fp32"), (wide, fp8)]
    ]


def attention(dtype: str, width: int, tile: tuple[int, int], causal: bool, **options: int) -> Problem:
    length, scale = 2 * tile[0], width**-0.5
    q, k, v, out = (random(dtype, length, width) for _ in range(4))

    def expected() -> Array:
        weights = np.exp(scale * q.values() @ k.values().T)
        weights = np.tril(weights) if causal else weights
        return np.asarray(weights / weights.sum(axis=1, keepdims=True) @ v.values())

    return Problem(
        f"attention {dtype} d{width} {tile[0]}x{tile[1]}{' causal' * causal}",
        "attention_forward",
        dict(q_ptr=q, k_ptr=k, v_ptr=v, out_ptr=out, lse_ptr=random("fp32", length), seq_len=length, scale=scale),
        dict(CAUSAL=causal, HEAD_DIM=width, BLOCK_M=tile[0], BLOCK_N=tile[1]),
        (2, 1),
        "out_ptr",
        expected,
        options,
    )


def attention_backward(part: str, dtype: str, width: int, tile: tuple[int, int], **options: int) -> Problem:
    """`part` is "dkdv" or "dq". Neither is causal, and both take any sums of the forward pass."""
    length, scale = max(tile), width**-0.5
    q, k, v, dout = (random(dtype, length, width) for _ in range(4))
    lse, delta = random("fp32", length), random("fp32", length)
    outputs = {f"{name}_ptr": random(dtype, length, width) for name in (part[:2], part[2:]) if name}

    def expected() -> Array:
        weights = np.exp(scale * q.values() @ k.values().T - lse.values()[:, None])
        scores = scale * weights * (dout.values() @ v.values().T - delta.values()[:, None])
        return np.asarray(scores @ k.values() if part == "dq" else scores.T @ q.values())

    return Problem(
        f"attention {part} {dtype} d{width} {tile[0]}x{tile[1]}",
        f"attention_{part}",
        dict(
            q_ptr=q,
            k_ptr=k,
            v_ptr=v,
            dout_ptr=dout,
            lse_ptr=lse,
            delta_ptr=delta,
            **outputs,
            seq_len=length,
            scale=scale,
        ),
        dict(CAUSAL=0, HEAD_DIM=width, BLOCK_M=tile[0], BLOCK_N=tile[1]),
        (1, 1),
        f"{part[:2]}_ptr",
        expected,
        options,
    )


def softmax(dtype: str, rows: int, block: int, **options: int) -> Problem:
    columns = block - 16
    x, out = random(dtype, 16, columns), random(dtype, 16, columns)
    return Problem(
        f"softmax {dtype} {rows}x{block}",
        "softmax",
        dict(x_ptr=x, out_ptr=out, n_rows=16, n_cols=columns, row_stride=columns),
        dict(ROWS=rows, BLOCK=block),
        (16 // rows, 1),
        "out_ptr",
        lambda: np.exp(x.values()) / np.exp(x.values()).sum(axis=1, keepdims=True),
        options,
    )
