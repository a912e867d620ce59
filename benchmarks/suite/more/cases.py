"""Further kernels with dots, in styles that the main suite lacks. They check that its speed carries over."""

from __future__ import annotations

import itertools
import random

import torch
import torch.nn.functional as F
from harness.case import TOLERANCE, Args, Case, Launch, Outputs, configs

FP32, BF16 = torch.float32, torch.bfloat16
TILES = "BLOCK_M BLOCK_N BLOCK_K num_warps num_stages"
TILE_GRID = "cdiv(M, BLOCK_M), cdiv(N, BLOCK_N)"


def randn(*shape: int, dtype: torch.dtype = BF16) -> torch.Tensor:
    return torch.randn(shape).to(dtype)


def block_scaled(size: int) -> Case:
    def make_args() -> Args:
        a, b = (randn(size, size, dtype=torch.float8_e4m3fn) for _ in range(2))
        a_scale, b_scale = torch.rand(size, size // 128), torch.rand(size // 128, size // 128)
        return Args(a=a, b=b, a_scale=a_scale, b_scale=b_scale, c=randn(size, size), M=size, N=size, K=size)

    def reference(a: Args) -> Outputs:
        b_scale = a.b_scale.repeat_interleave(128, 0).repeat_interleave(128, 1)
        return {"c": (a.a.float() * a.a_scale.repeat_interleave(128, 1)) @ (a.b.float() * b_scale).t()}

    space = configs("BLOCK_M BLOCK_N num_warps num_stages", (64, 128, 4, 3), (128, 128, 8, 3), (64, 128, 4, 4))
    launches = [Launch("matmul_block_scaled", TILE_GRID, space)]
    name = f"matmul_block_scaled_fp8_{size}"
    return Case(name, "matmul", "products.tri", launches, make_args, reference, TOLERANCE[BF16], flops=2 * size**3)


def experts(tokens: int, count: int, n: int, k: int) -> Case:
    def make_args() -> Args:
        return Args(
            x=randn(tokens, k), weights=randn(count, n, k), out=randn(tokens, n), tokens=tokens, N=n, K=k,
            order=torch.randperm(tokens, dtype=torch.int32),
            experts=torch.arange(tokens // 128, dtype=torch.int32) * 128 * count // tokens,
        )  # fmt: skip

    def reference(a: Args) -> Outputs:
        out = torch.empty(tokens, n, device=a.x.device)
        out[a.order] = (a.x[a.order].view(count, -1, k).float() @ a.weights.float().mT).view(tokens, n)
        return {"out": out}

    space = configs(TILES, (128, 256, 64, 8, 4), (128, 128, 64, 4, 3), (64, 128, 64, 4, 3))
    launches = [Launch("matmul_experts", "N // BLOCK_N, tokens // BLOCK_M", space)]
    name, flops = f"matmul_experts_bf16_{tokens}x{n}x{k}", 2 * tokens * n * k
    return Case(name, "matmul", "products.tri", launches, make_args, reference, TOLERANCE[BF16], flops=flops)


def batched(batch: int, m: int, n: int, k: int, precision: str) -> Case:
    dtype = BF16 if precision == "bf16" else FP32

    def make_args() -> Args:
        a, b, c = (randn(batch, *shape, dtype=dtype) for shape in [(m, k), (k, n), (m, n)])
        return Args(a=a, b=b, c=c, batch=batch, M=m, N=n, K=k, PRECISION="ieee" if dtype == BF16 else precision)

    rows = {
        "bf16": [(128, 128, 64, 4, 3), (128, 256, 64, 8, 3), (64, 64, 32, 4, 3)],
        "tf32": [(128, 128, 32, 4, 3), (128, 128, 32, 8, 3), (128, 64, 32, 4, 4)],
        "ieee": [(128, 64, 16, 4, 3), (128, 128, 16, 8, 3), (64, 64, 32, 4, 3)],
    }
    return Case(
        name=f"matmul_batched_{precision}_{batch}x{m}x{n}x{k}",
        family="matmul",
        file="products.tri",
        launches=[Launch("matmul_batched", f"{TILE_GRID}, batch", configs(TILES, *rows[precision]))],
        make_args=make_args,
        reference=lambda a: {"c": a.a.double() @ a.b.double()},
        tolerance=2e-3 if precision == "tf32" else TOLERANCE[dtype],
        flops=2 * batch * m * n * k,
    )


def gated(size: int) -> Case:
    def make_args() -> Args:
        x, gate, up, out = (randn(size, size) / 8 for _ in range(4))
        return Args(x=x, gate=gate, up=up, out=out, M=size, N=size, K=size)

    def reference(a: Args) -> Outputs:
        return {"out": F.silu(a.x.float() @ a.gate.float().t()) * (a.x.float() @ a.up.float().t())}

    launches = [Launch("matmul_gated", TILE_GRID, configs(TILES, (128, 128, 64, 8, 4), (128, 64, 64, 4, 3)))]
    name = f"matmul_gated_bf16_{size}"
    return Case(name, "matmul", "products.tri", launches, make_args, reference, TOLERANCE[BF16], flops=4 * size**3)


def chunks(kernel: str, heads: int, steps: int, dim: int) -> Case:
    def make_args() -> Args:
        q, k, v, out = (randn(heads, steps // 64, 64, dim) for _ in range(4))
        return Args(q=q, k=k, v=v, out=out, states=randn(heads, steps // 64, dim, dim), heads=heads, T=steps, D=dim)

    def states(a: Args) -> Outputs:
        sums = (a.k.float().mT @ a.v.float()).cumsum(1)
        return {"states": F.pad(sums[:, :-1], (0, 0, 0, 0, 1, 0))}

    def outputs(a: Args) -> Outputs:
        return {"out": a.q.float() @ a.states.float() + (a.q.float() @ a.k.float().mT).tril() @ a.v.float()}

    space = configs(
        "BLOCK_K BLOCK_V num_warps num_stages", (64, 64, 4, 3), (64, 128, 4, 2), (128, 128, 8, 3), (32, 64, 2, 3)
    )
    is_states = kernel == "chunk_states"
    grid = "D // BLOCK_K, D // BLOCK_V, heads" if is_states else "D // BLOCK_V, heads * T // 64"
    return Case(
        name=f"{kernel}_bf16_{heads}x{steps}x{dim}",
        family="linear attention",
        file="sequences.tri",
        launches=[Launch(kernel, grid, space)],
        make_args=make_args,
        reference=states if is_states else outputs,
        tolerance=TOLERANCE[BF16],
        bytes=2 * heads * steps * dim * ((2 if is_states else 4) + dim // 64),
    )


def ragged(count: int, heads: int, dim: int) -> Case:
    lengths = random.Random(0).choices(range(256, 4096), k=count)
    starts = [0, *itertools.accumulate(lengths)]

    def make_args() -> Args:
        q, k, v, out = (randn(starts[-1], heads, dim) for _ in range(4))
        return Args(
            q=q, k=k, v=v, out=out, starts=torch.tensor(starts, dtype=torch.int32), heads=heads, scale=dim**-0.5, D=dim
        )

    def reference(a: Args) -> Outputs:
        parts = zip(*(t.float().transpose(0, 1).split(lengths, 1) for t in (a.q, a.k, a.v)), strict=True)
        return {
            "out": torch.cat([F.scaled_dot_product_attention(*p, is_causal=True) for p in parts], 1).transpose(0, 1)
        }

    space = configs("BLOCK_M BLOCK_N num_warps num_stages", (128, 128, 8, 3), (128, 64, 8, 3), (64, 64, 4, 3))
    launches = [Launch("attention_ragged", f"cdiv({max(lengths)}, BLOCK_M), heads, {count}", space)]
    name, flops = f"attention_ragged_bf16_{count}x{heads}x{dim}", 2 * heads * dim * sum(n * n for n in lengths)
    return Case(name, "attention", "sequences.tri", launches, make_args, reference, TOLERANCE[BF16], flops=flops)


CASES = [
    block_scaled(4096),
    experts(8192, 8, 4096, 2048),
    batched(64, 1024, 1024, 128, "bf16"),
    batched(1, 4000, 4000, 4000, "bf16"),
    batched(1, 4096, 4096, 4096, "tf32"),
    batched(1, 2048, 2048, 2048, "ieee"),
    gated(4096),
    chunks("chunk_states", 128, 2048, 128),
    chunks("chunk_outputs", 128, 2048, 128),
    ragged(16, 16, 128),
]
