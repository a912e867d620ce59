"""Inline PTX that mixes the elements of a pack, which must be a run along the last axis in every layout."""

from __future__ import annotations

from dtypes import I16, I32, U8
from kernel import Kernel
from matrix import Cursor, Matrix, WritingCursor, draw_axis

# The element type, the pack, the assembly and its constraints.
SHUFFLES = [
    (U8, 4, "prmt.b32 $0, $1, 0, 0x0123;", "=r,r"),
    (U8, 8, "{ .reg .b32 t; prmt.b32 t, $2, $3, 0x1357; prmt.b32 $1, $2, $3, 0x0246; mov.b32 $0, t; }", "=r,=r,r,r"),
    (I16, 2, "prmt.b32 $0, $1, 0, 0x1032;", "=r,r"),
    (I32, 2, "{ .reg .b32 t; sub.s32 t, $2, $3; add.s32 $1, $2, $3; mov.b32 $0, t; }", "=r,=r,r,r"),
]


def packs(kernel: Kernel) -> None:
    draws = kernel.draws
    dtype, pack, text, constraints = draws.pick("shuffle", SHUFFLES)
    m, n = draw_axis(kernel, "M", [16, 1, 4, 32, 64], [1, 2]), draw_axis(kernel, "N", [16, 8, 32, 64, 128], [1, 2])
    source, result = Matrix(kernel, "x", dtype, (m, n)).reads(-9, 9), Matrix(kernel, "y", I32, (m, n)).writes()
    kernel.grid[:2] = m.count, n.count
    kernel.emit("m0, n0 = tl.program_id(0) * BM, tl.program_id(1) * BN")
    kernel.emit(f"tile = {Cursor(source, ('m0', 'n0')).load()}")
    turn = ".T" if m.block >= pack and draws.chance("transposed", 0.3) else ""
    kernel.emit(
        f"tile = tl.inline_asm_elementwise('{text}', '{constraints}', [tile{turn}], {dtype}, True, {pack}){turn}"
    )
    uses = ["tile", "tl.cumsum(tile.to(tl.int32), 0)", "tile + tl.sum(tile.to(tl.int32), 0)[None, :]"]
    if min(m.block, n.block) >= 16:
        uses.append(
            "tl.dot((tile & 7).to(tl.float16), (tl.arange(0, BN)[:, None] % 5 == tl.arange(0, BN) % 3).to(tl.float16))"
        )
    WritingCursor(result, ("m0", "n0")).store(draws.pick("use", uses))
