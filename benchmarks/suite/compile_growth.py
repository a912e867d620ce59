#!/usr/bin/env python3
"""Measures how compile time grows with a kernel's length. It needs no GPU.

Each kernel is compiled to PTX at one length and at ten times that. A time is the least of a few
compilations, by `--time-report` and without ptxas.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

HEAD = """import triton
import triton.language as tl

@triton.jit
def kernel(x, y, n):
    cols = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    total = tl.zeros((1024,), tl.float32)
    square = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    product = tl.zeros((64, 64), tl.float32)
    for i in tl.static_range({length}):
"""
LOAD = "tl.load(x + i * n + cols, cols < n)"
STORE = "    tl.store(y + cols, total)\n"
# The body that is repeated, and what follows it.
KERNELS = {
    "arithmetic": ([f"total += {LOAD} * 0.5", "total = tl.maximum(total, tl.exp(-total))"], STORE),
    "loads and stores": ([f"tl.store(y + i * n + cols, {LOAD} + 1, cols < n)"], ""),
    "reductions": ([f"total += {LOAD} - tl.max(total)"], STORE),
    "branches": (["if n > i:", f"    total += {LOAD}"], STORE),
    "loops": (["for j in range(n):", "    total += tl.load(x + (i + j) * n + cols, cols < n)"], STORE),
    "dots": (
        ["product = tl.dot(tl.load(x + i * n + square), tl.load(y + i * n + square), product)"],
        "    tl.store(y + square, product)\n",
    ),
}


def seconds_outside_ptxas(command: list[str], folder: Path) -> float:
    done = subprocess.run([*command, "--time-report", "-j1"], cwd=folder, check=True, capture_output=True, text=True)
    stages = dict(re.findall(r"^(\w[\w ]*?) +([\d.]+)", done.stdout + done.stderr, re.MULTILINE))
    return (float(stages["elapsed"]) - float(stages.get("assembler", 0))) / 1e3


def measure(tritonc: Path, name: str, length: int, repeats: int) -> float:
    body, tail = KERNELS[name]
    command = [
        str(tritonc),
        "kernel.tri",
        "-t",
        "sm_90",
        "-s",
        "*fp16:16, *fp16:16, i32:16",
        "--emit=ptx",
        "--no-cache",
    ]
    with tempfile.TemporaryDirectory() as folder:
        source = HEAD.format(length=length) + "".join(f"        {line}\n" for line in body) + tail
        Path(folder, "kernel.tri").write_text(source)
        return min(seconds_outside_ptxas(command, Path(folder)) for _ in range(repeats))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tritonc", type=Path)
    parser.add_argument("--length", type=int, default=30, help="repetitions in the shorter kernel")
    parser.add_argument("--repeats", type=int, default=3, help="compilations of each kernel")
    options = parser.parse_args()
    for name in KERNELS:
        short, long = (
            measure(options.tritonc.resolve(), name, length, options.repeats)
            for length in (options.length, 10 * options.length)
        )
        print(f"{name:18} {short:6.2f} s {long:6.2f} s {long / short:5.1f}x", flush=True)


if __name__ == "__main__":
    main()
