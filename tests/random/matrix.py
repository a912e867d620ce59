"""Matrices in memory, and the many ways in which real kernels spell an access to one of their tiles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from dtypes import I32, DType
from kernel import Kernel, cdiv


@dataclass
class Axis:
    """A dimension of a problem: `name` holds its size, and `B` + `name` that of a tile."""

    name: str
    size: int
    block: int
    # Each batch's own size, if the kernel loads it; `size` is then their limit.
    lengths: list[int] | None = None

    @property
    def is_ragged(self) -> bool:
        return bool(self.lengths) or self.size % self.block != 0

    @property
    def may_be_empty(self) -> bool:
        return 0 in (self.lengths or [self.size])

    @property
    def tile(self) -> str:
        return f"B{self.name}"

    @property
    def count(self) -> int:
        return cdiv(self.size, self.block)

    def indices(self, start: str) -> str:
        return f"tl.arange(0, {self.tile})" if start == "0" else f"({start} + tl.arange(0, {self.tile}))"


def draw_axis(kernel: Kernel, name: str, blocks: list[int], counts: list[int]) -> Axis:
    """The last tile is whole, ragged at a multiple of 16, or ragged anywhere."""
    draws = kernel.draws
    block = draws.pick(f"B{name}", [block for block in blocks if block <= 64 or not kernel.is_small])
    short = kernel.pick(f"{name} falls short", [0] * 5 + [16] * 4 + [block - 16, 5], [8, 1, 5, block - 1]) % block
    size = max(block * draws.pick(f"{name} tiles", counts) - short, 0)
    kernel.constant(f"B{name}", block)
    return Axis(kernel.size(name, size), size, block)


def whole_axis(kernel: Kernel, name: str, blocks: list[int]) -> Axis:
    """One tile covers it, as with an attention head."""
    return draw_axis(kernel, name, blocks, [1])


class Matrix:
    """A batch of matrices, by rows or by columns, perhaps padded and perhaps misaligned."""

    def __init__(self, kernel: Kernel, name: str, dtype: DType, axes: tuple[Axis, Axis], batches: int = 1) -> None:
        draws = kernel.draws
        self.kernel, self.name, self.dtype, self.axes = kernel, name, dtype, axes
        self.is_read_only = False
        self.inner = draws.pick(f"{name} inner axis", [1, 1, 0])
        step = kernel.pick(f"{name} step", [1] * 8, [2])
        # Sequences of loaded lengths may follow one another along their axis, with no padding.
        packable = [along for along in (0, 1) if axes[along].lengths and (along != self.inner or batches <= 3)]
        self.packed = draws.pick(f"{name} packed along", [None, *packable * 4])
        line = max(axes[self.inner].size, 1) * step * (batches if self.packed == self.inner else 1)
        padded = cdiv(line, 16) * 16
        pitch = kernel.pick(f"{name} pitch", [padded, padded, padded + 16], [line, line, line + 1])
        shift = kernel.pick(f"{name} shift", [0] * 7 + [16], [1])
        lines = max(axes[1 - self.inner].size, 1)
        self.size = shift + (1 if self.packed == self.inner else batches) * pitch * lines
        self.is_aligned = step == 1 and self.packed != self.inner and (pitch | shift) * dtype.bits % 128 == 0

        self.strides = ["", ""]
        self.strides[1 - self.inner] = kernel.size(f"{name}_pitch", pitch)
        # The compiler guesses unit strides, but not in every combination of orders.
        spelled = step > 1 or draws.chance(f"{name} passes its step", 0.5 if self.inner or name in "ab" else 0.1)
        self.strides[self.inner] = kernel.scalar(f"{name}_step", step) if spelled else "1"
        self.base = name
        if shift:
            self.base += f" + {kernel.scalar(f'{name}_shift', shift)}"
        self.unpacked_base = self.base
        if self.packed is not None:
            self.begin = f"{axes[self.packed].name}_begin" + draws.pick(f"{name} begin", ["", "", ".to(tl.int64)"])
            self.base += f" + {self.begin} * {self.strides[self.packed]}"
        elif batches > 1:
            self.base += f" + {self._batch_offset(pitch, lines, batches)}"

    def _batch_offset(self, pitch: int, lines: int, batches: int) -> str:
        kernel, name = self.kernel, self.name
        stride = kernel.scalar(f"{name}_batch", pitch * lines)
        outer = 1 - self.inner
        way = kernel.draws.pick(f"{name} batch", ["plain", "wide", "heads", "lines", "reversed", "loaded"])
        if way == "loaded":
            # The table's entries are all 0, but only the launch knows that.
            table = kernel.input(f"{name}_starts", I32, batches, 0, 0)
            return f"(tl.load({table} + batch) + batch * {lines}) * {self.strides[outer]}"
        return {
            "plain": f"batch * {stride}",
            "wide": f"batch.to(tl.int64) * {stride}",
            "heads": f"batch // {kernel.size('heads', 2)} * {kernel.scalar(f'{name}_group', 2 * pitch * lines)}"
            f" + batch % heads * {stride}",
            "lines": f"batch * {lines if self.axes[outer].lengths else self.axes[outer].name} * {self.strides[outer]}",
            "reversed": f"({'tl.num_programs(2)' if kernel.grid[2] == batches else batches} - 1 - batch) * {stride}",
        }[way]

    def reads(self, low: int, high: int) -> Matrix:
        self.kernel.input(self.name, self.dtype, self.size, low, high)
        self.is_read_only = True
        return self

    def writes(self, tolerance: float = 0) -> Matrix:
        self.kernel.output(self.name, self.dtype, self.size, tolerance)
        self.is_read_only = False
        return self


def spread(indices: str, axis: int) -> str:
    return f"{indices}[:, None]" if axis == 0 else f"{indices}[None, :]"


class Cursor:
    """A tile of a matrix. With `moving`, a loop walks it along that axis, one tile at a time.

    Along the moving axis, elements past the end are masked. Along the other they may wrap around.
    """

    def __init__(
        self, matrix: Matrix, starts: tuple[str, str], moving: int | None = None, *, only_pointers: bool = False
    ) -> None:
        self.matrix, self.starts, self.moving = matrix, starts, moving
        self.kernel, self.draws = matrix.kernel, matrix.kernel.draws
        self.name = f"{matrix.name}_at"
        styles = ["pointers"] * 3
        if not only_pointers:
            styles += ["advanced"] * 3 * (moving is not None) + ["block"]
            styles += ["descriptor"] * (
                matrix.is_aligned and all(not axis.may_be_empty and axis.block >= 16 for axis in matrix.axes)
            )
        self.style = self.draws.pick(f"{matrix.name} style", styles)
        self.checked = [
            axis.is_ragged or axis.may_be_empty or self.draws.chance(f"{matrix.name} needless mask", 0.6)
            for axis in matrix.axes
        ]
        self.remapped: dict[int, str] = {}
        # How far the tile hangs over the start of each axis, as in a convolution.
        self.halo = [0, 0]
        # What follows the indices along each axis, if neighbours share an element as packed weights do.
        self.packing = ["", ""]
        if moving is not None and self.style in ("pointers", "advanced"):
            self._remap(1 - moving)
            self._pack()
        self._prepare()

    def _remap(self, along: int) -> None:
        axis = self.matrix.axes[along]
        indices = axis.indices(self.starts[along])
        way = self.draws.pick(f"{self.matrix.name} edge", ["mask"] * 8 + ["wrap", "wrap", "clamp", "gather", "halo"])
        if way == "mask" or axis.may_be_empty:
            return
        if way == "halo":
            self.halo[along] = self.draws.pick(f"{self.matrix.name} halo", [16, 1, -16, 3])
            self.checked[along] = True
            self.starts = self._replace(along, f"({self.starts[along]} - {self.halo[along]})")
            return
        if way == "gather":
            table = self.kernel.input(f"{self.matrix.name}_rows", I32, axis.size, 0, axis.size - 1)
            indices = f"tl.load({table} + {indices}, mask={indices} < {axis.name}, other=0)"
        else:
            indices = f"{indices} % {axis.name}" if way == "wrap" else f"tl.minimum({indices}, {axis.name} - 1)"
        self.remapped[along] = f"{self.name}_lines"
        self.checked[along] = False
        self.kernel.emit(f"{self.name}_lines = {indices}")

    def _pack(self) -> None:
        if not self.matrix.is_read_only:
            return
        along = self.draws.pick(f"{self.matrix.name} repeats along", [None] * 12 + [0, 1])
        if along is None or along == self.matrix.packed or self.halo[along]:
            return
        ways = [" // 2", " // 8", " >> 2", " // 32", " // 128", " // 6"]
        self.packing[along] = self.draws.pick(f"{self.matrix.name} repeats", ways)
        if along == self.moving:
            self.style = "pointers"

    def _prepare(self) -> None:
        matrix = self.matrix
        if self.style == "advanced":
            self.kernel.emit(f"{self.name} = {self._pointers(self.starts)}")
        elif self.style == "block":
            shape, tiles = (", ".join(getattr(axis, field) for axis in matrix.axes) for field in ("name", "tile"))
            self.kernel.emit(
                f"{self.name} = tl.make_block_ptr({matrix.base}, ({shape}), ({', '.join(matrix.strides)}), "
                f"({', '.join(self.starts)}), ({tiles}), ({matrix.inner}, {1 - matrix.inner}))"
            )
        elif self.style == "descriptor":
            outer, inner = matrix.axes[1 - matrix.inner], matrix.axes[matrix.inner]
            self.kernel.emit(
                f"{self.name} = tl.make_tensor_descriptor({matrix.base}, [{outer.name}, {inner.name}], "
                f"[{matrix.strides[1 - matrix.inner]}, 1], [{outer.tile}, {inner.tile}])"
            )

    def _pointers(self, starts: tuple[str, str]) -> str:
        terms, base = [], self.matrix.base
        for along, (axis, stride) in enumerate(zip(self.matrix.axes, self.matrix.strides, strict=True)):
            indices = self.remapped.get(along, axis.indices(starts[along]))
            if along == self.matrix.packed and self.draws.chance(f"{self.matrix.name} indices have the begin", 0.5):
                indices, base = f"({self.matrix.begin} + {indices})", self.matrix.unpacked_base
            indices = spread(f"(({indices}){self.packing[along]})" if self.packing[along] else indices, along)
            indices += self.draws.pick(f"{self.matrix.name} index type", [""] * 7 + [".to(tl.int64)"])
            terms.append(indices if stride == "1" else f"{indices} * {stride}")
        offsets = self.draws.pick(f"{self.matrix.name} sum", ["{} + {}", "({} + {})"])
        return f"{base} + {offsets.format(*terms)}"

    def _replace(self, along: int, start: str) -> tuple[str, str]:
        return (start, self.starts[1]) if along == 0 else (self.starts[0], start)

    def _starts_at(self, position: str | None) -> tuple[str, str]:
        return self.starts if position is None or self.moving is None else self._replace(self.moving, position)

    def address(self, position: str | None = None) -> tuple[str, str]:
        """The pointers, and the mask as a further argument if there is one."""
        starts = self._starts_at(position)
        return self.name if self.style == "advanced" else self._pointers(starts), self._mask(starts)

    def _mask(self, starts: tuple[str, str], unchecked: int | None = None) -> str:
        spelling = self.draws.pick(f"{self.matrix.name} mask", ["({0} < {1})", "({2} < {1} - {3})", "({1} - 1 >= {0})"])
        tests = [
            spelling.format(
                spread(axis.indices(starts[along]), along), axis.name, spread(axis.indices("0"), along), starts[along]
            )
            for along, axis in enumerate(self.matrix.axes)
            if self.checked[along] and along != unchecked
        ]
        for along, axis in enumerate(self.matrix.axes):
            tests += [f"({spread(axis.indices(starts[along]), along)} >= 0)"] * (self.halo[along] > 0)
        return f", mask={' & '.join(tests)}" if tests else ""

    def _descriptor_parts(self, position: str | None) -> tuple[str, str]:
        starts = self._starts_at(position)
        by_rows = self.matrix.inner == 1
        return f"[{', '.join(starts if by_rows else starts[::-1])}]", "" if by_rows else ".T"

    def _boundary_check(self) -> str:
        return f"boundary_check={tuple(along for along in (0, 1) if self.checked[along])}"

    def load(self, position: str | None = None) -> str:
        if self.style == "block":
            padding = ", padding_option='zero'" if any(self.checked) else ""
            return f"tl.load({self.name}, {self._boundary_check()}{padding})"
        if self.style == "descriptor":
            offsets, turn = self._descriptor_parts(position)
            return f"{self.name}.load({offsets}){turn}"
        pointers, mask = self.address(position)
        other = self.draws.pick(f"{self.matrix.name} other", [0] * 12 + [1])
        other_text = f", other={float(other) if self.matrix.dtype.is_float else other}"
        load = f"tl.load({pointers}{mask}{other_text if mask else ''})"
        if (
            self.moving is None
            or not position
            or not self.draws.chance(f"{self.matrix.name} masks its last tile", 0.06)
        ):
            return load
        axis = self.matrix.axes[self.moving]
        mask = self._mask(self._starts_at(position), unchecked=self.moving)
        whole = f"tl.load({pointers}{mask}{other_text if mask else ''})"
        return f"({load} if {position} + {axis.tile} > {axis.name} else {whole})"

    def store(self, value: str, position: str | None = None) -> None:
        value = f"({value}).to({self.matrix.dtype})"
        if self.style == "block":
            self.kernel.emit(f"tl.store({self.name}, {value}, {self._boundary_check()})")
        elif self.style == "descriptor":
            offsets, turn = self._descriptor_parts(position)
            self.kernel.emit(f"{self.name}.store({offsets}, {value}{turn})")
        else:
            pointers, mask = self.address(position)
            self.kernel.emit(f"tl.store({pointers}, {value}{mask})")

    def advance(self) -> None:
        assert self.moving is not None
        tile = self.matrix.axes[self.moving].tile
        if self.style == "advanced":
            self.kernel.emit(f"{self.name} += {tile} * {self.matrix.strides[self.moving]}")
        elif self.style == "block":
            offsets = f"({tile}, 0)" if self.moving == 0 else f"(0, {tile})"
            self.kernel.emit(f"{self.name} = tl.advance({self.name}, {offsets})")


class WritingCursor(Cursor):
    """Never wraps around, so no two elements share an address."""

    def _remap(self, along: int) -> None:
        pass


def load_vector(kernel: Kernel, name: str, dtype: DType, axis: Axis, start: str, bound: int = 2) -> str:
    kernel.input(name, dtype, axis.size, -bound, bound)
    indices = axis.indices(start)
    return f"tl.load({name} + {indices}, mask={indices} < {axis.name}, other=0)"


def store_vector(kernel: Kernel, name: str, axis: Axis, start: str, value: str, verb: str = "store") -> None:
    indices = axis.indices(start)
    kernel.emit(f"tl.{verb}({name} + {indices}, {value}, mask={indices} < {axis.name})")


def batch_vector(name: str, axis: Axis, batches: int) -> str:
    """Where the batch's part starts, in an array with an element for each index along the axis."""
    if axis.lengths:
        return f"{name} + {axis.name}_begin"
    return f"{name} + batch * {axis.name}" if batches > 1 else name


