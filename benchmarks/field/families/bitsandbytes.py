"""The Triton back end of bitsandbytes."""

import torch
from harness import DEVICE
from inputs import BF16, bits, normal, uniform, zeros

COUNT = 14336 * 4096  # Llama-8B's up projection


def nf4(block: int = 64) -> object:
    """QLoRA's format, there and back."""
    from bitsandbytes.backends.triton import kernels_4bit

    packed, largest, out = zeros(COUNT // 2, 1, dtype=torch.uint8), zeros(COUNT // block), zeros(COUNT)
    kernels_4bit.quantize_4bit_blockwise_triton(normal(COUNT), block, "nf4", COUNT // block, largest, COUNT, packed)
    kernels_4bit.dequantize_4bit_impl(packed, largest.float(), block, "nf4", BF16, out)
    return out


def adam_8bit(block: int = 256) -> object:
    """Both moments are indices into tables of 256 values, which each step searches."""
    from bitsandbytes.backends.triton.kernels_optim import optimizer_update_8bit_blockwise_impl as update

    weights, gradient = normal(COUNT, scale=0.02), normal(COUNT, scale=0.01)
    moments = [bits(COUNT, dtype=torch.uint8) for _ in range(2)]
    tables = [torch.linspace(low, 1, 256, device=DEVICE) ** 3 for low in (-1, 0)]
    largest = [uniform(COUNT // block, low=high / 2, high=high) for high in (1e-2, 1e-4)]
    # With these betas the products are exact. With others, which of them is fused with the sum changes a few indices.
    update("adam", gradient, weights, *moments, 0.5, 0.5, 0.0, 0.0, 1e-8, 100, 1e-4, *tables, *largest, 0.01)
    return weights
