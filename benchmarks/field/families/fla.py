"""flash-linear-attention's chunked kernels."""

import torch
from inputs import BF16, backward, normal, uniform
from torch import Tensor
from tuning import prefer

SHAPE = (2, 4096, 16, 128)  # Batch, length, heads, depth
BLOCKS = {"BK": 64, "BV": 64, "BS": 32, "num_warps": 4, "num_stages": 2}


def attention_inputs() -> tuple[Tensor, Tensor, Tensor, Tensor]:
    q, k, v = (normal(*SHAPE, grad=True) for _ in range(3))
    return q, k, v, uniform(*SHAPE[:3], low=0.1, high=0.9, dtype=BF16).requires_grad_()


def gated_delta_prefill() -> object:
    from fla.ops.gated_delta_rule import chunk_gated_delta_rule

    prefer("fla", **BLOCKS)
    q, k, v, beta = attention_inputs()
    g = uniform(*SHAPE[:3], low=-0.1, high=-0.001)
    with torch.no_grad():
        return chunk_gated_delta_rule(q, k, v, g=g, beta=beta, output_final_state=True, use_qk_l2norm_in_kernel=True)


def delta_rule_train() -> object:
    """Stands in for the gated rule, whose backward pass the package refuses with Triton 3.6 on Hopper."""
    from fla.ops.delta_rule import chunk_delta_rule

    prefer("fla", **BLOCKS)
    q, k, v, beta = attention_inputs()
    return backward(chunk_delta_rule(q, k, v, beta, use_qk_l2norm_in_kernel=True), q, k, v, beta)


def gla_train() -> object:
    from fla.ops.gla import chunk_gla

    prefer("fla", **BLOCKS)
    q, k, v, _ = attention_inputs()
    g = uniform(*SHAPE, low=-0.1, high=-0.001, dtype=BF16).requires_grad_()
    return backward(chunk_gla(q, k, v, g), q, k, v, g)
