"""Pairs of kernels that are equal in algebra and not in rounding, with changes that make them unequal.

Each is the body of a kernel of `x`, `y`, `z` and `out`, which hold 32 x 32 floats, of `n = 27` and `scale = 0.17`.
It starts with `i = tl.arange(0, 32)`, `h = tl.arange(0, 16)`, `o`, the offsets of all elements, and `p`, the program.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Pair:
    dtype: str
    # The plain form runs as one program.
    plain: str
    programs: int
    clever: str
    # Each is `OLD -> NEW`, in the clever form.
    changes: list[str]


PAIRS = {
    "sum": Pair(
        "float32",
        "tl.store(out + i, tl.sum(tl.load(x + o, i < n, 0.0) * tl.load(y + o), 1))",
        32,
        """
        total = tl.zeros((8,), tl.float32)
        for start in range(24, -1, -8):
            k = start + tl.arange(0, 8)
            total = tl.fma(tl.load(x + p * 32 + k, k < n, 0.0), tl.load(y + p * 32 + k), total)
        tl.store(out + p, tl.sum(total))
        """,
        [
            "k < n -> k <= n",
            "24, -1 -> 24, 0",
            "n, 0.0) -> n, 1e-30)",
            "y + p * 32 + k -> y + p * 32 + (k ^ 1)",
            "), total) -> ), -total)",
        ],
    ),
    "online softmax": Pair(
        "float32",
        """
        row = tl.load(x + o, i < n, float("-inf"))
        tl.store(out + o, tl.exp(row) / tl.sum(tl.exp(row), 1)[:, None], i < n)
        """,
        32,
        """
        top, total = float("-inf"), 1.0
        for start in range(0, n + 16, 8):
            k = start + tl.arange(0, 8)
            part = tl.load(x + p * 32 + k, k < n, float("-inf"))
            higher = tl.maximum(top, tl.max(part))
            total = total * tl.exp(top - higher) + tl.sum(libdevice.fast_expf(part - higher))
            top = higher
        tl.store(out + p * 32 + i, tl.exp(tl.load(x + p * 32 + i) - top) * (1 / total), i < n)
        """,
        [
            "total * tl.exp(top - higher) -> total",
            "top - higher -> higher - top",
            'k < n, float("-inf") -> k < n, 0.0',
            "part - higher -> part - top",
            "i) - top -> i)",
            "tl.exp(top -> tl.exp2(top",
        ],
    ),
    "tiled product": Pair(
        "float16",
        """
        a, b = tl.load(x + o, i < n, 0.0).to(tl.float32), tl.load(y + o).to(tl.float32)
        tl.store(out + o, tl.sum(a[:, :, None] * b[None, :, :], 1) + tl.load(z + i))
        """,
        4,
        """
        rows, columns = p // 2 * 16 + h[:, None], p % 2 * 16 + h[None, :]
        acc = tl.load(z + columns).to(tl.float32).broadcast_to(16, 16)
        for k in range(0, n, 16):
            a = tl.load(x + rows * 32 + k + h[None, :], k + h[None, :] < n, 0.0)
            b = tl.load(y + (k + h[:, None]) * 32 + columns)
            acc = tl.dot(a, b, acc)
        tl.store(out + rows * 32 + columns, acc)
        """,
        [
            "dot(a, b, -> dot(b, a,",
            "dot(a, b, -> dot(a, b.T,",
            "b, acc) -> b)",
            "z + columns -> z + rows",
            "k + h[None, :] < n -> h[None, :] < n",
            "(k + h[:, None]) -> h[:, None]",
        ],
    ),
    "split product": Pair(
        "float32",
        'tl.store(out + o, tl.dot(tl.load(x + o), tl.load(y + o), input_precision="tf32x3"), i < n)',
        2,
        """
        k = p * 16 + h
        a, b = tl.load(x + i[:, None] * 32 + k), tl.load(y + k[:, None] * 32 + i)
        tl.atomic_add(out + o, tl.dot(b.T, a.T).T, i < n)
        """,
        [
            "atomic_add -> store",
            "atomic_add -> atomic_max",
            "p * 16 -> p * 15",
            "a.T).T -> a.T)",
            "i < n -> i < 28",
        ],
    ),
    "flash attention": Pair(
        "float16",
        """
        s = tl.dot(tl.load(x + o), tl.load(y + o).T) * 0.17
        weights = tl.softmax(tl.where(i[:, None] >= i, s, float("-inf")), 1)
        tl.store(out + o, tl.dot(weights.to(tl.float16), tl.load(z + o)))
        """,
        2,
        """
        rows, scale = p * 16 + h[:, None], scale * 1.44269504
        q = tl.load(x + rows * 32 + i)
        top, total = tl.zeros((16,), tl.float32) - float("inf"), tl.zeros((16,), tl.float32)
        acc = tl.zeros((16, 32), tl.float32)
        for start in range(0, p * 16 + 16, 16):
            keys = (start + h[:, None]) * 32 + i
            s = tl.dot(q, tl.load(y + keys).T) * scale + tl.where(rows >= start + h, 0, -1.0e6)
            higher = tl.maximum(top, tl.max(s, 1))
            weights, decay = tl.exp2(s - higher[:, None]), tl.exp2(top - higher)
            total = total * decay + tl.sum(weights, 1)
            acc = tl.dot(weights.to(tl.float16), tl.load(z + keys), acc * decay[:, None])
            top = higher
        tl.store(out + rows * 32 + i, acc / total[:, None])
        """,
        [
            "rows >= start -> rows > start",
            " * 1.44269504 -> ",
            "acc * decay[:, None] -> acc",
            "total * decay -> total",
            "z + keys -> y + keys",
            "tl.sum(weights, 1) -> tl.sum(weights, 0)",
            "top = higher -> pass",
            "p * 16 + 16, 16 -> 16, 16",
        ],
    ),
    "layer norm": Pair(
        "float32",
        """
        rows = tl.load(x + o, i < n, 0.0)
        centred = tl.where(i < n, rows - tl.sum(rows, 1)[:, None] / n, 0.0)
        deviation = tl.sqrt(tl.sum(centred * centred, 1) / n + 1e-5)
        tl.store(out + o, centred / deviation[:, None] * tl.load(y + i) + tl.load(z + i), i < n)
        """,
        32,
        """
        row = tl.load(x + p * 32 + i, i < n, 0.0)
        mean = tl.sum(row * (1 / n))
        squares = tl.sum(row * row) - tl.sum(row + row) * mean + tl.sum(tl.where(i < n, mean * mean, 0))
        scale = tl.rsqrt((squares + 1e-5 * n) / n) * tl.load(y + i)
        tl.store(out + p * 32 + i, row * scale + (tl.load(z + i) - mean * scale), i < n)
        """,
        [
            "1e-5 -> 1.0000001e-5",
            "1 / n -> 1 / 32",
            "n) / n -> n) / (n - 1)",
            "tl.rsqrt -> tl.sqrt",
            "- mean * scale -> - mean",
        ],
    ),
    "chunked prefix sum": Pair(
        "float16",
        "tl.store(out + o, tl.cumsum(tl.load(x + o), 0))",
        1,
        """
        carry = tl.zeros((32,), tl.float32)
        for start in range(0, 32, 16):
            at = (start + h[:, None]) * 32 + i
            chunk = tl.load(x + at)
            tl.store(out + at, tl.dot((h[:, None] >= h).to(tl.float16), chunk) + carry)
            carry += tl.sum(chunk.to(tl.float32), 0)
        """,
        [">= h -> > h", ">= h -> <= h", " + carry) -> )", "carry += -> carry -="],
    ),
    "rotation": Pair(
        "float32",
        """
        a, b = tl.split(tl.load(x + o).reshape(32, 16, 2))
        angle = tl.load(y + h) + tl.load(z + i)[:, None]
        turned = tl.join(a * tl.cos(angle) - b * tl.sin(angle), a * tl.sin(angle) + b * tl.cos(angle))
        tl.store(out + o, turned.reshape(32, 32))
        """,
        32,
        """
        at = p * 32 + 2 * h
        a, b = tl.load(x + at), tl.load(x + at + 1)
        for step in range(2):
            angle = tl.where(step == 0, tl.load(y + h), tl.load(z + p))
            c, s = libdevice.cos(angle), libdevice.fast_sinf(angle)
            a, b = a * c - b * s, b * c + a * s
        tl.store(out + at, a)
        tl.store(out + at + 1, b)
        """,
        ["c, s = -> s, c =", "- b * s -> + b * s", "z + p -> z + h", "cos(angle) -> cosh(angle)"],
    ),
    "recurrence": Pair(
        "float32",
        """
        state = tl.zeros((32,), tl.float32)
        for t in range(32):
            state = tl.exp(-tl.abs(tl.load(y + t * 32 + i))) * state + tl.load(x + t * 32 + i)
            tl.store(out + t * 32 + i, state)
        """,
        2,
        """
        at = i[:, None] * 32 + p * 16 + h
        gate = 1 / tl.exp(tl.abs(tl.load(y + at)))
        tl.store(out + at, tl.associative_scan((gate, tl.load(x + at)), 0, chain)[1])
        """,
        ["0, chain -> 1, chain", "chain) -> chain, reverse=True)", "tl.abs( -> (", "1 / -> ", ")[1] -> )[0]"],
    ),
    "linear attention": Pair(
        "float64",
        "tl.store(out + o, tl.dot(tl.dot(tl.load(x + o), tl.load(y + o).T) / n, tl.load(z + o)))",
        2,
        """
        at = (p * 16 + h[:, None]) * 32 + i
        state = tl.dot(tl.load(y + o).T, tl.load(z + o))
        tl.store(out + at, tl.dot(tl.load(x + at) / n, state))
        """,
        ["o).T -> o)", "/ n -> * n", "n, state -> n, state.T"],
    ),
    "gated unit": Pair(
        "float16",
        """
        a = tl.load(x + o)
        tl.store(out + o, a * tl.sigmoid(a) * (tl.load(y + o) * 0.5 + tl.erf(tl.load(z + o))))
        """,
        32,
        """
        at = p * 32 + i
        a, b, c = tl.load(x + at).to(tl.float32), tl.load(y + at).to(tl.float32), tl.load(z + at)
        gate = a * tl.exp(a) / (tl.exp(a) + 1)
        tl.store(out + at, (gate * 0.5).to(tl.bfloat16) * b + gate * libdevice.erf(c))
        """,
        ["erf -> tanh", "+ 1) -> - 1)", "0.5 -> 0.25", "erf(c) -> erf(b)"],
    ),
    "largest": Pair(
        "float32",
        """
        size = tl.abs(tl.load(x + o)) - tl.load(y + o)
        tl.store(out + i, tl.maximum(-tl.min(tl.where(i < n, -size, float("inf")), 1), 0))
        """,
        4,
        """
        k = p * 8 + tl.arange(0, 8)
        a = tl.load(x + i[:, None] * 32 + k)
        size = tl.where(a < 0, -a, a) - tl.load(y + i[:, None] * 32 + k)
        tl.atomic_max(out + i, tl.max(tl.where(k < n, size, -3e38), 1))
        """,
        ["atomic_max -> atomic_min", "a < 0 -> a > 0", "k < n -> k < 32", "tl.max( -> tl.min("],
    ),
}
