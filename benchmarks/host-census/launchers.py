"""Twenty published launchers, and arguments for each at a number of tokens."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Launcher:
    module: str
    name: str
    make: Callable[[int], Arguments]
    may_refuse: bool = False
    """It waits for the device or reads Python objects, so a located error will do."""


def half(*shape: int) -> torch.Tensor:
    return torch.randn(shape).half()


def single(*shape: int) -> torch.Tensor:
    return torch.randn(shape)


def integers(values: Any) -> torch.Tensor:
    return torch.as_tensor(values).int()


def merge_states(tokens: int) -> Arguments:
    outputs = {name: half(tokens, 4, 64) for name in ("output", "prefix_output", "suffix_output")}
    return outputs | {name: single(4, tokens) for name in ("prefix_lse", "suffix_lse", "output_lse")}


def awq(tokens: int) -> Arguments:
    packed = {"qweight": (256, 16), "qzeros": (2, 16)}
    weights = {name: torch.randint(-(2**31), 2**31 - 1, shape).int() for name, shape in packed.items()}
    return weights | {"input": half(tokens, 256), "scales": half(2, 128) / 16, "split_k_iters": 2}


def prefix_prefill(tokens: int) -> Arguments:
    return {
        **{name: half(tokens, 4, 64) for name in ("q", "o")},
        **{name: half(tokens, 2, 64) for name in ("k", "v")},
        "kv_cache_dtype": "auto",
        "k_cache": half(24, 2, 8, 16, 8),
        "v_cache": half(24, 2, 64, 16),
        "b_loc": torch.randperm(24).view(3, 8),
        "b_start_loc": integers([0, 5, 17, tokens]),
        "b_seq_len": integers([5 + 40, 12, tokens - 17 + 33]),
        "max_seq_len": 128,
        "max_input_len": 64,
        "k_scale": torch.ones(1),
        "v_scale": torch.ones(1),
    }


def causal_conv(tokens: int) -> Arguments:
    states = {"conv_states": half(2, 64, 3), "query_start_loc": integers([0, 7, tokens])}
    return states | {"x": half(64, tokens), "weight": half(64, 4), "bias": half(64)}


def grouped_decode(tokens: int) -> Arguments:
    return {
        "q": half(3, 8, 64),
        **{name: half(tokens, 2, 64) for name in ("k_buffer", "v_buffer")},
        "att_out": single(3, 8, 4, 64),
        "att_lse": single(3, 8, 4),
        "kv_indptr": integers([0, 1, 6, tokens]),
        "kv_indices": torch.randperm(tokens),
        "num_kv_splits": integers([1, 1, 2]),
        "max_kv_splits": 4,
        "sm_scale_withk": 0.125,
        "logit_cap": 0,
    }


def cache_write(tokens: int) -> Arguments:
    return {
        **{name: half(tokens * 2, 128) for name in ("k", "v")},
        **{name: half(200, 128) for name in ("k_cache", "v_cache")},
        "loc_2d": torch.randperm(200)[: tokens * 2].view(tokens, 2),
        "commit_lens": torch.randint(3, (tokens,)).int(),
        "row_dim": 128,
        "store_dtype": torch.float16,
    }


def block_fp8(tokens: int) -> Arguments:
    factors = {"A": single(tokens, 256).to(torch.float8_e4m3fn), "B": single(384, 256).to(torch.float8_e4m3fn)}
    return factors | {"As": single(tokens, 2), "Bs": single(3, 2), "block_size": [128, 128]}


def layer_norm(tokens: int) -> Arguments:
    rows = {"dy": half(tokens, 768), "x": half(tokens, 768), "mean": single(tokens), "rstd": single(tokens).abs()}
    return rows | {"weight": half(768), "bias": half(768)}


def heads(tokens: int) -> Arguments:
    return {name: half(2, tokens, 4, 64) for name in "qkv"} | {"g": -single(2, tokens, 4).abs() / 16, "scale": 0.125}


def rope(tokens: int) -> Arguments:
    return {name: half(1, tokens, 64) for name in ("cos", "sin")} | {
        "q": half(2, 8, tokens, 64),
        "k": half(2, 4, tokens, 64),
    }


def rms_norm(tokens: int) -> Arguments:
    tensors = {"dY": half(tokens, 512), "X": half(tokens, 512), "W": half(512), "RSTD": single(tokens).abs()}
    return tensors | {
        "offset": 0.0,
        "casting_mode": 0,
        "BLOCK_SIZE": 512,
        "num_warps": 4,
        "in_place": False,
        "row_mode": None,
    }


def linear_loss(tokens: int) -> Arguments:
    return {"_input": half(tokens, 64), "weight": half(512, 64), "target": torch.randint(512, (tokens,))}


def state_update(tokens: int) -> Arguments:
    return {
        "state": single(tokens, 4, 64, 16),
        **{name: half(tokens, 4, 64) for name in ("x", "dt", "z")},
        "A": -single(4, 64, 16).abs(),
        **{name: half(tokens, 2, 16) for name in "BC"},
        **{name: single(4, 64) for name in ("D", "dt_bias")},
        "dt_softplus": True,
    }


def chunk_cumsum(tokens: int) -> Arguments:
    chunks = {name: single(2, 8, -(-tokens // 32), 32) for name in ("ddA", "ddt_out")}
    return chunks | {"dt": single(2, tokens, 8), "A": -single(8).abs(), "dt_bias": single(8), "dt_softplus": True}


def segment_sums(tokens: int) -> Arguments:
    return {"da": single(1, 4, tokens), "chunk_size": 16, "cu_seqlens": integers([0, 9, tokens])}


LAYERS, SGLANG, MAMBA = "vllm.model_executor.layers.", "sglang.kernels.ops.", "mamba_ssm.ops.triton."

LAUNCHERS = (
    Launcher("vllm.v1.attention.ops.triton_merge_attn_states", "merge_attn_states", merge_states),
    Launcher(LAYERS + "quantization.utils.int8_utils", "per_token_quant_int8", lambda n: {"x": half(n, 1000)}),
    Launcher(LAYERS + "quantization.awq_triton", "awq_gemm_triton", awq),
    Launcher("vllm.v1.attention.ops.prefix_prefill", "context_attention_fwd", prefix_prefill),
    Launcher(LAYERS + "mamba.ops.causal_conv1d", "causal_conv1d_fn", causal_conv, may_refuse=True),
    Launcher(SGLANG + "attention.decode_attention", "_decode_grouped_att_m_fwd", grouped_decode),
    Launcher("sglang.srt.mem_cache.memory_pool", "_set_kv_buffer_prefix_valid_impl", cache_write),
    Launcher(SGLANG + "quantization.int8_kernel", "per_token_quant_int8", lambda n: {"x": half(n, 1000)}),
    Launcher(SGLANG + "gemm.fp8_kernel", "w8a8_block_fp8_matmul_triton", block_fp8, may_refuse=True),
    Launcher("fla.modules.norm.l2norm", "l2norm_fwd", lambda n: {"x": half(2, n, 128)}),
    Launcher("fla.modules.norm.layernorm", "layer_norm_bwd", layer_norm),
    Launcher(
        "fla.ops.common.fused_recurrent", "fused_recurrent_fwd", lambda n: heads(n) | {"output_final_state": True}
    ),
    Launcher("fla.ops.common.chunk_o", "chunk_fwd_o", lambda n: heads(n) | {"h": half(2, 1, 4, 64, 64)}),
    Launcher("liger_kernel.ops.swiglu", "swiglu_forward", lambda n: {"a": half(2, n, 1000), "b": half(2, n, 1000)}),
    Launcher("liger_kernel.ops.rope", "rope_forward", rope),
    Launcher("liger_kernel.ops.rms_norm", "rms_norm_backward", rms_norm),
    Launcher(
        "liger_kernel.ops.fused_linear_cross_entropy",
        "fused_linear_cross_entropy_forward",
        linear_loss,
        may_refuse=True,
    ),
    Launcher(MAMBA + "selective_state_update", "selective_state_update", state_update),
    Launcher(MAMBA + "ssd_chunk_state", "_chunk_cumsum_bwd", chunk_cumsum),
    Launcher(MAMBA + "mamba3.mamba3_mimo_utils", "compute_dacs_segsum_triton_varlen", segment_sums, may_refuse=True),
)
