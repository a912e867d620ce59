"""Liger's training kernels."""

import torch
from inputs import backward, ints, normal


def llama_train(tokens: int = 4096, vocabulary: int = 128256) -> object:
    """Llama-8B's norm, SwiGLU, rotary embedding and loss. Inputs that a kernel overwrites are cloned."""
    from liger_kernel.ops.cross_entropy import LigerCrossEntropyFunction
    from liger_kernel.ops.rms_norm import LigerRMSNormFunction
    from liger_kernel.ops.rope import LigerRopeFunction
    from liger_kernel.ops.swiglu import LigerSiLUMulFunction

    x, w = normal(tokens, 4096, grad=True), normal(4096, grad=True)
    normed = backward(LigerRMSNormFunction.apply(x, w, 1e-5), x, w)

    a, b = normal(tokens, 14336, grad=True), normal(tokens, 14336, grad=True)
    gated = backward(LigerSiLUMulFunction.apply(a.clone(), b.clone()), a, b)

    q, k = normal(1, tokens, 32, 128, grad=True), normal(1, tokens, 8, 128, grad=True)
    cos, sin = normal(1, tokens, 128), normal(1, tokens, 128)
    rotated = backward(LigerRopeFunction.apply(q.clone().transpose(1, 2), k.clone().transpose(1, 2), cos, sin), q, k)

    logits, labels = normal(512, vocabulary, grad=True), ints(torch.randint(vocabulary, (512,)), torch.int64)
    loss = backward(LigerCrossEntropyFunction.apply(logits.clone(), labels, None), logits)
    return normed, gated, rotated, loss
