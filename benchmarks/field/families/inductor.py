"""The kernels that torch.compile generates. These need no prepared sources, and have no dry run."""

import math
import re
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from harness import DEVICE
from inputs import BF16, FP32, backward, normal, uniform
from torch import Tensor


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    torch.compiler.reset()
    return torch.compile(function, dynamic=False, options=options or None)


def llama_block_train(tokens: int = 4096, hidden: int = 4096, inner: int = 14336) -> object:
    """Inductor's norms, rotary embedding and SwiGLU; the GEMMs and the attention stay in libraries."""

    def norm(x: Tensor, w: Tensor) -> Tensor:
        return (x.float() * torch.rsqrt(x.float().square().mean(-1, keepdim=True) + 1e-5)).to(x.dtype) * w

    def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        return x * cos + torch.cat((-x[..., 64:], x[..., :64]), -1) * sin

    def block(
        x: Tensor, n1: Tensor, n2: Tensor, qkv: Tensor, o: Tensor, up: Tensor, down: Tensor, cos: Tensor, sin: Tensor
    ) -> Tensor:
        projected = F.linear(norm(x, n1), qkv).split([4096, 1024, 1024], -1)
        q, k, v = (t.unflatten(-1, (-1, 128)).transpose(1, 2) for t in projected)
        k, v = (t.repeat_interleave(4, 1) for t in (rotate(k, cos, sin), v))
        attended = F.scaled_dot_product_attention(rotate(q, cos, sin), k, v, is_causal=True)
        x = x + F.linear(attended.transpose(1, 2).flatten(2), o)
        gate, value = F.linear(norm(x, n2), up).chunk(2, -1)
        return x + F.linear(F.silu(gate) * value, down)

    shapes = ((6144, hidden), (hidden, hidden), (2 * inner, hidden), (hidden, inner))
    inputs = [normal(2, tokens // 2, hidden, grad=True), normal(hidden, grad=True), normal(hidden, grad=True)]
    inputs += [normal(*shape, scale=0.02, grad=True) for shape in shapes]
    cos, sin = (uniform(tokens // 2, 128, low=-1, high=1, dtype=BF16) for _ in range(2))
    return backward(compiled(block)(*inputs, cos, sin), *inputs)


def loss_adamw(vocabulary: int = 128256, shape: tuple[int, int] = (6144, 4096)) -> object:
    """Cross entropy with its gradient, and one optimizer step."""

    def update(p: Tensor, g: Tensor, m: Tensor, v: Tensor) -> Tensor:
        m.lerp_(g.float(), 0.1)
        v.mul_(0.95).add_(g.float().square() * 0.05)
        p.mul_(1 - 1e-5).sub_(1e-4 * m / (v.sqrt() + 1e-8))
        return p.bfloat16()

    logits, labels = normal(512, vocabulary, grad=True), torch.randint(vocabulary, (512,), device=DEVICE)
    loss = backward(compiled(lambda x, y: F.cross_entropy(x.float(), y))(logits, labels), logits)
    p, g, m = normal(*shape, dtype=FP32), normal(*shape), normal(*shape, dtype=FP32)
    return loss, compiled(update)(p, g, m, uniform(*shape, low=0.1, high=1))


def flex_train(length: int, window: int | None) -> object:
    """Causal FlexAttention with grouped heads. With a window, the scores are soft-capped too."""
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    visible = (lambda b, h, q, k: (q >= k) & (q - k < window)) if window else (lambda b, h, q, k: q >= k)
    mask = create_block_mask(visible, None, None, length, length, device=DEVICE)
    q, k, v = (normal(1, heads, length, 128, grad=True) for heads in (32, 8, 8))
    cap = (lambda s, b, h, q, k: 50 * torch.tanh(s / 50)) if window else None
    return backward(compiled(flex_attention)(q, k, v, score_mod=cap, block_mask=mask, enable_gqa=True), q, k, v)


def templates() -> object:
    """One of Inductor's own choices for each template, so that it benchmarks nothing."""
    from torch._inductor import select_algorithm

    wanted: dict[str, int] = {}

    def distance(choice: object) -> float:
        have = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", getattr(choice, "description", ""))}
        return sum(abs(math.log2(have[key] / value)) if have.get(key) else 9 for key, value in wanted.items())

    def run(tile: tuple[int, ...], function: Callable[..., Tensor], *inputs: Tensor) -> object:
        wanted.update(zip(("BLOCK_M", "BLOCK_N", "BLOCK_K", "num_stages", "num_warps"), tile, strict=True))
        backends = {"max_autotune_gemm_backends": "TRITON", "max_autotune_conv_backends": "TRITON"}
        return compiled(function, max_autotune_gemm=True, **backends)(*inputs)

    select_algorithm.add_preprocessing_fn(lambda choices: sorted(choices, key=distance)[:1])
    image = normal(64, 256, 28, 28).contiguous(memory_format=torch.channels_last)
    filters = normal(256, 256, 3, 3, scale=0.02).contiguous(memory_format=torch.channels_last)
    linear = normal(4096, 4096), normal(4096, 4096, scale=0.02), normal(4096)
    batched = normal(16, 1024, 2048), normal(16, 2048, 768, scale=0.02)
    return (
        run((128, 128, 64, 3, 4), lambda x, w, b: F.gelu(x @ w.t() + b), *linear),
        run((128, 128, 64, 3, 4), torch.bmm, *batched),
        run((128, 128, 32, 2, 8), lambda x, w: F.conv2d(x, w, padding=1).relu(), image, filters),
    )
