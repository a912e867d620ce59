"""FlagGems' replacements for PyTorch's operators."""

from inputs import FP16, FP32, normal
from tuning import prefer


def vision() -> object:
    """A layer of ResNet-50 and its pooling, and a group norm of a diffusion model. Channels come first."""
    from flag_gems.ops.conv2d import conv2d
    from flag_gems.ops.groupnorm import group_norm
    from flag_gems.ops.max_pool2d_with_indices import max_pool2d_with_indices

    prefer("flag_gems", BLOCK_NI_HO_WO=128, BLOCK_CO=64, BLOCK_CI=32, BLOCK_H=16, BLOCK_W=16, num_warps=4)
    image, filters = normal(64, 128, 28, 28, dtype=FP16), normal(128, 128, 3, 3, dtype=FP16, scale=0.03)
    # Unless a group's size is a power of two, the kernel also writes the next group, and races with its program.
    latents, weight, bias = normal(16, 1024, 32, 32, dtype=FP16), normal(1024, dtype=FP16), normal(1024, dtype=FP16)
    return (
        conv2d(image, filters, padding=1),
        max_pool2d_with_indices(normal(64, 64, 112, 112, dtype=FP16), 3, 2, 1),
        group_norm(latents, weight, bias, 16, 1024, 32 * 32, 32),
    )


def products() -> object:
    """A linear layer with its bias, attention's scores as a batched product, and a product with a vector."""
    from flag_gems.ops.addmm import addmm
    from flag_gems.ops.bmm import bmm
    from flag_gems.ops.mv import mv

    prefer("flag_gems", BLOCK_SIZE_M=128, BLOCK_SIZE_N=128, TILE_M=128, TILE_N=128, BLOCK_N=8, BLOCK_M=256, num_warps=4)
    return (
        addmm(normal(4096), normal(4096, 4096), normal(4096, 4096, scale=0.02).t()),
        bmm(normal(64, 1024, 128), normal(64, 128, 1024)),
        mv(normal(14336, 4096), normal(4096)),
    )


def reductions(rows: int = 8192, hidden: int = 4096, vocabulary: int = 128256) -> object:
    """A layer norm with its gradients, and what sampling does with a batch of logits."""
    from flag_gems.ops.argmax import argmax
    from flag_gems.ops.cumsum import cumsum
    from flag_gems.ops.layernorm import layer_norm, layer_norm_backward
    from flag_gems.ops.softmax import softmax

    prefer("flag_gems", BLOCK_ROW_SIZE=8, BLOCK_COL_SIZE=512, num_warps=8)
    x, weight, bias = normal(rows, hidden), normal(hidden), normal(hidden)
    normed, *statistics = layer_norm(x, [hidden], weight, bias)
    gradients = layer_norm_backward(normal(rows, hidden), x, [hidden], *statistics, weight, bias, [True] * 3)
    logits = normal(256, vocabulary, dtype=FP32)
    return normed, gradients, cumsum(softmax(logits, 1), 1), argmax(logits, 1)
