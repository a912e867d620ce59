"""Puts a handler, such as the session, between a program and Triton."""

from __future__ import annotations

import functools
import importlib
import os
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from .launch import Launch, Ones, describe


class Handler(Protocol):
    def handle(
        self, function: Callable[..., Any], describe: Callable[[Ones], Launch], run_triton: Callable[[], Any], /
    ) -> Any:
        """Stands in for one launch of the kernel `function`, and returns what `run_triton` would."""


def install(handler: Handler, first_config: bool) -> None:
    from triton.runtime.autotuner import Autotuner
    from triton.runtime.jit import JITFunction

    is_tuning = False

    def hook_launches(kind: Any) -> None:
        original = kind.run

        def run(self: Any, *args: Any, grid: Any, warmup: bool = False, **kwargs: Any) -> Any:
            def run_triton() -> Any:
                return original(self, *args, grid=grid, warmup=warmup, **kwargs)

            if warmup or is_tuning:
                return run_triton()
            return handler.handle(self.fn, functools.partial(describe, self, args, kwargs, grid), run_triton)

        kind.run = run

    hook_launches(JITFunction)
    if os.environ.get("TRITON_INTERPRET") == "1":
        hook_launches(importlib.import_module("triton.runtime.interpreter").InterpretedFunction)

    # Only the config that Triton's autotuner settles on is of interest.
    original_bench, original_prune = Autotuner._bench, Autotuner.prune_configs

    def bench(self: Any, *args: Any, **kwargs: Any) -> Any:
        nonlocal is_tuning
        if first_config:
            return [0.0, 0.0, 0.0]
        is_tuning = True
        try:
            return original_bench(self, *args, **kwargs)
        finally:
            is_tuning = False

    Autotuner._bench = bench
    if first_config:
        Autotuner.prune_configs = lambda self, kwargs: original_prune(self, kwargs)[:1]
        Autotuner.check_disk_cache = lambda self, key, configs, benchmark: benchmark()
    _hook_inductor()


def _declare_scalars(kernel: Any, meta: Mapping[str, Any]) -> None:
    """Inductor compiles for types of its own, such as i64 for a small size, where the JIT would go by the value."""
    for parameter in getattr(kernel, "params", ()):
        kind = meta["signature"].get(parameter.name)
        if kind in ("i32", "i64", "fp32", "fp64") and parameter.name not in meta.get("constants", ()):
            parameter.annotation_type = kind


def _hook_inductor() -> None:
    """`torch.compile` launches binaries of its own, unless it believes that Triton is interpreting."""
    # Kernels that a worker process compiled arrive without their Python function.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    os.environ.setdefault("TORCHINDUCTOR_FORCE_DISABLE_CACHES", "1")
    try:
        tuner: Any = importlib.import_module("torch._inductor.runtime.triton_heuristics").CachingAutotuner
    except ImportError:
        return  # This PyTorch has no `torch.compile`.
    original = tuner.run

    def run(self: Any, *args: Any, **kwargs: Any) -> Any:
        config = self.launchers[0].config if self.launchers else self.configs[0]
        _declare_scalars(self.fn, self.triton_meta)
        args, grid = self._interpret_args_grid(args, config)
        options = {key: value for key, value in kwargs.items() if key not in ("stream", "benchmark_run")}
        options |= {"num_warps": config.num_warps, "num_stages": config.num_stages}
        return self.fn[grid](*args, **(options | config.kwargs))

    tuner.run = run if hasattr(tuner, "_interpret_args_grid") else original
