"""Launches many published kernels once each, for `python -m tritonc_capture --check` or `--time`.

`liger` needs the package liger-kernel, `fla` needs fla-core, and `inductor` only PyTorch.
"""

from __future__ import annotations

import argparse
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
Workloads = Iterator[tuple[str, Callable[[], Any]]]


def normal(*shape: int, dtype: Any = torch.bfloat16) -> Any:
    return torch.randn(*shape, device=DEVICE).to(dtype).requires_grad_()


def labels(count: int, classes: int) -> Any:
    return torch.randint(classes, (count,), device=DEVICE)


def liger(large: bool) -> Workloads:
    from liger_kernel.ops.experimental.embedding import LigerEmbeddingFunction
    from liger_kernel.ops.llama4_rope import LigerLlama4RopeFunction
    from liger_kernel.transformers import functional as ops
    from liger_kernel.transformers.grpo_loss import fused_selective_log_softmax, triton_grpo_loss

    rows, width, streams = (4096, 4096, 4) if large else (24, 200, 4)
    length, hidden = (2048, 2048) if large else (32, 64)
    x, w = functools.partial(normal, rows, width), functools.partial(normal, width)
    f32 = functools.partial(normal, dtype=torch.float32)
    heads = functools.partial(normal, 2, 32 if large else 4, length, 64)
    layers = functools.partial(normal, 2, length, streams, hidden)
    weights = functools.partial(f32, 2, length, streams)
    arguments: dict[str, Callable[[], tuple[Any, ...]]] = {
        "attn_res": lambda: (normal(4, 2, length, width), w() / width**0.5, w()),
        "cross_entropy": lambda: (x() * 1, labels(rows, width)),
        "dyt": lambda: (x(), normal(1), w(), w()),
        "fused_add_rms_norm": lambda: (x(), x(), w(), 1e-6),
        "fused_linear_cross_entropy": lambda: (x(), normal(500, width), labels(rows, 500)),
        "fused_linear_jsd": lambda: (x(), normal(300, width) / 8, x().detach(), normal(300, width).detach() / 8),
        "fused_linear_kl_div": lambda: (x(), normal(300, width) / 8, normal(rows, 300).softmax(1).detach()),
        "fused_neighborhood_attention": lambda: tuple(heads()[:, :4, :512] for _ in range(3)),
        "geglu": lambda: (x() * 1, x() * 1),
        "group_norm": lambda: (f32(length // 16, 8, 4 * width + 2), f32(8), f32(8), 8, 4, 1e-5),
        "jsd": lambda: (f32(rows, width).log_softmax(1), f32(rows, width).log_softmax(1).detach()),
        "kl_div": lambda: (f32(rows, width).log_softmax(1), f32(rows, width).softmax(1).detach()),
        "layer_norm": lambda: (x(), w(), w(), 1e-5),
        "mhc_coeffs": lambda: (layers(), normal(streams * hidden, 24) / 16, f32(24), f32(1)[0], f32(1)[0], f32(1)[0]),
        "mhc_post_res": lambda: (layers(), normal(2, length, hidden), weights(), weights(streams)),
        "mhc_pre": lambda: (layers(), weights()),
        "modulated_rms_norm": lambda: (x(), w(), x(), x()),
        "multi_token_attention": lambda: (f32(2, 4, length // 2 + 24, length // 2 + 24), f32(4, 4, 3, 3), None, 1, 1),
        "poly_norm": lambda: (x(), normal(3), normal(1)[0]),
        "qwen2vl_mrope": lambda: (heads(), heads(), normal(3, 2, length, 64), normal(3, 2, length, 64), [8, 12, 12]),
        "relu_squared": lambda: (x(),),
        "rms_norm": lambda: (x(), w(), 1e-6),
        "rms_norm:short rows": lambda: (normal(32768, 16), normal(16), 1e-6, 1.0, "gemma"),
        "rope": lambda: (heads(), heads(), normal(1, length, 64), normal(1, length, 64)),
        "softmax": lambda: (x(),),
        "softmax:long rows": lambda: (f32(rows // 12, 70000),),
        "sparsemax": lambda: (f32(rows, width),),
        "swiglu": lambda: (x() * 1, x() * 1),
        "swiglu:long rows": lambda: (normal(rows // 6, 20000) * 1, normal(rows // 6, 20000) * 1),
        "tvd": lambda: (f32(rows, width).softmax(1), f32(rows, width).softmax(1).detach()),
    }

    def call(name: str) -> Any:
        return getattr(ops, "liger_" + name.partition(":")[0])(*arguments[name]())

    def group_policy(level: str) -> Any:
        tokens, advantages = labels(2 * length, width).view(2, length), f32(2).detach()
        logits = normal(2, length + 1, width) * 1
        old = fused_selective_log_softmax(logits.detach(), tokens)
        options = {"beta": 0.0, "importance_sampling_level": level, "reduce": True}
        return triton_grpo_loss(logits, old, None, tokens, advantages, torch.ones_like(tokens), **options)

    def experts() -> Any:
        from liger_kernel.ops.fused_moe import LigerFusedMoEFunction

        weights, chosen = normal(2 * length, 4).softmax(1).topk(2)
        matrices = normal(4, 4 * hidden, 2 * hidden) / hidden**0.5, normal(4, 2 * hidden, 2 * hidden) / hidden**0.5
        return LigerFusedMoEFunction.apply(normal(2 * length, 2 * hidden), *matrices, chosen.int(), weights)

    yield from ((name, functools.partial(call, name)) for name in arguments)
    yield from ((f"grpo:{level}", functools.partial(group_policy, level)) for level in ("token", "sequence"))
    yield "experts", experts
    yield "embedding", lambda: LigerEmbeddingFunction.apply(f32(50, hidden), labels(rows, 50))
    angles = f32(heads().shape[1], 32).detach()
    angles = torch.polar(torch.ones_like(angles), angles)
    yield "llama4_rope", lambda: LigerLlama4RopeFunction.apply(heads() * 1, heads() * 1, angles)


def fla(large: bool) -> Workloads:
    from fla import modules, ops

    shape = (4, 2048, 16, 128) if large else (1, 150, 2, 64)
    width = 2048 if large else 192

    def argument(operation: str, name: str) -> Any:
        if name == "u":
            return normal(*shape[2:])
        if name.startswith("beta"):
            return normal(*shape[:3]).sigmoid()
        if name in ("g", "gk", "g_atk") or (name == "w" and "rwkv" in operation):
            per_channel = name != "g_atk" and operation.partition("_")[2].endswith(("rwkv6", "rwkv7", "kda", "gsa"))
            per_channel |= operation.endswith("_gla") and "simple" not in operation
            return F.logsigmoid(normal(*(shape if per_channel else shape[:3]), dtype=torch.float32) + 3)
        return F.normalize(normal(*shape), dim=-1) * (0.5 if name in ("a", "b") else 1)

    def call(operation: str) -> Any:
        function = getattr(ops, operation)
        parameters = inspect.signature(function).parameters.values()
        wanted = [p.name for p in parameters if p.default is p.empty or p.name in ("g", "beta")]
        return function(**{name: argument(operation, name) for name in wanted if name != "kwargs"})

    both = "simple_gla gla delta_rule gated_delta_rule gsa rwkv6 comba kda rwkv7"
    names = [f"{form}_{name}" for form in ("fused_recurrent", "chunk") for name in both.split()]
    names += ["chunk_abc", "fused_chunk_simple_gla", "parallel_attn", "parallel_forgetting_attn"]
    names += ["parallel_simple_gla", "parallel_stickbreaking_attn", "chunk_precond_gated_delta_rule"]
    yield from ((name, functools.partial(call, name)) for name in names)

    x = functools.partial(normal, 2, 4096 if large else 40, width)
    for name in ("LayerNorm", "RMSNorm", "L2Norm"):
        layer = getattr(modules, name)(*([] if name == "L2Norm" else [width])).to(DEVICE)
        yield name, functools.partial(layer, x())
    yield "gated norm", lambda: modules.FusedRMSNormGated(width).to(DEVICE)(x(), x())
    yield "convolution", lambda: modules.ShortConvolution(width, 4, backend="triton").to(DEVICE, torch.bfloat16)(x())
    yield "rotary", lambda: modules.RotaryEmbedding(64).to(DEVICE)(normal(*shape), normal(*shape))
    yield "cross entropy", lambda: modules.FusedCrossEntropyLoss()(x().flatten(0, 1), labels(2 * x().shape[1], width))
    yield "hgrn", lambda: ops.fused_recurrent_hgrn(x(), F.logsigmoid(x()))


def inductor(large: bool) -> Workloads:
    rows = 4800 if large else 48
    index = labels(rows, 30)
    formulas: dict[str, Callable[[Any, Any], Any]] = {
        "gelu": lambda x, y: F.gelu(x) * y + F.gelu(y, approximate="tanh"),
        "swiglu": lambda x, y: F.silu(x) * y,
        "softmax": lambda x, y: (x + y).softmax(1),
        "column softmax": lambda x, y: (x * y).log_softmax(0),
        "layer norm": lambda x, y: F.layer_norm(x, x.shape[1:], y[0], y[1]),
        "batch norm": lambda x, y: F.batch_norm(x, None, None, y[0], y[1], training=True).relu(),
        "group norm": lambda x, y: F.group_norm((x + y).view(4, 12, -1), 3),
        "rms norm": lambda x, y: x * torch.rsqrt(x.float().square().mean(1, keepdim=True) + 1e-6) * y,
        "cross entropy": lambda x, y: F.cross_entropy(x + y, index),
        "embedding": lambda x, y: F.embedding(index, x.float()) * y,
        "extremes": lambda x, y: (*(x * y).max(1), x.amin(0), y.argmin(1)),
        "variance": lambda x, y: (x.var(1), (x * y).std(), y.logsumexp(0)),
        "scans": lambda x, y: (x.cumsum(1), y.float().logcumsumexp(0)),
        "sort": lambda x, y: (x + y)[:, :30].sort(dim=1, stable=True),
        "pooling": lambda x, y: (F.max_pool2d(x.view(1, 2, 24, -1), 3, 2), F.avg_pool2d(y.view(1, 2, 24, -1), 2)),
        "resize": lambda x, y: F.interpolate((x + y).float().view(1, 2, 24, -1), scale_factor=1.5, mode="bilinear"),
        "cat and pad": lambda x, y: F.pad(torch.cat([x.sin(), y.cos().flip(1)], 1), (3, 4)).t().contiguous(),
        "dropout": lambda x, y: F.dropout(x * y, 0.3) + torch.randn_like(x),
        "integers": lambda x, y: ((x * 50).long() // 7 + (y * 50).int() % 5, (x > y).any(1)),
        "special": lambda x, y: torch.atan2(x, y) + x.abs().pow(1.5).log1p() + y.erf() * F.softplus(x),
        "triangle": lambda x, y: x.tril().masked_fill(y > 1, -1).clamp(-2, 2).roll(5, 1),
    }

    def call(formula: Callable[[Any, Any], Any], width: int, dtype: Any) -> Any:
        torch.compiler.reset()
        return torch.compile(formula, dynamic=False)(*(normal(rows, width, dtype=dtype) for _ in range(2)))

    def attention(depth: int, **options: Any) -> Any:
        torch.compiler.reset()
        shape = (4, 16, length, depth) if large else (1, 2, length, depth)
        return torch.compile(flex_attention, dynamic=False)(*(normal(*shape) for _ in range(3)), **options)

    length = 4096 if large else 256
    if DEVICE == "cuda":
        window = create_block_mask(lambda b, h, q, k: (q >= k) & (q - k < length // 2), None, None, length, length)
        yield "windowed attention", functools.partial(attention, 128, block_mask=window)
        yield "biased attention", functools.partial(attention, 64, score_mod=lambda s, b, h, q, k: s - (q - k).abs())
    for width, dtype in ((4096, torch.bfloat16),) if large else ((5000, torch.float32), (100, torch.bfloat16)):
        for name, formula in formulas.items():
            yield f"{name}:{width}", functools.partial(call, formula, width, dtype)


def run_both_ways(forward: Callable[[], Any]) -> None:
    results = forward()
    outputs = [r for r in (results if isinstance(results, tuple) else [results]) if getattr(r, "requires_grad", False)]
    if outputs:
        torch.autograd.backward(outputs, [torch.randn_like(output) for output in outputs])


def main() -> None:
    suites = {"liger": liger, "fla": fla, "inductor": inductor}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("--part", default="0/1", metavar="I/N", help="run every Nth workload, from the Ith")
    parser.add_argument("--large", action="store_true", help="sizes that fill a GPU, for --time")
    options = parser.parse_args()
    first, step = map(int, options.part.split("/"))
    torch.manual_seed(0)
    for name, forward in list(suites[options.suite](options.large))[first::step]:
        try:
            run_both_ways(forward)
        except Exception as error:  # A package's own limits should not hide the other workloads.
            print(f"{name} stopped: {type(error).__name__}: {str(error)[:300]}", flush=True)


if __name__ == "__main__":
    main()
