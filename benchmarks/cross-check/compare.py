"""Compares tritonc's AMD code with Triton's, at equal configs, as a Markdown table. Nothing is run."""

import argparse
import math
from pathlib import Path

from compilers import WAVE_SIZE, measure_triton, measure_tritonc
from problems import Problem, attention, attention_backward, matmul, matmul_fp8, matmul_scaled, softmax

PROBLEMS = [
    matmul("fp16", (128, 128, 64), num_warps=4, num_stages=2),
    matmul("bf16", (128, 256, 64), num_warps=8, num_stages=2),
    matmul("fp16", (256, 256, 64), num_warps=8, num_stages=2),
    matmul("fp16", (64, 64, 64), num_warps=4, num_stages=2),
    attention("fp16", 64, (128, 64), False, num_warps=4, num_stages=2),
    attention("bf16", 128, (128, 64), False, num_warps=4, num_stages=2),
    attention("fp16", 128, (128, 64), True, num_warps=4, num_stages=2),
    attention_backward("dkdv", "fp16", 64, (32, 64), num_warps=4, num_stages=2),
    attention_backward("dkdv", "bf16", 128, (32, 128), num_warps=4, num_stages=2),
    attention_backward("dq", "fp16", 64, (128, 64), num_warps=4, num_stages=2),
    softmax("fp32", 1, 4096, num_warps=4),
    softmax("bf16", 1, 16384, num_warps=8),
]


def problems_for(chip: str) -> list[Problem]:
    problems = [matmul_fp8("fp8e4b8" if chip == "gfx942" else "fp8e4nv", (128, 128, 128), num_warps=4, num_stages=2)]
    if chip == "gfx950":
        problems.append(matmul_scaled("e4m3", "e4m3", (128, 128, 128), num_warps=4, num_stages=2))
        problems.append(matmul_scaled("e2m1", "e2m1", (128, 128, 256), num_warps=4, num_stages=2))
    return problems + PROBLEMS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tritonc", type=Path)
    parser.add_argument("--chips", nargs="+", choices=WAVE_SIZE, default=["gfx942", "gfx950"])
    options = parser.parse_args()
    print("| Chip | Kernel | Registers | LDS bytes | Spilled registers | Instructions | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for chip in options.chips:
        ratios = []
        for problem in problems_for(chip):
            theirs = measure_triton(problem.request(), chip)
            ours = measure_tritonc(options.tritonc, problem.request(), chip)
            assert ours, f"{problem.name} exceeds LDS"
            ratios.append(ours.instructions / theirs.instructions)
            cells = [f"{value} / {vars(theirs)[name]}" for name, value in vars(ours).items()]
            print(f"| {chip} | {problem.name} | {' | '.join(cells)} | {ratios[-1]:.2f} |", flush=True)
        print(f"| {chip} | geometric mean | | | | | {math.prod(ratios) ** (1 / len(ratios)):.2f} |")


if __name__ == "__main__":
    main()
