"""A mixture of experts: each tile of sorted tokens is multiplied by the weights that a table names."""

from __future__ import annotations

import random

from dtypes import BF16, E4M3, F16, F32, I32, I64
from kernel import Kernel
from matrix import Cursor, Matrix, draw_axis, load_vector


def experts(kernel: Kernel) -> None:
    draws = kernel.draws
    kernel.warps = [4, 4, 4, 8, 8, 2]
    dtype = draws.pick("dtype", [F16, F16, BF16, E4M3])
    m = draw_axis(kernel, "M", [64, 16, 64, 128], [1, 2, 3] + [150] * kernel.fills_a_chip)
    n = draw_axis(kernel, "N", [64, 32, 128], [1, 2])
    k = draw_axis(kernel, "K", [64, 32, 128], [1, 2, 3, 5])
    count, choices = draws.pick("experts", [2, 3, 5]), draws.pick("experts of a token", [1, 1, 2])

    # An entry of M or more is padding, and a last tile lies past the count of entries.
    order = list(range(m.count * m.block))
    if draws.chance("shuffled", 0.8):
        random.Random(draws.seed).shuffle(order)
    kernel.grid[:2] = m.count + 1, n.count
    kernel.emit("tile = tl.program_id(0)", "n0 = tl.program_id(1) * BN")
    kernel.leave_if(f"tile * BM >= tl.load({kernel.table('entries', I32, [len(order)])})")
    index_type = draws.pick("index type", [I32, I32, I64])
    kernel.emit(f"token = tl.load({kernel.table('order', index_type, order)} + tile * BM + tl.arange(0, BM))")
    absent = draws.chance("an expert is absent", 0.3)
    kernel.emit(f"batch = tl.load({kernel.input('chosen', I32, m.count, -absent, count - 1)} + tile)")
    kernel.emit("live = token < M", "cols = n0 + tl.arange(0, BN)")
    kernel.output("out", result_type := draws.pick("out dtype", [F32, F16, BF16]), m.size * n.size)
    store = "tl.store(out + token[:, None] * N + cols[None, :], {}, mask=live[:, None] & (cols[None, :] < N))"
    if absent:
        kernel.leave_if("batch == -1", store.format(f"tl.zeros((BM, BN), {result_type})"))

    kernel.input("x", dtype, m.size * k.size, -2, 2)
    kernel.emit(f"x_at = x + {'token' if choices == 1 else '(token // 2)'}[:, None] * K + tl.arange(0, BK)[None, :]")
    weights = Cursor(Matrix(kernel, "b", dtype, (k, n), count).reads(-2, 2), ("0", "n0"), 0)
    kernel.emit("acc = tl.zeros((BM, BN), tl.float32)")
    with kernel.loop("k0", "0", "K", "BK"):
        kernel.emit("a = tl.load(x_at, mask=live[:, None] & (tl.arange(0, BK)[None, :] < K - k0), other=0.0)")
        product = f"tl.dot(a, {weights.load('k0')})"
        if draws.chance("scaled", 0.6 if dtype == E4M3 else 0.1):
            scales = f"{kernel.input('scales', F32, m.size * k.count, -2, 2)} + token * {k.count} + k0 // BK"
            product += f" * tl.load({scales}, mask=live, other=0.0)[:, None]"
        kernel.emit(f"acc += {product}", "x_at += BK")
        weights.advance()
    if draws.chance("routed weight", 0.4):
        kernel.emit(f"acc *= tl.load({kernel.input('gates', F32, m.size, -2, 2)} + token, mask=live)[:, None]")
    if draws.chance("bias", 0.2):
        kernel.emit(f"acc += {load_vector(kernel, 'bias', F32, n, 'n0')}[None, :]")
    kernel.emit(store.format(f"acc.to({result_type})"))
