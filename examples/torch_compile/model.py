"""A small language model. output_code.tri is what Inductor 2.11 writes for it, less comments and unused metadata.

Run it to print the values that main.cpp expects.
"""

import torch
from torch.nn import functional


def model(ids: torch.Tensor, table: torch.Tensor, qkv: torch.Tensor, mix: torch.Tensor) -> torch.Tensor:
    x = functional.embedding(ids, table)
    q, k, v = (functional.layer_norm(x, (32,)) @ qkv).view(1, -1, 3, 2, 16).permute(2, 0, 3, 1, 4)
    attended = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    x = x + functional.gelu(attended.transpose(1, 2).reshape(-1, 32) @ mix)
    return (x @ table.T).softmax(-1)


if __name__ == "__main__":
    weights = [
        (torch.arange(m * n).double() ** 2).sin().view(m, n).float() / 4 for m, n in [(50, 32), (32, 96), (32, 32)]
    ]
    for length in (3, 70):
        print(length, model(torch.arange(length) * 7 % 50, *weights)[-1, :4].tolist())
