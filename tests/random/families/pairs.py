"""Products that two blocks can share, over grids whose neighbours may differ in their operands and their work."""

from __future__ import annotations

from dtypes import BF16, E4M3, F16, F32, I8, I32
from kernel import Kernel
from matrix import Axis, Matrix, WritingCursor, draw_axis, load_vector


def _load(kernel: Kernel, name: str, rows: tuple[Axis, str], columns: tuple[Axis, str], *, by_rows: bool) -> str:
    (outer, first), (inner, start) = (rows, columns) if by_rows else (columns, rows)
    lines, steps = f"{outer.indices(first)}[:, None]", f"{inner.indices(start)}[None, :]"
    mask = f"({lines} < {outer.name}) & ({steps} < {inner.name})"
    pitch = kernel.size(f"{name}_pitch", inner.count * inner.block)
    return f"tl.load({name} + {lines} * {pitch} + {steps}, mask={mask}, other=0.0){'' if by_rows else '.T'}"


def pairs(kernel: Kernel) -> None:
    draws = kernel.draws
    kernel.warps, kernel.favoured = [4, 4, 8], {"pairs": "1", "launch_control": "1"}
    dtype = draws.pick("dtype", [F16, F16, BF16, E4M3, I8, F32])
    total = I32 if dtype == I8 else F32
    m = draw_axis(kernel, "M", [128] * 8 + [256, 64], [1, 2, 3, 4, 5])
    n = draw_axis(kernel, "N", [64, 32, 128, 256], [1, 2, 3])
    k = draw_axis(kernel, "K", [32] if dtype == F32 else [64, 32, 128], [1, 2, 3, 5])
    order = draws.pick("order", ["grid", "down", "across", "grouped"])
    kernel.grid[:2] = (m.count, n.count) if order == "grid" else (m.count * n.count, 1)
    kernel.emit("p, down, across = tl.program_id(0), tl.cdiv(M, BM), tl.cdiv(N, BN)")
    places = {"grid": "p, tl.program_id(1)", "down": "p % down, p // down", "across": "p // across, p % across"}
    kernel.emit(f"i, j = {places.get(order, 'tl.swizzle2d(p // across, p % across, down, across, 2)')}")
    kernel.emit("m0, n0 = i * BM, j * BN")
    if draws.chance("early return", 0.2):
        kernel.leave_if("(i + j) % 3 == 1")
    rights = ["b", "g"] if draws.chance("gated", 0.15) else ["b"]
    kernel.input("a", dtype, m.count * m.block * k.count * k.block, -2, 2)
    kernel.emit(*(f"{name}_sums = tl.zeros((BM, BN), {total})" for name in rights))
    with kernel.loop("k0", "0", draws.pick("end", ["K"] * 4 + ["tl.minimum(m0, K)", "tl.minimum(n0 + BK, K)"]), "BK"):
        kernel.emit(f"x = {_load(kernel, 'a', (m, 'm0'), (k, 'k0'), by_rows=not draws.chance('a is turned', 0.2))}")
        for name in rights:
            kernel.input(name, dtype, n.count * n.block * k.count * k.block, -2, 2)
            right = _load(kernel, name, (k, "k0"), (n, "n0"), by_rows=draws.chance(f"{name} lies in rows", 0.5))
            kernel.emit(f"{name}_sums = tl.dot(x, {right}, {name}_sums)")
    kernel.emit(f"acc = {' - '.join(f'{name}_sums' for name in rights)}")
    if draws.chance("bias", 0.3):
        kernel.emit(f"acc += {load_vector(kernel, 'bias', total, n, 'n0')}[None, :]")
    result = WritingCursor(Matrix(kernel, "c", total, (m, n), 1).writes(), ("m0", "n0"))
    # A program that runs twice adds twice.
    result.store(f"acc + {result.load()}" if draws.chance("adds to c", 0.5) else "acc")
