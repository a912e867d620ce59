"""Measures how tritonc's CPU time and peak memory grow with the size of a source file."""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

HEADER = "import torch\nimport triton\nimport triton.language as tl\n"
# Ten lines of a kernel, with a call, a run-time branch and a loop.
STEP = """\
    a{n} = tl.load(x + i + {n}, mask=i < count, other=0.0)
    b{n} = scale(a{n}, LIMIT_{k}) + total
    if count > {n}:
        b{n} = tl.where(b{n} > 0, b{n}, -a{n})
    for j in range(count):
        b{n} += tl.load(x + j).to(tl.float32)
    c{n} = tl.exp(b{n} - tl.max(b{n}, 0))
    d{n} = c{n} / tl.sum(c{n}, 0)
    total = total * 0.5 + d{n}
    tl.store(x + i + {n}, total, mask=i < count)
"""
KERNEL = """\
LIMIT_{k} = tl.constexpr({k} + 1)
def launch_{k}(x: torch.Tensor) -> None:
    kernel_{k}[(1,)](x, x.numel())
@triton.jit
def kernel_{k}(x: "*fp32", count: tl.int32):
    i = tl.arange(0, 128)
    total = tl.zeros((128,), tl.float32)
"""
HELPER = "@triton.jit\ndef scale(x, factor):\n    return x * factor\n"


def make_source(kernels: int, steps: int) -> str:
    bodies = (KERNEL.format(k=k) + "".join(STEP.format(n=n, k=k) for n in range(steps)) for k in range(kernels))
    return HEADER + HELPER + "".join(bodies)


def measure(command: list[str], source: str) -> tuple[float, float]:
    """Seconds of CPU time, with that of ptxas, and MiB of peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.py").write_text(source)
        child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tritonc", type=Path)
    tritonc = str(parser.parse_args().tritonc.resolve())
    check = [tritonc, "check", "k.py"]
    evaluate = [
        tritonc,
        "run",
        "k.py",
        "-n",
        "kernel_0",
        "-d",
        "interpreter",
        "-g",
        "0",
        "--arg=x=None",
        "--arg=count=0",
    ]
    build = [tritonc, "k.py", "--target=sm_90", "--no-cache", "-j", "1"]
    cases = [
        ("check, more kernels", check, [(5, 5), (50, 5), (500, 5)]),
        ("front end, a longer kernel", evaluate, [(1, 30), (1, 300), (1, 3000)]),
        ("sm_90, more kernels", build, [(5, 5), (50, 5)]),
    ]
    for title, command, sizes in cases:
        before = None
        for size in sizes:
            source = make_source(*size)
            seconds, memory = measure(command, source)
            growth = f"{seconds / before[0]:5.1f}x the time, {memory / before[1]:4.1f}x the memory" if before else ""
            print(
                f"{title:28}{len(source.splitlines()):6} lines {seconds:7.3f} s {memory:5.0f} MiB  {growth}", flush=True
            )
            before = seconds, memory


if __name__ == "__main__":
    main()
