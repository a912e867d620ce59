"""The operands of products, as inference kernels load them: packed, gathered, padded and oddly strided."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from support import PRELUDE, Tritonc

KERNELS = """
@triton.jit
def product(a, b, c, depth, a_row, a_step, b_row, b_step, c_row, c_step):
    rows, inner = tl.arange(0, 64), tl.arange(0, 32)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, depth, 32):
        left = tl.load(a + rows[:, None] * a_row + (start + inner)[None, :] * a_step)
        total += tl.dot(left, tl.load(b + (start + inner)[:, None] * b_row + rows[None, :] * b_step))
    tl.store(c + rows[:, None] * c_row + rows[None, :] * c_step, total)


@triton.jit
def packed(a, words, zeros, c, depth, width):
    rows, inner = tl.arange(0, 16), tl.arange(0, 64)
    columns = tl.program_id(0) * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros((16, 64), tl.float32)
    for start in range(0, depth, 64):
        k = start + inner
        word = tl.load(words + k[:, None] // 8 * width + columns, mask=k[:, None] < depth, other=0)
        zero = tl.load(zeros + k[:, None] // 64 * (width // 8) + columns // 8)
        weights = (word >> k[:, None] % 8 * 4 & 15) - ((zero >> columns % 8 * 4 & 15) + 1)
        left = tl.load(a + rows[:, None] * depth + k[None, :], mask=k[None, :] < depth, other=0)
        total += tl.dot(left, weights.to(a.dtype.element_ty))
    tl.store(c + rows[:, None] * width + columns, total)


@triton.jit
def paged(a, order, length, c):
    rows, inner = tl.arange(0, 64), tl.arange(0, 32)
    lines, depth = a + tl.load(order + rows) * 96, tl.load(length)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, depth, 32):
        at = lines[:, None] + start + inner[None, :]
        if start + 32 > depth:
            tile = tl.load(at, mask=start + inner[None, :] < depth, other=0)
        else:
            tile = tl.load(at)
        total += tl.dot(tile, tile.T)
    tl.store(c + rows[:, None] * 64 + rows[None, :], total)


@triton.jit
def backwards(a, b, c, first):
    rows, inner = tl.arange(0, 64), tl.arange(0, 16)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(first, 128, 16):
        right = tl.load(b + 1024 + (112 - start + inner)[:, None] // 8 * 64 + rows[None, :])
        total += tl.dot(tl.load(a + rows[:, None] * 16 + inner[None, :]), right)
    tl.store(c + rows[:, None] * 64 + rows[None, :], total)


@triton.jit
def powers(source, target, steps):
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    for step in range(steps):
        x = tl.load(source + step * 4096 + tile)
        tl.store(target + (step + 1) * 4096 + tile, tl.dot(x, x))
"""
PRODUCT = ["-n", "product", "-s", "*fp16,*fp16,*fp32" + ",i32" * 7]
PAGED = ["-n", "paged", "-s", "*fp16:16,*i32:16,*i32,*fp32:16"]
DEVICES = ["emulate:sm_90", "emulate:sm_80", "emulate:gfx942"]


@pytest.fixture(autouse=True)
def source(tritonc: Tritonc) -> None:
    Path("k.tri").write_text(PRELUDE + KERNELS)


def launch(tritonc: Tritonc, *options: str, **arguments) -> np.ndarray:
    for name, value in arguments.items():
        if isinstance(value, np.ndarray):
            np.save(name, value)
        options += (f"--arg={name}=@{name}.npy" if isinstance(value, np.ndarray) else f"--arg={name}={value}",)
    tritonc("run", "k.tri", *options, "--save=c=c.npy")
    return np.load("c.npy")


def whole_numbers(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(-2, 3, shape).astype(np.float16)


@pytest.mark.parametrize("device", DEVICES)
def test_an_odd_result_does_not_cost_the_loop_its_variant(tritonc: Tritonc, device: str) -> None:
    a, b = whole_numbers(64, 96), whole_numbers(96, 64)
    strides = {"a_row": 96, "a_step": 1, "b_row": 64, "b_step": 1, "c_row": 1, "c_step": 65}
    options = [*PRODUCT, "-g1", f"--device={device}", "--variant=core aligned, unit a_step b_step"]
    c = launch(tritonc, *options, a=a, b=b, c=np.zeros((64, 65), np.float32), depth=96, **strides)
    np.testing.assert_array_equal(c[:, :64].T, a.astype(np.float32) @ b)


def test_problems_specialize_a_build_that_is_not_tuned(tritonc: Tritonc) -> None:
    signature = {"a": "*fp16", "b": "*fp16", "c": "*fp32"}
    sizes = {"depth": 96, "a_row": 1, "a_step": 64, "b_row": 3, "b_step": 288, "c_row": 64, "c_step": 1}
    entry = {"signature": signature | dict.fromkeys(sizes, "i32"), "grid": "1"}
    Path("k.json").write_text(
        json.dumps({"product": entry | {"problems": [sizes | dict.fromkeys(signature, 1 << 15)]}})
    )
    text = tritonc("k.tri", "-t", "sm_80", "--tune=never", "--report")
    [condition] = re.findall(r"only if: .*", text)
    assert all(term in condition for term in ("a_row == 1", "c_step == 1", "b_step % 16 == 0"))
    # Nothing is left to guess.
    assert re.findall(r"product_case0\w* .*", text) == ["product_case0 (general)"]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("depth", [128, 72, 67])
@pytest.mark.parametrize("dtype", ["fp16", "fp32"])
def test_packed_weights_are_right(tritonc: Tritonc, device: str, depth: int, dtype: str) -> None:
    generator = np.random.default_rng(0)
    a = whole_numbers(16, depth).astype(dtype.replace("fp", "float"))
    words, zeros = (generator.integers(-(2**31), 2**31, shape).astype(np.int32) for shape in ((16, 128), (2, 16)))
    k, n = np.arange(depth)[:, None], np.arange(128)
    weights = (words[k // 8, n] >> k % 8 * 4 & 15) - (zeros[k // 64, n // 8] >> n % 8 * 4 & 15) - 1
    options = ["-n", "packed", "-s", f"*{dtype},*i32,*i32,*fp32,i32,i32", "-g2", f"--device={device}"]
    c = launch(tritonc, *options, a=a, words=words, zeros=zeros, c=np.zeros((16, 128), "f4"), depth=depth, width=128)
    np.testing.assert_array_equal(c, a.astype(np.float64) @ weights)


def test_packed_weights_are_loaded_once_and_need_no_conversion_unit(tritonc: Tritonc) -> None:
    tritonc("k.tri", "-n", "packed", "-s", "*fp16,*i32,*i32,*fp32,i32,i32", "-t", "sm_90", "--emit=tilegpu,ptx")
    copy = r"tilegpu\.(?:tma_load|async_copy) .*? : \(!tilegpu\.mem<tensor<(\w+)>"
    copied = re.findall(copy, Path("k.sm_90.packed_v0.tilegpu").read_text())
    assert sorted(copied) == [
        "16x64xf16",
        "1x8xi32",
        "8x64xi32",
    ]
    assert ".f16.s32" not in next(Path().glob("k*.ptx")).read_text()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("depth", [0, 5, 64, 83])
def test_a_copy_stops_where_a_loaded_length_ends(tritonc: Tritonc, device: str, depth: int) -> None:
    a, order = whole_numbers(64, 96), np.random.default_rng(0).permutation(64).astype(np.int32)
    a[:, depth:] = np.nan
    arrays = {"a": a, "order": order, "length": np.array([depth], np.int32), "c": np.ones((64, 64), np.float32)}
    tile = a[order, :depth].astype(np.float32)
    np.testing.assert_array_equal(launch(tritonc, *PAGED, "-g1", f"--device={device}", **arrays), tile @ tile.T)


@pytest.mark.parametrize("stages", [1, 3])
def test_a_load_on_both_sides_of_a_branch_runs_ahead(tritonc: Tritonc, stages: int) -> None:
    assert "ahead on producer warps" in tritonc("k.tri", *PAGED, f"--num-stages={stages}", "-t", "sm_90", "--report")


def test_with_one_stage_a_load_passes_a_store_only_under_a_guard(tritonc: Tritonc) -> None:
    command = ["k.tri", "-n", "powers", "-s", "*fp16:16,*fp16:16,i32", "-t", "sm_90", "--report"]
    assert "loads run" in tritonc(*command, "--num-stages=2").partition("when: always")[2]
    guarded, _, general = tritonc(*command, "--num-stages=1").partition("when: always")
    assert " || " in guarded and "loads run ahead" in guarded and "loads run" not in general


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("first", [0, 8])
def test_a_counter_that_starts_between_steps_makes_a_dividend_negative(
    tritonc: Tritonc, device: str, first: int
) -> None:
    a, b = whole_numbers(64, 16), whole_numbers(32, 64)
    options = ["-n", "backwards", "-s", "*fp16,*fp16,*fp32,i32", "-g1", f"--device={device}"]
    rows = [16 + np.trunc((112 - start + np.arange(16)) / 8).astype(int) for start in range(first, 128, 16)]
    result = launch(tritonc, *options, a=a, b=b, c=np.ones((64, 64), np.float32), first=first)
    np.testing.assert_array_equal(result, sum(a.astype(np.float32) @ b[row] for row in rows))
