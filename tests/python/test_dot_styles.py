"""Ways in which published kernels feed their dots: each keeps its fast path, and its result."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pytest
from support import PRELUDE, Tritonc

SOURCE = f"""{PRELUDE}@triton.jit
def experts(x, w, y, rows, owners, x_scales, w_scales, tokens, K, w_step):
    row = tl.load(rows + tl.program_id(0) * 64 + tl.arange(0, 64)).to(tl.int64)
    column, depth = tl.arange(0, 64), tl.arange(0, 32)
    out = y + row[:, None] * 64 + column[None, :]
    expert = tl.load(owners + tl.program_id(0))
    if expert == -1:
        tl.store(out, 0.0, row[:, None] < tokens)
        return
    weights = tl.make_tensor_descriptor(w, [2, 64, K], [w_step, K, 1], [1, 64, 32])
    total = tl.zeros((64, 64), tl.float32)
    for k in range(tl.cdiv(K, 32)):
        inside = (row[:, None] < tokens) & (depth[None, :] < K - k * 32)
        a = tl.load(x + row[:, None] * K + k * 32 + depth[None, :], inside, 0.0)
        b = weights.load([expert, 0, k * 32]).reshape(64, 32)
        a_scale = tl.load(x_scales + row * 4 + k, row < tokens, 0.0)
        total += tl.dot(a, b.T) * a_scale[:, None] * tl.load(w_scales + expert * 4 + k)
    tl.store(out, total, row[:, None] < tokens)

@triton.jit
def maybe_state(x, state, flag, y):
    i = tl.arange(0, 64)
    if tl.load(flag):
        s = tl.load(state + i[:, None] + i[None, :] * 64).to(tl.float16)
    else:
        s = tl.zeros((64, 64), tl.float16)
    tl.store(y + i[:, None] * 64 + i[None, :], tl.dot(tl.load(x + i[:, None] * 64 + i[None, :]), s))

@triton.jit
def from_table(memory, table, y):
    K, step = tl.load(table), tl.load(table + 1)
    a = tl.make_tensor_descriptor(memory + tl.load(table + 2), [60, K], [step, 1], [64, 32])
    b = tl.make_tensor_descriptor(memory + tl.load(table + 3), [64, K], [step, 1], [64, 32])
    total = tl.zeros((64, 64), tl.float32)
    for k in range(tl.cdiv(K, 32)):
        total += tl.dot(a.load([0, k * 32]), b.load([0, k * 32]).T)
    tl.store(y + tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :], total)
