"""Chained dots, as in attention. A clamp in place of the exponential keeps most of them exact."""

from __future__ import annotations

from dtypes import BF16, E4M3, F16, F32, DType
from kernel import Kernel
from matrix import (
    Axis,
    Cursor,
    Matrix,
    WritingCursor,
    batch_vector,
    draw_axis,
    draw_batches,
    load_vector,
    store_vector,
    whole_axis,
)


class Heads:
    """What the families share: M queries and N keys of D features, and values of E."""

    def __init__(self, kernel: Kernel, dtypes: list[DType], sides: list[int]) -> None:
        self.kernel = kernel
        kernel.warps = [4] * 5 + [8] * 4 + [2]
        self.dtype = kernel.draws.pick("dtype", dtypes)
        sides = [side for side in sides if 256 <= side * self.dtype.bits <= 2048]
        self.m = draw_axis(kernel, "M", sides, [1, 2, 2, 3, 5])
        self.n = draw_axis(kernel, "N", sides, [1, 2, 3, 3, 4, 6, 9])
        self.d = whole_axis(kernel, "D", sides)
        self.e = whole_axis(kernel, "E", sides)
        self.batches = draw_batches(kernel, self.m, self.n, self.d, sequences=[self.m, self.n])

    def matrix(self, name: str, rows: Axis, columns: Axis, dtype: DType | None = None) -> Matrix:
        return Matrix(self.kernel, name, dtype or self.dtype, (rows, columns), self.batches)

    def fixed(self, name: str, rows: Axis, columns: Axis, start: str) -> None:
        """Loads `NAME_tile`, which stays for the whole loop."""
        matrix = self.matrix(name, rows, columns)
        overwrites = self.kernel.draws.chance(f"{name} is overwritten", 0.1)
        cursor = WritingCursor(matrix.writes() if overwrites else matrix.reads(-2, 2), (start, "0"))
        self.kernel.emit(f"{name}_tile = {cursor.load()}")
        if overwrites:
            cursor.store(f"tl.zeros(({rows.tile}, {columns.tile}), tl.float32)")

    def write(self, name: str, rows: Axis, columns: Axis, start: str, value: str, tolerance: float = 0) -> None:
        dtype = self.kernel.draws.pick(f"{name} dtype", [F32, F16, F16])
        WritingCursor(self.matrix(name, rows, columns, dtype).writes(tolerance), (start, "0")).store(value)

    def narrow(self, value: str) -> str:
        return f"tl.clamp({value}, -2.0, 2.0).to({self.dtype})"


class Stream:
    """Tiles of `length` rows, loaded in a loop either as they are or transposed."""

    def __init__(self, heads: Heads, name: str, length: Axis, features: Axis) -> None:
        self.kernel, self.tile = heads.kernel, f"{name}_tile"
        self.is_turned = heads.kernel.draws.chance(f"{name} is transposed", 0.35)
        self.matrix = heads.matrix(name, *((features, length) if self.is_turned else (length, features))).reads(-2, 2)
        self.rows, self.columns = f"{self.tile}.T", self.tile
        if not self.is_turned:
            self.rows, self.columns = self.columns, self.rows

    def start(self, first: str) -> None:
        self.cursor = Cursor(self.matrix, ("0", first) if self.is_turned else (first, "0"), int(self.is_turned))

    def load(self, position: str) -> None:
        self.kernel.emit(f"{self.tile} = {self.cursor.load(position)}")
        self.cursor.advance()


