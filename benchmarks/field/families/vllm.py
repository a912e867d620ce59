"""vLLM's serving kernels, called through its own launchers."""

from types import SimpleNamespace

import torch
import triton.language as tl
from harness import DEVICE
from inputs import BF16, FP8, FP16, FP32, bits, ints, lengths, normal, page_table, starts, uniform, zeros
from tuning import MAMBA_BLOCKS, prefer

PAGE = 16


def unified_attention(q_lens: list[int], kv_lens: list[int], fp8: bool = False, gpt_oss: bool = False) -> object:
    """Llama-8B's heads, or gpt-oss's with its sliding window and sinks."""
    from vllm.v1.attention.ops.triton_unified_attention import unified_attention as attend
    from vllm.v1.kv_cache_interface import KVQuantMode

    heads, kv_heads, depth = (64, 8, 64) if gpt_oss else (32, 8, 128)
    window = (127, 0) if gpt_oss else (-1, -1)
    split_up_to, segments = 128 // kv_heads, 16
    table, pages = page_table(kv_lens, PAGE)
    k, v = normal(pages, 2, PAGE, kv_heads, depth, dtype=FP8 if fp8 else BF16).unbind(1)
    q, out = normal(sum(q_lens), heads, depth), zeros(sum(q_lens), heads, depth)
    one = torch.ones(1, device=DEVICE).expand(len(q_lens), kv_heads)
    batch = (ints(starts(q_lens)), max(q_lens), ints(kv_lens), max(kv_lens))
    options = {
        "seq_threshold_3D": split_up_to,
        "num_par_softmax_segments": segments,
        "softmax_segm_output": zeros(split_up_to, heads, segments, depth, dtype=FP32),
        "softmax_segm_max": zeros(split_up_to, heads, segments, dtype=FP32),
        "softmax_segm_expsum": zeros(split_up_to, heads, segments, dtype=FP32),
        "sinks": normal(heads) if gpt_oss else None,
        "kv_quant_mode": KVQuantMode.FP8_PER_TENSOR if fp8 else KVQuantMode.NONE,
    }
    attend(q, k, v, out, *batch, depth**-0.5, True, window, table, 0, None, one, one, **options)
    return out


def unified_attention_decode(batch: int, span: tuple[int, int], fp8: bool = False) -> object:
    return unified_attention([1] * batch, lengths(batch, *span), fp8)


def mla_decode(batch: int = 64, heads: int = 16, splits: int = 8) -> object:
    """DeepSeek-V3, TP8."""
    from vllm.v1.attention.ops.triton_decode_attention import decode_attention_fwd

    kv_lens = lengths(batch, 2048, 6144)
    table, pages = page_table(kv_lens, PAGE)
    cache, q = normal(pages, PAGE, 1, 576), normal(batch, heads, 576)
    out, lse, partials = zeros(batch, heads, 512), zeros(batch, heads), zeros(batch, heads, splits, 513, dtype=FP32)
    decode_attention_fwd(
        q, cache, cache[..., :512], out, lse, table, ints(kv_lens), partials, splits, 192**-0.5, PAGE, is_mla=True
    )
    return out, lse


def vit_attention() -> object:
    """Qwen2.5-VL's encoder: a head size of 80, not causal."""
    from vllm.v1.attention.ops.triton_prefill_attention import context_attention_fwd

    sizes = [4096, 2304, 1024, 1564]
    q, k, v, out = (normal(sum(sizes), 16, 80) for _ in range(4))
    context_attention_fwd(q, k, v, out, ints(starts(sizes)[:-1]), ints(sizes), max(sizes), is_causal=False)
    return out


def small_ops(tokens: int = 4096) -> object:
    """The memory-bound kernels between a layer's GEMMs."""
    from vllm.model_executor.layers.quantization.utils import fp8_utils
    from vllm.model_executor.layers.rotary_embedding.mrope import triton_mrope
    from vllm.v1.attention.ops.triton_merge_attn_states import merge_attn_states
    from vllm.v1.attention.ops.triton_reshape_and_cache_flash import triton_reshape_and_cache_flash

    prefix, suffix = ((normal(tokens, 32, 128), normal(32, tokens, dtype=FP32)) for _ in range(2))
    merged = zeros(tokens, 32, 128)
    merge_attn_states(merged, *prefix, *suffix, zeros(32, tokens, dtype=FP32))

    k, v, cache = normal(tokens, 8, 128), normal(tokens, 8, 128), zeros(1024, 2, PAGE, 8, 128)
    slots, one = ints(torch.randperm(1024 * PAGE)[:tokens], torch.int64), torch.ones((), device=DEVICE)
    triton_reshape_and_cache_flash(k, v, *cache.unbind(1), slots, "auto", one, one)

    q, k = normal(tokens, 28 * 128), normal(tokens, 4 * 128)
    cos, sin = normal(3, tokens, 64), normal(3, tokens, 64)
    rotated = triton_mrope(q, k, cos, sin, [16, 24, 24], 128, 128, False, True)

    # vLLM uses a CUDA op for a contiguous input, and Triton for a slice.
    quantized = fp8_utils.per_token_group_quant_fp8(normal(tokens, 7168 + 512)[:, :7168], 128)
    gated = fp8_utils.silu_mul_per_token_group_quant_fp8_colmajor(normal(2 * tokens, 4096))
    return merged, cache, rotated, quantized, gated


