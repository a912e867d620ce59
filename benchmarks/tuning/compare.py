#!/usr/bin/env python3
"""Measures the tuner on the matmul example, on the attached NVIDIA GPU.

It compares a cold sweep of 64 configs over 3 shapes with `@triton.autotune`, its winners with those of an
exhaustive sweep, and a build with no hints with fully hinted ones. Then it checks untuned shapes.
"""

from __future__ import annotations

import argparse
import importlib.util
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

SOURCE = Path(__file__).resolve().parents[2] / "examples/matmul/matmul.tri"
SIZES = [1024, 2048, 4096]
SPACE = {
    "BLOCK_M": [128, 64],
    "BLOCK_N": [256, 128],
    "BLOCK_K": [64, 32],
    "GROUP_M": [8, 16],
    "num_warps": [8, 4],
    "num_stages": [3, 4],
}
CONSTANTS = {"bias_ptr": None, "HAS_BIAS": False, "LEAKY_RELU": False}
NO_HINTS = {"*_ptr": "*fp16", "M": "i32", "N": "i32", "K": "i32", "stride_*": "i32"}


def strides(m: Any, n: Any, k: Any, transposed: bool) -> dict[str, Any]:
    bk, bn = (1, k) if transposed else (n, 1)
    return {"stride_am": k, "stride_ak": 1, "stride_bk": bk, "stride_bn": bn, "stride_cm": n, "stride_cn": 1}


def problems(transposed: bool, omit: set[str]) -> dict[str, Any]:
    scalars = {"M": SIZES, "N": "M", "K": "M", **strides("M", "N", "K", transposed)}
    return {**{k: v for k, v in scalars.items() if k not in omit}, "*_ptr": "M * M", "flops": "2 * M * N * K"}


class Project:
    """A copy of the kernel with a config file of its own."""

    def __init__(self, tritonc: Path, folder: Path, layouts: list[bool], hinted: bool = False) -> None:
        folder.mkdir()
        self.tritonc, self.folder = tritonc, folder
        self.source = Path(shutil.copy(SOURCE, folder))
        units = {name for name, value in strides(0, 0, 0, layouts[0]).items() if hinted and value == 1}
        signature: dict[str, Any] = {k: v + ":16" * hinted for k, v in NO_HINTS.items()} | dict.fromkeys(units, 1)
        entry = {
            "signature": signature,
            "constants": CONSTANTS,
            "grid": "cdiv(M, BLOCK_M) * cdiv(N, BLOCK_N)",
            "configs": [SPACE],
            "key": ["M", "N", "K"],
            "problems": [problems(transposed, units) for transposed in layouts],
        }
        self.source.with_suffix(".json").write_text(json.dumps({"matmul": entry}))

    def command(self, name: str, *flags: str | Path) -> float:
        start = time.perf_counter()
        subprocess.run([self.tritonc, name, self.source, "--no-cache", *flags], check=True)
        return time.perf_counter() - start

    def microseconds(self) -> list[float]:
        self.command("bench", "--json", self.folder / "bench.json")
        return [r["microseconds"] for r in json.loads((self.folder / "bench.json").read_text())["results"]]

    def is_right(self, m: int, n: int, k: int, transposed: bool) -> bool:
        random = np.random.default_rng(0)
        a, b = (random.integers(-2, 3, shape).astype(np.float16) for shape in [(m, k), (k, n)])
        arrays = {"a_ptr": a, "b_ptr": b.T.copy() if transposed else b, "c_ptr": np.zeros((m, n), np.float16)}
        flags = [
            f"--arg={key}={value}" for key, value in {"M": m, "N": n, "K": k, **strides(m, n, k, transposed)}.items()
        ]
        for name, array in arrays.items():
            np.save(self.folder / name, array)
            flags.append(f"--arg={name}=@{self.folder / name}.npy")
        self.command("run", "--device=cuda", f"--save=c_ptr={self.folder}/c.npy", *flags)
        return bool(np.array_equal(np.load(self.folder / "c.npy"), a.astype(np.float32) @ b.astype(np.float32)))


def time_triton(folder: Path) -> float:
    os.environ["TRITON_CACHE_DIR"] = str(folder / "triton")
    import torch
    import triton

    spec = importlib.util.spec_from_file_location("kernels", shutil.copy(SOURCE, folder / "kernels.py"))
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    points = [dict(zip(SPACE, values, strict=True)) for values in itertools.product(*SPACE.values())]
    configs = [triton.Config(p, num_warps=p.pop("num_warps"), num_stages=p.pop("num_stages")) for p in points]
    kernel = triton.autotune(configs, key=["M", "N", "K"])(module.matmul)
    inputs = {n: torch.randn(3, n, n, dtype=torch.float16, device="cuda") for n in SIZES}
    start = time.perf_counter()
    for n, (a, b, c) in inputs.items():
        launch = kernel[lambda meta, n=n: (n // meta["BLOCK_M"] * (n // meta["BLOCK_N"]),)]
        launch(a_ptr=a, b_ptr=b, c_ptr=c, M=n, N=n, K=n, **strides(n, n, n, False), **CONSTANTS)
    torch.cuda.synchronize()
    return time.perf_counter() - start


def ratios(times: list[float], best: list[float]) -> str:
    return ", ".join(f"{a / b:.3f}" for a, b in zip(times, best, strict=True))


def measure(tritonc: Path, folder: Path, with_triton: bool) -> tuple[list[str], bool]:
    plain = Project(tritonc, folder / "plain", [False])
    lines = [f"cold sweep: {plain.command('tune'):.1f} s"]
    hinted = [Project(tritonc, folder / f"hinted{t}", [t], hinted=True) for t in (False, True)]
    for project in hinted:
        project.command("tune", "--exhaustive")
    lines.append(f"time over the exhaustive winner's: {ratios(plain.microseconds(), hinted[0].microseconds())}")

    both = Project(tritonc, folder / "both", [False, True])
    both.command("tune")
    best = hinted[0].microseconds() + hinted[1].microseconds()
    lines.append(f"time with no hints over hinted, B by rows then columns: {ratios(both.microseconds(), best)}")
    shapes = [(1000, 1536, 520, False), (1000, 1536, 520, True), (333, 77, 129, False), (1, 513, 255, True)]
    right = all(both.is_right(*shape) for shape in shapes)
    lines.append(f"untuned, odd and misaligned shapes: {'right' if right else 'WRONG'}")
    if with_triton:
        lines.append(f"@triton.autotune: {time_triton(folder):.1f} s")
    return lines, right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tritonc", type=Path)
    parser.add_argument("--no-triton", action="store_true", help="leave out Triton's own sweep")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        lines, right = measure(arguments.tritonc.resolve(), Path(folder), not arguments.no_triton)
    print("", *lines, sep="\n")
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main())
