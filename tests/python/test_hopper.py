"""The suite's kernels with dots keep their fast paths on sm_90, and stay right under every choice."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, Tritonc

KERNELS = ROOT / "benchmarks/suite/kernels"
N16 = "i32:16"


def pointers(*types: str) -> str:
    return ",".join(f"*{name}:16" for name in types)


MATMUL = f"{pointers(*['fp16'] * 4)},{N16},{N16},{N16},{N16},1,{N16},1,{N16},1"
SIGNATURES = {
    "matmul": ("matmul", MATMUL),
    "matmul_descriptor": ("matmul_descriptor", f"{pointers(*['fp16'] * 3)},{N16},{N16},{N16}"),
    "matmul_fp8": ("matmul_fp8", f"{pointers('fp8e4nv', 'fp8e4nv', 'fp32', 'fp32', 'bf16')},{N16},{N16},{N16}"),
    "matmul_w4a16": ("matmul_w4a16", f"{pointers('fp16', 'u8', 'fp16', 'fp16', 'fp16')},{N16},{N16},{N16},128"),
    "conv2d": ("conv2d", f"{pointers(*['fp16'] * 3)},i32,i32,i32,{N16},i32,i32,{N16},3,1,1"),
    "attention_forward": ("attention_forward", f"{pointers(*['fp16'] * 4, 'fp32')},{N16},fp32"),
    "attention_dkdv": ("attention_backward", f"{pointers(*['fp16'] * 4, 'fp32', 'fp32', 'fp16', 'fp16')},{N16},fp32"),
    "attention_dq": ("attention_backward", f"{pointers(*['fp16'] * 4, 'fp32', 'fp32', 'fp16')},{N16},fp32"),
}


def flags(kernel: str, constants: str, warps: int) -> list[str]:
    file, signature = SIGNATURES[kernel]
    return [str(KERNELS / f"{file}.tri"), "-n", kernel, "-s", f"{signature},{constants}", "-w", str(warps)]


BOXES = ["TMA does this load", "TMA does this store", "on producer warps"]
DEFERRED = "runs under the next iteration's arithmetic"
TRAILING = "runs under the next tile's products"


@pytest.mark.parametrize(
    ("kernel", "constants", "warps", "paths"),
    [
        ("matmul", "True,True,128,256,64,8", 8, ["persistent: each block", TRAILING]),
        ("matmul", "False,False,64,128,64,8", 4, ["2 block(s)"]),
        ("matmul", "False,False,128,128,64,8", 8, []),
        ("matmul_descriptor", "128,256,64,8,True", 8, [TRAILING]),
        ("matmul_fp8", "128,256,128,8", 8, ["persistent: each block", TRAILING]),
        ("matmul_w4a16", "256,128", 8, ["ping-pong"]),
        ("conv2d", "128,128,64", 4, ["2 block(s)"]),
        ("conv2d", "128,256,64", 8, []),
        (
            "attention_forward",
            "True,128,128,128",
            8,
            [DEFERRED, "persistent: each", "ping-pong on the matrix unit"],
        ),
        ("attention_forward", "False,64,128,128", 8, [DEFERRED, "ping-pong on the special functions"]),
        ("attention_dkdv", "True,128,64,128", 8, []),
        ("attention_dkdv", "True,64,32,64", 4, [DEFERRED]),
        ("attention_dq", "True,128,128,64", 8, [DEFERRED]),
    ],
)
def test_winning_configs_keep_their_fast_paths(
    tritonc: Tritonc, kernel: str, constants: str, warps: int, paths: list[str]
) -> None:
    report = tritonc(*flags(kernel, constants, warps), "-t", "sm_90", "--report")
    best = report.split(f"{kernel}_v1")[0]
    for path in BOXES + paths:
        assert path in best
    assert re.findall(r"(\d+) bytes of spills", best) == ["0"]
    assert not re.search("Performance Loss|is injected", best)


def test_a_sum_too_large_for_the_registers_still_compiles(tritonc: Tritonc) -> None:
    report = tritonc(*flags("matmul", "False,False,256,256,16,8", 16), "-t", "sm_90", "--report")
    assert re.search(r"512 threads, 128 registers, [1-9]\d* bytes of spills", report)


def matmul_launch() -> tuple[list[str], dict[str, tuple[int, ...]], dict[str, int | float]]:
    m, n, k = 208, 144, 208
    arrays = {"a_ptr": (m, k), "b_ptr": (k, n), "bias_ptr": (n,), "c_ptr": (m, n)}
    scalars = {"M": m, "N": n, "K": k, "stride_am": k, "stride_bk": n, "stride_cm": n}
    return [*flags("matmul", "True,True,64,64,64,2", 4), "-g", "12"], arrays, scalars


def short_sum_launch() -> tuple[list[str], dict[str, tuple[int, ...]], dict[str, int | float]]:
    """A tile has more pieces to store than its sum has steps."""
    m, n, k = 272, 528, 32
    arrays = {"a_ptr": (m, k), "b_ptr": (k, n), "bias_ptr": (n,), "c_ptr": (m, n)}
    scalars = {"M": m, "N": n, "K": k, "stride_am": k, "stride_bk": n, "stride_cm": n}
    return [*flags("matmul", "False,False,128,256,16,2", 8), "-g", "9"], arrays, scalars


def attention_launch() -> tuple[list[str], dict[str, tuple[int, ...]], dict[str, int | float]]:
    arrays = dict.fromkeys(["q_ptr", "k_ptr", "v_ptr", "out_ptr"], (2, 256, 32)) | {"lse_ptr": (2, 256)}
    return [*flags("attention_forward", "True,32,128,64", 8), "-g", "2,2"], arrays, {"seq_len": 256, "scale": 0.25}


@pytest.mark.parametrize(
    ("launch", "output", "choices"),
    [
        (matmul_launch, "c_ptr", "persistent=1 cluster=1"),
        (matmul_launch, "c_ptr", "persistent=1 boxes=0 slots=2"),
        (matmul_launch, "c_ptr", "persistent=1 trail=0"),
        (matmul_launch, "c_ptr", "roles=0"),
        (short_sum_launch, "c_ptr", "persistent=1"),
        (attention_launch, "out_ptr", "persistent=1 turns=1 slots=2"),
        (attention_launch, "out_ptr", "persistent=0 turns=2"),
        (attention_launch, "out_ptr", "overlap=1 boxes=0"),
    ],
)
def test_choices_keep_the_result(tritonc: Tritonc, launch, output: str, choices: str) -> None:
    command, arrays, scalars = launch()
    generator = np.random.default_rng(0)
    for name, shape in arrays.items():
        np.save(name, generator.integers(-2, 3, shape).astype(np.float32 if name == "lse_ptr" else np.float16))
        command.append(f"--arg={name}=@{name}.npy")
    command += [f"--arg={name}={value}" for name, value in scalars.items()]
    tritonc("run", *command, "--device=interpreter", f"--save={output}=expected.npy")
    command += [f"--choice={choice}" for choice in choices.split()]
    report = tritonc("run", *command, "--device=emulate:sm_90", f"--save={output}=actual.npy", "--report")
    assert ("form a cluster" in report) == ("cluster=1" in choices)
    np.testing.assert_allclose(np.load("actual.npy"), np.load("expected.npy"), atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize(("option", "waits"), [([], True), (["--no-launch-pdl"], False)])
def test_a_kernel_that_starts_early_waits_before_its_first_access(tritonc: Tritonc, option, waits: bool) -> None:
    command = flags("matmul", "True,True,64,64,64,2", 4)
    tritonc(*command, *option, "-t", "sm_90", "--emit=ptx", "-o", "out")
    [ptx] = Path().glob("out*.ptx")
    for entry in ptx.read_text().split(".entry")[1:]:
        first = re.search(r"griddepcontrol\.wait|\.global", entry.partition("{")[2])
        assert first
        assert (first[0] != ".global") == waits
