"""Attention: forward, backward and decoding from pages."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from harness.case import DTYPE_NAME, TOLERANCE, Args, Case, Launch, Library, Outputs, configs
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from .tensors import FP32, direct, empty, randn

SDPA_BACKENDS = {"cuDNN SDPA": SDPBackend.CUDNN_ATTENTION, "flash SDPA": SDPBackend.FLASH_ATTENTION}
ATTENTION_COLUMNS = "BLOCK_M BLOCK_N num_warps num_stages"
QUERY_GRID = "cdiv(seq_len, BLOCK_M), n_heads"


def sdpa(backend: SDPBackend, q: Tensor, k: Tensor, v: Tensor, **options: Any) -> Tensor:
    with sdpa_kernel(backend):
        return F.scaled_dot_product_attention(q, k, v, **options)


def attention_args(shape: Sequence[int], causal: bool, dtype: torch.dtype) -> Args:
    batch, heads, seq_len, dim = shape
    return Args(
        q=randn(dtype, *shape), k=randn(dtype, *shape), v=randn(dtype, *shape),
        out=empty(dtype, *shape), lse=empty(FP32, batch, heads, seq_len),
        n_heads=batch * heads, seq_len=seq_len, scale=dim**-0.5, CAUSAL=causal, HEAD_DIM=dim,
    )  # fmt: skip


def exact_attention(q: Tensor, k: Tensor, v: Tensor, causal: bool) -> tuple[Tensor, Tensor]:
    """One head's output and log-sum-exp, in float32."""
    scores = q.float() @ k.float().t() / math.sqrt(q.shape[-1])
    if causal:
        scores = scores + torch.full_like(scores, -math.inf).triu(1)
    return scores.softmax(dim=-1) @ v.float(), scores.logsumexp(dim=-1)


def by_head(function: Callable[..., Sequence[Tensor]], *tensors: Tensor) -> list[Tensor]:
    """Applies a function to one head at a time, which bounds the memory it takes."""
    results = [function(*head) for head in zip(*(t.flatten(0, 1) for t in tensors), strict=True)]
    return [torch.stack(parts) for parts in zip(*results, strict=True)]


def attention_name(kind: str, shape: Sequence[int], causal: bool, dtype: torch.dtype) -> str:
    return f"attention_{kind}{'_causal' * causal}_{DTYPE_NAME[dtype]}_{'x'.join(map(str, shape))}"


def attention_flops(shape: Sequence[int], causal: bool) -> int:
    return 4 * math.prod(shape) * shape[2] // (2 if causal else 1)


def attention_forward(shape: Sequence[int], causal: bool, dtype: torch.dtype) -> Case:
    def reference(a: Args) -> Outputs:
        out, lse = by_head(lambda q, k, v: exact_attention(q, k, v, causal), a.q, a.k, a.v)
        return {"out": out, "lse": lse}

    def library(backend: SDPBackend) -> Library:
        return direct(lambda a: {"out": sdpa(backend, a.q, a.k, a.v, is_causal=causal)})

    space = configs(
        ATTENTION_COLUMNS,
        (128, 64, 8, 3), (128, 64, 8, 4), (128, 64, 4, 3), (128, 128, 8, 3),
        (64, 64, 4, 2), (64, 64, 4, 3), (64, 64, 4, 4),
        (128, 128, 8, 2) if causal else (64, 128, 4, 3),
    )  # fmt: skip
    return Case(
        name=attention_name("forward", shape, causal, dtype),
        family="attention",
        file="attention_forward.tri",
        launches=[Launch("attention_forward", QUERY_GRID, space)],
        make_args=lambda: attention_args(shape, causal, dtype),
        reference=reference,
        tolerance=TOLERANCE[dtype],
        libraries={name: library(backend) for name, backend in SDPA_BACKENDS.items()},
        flops=attention_flops(shape, causal),
    )


