#!/usr/bin/env python3
"""Compiles GPT-2 or a Llama block with torch.compile, and saves what main.cpp needs to run it without PyTorch.

The folder gets Inductor's output_code.py, a config with problems to tune, the seeded random weights, and for each
length an input and PyTorch's result. The time of each length in a CUDA graph is printed. It needs a GPU, and
tritonc_capture, which adds Dynamo's guards on the length to the file.
"""

from __future__ import annotations

import argparse
import functools
import json
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from networks import MODELS
from torch._inductor.graph import GraphLowering
from torch._inductor.output_code import CompiledFxGraph
from tritonc_capture.graphs import Graph

# DLPack's code for each type.
CODES = {torch.int64: 0, torch.float32: 2, torch.float16: 2, torch.bfloat16: 4}


class Compiled:
    """A model under torch.compile, with one graph for every length."""

    def __init__(self, name: str) -> None:
        torch.manual_seed(0)
        with torch.device("cuda"):
            self.model = MODELS[name]().eval().requires_grad_(False)
        self.function = torch.compile(self.model, fullgraph=True)
        graphs: list[Graph] = []
        with mock.patch.object(GraphLowering, "save_output_code", lambda source: graphs.append(Graph(source))):
            self.run(self.make_input(100))
        self.source = graphs[-1].add_guards()

    def make_input(self, length: int) -> torch.Tensor:
        with torch.device("cuda"):
            x = self.model.make_input(length)
        torch._dynamo.mark_dynamic(x, 1)
        return x

    def run(self, x: torch.Tensor) -> tuple[list[Any], torch.Tensor]:
        """The arguments that Inductor's `call` gets, and the result."""
        arguments: list[Any] = []
        call = CompiledFxGraph.__call__

        def record(graph: Any, inputs: list[Any]) -> Any:
            arguments.extend(inputs)
            return call(graph, inputs)

        with mock.patch.object(CompiledFxGraph, "__call__", record):
            return arguments, self.function(x)


def save_tensor(tensor: torch.Tensor, path: Path) -> str:
    """Writes the elements, and gives the line that describes them to main.cpp."""
    tensor.contiguous().view(torch.uint8).cpu().numpy().tofile(path)
    return " ".join(map(str, [path.name, CODES[tensor.dtype], 8 * tensor.element_size(), *tensor.shape])) + "\n"


def export(compiled: Compiled, folder: Path, lengths: Sequence[int]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "output_code.py").write_text(compiled.source)
    weights: dict[int, str] = {}
    for length in lengths:
        x = compiled.make_input(length)
        arguments, result = compiled.run(x)
        lines = []
        for number, argument in enumerate(arguments):
            if isinstance(argument, int):
                continue
            if argument.data_ptr() == x.data_ptr():
                lines.append(save_tensor(x, folder / f"input{length}.bin"))
                continue
            if number not in weights:
                weights[number] = save_tensor(argument, folder / f"weight{number}.bin")
            lines.append(weights[number])
        lines.append(save_tensor(result, folder / f"result{length}.bin"))
        (folder / f"{length}.txt").write_text("".join(lines))

    problem: dict[str, Any] = {}
    names = re.findall(r"(?m)^ +(.*) = args$", compiled.source)[0].split(", ")
    for name, argument in zip(names, arguments, strict=True):
        if isinstance(argument, int):
            problem[name] = list(lengths)
        elif not argument.is_floating_point():
            problem[name] = {"range": [0, int(argument.max()) + 1]}
    (folder / "output_code.json").write_text(json.dumps({"call": {"problems": [problem]}}) + "\n")


def capture(work: Callable[[], object]) -> Any:
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph


def time_graph(graph: Any) -> float:
    """The microseconds of one run, measured as main.cpp does: the best of five rounds of 100."""
    rounds = []
    for _ in range(5):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(100):
            graph.replay()
        torch.cuda.synchronize()
        rounds.append((time.perf_counter() - start) * 1e6 / 100)
    return min(rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("lengths", type=int, nargs="+", help="numbers of tokens, from 2 to 1024")
    options = parser.parse_args()
    compiled = Compiled(options.model)
    export(compiled, options.folder, options.lengths)
    for length in options.lengths:
        call = functools.partial(compiled.function, compiled.make_input(length))
        print(f"{length} tokens: {time_graph(capture(call)):.1f} us")


if __name__ == "__main__":
    main()
