"""examples/llm against PyTorch.

PyTorch scores a whole answer in one pass. If each token is the likeliest after those before it, its own greedy decoding
gives the same answer.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import BRIDGE_PYTHON, EXAMPLES, run

COMMON = {"vocab_size": 500, "hidden_size": 136, "intermediate_size": 200, "num_hidden_layers": 2, "head_dim": 64}
COMMON |= {"num_attention_heads": 6, "num_key_value_heads": 2, "max_position_embeddings": 512}
COMMON |= {"rms_norm_eps": 1e-5, "rope_theta": 10000.0}
LLAMA3 = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}
MODELS = {
    "llama": {"rope_scaling": LLAMA3 | {"original_max_position_embeddings": 64}},
    "qwen2": {"head_dim": 128},
    "mixtral": {"num_local_experts": 4, "num_experts_per_tok": 2, "sliding_window": 40},
    "qwen3_moe": {"num_experts": 6, "num_experts_per_tok": 3, "moe_intermediate_size": 72, "norm_topk_prob": False},
}
# A batch and a single prompt take different kernels.
BATCHES = [[[7], list(range(100, 190)), [3, 1, 4, 1, 5]], [[3, 1, 4, 1, 5]]]


@pytest.fixture(params=["llm_cpu", "llm"])
def engine(request, executable, has_gpu, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = executable.parent.parent / "examples/bin" / request.param
    if request.param == "llm" and not has_gpu:
        pytest.skip("there is no GPU")
    if not path.exists():
        pytest.skip(f"the target {request.param} is not built")
    return path


def count_experts(config):
    return config.get("num_local_experts", config.get("num_experts"))


def list_shapes(config):
    kind, hidden, width = config["model_type"], config["hidden_size"], config["head_dim"]
    inner = config.get("moe_intermediate_size", config["intermediate_size"])
    experts = count_experts(config)
    q, kv = config["num_attention_heads"] * width, config["num_key_value_heads"] * width
    layer = {"input_layernorm.weight": [hidden], "post_attention_layernorm.weight": [hidden]}
    layer["self_attn.o_proj.weight"] = [hidden, q]
    for name, rows in (("q", q), ("k", kv), ("v", kv)):
        layer[f"self_attn.{name}_proj.weight"] = [rows, hidden]
        layer |= {f"self_attn.{name}_proj.bias": [rows]} if kind == "qwen2" else {}
        layer |= {f"self_attn.{name}_norm.weight": [width]} if kind == "qwen3_moe" and name != "v" else {}
    mlp, *names = (
        ("block_sparse_moe", "w1", "w3", "w2") if kind == "mixtral" else ("mlp", "gate_proj", "up_proj", "down_proj")
    )
    for part in [f"{mlp}.experts.{i}" for i in range(experts)] if experts else [mlp]:
        layer |= {f"{part}.{name}.weight": [hidden, inner] if name == names[2] else [inner, hidden] for name in names}
    layer |= {f"{mlp}.gate.weight": [experts, hidden]} if experts else {}
    shapes = {f"model.layers.{i}.{name}": layer[name] for i in range(config["num_hidden_layers"]) for name in layer}
    table = [config["vocab_size"], hidden]
    return shapes | {"model.embed_tokens.weight": table, "lm_head.weight": table, "model.norm.weight": [hidden]}


def write_tensors(path, tensors):
    header, offset = {"__metadata__": {"format": "pt"}}, 0
    for name, x in tensors.items():
        header[name] = {"dtype": f"F{8 * x.itemsize}", "shape": x.shape, "data_offsets": [offset, offset + x.nbytes]}
        offset += x.nbytes
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + b"".join(x.tobytes() for x in tensors.values()))


def write_checkpoint(kind):
    """Seeded random weights. Mixtral's are in fp16, in two files."""
    rng, folder, config = np.random.default_rng(0), Path("model"), COMMON | MODELS[kind] | {"model_type": kind}
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    tensors = {
        name: (rng.standard_normal(shape) * shape[-1] ** -0.5 + ("norm" in name)).astype(
            "f2" if kind == "mixtral" else "f4"
        )
        for name, shape in list_shapes(config).items()
    }
    files = {
        name: f"model-{i % 2}.safetensors" if kind == "mixtral" else "model.safetensors"
        for i, name in enumerate(tensors)
    }
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
    for file in set(files.values()):
        write_tensors(folder / file, {name: x for name, x in tensors.items() if files[name] == file})
    return folder, config, tensors