"""
SIGNATURES = {
    "experts": "*fp16:16,*fp16:16,*fp32:16,*i32,*i32,*fp32,*fp32,i32,i32:16,i32:16",
    "from_table": "*fp16,*i32,*fp32",
    "maybe_state": "*fp16:16,*fp32:16,*i32,*fp32:16",
}
DEVICES = [("sm_90", "roles=1"), ("sm_90", "roles=0"), ("sm_80", "layouts=1")]


def small(*shape: int, dtype: type = np.float16) -> np.ndarray:
    """Small integers, with which every sum is exact."""
    return np.random.default_rng(len(shape)).integers(-3, 4, shape).astype(dtype)


def launch(tritonc: Tritonc, kernel: str, device: tuple[str, str], grid: int, **arguments: object) -> np.ndarray:
    Path("k.tri").write_text(SOURCE)
    words = []
    for name, value in arguments.items():
        if isinstance(value, np.ndarray):
            np.save(name, value)
        words.append(f"--arg={name}=@{name}.npy" if isinstance(value, np.ndarray) else f"--arg={name}={value}")
    chip, choice = device
    options = [f"--device=emulate:{chip}", f"--choice={choice}", f"--grid={grid}", "--save=y=y.npy"]
    tritonc("run", "k.tri", "-n", kernel, "-s", SIGNATURES[kernel], *words, *options)
    return np.load("y.npy")


def build(tritonc: Tritonc, kernel: str, *options: str) -> tuple[str, str]:
    """The report and the IR of the best variant."""
    Path("k.tri").write_text(SOURCE)
    options += ("--target=sm_90", "--report", "--emit=tilegpu")
    report = tritonc("k.tri", "-n", kernel, "-s", SIGNATURES[kernel], *options)
    return report.split(f"{kernel}_v1")[0], min(Path().glob("k.*.tilegpu")).read_text()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("is_shared", [False, True])
def test_gathered_rows_meet_a_stack_of_weights(tritonc: Tritonc, device: tuple[str, str], is_shared: bool) -> None:
    tokens, depth = 150, 112
    x, w = small(tokens, depth), small(2, 64, depth)
    rows = np.random.default_rng(0).permutation(192).astype(np.int32)
    owners = np.array([1, -1, 0], np.int32)
    x_scales, w_scales = small(tokens, 4, dtype=np.float32), small(8, dtype=np.float32)
    tables = {"rows": rows, "owners": owners, "x_scales": x_scales, "w_scales": w_scales}
    sizes = {"tokens": tokens, "K": depth, "w_step": 0 if is_shared else 64 * depth}
    y = launch(tritonc, "experts", device, 3, x=x, w=w, y=np.ones((tokens, 64), np.float32), **tables, **sizes)

    for row, expert in zip(rows, owners.repeat(64), strict=True):
        if row < tokens:
            scales = (x_scales[row] * w_scales.reshape(2, 4)[expert]).repeat(32)[:depth]
            assert np.array_equal(y[row], (expert >= 0) * w[0 if is_shared else expert] @ (x[row] * scales))


def test_gathered_rows_keep_the_producer(tritonc: Tritonc) -> None:
    report, ir = build(tritonc, "experts", "--choice=roles=1")
    assert "TMA does this load" in report and "on producer warps" in report
    assert "1 <= w_step" not in report
    # Programs differ only in whether they return early.
    assert "persistent: each block" in report
    # Neither a mask nor the weights pass through the threads.
    assert "xi1" not in "".join(line for line in ir.splitlines() if "convert_layout" in line)
    assert "local_load" not in "".join(line for line in ir.splitlines() if "xf16" in line)


@pytest.mark.parametrize(("option", "products"), [("--fp-fusion", 1), ("--no-fp-fusion", 2)])
def test_scales_are_combined_only_with_fusion(tritonc: Tritonc, option: str, products: int) -> None:
    _, ir = build(tritonc, "experts", option)
    assert sum("arith.mulf" in line and "64x64xf32" in line for line in ir.splitlines()) == products


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("step", "a_start", "b_start"), [(104, 8, 8000), (104, 3, 8000), (101, 0, 8001)])
def test_copies_test_the_alignment_of_loaded_strides(
    tritonc: Tritonc, device: tuple[str, str], step: int, a_start: int, b_start: int
) -> None:
    depth, memory = 99, small(b_start + 63 * step + 99)
    table = np.array([depth, step, a_start, b_start], np.int32)
    y = launch(tritonc, "from_table", device, 1, memory=memory, table=table, y=np.ones((64, 64), np.float32))

    def matrix(start: int, rows: int) -> np.ndarray:
        return memory[start + np.arange(rows)[:, None] * step + np.arange(depth)].astype(np.float32)

    assert np.array_equal(y, np.pad(matrix(a_start, 60) @ matrix(b_start, 64).T, ((0, 4), (0, 0))))


def test_copies_start_under_the_product(tritonc: Tritonc) -> None:
    report, ir = build(tritonc, "from_table", "--choice=roles=0")
    assert "loads run 2 iterations ahead" in report
    assert ir.index("warp_group_mma") < ir.rindex("async_copy") < ir.index("mma_wait")


def test_an_operand_from_a_branch_is_staged_along_its_lines(tritonc: Tritonc) -> None:
    _, ir = build(tritonc, "maybe_state")
    assert "!tilegpu.mem<tensor<64x64xf16> panel 128>" in ir
