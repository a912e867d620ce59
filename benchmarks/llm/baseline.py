"""Random checkpoints of given shapes, and the same models in PyTorch with a static cache.

The weights are laid out as the engine has them: one matrix for the queries, keys and values, and one for the gate and
the rest of an MLP.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Config = dict[str, Any]

COMMON = {"model_type": "llama", "tie_word_embeddings": True, "rms_norm_eps": 1e-5, "rope_theta": 500000.0}
COMMON |= {"head_dim": 64, "max_position_embeddings": 8192}
KEYS = "vocab_size hidden_size intermediate_size num_hidden_layers num_attention_heads num_key_value_heads"
SHAPES: dict[str, Config] = {
    "llama-3.2-1b": COMMON | dict(zip(KEYS.split(), (128256, 2048, 8192, 16, 32, 8), strict=True)),
    "smollm2-135m": COMMON | dict(zip(KEYS.split(), (49152, 576, 1536, 30, 9, 3), strict=True)),
}


def make_weights(config: Config, device: str) -> dict[str, Tensor]:
    hidden, inner, width = config["hidden_size"], config["intermediate_size"], config["head_dim"]
    q, kv = config["num_attention_heads"] * width, config["num_key_value_heads"] * width
    layer = {
        "input_layernorm": [hidden],
        "self_attn.q_proj": [q, hidden],
        "self_attn.k_proj": [kv, hidden],
        "self_attn.v_proj": [kv, hidden],
        "self_attn.o_proj": [hidden, q],
        "post_attention_layernorm": [hidden],
        "mlp.gate_proj": [inner, hidden],
        "mlp.up_proj": [inner, hidden],
        "mlp.down_proj": [hidden, inner],
    }
    shapes = {f"layers.{i}.{name}": layer[name] for i in range(config["num_hidden_layers"]) for name in layer}
    shapes |= {"embed_tokens": [config["vocab_size"], hidden], "norm": [hidden]}
    torch.manual_seed(0)
    return {
        f"model.{name}.weight": (torch.randn(shape, device=device) * shape[-1] ** -0.5 + ("norm" in name)).bfloat16()
        for name, shape in shapes.items()
    }


def write_checkpoint(folder: Path, config: Config, weights: dict[str, Tensor]) -> None:
    header, offset = {}, 0
    for name, x in weights.items():
        header[name] = {"dtype": "BF16", "shape": list(x.shape), "data_offsets": [offset, offset + 2 * x.numel()]}
        offset += 2 * x.numel()
    text = json.dumps(header).encode()
    (folder / "config.json").write_text(json.dumps(config))
    with (folder / "model.safetensors").open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for x in weights.values():
            file.write(x.view(torch.int16).cpu().numpy().data)


def norm(x: Tensor, weight: Tensor) -> Tensor:
    return (x.float() * torch.rsqrt(x.float().square().mean(-1, keepdim=True) + 1e-5)).to(x.dtype) * weight


def attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> Tensor:
    """Without a mask it is causal."""
    if q.is_cuda and mask is None:
        return functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
    # The heads that share a key head become its rows, so the cache is read once and never repeated.
    rows = q.reshape(*k.shape[:2], -1, q.shape[-1])
    if q.is_cuda:
        return functional.scaled_dot_product_attention(rows, k, v, mask).reshape(q.shape)
    assert mask is not None, "only decoding is measured on the CPU"
    return ((rows @ k.mT * q.shape[-1] ** -0.5).masked_fill(~mask, float("-inf")).softmax(-1) @ v).reshape(q.shape)


def run_layer(
    x: Tensor, weights: list[Tensor], cache: list[Tensor], angles: Tensor, positions: Tensor, mask: Tensor | None
) -> Tensor:
    first_norm, qkv, out, second_norm, gate_up, down = weights
    _, key_heads, _, width = cache[0].shape
    heads = functional.linear(norm(x, first_norm), qkv).unflatten(-1, (-1, width)).transpose(1, 2)
    a, b = heads[:, :-key_heads].chunk(2, -1)
    turned = torch.cat([a * angles[0] - b * angles[1], b * angles[0] + a * angles[1]], -1).to(x.dtype)
    q, k, v = turned[:, :-key_heads], turned[:, -key_heads:], heads[:, -key_heads:]
    cache[0][:, :, positions], cache[1][:, :, positions] = k, v
    attended = attend(q, k, v, None) if mask is None else attend(q, cache[0], cache[1], mask)
    x = x + functional.linear(attended.transpose(1, 2).flatten(2), out)
    gate, up = functional.linear(norm(x, second_norm), gate_up).chunk(2, -1)
    return x + functional.linear(functional.silu(gate) * up, down)


def pick(x: Tensor, weight: Tensor, table: Tensor) -> Tensor:
    return functional.linear(norm(x[:, -1], weight), table).argmax(-1)


def make_step(config: Config, weights: dict[str, Tensor], batch: int, new: int, room: int) -> Callable[[], Tensor]:
    """A step for `new` tokens of each sequence, with a cache of `room`. On a GPU it is compiled, a layer at a time."""
    table, width = weights["model.embed_tokens.weight"], config["head_dim"]
    device = table.device
    groups = [
        "input_layernorm",
        "q_proj k_proj v_proj",
        "o_proj",
        "post_attention_layernorm",
        "gate_proj up_proj",
        "down_proj",
    ]
    layers = []
    for i in range(config["num_hidden_layers"]):
        own = {name.split(".")[-2]: x for name, x in weights.items() if name.startswith(f"model.layers.{i}.")}
        cache = [table.new_empty(batch, config["num_key_value_heads"], room, width).normal_() for _ in "kv"]
        layers.append(([torch.cat([own[name] for name in group.split()]) for group in groups], cache))
    tokens = torch.randint(len(table), (batch, new), device=device)
    positions = torch.arange(room - new, room, device=device)
    turns = positions[:, None] * config["rope_theta"] ** (-torch.arange(0, width, 2, device=device) / width)
    angles = torch.stack([turns.cos(), turns.sin()])
    mask = torch.arange(room, device=device) <= positions[:, None] if new == 1 else None
    compiled: Any = torch.compile(fullgraph=True, dynamic=False) if table.is_cuda else lambda f: f
    layer, last = compiled(run_layer), compiled(pick)

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def step() -> Tensor:
        x = table[tokens]
        for matrices, cache in layers:
            x = layer(x, matrices, cache, angles, positions, mask)
        return last(x, weights["model.norm.weight"], table)

    return step  # type: ignore[no-any-return]
