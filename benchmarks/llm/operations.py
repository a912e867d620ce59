#!/usr/bin/env python3
"""Times the operations of `tritonc.kernels` against their counterparts under Triton, on an H100.

`vllm` and `triton_kernels` must be importable. The library is untuned, as an import gets it. A sample is one replay of
a graph, from a cold cache.
"""

import argparse
import functools
import json
import re
import statistics
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from counterparts import CASES
from host import Library, build

LIBRARY = Path(__file__).resolve().parents[2] / "kernels"


def build_operation(tritonc: Path, folder: Path, name: str, library: Path = LIBRARY) -> None:
    source = next(path for path in library.glob("[a-z]*.tri") if f"def {name}(" in path.read_text())
    entry = json.loads(source.with_suffix(".json").read_text())[name]
    # The cases need only these, which spares most of the build.
    if entry.get("constants", {}).get("T") == ["tl.float16", "tl.bfloat16"]:
        entry["constants"]["T"] = "tl.bfloat16"
    if "window" in entry["signature"]:
        entry["sizes"] |= {"width": [128], "window": [0]}
    entry.pop("problems", None)
    config = folder / f"{name}.json"
    config.write_text(json.dumps({name: entry}))
    build(tritonc, source, folder / name, f"--config={config}", "--target=sm_90")


def race(*contenders: Callable[[], object]) -> list[float]:
    """Median microseconds, from samples that take turns."""
    graphs, flush = [torch.cuda.CUDAGraph() for _ in contenders], torch.empty(1 << 28, dtype=torch.int8, device="cuda")
    for graph, work in zip(graphs, contenders, strict=True):
        work()
        with torch.cuda.graph(graph):
            work()

    def sample(graph: Any) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        flush.max()
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(1e3 * start.elapsed_time(end))

    return [statistics.median(each) for each in zip(*[list(map(sample, graphs)) for _ in range(21)], strict=True)]


def measure(folder: Path, case: Callable[..., Any], *sizes: Any) -> None:
    name = case.__name__
    arguments, counterpart = case(*sizes)
    ours, theirs = race(functools.partial(Library(folder / name), name, *arguments), counterpart)
    print(f"{' '.join(map(str, [name, *sizes])):36} {ours:8.1f} us {theirs:8.1f} us {theirs / ours:6.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tritonc", type=Path)
    parser.add_argument("pattern", nargs="?", default="", help="the operations to time")
    options = parser.parse_args()
    cases = [case for case in CASES if re.search(options.pattern, case[0].__name__)]
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(4) as pool:
        names = {case[0].__name__ for case in cases}
        list(pool.map(functools.partial(build_operation, options.tritonc, Path(name)), names))
        print(f"{torch.cuda.get_device_name():36} {'tritonc':>11} {'Triton':>11}")
        for case in cases:
            measure(Path(name), *case)


if __name__ == "__main__":
    main()
