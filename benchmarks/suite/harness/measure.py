"""Checks, tunes and times one case."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch

from .case import Args, Case, Library, Outputs
from .compiler import Compiler, Config, bind
from .timing import Recording, race

Result = dict[str, Any]

_ROTATED_BYTES = 512 << 20  # Ten times an H100's L2.
_ERROR_BLOCK = 4096


class WrongResult(Exception):
    pass


@cache
def prepare_device() -> None:
    torch.cuda.set_stream(torch.cuda.Stream())  # The default stream cannot be captured.
    torch.backends.cudnn.benchmark = True


def describe(error: BaseException) -> str:
    lines = str(error).strip().splitlines() or [""]
    return f"{type(error).__name__}: {lines[0][:300]}"


def relative_error(actual: torch.Tensor, expected: torch.Tensor) -> float:
    """The worst |actual - expected| / |expected| over blocks of elements; infinite for a NaN."""

    def block_norms(values: torch.Tensor) -> torch.Tensor:
        padded = torch.nn.functional.pad(values, (0, -values.numel() % _ERROR_BLOCK))
        return torch.linalg.vector_norm(padded.view(-1, _ERROR_BLOCK), dim=1)

    actual, expected = actual.flatten().float(), expected.flatten().float()
    errors = block_norms(actual - expected) / block_norms(expected).clamp_min(1e-30)
    return float(errors.nan_to_num(nan=math.inf, posinf=math.inf).max())


class Bench:
    """A case's buffers and expected outputs on the GPU."""

    def __init__(self, case: Case, kernels: Path) -> None:
        self.case = case
        self.source = kernels / case.file
        count = math.ceil(_ROTATED_BYTES / case.bytes) if case.bytes else 1
        self.sets = [case.args("cuda", seed) for seed in range(count)]
        self.expected = case.reference(self.sets[0])
        self._inputs = [
            (getattr(args, name), getattr(args, name).clone()) for args in self.sets for name in case.in_place
        ]

    def restore(self) -> None:
        for tensor, original in self._inputs:
            tensor.copy_(original)

    def compiled(self, compiler: Compiler, choice: Sequence[Config]) -> Library:
        """The case's launches, with one config each, in the shape of a library call."""
        num_sms = torch.cuda.get_device_properties().multi_processor_count

        def prepare(args: Args) -> Callable[[], Outputs]:
            steps = []
            for launch, config in zip(self.case.launches, choice, strict=True):
                request, values = bind(self.source, launch.kernel, vars(args), config)
                grid = launch.grid_size(args, config, num_sms)
                steps.append(partial(compiler.compile(request), grid, values))

            def call() -> Outputs:
                for step in steps:
                    step()
                return {name: getattr(args, name) for name in self.expected}

            return call

        return prepare

    def enter(self, contender: Library) -> tuple[Recording, float | None]:
        """Checks a contender against the reference; returns its recording and its error."""
        self.restore()
        calls = [contender(args) for args in self.sets]
        for name in {*self.expected, *self.case.scratch} - {*self.case.in_place}:
            getattr(self.sets[0], name).fill_(math.nan)
        errors = [relative_error(value, self.expected[name]) for name, value in calls[0]().items()]
        error = max(errors, default=None)
        if error is not None and error > self.case.tolerance:
            raise WrongResult(f"error {error:.2e} is over {self.case.tolerance:.0e}")
        return Recording(calls, self.restore if self.case.in_place else None), error

    def heat(self, contenders: dict[str, Library]) -> tuple[str | None, dict[str, Result]]:
        """A short race. Returns the fastest correct contender and what became of each."""
        recordings, log = {}, dict[str, Result]()
        for name, contender in contenders.items():
            try:
                recordings[name], error = self.enter(contender)
                log[name] = {"error": error}
            except Exception as failure:
                torch.cuda.synchronize()  # Raises if the failure broke the CUDA context.
                log[name] = {"failed": describe(failure)}
        timings = race(recordings, warm_up=3, rounds=15)
        for name, timing in timings.items():
            log[name]["us"] = timing.us
        return min(timings, key=lambda name: timings[name].us, default=None), log

    def tune(self, compiler: Compiler) -> tuple[list[Config], Result]:
        """Picks each launch's config in turn, the later ones meanwhile staying on their first."""
        choice = [launch.configs[0] for launch in self.case.launches]
        logs = {}
        for i, launch in enumerate(self.case.launches):
            trials = {str(c): [*choice[:i], c, *choice[i + 1 :]] for c in launch.configs}
            contenders = {name: self.compiled(compiler, trial) for name, trial in trials.items()}
            winner, logs[launch.kernel] = self.heat(contenders)
            if winner is None:
                raise RuntimeError(f"no config of {launch.kernel} works: {logs[launch.kernel]}")
            choice = trials[winner]
        return choice, logs

    def copies(self, moved_bytes: int) -> dict[str, Recording]:
        """Two device-to-device copies that read and write as many bytes as the case does."""
        words = moved_bytes // 8
        sources = [torch.randn(words, device="cuda") for _ in self.sets]
        pairs = [(source, torch.empty_like(source)) for source in sources]
        return {
            "memcpy": Recording([partial(to.copy_, source) for source, to in pairs]),
            "kernel": Recording([partial(torch.neg, source, out=to) for source, to in pairs]),
        }


def measure(case: Case, kernels: Path, compilers: Sequence[Compiler]) -> Result:
    """Tunes each compiler, picks the best library, then races the winners afresh."""
    prepare_device()
    torch.cuda.empty_cache()
    bench = Bench(case, kernels)
    result: Result = {"flops": case.flops, "bytes": case.bytes, "compilers": {}}
    entries: dict[str, Result] = {}
    finalists: dict[str, Recording] = {}

    for compiler in compilers:
        choice, tuning = bench.tune(compiler)
        finalists[compiler.name], error = bench.enter(bench.compiled(compiler, choice))
        chosen = {launch.kernel: str(c) for launch, c in zip(case.launches, choice, strict=True)}
        entries[compiler.name] = {"config": chosen, "error": error, "tuning": tuning}
        result["compilers"][compiler.name] = entries[compiler.name]

    library, result["libraries_tried"] = bench.heat(dict(case.libraries))
    if library is not None:
        finalists["library"], error = bench.enter(case.libraries[library])
        result["library"] = entries["library"] = {"name": library, "error": error}

    copies = bench.copies(case.bytes) if case.bytes else {}
    # Compute-bound cases drive the card to its power limit, where the clock takes time to settle.
    warm_up, rounds = (5, 41) if case.bytes else (80, 161)
    timings = race(finalists | copies, warm_up, rounds)
    for name, entry in entries.items():
        entry.update(asdict(timings[name]))
    if copies:
        fastest = min(copies, key=lambda name: timings[name].us)
        result["copy"] = {"name": fastest, **asdict(timings[fastest])}
    return result
