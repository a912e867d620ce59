"""Memory-bound kernels whose rows start and end anywhere, as softmax's do over a vocabulary of 50,257."""

from __future__ import annotations

from dtypes import BF16, F16, F32, F64, I8, I32, I64, U8
from kernel import Kernel, cdiv


class Lines:
    """Programs own `height` rows each, and go along them in tiles of `block` elements."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel, draws = kernel, kernel.draws
        self.height = draws.pick("height", [0, 0, 0, 0, 1, 2, 8])
        self.block = draws.pick("block", [1024, 32, 256, 512, 2048, 4096]) // max(self.height, 1)
        self.tiles = draws.pick("tiles", [1, 1, 1, 2, 3, 5])
        short = draws.pick("falls short", [1, 0, 2, 3, 4, 7, 8, 13, 24, self.block // 2 + 1, self.block - 3])
        self.length = max(self.tiles * self.block - short, 1)
        self.rows = draws.pick("rows", [3, 1, 5, 9] + [600] * kernel.fills_a_chip)
        self.is_packed = not self.height and draws.chance("packed", 0.2)
        kernel.constant("BLOCK", self.block)
        kernel.grid[0] = cdiv(self.rows, max(self.height, 1))
        row = "tl.program_id(0)" + draws.pick("row type", ["", "", ".to(tl.int64)"])
        self.inside = ""
        if self.height:
            row = f"({row} * {self.height} + tl.arange(0, {self.height}))[:, None]"
            self.inside = f" & (row < {kernel.size('M', self.rows)})"
        kernel.emit(f"row = {row}")
        if self.is_packed:
            kernel.load_span("N", "row", kernel.draw_lengths("N", self.rows, self.length, self.block, may_be_zero=True))
        else:
            kernel.size("N", self.length)

    def start(self, name: str) -> tuple[str, int]:
        """The pointer to an array's row, and the array's size."""
        kernel, draws = self.kernel, self.kernel.draws
        shift = draws.pick(f"{name} shift", [0] * 7 + [1, 6])
        base = f"{name} + {kernel.size(f'{name}_shift', shift)}" if shift else name
        if self.is_packed:
            return f"{base} + N_begin", shift + self.rows * self.length
        padding = draws.pick(f"{name} padding", [None] * 4 + [0, 0, 1, 8, -self.length % 16])
        pitch = "N" if padding is None else kernel.size(f"{name}_pitch", self.length + padding)
        return f"{base} + row * {pitch}", shift + self.rows * self.length + (self.rows - 1) * (padding or 0)

    def columns(self, first: str) -> None:
        self.kernel.emit(f"cols = ({first} + tl.arange(0, BLOCK)){'[None, :]' * bool(self.height)}")
        self.kernel.emit(f"inside = (cols < N){self.inside}")


def _reduce(lines: Lines, dtype: str) -> str:
    """A statement that takes `value` into `stat`."""
    along = "1, keep_dims=True" if lines.height else "0"
    ways = [
        "stat += tl.sum(value, {0})",
        "stat = tl.maximum(stat, tl.max(value, {0}))",
        "stat += tl.sum(tl.where(inside, value * (cols % 5), 0), {0}).to({1})",
        "stat += tl.argmax(value, {0})",
        "stat += 1",
    ]
    return lines.kernel.draws.pick("reduction", ways).format(along, dtype)


def lines(kernel: Kernel) -> None:
    draws, rows = kernel.draws, Lines(kernel)
    dtype = draws.pick("dtype", [F16, F16, BF16, F32, F32, I32, I8, U8, I64, F64])
    work = F32 if dtype.is_float else I32
    result_type = draws.pick("y dtype", [dtype, dtype, dtype, work])
    y, size = rows.start("y")
    kernel.output("y", result_type, size)
    x = y
    if not draws.chance("in place", 0.2):
        x, size = rows.start("x")
        kernel.input("x", dtype, size, -9, 9)
    load = f"value = tl.load({x} + cols, mask=inside, other={draws.pick('other', [0, 0, 3])}).to({work})"

    def finish() -> None:
        if draws.chance("weights", 0.4):
            weights = kernel.input("weights", dtype, rows.length, -2, 2)
            kernel.emit(f"value *= tl.load({weights} + cols, mask=cols < N, other=0).to({work})")
        if draws.chance("residual", 0.3):
            residual, size = rows.start("residual")
            kernel.input("residual", dtype, size, -9, 9)
            kernel.emit(f"value += tl.load({residual} + cols, mask=inside, other=1).to({work})")
        if draws.chance("scan", 0.15):
            kernel.emit(f"value = tl.cumsum(value, {int(bool(rows.height))})")
        if draws.chance("label", 0.25):
            kernel.emit(f"value = tl.where(cols == {kernel.scalar('label', rows.length // 3)}, value - 5, value)")
        kernel.emit(f"tl.store({y} + cols, (value + stat).to({result_type}), mask=inside)")

    kernel.emit(f"stat = tl.zeros({(rows.height, 1) if rows.height else ()}, {work})")
    if rows.tiles == 1 and not draws.chance("loops anyway", 0.2):
        rows.columns("0")
        kernel.emit(load, _reduce(rows, str(work)))
        finish()
        return
    if draws.chance("first pass", 0.7):
        with kernel.loop("at", "0", "N", "BLOCK"):
            rows.columns("at")
            kernel.emit(load, _reduce(rows, str(work)))
    with kernel.loop("at", "0", "N", "BLOCK"):
        rows.columns("at")
        kernel.emit(load)
        finish()
