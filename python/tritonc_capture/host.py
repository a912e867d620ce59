"""Writes configs for the host functions that a program calls, and keeps the files of `torch.compile`."""

from __future__ import annotations

import importlib
import json
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

import torch

from .graphs import Graph

_ELEMENT_TYPES = {
    "bool": "i1",
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8e4nv",
    "float8_e5m2": "fp8e5",
    "float8_e4m3fnuz": "fp8e4b8",
    "float8_e5m2fnuz": "fp8e5b16",
}
_MAX_PROBLEMS = 16

Shapes = dict[str, tuple[int, ...]]


def _element_type(dtype: torch.dtype) -> str:
    name = str(dtype).removeprefix("torch.")
    return _ELEMENT_TYPES.get(name) or name.replace("float", "fp").replace("uint", "u").replace("int", "i")


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The tensors and plain values in an argument, under the names that a signature gives them."""
    if isinstance(value, tuple | list) and any(isinstance(item, torch.Tensor) for item in value):
        for index, item in enumerate(value):
            yield from _flatten(f"{name}[{index}]", item)
    elif isinstance(value, torch.autograd.function.FunctionCtx):
        # Before `forward` has returned, nothing is saved.
        for field, item in [("saved_tensors", value.saved_tensors), *vars(value).items()] if vars(value) else []:
            yield from _flatten(f"{name}.{field}", item)
    elif isinstance(value, torch.Tensor | torch.dtype | int | float | str | tuple | list | None):
        yield name, value


def _describe(value: Any) -> Any:
    """A signature entry, with `{}` for a tensor's sizes. An integer is a constant, as it may decide anything."""
    if isinstance(value, torch.Tensor):
        return f"tensor<{_element_type(value.dtype)}[{{}}]{'' if value.is_contiguous() else ', strided'}>"
    if isinstance(value, float):
        return "fp64"
    if isinstance(value, torch.dtype | str):
        return repr(str(value))
    return repr(tuple(value)) if isinstance(value, tuple | list) else value


def _make_entry(function: str, signature: dict[str, Any], calls: list[Shapes]) -> dict[str, Any]:
    """Dimensions that were equal in every call share a name. One that varied gets a `max`."""
    names: dict[tuple[int, ...], str] = {}
    for tensor, shape in calls[0].items():
        stem = "".join(letter if letter.isalnum() else "_" for letter in tensor).rstrip("_")
        seen = [tuple(call[tensor][axis] for call in calls) for axis in range(len(shape))]
        sizes = [names.setdefault(values, f"{stem}_{axis}") for axis, values in enumerate(seen)]
        signature[tensor] = signature[tensor].format(", ".join(sizes))
    limits = {name: [values[0]] if len(set(values)) == 1 else {"max": max(values)} for values, name in names.items()}
    problems = [{name: values[call] for values, name in names.items()} for call in range(len(calls))]
    return {"function": function, "signature": signature, "sizes": limits, "problems": problems[:_MAX_PROBLEMS]}


class HostCapture:
    def __init__(self, functions: list[str]) -> None:
        """`functions` are names as tritonc takes them: `name` or `Class.name`."""
        self._functions = functions
        self._calls: dict[tuple[str, str], dict[str, list[Shapes]]] = {}
        self._graphs: list[Graph] = []

    def install(self) -> None:
        # A program may have the function under any name by now, and decorators may wrap it.
        if self._functions:
            threading.setprofile(self._notice)
            sys.setprofile(self._notice)
        try:
            lowering: Any = importlib.import_module("torch._inductor.graph").GraphLowering
        except ImportError:
            return  # This PyTorch has no `torch.compile`.
        lowering.save_output_code = lambda source: self._graphs.append(Graph(source))

    def _notice(self, frame: FrameType, event: str, _: Any) -> None:
        code = frame.f_code
        if event != "call" or code.co_qualname not in self._functions:
            return
        count = code.co_argcount + code.co_kwonlyargcount
        values = dict(part for name in code.co_varnames[:count] for part in _flatten(name, frame.f_locals[name]))
        signature = json.dumps({name: _describe(value) for name, value in values.items()})
        calls = self._calls.setdefault((code.co_qualname, code.co_filename), {}).setdefault(signature, [])
        shapes = {name: tuple(value.shape) for name, value in values.items() if isinstance(value, torch.Tensor)}
        if shapes not in calls:
            calls.append(shapes)

    def write(self, folder: Path) -> bool:
        """Returns whether each function was called."""
        sys.setprofile(None)
        folder.mkdir(parents=True, exist_ok=True)
        for number, graph in enumerate(self._graphs):
            (folder / f"output_code_{number}.py").write_text(graph.add_guards())
        for (function, source), signatures in self._calls.items():
            name = function.replace(".", "_")
            entries = {
                name + (f"_{number}" if number else ""): _make_entry(function, json.loads(signature), calls)
                for number, (signature, calls) in enumerate(signatures.items())
            }
            path = folder / f"{name}.json"
            path.write_text(f"// tritonc {json.dumps(source)} --config {path.name}\n{json.dumps(entries, indent=2)}\n")
        missing = set(self._functions) - {function for function, _ in self._calls}
        for function in sorted(missing):
            print(f"`{function}` was never called", file=sys.stderr)
        return not missing
