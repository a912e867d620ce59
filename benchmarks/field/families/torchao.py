"""torchao's kernels for training in fp8 and int8, and for 4-bit weights."""

import torch
from inputs import BF16, FP8, FP16, bits, ints, normal, starts, uniform
from tuning import prefer


def blockwise_fp8_train(m: int = 8192, n: int = 4096, k: int = 7168) -> object:
    """A DeepSeek-style linear layer: the forward product and the weights' gradient, with all their casts."""
    from torchao.prototype.blockwise_fp8_training import kernels

    prefer("torchao", BLOCK_SIZE_M=128, BLOCK_SIZE_N=128, NUM_GROUPS=32, num_warps=8, num_stages=4)
    x, w, gradient = normal(m, k), normal(n, k, scale=0.02), normal(m, n)
    a, a_scales = kernels.triton_fp8_blockwise_act_quant_lhs(x)
    b, b_scales = kernels.triton_fp8_blockwise_weight_quant_transposed_rhs(w)
    out = kernels.triton_fp8_gemm_1x128_128x128(a, b, a_scales, b_scales, out_dtype=BF16)
    a, a_scales = kernels.triton_fp8_blockwise_act_quant_transposed_lhs(gradient)
    b, b_scales = kernels.triton_fp8_blockwise_act_quant_rhs(x)
    return out, kernels.triton_fp8_gemm_1x128_128x1(a, b, a_scales, b_scales, out_dtype=BF16)


def moe_fp8_scales(tokens: int = 16384, hidden: int = 5120, inner: int = 2048) -> object:
    """The casts before a grouped GEMM: by each expert's share of the tokens, and of the experts' weights."""
    from torchao.prototype.moe_training.kernels import float8_rowwise, jagged_float8_scales

    ends = ints(starts([1024, 3072, 2048, 1536, 2560, 512, 3584, 2048])[1:])
    x, weights = normal(tokens, hidden), normal(8, inner, hidden, scale=0.02).transpose(1, 2)
    return (
        jagged_float8_scales.triton_fp8_per_group_colwise_scales(x, ends, FP8, True),
        float8_rowwise.triton_fp8_rowwise_2d_scale_and_cast(x, FP8, True),
        float8_rowwise.triton_fp8_rowwise_3d_transpose_rhs(weights, FP8, True),
    )


def int8_mm(m: int = 4096, n: int = 14336, k: int = 4096) -> object:
    """Llama-8B's up projection, with a scale for each row and each column."""
    from torchao.prototype.quantized_training.int8_mm import scaled_int8_mm_cuda

    prefer("torchao", BLOCK_M=128, BLOCK_N=128, BLOCK_K=128, num_warps=8)
    a, b = bits(m, k, dtype=torch.int8), bits(n, k, dtype=torch.int8).t()
    row_scales, column_scales = (uniform(size, low=0.001, high=0.002, dtype=BF16) for size in (m, n))
    return scaled_int8_mm_cuda(a, b, row_scales, column_scales)


def hqq_int4(m: int = 2048, n: int = 4096, k: int = 4096, group: int = 128) -> object:
    """Fine-tuning over 4-bit weights: the forward product, and the transposed one of the backward pass."""
    from torchao.prototype.hqq.mixed_mm import triton_mixed_mm

    prefer("torchao", BLOCK_M=128, BLOCK_N=128, BLOCK_K=32, num_warps=4)
    packed = bits(k // 2, n, dtype=torch.uint8)
    # With BLOCK_K under the group's size the kernel reads past both arrays, so they get a spare row.
    scales = uniform(k // group + 1, n, low=0.002, high=0.01, dtype=FP16)[:-1]
    zero_points = uniform(k // group + 1, n, low=7, high=8, dtype=FP16)[:-1]
    return [
        triton_mixed_mm(normal(m, width, dtype=FP16), packed, scales, zero_points, group, transposed=transposed)
        for width, transposed in ((k, False), (n, True))
    ]
