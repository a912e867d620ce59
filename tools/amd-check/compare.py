"""Compares tritonc's AMD code with Triton's, at equal configs, as a Markdown table. Nothing is run."""

import argparse
import math
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from problems import KERNELS, WAVE_SIZE, Problem, attention, compile_with_triton, load_kernel, matmul, softmax

PROBLEMS = [
    matmul("fp16", (128, 128, 64), num_warps=4, num_stages=2),
    matmul("bf16", (128, 256, 64), num_warps=8, num_stages=2),
    matmul("fp16", (256, 256, 64), num_warps=8, num_stages=2),
    matmul("fp16", (64, 64, 64), num_warps=4, num_stages=2),
    attention("fp16", 64, (128, 64), False, num_warps=4, num_stages=2),
    attention("bf16", 128, (128, 64), False, num_warps=4, num_stages=2),
    attention("fp16", 128, (128, 64), True, num_warps=4, num_stages=2),
    softmax("fp32", 1, 4096, num_warps=4),
    softmax("bf16", 1, 16384, num_warps=8),
]


@dataclass
class Measures:
    registers: int
    shared: int
    spills: int
    instructions: int


def main_loop_length(code: list[str]) -> int:
    """The instructions in the first loop that has a matrix product, or else in the whole kernel."""
    labels: dict[str, int] = {}
    for number, line in enumerate(code):
        if label := re.match(r"(\.LBB\w+):", line):
            labels[label[1]] = number
        branch = re.match(r"\s+s_c?branch\w* (\S+)", line)
        body = code[labels[branch[1]] : number + 1] if branch and branch[1] in labels else []
        if any("v_mfma" in each or "v_wmma" in each for each in body):
            code = body
            break
    return sum(bool(re.match(r"\s+[a-z]", line)) for line in code)


def measure(assembly: str, shared: int) -> Measures:
    """Of the first kernel in the text."""

    def field(name: str) -> int:
        return int(re.findall(rf"\.{name}:\s+(\d+)", assembly)[0])

    code = assembly.partition(".amdhsa_kernel")[0]
    return Measures(field("vgpr_count"), shared, field("vgpr_spill_count"), main_loop_length(code.splitlines()))


def compile_with_tritonc(tritonc: Path, problem: Problem, chip: str, folder: Path) -> Measures:
    types = problem.signature() | {name: str(int(value)) for name, value in problem.constants.items()}
    signature = ",".join(types[name] for name in load_kernel(problem.kernel).arg_names)
    command = [str(tritonc), str(KERNELS / f"{problem.kernel}.tri"), "-n", problem.kernel, "-s", signature]
    command += ["-g", "1", "-t", chip, "-o", str(folder / "out"), "--emit", "amdgcn,tilegpu", "--no-cache"]
    command += [f"--{name.replace('_', '-')}={value}" for name, value in problem.options.items()]
    subprocess.run(command, check=True)
    shared = re.findall(r"shared_bytes = (\d+)", min(folder.glob("*.tilegpu")).read_text())
    return measure(min(folder.glob("*.amdgcn")).read_text(), int(shared[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tritonc", type=Path)
    parser.add_argument("--chips", nargs="+", choices=WAVE_SIZE, default=["gfx942", "gfx950"])
    options = parser.parse_args()
    print("| Chip | Kernel | Registers | LDS bytes | Spilled registers | Instructions | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for chip in options.chips:
        ratios = []
        for problem in PROBLEMS:
            compiled = compile_with_triton(problem, chip)
            theirs = measure(compiled.asm["amdgcn"], compiled.metadata.shared)
            with tempfile.TemporaryDirectory() as folder:
                ours = compile_with_tritonc(options.tritonc, problem, chip, Path(folder))
            ratios.append(ours.instructions / theirs.instructions)
            cells = [f"{value} / {vars(theirs)[name]}" for name, value in vars(ours).items()]
            print(f"| {chip} | {problem.name} | {' | '.join(cells)} | {ratios[-1]:.2f} |", flush=True)
        print(f"| {chip} | geometric mean | | | | | {math.prod(ratios) ** (1 / len(ratios)):.2f} |")


if __name__ == "__main__":
    main()
