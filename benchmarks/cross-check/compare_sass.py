"""Compares tritonc's machine code for Blackwell with Triton 3.9's, at equal configs, as a Markdown table.

Nothing is run. It fails if tritonc alone spills, or if a loop of its is more than 1.1 times as long.
"""

import argparse
import ast
import dataclasses
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import triton
from compilers import BLACKWELL, SUITE, Parameter, Request, compile_with_triton, load_kernels, tritonc_command

sys.path.append(str(SUITE.parents[1] / "tests/python"))
import suite_kernels

TOOLS = Path(triton.__file__).parent / "backends/nvidia/bin"
SHARED_BYTES = {"sm_100": 227 << 10, "sm_120": 99 << 10}
PRODUCT, COPY, LOAD = r"\b(UTC\w*MMA|[HQIO]MMA)\b", r"\b(UTMALDG|LDGSTS)\b", r"\bLDG\b"
MOST_RATIO = 1.1


@dataclass
class Measures:
    registers: int
    stack: int
    instructions: int


def loops_of(code: list[str]) -> Iterator[range]:
    """The retries of a wait lie after the kernel's end, and jump back into their loop."""
    end = max(number for number, line in enumerate(code) if "EXIT" in line)
    while code[end].startswith("@") or not re.match("EXIT|BRA", code[end]):
        end += 1
    for number, line in enumerate(code[: end + 1]):
        if (branch := re.search(r"\bBRA\b.*0x([0-9a-f]+)", line)) and int(branch[1], 16) // 16 < number:
            yield range(int(branch[1], 16) // 16, number + 1)


def main_loop_length(code: list[str]) -> int:
    """The shortest loop with a product and that of any producer warps; else the first with a load, or 0."""

    def having(pattern: str) -> list[range]:
        return [loop for loop in loops_of(code) if any(re.search(pattern, code[at]) for at in loop)]

    if products := having(PRODUCT):
        main = min(products, key=len)
        producers = [loop for loop in having(COPY) if loop not in products and main not in having(COPY)]
        return len(main) + min(map(len, producers), default=0)
    return len(next(iter(having(LOAD)), []))


def measure(cubin: Path, name: str) -> Measures:
    def dump(flag: str) -> str:
        return subprocess.check_output([TOOLS / "cuobjdump", flag, "-fun", name, cubin], text=True)

    usage = dict(re.findall(r"(REG|STACK):(\d+)", dump("-res-usage").partition(f"Function {name}:")[2])[:2])
    code = re.findall(r"/\*[0-9a-f]{4,}\*/\s+(.*?);", dump("-sass"))
    return Measures(int(usage["REG"]), int(usage["STACK"]), main_loop_length(code))


def request_for(name: str, signature: str, warps: int, stages: int) -> Request:
    source, kernel = SUITE / "kernels" / f"{name.split(':')[0]}.tri", name.split(":")[-1]
    parameters = [
        Parameter(parameter, "constexpr", ast.literal_eval(entry))
        if entry.isdigit()
        else Parameter(parameter, entry.removesuffix(":16"), divisible_by_16=entry.endswith(":16"))
        for parameter, entry in zip(getattr(load_kernels(source), kernel).arg_names, signature.split(","), strict=True)
    ]
    return Request(source, kernel, parameters, warps, stages)


def compare(tritonc: Path, name: str, chip: str, flags: list[str]) -> tuple[Request, Measures, Measures]:
    """At the H100's config, with fewer stages until Triton's code fits the chip."""
    request = request_for(name, *suite_kernels.AT_H100_CONFIG.get(name, (suite_kernels.SUITE[name], 4, 3)))
    while (theirs := compile_with_triton(request, chip)).metadata.shared > SHARED_BYTES[chip]:
        request = dataclasses.replace(request, num_stages=request.num_stages - 1)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "theirs.cubin").write_bytes(theirs.asm["cubin"])
        command = [*tritonc_command(tritonc, request, chip), "-o", f"{folder}/out", "--emit=ptx", "--report", *flags]
        report = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
        symbol = re.findall(r"^  (\w+) \(", report, re.MULTILINE)[0]
        # Both sides get the same assembler.
        ptx, cubin = Path(folder, f"out.{chip}.ptx"), Path(folder, "ours.cubin")
        subprocess.run([TOOLS / "ptxas-blackwell", f"-arch={chip}a", "-e", symbol, ptx, "-o", cubin], check=True)
        ours = measure(cubin, symbol)
        # With fewer warps, each has more to do.
        if changed := re.search(r"the block has (\d+) warp", report.split("    when: ")[1]):
            ours.instructions = ours.instructions * int(changed[1]) // request.num_warps
        return request, ours, measure(Path(folder, "theirs.cubin"), request.kernel)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tritonc", type=Path)
    parser.add_argument("--chips", nargs="+", choices=BLACKWELL, default=BLACKWELL)
    parser.add_argument("--only", default="", metavar="REGEX", help="the kernels to compile")
    parser.add_argument("--choice", action="append", default=[], metavar="NAME=N", help="for tritonc")
    options = parser.parse_args()
    print("| Chip | Kernel | Warps, stages | Registers | Stack bytes | Instructions | Ratio |")
    print("|---|---|---|---|---|---|---|")
    failed = False
    for chip in options.chips:
        for name in filter(re.compile(options.only).search, suite_kernels.SUITE):
            request, ours, theirs = compare(options.tritonc, name, chip, [f"--choice={c}" for c in options.choice])
            ratio = ours.instructions / theirs.instructions if theirs.instructions else 0
            cells = [chip, request.kernel, f"{request.num_warps}, {request.num_stages}"]
            cells += [f"{value} / {vars(theirs)[key]}" for key, value in vars(ours).items()]
            cells[-1:] = [cells[-1], f"{ratio:.2f}"] if ratio else ["No loop", ""]
            print(f"| {' | '.join(cells)} |", flush=True)
            failed |= ratio > MOST_RATIO or (ours.stack > 0 and theirs.stack == 0)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
