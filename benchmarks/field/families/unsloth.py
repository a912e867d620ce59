"""Unsloth's fine-tuning kernels."""

import torch
from inputs import backward, ints, normal
from tuning import prefer


def gemma_train(tokens: int = 4096, inner: int = 14336, vocabulary: int = 256000) -> object:
    """Gemma-2-9B's GeGLU and its soft-capped loss. Inputs that a kernel overwrites are cloned."""
    from unsloth.kernels import geglu
    from unsloth.kernels.cross_entropy_loss import Fast_CrossEntropyLoss

    gate, up = normal(1, tokens, inner), normal(1, tokens, inner)
    gated = geglu.geglu_approx_forward_kernel(gate, up)
    gradients = geglu.geglu_approx_backward_kernel(normal(tokens, inner), gate[0], up[0])

    logits, labels = normal(512, vocabulary, grad=True), ints(torch.randint(vocabulary, (512,)), torch.int64)
    return gated, gradients, backward(Fast_CrossEntropyLoss.apply(logits.clone(), labels, 30.0), logits)


def moe_train(tokens: int = 4096, experts: int = 128, top: int = 8, hidden: int = 2048, inner: int = 768) -> object:
    """Qwen3-30B's first grouped GEMM, which gathers its tokens, and both gradients. The weights come by descriptor."""
    from unsloth.kernels.moe.grouped_gemm.interface import grouped_gemm
    from unsloth.kernels.moe.grouped_gemm.kernels import tuning

    chosen = torch.randn(tokens, experts).topk(top).indices.flatten()
    x, w = normal(tokens, hidden, grad=True), normal(experts, 2 * inner, hidden, scale=0.02, grad=True)
    tile = {"BLOCK_SIZE_M": 128, "BLOCK_SIZE_N": 128, "BLOCK_SIZE_K": 64, "num_warps": 8, "num_stages": 3}
    out = grouped_gemm(
        x,
        w,
        ints(chosen.bincount(minlength=experts)),
        top,
        ints(chosen.argsort(stable=True)),
        permute_x=True,
        kernel_config_fwd=tuning.KernelConfigForward(**tile, permute_x=True, use_tma_load_w=True),
        kernel_config_bwd_dX=tuning.KernelConfigBackward_dX(**tile, permute_x=True, use_tma_load_w=True),
        kernel_config_bwd_dW=tuning.KernelConfigBackward_dW(**tile, permute_x=True),
    )
    return backward(out, x, w)


def large_head_attention_train(length: int = 4096) -> object:
    """Causal attention with grouped heads of size 512."""
    from unsloth.kernels.large_head_attention import large_head_attention

    prefer("unsloth", BLOCK_M=32, BLOCK_N=32, num_warps=8)
    q, k, v = (normal(1, heads, length, 512, grad=True) for heads in (8, 2, 2))
    first, last = ints([0] * length)[None], ints(range(length))[None]
    return backward(large_head_attention(q, k, v, first, last), q, k, v)
