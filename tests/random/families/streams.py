"""Passes over long rows that start and end anywhere, with loads and stores that may meet."""

from __future__ import annotations

from dtypes import BF16, F16, F32, I8, I32
from kernel import Kernel, cdiv

USES = [
    "total += tl.sum(tile)",
    "state += tile",
    "state = tl.maximum(state, tile)",
    "total = tl.maximum(total, tl.max(tile))",
    "total += tl.argmax(tile, 0)",
    "state += tl.where(cols % 3 == 1, tile, 1)",
    "state += tile * tl.load(scales + row + start // B)",
    "state = tl.cumsum(tile, 0)",
]
OTHERS = ["", ", other=0", ", other=-5"]


def write_step(kernel: Kernel, arrays: list[str], mask: str) -> None:
    """Loads the tile at `cols` from one array, and may store to another, to the same or to the next tile."""
    draws = kernel.draws
    source = draws.pick("source", [arrays[0], *arrays])
    kernel.emit(f"tile = tl.load({source} + cols, {mask}{draws.pick('other', OTHERS)}).to(tl.float32)")
    kernel.emit(draws.pick("use", USES))
    target = draws.pick("target", [None, None, source, *arrays[1:]])
    if target and draws.chance("stores ahead", 0.15):
        kernel.emit(f"tl.store({target} + cols + B, tile, cols + B < N)")
    elif target:
        kernel.emit(f"tl.store({target} + cols, (tile + state + total).to(tl.int32) % 8, {mask})")


def streams(kernel: Kernel) -> None:
    draws = kernel.draws
    kernel.warps = [1, 1, 2, 4]
    block = draws.pick("block", [256, 32, 128, 512, 1024])
    tiles = draws.pick("tiles", [1, 2, 3, 5, 11, 19] if block <= 256 else [1, 2, 3, 5])
    length = tiles * block - draws.pick("cut", [0, 0, 16, 1, 3, 7, block - 1, block - 5])
    stride = length + draws.pick("padding", [0, 0, 1, 2, -length % 16])
    kernel.grid[0] = draws.pick("rows", [1, 3, 9])
    kernel.constant("B", block)
    kernel.size("N", length)
    kernel.size("stride", stride)
    kernel.input("scales", F32, kernel.grid[0] + tiles, -2, 2)
    kernel.output("totals", F32, kernel.grid[0])
    kernel.emit(f"row = tl.program_id(0){draws.pick('index', ['', '.to(tl.int64)'])}")

    dtype, skip = draws.pick("dtype", [F32, BF16, F16, I8]), draws.pick("skip", [0, 0, 0, 1, 3, 6])
    arrays = ["x", "y", "z"]
    for name in arrays:
        own_skip = draws.pick("own skip", [skip] * 7 + [2])
        own_dtype = draws.pick("own dtype", [dtype] * 5 + [F32, F16, I32])
        kernel.output(name, own_dtype, own_skip + kernel.grid[0] * stride)
        kernel.emit(f"{name} += row * stride" + (f" + {kernel.scalar(f'{name}_skip', own_skip)}" if own_skip else ""))

    kernel.emit("total = 0.0", "state = tl.zeros((B,), tl.float32)")
    mask = draws.pick(
        "mask", ["cols < N", "N > cols", "cols <= N - 1", "(cols < N) & (row >= 0)", "(cols < N) & (cols > 4)"]
    )
    has_loops = draws.chance("loops", 0.65)
    for _ in range(draws.pick("passes", [1, 2, 2, 3])):
        if not has_loops or draws.chance("straight", 0.1):
            for tile in range(min(cdiv(length, block), 2)):
                kernel.emit(f"start = {tile * block}", "cols = start + tl.arange(0, B)")
                write_step(kernel, arrays, mask)
            continue
        with kernel.block(f"for start in {kernel.loop_range('0', draws.pick('end', ['N'] * 7 + ['N - B']), 'B')}"):
            kernel.emit("cols = start + tl.arange(0, B)")
            for _ in range(draws.pick("steps", [1, 1, 2])):
                write_step(kernel, arrays, mask)
    kernel.emit("tl.store(totals + row, total + tl.sum(state))")
