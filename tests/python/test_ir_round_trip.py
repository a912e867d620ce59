"""The IR holds all that the GPU passes know: printing and parsing it between any two changes nothing."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

import pytest
from suite_kernels import compile_suite_kernel
from support import Tritonc, run


@pytest.mark.parametrize(
    ("kernel", "chip", "choices", "exercised"),
    [
        ("matmul", "sm_90", "persistent=1,cluster=1", ["tma_load", "block_id", "clusterBlocks = 2"]),
        ("attention_forward", "sm_90", "boxes=0", ["async_arrive", "warp_group_mma"]),
        ("matmul", "sm_80", "num_stages=3", ["async_wait", "mma"]),
        ("matmul", "gfx942", "num_stages=2", ["buffer_addressing", "mma"]),
        ("cross_entropy", "sm_90", "early=1", ['require "early"', "scratch"]),
        ("softmax", "sm_90", "prefetch=2", ["prefetch", "scratch"]),
    ],
)
def test_passes_run_one_at_a_time_through_text(
    tritonc: Tritonc, kernel: str, chip: str, choices: str, exercised: list[str]
) -> None:
    tool = tritonc.path.with_name("tritonc-opt")

    def opt(text: str, *passes: str) -> str:
        done = subprocess.run([tool, *passes], input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    compile_suite_kernel(tritonc, kernel, chip, "--emit=tile")
    [source] = Path().glob("*.tile")
    text = opt(source.read_text(), "--tile-simplify", f"--tilegpu-configure=chip={chip} choices={choices}")
    at_once = opt(text, "--tilegpu-pipeline")
    assert [mark for mark in exercised if mark not in at_once] == []

    pipeline = run(tool, "/dev/null", "--tilegpu-pipeline", "--dump-pass-pipeline")
    for name in re.findall(r"tilegpu-[^,\s]+", pipeline):
        text = opt(text, f"--pass-pipeline=builtin.module(func.func({name}))")
    assert text == at_once
