"""For each operation of `tritonc.kernels`: its arguments, and the same work in vLLM or `triton_kernels`.

Each function returns both. Where neither package has a Triton kernel, the counterpart is compiled by `torch.compile`.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Pair = tuple[list[Any], Callable[[], object]]
N = 4096


def normal(*shape: int, dtype: Any = torch.bfloat16) -> Tensor:
    return torch.randn(shape, device="cuda").to(dtype)


def ints(values: Any) -> Tensor:
    return torch.as_tensor(values, dtype=torch.int32, device="cuda")


def random_bytes(*shape: int) -> Tensor:
    return torch.randint(256, shape, dtype=torch.uint8, device="cuda")


def compiled(function: Callable[..., object], *arguments: Any) -> Pair:
    kernel = torch.compile(function, dynamic=False)
    return list(arguments), lambda: kernel(*arguments)


def linear(m: int) -> Pair:
    from triton_kernels.matmul_ogs import matmul_ogs

    x, weight = normal(m, N), normal(N, N)
    return [x, weight, None, None], lambda: matmul_ogs(x, weight.T, None)


def fused_swiglu() -> Any:
    from triton_kernels.matmul_ogs import FnSpecs, FusedActivation
    from triton_kernels.swiglu import swiglu_fn

    return FusedActivation(FnSpecs("swiglu", swiglu_fn, ("alpha", "limit"), reduction_n=2), (1.0, None))


def gated_linear(m: int) -> Pair:
    from triton_kernels.matmul_ogs import matmul_ogs

    x, weight = normal(m, N), normal(4 * N, N)
    return [x, weight], lambda: matmul_ogs(x, weight.T, None, fused_activation=fused_swiglu())


def scaled_linear(m: int, kind: str) -> Pair:
    from vllm.model_executor.layers.quantization.compressed_tensors.triton_scaled_mm import triton_scaled_mm

    x, weight = (normal(rows, N, dtype=getattr(torch, kind)) for rows in (m, N))
    x_scale, scale = (normal(rows, dtype=torch.float32) for rows in (m, N))
    arguments = x, weight.T, x_scale[:, None], scale[:, None], torch.bfloat16
    return [x, x_scale, weight, scale, None], lambda: triton_scaled_mm(*arguments)


def block_scaled_linear(m: int) -> Pair:
    from vllm.model_executor.layers.quantization.utils.fp8_utils import w8a8_triton_block_scaled_mm as multiply

    x, weight = (normal(rows, N, dtype=torch.float8_e4m3fn) for rows in (m, N))
    x_scale, scale = (normal(rows, N // 128, dtype=torch.float32) for rows in (m, N // 128))
    return [x, x_scale, weight, scale, None], lambda: multiply(x, weight, x_scale, scale, [128, 128], torch.bfloat16)


def int4_linear(m: int) -> Pair:
    from vllm.model_executor.kernels.linear.mixed_precision.triton_w4a16 import _triton_w4a16_gemm_impl as multiply

    x, weight, scales = normal(m, N), random_bytes(N, N // 2), normal(N, N // 128)
    arguments = x, weight.view(torch.int32), scales.T.contiguous(), None, 128
    return [x, weight, scales, None, None], lambda: multiply(*arguments)


def mxfp4_linear(m: int) -> Pair:
    """The counterpart gets its weights rearranged for the chip, as it is deployed."""
    from triton_kernels.matmul_ogs import PrecisionConfig, matmul_ogs
    from triton_kernels.numerics_details.mxfp import downcast_to_mxfp
    from triton_kernels.tensor import FP4, convert_layout, wrap_torch_tensor
    from triton_kernels.tensor_details import layout

    x, (weight, scales) = normal(m, N), downcast_to_mxfp(normal(1, N, N), torch.uint8, axis=1)
    kind, options = layout.make_default_matmul_mxfp4_w_layout(mx_axis=1)
    theirs = convert_layout(wrap_torch_tensor(weight, dtype=FP4), kind, **options)
    kind, options = layout.make_default_matmul_mxfp4_w_scale_layout(mx_axis=1, num_warps=4 if m <= 512 else 8)
    precision = PrecisionConfig(weight_scale=convert_layout(wrap_torch_tensor(scales), kind, **options))
    arguments = [x, weight[0].T.contiguous(), scales[0].T.contiguous(), None]
    return arguments, lambda: matmul_ogs(x[None], theirs, None, precision_config=precision)


def quantize_per_block() -> Pair:
    from vllm.model_executor.layers.quantization.utils.fp8_utils import per_token_group_quant_fp8

    # vLLM uses Triton only for rows that lie apart.
    apart = normal(N, N + 128)[:, :N]
    return [apart.contiguous(), 1], lambda: per_token_group_quant_fp8(apart, 128)


def quantize_mxfp4() -> Pair:
    from triton_kernels.numerics_details.mxfp import downcast_to_mxfp

    x = normal(N, N)
    return [x], lambda: downcast_to_mxfp(x, torch.uint8, axis=1)


def top_k_routing() -> Pair:
    from triton_kernels.topk import topk_forward

    logits = normal(N, 128)
    return [logits, 8, True], lambda: topk_forward(logits, 8)


def expert_layer(tokens: int) -> Pair:
    from triton_kernels.matmul_ogs import GatherIndx, RoutingData, ScatterIndx, matmul_ogs
    from triton_kernels.tensor import make_ragged_tensor_metadata
    from triton_kernels.topk import topk

    x, logits = normal(tokens, 2048), normal(tokens, 64, dtype=torch.float32)
    gate_up, down = normal(64, 1536, 2048), normal(64, 2048, 768)

    def layer() -> object:
        chosen = topk(logits, 8)
        by_row, by_expert = chosen.mask_metadata.row_sorted_indx, chosen.mask_metadata.col_sorted_indx
        ragged = make_ragged_tensor_metadata(chosen.mask_metadata.col_sum, len(by_row))
        routing = RoutingData(chosen.vals.flatten()[by_expert], ragged.slice_sizes, 64, 8, ragged)
        gather, scatter = GatherIndx(by_expert, by_row), ScatterIndx(by_row, by_expert)
        hidden = matmul_ogs(x, gate_up.mT, None, routing, gather_indx=gather, fused_activation=fused_swiglu())
        return matmul_ogs(hidden, down.mT, None, routing, scatter_indx=scatter, gammas=routing.gate_scal)

    return [x, logits, gate_up, down, 8, True], layer


def prefill_attention() -> Pair:
    from vllm.v1.attention.ops.triton_prefill_attention import context_attention_fwd

    q, k, v, starts = normal(N, 32, 128), normal(N, 8, 128), normal(N, 8, 128), ints([0, N])
    arguments = q, k, v, torch.empty_like(q), starts[:1], starts[1:], N
    return [q, k, v, starts, N, None, 128**-0.5, 0.0, 0], lambda: context_attention_fwd(*arguments)


def paged(batch: int, new: int, length: int) -> tuple[list[Any], Tensor, Callable[[], object]]:
    from vllm.v1.attention.ops.triton_unified_attention import unified_attention

    pages, q = batch * length // 16, normal(batch * new, 32, 128)
    k, v, out = normal(pages, 16, 8, 128), normal(pages, 16, 8, 128), torch.empty_like(q)
    table, lengths = ints(torch.randperm(pages)).view(batch, -1), ints([length] * batch)
    starts = ints(torch.arange(batch + 1) * new)
    options = {
        "seq_threshold_3D": 16,
        "num_par_softmax_segments": 16,
        "softmax_segm_output": normal(16, 32, 16, 128, dtype=torch.float32),
        "softmax_segm_max": normal(16, 32, 16, dtype=torch.float32),
        "softmax_segm_expsum": normal(16, 32, 16, dtype=torch.float32),
    }
    arguments = q, k, v, out, starts, new, lengths, length, 128**-0.5, True, (-1, -1), table, 0, None, None, None
    return [q, k, v, table, lengths], starts, lambda: unified_attention(*arguments, **options)


def paged_attention() -> Pair:
    arguments, starts, theirs = paged(1, N, N)
    return [*arguments, starts, N, None, 128**-0.5, 0.0, 0], theirs


def decode_attention(batch: int) -> Pair:
    arguments, _, theirs = paged(batch, 1, 2048)
    return [*arguments, None, 128**-0.5, 0.0, 0], theirs


def rope_and_cache() -> Pair:
    from vllm.model_executor.layers.rotary_embedding.mrope import triton_mrope
    from vllm.v1.attention.ops.triton_reshape_and_cache_flash import triton_reshape_and_cache_flash

    q, k, v, caches = normal(N, 32, 128), normal(N, 8, 128), normal(N, 8, 128), normal(2, N // 16, 16, 8, 128)
    cos, sin, slots = normal(3, N, 64), normal(3, N, 64), torch.randperm(N, device="cuda")
    one = torch.ones((), device="cuda")

    def both() -> None:
        triton_mrope(q.flatten(1), k.flatten(1), cos, sin, [16, 24, 24], 128, 128, False, True)
        triton_reshape_and_cache_flash(k, v, *caches, slots, "auto", one, one)

    return [q, k, v, normal(N, 128, dtype=torch.float32), ints(torch.arange(N)), *caches, ints(slots)], both


def gated_activation() -> Pair:
    from triton_kernels.swiglu import PrecisionConfig, swiglu

    x = normal(N, 4 * N)
    return [x, "silu"], lambda: swiglu(x, 1.0, PrecisionConfig(limit=None))


def rms_norm() -> Pair:
    return compiled(lambda x, w, eps: torch.nn.functional.rms_norm(x, [N], w, eps), normal(N, N), normal(N), 1e-6)


def greedy() -> Pair:
    return compiled(lambda logits: logits.argmax(-1), normal(64, 128256, dtype=torch.float32))


CASES: list[tuple[Any, ...]] = [
    *[(case, m) for case in (linear, gated_linear, int4_linear, mxfp4_linear, expert_layer) for m in (1, 64, N)],
    *[(scaled_linear, m, kind) for kind in ("float8_e4m3fn", "int8") for m in (64, N)],
    *[(block_scaled_linear, m) for m in (64, N)],
    *[(decode_attention, batch) for batch in (1, 64)],
    *[(case,) for case in (prefill_attention, paged_attention, rope_and_cache, top_k_routing)],
    *[(case,) for case in (quantize_per_block, quantize_mxfp4, gated_activation, rms_norm, greedy)],
]
