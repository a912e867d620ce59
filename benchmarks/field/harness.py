"""Seeds and runs a workload. torch is imported only once one runs."""

from __future__ import annotations

import functools
import importlib
import os
import random
from collections.abc import Callable
from typing import Any

# dry_run.py sets it.
DRY = bool(os.environ.get("FIELD_DRY"))
DEVICE = "cpu" if DRY else "cuda"

Workload = Callable[[], object]


@functools.cache
def set_up() -> None:
    import torch
    import triton

    torch.set_num_threads(1)
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device=DEVICE))


def workload(family: str, function: str, **options: Any) -> Workload:
    """A call of `function(**options)` of a module in families/, from fixed seeds."""

    def run() -> object:
        import torch

        set_up()
        body = getattr(importlib.import_module(f"families.{family}"), function)
        torch.manual_seed(0)
        random.seed(0)
        return body(**options)

    return run