def _attend(heads: Heads, streams: tuple[Stream, Stream], span: tuple[str, str], seen: str, softmax: bool) -> None:
    kernel, (keys, values) = heads.kernel, streams
    for stream in streams:
        stream.start(span[0])
    loads_early = kernel.draws.chance("loads values early", 0.4)
    with kernel.loop("n0", *span, "BN"):
        for stream in streams[: 1 + loads_early]:
            stream.load("n0")
        kernel.emit(f"s = tl.dot(q_tile, {keys.columns})", "cols = n0 + tl.arange(0, BN)")
        if kernel.draws.chance("bias", 0.15):
            name = f"bias{len(seen)}"
            bias = Cursor(heads.matrix(name, heads.m, heads.n, F16).reads(-3, 3), ("m0", "n0"))
            kernel.emit(f"s += {bias.load()}")
        if seen:
            kernel.emit(f"s = tl.where({seen}, s, {'-1e6' if softmax else '0.0'})")
        if softmax:
            kernel.emit(
                "higher = tl.maximum(peak, tl.max(s, 1) * 0.3)",
                "p = tl.exp2(s * 0.3 - higher[:, None])",
                "decay = tl.exp2(peak - higher)",
                "total = total * decay + tl.sum(p, 1)",
                "acc *= decay[:, None]",
                "peak = higher",
                f"p = p.to({heads.dtype})",
            )
        else:
            kernel.emit("total += tl.sum(s, 1)", f"p = {heads.narrow('s')}")
        if not loads_early:
            values.load("n0")
        kernel.emit(
            kernel.draws.pick("update", ["acc = tl.dot(p, {}, acc)", "acc += tl.dot(p, {})"]).format(values.rows)
        )


def _band(kernel: Kernel) -> str:
    """Which keys a query sees: those between two diagonals, at any offset."""
    shift = kernel.size("shift", kernel.draws.pick("shift", [0, 64, 1, -1, -70, 200]))
    window = kernel.size("window", kernel.draws.pick("window", [1000, 200, 129, 64, 1]))
    upper = kernel.draws.pick("upper edge", ["{1} <= {0} + {2}", "{0} + {2} > {1}", "{0} - {1} >= -{2}"])
    lower = kernel.draws.pick(
        "lower edge", ["{1} >= 0", "{0} - {1} < {2}", "{1} >= {0} - {2}", "tl.abs({0} - {1}) <= {2}"]
    )
    indices = "rows[:, None]", "cols[None, :]"
    return f"({upper.format(*indices, shift)}) & ({lower.format(*indices, window)})"


def attention(kernel: Kernel) -> None:
    heads = Heads(kernel, [F16, F16, F16, BF16, BF16, F32, E4M3], [64, 16, 32, 64, 64, 128, 128])
    softmax = heads.dtype != E4M3 and not heads.n.may_be_empty and kernel.draws.chance("softmax", 0.5)
    kernel.grid[0] = heads.m.count
    kernel.emit("m0 = tl.program_id(0) * BM", "rows = m0 + tl.arange(0, BM)")
    if heads.m.lengths and kernel.draws.chance("early return", 0.7):
        kernel.leave_if("m0 >= M")
    heads.fixed("q", heads.m, heads.d, "m0")
    if heads.dtype != E4M3 and kernel.draws.chance("scales queries", 0.25):
        kernel.emit(f"q_tile = (q_tile * 0.5).to({heads.dtype})")
    kernel.emit(
        "acc = tl.zeros((BM, BE), tl.float32)",
        "total = tl.zeros((BM,), tl.float32)",
        "peak = tl.full((BM,), float('-inf'), tl.float32)",
    )
    streams = Stream(heads, "k", heads.n, heads.d), Stream(heads, "v", heads.n, heads.e)
    inside = "(cols[None, :] < N)"
    causal = f"{inside} & (cols[None, :] <= rows[:, None])"
    way = kernel.draws.pick("masking", ["edge", "edge", "causal", "two loops"] + ["band"] * 4 * (not softmax))
    if way == "edge":
        _attend(heads, streams, ("0", "N"), inside if heads.n.is_ragged else "", softmax)
    elif way == "band":
        _attend(heads, streams, ("0", "N"), f"{inside} & {_band(kernel)}", softmax)
    else:
        first = "0"
        if way == "two loops":
            first = "diagonal"
            kernel.emit("diagonal = tl.minimum(m0, N) // BN * BN")
            _attend(heads, streams, ("0", first), "", softmax)
        _attend(heads, streams, (first, "tl.minimum(m0 + BM, N)"), causal, softmax)

    tolerance = (0.02 if heads.dtype == BF16 else 0.005) * softmax
    heads.write("out", heads.m, heads.e, "m0", "acc / total[:, None]" if softmax else "acc", tolerance)
    kernel.output("totals", F32, heads.batches * heads.m.size, tolerance)
    totals = batch_vector("totals", heads.m, heads.batches)
    store_vector(kernel, totals, heads.m, "m0", "peak + tl.log2(total)" if softmax else "total")