def call(engine, folder, prompts, *flags, status=0):
    text = "".join(" ".join(map(str, prompt)) + "\n" for prompt in prompts)
    done = subprocess.run([engine, folder, *flags], input=text, capture_output=True, text=True, timeout=600)
    assert done.returncode == status, done.stderr
    return done.stderr if status else [line.split() for line in done.stdout.splitlines() if re.match(r"[\d-]", line)]


def generate(engine, folder, prompts, *flags):
    """Each prompt's 64 tokens, and the logits that they came from."""
    steps = np.array(call(engine, folder, prompts, "--new-tokens=64", "--ignore-end", "--logits=logits", *flags), int)
    return steps.T, np.fromfile("logits", np.float32).reshape(64, len(prompts), -1).swapaxes(0, 1)


def score(folder, prompts, answers, *dtypes):
    sequences = [[*prompt, *answer[:-1].tolist()] for prompt, answer in zip(prompts, answers, strict=True)]
    Path("tokens.json").write_text(json.dumps(sequences))
    run(BRIDGE_PYTHON, Path(__file__).with_name("llm_reference.py"), folder, "tokens.json", "scores.npz", *dtypes)
    scores = np.load("scores.npz")
    return [np.array([scores[f"{dtype}_{i}"][-64:] for i in range(len(prompts))]) for dtype in dtypes]


def run_batches(engine, folder, batches, *flags):
    """The prompts of all batches, their answers and their logits."""
    runs = [generate(engine, folder, prompts, *flags) for prompts in batches]
    return [prompt for prompts in batches for prompt in prompts], *map(np.concatenate, zip(*runs, strict=True))


def bf16_errors(engine, folder, batches):
    """Each prompt's mean distance from the logits in fp32: the engine's, and PyTorch's."""
    prompts, answers, logits = run_batches(engine, folder, batches)
    exact, rounded = score(folder, prompts, answers, "float32", "bfloat16")
    return [np.abs(each - exact).mean((1, 2)) for each in (logits, rounded)]


@pytest.mark.parametrize("kind", MODELS)
def test_random_weights_give_the_tokens_of_pytorch(engine, kind):
    folder = write_checkpoint(kind)[0]
    prompts, answers, logits = run_batches(engine, folder, BATCHES, "--fp32")
    (exact,) = score(folder, prompts, answers, "float32")
    assert np.array_equal(answers, exact.argmax(-1))
    np.testing.assert_allclose(logits, exact, atol=1e-4)


@pytest.mark.parametrize("kind", MODELS)
def test_bf16_rounds_no_worse_than_pytorch_on_any_prompt(engine, kind):
    """Each token takes all experts, so that rounding cannot change which."""
    folder, config, _ = write_checkpoint(kind)
    if experts := count_experts(config):
        (folder / "config.json").write_text(json.dumps(config | {"num_experts_per_tok": experts}))
    ours, theirs = bf16_errors(engine, folder, BATCHES)
    print(f"mean errors {ours}, and PyTorch's {theirs}")
    assert (ours <= theirs).all()


@pytest.mark.parametrize("kind", [kind for kind in MODELS if count_experts(MODELS[kind])])
def test_bf16_with_routing_is_as_close_to_fp32_as_pytorch(engine, kind):
    """Any rounding swaps two experts that nearly tie, which moves a token's logits 30 times as far as rounding does.

    A few prompts would compare the luck of the two sides. These many compare how often it happens too.
    """
    prompts = np.random.default_rng(1).integers(0, COMMON["vocab_size"], (256, 8)).tolist()
    ours, theirs = bf16_errors(engine, write_checkpoint(kind)[0], [*BATCHES, prompts])
    print(f"mean error {ours.mean():.4f}, and PyTorch's {theirs.mean():.4f}")
    assert ours.mean() <= theirs.mean()


