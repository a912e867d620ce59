"""Closes the ways to Triton's compiler that do not lead through `kernel[grid](...)`."""

from __future__ import annotations

import importlib.abc
import importlib.machinery
import sys
from collections.abc import Callable
from typing import Any

from .records import BundleError


class _AfterImport(importlib.abc.MetaPathFinder):
    """Changes a module once the program imports it. To import it here would cost every program seconds."""

    def __init__(self, name: str, change: Callable[[Any], None]) -> None:
        self._name, self._change = name, change

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path) if name == self._name else None
        if spec:
            execute = spec.loader.exec_module

            def execute_and_change(module: Any) -> None:
                execute(module)
                self._change(module)

            spec.loader.exec_module = execute_and_change
        return spec


def _refuse_inductor(module: Any) -> None:
    """Each file that `torch.compile` writes or finds in its cache hands its kernels to this method."""

    def triton(self: Any, kernel_name: str, *args: Any, **kwargs: Any) -> None:
        raise BundleError(
            f"`torch.compile` needs Triton's compiler for `{kernel_name}`, and no bundle holds its kernels. Allow that "
            "with --fall-back, run the model uncompiled with TORCHDYNAMO_DISABLE=1, or compile the file that -o keeps "
            "as a host function."
        )

    module.AsyncCompile.triton = triton


def forbid_compiling() -> None:
    from triton.compiler.compiler import ASTSource, IRSource

    def refuse(source: Any) -> None:
        raise BundleError(f"the program asks Triton's compiler for `{source.name}`; allow that with --fall-back")

    # `triton.compile` may be known under any name by now. It starts with this, before it looks in its cache.
    ASTSource.hash = IRSource.hash = refuse

    # Inductor compiles in other processes, and keeps binaries of its own.
    name = "torch._inductor.async_compile"
    if name in sys.modules:
        _refuse_inductor(sys.modules[name])
    else:
        sys.meta_path.insert(0, _AfterImport(name, _refuse_inductor))
