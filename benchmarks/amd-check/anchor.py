"""Runs Triton's own LLVM IR for AMD chips, and for sm_120's block scales, in the emulator.

Triton's code is known to work on the hardware, so right results show that the emulator's
instructions are the hardware's. Needs `triton` and `numpy`, but no GPU.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from compilers import SCALED_NVIDIA, WAVE_SIZE, compile_with_triton
from problems import (
    Buffer,
    Problem,
    attention,
    attention_backward,
    conversions,
    matmul,
    matmul_fp8,
    matmul_scaled,
    product,
    softmax,
)

# Relative to the largest element: a few roundings to bf16.
TOLERANCE = 0.01
# Triton sets the wave's mode so that conversions to fp8 saturate. The emulator has no modes; nothing overflows.
SATURATION = re.compile(r".*call void @llvm\.amdgcn\.s\.setreg\(i32 1473, i32 1\).*")


def problems_for(chip: str) -> list[Problem]:
    if chip == SCALED_NVIDIA:
        forms = [("e4m3", "e5m2", 32), ("e2m1", "e2m1", 32), ("e2m1", "e2m1", 16)]
        return [matmul_scaled(a, b, (128, 128, 128), run, num_warps=4, num_stages=1) for a, b, run in forms]
    problems = [
        matmul("fp16", (64, 64, 64), num_warps=4, num_stages=2),
        matmul("bf16", (64, 32, 32), num_warps=2, num_stages=2, matrix_instr_nonkdim=16),
        matmul("fp32", (32, 32, 16), num_warps=2, num_stages=1),
        matmul_fp8("fp8e4b8" if chip == "gfx942" else "fp8e4nv", (32, 64, 32), num_warps=2, num_stages=2),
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
    if chip == SCALED_NVIDIA and "block_scale" not in compiled.asm["llir"]:
        return "this release of Triton has no scaled instruction for it"
    (folder / "kernel.ll").write_text(SATURATION.sub("", compiled.asm["llir"]))
    values = []
    for name, value in problem.arguments.items():
        if isinstance(value, Buffer):
            value.bits.tofile(folder / name)
            values.append(f"@{folder / name}")
        else:
            values.append(str(np.float32(value).view(np.uint32) if isinstance(value, float) else value))
    command = [str(emulator), str(folder / "kernel.ll"), "--chip", chip, "--kernel", problem.kernel]
    command += ["--threads", str(compiled.metadata.num_warps * compiled.metadata.target.warp_size)]
    command += ["--shared", str(compiled.metadata.shared), "--grid", ",".join(map(str, problem.grid))]
    # Triton adds two pointers to scratch memory, which these kernels do not use.
    run = subprocess.run([*command, "--arguments", ",".join([*values, "0", "0"])], capture_output=True, text=True)
    if run.returncode != 0:
        return run.stderr.strip() or f"exit status {run.returncode}"
    output, expected = problem.arguments[problem.output], problem.expected()
    assert isinstance(output, Buffer)
    actual = Buffer(output.dtype, np.fromfile(folder / problem.output, output.bits.dtype)).values()
    error = np.abs(actual.reshape(expected.shape) - expected).max() / np.abs(expected).max()
    return "" if error <= TOLERANCE else f"relative error {error:.3g}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("emulator", type=Path, help="the tritonc-emulate executable")
    chips = [*WAVE_SIZE, SCALED_NVIDIA]
    parser.add_argument("--chips", nargs="+", choices=chips, default=chips)
    options = parser.parse_args()
    failures = 0
    for chip in options.chips:
        for problem in problems_for(chip):
            with tempfile.TemporaryDirectory() as folder:
                fault = emulate(options.emulator, problem, chip, Path(folder))
            print(f"{chip:8} {problem.name:36} {fault or 'ok'}", flush=True)
            failures += bool(fault)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