def attention_backward(shape: Sequence[int], causal: bool, dtype: torch.dtype) -> Case:
    names = "dq", "dk", "dv"

    def make_args() -> Args:
        a = attention_args(shape, causal, dtype)
        if not a.q.is_meta:
            out, lse = by_head(lambda q, k, v: exact_attention(q, k, v, causal), a.q, a.k, a.v)
            a.out, a.lse = out.to(dtype), lse
        a.dout, a.delta = randn(dtype, *shape), torch.empty_like(a.lse)
        a.dq, a.dk, a.dv = (empty(dtype, *shape) for _ in names)
        return a

    def gradients(q: Tensor, k: Tensor, v: Tensor, dout: Tensor) -> Sequence[Tensor]:
        q, k, v = (t.float().requires_grad_() for t in (q, k, v))
        return tuple(torch.autograd.grad(exact_attention(q, k, v, causal)[0], (q, k, v), dout.float()))

    def reference(a: Args) -> Outputs:
        return dict(zip(names, by_head(gradients, a.q, a.k, a.v, a.dout), strict=True))

    def library(backend: SDPBackend) -> Library:
        def prepare(a: Args) -> Callable[[], Outputs]:
            q, k, v = (t.detach().requires_grad_() for t in (a.q, a.k, a.v))
            out = sdpa(backend, q, k, v, is_causal=causal)

            def backward() -> Outputs:
                grads = torch.autograd.grad(out, (q, k, v), a.dout, retain_graph=True)
                return dict(zip(names, grads, strict=True))

            return backward

        return prepare

    delta_space = configs("BLOCK_M num_warps", (32, 4), (64, 8))
    dkdv_space = configs(
        ATTENTION_COLUMNS,
        (64, 128, 8, 3), (64, 128, 8, 2), (64, 128, 8, 4), (32, 128, 8, 3),
        (64, 64, 4, 2), (64, 64, 4, 3), (32, 64, 4, 3), (32, 64, 4, 4),
    )  # fmt: skip
    dq_space = configs(
        ATTENTION_COLUMNS,
        (128, 64, 8, 3), (128, 64, 8, 4), (128, 64, 4, 3), (128, 32, 4, 3),
        (128, 128, 8, 2), (64, 64, 4, 2), (64, 64, 4, 3), (64, 32, 4, 3),
    )  # fmt: skip
    return Case(
        name=attention_name("backward", shape, causal, dtype),
        family="attention",
        file="attention_backward.tri",
        launches=[
            Launch("attention_delta", "n_heads * seq_len // BLOCK_M", delta_space),
            Launch("attention_dkdv", "cdiv(seq_len, BLOCK_N), n_heads", dkdv_space),
            Launch("attention_dq", QUERY_GRID, dq_space),
        ],
        make_args=make_args,
        reference=reference,
        tolerance=TOLERANCE[dtype],
        libraries={name: library(backend) for name, backend in SDPA_BACKENDS.items()},
        flops=attention_flops(shape, causal) * 5 // 2,  # Five products; these kernels do seven.
        scratch=["delta"],
    )


def paged_decode(label: str, lengths: Sequence[int], splits: int, dtype: torch.dtype) -> Case:
    batch, kv_heads, group, dim, page = len(lengths), 8, 4, 128, 16
    heads, pages_each = kv_heads * group, math.ceil(max(lengths) / page)

    def make_args() -> Args:
        cache = batch * pages_each, page, kv_heads, dim
        return Args(
            q=randn(dtype, batch, heads, dim),
            k_cache=randn(dtype, *cache), v_cache=randn(dtype, *cache),
            block_table=torch.randperm(batch * pages_each, dtype=torch.int32).view(batch, -1),
            lengths=torch.tensor(lengths, dtype=torch.int32),
            partial=empty(FP32, batch, heads, splits, dim),
            partial_lse=empty(FP32, batch, heads, splits),
            out=empty(dtype, batch, heads, dim),
            batch=batch, kv_heads=kv_heads, table_stride=pages_each, scale=dim**-0.5,
            GROUP=group, HEAD_DIM=dim, PAGE=page, SPLITS=splits,
        )  # fmt: skip

    def gathered(a: Args) -> list[Tensor]:
        """Keys and values as [batch, kv_heads, tokens, dim]."""
        caches = a.k_cache, a.v_cache
        return [c[a.block_table].flatten(1, 2).transpose(1, 2).contiguous() for c in caches]

    def reference(a: Args) -> Outputs:
        outs = []
        for q, k, v, length in zip(a.q, *gathered(a), lengths, strict=True):
            scores = q.view(kv_heads, group, dim).float() @ k[:, :length].float().mT * a.scale
            outs.append(scores.softmax(dim=-1) @ v[:, :length].float())
        return {"out": torch.stack(outs)}

    def library(backend: SDPBackend) -> Library:
        def prepare(a: Args) -> Callable[[], Outputs]:
            k, v = gathered(a)
            return lambda: {"out": sdpa(backend, a.q.unsqueeze(2), k, v, enable_gqa=True)}

        return prepare

    space = configs(
        "BLOCK_N num_warps num_stages",
        (64, 4, 3), (64, 4, 2), (64, 4, 5), (32, 2, 3),
        (32, 4, 5), (128, 4, 2), (128, 4, 3), (128, 8, 3),
    )  # fmt: skip
    merge_space = configs("num_warps", (4,), (1,))
    # SDPA takes neither pages nor ragged lengths: it gets contiguous copies, when lengths agree.
    backends = SDPA_BACKENDS if len(set(lengths)) == 1 else {}
    return Case(
        name=f"paged_decode_{DTYPE_NAME[dtype]}_{label}",
        family="attention",
        file="paged_decode.tri",
        launches=[
            Launch("paged_decode", "kv_heads, SPLITS, batch", space),
            Launch("paged_decode_merge", "batch * kv_heads * GROUP", merge_space),
        ],
        make_args=make_args,
        reference=reference,
        tolerance=TOLERANCE[dtype],
        libraries={f"{name}, unpaged": library(backend) for name, backend in backends.items()},
        bytes=2 * (sum(lengths) * kv_heads + batch * heads) * dim * dtype.itemsize,
        scratch=["partial", "partial_lse"],
    )
