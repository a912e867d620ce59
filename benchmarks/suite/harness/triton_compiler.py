"""Triton as a Compiler."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from .compiler import Kernel, Request


class TritonCompiler:
    name = "triton"

    def compile(self, request: Request) -> Kernel:
        compiled = compile_request(request)

        def launch(grid: tuple[int, int, int], values: Sequence[Any]) -> None:
            triton.set_allocator(_allocate_scratch)
            compiled[grid](*values)

        return launch

    def overheads(self, requests: Mapping[str, Request]) -> dict[str, Any]:
        from . import triton_overheads

        return triton_overheads.measure(requests)


def compile_request(request: Request) -> Any:
    parameters = request.parameters
    source = ASTSource(
        getattr(load_kernels(request.source), request.kernel),
        signature={p.name: p.type for p in parameters},
        constexprs={p.name: p.value for p in parameters if p.type == "constexpr"},
        attrs={(i,): [["tt.divisibility", 16]] for i, p in enumerate(parameters) if p.divisible_by_16},
    )
    options = {"num_warps": request.num_warps, "num_stages": request.num_stages}
    return triton.compile(source, target=GPUTarget("cuda", 90, 32), options=options)


@functools.cache
def load_kernels(path: Path) -> ModuleType:
    """Imports a .tri file."""
    module = ModuleType(path.stem)
    exec(compile(path.read_text(), path, "exec"), vars(module))
    return module


def _allocate_scratch(size: int, alignment: int, stream: int | None) -> Any:
    """Global memory for the tensor descriptors that a kernel builds."""
    import torch  # Here, so that compile times are measured without torch loaded.

    return torch.empty(size, dtype=torch.uint8, device="cuda")
