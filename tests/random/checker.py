"""Compares devices with the interpreter."""

from __future__ import annotations

import re
import tempfile
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from batch import Batch
from case import Case

RACE = re.compile("warning: (global-memory race|weak hand-over)")


@dataclass(frozen=True)
class Failure:
    # A shrunk case has to fail in the same way.
    kind: str
    detail: str


class Checker:
    """Any thread may use it."""

    def __init__(self, tritonc: str, timeout: float) -> None:
        self.tritonc, self.timeout = tritonc, timeout
        # How many runs took each of the compiler's paths, by the lines of `--report`.
        self.paths: Counter[str] = Counter()
        self._batches: dict[int, Batch] = {}

    def close(self) -> None:
        for batch in self._batches.values():
            batch.close()

    def _execute(self, arguments: Sequence[str]) -> Failure | None:
        batch = self._batches.setdefault(threading.get_ident(), Batch(self.tritonc, self.timeout))
        try:
            status, output = batch.run(arguments)
        except TimeoutError:
            return Failure("timeout", f"no result after {self.timeout:g} s")
        lines = output.splitlines()
        if status == 0:
            notes = lines if "--report" in arguments else []
            self.paths.update({re.sub(r"line \d+: |`.*`|\d+", "", note).strip() for note in notes})
            return next((Failure("race", line) for line in lines if RACE.search(line)), None)
        detail = next((line for line in lines if "error" in line.lower()), lines[-1] if lines else "no message")
        if status == 1 and "bytes of shared memory" in detail and "needs" in detail:
            return Failure("too large", detail)
        return Failure("error" if status == 1 else "crash", detail[:400])

    def _compare(self, case: Case, folder: Path, device: str) -> Failure | None:
        if failure := self._execute(case.arguments(folder, device, "got")):
            return failure
        for buffer in case.outputs:
            got, expected = (folder / f"{buffer.name}.{role}.npy" for role in ("got", "expected"))
            is_same = got.read_bytes() == expected.read_bytes()
            if difference := None if is_same else case.difference(buffer, np.load(got), np.load(expected)):
                return Failure("mismatch", difference)
            got.unlink()
        return None

    def check(self, case: Case, devices: Sequence[str]) -> list[Failure | None]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            case.write(folder)
            if failure := self._execute(case.arguments(folder, "interpreter", "expected")):
                return [Failure(f"reference {failure.kind}", failure.detail)] * len(devices)
            return [self._compare(case, folder, device) for device in devices]