def test_a_trained_model_gives_the_tokens_of_pytorch(engine, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES / "llm")
    import chat

    folder = chat.fetch(chat.MODEL)
    prompts = [chat.encode(folder, chat.Tokenizer.from_file(str(folder / "tokenizer.json")), "Why is the sky blue?")]
    answers, _ = generate(engine, folder, prompts, "--fp32")
    assert np.array_equal(answers, score(folder, prompts, answers, "float32")[0].argmax(-1))
    question = "What is the capital of France?"
    assert "Paris" in run(sys.executable, EXAMPLES / "llm/chat.py", engine, question, "--new-tokens", "12")


def test_answers_end_and_samples_follow_the_seed(engine):
    (folder, config, _), prompts = write_checkpoint("llama"), [[1, 2], [3]]
    steps = [call(engine, folder, prompts, "--new-tokens=9", "--temperature=1", f"--seed={seed}") for seed in (1, 1, 2)]
    assert steps[0] == steps[1] != steps[2]
    likeliest = call(engine, folder, prompts, "--new-tokens=9")
    assert call(engine, folder, prompts, "--new-tokens=9", "--temperature=1", "--top-k=1") == likeliest
    (folder / "config.json").write_text(json.dumps(config | {"eos_token_id": int(likeliest[0][0])}))
    assert call(engine, folder, prompts, "--new-tokens=2") == [likeliest[0], ["-", likeliest[1][1]]]


def test_what_is_damaged_or_unsupported_is_named(engine):
    folder, config, tensors = write_checkpoint("llama")
    weights, settings, norm = folder / "model.safetensors", folder / "config.json", "model.norm.weight"
    whole = weights.read_bytes()

    def refuses(message, prompt=(1,)):
        assert message in call(engine, folder, [prompt], status=1)

    refuses("the token 500 is outside the vocabulary", [500])
    refuses("may have 556 tokens, but the model takes 512", [1] * 300)
    refuses("a token must be a number from 0 up, not `x`", "x")
    for change, message in [
        ({"model_type": "gpt2"}, "config.json: the model type `gpt2` is not supported"),
        ({"hidden_size": None}, "`hidden_size` is missing"),
        ({"vocab_size": -1}, "`vocab_size` must be a whole number"),
        ({"head_dim": 80}, "heads of 80 are not supported"),
        ({"rope_scaling": {"type": "yarn"}}, "RoPE scaling of type `yarn`"),
        ({"quantization_config": {"bits": 4}}, "quantized checkpoints are not supported"),
        ({"vocab_size": 400}, "its shape is [500,136], but config.json makes it [400,136]"),
        ({"num_hidden_layers": 3}, "the tensor `model.layers.2.input_layernorm.weight` is missing"),
        ({"num_hidden_layers": 1}, "the model has no use for `model.layers.1."),
    ]:
        settings.write_text(json.dumps(config | change))
        refuses(message)
    settings.write_text("{")
    refuses("config.json: [json.exception.parse_error")
    settings.write_text(json.dumps(config))
    for data, message in [
        (b"", "this is no safetensors file"),
        (b"version https://git-lfs", "this is no safetensors file"),
        (whole[:-1], "its data lies beyond the end of the file"),
        (whole[:8] + b"?" + whole[9:], "model.safetensors: the header: "),
        (whole.replace(b"[0, 544]", b"[0, 548]"), "its data overlaps another tensor's"),
        (whole.replace(b"[0, 544]", b"[4, 544]"), "its data does not have the size of its shape"),
    ]:
        weights.write_bytes(data)
        refuses(message)
    write_tensors(weights, tensors | {norm: tensors[norm].astype("f8")})
    refuses(f"`{norm}`: the type F64 is not supported")
    weights.unlink()
    refuses("model.safetensors: cannot open the file")
