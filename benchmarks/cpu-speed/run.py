#!/usr/bin/env python3
"""Times the suite's kernels on the CPU against OpenBLAS, memcpy and plain C loops.

Needs clang with OpenMP, and OpenBLAS built for OpenMP. Set OMP_NUM_THREADS to choose the number of cores.
"""

from __future__ import annotations

import argparse
import ctypes
import functools
import itertools
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).resolve().parent
KERNELS = HERE.parent / "suite" / "kernels"
ROW_SHAPES = [(4096, 128), (128, 1024), (512, 1024), (2048, 768), (8192, 1000), (4096, 4096), (256, 16384)]

Array = NDArray[np.float32]
Call = Callable[[], object]


def bind(function: Any, *arguments: Any) -> Call:
    def convert(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return value.ctypes.data_as(ctypes.c_void_p)
        return ctypes.c_float(value) if isinstance(value, float) else value

    return functools.partial(function, *map(convert, arguments))


def random_array(*shape: int) -> Array:
    """Aligned to a cache line, as a tensor library's arrays are."""
    count = int(np.prod(shape))
    storage = np.random.default_rng(count).random(count + 16, np.float32)
    start = -storage.ctypes.data % 64 // 4
    return storage[start : start + count].reshape(shape)


@dataclass
class Builder:
    tritonc: str
    compiler: list[str]
    folder: Path

    def __post_init__(self) -> None:
        self._numbers = itertools.count()
        baselines = self._link(HERE / "baselines.c", "-O3", "-march=native", "-ffast-math", "-lm")
        # OpenBLAS then uses this OpenMP library too. The idle threads of a second one would compete for the cores.
        self.baselines = ctypes.CDLL(baselines, ctypes.RTLD_GLOBAL)

    def _link(self, *arguments: str | Path) -> str:
        library = self.folder / f"library{next(self._numbers)}.so"
        subprocess.run([*self.compiler, "-shared", "-fPIC", "-fopenmp", *arguments, "-o", library], check=True)
        return str(library)

    def kernel(self, source: str, name: str, *flags: str) -> Callable[..., Call]:
        """Builds a kernel's header and object into a library, as a user would."""
        stem = self.folder / "kernel"
        command = [self.tritonc, str(KERNELS / source), "-t", "cpu", "-n", name, "--split", "-o", str(stem), *flags]
        subprocess.run(command, check=True, stdout=sys.stderr)
        library = self._link(stem.with_suffix(".c"), stem.with_suffix(".cpu.o"), "-O2")
        return functools.partial(bind, ctypes.CDLL(library)[name], None)


@dataclass
class Race:
    name: str
    kernel: Call
    baseline_name: str
    baseline: Call
    result: Array
    expected: Array


def matmul(builder: Builder) -> Iterator[Race]:
    size = 1024
    tuning = [f"--config={HERE / 'matmul.json'}", f"--tuned-file={builder.folder / 'tuned.json'}", "--tune=always"]
    launch = builder.kernel("matmul.tri", "matmul", *tuning)
    a, b, c = (random_array(size, size) for _ in range(3))
    kernel = launch(a, b, None, c, size, size, size, size, 1, size, 1, size, 1)
    row_major, plain = 101, 111
    sgemm = ctypes.CDLL("libopenblas.so.0").cblas_sgemm
    baseline = bind(sgemm, row_major, plain, plain, size, size, size, 1.0, a, size, b, size, 0.0, c, size)
    yield Race(f"matmul {size}, tuned", kernel, "OpenBLAS", baseline, c, a @ b)


def vector_add(builder: Builder) -> Iterator[Race]:
    count = 1 << 25
    x, y, out = (random_array(count) for _ in range(3))
    launch = builder.kernel("vector_add.tri", "vector_add", "-s", f"{'*fp32, ' * 3}i32, 1024", "-g", "cdiv(n, BLOCK)")
    # The copy reads and writes as many bytes in all as the sum does.
    source, target = (random_array(count * 3 // 2) for _ in range(2))
    baseline = bind(builder.baselines.plainCopy, target, source, ctypes.c_size_t(source.nbytes))
    yield Race(f"vector add {count}", launch(x, y, out, count), "memcpy", baseline, out, x + y)


def block_for(columns: int) -> int:
    return 1 << (columns - 1).bit_length()


def softmax(builder: Builder) -> Iterator[Race]:
    for rows, columns in ROW_SHAPES:
        x, out = random_array(rows, columns), random_array(rows, columns)
        signature = f"*fp32, *fp32, i32, i32, i32, 1, {block_for(columns)}"
        launch = builder.kernel("softmax.tri", "softmax", "-s", signature, "-g", "n_rows")
        kernel = launch(x, out, rows, columns, columns)
        baseline = bind(builder.baselines.plainSoftmax, x, out, rows, columns)
        expected = np.exp(x) / np.exp(x).sum(1, keepdims=True)
        yield Race(f"softmax {rows}x{columns}", kernel, "C", baseline, out, expected)


def layer_norm(builder: Builder) -> Iterator[Race]:
    for rows, columns in ROW_SHAPES:
        x, out = random_array(rows, columns), random_array(rows, columns)
        weight, bias = random_array(columns), random_array(columns)
        arrays = x, weight, bias, out, random_array(rows), random_array(rows)
        signature = f"{'*fp32, ' * 6}i32, i32, fp32, {block_for(columns)}"
        launch = builder.kernel("layernorm.tri", "layernorm_forward", "-s", signature, "-g", str(rows))
        kernel = launch(*arrays, columns, columns, 1e-5)
        baseline = bind(builder.baselines.plainLayerNorm, *arrays, rows, columns, 1e-5)
        expected = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * weight + bias
        yield Race(f"layer norm {rows}x{columns}", kernel, "C", baseline, out, expected)


def best_times(calls: Sequence[Call], seconds: float) -> list[float]:
    """The calls take turns, so that a busy moment of the machine favours none."""
    best = [float("inf")] * len(calls)
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        for number, call in enumerate(calls):
            for _ in range(3):
                start = time.perf_counter()
                call()
                best[number] = min(best[number], time.perf_counter() - start)
    return best


def report(race: Race, seconds: float) -> None:
    race.result.fill(np.nan)
    if race.kernel() != 0 or not np.allclose(race.result, race.expected, rtol=1e-4, atol=1e-5 * race.expected.max()):
        sys.exit(f"{race.name} is wrong")
    ours, theirs = best_times([race.kernel, race.baseline], seconds)
    figures = f"{ours * 1e3:.3f} | {race.baseline_name} | {theirs * 1e3:.3f} | {theirs / ours:.2f}"
    print(f"| {race.name} | {figures} |", flush=True)


def main() -> None:
    groups = {group.__name__: group for group in (matmul, vector_add, softmax, layer_norm)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tritonc", default="build/bin/tritonc", metavar="PATH")
    parser.add_argument("--cc", default="clang-22", metavar="COMMAND", help="builds the baselines")
    parser.add_argument("--seconds", type=float, default=1, help="how long each row is timed")
    parser.add_argument("--only", choices=groups)
    options = parser.parse_args()
    print("| Kernel | ms | Baseline | ms | Speed |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        builder = Builder(options.tritonc, shlex.split(options.cc), Path(folder))
        for name in [options.only] if options.only else groups:
            for race in groups[name](builder):
                report(race, options.seconds)


if __name__ == "__main__":
    main()
