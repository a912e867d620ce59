"""SGLang's serving kernels, called through its own launchers. Its cache has a slot for each token."""

import torch
from inputs import FP32, ints, lengths, normal, starts, uniform, zeros
from torch import Tensor

HEADS, KV_HEADS, DEPTH = 32, 8, 128  # Llama-8B's


def shuffled_cache(kv_lens: list[int]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Keys, values, where each sequence begins in the list of slots, and that list."""
    k, v = (normal(sum(kv_lens), KV_HEADS, DEPTH) for _ in range(2))
    return k, v, ints(starts(kv_lens)), ints(torch.randperm(sum(kv_lens)), torch.int64)


def extend_attention() -> object:
    """Prefill after a cached prefix."""
    from sglang.kernels.ops.attention.extend_attention import extend_attention_fwd

    new = [2048, 1024, 700, 324]
    k_cache, v_cache, *slots = shuffled_cache([512, 2048, 0, 4096])
    q, out = normal(sum(new), HEADS, DEPTH), zeros(sum(new), HEADS, DEPTH)
    k, v = (normal(sum(new), KV_HEADS, DEPTH) for _ in range(2))
    extend_attention_fwd(
        q, k, v, out, k_cache, v_cache, ints(starts(new)), *slots, None, True, None, max(new), 1.0, 1.0
    )
    return out


def decode_attention(batch: int = 64, splits: int = 8) -> object:
    from sglang.kernels.ops.attention.decode_attention import decode_attention_fwd

    k, v, *slots = shuffled_cache(lengths(batch, 1024, 3072))
    q, out = normal(batch, HEADS, DEPTH), zeros(batch, HEADS, DEPTH)
    partials = zeros(batch, HEADS, splits, DEPTH, dtype=FP32), zeros(batch, HEADS, splits, dtype=FP32)
    decode_attention_fwd(q, k, v, out, *slots, *partials, ints([splits] * batch), splits, DEPTH**-0.5, 1.0, 1.0)
    return out


def sparse_mla_prefill(tokens: int = 1024, cached: int = 16384, top: int = 2048) -> object:
    """DeepSeek-V3.2, TP8: each token attends to the keys that an indexer chose for it."""
    from sglang.kernels.ops.attention.dsa.triton_sparse_mla_prefill import sparse_mla_prefill as attend

    chosen = torch.arange(top) * (cached // top) + torch.randint(cached // top, (tokens, top))
    q, cache = normal(tokens, 16, 576), normal(cached, 576)
    return attend(q, cache, ints(chosen), 192**-0.5, topk_length=ints([top] * tokens))


def lightning_attention(heads: int = 16, length: int = 8192, batch: int = 128) -> object:
    """MiniMax-Text-01, TP4: a prefill, and a step of decoding. The model casts their inputs to fp32."""
    from sglang.kernels.ops.attention.linear import lightning_attn

    slopes = uniform(heads, low=0.001, high=0.1)
    prefill = lightning_attn.lightning_attention(
        *(normal(1, heads, length, DEPTH, dtype=FP32, scale=0.3) for _ in range(3)), slopes
    )
    q, k, v = (normal(batch, heads, 1, DEPTH, dtype=FP32) for _ in range(3))
    states, slots = normal(batch, heads, DEPTH, DEPTH, dtype=FP32), ints(torch.randperm(batch))
    return prefill, lightning_attn.linear_decode_forward_triton(q, k, v, states, slopes, slots)


def gated_delta_decode(batch: int = 128, key_heads: int = 16, heads: int = 32) -> object:
    """One step of Qwen3-Next's recurrence, with its gates."""
    from sglang.kernels.ops.attention.linear.fused_sigmoid_gating_recurrent import (
        fused_sigmoid_gating_delta_rule_update as step,
    )

    gates = uniform(heads, low=0, high=2), normal(batch, heads), uniform(heads, low=-6, high=-3), 1.0, 20.0
    q, k, v = (normal(1, batch, count, DEPTH) for count in (key_heads, key_heads, heads))
    states = normal(batch, heads, DEPTH, DEPTH, dtype=FP32), ints(torch.randperm(batch))
    options = {"use_qk_l2norm_in_kernel": True, "cu_seqlens": ints(range(batch + 1))}
    return step(*gates, q, k, v, normal(batch, heads), *states, **options)
