"""The many right ways in which one program tells another to go on."""

from __future__ import annotations

from dtypes import I32
from kernel import Kernel

RELEASES = [None, "release", "acq_rel"]
ACQUIRES = [None, "acquire", "acq_rel"]
SEMS = [None, "relaxed", "acquire", "release", "acq_rel"]


def ordering(kernel: Kernel, sems: list[str | None]) -> str:
    """The last arguments of an atomic that other programs see."""
    sem, scope = kernel.draws.pick("sem", sems), kernel.draws.pick("scope", [None, None, "gpu", "sys"])
    return f", sem='{sem}'" * bool(sem) + f", scope='{scope}'" * bool(scope)


def emit_atomic(kernel: Kernel, call: str, *, is_tile: bool, is_used: bool = False) -> None:
    """Its result is dropped, or goes to an array that is not compared."""
    if not is_used and not kernel.draws.chance("result is used", 0.3):
        kernel.emit(call)
        return
    seen = kernel.input("seen", I32, kernel.grid[0], 0, 0)
    kernel.emit(f"tl.store({seen} + tl.program_id(0), {f'tl.max({call})' if is_tile else call})")


def maybe_barrier(kernel: Kernel) -> None:
    """Kernels often have one beside an atomic, though its ordering covers the whole program."""
    if kernel.draws.chance("debug barrier", 0.25):
        kernel.emit("tl.debug_barrier()")


def maybe_tally(kernel: Kernel) -> None:
    """An atomic that hands nothing over, and so may have any `sem` and `scope`."""
    draws = kernel.draws
    if not draws.chance("tally", 0.15):
        return
    width = draws.pick("tally width", [1, 4, 256])
    spread = f" + tl.arange(0, {width})" * (width > 1)
    if draws.chance("own tally", 0.5):
        # It is not compared, since a program's share of the work may vary.
        place = f"{kernel.input('tallies', I32, 256 * kernel.grid[0], 0, 0)} + 256 * tl.program_id(0){spread}"
        call = f"tl.atomic_add({place}, 1, sem={draws.pick('sem', SEMS)!r}, scope='cta')"
    else:
        call = f"tl.atomic_add({kernel.output('tally', I32, 256)}{spread}, 1{ordering(kernel, SEMS)})"
    emit_atomic(kernel, call, is_tile=width > 1)


class Counters:
    """They start at 0 and only grow. Each is a scalar, or a tile whose elements all count alike."""

    def __init__(self, kernel: Kernel, name: str, count: int) -> None:
        self.kernel, self.name, self.count = kernel, name, count
        self.width = kernel.draws.pick(f"{name} width", [1, 1, 1, 1, 2, 4, 64, 512])
        kernel.input(name, I32, count * self.width, 0, 0)

    def at(self, index: str) -> str:
        return f"{self.name} + ({index}) * {self.width}" + f" + tl.arange(0, {self.width})" * (self.width > 1)

    def add(self, index: str) -> None:
        maybe_barrier(self.kernel)
        call = f"tl.atomic_add({self.at(index)}, 1{ordering(self.kernel, RELEASES)})"
        emit_atomic(self.kernel, call, is_tile=self.width > 1)

    def advance(self, index: str, value: str) -> None:
        """Takes a counter that only this program writes from `value - 1` to `value`."""
        kernel, place = self.kernel, self.at(index)
        verb = kernel.draws.pick("signal", ["xchg", "add", "max", "cas", "store"])
        if verb == "add":
            self.add(index)
            return
        maybe_barrier(kernel)
        if verb == "store":
            kernel.emit(f"tl.atomic_store({place}, {value}{ordering(kernel, [None, 'release'])})")
            return
        value = _spread(value, self.width)
        operands = f"{value} - 1, {value}" if verb == "cas" else value
        emit_atomic(
            kernel, f"tl.atomic_{verb}({place}, {operands}{ordering(kernel, RELEASES)})", is_tile=self.width > 1
        )

    def wait(self, indices: list[str], goal: str, *, only_volatile: bool = False) -> None:
        """With `only_volatile` nothing is acquired, and the data must be read by volatile loads."""
        self._wait([self.at(index) for index in indices], self.width, goal, only_volatile=only_volatile)

    def wait_for_all(self, goal: str) -> None:
        """One tile has an element of each counter, and some twice."""
        width = 1 << self.count.bit_length()
        self._wait([f"{self.name} + tl.arange(0, {width}) % {self.count} * {self.width}"], width, goal)

    def acquire(self, place: str, width: int) -> None:
        """After a look that ordered nothing. With no `sem`, an unused result need not acquire."""
        is_explicit = not self.kernel.draws.chance("default acquire", 0.2)
        call = self._read(place, width, ACQUIRES[1:] if is_explicit else [None])
        emit_atomic(self.kernel, call, is_tile=width > 1, is_used=not is_explicit)

    def _read(self, place: str, width: int, sems: list[str | None]) -> str:
        verb = self.kernel.draws.pick("poll", ["add", "or", "max", "cas", "load", "load"])
        if verb == "load":
            sems = ["acquire" if sem == "acq_rel" else sem for sem in sems]
        operands = {"load": "", "cas": f", {_spread('-1', width)}" * 2}.get(verb, ", 0")
        return f"tl.atomic_{verb}({place}{operands}{ordering(self.kernel, sems)})"

    def _wait(self, places: list[str], width: int, goal: str, *, only_volatile: bool = False) -> None:
        kernel = self.kernel
        way = "volatile" if only_volatile else kernel.draws.pick("wait", ["acquire"] * 2 + ["relaxed", "volatile"])
        sems: list[str | None] = ACQUIRES if way == "acquire" else ["relaxed"]
        polls = [f"tl.load({at}, volatile=True)" if way == "volatile" else self._read(at, width, sems) for at in places]
        behind = " | ".join(f"({f'tl.min({poll})' if width > 1 else poll} < {goal})" for poll in polls)
        if kernel.draws.chance("polls in the body", 0.3):
            kernel.emit("waits = tl.program_id(0) >= 0")
            with kernel.block("while waits"):
                kernel.emit(f"waits = {behind}")
        else:
            with kernel.block(f"while {behind}"):
                kernel.emit("pass")
        for place in places * (way != "acquire" and not only_volatile):
            self.acquire(place, width)
        maybe_barrier(kernel)


def _spread(value: str, width: int) -> str:
    return f"(tl.zeros(({width},), tl.int32) + {value})" if width > 1 else f"({value})"
