"""Tiled matrix products. Operands are small whole numbers, so every order of summing is exact."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from dtypes import BF16, E4M3, E5M2, F16, F32, F64, I8, I32, U8
from kernel import Kernel
from matrix import Axis, Cursor, Matrix, WritingCursor, draw_axis, draw_batches, load_vector, store_vector

T = TypeVar("T")


class Operand:
    """One side of a dot: loaded as it is or transposed, and perhaps dequantized."""

    def __init__(self, product: Product, name: str, axes: tuple[Axis, Axis]) -> None:
        self.kernel = kernel = product.kernel
        self.name, self.dtype, self.axes = name, product.dtype, axes
        self.depth = axes.index(product.k)
        self.is_turned = kernel.draws.chance(f"{name} is transposed", 0.2)
        has_room = self.dtype in (F16, BF16) and product.bound > 1
        ways = ["plain"] * 14 + ["widened", "nibbles", "scaled", "clamped"] * has_room
        self.way = kernel.draws.pick(f"{name} preparation", ways)
        stored = self.dtype
        if self.way == "widened":
            stored = kernel.draws.pick(f"{name} stored as", [I8, F32, E5M2])
        self.matrix = Matrix(
            kernel, name, U8 if self.way == "nibbles" else stored, self._stored(axes), product.batches
        ).reads(-product.bound, 255 if self.way == "nibbles" else product.bound)

    def _stored(self, pair: tuple[T, T]) -> tuple[T, T]:
        return (pair[1], pair[0]) if self.is_turned else pair

    def start(self, outer: str, first: str) -> None:
        starts = (outer, first) if self.depth == 1 else (first, outer)
        self.cursor = Cursor(self.matrix, self._stored(starts), self.depth ^ self.is_turned)

    def load(self, position: str) -> str:
        tile = f"{self.name}_tile"
        value = self.cursor.load(position) + (".T" if self.is_turned else "")
        if self.way == "nibbles":
            value = f"(({value} >> 4) & 3).to({self.dtype}) * -1.0"
        elif self.way == "scaled":
            scale = load_vector(self.kernel, f"{self.name}_scale", self.dtype, self.axes[self.depth], position, 1)
            value += f" * {scale}{'[None, :]' if self.depth else '[:, None]'}"
        elif self.way == "clamped":
            value = f"tl.maximum({value}, -1.0)"
        self.kernel.emit(f"{tile} = {value}" if self.way == "plain" else f"{tile} = ({value}).to({self.dtype})")
        return tile


class Product:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.draws = draws = kernel.draws
        kernel.warps = [4] * 7 + [8] * 6 + [2, 1, 16]
        self.dtype = draws.pick("dtype", [F16] * 6 + [BF16] * 3 + [F32, F32, I8, I8, E4M3, E4M3, E5M2, F64])
        self.sum_type = {I8: I32, F64: F64}.get(self.dtype, F32)
        self.dot_options = ""
        if self.dtype == F32:
            precision = draws.pick("precision", ["tf32", "tf32", "ieee", "tf32x3"])
            self.dot_options = f", input_precision='{precision}'"
        elif self.dtype == F16 and draws.chance("sums in halves", 0.08):
            self.sum_type = F16
        # Wide types may multiply without matrix instructions, which is slow to compile.
        sides = [64, 16, 32, 64, 64, 64, 128, 128, 128, 8] if self.dtype.bits < 32 else [16, 32, 64]
        self.m = draw_axis(kernel, "M", sides, [1, 1, 2, 2, 3, 5])
        self.n = draw_axis(kernel, "N", sides + [256] * (self.dtype.bits < 32), [1, 1, 2, 3])
        depths = {8: [32, 64, 128], 16: [32, 16, 64, 64, 128]}.get(self.dtype.bits, [16, 32])
        self.k = draw_axis(kernel, "K", depths, [1, 2, 2, 3, 3, 4, 5, 5, 7, 0])
        self.bound = 1 if self.sum_type == F16 else 2
        if self.m.block * self.n.block > 8192:
            kernel.warps = [8, 4] if self.m.block * self.n.block < 32768 else [8]
        self.batches = draw_batches(kernel, self.m, self.n, self.k, sequences=[self.m, self.k])
        self.splits = 1

    @contextmanager
    def each_tile(self) -> Iterator[None]:
        """Sets `m0` and `n0`, by one of the usual ways to share tiles among programs."""
        kernel, tiles = self.kernel, self.m.count * self.n.count
        way = self.draws.pick("schedule", ["grid", "grid", "flat", "grouped", "persistent", "split"])
        if way == "grid":
            kernel.grid[:2] = self.m.count, self.n.count
            kernel.emit("m0 = tl.program_id(0) * BM", "n0 = tl.program_id(1) * BN")
            if self.draws.chance("early return", 0.6 if self.m.lengths else 0.15):
                kernel.grid[0] += 1
                kernel.leave_if("m0 >= M")
            yield
            return
        kernel.grid[0] = tiles
        kernel.emit("across = tl.cdiv(N, BN)", "down = tl.cdiv(M, BM)")
        origin = ["m0 = tile // across * BM", "n0 = tile % across * BN"]
        if way == "persistent":
            kernel.grid[0] = self.draws.pick("programs", [1, 2, 3])
            with kernel.block("for tile in range(tl.program_id(0), down * across, tl.num_programs(0))"):
                kernel.emit(*origin)
                yield
            return
        if way == "grouped":
            origin = ["m0, n0 = tl.swizzle2d(tile // across, tile % across, down, across, 2)", "m0 *= BM", "n0 *= BN"]
        if way == "split":
            self.splits = kernel.grid[1] = 2
        kernel.emit("tile = tl.program_id(0)")
        if self.m.lengths:
            kernel.leave_if("tile >= down * across")
        kernel.emit(*origin)
        yield

    def _bounds(self) -> tuple[str, str]:
        if self.splits > 1:
            self.kernel.emit("share = tl.cdiv(K, 2 * BK) * BK", "k0 = tl.program_id(1) * share")
            return "k0", "tl.minimum(k0 + share, K)"
        way = self.draws.pick("bounds", ["whole"] * 8 + ["lower", "upper", "loaded"])
        if way == "upper":
            self.kernel.emit("k0 = m0 // BK * BK")
            return "k0", "K"
        if way == "loaded":
            limits = self.kernel.input("limits", I32, self.m.count, 0, self.k.size)
            return "0", f"tl.load({limits} + m0 // BM)"
        return "0", "K" if way == "whole" else "tl.minimum(m0 + BM, K)"

    @contextmanager
    def _each_step(self, first: str, end: str) -> Iterator[str]:
        kernel = self.kernel
        way = self.draws.pick("loop", ["elements"] * 5 + ["tiles"] * 5 * (first == "0") + ["while"])
        if way == "while":
            kernel.emit(f"at = {first}")
            with kernel.block(f"while at < {end}"):
                yield "at"
                kernel.emit("at += BK")
        elif way == "tiles":
            with kernel.block(f"for k in {kernel.loop_range('0', f'tl.cdiv({end}, BK)')}"):
                yield "k * BK"
        else:
            with kernel.block(f"for k in {kernel.loop_range(first, end, 'BK')}"):
                yield "k"

    def _block_scale(self, name: str, axis: Axis, position: str) -> str:
        """A scale for each step along K, and for each line or each group of lines."""
        indices = axis.indices(f"{axis.name.lower()}0")
        group = self.draws.pick(f"{name} group", [1, 1, 32, 128])
        self.kernel.input(name, self.sum_type, axis.size * self.k.count, -1, 1)
        at = f"{indices} // {group} * {self.kernel.size('steps', self.k.count)} + {position} // BK"
        return f"tl.load({name} + {at}, mask={indices} < {axis.name}, other=0)"

    def _multiply(self, total: str, lhs: str, rhs: str, position: str) -> None:
        options = self.dot_options + (f", out_dtype={self.sum_type}" if self.sum_type != F32 else "")
        ways = ["fused"] * 6 + ["added"] * 4 + ["scaled", "negated", "sometimes"]
        way = self.draws.pick("update", ways + ["block scaled"] * (5 if self.dtype.bits == 8 else 1))
        fused = f"{total} = tl.dot({lhs}, {rhs}, {total}{options})"
        if way == "added":
            self.kernel.emit(f"{total} += tl.dot({lhs}, {rhs}{options})")
        elif way == "scaled":
            scales = self.kernel.input(f"{rhs}_scales", self.sum_type, self.k.count, -2, 2)
            self.kernel.emit(f"{total} += tl.dot({lhs}, {rhs}{options}) * tl.load({scales} + {position} // BK)")
        elif way == "block scaled":
            rows, columns = (self._block_scale(f"{rhs}_{axis.name}", axis, position) for axis in (self.m, self.n))
            self.kernel.emit(f"{total} += tl.dot({lhs}, {rhs}{options}) * {rows}[:, None] * {columns}[None, :]")
        elif way == "sometimes":
            with self.kernel.block(f"if {position} // BK % 3 != 1"):
                self.kernel.emit(fused)
        else:
            self.kernel.emit(*[f"{total} = -{total}"] * (way == "negated"), fused)

    def accumulate(self, suffix: str, totals: list[str]) -> None:
        """One loop along K. Each total has a right operand of its own."""
        lhs = Operand(self, f"a{suffix}", (self.m, self.k))
        rights = [Operand(self, f"{name}{suffix}", (self.k, self.n)) for name, _ in zip("bg", totals, strict=False)]
        first, end = self._bounds()
        lhs.start("m0", first)
        for rhs in rights:
            rhs.start("n0", first)
        with self._each_step(first, end) as position:
            left = lhs.load(position)
            for total, rhs in zip(totals, rights, strict=True):
                self._multiply(total, left, rhs.load(position), position)
            if self.draws.chance("sums the left operand", 0.08):
                self.kernel.emit(f"acc += tl.sum({left}.to({self.sum_type}), 1)[:, None]")
            for operand in (lhs, *rights):
                operand.cursor.advance()

    def _adjust(self) -> None:
        kernel, draws = self.kernel, self.draws
        if draws.chance("bias", 0.3):
            kernel.emit(f"acc += {load_vector(kernel, 'bias', self.sum_type, self.n, 'n0')}[None, :]")
        if draws.chance("row scale", 0.15):
            kernel.emit(f"acc *= {load_vector(kernel, 'scale', self.sum_type, self.m, 'm0')}[:, None]")
        if draws.chance("activation", 0.25):
            kernel.emit("acc = tl.where(acc > 0, acc, acc * 2)")
        if draws.chance("residual", 0.15):
            residual = Matrix(kernel, "residual", F16, (self.m, self.n), self.batches).reads(-9, 9)
            kernel.emit(f"acc += {Cursor(residual, ('m0', 'n0')).load()}.to({self.sum_type})")
        if draws.chance("column peaks", 0.12):
            rows = self.m.indices("m0")
            peaks = f"tl.max(tl.where({rows}[:, None] < M, acc, 0), 0).to(tl.int32)"
            store_vector(kernel, kernel.output("peaks", I32, self.n.size), self.n, "n0", peaks, "atomic_max")

    def finish(self) -> None:
        self._adjust()
        kernel = self.kernel
        stored = [self.sum_type] + [F16, F16, F16, BF16, E5M2] * (self.sum_type == F32 and self.splits == 1)
        result = Matrix(kernel, "c", self.draws.pick("c dtype", stored), (self.m, self.n), self.batches).writes()
        cursor = WritingCursor(result, ("m0", "n0"), only_pointers=self.splits > 1)
        if self.splits > 1:
            pointers, mask = cursor.address()
            kernel.emit(f"tl.atomic_add({pointers}, acc{mask})")
        elif self.draws.chance("adds to c", 0.1):
            cursor.store(f"acc + {cursor.load()}.to({self.sum_type})")
        else:
            cursor.store("acc")


def matmul(kernel: Kernel) -> None:
    product = Product(kernel)
    with product.each_tile():
        way = kernel.draws.pick("loops", ["one"] * 7 + ["siblings", "nested", "gated"])
        totals = ["acc", "gate"] if way == "gated" else ["acc"]
        kernel.emit(*(f"{total} = tl.zeros((BM, BN), {product.sum_type})" for total in totals))
        if way == "nested":
            with kernel.block(f"for repeat in range({kernel.size('repeats', 2)})"):
                product.accumulate("", totals)
        else:
            product.accumulate("", totals)
        if way == "siblings":
            product.accumulate("2", totals)
        if way == "gated":
            kernel.emit("acc = tl.where(gate > 0, acc, gate)")
        product.finish()
