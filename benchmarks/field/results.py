"""The file that race.py writes, and the figures that come from it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import geometric_mean
from typing import Any

# One launch. If it ran, "us" has its microseconds under tritonc with hints, with none, and under Triton.
Row = dict[str, Any]
HINTS, NO_HINTS, TRITON = range(3)

SHORTEST_US = 20  # Shorter launches are checked and recorded, but too noisy to count.
SLOW = 0.95


def speed(row: Row, column: int) -> float:
    return float(row["us"][TRITON] / row["us"][column])


def mean_speed(rows: Iterable[Row], column: int) -> float:
    return geometric_mean(speed(row, column) for row in rows)


@dataclass
class Results:
    machine: dict[str, str] = field(default_factory=dict)
    """The GPU's name and Triton's version."""
    configs: dict[str, int] = field(default_factory=dict)
    """For each workload, the most configs that Triton picked among."""
    workloads: dict[str, str] = field(default_factory=dict)
    """For each, "ok" or why it did not end."""
    launches: list[Row] = field(default_factory=list)

    @staticmethod
    def read(path: Path) -> Results:
        return Results(**json.loads(path.read_text()))

    def write(self, path: Path) -> None:
        """One launch to a line."""
        head = json.dumps(asdict(self) | {"launches": []}, indent=1).removesuffix("]\n}")
        path.write_text(head + ",".join(f"\n  {json.dumps(row)}" for row in self.launches) + "\n ]\n}\n")

    def update(self, later: Results) -> None:
        """A workload that both have keeps only its later results."""
        self.machine |= later.machine
        self.configs |= later.configs
        self.workloads |= later.workloads
        self.launches = [row for row in self.launches if row["workload"] not in later.workloads] + later.launches

    @property
    def counted(self) -> list[Row]:
        """A wrong result has no speed."""
        return [row for row in self.launches if "us" in row and row["us"][TRITON] >= SHORTEST_US and not row["wrong"]]

    @property
    def faults(self) -> list[Row]:
        return [row for row in self.launches if row["failed"] or row["wrong"]]

    @property
    def unfinished(self) -> list[str]:
        return [name for name, outcome in self.workloads.items() if outcome != "ok"]

    @property
    def slow(self) -> list[Row]:
        """The slowest comes first."""

        def least(row: Row) -> float:
            return min(speed(row, HINTS), speed(row, NO_HINTS))

        return sorted((row for row in self.counted if least(row) < SLOW), key=least)
