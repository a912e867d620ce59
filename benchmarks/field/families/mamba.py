"""The training kernels of Mamba's authors."""

from inputs import BF16, FP32, backward, normal, uniform
from tuning import MAMBA_BLOCKS, prefer

BATCH, LENGTH = 2, 4096


def mamba2_train(heads: int = 80, depth: int = 64, state: int = 128, chunk: int = 256) -> object:
    """Mamba-2-2.7B's chunked scan."""
    from mamba_ssm.ops.triton.ssd_combined import mamba_chunk_scan_combined

    prefer("mamba_ssm", **MAMBA_BLOCKS)
    x, dt = normal(BATCH, LENGTH, heads, depth, grad=True), normal(BATCH, LENGTH, heads, grad=True)
    b, c = (normal(BATCH, LENGTH, 1, state, grad=True) for _ in range(2))
    a, d = uniform(heads, low=-16, high=-1).requires_grad_(), normal(heads, dtype=FP32, grad=True)
    bias = uniform(heads, low=-6, high=-3).requires_grad_()
    out = mamba_chunk_scan_combined(x, dt, a, b, c, chunk, D=d, dt_bias=bias, dt_softplus=True)
    return backward(out, x, dt, a, b, c, d, bias)


def mamba3_train(heads: int = 32, depth: int = 64, state: int = 128) -> object:
    """Mamba-3's scan, with its rotations and its gate. The kernels make their own descriptors."""
    from mamba_ssm.ops.triton.mamba3.mamba3_siso_combined import mamba3_siso_combined

    prefer("mamba_ssm", num_warps=4, num_stages=2)
    q, k = (normal(BATCH, LENGTH, 1, state, grad=True) for _ in range(2))
    v, z = (normal(BATCH, LENGTH, heads, depth, grad=True) for _ in range(2))
    decay = uniform(BATCH, heads, LENGTH, low=-0.1, high=-0.001).requires_grad_()
    dt = uniform(BATCH, heads, LENGTH, low=0.001, high=0.1).requires_grad_()
    mix = uniform(BATCH, heads, LENGTH, low=0, high=1, dtype=BF16).requires_grad_()
    q_bias, k_bias = (normal(heads, state, dtype=FP32, grad=True) for _ in range(2))
    # Their running sum stays clear of 0 and 2 pi, where it wraps and the last bit decides on which side it lands.
    angles = uniform(BATCH, LENGTH, heads, state // 4, low=0.001, high=0.003).requires_grad_()
    d = normal(heads, dtype=FP32, grad=True)
    inputs = (q, k, v, decay, dt, mix, q_bias, k_bias, angles, d, z)
    return backward(mamba3_siso_combined(*inputs), *inputs)


def norms_train(hidden: int = 2560) -> object:
    """The norm before a block, with its residual in fp32, and the gated norm inside it."""
    from mamba_ssm.ops.triton.layer_norm import rms_norm_fn
    from mamba_ssm.ops.triton.layernorm_gated import rmsnorm_fn

    prefer("mamba_ssm", num_warps=8)
    x, w = normal(BATCH * LENGTH, hidden, grad=True), normal(hidden, grad=True)
    residual = normal(BATCH * LENGTH, hidden, dtype=FP32, grad=True)
    before = backward(rms_norm_fn(x, w, None, residual, prenorm=True, residual_in_fp32=True), x, w, residual)
    y, z = (normal(BATCH * LENGTH, 2 * hidden, grad=True) for _ in range(2))
    w = normal(2 * hidden, grad=True)
    return before, backward(rmsnorm_fn(y, w, None, z, norm_before_gate=False), y, w, z)
