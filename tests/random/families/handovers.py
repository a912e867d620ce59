"""Programs that pass tiles to each other, around loops that load ahead. Any order of programs gives one result."""

from __future__ import annotations

from dtypes import F32, I32
from kernel import Kernel
from signals import ACQUIRES, RELEASES, SEMS, Counters, emit_atomic, maybe_barrier, maybe_tally, ordering
from tiles import Tiles, accumulate, draw_tiles, input_tiles, output_tiles, small


class Problem:
    """Sets `me`, `P` for the number of programs, and `T` for the steps of a loop."""

    def __init__(self, kernel: Kernel, *, all_resident: bool) -> None:
        draws = kernel.draws
        self.kernel = kernel
        self.side, self.dtype = draw_tiles(kernel)
        many = ([8, 16] if all_resident else [40, 150, 300] * (self.side < 128)) * kernel.fills_a_chip
        self.programs = kernel.grid[0] = draws.pick("programs", [2, 3, *([] if kernel.is_small else [5]), *many])
        self.steps = draws.pick("steps", [2, 1, 3, *([] if kernel.is_small else [6])])
        kernel.is_cooperative = all_resident
        kernel.size("P", self.programs)
        kernel.size("T", self.steps)
        kernel.emit("me = tl.program_id(0)")
        self.x = input_tiles(kernel, "x", self.dtype, self.side, 2 * self.programs + self.steps)
        self.weights = input_tiles(kernel, "w", self.dtype, self.side, max(self.steps, 3))

    def scratch(self, name: str, count: int) -> Tiles:
        return output_tiles(self.kernel, name, self.dtype, self.side, count)

    def results(self, count: int) -> Tiles:
        return output_tiles(self.kernel, "out", F32, self.side, count)

    def compute(self, index: str) -> None:
        """Sets `own` from the inputs alone."""
        if self.kernel.draws.chance("computes", 0.7):
            self.consume("own", self.x.load(f"{index} + k"))
        else:
            self.kernel.emit(f"own = {self.x.load(index)}.to(tl.float32)")

    def consume(self, name: str, tile: str, steps: str = "T") -> None:
        accumulate(self.kernel, name, tile, self.weights, steps, lambda: maybe_tally(self.kernel))

    def publish(self, tiles: Tiles, first: str, value: str) -> None:
        """Stores `T` tiles."""
        if self.kernel.draws.chance("stores in a loop", 0.5):
            with self.kernel.block("for j in range(T)"):
                tiles.store(f"{first} + j", small(f"{value} + j"))
        else:
            for j in range(self.steps):
                tiles.store(f"{first} + {j}", small(f"{value} + {j}"))


def locks(kernel: Kernel) -> None:
    """Each program adds to a sum under a lock, and may also use and step some tiles of state."""
    draws = kernel.draws
    problem = Problem(kernel, all_resident=False)
    groups = draws.pick("locks", [1, 2])
    out = problem.results(groups)
    if draws.chance("rounds", 0.3):
        kernel.enter(f"for turn in range({kernel.size('R', 2)})")
        kernel.emit(f"group = (me + turn) % {groups}")
    else:
        kernel.emit(f"group = me % {groups}")
    problem.compute("me")

    way = draws.pick("lock", ["cas", "xchg", "peek", "queue"])
    lock = kernel.input("lock", I32, groups, 0, 0) + " + group"
    served = Counters(kernel, "served", groups)
    if way == "queue":
        kernel.emit(f"place = tl.atomic_add({lock}, 1{ordering(kernel, SEMS)})")
        served.wait(["group"], "place")
    else:
        attempt = f"tl.atomic_xchg({lock}, 1" if way == "xchg" else f"tl.atomic_cas({lock}, 0, 1"
        with kernel.block(f"while {attempt}{ordering(kernel, ACQUIRES)}) != 0"):
            if way == "peek":
                kernel.enter(f"while tl.load({lock}, volatile=True) != 0")
            kernel.emit("pass")
        maybe_barrier(kernel)

    if draws.chance("state", 0.5):
        # Every visit steps the state alike, so the visits see the same states in any order.
        state = problem.scratch("state", groups * problem.steps)
        problem.consume("found", state.load("group * T + k"))
        kernel.emit("own += found")
        with kernel.block("for j in range(T)"):
            state.store("group * T + j", small(f"{state.load('group * T + j')} + 1"))
    out.store("group", f"{out.load('group')} + own")

    if way == "queue":
        served.add("group")
    else:
        maybe_barrier(kernel)
        verb, operands = draws.pick("unlock", [("xchg", "0"), ("and", "0"), ("cas", "1, 0")])
        emit_atomic(kernel, f"tl.atomic_{verb}({lock}, {operands}{ordering(kernel, RELEASES)})", is_tile=False)


