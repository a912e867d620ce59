"""Compiles one request for an AMD chip or for Blackwell, with Triton or with tritonc, and measures the assembly."""

import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.experimental.gluon._runtime import GluonASTSource

SUITE = Path(__file__).resolve().parents[1] / "suite"
sys.path.append(str(SUITE))

from harness.compiler import Parameter as Parameter  # noqa: E402
from harness.compiler import Request as Request  # noqa: E402
from harness.triton_compiler import load_kernels as load_kernels  # noqa: E402

WAVE_SIZE = {"gfx90a": 64, "gfx942": 64, "gfx950": 64, "gfx1100": 32, "gfx1201": 32, "gfx1250": 32}
# No H100 can vouch for their matrix instructions.
BLACKWELL = ["sm_100", "sm_120"]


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


def compile_with_triton(request: Request, chip: str, **choices: int) -> Any:
    """Triton's compiled kernel, with buffer instructions allowed, as for any tensor under 2 GB."""
    parameters = request.parameters
    hints = {
        (number,): [["tt.divisibility", 16]] * p.divisible_by_16 + [["tt.pointer_range", 32]] * p.type.startswith("*")
        for number, p in enumerate(parameters)
    }
    kernel = getattr(load_kernels(request.source), request.kernel)
    source = (GluonASTSource if kernel.is_gluon() else ASTSource)(
        kernel,
        {p.name: p.type for p in parameters},
        {p.name: p.value for p in parameters if p.type == "constexpr"},
        hints,
    )
    options = dict(choices, num_warps=request.num_warps, num_stages=request.num_stages)
    target = GPUTarget("cuda", int(chip[3:]), 32) if chip in BLACKWELL else GPUTarget("hip", chip, WAVE_SIZE[chip])
    return triton.compile(source, target=target, options=options)


def measure_triton(request: Request, chip: str) -> Measures:
    compiled = compile_with_triton(request, chip)
    return measure(compiled.asm["amdgcn"], compiled.metadata.shared)


def tritonc_command(tritonc: Path, request: Request, chip: str) -> list[str]:
    types = (repr(p.value) if p.type == "constexpr" else p.type + ":16" * p.divisible_by_16 for p in request.parameters)
    command = [str(tritonc), str(request.source), "-n", request.kernel, "-s", ",".join(types), "-t", chip]
    return [*command, f"--num-warps={request.num_warps}", f"--num-stages={request.num_stages}"]


def measure_tritonc(tritonc: Path, request: Request, chip: str) -> Measures | None:
    """Of the fastest variant. None if the tiles exceed LDS."""
    command = tritonc_command(tritonc, request, chip)
    with tempfile.TemporaryDirectory() as folder:
        command += ["-o", f"{folder}/out", "--emit=amdgcn", "--report"]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if done.returncode == 1 and "use smaller tiles" in done.stdout:
            return None
        if done.returncode:
            raise RuntimeError(f"{' '.join(command)}\n{done.stdout}")
        shared = re.findall(r"(\d+) bytes of shared memory", done.stdout)[0]
        return measure(Path(folder, f"out.{chip}.amdgcn").read_text(), int(shared))
