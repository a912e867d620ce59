#!/usr/bin/env python3
"""Times the suite's kernels on the CPU against OpenBLAS, memcpy and plain C loops.

Needs clang, and OpenBLAS built for OpenMP. Set OMP_NUM_THREADS to choose the number of cores.
"""

from __future__ import annotations

import argparse
import ctypes
import functools
import itertools
import os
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
    compiler: str
    folder: Path

    def __post_init__(self) -> None:
        self._numbers = itertools.count()
        self.baselines = self._link(HERE / "baselines.c", "-O3", "-march=native", "-ffast-math", "-lm")

    def _link(self, *arguments: str | Path) -> ctypes.CDLL:
        library = self.folder / f"library{next(self._numbers)}.so"
        command = [self.compiler, "-shared", "-fPIC", "-fopenmp", *arguments, "-o", library]
        subprocess.run(command, check=True)
        return ctypes.CDLL(str(library))

    def kernel(self, source: str, name: str, signature: str, grid: str) -> Callable[..., Call]:
        """Builds a kernel's header and object into a library, as a user would."""
        stem = self.folder / "kernel"
        command = [self.tritonc, KERNELS / source, "-t", "cpu", "-n", name, "-s", signature, "-g", grid, "-o", stem]
        subprocess.run([*map(str, command)], check=True)
        wrapper = stem.with_suffix(".c")
        wrapper.write_text(f'#include "kernel.h"\nvoid *entry = (void *){name};\n')
        library = self._link(wrapper, stem.with_suffix(".cpu.o"), "-O2")
        function = ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.c_void_p.in_dll(library, "entry").value or 0)
        return functools.partial(bind, function, None)


@dataclass
class Race:
    name: str
    baseline_name: str
    baseline: Call
    candidates: dict[str, Call]
    result: Array
    expected: Array


def matmul(builder: Builder) -> Iterator[Race]:
    size = 1024
    a, b, c = (random_array(size, size) for _ in range(3))
    candidates = {}
    for m, n, k in itertools.product([128, 256], [256, 512], [64, 128]):
        signature = f"{'*fp32, ' * 4}{'i32, ' * 9}False, False, {m}, {n}, {k}, 4"
        kernel = builder.kernel("matmul.tri", "matmul", signature, f"cdiv(M, {m}) * cdiv(N, {n})")
        candidates[f"{m}x{n}x{k}"] = kernel(a, b, None, c, size, size, size, size, 1, size, 1, size, 1)
    row_major, plain = 101, 111
    sgemm = ctypes.CDLL("libopenblas.so.0").cblas_sgemm
    baseline = bind(sgemm, row_major, plain, plain, size, size, size, 1.0, a, size, b, size, 0.0, c, size)
    yield Race(f"matmul {size}", "OpenBLAS", baseline, candidates, c, a @ b)


def vector_add(builder: Builder) -> Iterator[Race]:
    count = 1 << 25
    x, y, out = (random_array(count) for _ in range(3))
    candidates = {}
    for block in (128, 256, 1024):
        kernel = builder.kernel("vector_add.tri", "vector_add", f"{'*fp32, ' * 3}i32, {block}", f"cdiv(n, {block})")
        candidates[str(block)] = kernel(x, y, out, count)
    # The copy reads and writes as many bytes in all as the sum does.
    source, target = (random_array(count * 3 // 2) for _ in range(2))
    baseline = bind(builder.baselines.plainCopy, target, source, ctypes.c_size_t(source.nbytes))
    yield Race(f"vector add {count}", "memcpy", baseline, candidates, out, x + y)


def row_kernels(builder: Builder) -> Iterator[Race]:
    for rows, columns in ((512, 1024), (8192, 1000), (4096, 4096)):
        block = 1 << (columns - 1).bit_length()
        x, out = random_array(rows, columns), random_array(rows, columns)
        kernel = builder.kernel("softmax.tri", "softmax", f"*fp32, *fp32, i32, i32, i32, 1, {block}", "n_rows")
        candidates = {str(block): kernel(x, out, rows, columns, columns)}
        baseline = bind(builder.baselines.plainSoftmax, x, out, rows, columns)
        expected = np.exp(x) / np.exp(x).sum(1, keepdims=True)
        yield Race(f"softmax {rows}x{columns}", "C", baseline, candidates, out, expected)

        weight, bias = random_array(columns), random_array(columns)
        arrays = x, weight, bias, out, random_array(rows), random_array(rows)
        kernel = builder.kernel(
            "layernorm.tri", "layernorm_forward", f"{'*fp32, ' * 6}i32, i32, fp32, {block}", str(rows)
        )
        candidates = {str(block): kernel(*arrays, columns, columns, 1e-5)}
        baseline = bind(builder.baselines.plainLayerNorm, *arrays, rows, columns, 1e-5)
        expected = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * weight + bias
        yield Race(f"layer norm {rows}x{columns}", "C", baseline, candidates, out, expected)


def best_times(calls: Sequence[Call], rounds: int, clock: Callable[[], float]) -> list[float]:
    """The calls take turns, so that a busy moment of the machine favours none."""
    best = [float("inf")] * len(calls)
    for _ in range(rounds):
        for number, call in enumerate(calls):
            for _ in range(3):
                start = clock()
                call()
                best[number] = min(best[number], clock() - start)
    return best


def report(race: Race, rounds: int, clock: Callable[[], float]) -> None:
    for name, call in race.candidates.items():
        race.result.fill(np.nan)
        if call() != 0 or not np.allclose(race.result, race.expected, rtol=1e-4, atol=1e-5 * race.expected.max()):
            sys.exit(f"{race.name} is wrong with tiles of {name}")
    baseline, *times = best_times([race.baseline, *race.candidates.values()], rounds, clock)
    best, tiles = min(zip(times, race.candidates, strict=True))
    figures = f"{best * 1e3:.3f} | {race.baseline_name} | {baseline * 1e3:.3f} | {baseline / best:.2f}"
    print(f"| {race.name} | {tiles} | {figures} |", flush=True)


def main() -> None:
    groups = {group.__name__: group for group in (matmul, vector_add, row_kernels)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tritonc", default="build/bin/tritonc", metavar="PATH")
    parser.add_argument("--cc", default="clang-22", metavar="PATH", help="builds the baselines")
    parser.add_argument("--rounds", type=int, default=10, metavar="N")
    parser.add_argument("--only", choices=groups)
    parser.add_argument("--thread-time", action="store_true", help="leave out the time that other processes take")
    options = parser.parse_args()
    if options.thread_time and os.environ.get("OMP_NUM_THREADS") != "1":
        parser.error("--thread-time needs OMP_NUM_THREADS=1")
    print("| Kernel | Tiles | ms | Baseline | ms | Speed |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        builder = Builder(options.tritonc, options.cc, Path(folder))
        for name in [options.only] if options.only else groups:
            for race in groups[name](builder):
                report(race, options.rounds, time.thread_time if options.thread_time else time.perf_counter)


if __name__ == "__main__":
    main()