def flags(kernel: Kernel) -> None:
    """Each program publishes tiles, and waits for those of its neighbours: once, or in each step of its loop."""
    draws = kernel.draws
    shape = draws.pick("shape", ["ring", "chain", "both sides", "each step"])
    problem = Problem(kernel, all_resident=True)
    parts, out = problem.scratch("parts", problem.programs * problem.steps), problem.results(problem.programs)
    ready = Counters(kernel, "ready", problem.programs)
    volatile = draws.chance("only volatile", 0.15)
    kernel.emit("left, right = (me + P - 1) % P, (me + 1) % P")
    tile = parts.load("left * T + k", volatile=volatile)
    problem.compute("me")

    if shape == "chain":
        # Programs start in order, so one may wait for an earlier one in any launch.
        kernel.is_cooperative = draws.chance("cooperative", 0.5)
        with kernel.block("if me > 0"):
            ready.wait(["left"], "1", only_volatile=volatile)
            problem.consume("found", tile)
            kernel.emit("own += found")
        problem.publish(parts, "me * T", "own")
        ready.advance("me", "1")
        out.store("me", "own")
        return

    if shape == "each step":
        with kernel.block("for j in range(T)"):
            parts.store("me * T + j", small("own + j"))
            ready.advance("me", "j + 1")
        accumulate(
            kernel, "found", tile, problem.weights, "T", lambda: ready.wait(["left"], "k + 1", only_volatile=volatile)
        )
    else:
        problem.publish(parts, "me * T", "own")
        ready.advance("me", "1")
        ready.wait(["left", "right"] if shape == "both sides" else ["left"], "1", only_volatile=volatile)
        problem.consume("found", tile)
    if shape == "both sides":
        kernel.emit(f"found += {parts.load('right * T', volatile=volatile)}")
    out.store("me", "found")


def tickets(kernel: Kernel) -> None:
    """A sum is split in pieces, and whoever finishes its last piece reduces them, as in split-K and stream-K."""
    draws = kernel.draws
    problem = Problem(kernel, all_resident=False)
    split = draws.pick("split", [2, 3])
    schedule = draws.pick("schedule", ["one each", "drawn", "strided", "queue"])
    groups = max(problem.programs // split, 1) + (schedule in ("strided", "queue"))
    kernel.size("S", split)
    pieces = kernel.size("pieces", groups * split)
    problem.x = input_tiles(kernel, "x", problem.dtype, problem.side, groups * split + problem.steps)
    take = f"piece = tl.atomic_add({kernel.input('queue', I32, 1, 0, 0)}, 1{ordering(kernel, SEMS)})"
    if schedule == "strided":
        kernel.enter(f"for piece in range(me, {pieces}, P)")
    elif schedule == "queue":
        kernel.emit(take)
        kernel.enter(f"while piece < {pieces}")
    else:
        kernel.grid[0] = groups * split
        kernel.emit(take if schedule == "drawn" else "piece = me")
    kernel.emit("group = piece // S")
    problem.compute("piece")

    adds = draws.chance("adds its piece", 0.3)
    if adds:
        parts = output_tiles(kernel, "parts", F32, problem.side, groups)
        kernel.emit(f"tl.atomic_add({parts.pointers('group')}, own{ordering(kernel, ['relaxed', *SEMS])})")
    else:
        parts = problem.scratch("parts", groups * split)
        parts.store("piece", small("own"))
    maybe_barrier(kernel)

    done, acquires_later = Counters(kernel, "done", groups), draws.chance("acquires later", 0.4)
    sems: list[str | None] = ["release"] if acquires_later else [None, "acq_rel"]
    kernel.emit(f"ticket = tl.atomic_add({done.at('group')}, 1{ordering(kernel, sems)})")
    if done.width > 1:
        kernel.emit(f"ticket = tl.sum(tl.where(tl.arange(0, {done.width}) == 0, ticket, 0))")
    with kernel.block("if ticket == S - 1"):
        if acquires_later:
            done.acquire(done.at("group"), done.width)
        if adds:
            kernel.emit(f"found = {parts.load('group')}")
        else:
            problem.consume("found", parts.load("group * S + k"), "S")
        problem.results(groups).store("group", "found")
        if done.width == 1 and draws.chance("resets", 0.4):
            kernel.emit(f"tl.store({done.at('group')}, 0)")
    if schedule == "queue":
        kernel.emit(take)


def grid_barriers(kernel: Kernel) -> None:
    """In each round, a program reads a neighbour's tiles and rewrites its own, in one buffer or in two."""
    draws = kernel.draws
    problem = Problem(kernel, all_resident=True)
    buffers, own_counters = draws.pick("buffers", [2, 1]), draws.chance("a counter each", 0.4)
    state = problem.scratch("state", buffers * problem.programs * problem.steps)
    arrived = Counters(kernel, "arrived", problem.programs if own_counters else 1)

    def meet() -> None:
        kernel.emit("met += 1")
        if own_counters:
            arrived.advance("me", "met")
            arrived.wait_for_all("met")
        else:
            arrived.add("0")
            arrived.wait(["0"], "met * P")

    kernel.emit("met = 0", "total = tl.zeros((B, B), tl.float32)")
    rounds = kernel.size("R", draws.pick("rounds", [2, 3]))
    with kernel.block(f"for turn in range({rounds})"):
        problem.consume("found", state.load(f"(turn % {buffers} * P + (me + 1) % P) * T + k"))
        kernel.emit("total += found")
        if buffers == 1:
            meet()
        problem.publish(state, f"((turn + 1) % {buffers} * P + me) * T", "found")
        meet()
    problem.results(problem.programs).store("me", "total")
