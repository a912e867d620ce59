"""Races one workload, in a process that race.py starts. It appends each result to a file as soon as it has it."""

from __future__ import annotations

import itertools
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import triton
import turns
import workloads
from results import Row
from triton.runtime.autotuner import Autotuner


def limit_autotuning(folder: Path, count: int) -> None:
    """Triton picks among `count` configs that are spread over its list, by a few launches of each."""
    prune = Autotuner.prune_configs

    def spread(tuner: Any, arguments: Any) -> list[Any]:
        configs = list(prune(tuner, arguments))
        if len(configs) <= count:
            return configs
        return [configs[i * (len(configs) - 1) // max(count - 1, 1)] for i in range(count)]

    def bench(call: Callable[[], None], quantiles: Sequence[float]) -> list[float]:
        call()
        events = [torch.cuda.Event(enable_timing=True) for _ in range(4)]
        with turns.alone(folder):
            torch.cuda._sleep(2_000_000)  # The host gets ahead of the device.
            for event in events:
                call()
                event.record()
            torch.cuda.synchronize()
        return [min(start.elapsed_time(end) for start, end in itertools.pairwise(events))] * len(quantiles)

    Autotuner.prune_configs, Autotuner.do_bench = spread, staticmethod(bench)


def work(name: str, tritonc: str, folder: Path, configs: int) -> None:
    from referee import Referee
    from tritonc_capture import hooks, timing
    from tritonc_capture.runner import Runner

    def time(launches: Sequence[Callable[[], Any]], restore: Callable[[], None]) -> list[float]:
        torch.cuda.synchronize()
        with turns.alone(folder):
            return list(timing.race(launches, restore))

    def record(row: Row) -> None:
        with (folder / f"{name}.rows").open("a") as file:
            print(json.dumps({"workload": name, **row}, default=str), file=file)

    machine = {"gpu": torch.cuda.get_device_name(), "triton": triton.__version__}
    (folder / f"{name}.machine").write_text(json.dumps(machine))
    limit_autotuning(folder, configs)
    hooks.install(Referee(Runner(tritonc, None, ["-j2"]), time, record), first_config=False)
    workloads.WORKLOADS[name]()
    torch.cuda.synchronize()


if __name__ == "__main__":
    name, sources, tritonc, folder, configs = sys.argv[1:]
    workloads.use_sources(Path(sources))
    work(name, tritonc, Path(folder), int(configs))
