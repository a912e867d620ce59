"""Checks and times each launch of a program three ways: tritonc's with hints, tritonc's with none, and Triton's."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from results import Row
from tritonc_capture.compare import Shadow
from tritonc_capture.constants import CaptureError
from tritonc_capture.launch import Launch, Ones, Parameter
from tritonc_capture.runner import Runner

# Of one specialization, only launches of this many sizes count.
MAX_SIZES = 4

Timer = Callable[[Sequence[Callable[[], Any]], Callable[[], None]], list[float]]


def with_hint(parameter: Parameter) -> Parameter:
    """With what Triton's JIT assumes: 1 is a constant, and multiples of 16 are marked."""
    if not re.fullmatch(r"\*\w+|i32|i64", parameter.entry):
        return parameter
    argument = parameter.arguments[0]
    value = argument.value.data_ptr() if argument.is_pointer else argument.value
    return replace(parameter, entry=parameter.entry + (":1" if value == 1 else "" if value % 16 else ":16"))


def with_hints(launch: Launch) -> Launch:
    return replace(launch, parameters=tuple(map(with_hint, launch.parameters)))


class Referee:
    """A handler for `tritonc_capture.hooks`. The program goes on with the memory that Triton's launch leaves."""

    def __init__(self, runner: Runner, time: Timer, record: Callable[[Row], None]) -> None:
        self._runner, self._time, self._record = runner, time, record
        self._sizes: dict[tuple[Any, ...], set[tuple[Any, ...]]] = {}

    def handle(
        self, function: Callable[..., Any], describe: Callable[[Ones], Launch], run_triton: Callable[[], Any]
    ) -> Any:
        # Some packages keep what a launch returns.
        returned = []
        row: Row = {"kernel": function.__name__, "file": Path(function.__code__.co_filename).name}
        row |= {"failed": None, "wrong": None}
        try:
            plain = describe(Ones.NONE)
            if not self._is_new(plain):
                return run_triton()
            self._race([with_hints(describe(Ones.NEEDED)), plain], lambda: returned.append(run_triton()), row)
        except CaptureError as error:
            row["failed"] = str(error)
            returned.append(run_triton())
        self._record(row)
        return returned[0]

    def _is_new(self, launch: Launch) -> bool:
        sizes = self._sizes.setdefault(launch.specialization, set())
        if launch.problem in sizes or len(sizes) == MAX_SIZES:
            return False
        sizes.add(launch.problem)
        return True

    def _race(self, launches: Sequence[Launch], run_triton: Callable[[], None], row: Row) -> None:
        """If a launch fails, memory is as it was."""
        hinted = launches[0]
        row |= {"signature": hinted.signature, "warps": hinted.num_warps, "stages": hinted.num_stages}
        row |= {"grid": hinted.grid, "scalars": {a.name: a.value for a in hinted.arguments if not a.is_pointer}}
        for launch in launches:
            self._check(launch, run_triton, row)
        ours = [functools.partial(self._runner.run, launch) for launch in launches]
        row["us"] = self._time([*ours, run_triton], Shadow(hinted).restore)

    def _check(self, launch: Launch, run_triton: Callable[[], None], row: Row) -> None:
        shadow = Shadow(launch)
        self._runner.run(shadow.launch)
        run_triton()
        try:
            row["error"] = max(row.get("error", 0.0), shadow.compare(None))
        except CaptureError as error:
            row["wrong"] = f"{error}\nwith the signature {launch.signature}"
        shadow.restore()
