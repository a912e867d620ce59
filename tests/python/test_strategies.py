"""The choices that the compiler makes by itself, and that none of them changes a result."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import PRELUDE, ROOT, Tritonc

KERNELS = """
@triton.jit
def normalize(x, out, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    row = tl.load(x + at)
    tl.store(out + at, row - tl.max(row))


@triton.jit
def recurrence(x, out, steps):
    state = tl.zeros((64, 128), tl.float32)
    for step in range(steps):
        k = tl.load(x + step * 192 + tl.arange(0, 128))
        v = tl.load(x + step * 192 + 128 + tl.arange(0, 64))
        state += v[:, None] * k[None, :]
        tl.store(out + step * 64 + tl.arange(0, 64), tl.sum(state * k[None, :], 1))


@triton.jit
def gated(x, gates, out, x_row, x_column, gate_row, gate_head):
    rows, columns = tl.arange(0, 64), tl.arange(0, 32)
    gate = tl.load(gates + rows * gate_row + tl.program_id(0) * gate_head)
    tile = tl.load(x + rows[:, None] * x_row + columns[None, :] * x_column)
    tl.store(out + rows[:, None] * 32 + columns[None, :], tile * gate[:, None])


@triton.jit
def product(x, out, depth, M: tl.constexpr, K: tl.constexpr):
    rows, inner = tl.arange(0, M), tl.arange(0, K)
    total = tl.zeros((M, M), tl.float32)
    for start in range(0, depth, K):
        picked = tl.load(x + (rows * 3 % M)[:, None] * depth + start + inner[None, :])
        total += tl.dot(picked, tl.load(x + rows[None, :] * depth + start + inner[:, None]))
    tl.store(out + rows[:, None] * M + rows[None, :], total)


@triton.jit
def unrolled(x, out):
    square = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for i in tl.static_range(16):
        total = tl.dot(tl.load(x + i * 4096 + square), tl.load(x + (i + 16) * 4096 + square), total)
    tl.store(out + square, total)
"""


def report(tritonc: Tritonc, kernel: str, signature: str, *options: str) -> str:
    """Of the first variant."""
    Path("k.tri").write_text(PRELUDE + KERNELS)
    return tritonc("k.tri", "-n", kernel, "-s", signature, "-t", "sm_90", "--report", *options).split("_v1")[0]


@pytest.mark.parametrize(
    ("block", "warps", "choice", "threads"),
    [
        (4096, 32, 1, 256),
        (4096, 32, 0, 1024),
        (32768, 32, 1, 1024),
        (2048, 8, 1, 128),
        (512, 4, 1, 128),
        (64, 4, 1, 64),
    ],
)
def test_small_tiles_get_fewer_warps(tritonc: Tritonc, block: int, warps: int, choice: int, threads: int) -> None:
    text = report(tritonc, "normalize", f"*fp32:16,*fp32:16,{block}", f"-w{warps}", f"--choice=warps={choice}")
    assert f" {threads} threads" in text
    assert ("to suit its tiles" in text) == (threads < 32 * warps)


def test_the_search_keeps_a_reduction_within_warps(tritonc: Tritonc) -> None:
    signature = "*fp32:16,*fp32:16,i32"
    assert " 0 bytes of shared memory" in report(tritonc, "recurrence", signature)
    assert " 0 bytes of shared memory" not in report(tritonc, "recurrence", signature, "--choice=layouts=0")

    x = np.random.default_rng(0).integers(-2, 3, (5, 192)).astype(np.float32)
    np.save("x", x)
    np.save("out", np.zeros((5, 64), np.float32))
    arguments = ["--arg=x=@x.npy", "--arg=out=@out.npy", "--arg=steps=5", "--save=out=out.npy"]
    tritonc("run", "k.tri", "-n", "recurrence", "-s", signature, "-g", "1", "--device=emulate:sm_90", *arguments)
    k, v = x[:, :128], x[:, 128:]
    np.testing.assert_array_equal(np.load("out.npy"), np.tril(k @ k.T) @ v)


def test_no_guess_about_a_small_access_guards_a_large_one(tritonc: Tritonc) -> None:
    [guard] = re.findall("when: .*", report(tritonc, "gated", "*fp32,*fp32,*fp32,i32,i32,i32,i32"))
    assert "x_column == 1" in guard
    assert "gate_row" not in guard


@pytest.mark.parametrize(("depth", "has_producer"), [("96", False), ("i32:16", True)])
def test_a_short_loop_gets_no_producer(tritonc: Tritonc, depth: str, has_producer: bool) -> None:
    text = report(tritonc, "product", f"*fp16:16,*fp32:16,{depth},64,32")
    assert ("run ahead on producer warps" in text) == has_producer


@pytest.mark.parametrize(("side", "grows"), [(32, False), (64, True)])
def test_a_large_product_gets_a_group_of_warps(tritonc: Tritonc, side: int, grows: bool) -> None:
    text = report(tritonc, "product", f"*fp16:16,*fp32:16,i32:16,{side},32", "-w2")
    assert ("the block has 4 warp(s), not 2" in text) == grows


@pytest.mark.parametrize("choices", ["", "floating=0"])
def test_packed_sequences_use_the_copy_engine(tritonc: Tritonc, choices: str) -> None:
    command = [ROOT / "benchmarks/suite/more/kernels/sequences.tri", "-n", "attention_ragged", "-g", "2,2,4"]
    command += ["-s", "*fp16:16,*fp16:16,*fp16:16,*i32:16,*bf16:16,i32,fp32,32,64,64"]
    choice = [f"--choice={setting}" for setting in ("roles=1", *choices.split())]
    text = tritonc(*command, *choice, "-t", "sm_90", "--report").split("_v1")[0]
    assert text.count("TMA does this") == (0 if choices == "floating=0" else 4)

    generator = np.random.default_rng(0)
    for name in "qkv":
        np.save(name, generator.integers(-2, 3, (200, 2, 32)).astype(np.float16))
    np.save("starts", np.array([0, 3, 3, 131, 196], np.int32))
    np.save("out", np.ones((200, 2, 32), np.uint16))
    command += [f"--arg={name}_ptr=@{name}.npy" for name in ("q", "k", "v", "starts", "out")]
    results = []
    for device in ("interpreter", "emulate:sm_90"):
        tritonc(
            "run", *command, *choice, "--arg=heads=2", "--arg=scale=0.2", "--device", device, "--save=out_ptr=o.npy"
        )
        results.append((np.load("o.npy").view(np.uint16).astype(np.uint32) << 16).view(np.float32))
    np.testing.assert_allclose(*results, atol=2e-2)


def test_a_factor_from_outside_a_loop_is_read_from_shared_memory(tritonc: Tritonc) -> None:
    """ptxas 13 may overwrite the registers of such a factor within the loop."""
    signature = "*fp16:16,*fp16:16,*fp16:16,*fp16:16,*fp32:16,i32:16,fp32,False,64,64,32"
    source = ROOT / "benchmarks/suite/kernels/attention_forward.tri"
    tritonc(source, "-n", "attention_forward", "-s", signature, "-t", "sm_90", "--emit=ptx", "-o", "out")
    [ptx] = Path().glob("out*.ptx")
    scores = re.findall(r"wgmma\.mma_async\S*m64n32k16\S* \{[^}]*\}, (.)", ptx.read_text())
    assert set(scores) == {"%"}


def test_unrolled_products_reuse_their_buffers(tritonc: Tritonc) -> None:
    assert " 49152 bytes of shared memory" in report(tritonc, "unrolled", "*fp16:16,*fp32:16")
    x = np.random.default_rng(0).integers(-2, 3, (2, 16, 64, 64)).astype(np.float16)
    np.save("x", x)
    np.save("out", np.zeros((64, 64), np.float32))
    arguments = ["--arg=x=@x.npy", "--arg=out=@out.npy", "--save=out=out.npy", "--device=emulate:sm_90"]
    tritonc("run", "k.tri", "-n", "unrolled", "-s", "*fp16:16,*fp32:16", "-g", "1", *arguments)
    np.testing.assert_array_equal(np.load("out.npy"), (x[0].astype(np.float32) @ x[1]).sum(0))