def draw_batches(kernel: Kernel, *axes: Axis, sequences: Sequence[Axis] = ()) -> int:
    """Sets `batch`. Those axes that are `sequences` may then load their sizes."""
    # A real chip needs hundreds of programs before a persistent block runs a second one.
    work = math.prod(max(axis.count * axis.block, 64) for axis in axes)
    many = [min(max(2**28 // work, 1), most) for most in (150, 300, 600)] * kernel.fills_a_chip
    draws = kernel.draws
    loaded = [axis for axis in sequences if axis.size and draws.chance(f"{axis.name} is loaded", 0.7)]
    loaded *= draws.chance("loads sizes", 0.35)
    batches = kernel.grid[2] = draws.pick("batches", [1, *([2, 3] if loaded else [1, 1]), 2, 3, *many])
    if 1 < batches <= 3 and draws.chance("loops over batches", 0.15):
        kernel.grid[2] = 1
        kernel.enter(f"for batch in range({kernel.size('batches', batches)})")
    elif batches > 1 or loaded:
        kernel.emit("batch = tl.program_id(2)")
    for axis in loaded:
        first = loaded[0]
        if first.lengths and draws.chance("one length", 0.5):
            kernel.forget(axis.name)
            axis.size, axis.lengths = first.size, first.lengths
            kernel.emit(f"{axis.name}_begin, {axis.name} = {first.name}_begin, {first.name}")
        else:
            may_be_zero = draws.chance(f"{axis.name} may be empty", 0.3)
            axis.lengths = kernel.draw_lengths(axis.name, batches, axis.size, axis.block, may_be_zero=may_be_zero)
            kernel.load_span(axis.name, "batch", axis.lengths)
    return batches
