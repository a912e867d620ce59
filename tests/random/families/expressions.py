"""Random data flow over tiles of any type and shape, with loops and branches.

Every float is a whole number with a known bound, and an operand is made smaller before any operation
that could round it. Fusing, reordering and reassociating therefore change no result.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable

from dtypes import BF16, E4M3, E5M2, F16, F32, I8, I32, I64
from kernel import Kernel

from families.values import DTYPES, Scope, Shape, Value, along, flat_index, largest

Statement = Callable[[Scope], None]


def load(scope: Scope) -> None:
    scope.load(scope.shape(), scope.draws.pick("dtype", DTYPES))


def arithmetic(scope: Scope) -> None:
    a = scope.any()
    shape = tuple(1 if scope.draws.chance("broadcast", 0.25) else side for side in a.shape)
    b = scope.operand(shape, a.dtype)
    spellings = ["{} + {}", "{} - {}", "{} * {}", "tl.maximum({}, {})", "tl.minimum({}, {})", "tl.abs({}) - {}"]
    if a.dtype.is_float:
        room = math.isqrt(a.dtype.exact) - 1
        a, b = scope.limit(a, room), scope.limit(b, room)
        spellings += ["tl.fma({0}, {1}, {0})", "tl.floor({} * 0.5) + {}"]
    else:
        spellings += ["{} ^ {}", "{} & {}", "{} | ~{}", "{} // (({} & 7) + 1)", "{} % (({} & 15) + 1)"]
        spellings += ["{} << ({} & 7)", "{} >> ({} & 7)"]
    spelling = scope.draws.pick("operator", spellings)
    bound = (a.bound + 1) * (b.bound + 1) if a.dtype.is_float else largest(a.dtype)
    scope.define(f"({spelling.format(a, b)}).to({a.dtype})", a.shape, a.dtype, bound)


def select(scope: Scope) -> None:
    a = scope.any()
    b = scope.operand(a.shape, a.dtype)
    test = scope.operand(tuple(scope.draws.pick("test side", [side, 1]) for side in a.shape), I32)
    relation = scope.draws.pick("relation", ["> 0", "% 3 == 0", "<= 2", "& 1 != 0"])
    scope.define(f"tl.where({test} {relation}, {a}, {b})", a.shape, a.dtype, max(a.bound, b.bound))


def cast(scope: Scope) -> None:
    a = scope.any()
    dtype = scope.draws.pick("dtype", DTYPES)
    if dtype.is_float and scope.draws.chance("rounds", 0.4):
        # A whole number rounds to a whole number, and in one way only.
        a = scope.limit(a, 200)
        through = scope.draws.pick("through", [BF16, E4M3, E5M2])
        scope.define(f"{a}.to(tl.float32).to({through}).to(tl.float32).to({dtype})", a.shape, dtype, 256)
    else:
        scope.convert(a, dtype)


def reshape(scope: Scope) -> None:
    a = scope.tile()
    shape: list[int] = []
    for _ in range(scope.draws.pick("rank", [0, 1, 1, 2])):
        left = math.prod(a.shape) // math.prod(shape)
        shape.append(min(left, scope.draws.pick("side", [1, 2, 4, 8, 16, 32])))
    shape.append(math.prod(a.shape) // math.prod(shape))
    scope.like(a, f"tl.reshape({a}, {tuple(shape)})", tuple(shape))


def permute(scope: Scope) -> None:
    a = scope.tile()
    order = scope.draws.pick("order", list(itertools.permutations(range(len(a.shape))))[::-1])
    scope.like(a, f"tl.permute({a}, {order})", tuple(a.shape[axis] for axis in order))


def expand(scope: Scope) -> None:
    a = scope.any()
    axis = scope.draws.pick("axis", range(len(a.shape) + 1))
    shape = (*a.shape[:axis], scope.draws.pick("side", [1, 2, 4, 16, 32]), *a.shape[axis:])
    if scope.fits(shape):
        scope.like(a, f"tl.broadcast_to(tl.expand_dims({a}, {axis}), {shape})", shape)


def join(scope: Scope) -> None:
    a = scope.tile()
    b = scope.operand(a.shape, a.dtype)
    shapes = {"interleave": (*a.shape[:-1], 2 * a.shape[-1]), "join": (*a.shape, 2)}
    name = scope.draws.pick("function", list(shapes))
    if scope.fits(shapes[name]):
        scope.define(f"tl.{name}({a}, {b})", shapes[name], a.dtype, max(a.bound, b.bound))


def split(scope: Scope) -> None:
    a = scope.tile()
    if a.shape[-1] > 1:
        shape = (*a.shape[:-1], a.shape[-1] // 2)
        for half in (0, 1):
            scope.like(a, f"tl.split(tl.reshape({a}, {(*shape, 2)}))[{half}]", shape)


def _summable(scope: Scope, a: Value, count: int) -> Value:
    if not a.dtype.is_float:
        return a
    a = scope.convert(a, F32) if a.dtype.exact < 4 * count else a
    return scope.limit(a, a.dtype.exact // count)


def reduce(scope: Scope) -> None:
    a = scope.tile()
    axis = scope.draws.pick("axis", [*range(len(a.shape))] * 3 + [None])
    keeps = axis is not None and scope.draws.chance("keeps the axis", 0.3)
    shape = () if axis is None else (*a.shape[:axis], *[1] * keeps, *a.shape[axis + 1 :])
    count = math.prod(a.shape) // math.prod(shape)
    names = ["sum", "sum", "max", "min"] + ["argmax", "argmin"] * (axis is not None)
    name = scope.draws.pick("function", names + ["xor_sum"] * (not a.dtype.is_float))
    a = _summable(scope, a, count) if name == "sum" else a
    dtype, bound = (I32, count) if name.startswith("arg") else (a.dtype, a.bound * (count if "sum" in name else 1))
    scope.define(f"tl.{name}({a}, {axis}, keep_dims={keeps}).to({dtype})", shape, dtype, bound)


def scan(scope: Scope) -> None:
    a = scope.tile()
    axis = scope.draws.pick("axis", range(len(a.shape)))
    reverse = scope.draws.chance("reverse", 0.3)
    if scope.draws.chance("does not commute", 0.35):
        scope.kernel.helper("compose(a, b, c, d)", "return a * c, b * c + d")
        a, b = scope.convert(a, I32), scope.operand(a.shape, I32)
        call = f"tl.associative_scan(({a} | 1, {b}), {axis}, compose, reverse={reverse})[1]"
        scope.define(call, a.shape, I32, largest(I32))
    else:
        a = _summable(scope, a, a.shape[axis])
        call = f"tl.cumsum({a}, {axis}, reverse={reverse}).to({a.dtype})"
        scope.define(call, a.shape, a.dtype, a.bound * a.shape[axis])


def reorder(scope: Scope) -> None:
    a = scope.tile()
    axis = scope.draws.pick("axis", range(len(a.shape)))
    way = scope.draws.pick("way", ["gather", "gather", "flip", "sort", "histogram"])
    if way == "gather":
        shape = (*a.shape[:axis], scope.draws.pick("side", [a.shape[axis], 1, 4, 32]), *a.shape[axis + 1 :])
        if scope.fits(shape):
            scope.like(a, f"tl.gather({a}, {scope.operand(shape, I32)} & {a.shape[axis] - 1}, {axis})", shape)
    elif way == "histogram":
        count, bins = math.prod(a.shape), scope.draws.pick("bins", [32, 2, 8, 128])
        values = f"tl.reshape({scope.convert(a, I32)} & {bins - 1}, ({count},))"
        scope.define(f"tl.histogram({values}, {bins})", (bins,), I32, count)
    elif way == "flip" and a.shape[axis] > 1:
        scope.like(a, f"tl.flip({a}, {axis})", a.shape)
    elif 1 < a.shape[-1] <= 32 and math.prod(a.shape) <= 512:
        scope.like(a, f"tl.sort({a}).to({a.dtype})", a.shape)


def dot(scope: Scope) -> None:
    draws = scope.draws
    dtype = draws.pick("dtype", [F16, F16, BF16, F32, I8, E4M3])
    batch: Shape = draws.pick("batch", [(), (), (), (), (), (2,)])
    m, k, n = (draws.pick("side", [16, 32, 64][: 3 - len(batch)]) for _ in range(3))
    # Build on an earlier tile where one fits, so that dots form chains.
    earlier = [value for value in scope.values if len(value.shape) == 2 and 16 <= min(value.shape) <= 64]
    earlier = [value for value in earlier if max(value.shape) <= 64]
    if earlier and not batch:
        shape = draws.among("earlier", earlier).shape
        m, k, n = draws.pick("role", [(*shape, n), (m, *shape), (shape[0], k, shape[1])])
    k = max(k, 32) if dtype.bits == 8 else k
    total = I32 if dtype == I8 else F32
    a, b = (f"{scope.limit(scope.operand((*batch, *sides), total), 4)}.to({dtype})" for sides in ((m, k), (k, n)))
    start = ""
    if draws.chance("accumulates", 0.5):
        start = f", {scope.limit(scope.operand((*batch, m, n), total), 999)}, out_dtype={total}"
    scope.define(f"tl.dot({a}, {b}{start})", (*batch, m, n), total, 16 * k + 999)


def atomic(scope: Scope) -> None:
    """Programs and elements collide, on an operation whose order does not matter."""
    a = scope.convert(scope.any(), scope.draws.pick("dtype", [I32, I64]))
    name = scope.draws.pick("function", ["add", "max", "min", "xor", "or"])
    size = scope.draws.pick("size", [64, 1, 5])
    target = scope.kernel.output(scope.name("sums"), a.dtype, size)
    mask = f", mask={a} % 3 != 0" if scope.draws.chance("mask", 0.4) else ""
    scope.kernel.emit(f"tl.atomic_{name}({target} + {flat_index(a.shape)} % {size}, {a}{mask})")


def exchange(scope: Scope) -> None:
    """Elements change places, and threads, by way of global memory."""
    a = scope.any()
    count = math.prod(a.shape)
    part = f"{scope.kernel.output(scope.name('scratch'), a.dtype, count * scope.kernel.grid[0])} + pid * {count}"
    flat = flat_index(a.shape) if a.shape else "0"
    order = scope.draws.pick("order", [flat, f"({count - 1} - {flat})", f"({flat} * 5 + 3) % {count}"])
    # Each element stays with its thread only if the order does.
    barrier = ["tl.debug_barrier()"] * (order != flat or scope.draws.chance("barrier", 0.3))
    scope.kernel.emit(f"tl.store({part} + {flat}, {a})", *barrier)
    scope.like(a, f"tl.load({part} + {order})", a.shape)
    scope.kernel.emit(*barrier)


def walk(scope: Scope) -> None:
    """Pointers and indices that a loop advances, evenly or not, and that are used after it."""
    kernel, draws, shape = scope.kernel, scope.draws, scope.shape()
    dtype, count = draws.pick("dtype", [I32, F32, F16]), math.prod(shape)
    pointers, indices, counter = scope.name("p"), scope.name("at"), scope.name("i")
    reach = 16 * max(count, 16)
    array = kernel.input(scope.name("x"), dtype, 2 * reach, -4, 4)
    kernel.emit(f"{indices} = {flat_index(shape)}", f"{pointers} = {array} + {reach} + {indices}")
    total = scope.define(f"tl.zeros({shape}, {dtype})", shape, dtype, 100)
    pace = kernel.size(scope.name("pace"), draws.pick("pace", [count, 16, 1, -count, -4, 0]))
    step = draws.pick("step", [pace, pace, pace, f"{counter} * 2", f"{flat_index(shape)} % 2"])
    limit = kernel.size(scope.name("n"), draws.pick("limit", [2 * count, 2 * count + 5, 16, 0]))
    load = f"{total} += tl.load({pointers}, mask={indices} < {limit}, other=1)"
    trips = kernel.size(scope.name("trips"), draws.pick("trips", [3, 1, 7, 0]))
    with kernel.block(f"for {counter} in {kernel.loop_range(*draws.pick('bounds', [(trips,), ('1', trips, '2')]))}"):
        advance = [f"{pointers} += {step}", f"{indices} += {step}"]
        way = draws.pick("advances", ["after", "after", "before", "sometimes"])
        kernel.emit(*advance * (way == "before"), load, *advance * (way == "after"))
        if way == "sometimes":
            with kernel.block(f"if {counter} % 3 != 1"):
                kernel.emit(*advance)
    kernel.emit(*[load] * draws.chance("loads after the loop", 0.5))


def store(scope: Scope) -> None:
    scope.store(scope.any())


def _nested(scope: Scope, header: str, carried: list[Value], label: str, *prologue: str) -> None:
    """A block of statements, after which each carried value takes in something that they made."""
    outer = len(scope.values)
    with scope.kernel.block(header):
        scope.kernel.emit(*prologue)
        statements(scope, label, 4)
        updates = []
        for value in carried:
            term = scope.limit(scope.operand(value.shape, value.dtype), 20)
            bound = value.bound + term.bound
            total = scope.define(f"({value} + {term}).to({value.dtype})", value.shape, value.dtype, bound)
            updates.append(scope.limit(total, value.bound))
        scope.store_unused(outer)
        scope.kernel.emit(f"{', '.join(map(str, carried))} = {', '.join(map(str, updates))}")
    del scope.values[outer:]


def _carry(scope: Scope) -> list[Value]:
    values = [scope.limit(scope.any(), 100) for _ in range(scope.draws.pick("carried", [1, 2, 3]))]
    return [scope.define(str(value), value.shape, value.dtype, 100) for value in values]


def loop(scope: Scope) -> None:
    kernel, carried = scope.kernel, _carry(scope)
    counter = scope.name("i")
    trips = kernel.size(scope.name("trips"), scope.draws.pick("trips", [1, 2, 3, 5, 0]))
    bounds = scope.draws.pick("bounds", [("0", trips), ("pid", trips), (trips, "0", "-1"), ("-3", trips, "2"), ()])
    if not bounds:
        kernel.emit(f"{counter} = pid * 0")
    header = f"for {counter} in {kernel.loop_range(*bounds)}" if bounds else f"while {counter} < {trips}"
    scope.counters.append(counter)
    _nested(scope, header, carried, "body", *[f"{counter} += 1"] * (not bounds))
    scope.counters.pop()
    scope.unused.update(carried)


def branch(scope: Scope) -> None:
    carried = _carry(scope)
    _nested(scope, f"if {scope.operand((), I32)} % 2 == 0", carried, "then")
    if scope.draws.chance("else", 0.5):
        _nested(scope, "else", carried, "else")
    scope.unused.update(carried)


def index(scope: Scope) -> None:
    shape = scope.shape()
    terms = [f"{along(shape, axis)} * {scope.draws.pick('factor', [1, 2, -1, 16])}" for axis in range(len(shape))]
    scope.define(" + ".join([*terms, scope.counter()]), shape, I32, 2**17)


PLAIN: list[Statement] = [load, load, index, arithmetic, arithmetic, arithmetic, select, cast, reshape, permute]
PLAIN += [permute, expand, join, split, reduce, reduce, scan, reorder, dot, dot, atomic, store, exchange, walk]


def statements(scope: Scope, label: str, count: int) -> None:
    outer = scope.draws.scope
    for number in range(count):
        scope.draws.scope = f"{outer}_{label[0]}{number}"
        if scope.draws.chance("keep", 0.75):
            nests = outer.count("_") < 2
            scope.draws.pick("statement", PLAIN + [loop, loop, branch] * nests)(scope)
    scope.draws.scope = outer


def expressions(kernel: Kernel) -> None:
    scope = Scope(kernel)
    statements(scope, "statement", 8 if kernel.is_small else 12)
    scope.store_unused(0)
