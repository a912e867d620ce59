"""tl.dot_scaled as tcgen05 products with block scales, in the emulator and through ptxas."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pytest
from kernel_runs import Kernels
from support import Tritonc
from test_amd_products import scaled_factor

SOURCE = """
@triton.jit
def factor(x, lines, step, k, FORMAT: tl.constexpr, K: tl.constexpr):
    PACK: tl.constexpr = 2 if FORMAT == "e2m1" else 1
    columns = step * (K // PACK) + tl.arange(0, K // PACK)
    return tl.load(x + lines[:, None] * tl.multiple_of(k // PACK, 16) + columns[None, :])

@triton.jit
def scales(x, first, step, pitch, SIDE: tl.constexpr, COUNT: tl.constexpr, BLOCKED: tl.constexpr):
    if BLOCKED:
        blocks = (first // 128 + tl.arange(0, SIDE // 128))[:, None, None] * 128 * pitch
        LINES: tl.constexpr = COUNT * 128 // BLOCKED
        lines = (step * LINES + tl.arange(0, LINES))[None, :, None] * BLOCKED
        tile = tl.load(x + blocks + lines + tl.arange(0, BLOCKED)[None, None, :])
        tile = tile.reshape(SIDE // 128, COUNT // 4, 32, 4, 4).trans(0, 3, 2, 1, 4).reshape(SIDE, COUNT)
    else:
        rows = first + tl.arange(0, SIDE)
        tile = tl.load(x + rows[:, None] * pitch + (step * COUNT + tl.arange(0, COUNT))[None, :])
    return tile

@triton.jit
def matmul(a, b, a_scales, b_scales, c, k, pitch, A: tl.constexpr, B: tl.constexpr, RUN: tl.constexpr,
           M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, BLOCKED: tl.constexpr):
    if RUN == 16:
        a_scales, b_scales = a_scales.to(tl.pointer_type(tl.float8e4nv)), b_scales.to(tl.pointer_type(tl.float8e4nv))
    first = tl.program_id(0) * M
    rows, columns, sums = first + tl.arange(0, M), tl.arange(0, N), tl.zeros((M, N), tl.float32)
    for step in range(k // K):
        left = scales(a_scales, first, step, pitch, M, K // RUN, BLOCKED)
        right = scales(b_scales, 0, step, pitch, N, K // RUN, BLOCKED)
        x, y = factor(a, rows, step, k, A, K), factor(b, columns, step, k, B, K)
        sums = tl.dot_scaled(x, left, A, y.T, right, B, sums)
    tl.store(c + rows[:, None] * N + columns[None, :], sums)
"""
FORMS = {
    "mxfp8": ("e4m3", "e5m2", 32, "kind::mxf8f6f4.block_scale.block32"),
    "mxfp4": ("e2m1", "e2m1", 32, "kind::mxf4.block_scale.block32"),
    "nvfp4": ("e2m1", "e2m1", 16, "kind::mxf4nvf4.block_scale.block16"),
    "mixed": ("e4m3", "e2m1", 32, "kind::mxf8f6f4.block_scale.block32"),
}


def check(tritonc: Tritonc, form: str, *flags: str, chip="sm_100", tile=(128, 128, 128), blocked=0) -> tuple[str, str]:
    """Gives the report and the PTX. If the scales lie in blocks, they are loaded in lines of `blocked` bytes."""
    *formats, run, _ = FORMS[form]
    rng, depth, tiles = np.random.default_rng(0), 512, 3
    factors, scales, values = [], [], []
    for name, lines in zip(formats, (tiles * tile[0], tile[1]), strict=True):
        stored, numbers = scaled_factor(name, lines, depth, rng)
        if name == "e2m1":
            stored[:, 0], numbers[:, :2] = 0x09, [-0.5, 0]
        if run == 16:
            codes, sizes = scaled_factor("e4m3", lines, depth // run, rng)
            codes, sizes = codes & 127, np.abs(sizes)
        else:
            codes = rng.integers(126, 129, (lines, depth // run), np.uint8)
            codes[5, -1] = 255
            sizes = np.where(codes == 255, np.nan, 2.0 ** (codes - 127.0))
        factors.append(stored)
        if blocked:
            codes = codes.reshape(-1, 4, 32, depth // run // 4, 4).transpose(0, 3, 2, 1, 4).copy()
        scales.append(codes)
        values.append(numbers * sizes.repeat(run, axis=1))
    arguments = dict(zip(["a", "b", "a_scales", "b_scales"], factors + scales, strict=True))
    arguments |= dict(c=np.zeros((tiles * tile[0], tile[1]), np.float32), k=depth, pitch=depth // run)
    constants = [*formats, run, *tile, blocked]
    arguments |= dict(zip(["A", "B", "RUN", "M", "N", "K", "BLOCKED"], map(repr, constants), strict=True))
    source = Kernels(tritonc, SOURCE)
    out = source.run("matmul", f"emulate:{chip}", *flags, grid=tiles, **arguments)["c"]
    np.testing.assert_array_equal(out, values[0] @ values[1].T)
    tritonc(*source.describe("matmul", arguments), "-t", chip, "--emit=ptx", *flags)
    return source.report, Path(f"k.{chip}.ptx").read_text()


@pytest.mark.parametrize(("form", "chip"), [("mxfp8", "sm_100"), ("mxfp4", "sm_103"), ("nvfp4", "sm_110")])
def test_blocks_of_scales_come_by_tma(tritonc: Tritonc, form: str, chip: str) -> None:
    report, code = check(tritonc, form, chip=chip, blocked=256)
    assert report.count("from where they land") == 2
    assert "a warp of its own" in report
    assert FORMS[form][-1] in code


@pytest.mark.parametrize("form", FORMS)
def test_threads_interleave_rows_of_scales(tritonc: Tritonc, form: str) -> None:
    report, code = check(tritonc, form, tile=(128, 128, 256))
    assert report.count("from where they land") == 2
    assert FORMS[form][-1] in code


@pytest.mark.parametrize(
    ("form", "tile"), [("mxfp8", (128, 16, 64)), ("mxfp4", (256, 64, 64)), ("nvfp4", (128, 32, 128))]
)
def test_few_scales_pass_through_registers(tritonc: Tritonc, form: str, tile: tuple[int, int, int]) -> None:
    report, code = check(tritonc, form, tile=tile)
    assert "the right scales go to tensor memory through registers" in report
    assert FORMS[form][-1] in code


def test_blocks_that_land_swizzled_pass_through_registers(tritonc: Tritonc) -> None:
    report, _ = check(tritonc, "mxfp8", blocked=128)
    assert report.count("through registers") == 2


def test_with_no_producer(tritonc: Tritonc) -> None:
    report, _ = check(tritonc, "mxfp8", "--choice=roles=0", tile=(128, 256, 128), blocked=256)
    assert report.count("from where they land") == 2


def test_in_pairs_of_blocks(tritonc: Tritonc) -> None:
    _, code = check(tritonc, "nvfp4", "--choice=pairs=1", tile=(128, 256, 128), blocked=256)
    assert "tcgen05.mma.cta_group::2.kind::mxf4nvf4" in code


@pytest.mark.parametrize(
    ("form", "choice"), [("mixed", "block_scales=0"), ("nvfp4", "block_scales=0"), ("mxfp4", "tensor_memory=0")]
)
def test_the_scales_can_be_multiplied_in(tritonc: Tritonc, form: str, choice: str) -> None:
    report, code = check(tritonc, form, f"--choice={choice}", tile=(128, 32, 64))
    assert "scales are multiplied into bf16 factors" in report
    assert "block_scale" not in code
