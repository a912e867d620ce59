"""Products with block scales, which lie in rows, in columns, or in the blocks that tensor memory takes."""

from __future__ import annotations

from dtypes import E4M3, E5M2, F32, U8
from kernel import Kernel
from matrix import Axis, Matrix, WritingCursor, draw_axis, load_vector

FORMATS = {"e4m3": E4M3, "e5m2": E5M2, "e2m1": U8}


def _load_factor(kernel: Kernel, name: str, form: str, side: Axis, depth: Axis) -> str:
    """With the depth as its last axis."""
    dtype, pack = FORMATS[form], 2 if form == "e2m1" else 1
    kernel.input(name, dtype, side.count * side.block * depth.size // pack, -2, 255 if dtype == U8 else 2)
    lines, steps = side.indices(f"{side.name.lower()}0"), f"(step * (BK // {pack}) + tl.arange(0, BK // {pack}))"
    base = f"{name}.to(tl.pointer_type(tl.uint8))" if kernel.draws.chance(f"{name} is bytes", 0.2) else name
    mask = f", mask={lines}[:, None] < {side.name}, other=0.0" * kernel.draws.chance(f"{name} is masked", 0.5)
    if kernel.draws.chance(f"{name} lies across the depth", 0.25):
        pitch = kernel.size(f"{name}_pitch", side.count * side.block)
        return f"tl.load({base} + {lines}[:, None] + {steps}[None, :] * {pitch}{mask})"
    pitch = kernel.size(f"{name}_pitch", depth.size // pack)
    return f"tl.load({base} + {lines}[:, None] * {pitch} + {steps}[None, :]{mask})"


def _load_scales(kernel: Kernel, name: str, run: int, side: Axis, depth: Axis) -> str:
    count, start = depth.block // run, f"{side.name.lower()}0"
    total = max(depth.count, 1) * count
    if run == 16:
        kernel.input(name, E4M3, side.count * side.block * total, 0, 3)
    else:
        kernel.input(name, U8, side.count * side.block * total, 126, 128)
    ways = ["rows", "rows", "padded", "columns", "fixed"] + ["none"] * (run == 32)
    way = kernel.draws.pick(f"{name} order", ways + ["blocks"] * 8 * (side.block >= 128 and count >= 4))
    lines, steps = side.indices(start), f"(step * {count} + tl.arange(0, {count}))"
    if way == "none":
        return "None"
    if way == "columns":
        return f"tl.load({name} + {lines}[:, None] + {steps}[None, :] * {side.count * side.block})"
    if way == "fixed":
        kernel.emit(f"{name}_tile = tl.load({name} + {lines}[:, None] * {total} + tl.arange(0, {count})[None, :])")
        return f"{name}_tile"
    if way != "blocks":
        mask = f", mask={lines}[:, None] < {side.name}, other=1.0" * (way == "padded")
        return f"tl.load({name} + {lines}[:, None] * {kernel.size(f'{name}_pitch', total)} + {steps}[None, :]{mask})"
    down, across, width = side.block // 128, count // 4, kernel.draws.pick(f"{name} line", [256, 16, 512, 128])
    parts = across * 512 // width
    at = f"({start} // 128 + tl.arange(0, {down}))[:, None, None] * {kernel.size(f'{name}_pitch', total * 128)}"
    at += f" + (step * {parts} + tl.arange(0, {parts}))[None, :, None] * {width} + tl.arange(0, {width})[None, None, :]"
    blocks = f"tl.load({name} + {at}).reshape({down}, {across}, 32, 4, 4)"
    return f"{blocks}.trans(0, 3, 2, 1, 4).reshape({side.block}, {count})"


def scaled(kernel: Kernel) -> None:
    draws = kernel.draws
    kernel.warps, kernel.favoured = [4, 4, 4, 8, 8], {"pairs": "1", "launch_control": "1"}
    left, right, run = draws.pick(
        "formats",
        [("e4m3", "e4m3", 32), ("e2m1", "e2m1", 32), ("e2m1", "e2m1", 16), ("e5m2", "e4m3", 32)] * 2
        + [("e4m3", "e2m1", 32), ("e2m1", "e5m2", 32)],
    )
    m = draw_axis(kernel, "M", [128] * 6 + [256, 64], [1, 2, 3])
    n = draw_axis(kernel, "N", [128] * 4 + [16, 32, 64, 256], [1, 1, 2])
    block = kernel.constant("BK", depth := draws.pick("BK", [128, 128, 64, 256]))
    k = Axis("K", depth * draws.pick("steps", [1, 2, 3, 5]), depth)
    kernel.grid[:2] = m.count, n.count
    kernel.emit("m0 = tl.program_id(0) * BM", "n0 = tl.program_id(1) * BN", "acc = tl.zeros((BM, BN), tl.float32)")
    a_scale, b_scale = _load_scales(kernel, "sa", run, m, k), _load_scales(kernel, "sb", run, n, k)
    with kernel.loop("step", "0", f"{kernel.size('K', k.size)} // {block}", "1"):
        kernel.emit(f"x = {_load_factor(kernel, 'a', left, m, k)}", f"y = {_load_factor(kernel, 'b', right, n, k)}")
        product = f"tl.dot_scaled(x, {a_scale}, '{left}', y.T, {b_scale}, '{right}'"
        updates = [f"acc = {product}, acc)"] * 4 + [f"acc += {product})", f"acc = {product}, -acc)"]
        kernel.emit(draws.pick("update", updates))
        if draws.chance("twice", 0.1):
            kernel.emit(draws.pick("update", updates))
    if draws.chance("bias", 0.2):
        kernel.emit(f"acc += {load_vector(kernel, 'bias', F32, n, 'n0')}[None, :]")
    WritingCursor(Matrix(kernel, "c", F32, (m, n), 1).writes(), ("m0", "n0")).store("acc")
