"""The kernel library: host functions for language models. docs/kernels.md is its reference."""

from .activations import gated_activation
from .attention import decode_attention, paged_attention, prefill_attention
from .dense import gated_linear, linear, matmul
from .experts import combine_experts, expert_layer, ragged_linear, sort_by_expert, top_k_routing
from .norms import add_rms_norm, layer_norm, rms_norm
from .quantized import block_scaled_linear, int4_linear, mxfp4_linear, nvfp4_linear, scaled_linear
from .quantizers import (
    quantize_int4,
    quantize_mxfp4,
    quantize_nvfp4,
    quantize_per_block,
    quantize_per_row,
    quantize_per_tensor,
)
from .rotary import rope, rope_and_cache
from .tokens import embedding, greedy, sample

__all__ = [
    "add_rms_norm",
    "block_scaled_linear",
    "combine_experts",
    "decode_attention",
    "embedding",
    "expert_layer",
    "gated_activation",
    "gated_linear",
    "greedy",
    "int4_linear",
    "layer_norm",
    "linear",
    "matmul",
    "mxfp4_linear",
    "nvfp4_linear",
    "paged_attention",
    "prefill_attention",
    "quantize_int4",
    "quantize_mxfp4",
    "quantize_nvfp4",
    "quantize_per_block",
    "quantize_per_row",
    "quantize_per_tensor",
    "ragged_linear",
    "rms_norm",
    "rope",
    "rope_and_cache",
    "sample",
    "scaled_linear",
    "sort_by_expert",
    "top_k_routing",
]
