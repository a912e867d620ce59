"""Memory-bound loops along rows, as in norms and scans: a pass that reduces, then one that stores."""

from __future__ import annotations

from dtypes import BF16, F16, F32, I32
from kernel import Kernel
from matrix import Cursor, Matrix, WritingCursor, batch_vector, draw_axis, draw_batches, load_vector, store_vector

REDUCTIONS = [
    ("stat += tl.sum(tile, 1)", None),
    ("partial += tile * tile", "stat = tl.sum(partial, 1)"),
    ("stat = tl.maximum(stat, tl.max(tile, 1))", None),
    ("stat += tl.argmax(tile, 1)", None),
]


def rows(kernel: Kernel) -> None:
    draws = kernel.draws
    m = draw_axis(kernel, "M", [16, 1, 2, 4, 32, 64], [1, 2, 3])
    n = draw_axis(kernel, "N", [side for side in (16, 32, 64, 256, 1024) if side * m.block <= 4096], [1, 2, 3, 5, 0])
    batches = draw_batches(kernel, m, n, sequences=[n])
    dtype = draws.pick("dtype", [F32, F16, BF16, I32])
    source, result = (Matrix(kernel, name, dtype, (m, n), batches) for name in ("x", "y"))
    result.writes()
    in_place = draws.chance("in place", 0.2)
    source = result if in_place else source.reads(-9, 9)

    kernel.grid[0] = m.count
    kernel.emit("m0 = tl.program_id(0) * BM", "stat = tl.zeros((BM,), tl.float32)")
    kernel.emit("partial = tl.zeros((BM, BN), tl.float32)")
    each, last = draws.pick("reduction", REDUCTIONS)
    cursor = (WritingCursor if in_place else Cursor)(source, ("m0", "0"), 1)
    with kernel.loop("n0", "0", "N", "BN"):
        kernel.emit(f"tile = {cursor.load('n0')}.to(tl.float32)", each)
        cursor.advance()
    kernel.emit(*filter(None, [last]))
    kernel.output("stats", F32, batches * m.size)
    store_vector(kernel, batch_vector("stats", m, batches), m, "m0", "stat")
    if in_place:
        kernel.emit("tl.debug_barrier()")

    out = WritingCursor(result, ("m0", "0"), 1)
    cursor = out if in_place else Cursor(source, ("m0", "0"), 1)
    with kernel.loop("n0", "0", "N", "BN"):
        kernel.emit(f"value = {cursor.load('n0')}.to(tl.float32)")
        if draws.chance("weights", 0.5):
            kernel.emit(f"value *= {load_vector(kernel, 'weights', dtype, n, 'n0')}[None, :]")
        if draws.chance("scan", 0.3):
            kernel.emit("sums = tl.cumsum(value, 1)", "stat += tl.sum(value, 1)", "value = sums")
        out.store("value + stat[:, None]", "n0")
        for moved in dict.fromkeys([out, cursor]):
            moved.advance()
