"""Runs Triton's own LLVM IR for AMD's chips and for Blackwell in the emulator.

Triton's code is known to work on the hardware, so right results show that the emulator's
instructions are the hardware's. Needs `triton` and `numpy`, but no GPU.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from compilers import BLACKWELL, WAVE_SIZE, compile_with_triton
from older_llvm import respell
from problems import (
    Buffer,
    Problem,
    attention,
    attention_backward,
    conversions,
    matmul,
    matmul_fp8,
    matmul_scaled,
    paired_product,
    product,
    softmax,
)

# Relative to the largest element: a few roundings to bf16.
TOLERANCE = 0.01
ANCHORED = {"sm_100": "tcgen05.mma", "sm_120": "block_scale", "num_ctas": "mma.cta_group::2", "clc": "try_cancel"}


def blackwell_problems(chip: str) -> list[Problem]:
    forms = [("e4m3", "e5m2", 32), ("e2m1", "e2m1", 32), ("e2m1", "e2m1", 16)]
    problems = [matmul_scaled(a, b, (128, 128, 128), run, num_warps=4, num_stages=1) for a, b, run in forms]
    if chip == "sm_120":
        return problems
    problems += [paired_product("fp16", 256, 128), paired_product("bf16", 128, 64), paired_product("fp16", 256, 256)]
    problems += [paired_product(form, 256, 128, run) for form, _, run in forms]
    cancelling = dict(num_warps=4, num_stages=2, clc=True)
    problems += [matmul(dtype, (64, 64, 32), **cancelling) for dtype in ("fp16", "bf16")]
    problems += [matmul_fp8("fp8e4nv", (128, 64, 64), **cancelling)]
    for warps, stages, tile in [
        (4, 1, (64, 32, 16)),
        (4, 3, (128, 64, 32)),
        (8, 2, (64, 256, 64)),
        (8, 3, (256, 128, 64)),
    ]:
        options = dict(num_warps=warps, num_stages=stages)
        problems += [matmul(dtype, tile, **options) for dtype in ("fp16", "bf16")]
        problems += [matmul("fp32", (*tile[:2], 16), **options), matmul_fp8("fp8e4nv", (*tile[:2], 64), **options)]
    for rows in (64, 128):
        problems += [
            attention("fp16", 64, (rows, 64), True, num_warps=4, num_stages=1),
            attention("bf16", 128, (rows, 32), False, num_warps=8, num_stages=2),
            attention_backward("dkdv", "fp16", 64, (64, rows), num_warps=4, num_stages=1),
            attention_backward("dq", "bf16", 64, (rows, 64), num_warps=4, num_stages=2),
            product("i8", "i32", rows, num_warps=4),
            product("fp32", "fp32", rows, num_warps=4),
            product("fp16", "fp16", rows, num_warps=4),
        ]
    return problems


def problems_for(chip: str) -> list[Problem]:
    if chip in BLACKWELL:
        return blackwell_problems(chip)
    # On gfx1250 Triton's pipelines mask a store to LDS by a wild address, which the emulator reports.
    stages = 1 if chip == "gfx1250" else 2
    problems = [
        matmul("fp16", (64, 64, 64), num_warps=4, num_stages=stages),
        matmul("bf16", (64, 32, 32), num_warps=2, num_stages=stages, matrix_instr_nonkdim=16),
        matmul("fp32", (32, 32, 16), num_warps=2, num_stages=1),
        matmul_fp8("fp8e4b8" if chip == "gfx942" else "fp8e4nv", (32, 64, 32), num_warps=2, num_stages=stages),
        attention("fp16", 64, (64, 32), True, num_warps=2, num_stages=1),
        attention("bf16", 32, (32, 32), False, num_warps=2, num_stages=2, matrix_instr_nonkdim=16),
        attention_backward("dkdv", "fp16", 32, (32, 32), num_warps=2, num_stages=1),
        softmax("fp32", 1, 1024, num_warps=4),
        softmax("fp16", 8, 64, num_warps=2),
        product("i8", "i32", 64, num_warps=2),
        product("i8", "i32", 64, num_warps=2, matrix_instr_nonkdim=16),
    ]
    if WAVE_SIZE[chip] == 64:
        problems.append(product("fp64", "fp64", 32, num_warps=2))
    if chip == "gfx942":
        problems += [*conversions("fp8e4b8"), product("fp32", "fp32", 32, num_warps=1)]
    if chip == "gfx1250":
        forms = [("e4m3", "e5m2"), ("e2m1", "e2m1"), ("e2m1", "e4m3")]
        problems += [matmul_scaled(a, b, (64, 32, 256), num_warps=2, num_stages=1) for a, b in forms]
        problems += [*conversions("fp8e4nv"), matmul_fp8("fp8e4nv", (32, 64, 128), num_warps=2, num_stages=1)]
    if chip == "gfx950":
        for side in (16, 32):
            options = dict(num_warps=2, num_stages=1, matrix_instr_nonkdim=side)
            problems.append(matmul_fp8("fp8e4nv", (32, 64, 128), **options))
            for left, right in [("e4m3", "e5m2"), ("e2m1", "e2m1"), ("e2m1", "e4m3"), ("e5m2", "e2m1")]:
                problems.append(matmul_scaled(left, right, (64, 32, 256), **options))
    return problems


def emulate(emulator: Path, problem: Problem, chip: str, folder: Path) -> str:
    """What went wrong, or nothing."""
    compiled = compile_with_triton(problem.request(), chip, **problem.options)
    for feature in (chip, *problem.options):
        if (wanted := ANCHORED.get(feature, "")) not in compiled.asm["llir"]:
            return f"this release of Triton has no `{wanted}` for it"
    (folder / "kernel.ll").write_text(respell(compiled.asm["llir"], chip))
    values = []
    for name, value in problem.arguments.items():
        if isinstance(value, Buffer):
            value.bits.tofile(folder / name)
            values.append(f"@{folder / name}")
        else:
            values.append(str(np.float32(value).view(np.uint32) if isinstance(value, float) else value))
    command = [str(emulator), str(folder / "kernel.ll"), "--chip", chip, "--kernel", problem.kernel]
    command += ["--threads", str(compiled.metadata.num_warps * compiled.metadata.target.warp_size)]
    blocks, (width, height) = compiled.metadata.num_ctas, problem.grid
    command += ["--shared", str(compiled.metadata.shared), f"--cluster={blocks}", f"--grid={width * blocks},{height}"]
    # Triton adds two pointers to scratch memory, which these kernels do not use.
    run = subprocess.run([*command, "--arguments", ",".join([*values, "0", "0"])], capture_output=True, text=True)
    if run.returncode != 0:
        return run.stderr.strip()[:600] or f"exit status {run.returncode}"
    output, expected = problem.arguments[problem.output], problem.expected()
    assert isinstance(output, Buffer)
    actual = Buffer(output.dtype, np.fromfile(folder / problem.output, output.bits.dtype)).values()
    error = np.abs(actual.reshape(expected.shape) - expected).max() / np.abs(expected).max()
    return "" if error <= TOLERANCE else f"relative error {error:.3g}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("emulator", type=Path, help="the tritonc-emulate executable")
    chips = [*WAVE_SIZE, *BLACKWELL]
    parser.add_argument("--chips", nargs="+", choices=chips, default=chips)
    options = parser.parse_args()
    failures = 0
    for chip in options.chips:
        for problem in problems_for(chip):
            with tempfile.TemporaryDirectory() as folder:
                fault = emulate(options.emulator, problem, chip, Path(folder))
            name = problem.name + ", launch control" * ("clc" in problem.options)
            print(f"{chip:8} {name:44} {fault or 'ok'}", flush=True)
            failures += bool(fault)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
