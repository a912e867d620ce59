"""Each choice does what the table says of it. That results stay right is tested with the kernels that it affects."""

from __future__ import annotations

import re
from pathlib import Path

import pytest
from support import PRELUDE, ROOT, Tritonc

SOURCE = """
@triton.jit
def square(ROWS: tl.constexpr):
    return tl.arange(0, ROWS)[:, None] * 64 + tl.arange(0, 64)[None, :]

@triton.jit
def product(a, b, c, steps):
    acc = tl.zeros((64, 64), tl.float32)
    for step in range(steps):
        left = tl.load(a + (tl.program_id(0) * steps + step) * 4096 + square(64))
        acc = tl.dot(left, tl.load(b + step * 4096 + square(64)), acc)
    tl.store(c + tl.program_id(0) * 4096 + square(64), acc.to(tl.float16))

@triton.jit
def attention(q, k, v, keys):
    left = tl.load(q + square(128))
    acc = tl.zeros((128, 64), tl.float32)
    for start in range(0, keys, 64):
        scores = tl.dot(left, tl.load(k + start * 64 + square(64)))
        weights = tl.exp2(tl.where(start + tl.arange(0, 64)[None, :] < keys, scores, -1000.0))
        acc = tl.dot(weights.to(tl.float16), tl.load(v + start * 64 + square(64)), acc)
    tl.store(q + square(128), acc.to(tl.float16))

@triton.jit
def two_readings(x, n):
    x += tl.program_id(0) * n + tl.arange(0, 1024)
    total = 0.0
    for start in range(0, n, 1024):
        total += tl.sum(tl.load(x + start))
    for start in range(0, n, 1024):
        tl.store(x + start, tl.load(x + start) / total)

@triton.jit
def odd_rows(x, sums):
    columns = tl.arange(0, 1024)
    row = tl.load(x + tl.program_id(0) * 1001 + columns, columns < 1001, 0.0)
    tl.store(sums + tl.program_id(0), tl.sum(row))
"""
MATRICES = "*fp16:16,*fp16:16,*fp16:16,i32"
FLAGS = {
    "product": ["-nproduct", "-s", MATRICES, "-tsm_90"],
    "persistent product": ["-nproduct", "-s", MATRICES, "-tsm_90", "--choice=persistent=1"],
    "AMD product": ["-nproduct", "-s", MATRICES, "-tgfx942"],
    "attention": ["-nattention", "-s", f"{MATRICES}:16", "-tsm_90", "-w8", "--choice=blocks=1"],
    "two readings": ["-ntwo_readings", "-s", "*fp32:16,i32:16", "-tsm_90"],
    "odd rows": ["-nodd_rows", "-s", "*fp32:16,*fp32:16", "-tsm_90"],
}

# What the first variant's report, IR or assembly shows with the choice, and not with the other setting.
EFFECTS = [
    ("product", "roles=1", "roles=0", "warp_specialize"),
    ("product", "boxes=1", "boxes=0", "tma_load"),
    ("product", "boxes=2", "boxes=1", "tma_store"),
    ("product", "persistent=1", "persistent=0", "block_id"),
    ("product", "blocks=2", "blocks=3", r"2 block\(s\) to a multiprocessor"),
    ("product", "slots=2", "slots=3", "tensor<16384xi8> slots 2>"),
    ("persistent product", "trail=1", "trail=0", "onlyPiece"),
    ("persistent product", "cluster=1", "cluster=0", "multicast::cluster"),
    ("attention", "overlap=2", "overlap=1", "runs under the next iteration's arithmetic"),
    ("attention", "split=1", "split=0", r"(?s)scf\.for((?!arith\.select[^\n]*xf32).)*?math\.exp2"),
    ("attention", "turns=1", "turns=2", "ping-pong on the matrix unit"),
    ("attention", "turns=2", "turns=0", "ping_pong_wait"),
    ("AMD product", "buffers=1", "buffers=0", "buffer_load"),
    ("AMD product", "matrix_instr_nonkdim=16", "matrix_instr_nonkdim=32", "v_mfma_f32_16x16"),
    ("AMD product", "waves_per_eu=2", "waves_per_eu=1", '"amdgpu-waves-per-eu"="2"'),
    ("two readings", "registers=64", "registers=128", r"\.maxnreg 64"),
    ("two readings", "maxnreg=24", "maxnreg=40", r"\.maxnreg 24"),
    ("two readings", "prefetch=2", "prefetch=0", r"prefetch\.global"),
    ("two readings", "cache_hints=1", "cache_hints=0", r"ld\.global\.cs"),
    ("two readings", "keep=1", "keep=0", "local_store"),
    ("two readings", "early=1", "early=0", "ahead, in registers"),
    ("odd rows", "ragged=2", "ragged=1", "rotated = 4"),
    ("odd rows", "reorder=0", "reorder=1", r"tile\.gather"),
]
# The tests that show the effects of the others.
ELSEWHERE = {
    **dict.fromkeys(["floating", "layouts", "warps"], "python/test_strategies.py"),
    **dict.fromkeys(
        ["num_warps", "num_stages", "max_stages", "shared_bytes", "side_loads", "buffer_per_axis", "hold_operands"],
        "lit/TileGPU/search-choices.tri",
    ),
    **dict.fromkeys(["tensor_memory", "packed_f32"], "python/test_tensor_memory.py"),
    **dict.fromkeys(["pairs", "launch_control"], "python/test_blackwell_grids.py"),
    "block_scales": "python/test_scaled_products.py",
    "gathers": "python/test_tma_rows.py",
    "least_slots": "lit/TileGPU/search-choices.tri",
    "direct_loads": "python/test_direct_loads.py",
    "num_ctas": "python/test_gluon_nvidia.py",
    "pass_stores": "lit/TileGPU/Transforms/plan-accesses-guards.mlir",
}


def first_variant(tritonc: Tritonc, subject: str, choice: str) -> str:
    stages = ["tilegpu", "llvm", "amdgcn" if "AMD" in subject else "ptx"]
    folder = Path(choice)
    folder.mkdir()
    flags = [*FLAGS[subject], f"--choice={choice}", f"--emit={','.join(stages)}"]
    report = tritonc("kernels.tri", *flags, "--report", "-o", folder / "out")
    return report.split("_v1")[0] + "".join(min(folder.glob(f"*.{stage}")).read_text() for stage in stages)


@pytest.mark.parametrize(("subject", "choice", "other", "effect"), EFFECTS, ids=[row[1] for row in EFFECTS])
def test_a_choice_takes_effect(tritonc: Tritonc, subject: str, choice: str, other: str, effect: str) -> None:
    Path("kernels.tri").write_text(PRELUDE + SOURCE)
    assert re.search(effect, first_variant(tritonc, subject, choice))
    assert not re.search(effect, first_variant(tritonc, subject, other))


def test_every_choice_is_covered() -> None:
    table = (ROOT / "dialects/TileGPU/IR/Choices.def").read_text()
    names = set(re.findall(r'^CHOICE\([^"]*"(\w+)"', table, re.M))
    assert len(names) == table.count("\nCHOICE(")
    assert names == {choice.split("=")[0] for _, choice, _, _ in EFFECTS} | ELSEWHERE.keys()
    for name, path in ELSEWHERE.items():
        assert re.search(rf"\b{name}=", (ROOT / "tests" / path).read_text()), name
