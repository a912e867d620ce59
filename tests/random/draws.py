"""Random decisions that have names, so that one can change while the rest stay as they were.

A decision is a hash of the seed and its name. Option 0 is always the simplest, so a case shrinks by
lowering one decision after another.
"""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")


class Draws:
    def __init__(self, seed: int, overrides: Mapping[str, int] | None = None) -> None:
        self.seed = seed
        self.overrides = overrides or {}
        self.taken: dict[str, int] = {}
        self.scope = ""
        self._uses: Counter[str] = Counter()

    def _key(self, name: str) -> str:
        key = f"{self.scope}/{name}"
        self._uses[key] += 1
        return f"{key}#{self._uses[key]}"

    def _hash(self, key: str) -> int:
        return int.from_bytes(hashlib.blake2b(f"{self.seed}{key}".encode(), digest_size=8).digest())

    def _decide(self, name: str, count: int, decide: Callable[[int], int]) -> int:
        key = self._key(name)
        self.taken[key] = min(self.overrides.get(key, count), decide(self._hash(key)))
        return self.taken[key]

    def pick(self, name: str, options: Sequence[T]) -> T:
        """One of the options, which go from simple to complex. Repeat one to make it likelier."""
        return options[self._decide(name, len(options), lambda bits: bits % len(options))]

    def chance(self, name: str, probability: float) -> bool:
        return bool(self._decide(name, 2, lambda bits: int(bits < probability * 2**64)))

    def among(self, name: str, candidates: Sequence[T]) -> T:
        """One of the candidates, and the same one when others are missing."""
        key = self._key(name)
        return max(candidates, key=lambda candidate: self._hash(f"{key}{candidate}"))


def shrink(draws: Draws, still_fails: Callable[[Draws], bool], attempts: int) -> Draws:
    """Lowers decisions for as long as the failure stays. `still_fails` makes the draws it is given."""
    progress = True
    while progress:
        progress = False
        # Dropping a statement saves the most, and a late one disturbs the least.
        for key in sorted(reversed(draws.taken), key=lambda key: "/keep" not in key):
            for value in sorted({0, draws.taken.get(key, 0) // 2}):
                if value >= draws.taken.get(key, 0) or attempts == 0:
                    continue
                attempts -= 1
                trial = Draws(draws.seed, {**draws.overrides, key: value})
                if still_fails(trial):
                    draws, progress = trial, True
                    break
    return draws
