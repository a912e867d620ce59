"""GPT-2 with 124 million parameters in fp16, and one block of a Llama of width 2,048 in bf16."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def split_heads(x: Tensor, heads: int) -> Tensor:
    return x.unflatten(-1, (heads, -1)).transpose(1, 2)


def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)


class GptBlock(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.mix(attend(*[split_heads(part, 12) for part in self.qkv(self.first_norm(x)).chunk(3, -1)]))
        return x + self.down(functional.gelu(self.up(self.second_norm(x)), approximate="tanh"))


class Gpt2(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int = 768) -> None:
        super().__init__()
        self.tokens, self.places = nn.Embedding(50257, width), nn.Embedding(1024, width)
        self.blocks = nn.Sequential(*[GptBlock(width) for _ in range(12)])
        self.norm = nn.LayerNorm(width)
        self.half()

    def make_input(self, length: int) -> Tensor:
        return torch.randint(self.tokens.num_embeddings, (1, length))

    def forward(self, ids: Tensor) -> Tensor:
        x = self.tokens(ids) + self.places(torch.arange(ids.shape[1], device=ids.device))
        return functional.linear(self.norm(self.blocks(x)), self.tokens.weight)


def rotate(x: Tensor) -> Tensor:
    """Rotary position embedding of [batch, heads, length, width]."""
    half = x.shape[3] // 2
    rates = 10000 ** (-torch.arange(half, device=x.device) / half)
    angles = torch.arange(x.shape[2], device=x.device)[:, None] * rates
    cos, sin = (torch.cat([wave, wave], -1).to(x.dtype) for wave in (angles.cos(), angles.sin()))
    return x * cos + torch.cat([-x[..., half:], x[..., :half]], -1) * sin


class LlamaBlock(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int = 2048, inner: int = 5632) -> None:
        super().__init__()
        self.first_norm, self.second_norm = nn.RMSNorm(width, 1e-5), nn.RMSNorm(width, 1e-5)
        self.q, self.k, self.v, self.mix = (nn.Linear(width, width, bias=False) for _ in range(4))
        self.gate, self.up = (nn.Linear(width, inner, bias=False) for _ in range(2))
        self.down = nn.Linear(inner, width, bias=False)
        self.bfloat16()

    def make_input(self, length: int) -> Tensor:
        return torch.randn(1, length, self.q.in_features, dtype=torch.bfloat16)

    def forward(self, x: Tensor) -> Tensor:
        h = self.first_norm(x)
        q, k, v = (split_heads(project(h), 16) for project in (self.q, self.k, self.v))
        x = x + self.mix(attend(rotate(q), rotate(k), v))
        h = self.second_norm(x)
        return x + self.down(functional.silu(self.gate(h)) * self.up(h))


MODELS = {"gpt2": Gpt2, "llama": LlamaBlock}
