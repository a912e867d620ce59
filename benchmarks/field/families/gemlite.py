"""GemLite's low-bit linear layers, at Llama-8B's up projection. The package has tuned H100 configs for it."""

import torch
from harness import DEVICE
from inputs import FP8, FP16, bits, normal, uniform

N, K = 14336, 4096


def int4(rows: list[int], group: int = 128) -> object:
    """The number of rows chooses among a GEMV, a GEMM with a split sum and a plain one."""
    from gemlite.helper import A16W4_HQQ_INT

    weights = bits(N, K, dtype=torch.uint8).bitwise_and_(15)
    scales = uniform(N * K // group, 1, low=0.002, high=0.01, dtype=FP16)
    zero_points = uniform(N * K // group, 1, low=7, high=8, dtype=FP16)
    layer = A16W4_HQQ_INT(DEVICE, FP16).from_weights(weights, scales, zero_points)
    return [layer(normal(m, K, dtype=FP16)) for m in rows]


def fp8_dynamic(rows: list[int]) -> object:
    """Each token is scaled and cast on the way in."""
    from gemlite.helper import A8W8_fp8_dynamic

    scales = uniform(N, 1, low=0.01, high=0.02)
    layer = A8W8_fp8_dynamic(DEVICE, FP16).from_weights(normal(N, K, dtype=FP8), scales=scales)
    return [layer(normal(m, K, dtype=FP16)) for m in rows]
