"""Use in place: the kernel loads through `x` and stores through `y`, which point into one array.

Each program has a part of the array to itself. If the two are a whole number of tiles apart, an element keeps its
place in its tile, and the kernel needs no barrier. Otherwise it has one on each side of a store.
"""

from __future__ import annotations

from dtypes import BF16, F16, F32, I8, I32, DType
from kernel import Kernel
from tiles import Tiles, accumulate, draw_tiles, input_tiles, output_tiles, small


def declare_pair(kernel: Kernel, dtype: DType, size: int, shift: int) -> None:
    """`y` is `x + shift`, and each has `size` elements."""
    first, second = ("x", "y") if shift >= 0 else ("y", "x")
    kernel.output(first, dtype, size + abs(shift))
    kernel.alias(second, first, abs(shift))


def passes(kernel: Kernel) -> None:
    """Elementwise loops and rows that are read twice."""
    draws = kernel.draws
    kernel.warps = [1, 2, 4, 4]
    block, tiles = draws.pick("block", [256, 32, 128, 1024]), draws.pick("tiles", [1, 2, 3, 5])
    length = tiles * block - draws.pick("cut", [0, 0, 0, 16, 3])
    shift = draws.pick("shift", [0, 0, 0, block, -block, 2 * block, 16, -16, 1, -3])
    stride = length + abs(shift) + draws.pick("padding", [0, 0, -length % 16])
    kernel.grid[0] = draws.pick("rows", [1, 3, *[300] * kernel.fills_a_chip])
    declare_pair(kernel, draws.pick("dtype", [F32, F16, BF16, I32, I8]), kernel.grid[0] * stride, shift)
    kernel.constant("B", block)
    kernel.size("N", length)
    kernel.emit("row = tl.program_id(0)", f"at = row * {kernel.size('stride', stride)}", "total = 0.0")
    barrier = ["tl.debug_barrier()"] * (shift % block != 0)

    def write_step(*, stores: bool) -> None:
        kernel.emit("cols = start + tl.arange(0, B)", "tile = tl.load(x + at + cols, cols < N, 0).to(tl.float32)")
        if not stores or draws.chance("sums", 0.3):
            kernel.emit("total += tl.sum(tile)")
        if stores:
            kernel.emit(*barrier, f"tl.store(y + at + cols, {small('tile + total + 1')}, cols < N)", *barrier)
        if stores and draws.chance("reads back", 0.3):
            kernel.emit("total += tl.sum(tl.load(x + at + cols, cols < N, 0).to(tl.float32))")

    for stores in draws.pick("passes", [[True], [False, True], [True, False], [True, True], [False, True, False]]):
        if draws.chance("straight", 0.25):
            for tile in range(min(tiles, 2)):
                kernel.emit(f"start = {tile * block}")
                write_step(stores=stores)
        else:
            with kernel.block(f"for start in {kernel.loop_range('0', 'N', 'B')}"):
                write_step(stores=stores)
    kernel.emit(f"tl.store({kernel.output('totals', F32, kernel.grid[0])} + row, total)")


def products(kernel: Kernel) -> None:
    """Loops of dots. With two stages or more, only a dot's operand may be loaded before an earlier store."""
    draws = kernel.draws
    side, dtype = draw_tiles(kernel)
    use = draws.pick("use", ["epilogue", "running sum", "read back", "spent operand", "next operand", "made operand"])
    steps = draws.pick("steps", [2, 1, 3, 5])
    kernel.grid[0] = draws.pick("programs", [1, 2, *[6] * (not kernel.is_small), *[300] * kernel.fills_a_chip])
    kernel.size("T", steps)
    kernel.emit("me = tl.program_id(0)", f"first = me * {steps + 1}")
    count = kernel.grid[0] * (steps + 1)
    shift = {"running sum": draws.pick("shift", [0, 1]), "next operand": 1}.get(use, 0)
    element = dtype if "operand" in use else F32
    declare_pair(kernel, element, count * side * side, shift * side * side)
    x, y = (Tiles(kernel, name, element, count) for name in "xy")
    a, w = input_tiles(kernel, "a", dtype, side, count), input_tiles(kernel, "w", dtype, side, steps)
    kernel.stages = [1] if use in ("next operand", "made operand") else [1, 2, 3, 4]

    if use in ("epilogue", "read back"):
        accumulate(kernel, "acc", a.load("first + k"), w, "T")
        y.store("first", f"acc + {x.load('first')}" if use == "epilogue" else "acc")
        if use == "read back":
            kernel.emit(f"acc += {x.load('first')}")
    else:
        kernel.emit("acc = tl.zeros((B, B), tl.float32)")
        if use == "made operand":
            with kernel.block("for j in range(T)"):
                y.store("first + j", small(a.load("first + j")))
        with kernel.block("for k in range(T)"):
            operand = (x if "operand" in use else a).load("first + k")
            kernel.emit(f"acc = tl.dot({operand}, {w.load('k')}, acc)")
            if use == "running sum":
                y.store(f"first + k * {shift}", f"{x.load(f'first + k * {shift}')} + acc")
            elif use != "made operand":
                y.store("first + k", small("acc"))
    output_tiles(kernel, "out", F32, side, kernel.grid[0]).store("me", "acc")


def aliases(kernel: Kernel) -> None:
    kernel.draws.pick("kind", [passes, products])(kernel)
