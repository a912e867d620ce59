"""The models of examples/llm in plain PyTorch, which runs on release 1.13 too.

`llm_reference.py FOLDER TOKENS.json OUT.npz DTYPE...` saves the logits at every position of each list of tokens.
"""

import json
import math
import sys
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import linear, silu

TYPES = {"F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}


def read_weights(folder, dtype):
    weights = {}
    for path in folder.glob("*.safetensors"):
        data = bytearray(path.read_bytes())
        start = 8 + int.from_bytes(data[:8], "little")
        for name, entry in json.loads(data[8:start]).items():
            if name != "__metadata__":
                first, end = entry["data_offsets"]
                values = torch.frombuffer(data[start + first : start + end], dtype=TYPES[entry["dtype"]])
                weights[name] = values.view(entry["shape"]).to(dtype)
    return weights


def frequencies(config, width):
    values = 1 / config["rope_theta"] ** (torch.arange(0, width, 2) / width)
    if scaling := config.get("rope_scaling"):
        turns = scaling["original_max_position_embeddings"] * values / (2 * math.pi)
        kept = (
            (turns - scaling["low_freq_factor"]) / (scaling["high_freq_factor"] - scaling["low_freq_factor"])
        ).clamp(0, 1)
        values = kept * values + (1 - kept) * values / scaling["factor"]
    return values


def score(config, weights, tokens):
    def norm(x, name):
        scale = torch.rsqrt(x.float().square().mean(-1, keepdim=True) + config["rms_norm_eps"])
        return (x.float() * scale).to(x.dtype) * weights[f"{name}.weight"]

    def project(x, name):
        return linear(x, weights[f"{name}.weight"], weights.get(f"{name}.bias"))

    def heads(x, layer, name):
        x = project(x, f"{layer}.self_attn.{name}_proj").unflatten(1, (-1, width)).transpose(0, 1)
        if f"{layer}.self_attn.{name}_norm.weight" in weights:
            x = norm(x, f"{layer}.self_attn.{name}_norm")
        if name != "v":
            x = x * angles.cos().to(x.dtype) + torch.cat(
                [-x[..., width // 2 :], x[..., : width // 2]], -1
            ) * angles.sin().to(x.dtype)
        return x.repeat_interleave(config["num_attention_heads"] // len(x), 0)

    def mlp(x, name):
        gate, up, down = ("w1", "w3", "w2") if is_mixtral else ("gate_proj", "up_proj", "down_proj")
        return project(silu(project(x, f"{name}.{gate}")) * project(x, f"{name}.{up}"), f"{name}.{down}")

    def experts(x, name):
        shares = project(x, f"{name}.gate").float().softmax(-1)
        best, chosen = shares.topk(config["num_experts_per_tok"])
        best = best / best.sum(-1, keepdim=True) if is_mixtral or config["norm_topk_prob"] else best
        shares = torch.zeros_like(shares).scatter(1, chosen, best).to(x.dtype)
        return sum(shares[:, [i]] * mlp(x, f"{name}.experts.{i}") for i in range(shares.shape[1]))

    is_mixtral = config["model_type"] == "mixtral"
    width = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    positions = torch.arange(len(tokens))
    angles = (positions[:, None] * frequencies(config, width)).repeat(1, 2)
    back = positions[:, None] - positions
    is_hidden = (back < 0) | (back >= (config.get("sliding_window") or len(tokens)))
    x = weights["model.embed_tokens.weight"][tokens]
    for layer in (f"model.layers.{i}" for i in range(config["num_hidden_layers"])):
        q, k, v = (heads(norm(x, f"{layer}.input_layernorm"), layer, name) for name in "qkv")
        shares = (q @ k.mT * width**-0.5).masked_fill(is_hidden, -math.inf).float().softmax(-1).to(x.dtype)
        x = x + project((shares @ v).transpose(0, 1).flatten(1), f"{layer}.self_attn.o_proj")
        block = experts if "num_experts_per_tok" in config else mlp
        x = x + block(
            norm(x, f"{layer}.post_attention_layernorm"), f"{layer}.{'block_sparse_moe' if is_mixtral else 'mlp'}"
        )
    return project(norm(x, "model.norm"), "lm_head" if "lm_head.weight" in weights else "model.embed_tokens")


def main(folder, tokens, out, *dtypes):
    torch.set_num_threads(1)
    config, results = json.loads(Path(folder, "config.json").read_text()), {}
    for dtype in dtypes:
        weights = read_weights(Path(folder), getattr(torch, dtype))
        for i, sequence in enumerate(json.loads(Path(tokens).read_text())):
            results[f"{dtype}_{i}"] = score(config, weights, sequence).float().numpy()
    np.savez(out, **results)


if __name__ == "__main__":
    main(*sys.argv[1:])
