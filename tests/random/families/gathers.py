"""Products whose rows or columns a table picks, by pointers or by a descriptor, some from before the pointer."""

from __future__ import annotations

import random

from dtypes import BF16, E4M3, F16, F32, I32, I64, DType
from kernel import Kernel
from matrix import Axis, draw_axis


class Lines:
    """An array whose lines a tile takes in a shuffled order. Some entries of the table name no line."""

    def __init__(self, kernel: Kernel, name: str, dtype: DType, side: Axis, along: Axis, *, writes: bool) -> None:
        self.name, self.along, draws = name, along, kernel.draws
        count, pitch = side.count * side.block, -(-max(along.size, 1) // 16) * 16
        self.way = draws.pick(f"{name} way", ["descriptor", "masked", "whole", "shifted", "bounded"])
        if self.way == "descriptor" and not along.size:
            self.way = "masked"
        before = 3 * (self.way in ("descriptor", "shifted", "bounded"))
        order = list(range(-before, count - before))
        random.Random(f"{draws.seed}{name}").shuffle(order)
        if writes:
            kernel.output(name, dtype, count * pitch)
        else:
            kernel.input(name, dtype, count * pitch, -2, 2)
        table = kernel.table(f"{name}_order", I32 if before else draws.pick(f"{name} index", [I32, I64]), order)
        kernel.emit(f"{name}_lines = tl.load({table} + {side.indices(f'{side.name.lower()}0')})")
        self.pitch, self.limit = kernel.size(f"{name}_pitch", pitch), kernel.size(f"{name}_count", max(count - 9, 1))
        self.base = f"{name} + {kernel.scalar(f'{name}_shift', 3 * pitch)}" if self.way == "shifted" else name
        if self.way == "descriptor":
            shape = f"[{self.limit}, {along.name}], [{self.pitch}, 1], [1, {along.tile}]"
            kernel.emit(f"{name}_at = tl.make_tensor_descriptor({name}, {shape})")

    def _address(self, start: str, turn: bool) -> tuple[str, str]:
        down, across = ("[None, :]", "[:, None]") if turn else ("[:, None]", "[None, :]")
        lines, steps = f"{self.name}_lines{down}", f"{self.along.indices(start)}{across}"
        tests = [f"({steps} < {self.along.name})"] + [f"({lines} < {self.limit})"] * (self.way != "whole")
        tests += [f"({lines} >= 0)"] * (self.way == "bounded")
        return f"{self.base} + {lines} * {self.pitch} + {steps}", " & ".join(tests)

    def load(self, start: str, *, turn: bool = False) -> str:
        if self.way == "descriptor":
            return f"{self.name}_at.gather({self.name}_lines, {start}){'.T' * turn}"
        return "tl.load({}, mask={}, other=0.0)".format(*self._address(start, turn))

    def store(self, value: str, start: str) -> str:
        if self.way == "descriptor":
            return f"{self.name}_at.scatter({value}, {self.name}_lines, {start})"
        pointers, mask = self._address(start, False)
        return f"tl.store({pointers}, {value}, mask={mask})"


def gathers(kernel: Kernel) -> None:
    draws = kernel.draws
    kernel.warps, kernel.favoured = [4, 4, 8], {"gathers": "2"}
    dtype, result = draws.pick("dtype", [F16, F16, BF16, E4M3, F32]), draws.pick("c dtype", [F32, F16])
    m = draw_axis(kernel, "M", [64, 128, 128, 16], [1, 2, 5])
    n = draw_axis(kernel, "N", [64, 32, 128], [1, 2])
    k = draw_axis(kernel, "K", [64, 32, 128], [1, 2, 3, 5])
    kernel.grid[:2] = m.count, n.count
    kernel.emit("m0 = tl.program_id(0) * BM", "n0 = tl.program_id(1) * BN", "acc = tl.zeros((BM, BN), tl.float32)")
    a, b = Lines(kernel, "a", dtype, m, k, writes=False), Lines(kernel, "b", dtype, n, k, writes=False)
    with kernel.loop("k0", "0", "K", "BK"):
        kernel.emit(f"acc = tl.dot({a.load('k0')}, {b.load('k0', turn=True)}, acc)")
    kernel.emit(Lines(kernel, "c", result, m, n, writes=True).store(f"acc.to({result})", "n0"))