def attention_backward(kernel: Kernel) -> None:
    """A program owns a tile of keys and values, and walks the queries."""
    heads = Heads(kernel, [F16, F16, BF16], [64, 16, 32, 64, 64, 128])
    draws = kernel.draws
    kernel.grid[0] = heads.n.count
    kernel.emit("n0 = tl.program_id(0) * BN", "dk_sum = tl.zeros((BN, BD), tl.float32)")
    kernel.emit("dv_sum = tl.zeros((BN, BE), tl.float32)")
    if heads.n.lengths and draws.chance("early return", 0.7):
        kernel.leave_if("n0 >= N")
    heads.fixed("k", heads.n, heads.d, "n0")
    heads.fixed("v", heads.n, heads.e, "n0")
    queries, gradients = Stream(heads, "q", heads.m, heads.d), Stream(heads, "do", heads.m, heads.e)
    kernel.emit(f"first = {draws.pick('causal', ['0', 'n0 // BM * BM'])}")
    queries.start("first")
    gradients.start("first")
    # Scores are either keys by queries, or queries by keys and transposed for the sums.
    by_keys = not draws.chance("scores by queries", 0.35)
    per_query, turn, back = ("[None, :]", "", ".T") if by_keys else ("[:, None]", ".T", "")

    def scores(fixed: str, stream: Stream) -> str:
        return f"tl.dot({fixed}, {stream.columns})" if by_keys else f"tl.dot({stream.rows}, {fixed}.T)"

    with kernel.loop("m0", "first", "M", "BM"):
        queries.load("m0")
        kernel.emit(f"s = {scores('k_tile', queries)} - {load_vector(kernel, 'lse', F32, heads.m, 'm0')}{per_query}")
        kernel.emit(f"p = {heads.narrow('s')}")
        gradients.load("m0")
        delta = load_vector(kernel, "delta", F32, heads.m, "m0")
        kernel.emit(
            f"dv_sum += tl.dot(p{turn}, {gradients.rows})",
            f"dp = {scores('v_tile', gradients)} - {delta}{per_query}",
            f"ds = {heads.narrow('p * dp')}",
            f"dk_sum += tl.dot(ds{turn}, {queries.rows})",
        )
        if draws.chance("adds to dq", 0.35):
            dq = heads.matrix("dq", heads.m, heads.d, F32).writes()
            pointers, mask = WritingCursor(dq, ("m0", "0"), only_pointers=True).address()
            kernel.emit(f"tl.atomic_add({pointers}, tl.dot(ds{back}, k_tile){mask})")
    heads.write("dk", heads.n, heads.d, "n0", "dk_sum")
    heads.write("dv", heads.n, heads.e, "n0", "dv_sum")


def recurrence(kernel: Kernel) -> None:
    """Chunked linear attention: the state is both an accumulator and an operand, and the loop stores."""
    heads = Heads(kernel, [F16, BF16, F32], [64, 16, 32, 64])
    draws = kernel.draws
    kernel.emit("state = tl.zeros((BD, BE), tl.float32)")
    queries, keys, values = (
        Stream(heads, name, heads.n, features) for name, features in (("q", heads.d), ("k", heads.d), ("v", heads.e))
    )
    for stream in (queries, keys, values):
        stream.start("0")
    result = heads.matrix("out", heads.n, heads.e, draws.pick("out dtype", [F32, F16])).writes()
    out = WritingCursor(result, ("0", "0"), 0)
    with kernel.loop("n0", "0", "N", "BN"):
        for stream in (queries, keys, values):
            stream.load("n0")
        kernel.emit(f"o = tl.dot({queries.rows}, {heads.narrow('state')})")
        if draws.chance("attends within a chunk", 0.5):
            lower = "tl.arange(0, BN)[:, None] >= tl.arange(0, BN)[None, :]"
            kernel.emit(f"s = tl.where({lower}, tl.dot({queries.rows}, {keys.columns}), 0.0)")
            kernel.emit(f"o += tl.dot({heads.narrow('s')}, {values.rows})")
        out.store("o", "n0")
        out.advance()
        if draws.chance("gate", 0.4):
            kernel.emit(f"state *= {load_vector(kernel, 'gate', F32, heads.d, '0', 1)}[:, None]")
        kernel.emit(f"state += tl.dot({keys.columns}, {values.rows})")
    heads.write("final", heads.d, heads.e, "0", "state")
