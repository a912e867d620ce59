"""Dots on AMD chips: each type gets the chip's matrix instruction, and the right result."""

from __future__ import annotations

from typing import Any

import numpy as np
import pytest
from amd_support import assembly, launch, write_kernel
from numpy.typing import NDArray
from support import Tritonc

TILE = "tl.arange(0, {0})[:, None] * {1} + tl.arange(0, {1})[None, :]"
INSTRUCTIONS = [
    ("gfx90a", "bfloat16", "v_mfma_f32_32x32x8bf16_1k"),
    ("gfx90a", "float32", "v_mfma_f32_32x32x2f32"),
    ("gfx90a", "float64", "v_mfma_f64_16x16x4f64"),
    ("gfx90a", "int8", "v_mfma_i32_32x32x8i8"),
    ("gfx90a", "float8e4nv", "v_mfma_f32_32x32x8f16"),
    ("gfx942", "float32", "v_mfma_f32_32x32x4_xf32"),
    ("gfx942", "int8", "v_mfma_i32_32x32x16_i8"),
    ("gfx942", "float8e4b8", "v_mfma_f32_32x32x16_fp8_fp8"),
    ("gfx942", "float8e5b16", "v_mfma_f32_32x32x16_bf8_bf8"),
    ("gfx942", "float8e5", "v_mfma_f32_32x32x8_f16"),
    ("gfx950", "bfloat16", "v_mfma_f32_32x32x16_bf16"),
    ("gfx950", "int8", "v_mfma_i32_32x32x32_i8"),
    ("gfx950", "float8e4nv", "v_mfma_f32_32x32x64_f8f6f4"),
    ("gfx950", "float8e5", "v_mfma_f32_32x32x64_f8f6f4"),
    ("gfx950", "float8e4b8", "v_mfma_f32_32x32x16_f16"),
    ("gfx1100", "bfloat16", "v_wmma_f32_16x16x16_bf16"),
    ("gfx1100", "int8", "v_wmma_i32_16x16x16_iu8"),
    ("gfx1201", "float16", "v_wmma_f32_16x16x16_f16"),
    ("gfx1201", "int8", "v_wmma_i32_16x16x16_iu8"),
    ("gfx1201", "float8e5", "v_wmma_f32_16x16x16_bf8_bf8"),
    ("gfx1250", "bfloat16", "v_wmma_f32_16x16x32_bf16"),
    ("gfx1250", "float32", "v_wmma_f32_16x16x4_f32"),
    ("gfx1250", "int8", "v_wmma_i32_16x16x64_iu8"),
    ("gfx1250", "float8e4nv", "v_wmma_f32_16x16x64_fp8_fp8"),
]


@pytest.mark.parametrize(("chip", "dtype", "instruction"), INSTRUCTIONS)
def test_each_type_has_its_instruction(tritonc: Tritonc, chip: str, dtype: str, instruction: str) -> None:
    left, right = (f"tl.load({tile}).to(tl.{dtype})" for tile in ("a + left", "b + right"))
    body = f"left = {TILE.format(32, 64)}\nright = {TILE.format(64, 32)}\n"
    write_kernel("a, b, out", f"{body}tl.store(out + {TILE.format(32, 32)}, tl.dot({left}, {right}))")
    rng, signature = np.random.default_rng(0), "*fp32:16,*fp32:16,*fp32:16"
    a, b = (rng.integers(-4, 5, shape).astype(np.float32) for shape in [(32, 64), (64, 32)])
    out = launch(tritonc, f"emulate:{chip}", signature, a=a, b=b, out=np.zeros((32, 32), np.float32))
    np.testing.assert_array_equal(out, a @ b)
    assert instruction in assembly(tritonc, chip, signature)


@pytest.mark.parametrize("dtype", ["int8", "float16"])
def test_factors_with_lines_along_the_sum_are_not_repacked(tritonc: Tritonc, dtype: str) -> None:
    tiles = f"left = {TILE.format(64, 64)}\nright = tl.arange(0, 64)[:, None] + tl.arange(0, 64)[None, :] * 64\n"
    write_kernel("a, b, out", f"{tiles}tl.store(out + left, tl.dot(tl.load(a + left), tl.load(b + right)))")
    signature = ("*i8:16," if dtype == "int8" else "*fp16:16,") * 2 + "*i32:16"
    a, b = np.random.default_rng(0).integers(-4, 5, (2, 64, 64))
    out = launch(tritonc, "emulate:gfx942", signature, a=a.astype(dtype), b=b.astype(dtype), out=np.zeros_like(a, "i4"))
    np.testing.assert_array_equal(out, a @ b.T)
    assert "v_perm_b32" not in assembly(tritonc, "gfx942", signature)


E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])


