"""GPU time without host overhead: CUDA graphs, replayed in turn between events."""

from __future__ import annotations

import math
import random
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import torch

_SAMPLE_MS = 3.0
_MAX_PASSES = 256


@dataclass(frozen=True)
class Timing:
    us: float  # The median for one call.
    spread: float  # The interquartile range of the raw samples over their median.


class Recording:
    """A CUDA graph that passes over `calls`, one per set of buffers, for about _SAMPLE_MS.

    Calls that overwrite their inputs come with `restore`, which runs untimed before each replay;
    those get a single pass.
    """

    def __init__(self, calls: Sequence[Callable[[], object]], restore: Callable[[], object] | None = None) -> None:
        self._calls = calls  # Keeps their buffers alive.
        self._restore = restore
        for call in calls:
            call()
        self._capture(passes=1)
        if restore is None:
            *_, (start, end) = [self.replay() for _ in range(3)]
            end.synchronize()
            self._capture(min(math.ceil(_SAMPLE_MS / start.elapsed_time(end)), _MAX_PASSES))

    def _capture(self, passes: int) -> None:
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin()
        try:
            # Holding the results makes the outputs that a library allocates rotate as well.
            results: list[object] = [None] * len(self._calls)
            for _ in range(passes):
                for i, call in enumerate(self._calls):
                    results[i] = None
                    results[i] = call()
        finally:
            graph.capture_end()
        self._graph = graph
        self.count = passes * len(self._calls)

    def replay(self) -> tuple[torch.cuda.Event, torch.cuda.Event]:
        if self._restore is not None:
            self._restore()
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        self._graph.replay()
        end.record()
        return start, end


def race(contenders: Mapping[str, Recording], warm_up: int, rounds: int) -> dict[str, Timing]:
    """Replays each contender once per round, in shuffled order, so all meet the same clocks.

    Nothing waits until the end: the host runs ahead of the GPU, which never idles.
    """
    if not contenders:
        return {}
    order = random.Random(0)
    names = list(contenders)
    events = [
        {name: contenders[name].replay() for name in order.sample(names, len(names))} for _ in range(warm_up + rounds)
    ]
    torch.cuda.synchronize()
    samples = [
        {n: start.elapsed_time(end) * 1e3 / contenders[n].count for n, (start, end) in row.items()}
        for row in events[warm_up:]
    ]

    # The clock drifts at the power limit, so each round is scaled to the pace of the median round.
    paces = [statistics.geometric_mean(row.values()) for row in samples]
    usual = statistics.median(paces)
    timings = {}
    for name in names:
        scaled = [row[name] * usual / pace for row, pace in zip(samples, paces, strict=True)]
        low, median, high = statistics.quantiles([row[name] for row in samples], n=4)
        timings[name] = Timing(statistics.median(scaled), (high - low) / median)
    return timings