def fused_moe(tokens: int, experts: int, top: int, hidden: int, inner: int, kind: str | None = None) -> object:
    """Both GEMMs of the layer, with the config that vLLM picks on an H100."""
    from vllm.model_executor.layers.fused_moe import fused_moe as moe

    is_int4, is_fp8 = kind == "int4_w4a16", kind == "fp8_w8a8"
    block = [0, 128] if is_int4 else [128, 128] if is_fp8 else None
    pack = 2 if is_int4 else 1
    shapes = (experts, 2 * inner, hidden // pack), (experts, hidden, inner // pack)
    config = moe.try_get_optimal_moe_config(*shapes, top, kind, tokens, block)
    weights, chosen = torch.randn(tokens, experts).softmax(1).topk(top)
    weights = weights.contiguous().to(DEVICE)
    routing = moe._prepare_expert_assignment(
        ints(chosen), config, tokens, top, experts, None, use_int4_w4a16=is_int4, block_shape=block
    )

    def gemm(rows: int, n: int, k: int, is_last: bool) -> torch.Tensor:
        out = zeros(tokens, top, n)
        common = (weights, *routing, is_last, 1 if is_last else top, config, tl.bfloat16)
        if is_int4:
            a, b = normal(rows, k), bits(experts, n, k // 2, dtype=torch.uint8)
            scales = uniform(experts, n, k // 128, low=0.002, high=0.01, dtype=BF16)
            moe.invoke_fused_moe_wna16_triton_kernel(a, b, out, scales, None, *common, False, True, block)
        elif is_fp8:
            b, a = normal(experts, n, k, dtype=FP8), normal(rows, k, dtype=FP8)
            a_scales = uniform(rows, k // 128, low=0.5, high=1)
            b_scales = uniform(experts, n // 128, k // 128, low=0.01, high=0.02)
            moe.invoke_fused_moe_triton_kernel(a, b, out, a_scales, b_scales, *common, True, *[False] * 4, block)
        else:
            a, b = normal(rows, k), normal(experts, n, k, scale=0.02)
            moe.invoke_fused_moe_triton_kernel(a, b, out, None, None, *common, *[False] * 5)
        return out

    return gemm(tokens, 2 * inner, hidden, False), gemm(tokens * top, hidden, inner, True)


def block_fp8_mm(m: int) -> object:
    """DeepSeek-V3, TP8. vLLM has tuned H100 configs for these shapes."""
    from vllm.model_executor.layers.quantization.utils.fp8_utils import w8a8_triton_block_scaled_mm

    def gemm(n: int, k: int) -> object:
        a, b = normal(m, k, dtype=FP8), normal(n, k, dtype=FP8)
        a_scales, b_scales = uniform(m, k // 128, low=0.5, high=1), uniform(n // 128, k // 128, low=0.01, high=0.02)
        return w8a8_triton_block_scaled_mm(a, b, a_scales, b_scales, [128, 128], BF16)

    return gemm(4608, 7168), gemm(7168, 2048)


def scaled_mm_int8(m: int) -> object:
    """Llama-8B's QKV and down projections."""
    from vllm.model_executor.layers.quantization.compressed_tensors.triton_scaled_mm import triton_scaled_mm

    def gemm(n: int, k: int) -> object:
        a, b = bits(m, k, dtype=torch.int8), bits(n, k, dtype=torch.int8).t()
        a_scales, b_scales = uniform(m, 1, low=0.005, high=0.01), uniform(n, 1, low=0.0005, high=0.001)
        return triton_scaled_mm(a, b, a_scales, b_scales, BF16)

    return gemm(6144, 4096), gemm(4096, 14336)


def awq_gptq(m: int = 16, n: int = 14336, k: int = 4096) -> object:
    """4-bit weights in groups of 128."""
    from vllm.model_executor.kernels.linear.mixed_precision.triton_w4a16 import _triton_w4a16_gemm_impl
    from vllm.model_executor.layers.quantization.awq_triton import awq_dequantize_triton, awq_gemm_triton

    x = normal(m, k, dtype=FP16)
    packed, zero_points = bits(k, n // 8, dtype=torch.int32), bits(k // 128, n // 8, dtype=torch.int32)
    scales = uniform(k // 128, n, low=0.002, high=0.01, dtype=FP16)
    return (
        awq_gemm_triton(x, packed, scales, zero_points, 8),
        awq_dequantize_triton(packed, scales, zero_points),
        _triton_w4a16_gemm_impl(x, packed, scales, None, 128),
    )


def lora(tokens: int, adapters: int = 8, rank: int = 16, hidden: int = 4096) -> object:
    """Llama-8B's fused QKV."""
    from vllm.lora.ops.triton_ops.lora_expand_op import _lora_expand
    from vllm.lora.ops.triton_ops.lora_shrink_op import _lora_shrink

    run = 256 if tokens > 256 else 1
    mapping = (torch.randperm(tokens // run) % adapters).repeat_interleave(run)
    counts = [*mapping.bincount().tolist(), 0]
    metadata = (
        ints(mapping),
        ints(mapping.argsort(stable=True)),
        ints(counts),
        ints(starts(counts)),
        ints([*range(adapters), -1]),
        torch.tensor([False]),
        torch.tensor([adapters], dtype=torch.int32),
    )
    a = [normal(adapters, 1, rank, hidden, scale=0.02) for _ in range(3)]
    b = [normal(adapters, 1, n, rank, scale=0.1) for n in (4096, 1024, 1024)]
    middle, out = zeros(3, tokens, rank, dtype=FP32), normal(tokens, 6144)
    _lora_shrink.__wrapped__(normal(tokens, hidden), a, middle, *metadata, 0.5)
    _lora_expand.__wrapped__(middle, b, out, *metadata, offset_start=0, add_inputs=True)
    torch.cuda.synchronize()  # The kernels know `a` and `b` only by address.
    return middle, out


def mamba2_prefill(heads: int = 128, depth: int = 64, groups: int = 8, state: int = 128, chunk: int = 128) -> object:
    """Nemotron-H-8B: the convolution, then the chunked scan."""
    from vllm.model_executor.layers.mamba.ops.causal_conv1d import causal_conv1d_fn
    from vllm.model_executor.layers.mamba.ops.ssd_combined import mamba_chunk_scan_combined_varlen

    prefer("vllm", **MAMBA_BLOCKS)
    sizes = [2048, 1024, 640, 384]
    total, width = sum(sizes), heads * depth + 2 * groups * state

    owners = [i for i, n in enumerate(sizes) for _ in range(n // 8)]
    offsets = [j for n in sizes for j in range(n // 8)]
    tables = {"batch_ptr": ints(owners), "token_chunk_offset_ptr": ints(offsets)}
    plan = {"tot": len(owners), "mlist": None, "mlist_len": len(owners), "offsetlist": None, **tables}
    convolved = causal_conv1d_fn(
        normal(total, width).t(),
        normal(width, 4, scale=0.5),
        normal(width),
        normal(8, 3, width).transpose(1, 2),
        ints(starts(sizes)),
        ints([1, 2, 3, 4]),
        ints([0, 1, 0, 1], torch.bool),
        metadata=SimpleNamespace(nums_dict={8: plan}, **tables),
    )

    chunks, out = [n // chunk for n in sizes], zeros(total, heads, depth)
    final = mamba_chunk_scan_combined_varlen(
        normal(total, heads, depth),
        normal(total, heads),
        -uniform(heads, low=1, high=16),
        normal(total, groups, state),
        normal(total, groups, state),
        chunk,
        ints(starts(sizes)),
        ints(list(range(0, total + 1, chunk))),
        ints([n - 1 for n in starts(chunks)[1:]]),
        ints([i for i, n in enumerate(chunks) for _ in range(n)]),
        out,
        D=normal(heads, dtype=FP32),
        dt_bias=uniform(heads, low=-6, high=-3),
        dt_softplus=True,
        state_dtype=FP32,
    )
    return convolved, out, final


def mamba2_decode(batch: int = 64, heads: int = 128, depth: int = 64, groups: int = 8, state: int = 128) -> object:
    """Nemotron-H-8B: one step of the convolution and of the state."""
    from vllm.model_executor.layers.mamba.ops.causal_conv1d import causal_conv1d_update
    from vllm.model_executor.layers.mamba.ops.mamba_ssm import selective_state_update

    width, slots = heads * depth + 2 * groups * state, ints(torch.randperm(batch) + 1)
    x, history = normal(batch, width), normal(batch + 1, 3, width).transpose(1, 2)
    weight, bias = normal(width, 4, scale=0.5), normal(width)
    convolved = causal_conv1d_update(x, history, weight, bias, "silu", conv_state_indices=slots)

    out = zeros(batch, heads, depth)
    selective_state_update(
        normal(batch + 1, heads, depth, state, dtype=FP32),
        normal(batch, heads, depth),
        normal(batch, heads, 1).expand(-1, -1, depth),
        (-uniform(heads, 1, 1, low=1, high=16)).expand(-1, depth, state),
        normal(batch, groups, state),
        normal(batch, groups, state),
        normal(heads, 1).expand(-1, depth),
        uniform(heads, 1, low=-6, high=-3).expand(-1, depth),
        dt_softplus=True,
        state_batch_indices=slots,
        out=out,
    )
    return convolved, out
