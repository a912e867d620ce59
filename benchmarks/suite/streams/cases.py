"""Further kernels with no dot, in styles that the main suite lacks. They check that its speed carries over."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from families.elementwise import FLAT_CONFIGS
from families.reductions import row_args
from families.tensors import BF16, FP32, empty, randn
from harness.case import TOLERANCE, Args, Case, Launch, Outputs, configs

ROW_GRID = "cdiv(n_rows, ROWS)"
TABLE_GRID = "cdiv(n_rows, ROWS), cdiv(n_cols, COLS)"
TABLE_CONFIGS = configs("ROWS COLS num_warps", (1, 1024, 4), (16, 256, 4), (128, 128, 4))


def rmsnorm_backward(rows: int, cols: int, programs: int) -> Case:
    def make_args() -> Args:
        return row_args(
            rows, cols, BF16, dy=randn(BF16, rows, cols), weight=randn(BF16, cols), rstd=torch.rand(rows) + 0.5,
            dx=empty(BF16, rows, cols), partial=empty(FP32, programs, cols), rows_each=rows // programs,
        )  # fmt: skip

    def reference(a: Args) -> Outputs:
        normed, grad = a.x * a.rstd[:, None], a.dy.float() * a.weight
        dx = (grad - normed * (grad * normed).mean(1, keepdim=True)) * a.rstd[:, None]
        return {"dx": dx, "partial": (a.dy * normed).view(programs, -1, cols).sum(1)}

    launches = [Launch("rmsnorm_backward", str(programs), configs("num_warps", (4,), (8,), (16,)))]
    name, moved = f"rmsnorm_backward_{rows}x{cols}", 6 * rows * cols + 4 * programs * cols
    return Case(name, "reduction", "norms.tri", launches, make_args, reference, TOLERANCE[BF16], bytes=moved)


def softmax_in_passes(rows: int, cols: int) -> Case:
    space = configs("ROWS BLOCK num_warps", (1, 2048, 8), (1, 4096, 16), (1, 16384, 32))
    return Case(
        name=f"softmax_in_passes_{rows}x{cols}",
        family="reduction",
        file="norms.tri",
        launches=[Launch("softmax_in_passes", ROW_GRID, space)],
        make_args=lambda: row_args(rows, cols, BF16, out=empty(BF16, rows, cols)),
        reference=lambda a: {"out": a.x.float().softmax(1)},
        tolerance=TOLERANCE[BF16],
        bytes=4 * rows * cols,
    )


def column_sums(rows: int, cols: int) -> Case:
    space = configs("ROWS COLS num_warps", (32, 128, 4), (64, 64, 8), (256, 32, 8))
    return Case(
        name=f"column_sums_{rows}x{cols}",
        family="reduction",
        file="norms.tri",
        launches=[Launch("column_sums", "cdiv(n_cols, COLS)", space)],
        make_args=lambda: row_args(rows, cols, BF16, out=empty(FP32, cols)),
        reference=lambda a: {"out": a.x.sum(0, dtype=torch.float64)},
        tolerance=TOLERANCE[FP32],
        bytes=2 * rows * cols,
    )


def gemv(rows: int, cols: int) -> Case:
    def make_args() -> Args:
        matrix, x = randn(BF16, rows, cols), randn(BF16, cols)
        return Args(matrix=matrix, x=x, out=empty(FP32, rows), n_rows=rows, n_cols=cols)

    return Case(
        name=f"gemv_{rows}x{cols}",
        family="reduction",
        file="norms.tri",
        launches=[Launch("gemv", ROW_GRID, configs("ROWS COLS num_warps", (4, 1024, 4), (16, 256, 4), (64, 128, 8)))],
        make_args=make_args,
        reference=lambda a: {"out": a.matrix.double() @ a.x.double()},
        tolerance=TOLERANCE[FP32],
        bytes=2 * rows * cols,
    )


def top_k(rows: int, cols: int, k: int) -> Case:
    def make_args() -> Args:
        return row_args(rows, cols, FP32, values=empty(FP32, rows, k), places=empty(FP32, rows, k), K=k, COLS=cols)

    def reference(a: Args) -> Outputs:
        values, places = a.x.sort(dim=1, descending=True, stable=True)
        return {"values": values[:, :k], "places": places[:, :k]}

    launches = [Launch("top_k", ROW_GRID, configs("ROWS num_warps", (1, 1), (8, 4), (32, 4)))]
    name, moved = f"top_{k}_{rows}x{cols}", 4 * rows * (cols + 2 * k)
    return Case(name, "reduction", "norms.tri", launches, make_args, reference, 0.0, bytes=moved)


def recurrence(batch: int, steps: int, width: int) -> Case:
    def make_args() -> Args:
        x, decay, out = (make(BF16, batch, steps, width) for make in (randn, randn, empty))
        return Args(x=x, decay=-decay.abs(), out=out, steps=steps, width=width)

    def reference(a: Args) -> Outputs:
        states, factors = a.x.float(), a.decay.float().exp()
        for step in range(1, steps):
            states[:, step].addcmul_(states[:, step - 1], factors[:, step])
        return {"out": states}

    space = configs("BLOCK num_warps", (32, 1), (128, 1), (256, 4))
    launches = [Launch("recurrence", f"cdiv(width, BLOCK), {batch}", space)]
    name, moved = f"recurrence_{batch}x{steps}x{width}", 6 * batch * steps * width
    return Case(name, "reduction", "norms.tri", launches, make_args, reference, TOLERANCE[BF16], bytes=moved)


def delta_rule(batch: int, steps: int, heads: int, dim: int) -> Case:
    def make_args() -> Args:
        q, k, v, out = (make(BF16, batch, steps, heads, dim) for make in (randn, randn, randn, empty))
        gate, beta = -torch.rand(batch, steps, heads), torch.rand(batch, steps, heads)
        return Args(q=q, k=k * dim**-0.5, v=v, gate=gate, beta=beta, out=out, steps=steps, heads=heads, DIM=dim)

    def reference(a: Args) -> Outputs:
        state, outs = a.gate.new_zeros(batch, heads, dim, dim), []
        for q, k, v, gate, beta in zip(*(x.float().unbind(1) for x in (a.q, a.k, a.v, a.gate, a.beta)), strict=True):
            state *= gate.exp()[..., None, None]
            change = (v - (state * k[..., None]).sum(2)) * beta[..., None]
            state += k[..., None] * change[:, :, None]
            outs.append((state * q[..., None]).sum(2))
        return {"out": torch.stack(outs, 1)}

    space = configs("BLOCK num_warps", (8, 1), (32, 1), (32, 4))
    launches = [Launch("delta_rule", f"cdiv(DIM, BLOCK), {batch * heads}", space)]
    name, moved = f"delta_rule_{batch}x{steps}x{heads}x{dim}", 8 * batch * steps * heads * (dim + 1)
    return Case(name, "reduction", "norms.tri", launches, make_args, reference, TOLERANCE[BF16], bytes=moved)


def adamw(n: int) -> Case:
    def make_args() -> Args:
        return Args(param=randn(FP32, n), grad=randn(BF16, n), mean=randn(FP32, n), square=torch.rand(n), n=n, rate=0.1)

    def reference(a: Args) -> Outputs:
        mean, square = 0.9 * a.mean + 0.1 * a.grad.float(), 0.99 * a.square + 0.01 * a.grad.float() ** 2
        param = a.param * (1 - 0.1 * a.rate) - a.rate * mean / (square.sqrt() + 1e-8)
        return {"param": param, "mean": mean, "square": square}

    return Case(
        name=f"adamw_{n >> 20}M",
        family="elementwise",
        file="maps.tri",
        launches=[Launch("adamw", "cdiv(n, BLOCK)", FLAT_CONFIGS[::3])],
        make_args=make_args,
        reference=reference,
        tolerance=TOLERANCE[FP32],
        bytes=26 * n,
        in_place=["param", "mean", "square"],
    )


def gelu(n: int, exact: bool) -> Case:
    return Case(
        name=f"gelu_{'erf' if exact else 'tanh'}_{n >> 20}M",
        family="elementwise",
        file="maps.tri",
        launches=[Launch("gelu", "cdiv(n, BLOCK)", FLAT_CONFIGS[1::2])],
        make_args=lambda: Args(x=randn(BF16, n), out=empty(BF16, n), n=n, EXACT=exact),
        reference=lambda a: {"out": F.gelu(a.x.float(), approximate="none" if exact else "tanh")},
        tolerance=TOLERANCE[BF16],
        bytes=4 * n,
    )


def quantize(groups: int, size: int) -> Case:
    def make_args() -> Args:
        codes = empty(torch.float8_e4m3fn, groups, size)
        return Args(x=randn(BF16, groups, size), codes=codes, scales=empty(FP32, groups), groups=groups, GROUP=size)

    def reference(a: Args) -> Outputs:
        scales = a.x.float().abs().amax(1) / 448
        return {"scales": scales, "codes": a.x / scales[:, None]}

    launches = [Launch("quantize", "cdiv(groups, ROWS)", configs("ROWS num_warps", (1, 1), (8, 1), (32, 4)))]
    name, rounding = f"quantize_fp8_{groups}x{size}", 2**-4
    return Case(
        name, "elementwise", "maps.tri", launches, make_args, reference, rounding, bytes=groups * (3 * size + 4)
    )


def embedding(rows: int, cols: int, vocab: int) -> Case:
    def make_args() -> Args:
        ids, table = torch.randperm(vocab)[:rows], randn(BF16, vocab, cols)
        return Args(ids=ids, table=table, out=empty(BF16, rows, cols), n_rows=rows, n_cols=cols)

    return Case(
        name=f"embedding_{rows}x{cols}",
        family="elementwise",
        file="maps.tri",
        launches=[Launch("embedding", TABLE_GRID, TABLE_CONFIGS)],
        make_args=make_args,
        reference=lambda a: {"out": a.table[a.ids]},
        tolerance=0.0,
        bytes=4 * rows * cols,
    )


def embedding_backward(rows: int, cols: int, vocab: int) -> Case:
    def make_args() -> Args:
        ids, table = torch.randint(vocab, (rows,)), randn(FP32, vocab, cols)
        return Args(ids=ids, grad=randn(BF16, rows, cols), table=table, n_rows=rows, n_cols=cols)

    return Case(
        name=f"embedding_backward_{rows}x{cols}",
        family="elementwise",
        file="maps.tri",
        launches=[Launch("embedding_backward", TABLE_GRID, TABLE_CONFIGS)],
        make_args=make_args,
        reference=lambda a: {"table": a.table.index_add(0, a.ids, a.grad.float())},
        tolerance=TOLERANCE[FP32],
        bytes=10 * rows * cols,
        in_place=["table"],
    )


CASES = [
    rmsnorm_backward(16384, 4096, 128),
    softmax_in_passes(8192, 8192),
    softmax_in_passes(1024, 98304),
    column_sums(16384, 4096),
    gemv(14336, 4096),
    top_k(131072, 256, 8),
    recurrence(8, 1024, 4096),
    delta_rule(4, 1024, 16, 128),
    adamw(16 << 20),
    gelu(64 << 20, exact=True),
    gelu(64 << 20, exact=False),
    quantize(1 << 19, 128),
    embedding(16384, 4096, 32768),
    embedding_backward(16384, 2048, 32768),
]

ODD_SHAPES = [
    softmax_in_passes(2048, 30523),
    gelu((64 << 20) + 3, exact=False),
]
