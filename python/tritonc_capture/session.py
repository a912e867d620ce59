"""What happens at each launch, and the summary at the end."""

from __future__ import annotations

import statistics
import sys
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from .compare import Shadow
from .configs import KernelConfig
from .constants import CaptureError
from .launch import Launch, Ones
from .runner import Runner
from .timing import race

# Of one specialization, only launches of this many sizes are checked.
_MAX_CHECKS = 4


@dataclass
class _Kernel:
    configs: dict[str | None, KernelConfig] = field(default_factory=dict)
    """One for the kernel's own file, and one for each snapshot."""
    problems: dict[tuple[Any, ...], set[tuple[Any, ...]]] = field(default_factory=dict)
    largest_error: float = 0.0
    not_run: str | None = None
    wrong: str | None = None
    times: list[list[float]] = field(default_factory=list)
    """For each timed launch: tritonc's microseconds, then Triton's."""

    def total_times(self) -> list[float]:
        return [sum(column) for column in zip(*self.times, strict=True)]


class _Assembly(dict[str, str]):
    """Stands for the `asm` of Triton's compiled kernel, and compiles again when it is asked."""

    def __init__(self, find: Callable[[str], str]) -> None:
        super().__init__()
        self._find = find

    def __missing__(self, kind: str) -> str:
        return self.setdefault(kind, self._find(kind))


class Session:
    def __init__(self, runner: Runner, mode: str, tolerance: float | None) -> None:
        """`mode` is "capture", "check", "time" or "replace"."""
        self._runner = runner
        self._mode = mode
        self._checks = mode in ("check", "time")
        self._tolerance = tolerance
        self._kernels: dict[tuple[Path, str], _Kernel] = {}

    def handle(
        self, function: Callable[..., Any], describe: Callable[[Ones], Launch], run_triton: Callable[[], Any]
    ) -> Any:
        source = Path(function.__code__.co_filename)
        # A generated function has the qualified name of its template.
        name = function.__qualname__ if function.__qualname__.endswith(function.__name__) else function.__name__
        kernel = self._kernels.setdefault((source, name), _Kernel())
        shadow = None
        try:
            launch = self._choose(describe)
            problems = kernel.problems.setdefault(launch.specialization, set())
            is_new = launch.problem not in problems
            if is_new:
                problems.add(launch.problem)
                kernel.configs.setdefault(launch.text, KernelConfig(source, launch.text)).add(launch)
            if self._mode == "replace":
                self._runner.run(launch)
                return SimpleNamespace(asm=_Assembly(partial(self._runner.assembly, launch)))
            if self._checks and is_new and len(problems) <= _MAX_CHECKS and not kernel.not_run:
                pending = Shadow(launch)
                self._runner.run(pending.launch)
                shadow = pending
        except CaptureError as error:
            kernel.not_run = str(error)
            if self._mode == "replace":
                raise
        result = run_triton()
        try:
            if shadow:
                kernel.largest_error = max(kernel.largest_error, shadow.compare(self._tolerance))
        except CaptureError as error:
            kernel.wrong = f"{error}\nwith the signature {launch.signature}"
        if shadow and self._mode == "time" and any(tensor.value.is_cuda for tensor in launch.tensors):
            kernel.times.append(race([lambda: self._runner.run(launch), run_triton], shadow.restore))
        return result

    def _choose(self, describe: Callable[[Ones], Launch]) -> Launch:
        """An integer that is 1 stays an i32 where that gives the same result, but some kernels then do not compile."""
        general = describe(Ones.NEEDED)
        has_ones = any(not each.is_pointer and each.value == 1 for each in general.arguments)
        if self._mode == "capture" or not has_ones or self._runner.compiles(general):
            return general
        special = describe(Ones.ALL)
        return special if self._runner.compiles(special) else general

    def write_configs(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        taken: set[str] = set()
        for (_, qualified), kernel in self._kernels.items():
            name = qualified.rpartition(".")[2]
            for config in kernel.configs.values():
                while name in taken:
                    name += "_"
                taken.add(name)
                config.write(folder / f"{name}.json", self._runner.defines)

    def report(self) -> bool:
        """Prints a line for each kernel. Returns whether all is well."""
        speeds = []
        for (source, name), kernel in self._kernels.items():
            verdict = "wrong" if kernel.wrong else "failed" if kernel.not_run else "ok"
            line = f"{verdict:6} {name} ({source.name}), {len(kernel.problems)} signatures"
            if self._checks and verdict == "ok":
                line += f", largest error {kernel.largest_error:.1e}"
            if kernel.times:
                ours, theirs = kernel.total_times()
                speeds.append(theirs / ours)
                line += f", {ours:.1f} us, {speeds[-1]:.2f} times Triton's speed"
            print(line, file=sys.stderr)
            if detail := kernel.wrong or kernel.not_run:
                print(textwrap.indent("\n".join(detail.splitlines()[:12]), " " * 7), file=sys.stderr)
        failed = sum(bool(kernel.not_run) for kernel in self._kernels.values())
        wrong = sum(bool(kernel.wrong) for kernel in self._kernels.values())
        print(f"{len(self._kernels)} kernels, {failed} failed, {wrong} with wrong results", file=sys.stderr)
        if speeds:
            print(f"{statistics.geometric_mean(speeds):.2f} times Triton's speed (geometric mean)", file=sys.stderr)
        return not failed and not wrong
