"""Arrays of whole square tiles and loops over them, for the families that test order and not addresses."""

from __future__ import annotations

from collections.abc import Callable

from dtypes import BF16, F16, F32, DType
from kernel import Kernel


def draw_tiles(kernel: Kernel) -> tuple[int, DType]:
    """Sets `B`, the side, and `o`, the offsets within a tile. Gives the side and a type for operands."""
    side = kernel.draws.pick("side", [16, 32, 64, 64, *[128] * kernel.fills_a_chip])
    kernel.warps = [4, 4, 4, 8] + [1, 2] * (side < 64)
    kernel.constant("B", side)
    kernel.emit("o = tl.arange(0, B)[:, None] * B + tl.arange(0, B)[None, :]")
    return side, kernel.draws.pick("operand type", [F16, F16, BF16, *[F32] * (side < 64)])


class Tiles:
    """An array that the kernel has already declared, as a stack of `count` tiles."""

    def __init__(self, kernel: Kernel, name: str, dtype: DType, count: int) -> None:
        self.kernel, self.name, self.dtype, self.count = kernel, name, dtype, count
        self.style = kernel.draws.pick(f"{name} style", ["pointers"] * 3 + ["block", "descriptor"])

    def _descriptor(self) -> str:
        return f"tl.make_tensor_descriptor({self.name}, [{self.count} * B, B], [B, 1], [B, B])"

    def pointers(self, index: str) -> str:
        return f"{self.name} + ({index}) * B * B + o"

    def _place(self, index: str) -> str:
        if self.style == "block":
            return f"tl.make_block_ptr({self.name}, ({self.count} * B, B), (B, 1), (({index}) * B, 0), (B, B), (1, 0))"
        return self.pointers(index)

    def load(self, index: str, *, volatile: bool = False) -> str:
        if volatile:
            return f"tl.load({self.pointers(index)}, volatile=True)"
        if self.style == "descriptor":
            return f"{self._descriptor()}.load([({index}) * B, 0])"
        return f"tl.load({self._place(index)})"

    def store(self, index: str, value: str) -> None:
        value = f"({value}).to({self.dtype})"
        if self.style == "descriptor":
            self.kernel.emit(f"{self._descriptor()}.store([({index}) * B, 0], {value})")
        else:
            self.kernel.emit(f"tl.store({self._place(index)}, {value})")


def input_tiles(kernel: Kernel, name: str, dtype: DType, side: int, count: int) -> Tiles:
    return Tiles(kernel, kernel.input(name, dtype, count * side * side, -2, 2), dtype, count)


def output_tiles(kernel: Kernel, name: str, dtype: DType, side: int, count: int) -> Tiles:
    return Tiles(kernel, kernel.output(name, dtype, count * side * side), dtype, count)


def small(value: str) -> str:
    """Brings a result back into the range of the operands."""
    return f"(({value}).to(tl.int32) & 3)"


def accumulate(
    kernel: Kernel, name: str, tile: str, weights: Tiles, steps: str, before_step: Callable[[], None] = lambda: None
) -> None:
    """Sets `name` to a sum, usually of products, over the tiles that `tile` loads for each `k`."""
    product = f"tl.dot(tile, {weights.load('k')}, {name})"
    reductions = [f"{name} + tile", f"{name} + tl.sum(tile.to(tl.float32), 1)[:, None]"]
    step = kernel.draws.pick("step", [*reductions, *[product] * 4, f"tl.dot({weights.load('k')}, tile, {name})"])
    kernel.emit(f"{name} = tl.zeros((B, B), tl.float32)")
    with kernel.loop("k", "0", steps, "1"):
        before_step()
        kernel.emit(f"tile = {tile}", f"{name} = {step}")