def scaled_factor(name: str, rows: int, depth: int, rng: np.random.Generator) -> tuple[NDArray[Any], NDArray[Any]]:
    """Bytes in a format, and the small numbers that they hold."""
    signs, codes = rng.integers(0, 2, (rows, depth), np.uint8), rng.integers(2, 8, (rows, depth), np.uint8)
    if name == "e2m1":
        nibbles = signs << 3 | codes
        stored = nibbles[:, ::2] | nibbles[:, 1::2] << 4
    else:
        stored = signs << 7 | ((codes + 12) << 2 if name == "e4m3" else (codes + 28) << 1)
    return stored, E2M1[codes] * (1 - 2.0 * signs)


SCALED = "*u8:16,*u8:16,*u8:16,*u8:16,*fp32:16"


def write_scaled(formats: list[str], shape: tuple[int, int, int], steps: int, scales: str = "sa, sb") -> None:
    """The operands hold one whole tile after another, and `b` holds them transposed."""
    m, n, k = shape

    def load(name: str, rows: int, columns: int) -> str:
        return f"tl.load({name} + step * {rows * columns} + {TILE.format(rows, columns)})"

    a_bytes, b_bytes = (k // 2 if name == "e2m1" else k for name in formats)
    statements = [
        f"sa, sb = {load('a_scale', m, k // 32)}, {load('b_scale', n, k // 32)}",
        f"sa, sb = {scales}",
        f"left, right = {load('a', m, a_bytes)}, {load('b', n, b_bytes)}.T",
        f"acc += tl.dot_scaled(left, sa, '{formats[0]}', right, sb, '{formats[1]}')",
    ]
    loop = f"for step in range({steps}): {'; '.join(statements)}"
    body = f"acc = tl.zeros(({m}, {n}), tl.float32)\n{loop}\ntl.store(out + {TILE.format(m, n)}, acc)"
    write_kernel("a, b, a_scale, b_scale, out", body)


@pytest.mark.parametrize(
    ("formats", "shape", "warps", "instruction"),
    [
        ("e4m3 e5m2", (64, 32, 128), 2, "v_mfma_scale_f32_32x32x64_f8f6f4"),
        ("e2m1 e2m1", (32, 32, 256), 4, "v_mfma_scale_f32_16x16x128_f8f6f4"),
        ("e2m1 e4m3", (16, 64, 64), 4, "v_mfma_scale_f32_32x32x64_f8f6f4"),
        ("e5m2 e2m1", (16, 16, 128), 1, "v_mfma_scale_f32_16x16x128_f8f6f4"),
        ("e4m3 e2m1", (32, 32, 32), 1, "v_mfma_f32_32x32x16_bf16"),
        ("e4m3 e5m2", (64, 32, 128), 2, "v_wmma_scale_f32_16x16x128_f8f6f4"),
        ("e2m1 e4m3", (32, 32, 256), 4, "v_wmma_scale_f32_16x16x128_f8f6f4"),
        ("e2m1 e2m1", (16, 32, 64), 1, "v_wmma_f32_16x16x32_bf16"),
    ],
)
def test_scaled_dots(tritonc: Tritonc, formats: str, shape: tuple[int, int, int], warps: int, instruction: str) -> None:
    chip = "gfx1250" if "wmma" in instruction else "gfx950"
    (m, n, k), steps, rng = shape, 3, np.random.default_rng(0)
    write_scaled(formats.split(), shape, steps)
    arrays, factors = {"out": np.zeros((m, n), np.float32)}, []
    for name, rows, form in zip("ab", (m, n), formats.split(), strict=True):
        arrays[name], values = scaled_factor(form, steps * rows, k, rng)
        arrays[f"{name}_scale"] = scales = rng.integers(126, 129, (steps * rows, k // 32), np.uint8)
        scales[5, -1] = 255
        factors.append(values * np.where(scales == 255, np.nan, 2.0 ** (scales - 127.0)).repeat(32, axis=1))
    expected = np.einsum("smk,snk->mn", *(factor.reshape(steps, -1, k) for factor in factors))
    np.testing.assert_array_equal(launch(tritonc, f"emulate:{chip}", SCALED, warps=warps, **arrays), expected)
    assert instruction in assembly(tritonc, chip, SCALED, warps=warps)


@pytest.mark.parametrize(
    ("scales", "factor"),
    [("None, None", 1), ("None, sb", 2), ("sa * 0, sb + 126", 1), ("tl.zeros_like(sa), tl.zeros_like(sb)", 0)],
)
def test_scales_that_are_missing_or_constant(tritonc: Tritonc, scales: str, factor: int) -> None:
    write_scaled(["e2m1", "e4m3"], (32, 32, 64), 1, scales)
    rng, twos = np.random.default_rng(0), np.full((32, 2), 128, np.uint8)
    (a, left), (b, right) = (scaled_factor(name, 32, 64, rng) for name in ("e2m1", "e4m3"))
    out = launch(tritonc, "emulate:gfx950", SCALED, a=a, b=b, a_scale=twos, b_scale=twos, out=np.ones((32, 32), "f4"))
    np.testing.assert_array_equal(out, factor * left @ right.T)
