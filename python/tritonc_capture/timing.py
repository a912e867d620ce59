"""Races builds of one launch on the GPU."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

_ROUNDS = 7


@functools.cache
def _cache_filler() -> Any:
    return torch.empty(256 << 20, dtype=torch.uint8, device="cuda")


def _record(launch: Callable[[], Any]) -> Any:
    """A graph keeps the host's cost of launching out of the time."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin(capture_error_mode="thread_local")
        try:
            launch()
        finally:
            graph.capture_end()
    return graph


def race(launches: Sequence[Callable[[], Any]], restore: Callable[[], None]) -> list[float]:
    """Each launch's least time in microseconds, from a cold cache. Memory ends as the last one leaves it."""
    graphs = [_record(launch) for launch in launches]

    def sample(graph: Any) -> tuple[Any, Any]:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        restore()
        _cache_filler().amax()
        start.record()
        graph.replay()
        end.record()
        return start, end

    rounds = [[sample(graph) for graph in graphs] for _ in range(_ROUNDS)]
    torch.cuda.synchronize()
    return [1e3 * min(start.elapsed_time(end) for start, end in samples) for samples in zip(*rounds, strict=True)]
