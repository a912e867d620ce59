"""The interface between the runner and a compiler. Importing it does not import torch."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

_ELEMENT_TYPES = {
    "torch.float32": "fp32",
    "torch.float16": "fp16",
    "torch.bfloat16": "bf16",
    "torch.float8_e4m3fn": "fp8e4nv",
    "torch.int64": "i64",
    "torch.int32": "i32",
    "torch.int8": "i8",
    "torch.uint8": "u8",
}


@dataclass(frozen=True)
class Config:
    constants: Mapping[str, int]
    num_warps: int
    num_stages: int

    def __str__(self) -> str:
        constants = [f"{name}={value}" for name, value in self.constants.items()]
        return " ".join([*constants, f"w{self.num_warps}", f"s{self.num_stages}"])


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str  # In Triton's spelling: "*fp16", "i32", "constexpr".
    value: Any = None  # Of a constexpr.
    divisible_by_16: bool = False


@dataclass(frozen=True)
class Request:
    """All that a compiler is told about a kernel. Every compiler is told the same."""

    source: Path
    kernel: str
    parameters: Sequence[Parameter]
    num_warps: int
    num_stages: int


# Launches on torch's current stream, given a grid and one value per parameter.
Kernel = Callable[[tuple[int, int, int], Sequence[Any]], None]


class Compiler(Protocol):
    name: str

    def compile(self, request: Request) -> Kernel:
        """Compiles for sm_90 without needing a GPU, through a cache that processes share."""

    def overheads(self, requests: Mapping[str, Request]) -> dict[str, Any]:
        """Measures host costs: compile time for each request, start-up, launch and size."""


def bind(source: Path, kernel: str, args: Mapping[str, Any], config: Config) -> tuple[Request, list[Any]]:
    """Returns the request for a launch and the values of its parameters."""
    functions = {node.name: node for node in ast.parse(source.read_text()).body if isinstance(node, ast.FunctionDef)}
    known = {**args, **config.constants}
    parameters, values = [], []
    for node in functions[kernel].args.args:
        value = known[node.arg.removesuffix("_ptr")]
        is_constexpr = node.annotation is not None and "constexpr" in ast.unparse(node.annotation)
        parameters.append(_specialise(node.arg, value, is_constexpr))
        values.append(value)
    return Request(source, kernel, parameters, config.num_warps, config.num_stages), values


def _specialise(name: str, value: Any, is_constexpr: bool) -> Parameter:
    """Follows Triton's JIT: None and the integer 1 are constants; multiples of 16 are marked."""
    if is_constexpr or value is None or (isinstance(value, int) and value == 1):
        return Parameter(name, "constexpr", value)
    if isinstance(value, float):
        return Parameter(name, "fp32")
    if isinstance(value, int):
        width = "i32" if -(2**31) <= value < 2**31 else "i64"
        return Parameter(name, width, divisible_by_16=value % 16 == 0)
    pointer = "*" + _ELEMENT_TYPES[str(value.dtype)]
    return Parameter(name, pointer, divisible_by_16=value.data_ptr() % 16 == 0)
