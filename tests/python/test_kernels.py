"""Each operation of `tritonc.kernels` against NumPy.

All run on the CPU, and on the GPU if there is one. Those with a path of their own for GPUs also run on the emulated
sm_90. `--all-chips` runs all on one emulated chip of each family.
"""

from __future__ import annotations

import json
import math
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from host_support import run_function, write_source
from support import ROOT, run

LIBRARY, SCHEMA = ROOT / "kernels", ROOT / "docs/config.schema.json"
MODULES = {name: path.with_suffix(".tri") for path in LIBRARY.glob("*.json") if ".tuned" not in path.name
           for name in json.loads(path.read_text())}  # fmt: skip
CHIPS = ["sm_75", "sm_80", "sm_90", "sm_100", "sm_120", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250"]
ACTIVATIONS = {
    "silu": lambda x: x / (1 + np.exp(-x)),
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    "relu": lambda x: np.maximum(x, 0),
}
E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
E4M3 = np.array([(c & 7) / 512 if c < 8 else (8 + (c & 7)) * 2.0 ** ((c >> 3) - 10) for c in range(128)])
E4M3 = np.concatenate([E4M3, -E4M3])
rng = np.random.default_rng(0)


def pytest_generate_tests(metafunc):
    if "call" in metafunc.fixturenames:
        chips = CHIPS if metafunc.config.getoption("--all-chips") else getattr(metafunc.function, "chips", [])
        metafunc.parametrize("call", ["cpu", "cuda", *[f"emulate:{chip}" for chip in chips]], indirect=True)


def emulated(test):
    test.chips = ["sm_90"]
    return test


@pytest.fixture
def call(tritonc, request, has_gpu):
    """Calls an operation through its config, or with `source` a function of that file."""
    global rng
    rng = np.random.default_rng(0)
    if request.param == "cuda" and not has_gpu:
        pytest.skip("there is no GPU")

    def call(name, results=1, source=None, **arguments):
        values = run_function(tritonc, source or MODULES[name], name, results, f"--device={request.param}", **arguments)
        return values[0] if results == 1 else values

    return call


def importing(body):
    return write_source(f"from tritonc import kernels\n\n{body}")


def normal(*shape, dtype=np.float16, scale=1.0):
    return (rng.standard_normal(shape) * scale).astype(dtype)


def ints(*values):
    return np.array(values, np.int32)


def wide(x):
    return np.asarray(x, np.float64)


def from_bf16(bits):
    return (bits.astype(np.uint32) << 16).view(np.float32)


def assert_close(actual, expected, tolerance=2e-3):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(wide(actual), expected, rtol=tolerance, atol=tolerance * np.abs(expected).mean())


def softmax(x):
    shares = np.exp(x - x.max(-1, keepdims=True))
    return shares / shares.sum(-1, keepdims=True)


def rms(x, weight, eps):
    return wide(x) / np.sqrt((wide(x) ** 2).mean(-1, keepdims=True) + eps) * weight


def gated(x, name="silu"):
    gate, up = np.split(wide(x), 2, -1)
    return ACTIVATIONS[name](gate) * up


def test_the_reference_is_the_docstrings(tmp_path):
    run(sys.executable, ROOT / "tools/update_kernels.py", tmp_path / "page.md")
    assert (tmp_path / "page.md").read_text() == (ROOT / "docs/kernels.md").read_text(), "run tools/update_kernels.py"


def test_every_operation_has_a_config():
    import jsonschema

    for path in set(MODULES.values()):
        jsonschema.validate(json.loads(path.with_suffix(".json").read_text()), json.loads(SCHEMA.read_text()))
    assert set(re.findall(r'^    "(\w+)",$', (LIBRARY / "__init__.py").read_text(), re.M)) <= set(MODULES)


@emulated
@pytest.mark.parametrize("m", [1, 5, 12, 150])
def test_linear(call, m):
    x, weight, bias, residual = normal(m, 2104), normal(70, 2104, scale=0.03), normal(70), normal(m, 70)
    expected = wide(x) @ wide(weight).T + bias + residual
    assert_close(call("linear", x=x, weight=weight, bias=bias, residual=residual), expected)


@emulated
def test_linear_of_no_rows(call):
    source = importing("def f(x, w): return kernels.linear(x[:0], w)")
    assert call("f", source=source, x=normal(1, 8), w=normal(5, 8)).shape == (0, 5)


def test_a_kernel_that_starts_early_only_prefetches_before_it_waits(tritonc):
    source = importing(
        'def f(x: "tensor<bf16[1, 512]>", w: "tensor<bf16[512, 512]>", table: "tensor<i32[1, 8]>"):\n'
        "    q = kernels.gated_linear(kernels.linear(x, w), w, norm_weight=x[0]).view(1, 4, 64)\n"
        "    q, _ = kernels.rope(q, q, x.view(8, 64), table[0, :1])\n"
        "    return kernels.decode_attention(q, *w.view(2, 64, 16, 2, 64), table, table[0, :1])"
    )
    tritonc(source, "-n", "f", "--target=sm_90", "--tune=never", "--emit=ptx", "-o", "out")
    entries = Path("out.sm_90.ptx").read_text().split(".entry")[1:]
    assert len(entries) >= 5
    for entry in entries:
        name, (before, after) = entry.split("(")[0], entry.partition("{")[2].split("griddepcontrol.wait")
        assert "griddepcontrol.launch_dependents" in before, name
        accesses = set(re.findall(r"[\w.]*\.global[\w.]*", before))
        assert accesses == ({"prefetch.global.L2"} if "matvec" in name else set())
        # A load past the coherent caches may be moved above the wait.
        assert ".nc" not in after, name


def test_matmul_takes_any_strides_and_a_batch(call):
    a, b, bias = normal(70, 33), np.asfortranarray(normal(33, 45)), normal(45)
    assert_close(call("matmul", a=a, b=b, bias=bias), wide(a) @ wide(b) + bias)
    a, b = normal(3, 20, 33, dtype=np.float32), normal(3, 33, 45, dtype=np.float32)
    source = importing("def f(a, b): return kernels.matmul(a, b, activation='relu')")
    assert_close(call("f", source=source, a=a, b=b), np.maximum(wide(a) @ wide(b), 0), 1e-5)


@pytest.mark.parametrize("m", [1, 3, 70])
def test_gated_linear_with_a_norm(call, m):
    x, weight, bias, norm = normal(m, 200), normal(74, 200, scale=0.1), normal(74), normal(200)
    source = importing("def f(x, w, b, n): return kernels.gated_linear(x, w, b, norm_weight=n, eps=0.25)")
    expected = gated(rms(x, norm, 0.25) @ wide(weight).T + bias)
    assert_close(call("f", source=source, x=x, w=weight, b=bias, n=norm), expected, 1e-2)


@pytest.mark.parametrize("n", [77, 8300])
def test_norms(call, n):
    x, residual, weight, bias = normal(3, n) + 3, normal(3, n), normal(n), normal(n)
    assert_close(call("rms_norm", x=x, weight=weight, eps=0.5), rms(x, weight, 0.5))
    out, sums = call("add_rms_norm", 2, x=x, residual=residual, weight=weight, eps=0.5)
    assert np.array_equal(sums, x + residual)
    assert_close(out, rms(sums, weight, 0.5))
    expected = rms(wide(x) - wide(x).mean(-1, keepdims=True), weight, 0.5) + bias
    assert_close(call("layer_norm", x=x, weight=weight, bias=bias, eps=0.5), expected)


@pytest.mark.parametrize("name", ["silu", "gelu", "gelu_tanh"])
def test_gated_activation(call, name):
    x = normal(3, 2100, scale=2)
    assert_close(call("gated_activation", x=x, activation=name), gated(x, name))


def rotated(x, cos_sin, interleaved=False):
    half, out = cos_sin.shape[1] // 2, wide(x).copy()
    cos, sin = cos_sin[:, None, :half], cos_sin[:, None, half:]
    a, b = (slice(0, 2 * half, 2), slice(1, 2 * half, 2)) if interleaved else (slice(half), slice(half, 2 * half))
    out[..., a], out[..., b] = x[..., a] * cos - x[..., b] * sin, x[..., b] * cos + x[..., a] * sin
    return out


def test_rope(call):
    q, k, table, positions = normal(3, 18, 64), normal(3, 3, 64), normal(9, 64, dtype=np.float32), ints(8, 0, 4)
    results = call("rope", 2, q=q, k=k, cos_sin=table, positions=positions, interleaved=True)
    for result, x in zip(results, (q, k), strict=True):
        assert_close(result, rotated(x, table[positions], interleaved=True))


def test_rope_and_cache_with_norms_and_part_of_a_head(call):
    q, k, v, norm = normal(3, 4, 80), normal(3, 2, 80), normal(3, 2, 80), normal(80)
    table, positions, caches = normal(9, 24, dtype=np.float32), ints(8, 0, 4), normal(2, 3, 5, 2, 80)
    source = importing(
        "def f(q, k, v, t, p, c, s, n):\n"
        "    return *kernels.rope_and_cache(q, k, v, t, p, c[0], c[1], s, False, n, n, 0.5), c"
    )
    q_out, k_out, written = call(
        "f", 3, source, q=q, k=k, v=v, t=table, p=positions, c=caches, s=ints(13, -1, 2), n=norm
    )
    assert_close(q_out, rotated(rms(q, norm, 0.5), table[positions]))
    assert_close(k_out, rotated(rms(k, norm, 0.5), table[positions]))
    caches[:, 2, 3], caches[:, 0, 2] = (k_out[0], v[0]), (k_out[2], v[2])
    assert np.array_equal(written, caches)


def test_embedding(call):
    table = normal(5, 1030)
    assert np.array_equal(
        call("embedding", tokens=ints(4, 0, 5, -1), table=table), [table[4], table[0], *0 * table[:2]]
    )


def test_greedy(call):
    logits = normal(4, 5000, dtype=np.float32)
    logits[1, [2500, 2501, 4999]], logits[2], logits[3, 0] = 9, -np.inf, np.nan
    assert list(call("greedy", logits=logits)) == list(np.nanargmax(logits, 1))


def test_sample(call):
    rows = [(1, 0, 1), (0.7, 40, 1), (0.5, 0, 0.6), (2, 300, 0.3), (0, 5, 1), (1, 1, 1), (1, 0, 0), (1, 9999, 1)]
    temperature, top_k, top_p = (np.array(x * 2, t) for x, t in zip(zip(*rows, strict=True), "fif", strict=True))
    logits, uniform = normal(16, 9000, dtype=np.float32, scale=3), rng.random(16, np.float32)
    logits[:, ::7], uniform[:2] = -np.inf, (0, 1 - 2**-24)
    tokens = call("sample", logits=logits, uniform=uniform, temperature=temperature, top_k=top_k, top_p=top_p)
    for row, token in enumerate(tokens):
        order = np.argsort(-logits[row])[: 1 if temperature[row] == 0 else top_k[row] or None]
        shares = softmax(wide(logits[row, order]) / (temperature[row] or 1))
        order = order[: np.searchsorted(shares.cumsum(), top_p[row]) + 1]
        weights = np.zeros(9000)
        weights[order] = shares[: len(order)] / shares[: len(order)].sum()
        assert weights[token] > 0
        assert weights[:token].sum() - 1e-5 <= uniform[row] <= weights[: token + 1].sum() + 1e-5


def attention(q, k, v, sinks, scale, soft_cap, window, causal=True):
    """For one sequence, whose queries are its last tokens."""
    k, v = (wide(x).repeat(q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = np.einsum("qhd,khd->hqk", wide(q), k) * scale
    scores = soft_cap * np.tanh(scores / soft_cap) if soft_cap else scores
    back = np.arange(len(k) - len(q), len(k))[:, None] - np.arange(len(k))
    scores[:, (causal & (back < 0)) | (back >= (window or np.inf))] = -np.inf
    sink = np.broadcast_to(-1e30 if sinks is None else sinks[:, None, None], (*scores.shape[:2], 1))
    return np.einsum("hqk,khd->qhd", softmax(np.concatenate([scores, sink], -1))[..., :-1], v)


def scoring(is_plain):
    if is_plain:
        return {"sinks": None, "scale": 0.125, "soft_cap": 0.0, "window": 0}
    return {"sinks": normal(6, dtype=np.float32), "scale": 0.25, "soft_cap": 3.0, "window": 150}


def paged(lengths, freed=0):
    """Each sequence's keys and values, and the arguments that hold them.

    Unused rows of the caches are NaN, and so are the first sequence's `freed` rows.
    """
    sequences = [normal(2, length, 2, 64) for length in lengths]
    table = rng.permutation(len(lengths) * 24).astype(np.int32).reshape(-1, 24)
    caches = np.full((2, table.size, 16, 2, 64), np.nan, np.float16)
    for pages, sequence in zip(table, sequences, strict=True):
        place = np.arange(sequence.shape[1])
        caches[:, pages[place // 16], place % 16] = sequence
    caches[:, table[0, np.arange(freed) // 16], np.arange(freed) % 16] = np.nan
    return sequences, {"k_cache": caches[0], "v_cache": caches[1], "table": table, "lengths": ints(*lengths)}


@pytest.mark.parametrize("is_plain", [True, False])
def test_prefill_attention(call, is_plain):
    starts, options = ints(0, 3, 3, 300), scoring(is_plain)
    q, k, v = normal(300, 6, 64), normal(300, 2, 64), normal(300, 2, 64)
    expected = np.concatenate([attention(q[part], k[part], v[part], **options) for part in (slice(3), slice(3, None))])
    assert_close(call("prefill_attention", q=q, k=k, v=v, starts=starts, longest=297, **options), expected, 5e-3)


def test_attention_that_is_not_causal_with_an_odd_width(call):
    q, k, v = (normal(70, 2, 24, dtype=np.float32) for _ in range(3))
    source = importing("def f(q, k, v, s): return kernels.prefill_attention(q, k, v, s, 70, causal=False)")
    expected = attention(q, k, v, None, 24**-0.5, 0, 0, causal=False)
    assert_close(call("f", source=source, q=q, k=k, v=v, s=ints(0, 70)), expected, 1e-4)


@pytest.mark.parametrize("is_plain", [True, False])
def test_paged_attention(call, is_plain):
    (sequences, caches), options = paged([370, 5, 33], 0 if is_plain else 81), scoring(is_plain)
    q, starts = normal(146, 6, 64), ints(0, 140, 145, 146)
    expected = [attention(q[starts[i] : starts[i + 1]], *sequence, **options) for i, sequence in enumerate(sequences)]
    result = call("paged_attention", q=q, **caches, starts=starts, longest=140, **options)
    assert_close(result, np.concatenate(expected), 5e-3)


@emulated
@pytest.mark.parametrize("is_plain", [True, False])
def test_decode_attention(call, is_plain):
    (sequences, caches), options, q = paged([370, 1, 0], 0 if is_plain else 220), scoring(is_plain), normal(3, 6, 64)
    expected = [attention(q[i : i + 1], *sequence, **options) for i, sequence in enumerate(sequences)]
    assert_close(call("decode_attention", q=q, **caches, **options), np.concatenate(expected), 5e-3)


def routing(logits, k, renormalize=True):
    experts = np.argsort(-logits, 1, kind="stable")[:, :k]
    weights = np.take_along_axis(softmax(wide(logits)), experts, 1)
    return weights / weights.sum(1, keepdims=True) if renormalize else weights, experts


@pytest.mark.parametrize(("count", "k", "renormalize"), [(5, 5, True), (300, 11, False), (130, 40, True)])
def test_top_k_routing(call, count, k, renormalize):
    logits = normal(6, count, dtype=np.float32).round(1)
    logits[0, 1:] = -np.inf
    weights, experts = call("top_k_routing", 2, logits=logits, k=k, renormalize=renormalize)
    assert np.array_equal(experts, routing(logits, k)[1])
    assert_close(weights, routing(logits, k, renormalize)[0], 1e-5)


def test_sort_by_expert(call):
    experts = rng.integers(-1, 7, (1500, 3), np.int32)
    order, offsets = call("sort_by_expert", 2, experts=experts, count=6)
    groups = [np.flatnonzero(experts == expert) for expert in range(6)]
    assert list(offsets) == [0, *np.cumsum([len(group) for group in groups])]
    assert np.array_equal(order[: offsets[-1]], np.concatenate(groups))


def test_ragged_linear_with_many_experts_and_a_bias(call):
    counts = np.bincount([*[3] * 70, 0, 127, 128, 128, 139], minlength=140)
    x, weight, bias = normal(75, 40), normal(140, 70, 40), normal(140, 70)
    source = importing("def f(x, w, o, b): return kernels.ragged_linear(x, w, o, b)")
    experts = np.arange(140).repeat(counts)
    expected = np.einsum("rk,rnk->rn", wide(x), wide(weight[experts])) + bias[experts]
    assert_close(call("f", source=source, x=x, w=weight, o=ints(0, *counts.cumsum()), b=bias), expected)


def test_combine_experts(call):
    rows, weights, residual = normal(6, 1100), normal(2, 3, dtype=np.float32), normal(2, 1100)
    expected = (wide(rows).reshape(2, 3, -1) * weights[..., None]).sum(1) + residual
    assert_close(call("combine_experts", rows=rows, weights=weights, residual=residual), expected)


@pytest.mark.parametrize("tokens", [1, 9, 200])
def test_expert_layer(call, tokens):
    x, logits = normal(tokens, 72), normal(tokens, 5, dtype=np.float32)
    gate_up, down = normal(5, 80, 72, scale=0.1), normal(5, 72, 40)
    weights, experts = routing(logits, 3)
    hidden = gated(np.einsum("tk,tenk->ten", wide(x), wide(gate_up[experts])))
    expected = np.einsum("te,tek,tenk->tn", weights, hidden, wide(down[experts]))
    result = call("expert_layer", x=x, logits=logits, gate_up=gate_up, down=down, k=3, renormalize=True)
    assert_close(result, expected, 5e-3)


def assert_nearest(actual, wanted, values):
    """No other of the format's values is nearer."""
    least = np.abs(wanted[..., None] - values).min(-1)
    assert (np.abs(actual - wanted) <= least + 1e-6 * np.abs(wanted)).all()


def spread(scales, shape, rows, columns):
    return wide(scales).repeat(rows, 0).repeat(columns, 1)[: shape[0], : shape[1]]


def largest(x, rows, columns):
    x = np.pad(np.abs(wide(x)), [(0, -x.shape[0] % rows), (0, -x.shape[1] % columns)])
    return x.reshape(-1, rows, x.shape[1] // columns, columns).max((1, 3))


@pytest.mark.parametrize(
    ("name", "rows", "columns", "options"),
    [
        ("quantize_per_tensor", 130, 200, {}),
        ("quantize_per_row", 1, 200, {}),
        ("quantize_int8", 1, 200, {}),
        ("quantize_per_block", 1, 128, {"block_rows": 1}),
        ("quantize_per_block", 128, 128, {"block_rows": 128}),
    ],
)
def test_quantizers_of_8_bits(call, name, rows, columns, options):
    x = normal(130, 200)
    x[0] = 0
    codes, scales = call(name, 2, x=x, **options)
    values, decoded = (
        (np.arange(-127, 128), codes) if name == "quantize_int8" else (np.delete(E4M3, [127, 255]), E4M3[codes])
    )
    expected = largest(x, rows, columns) / values.max()
    assert_close(scales.reshape(expected.shape), np.where(expected == 0, 1, expected), 1e-6)
    assert_nearest(decoded, x / spread(scales.reshape(expected.shape), x.shape, rows, columns), values)


@pytest.mark.parametrize(("m", "is_int8"), [(1, True), (70, True), (20, False)])
def test_scaled_linear(call, m, is_int8):
    codes = rng.integers(0, 80, (m + 50, 272), np.uint8) | rng.integers(0, 2, (m + 50, 272), np.uint8) << 7
    codes, values = (codes.view(np.int8), wide(codes.view(np.int8))) if is_int8 else (codes, E4M3[codes])
    x_scale, weight_scale = normal(m if is_int8 else 1, dtype=np.float32), normal(50, dtype=np.float32)
    result = call("scaled_linear", x=codes[:m], x_scale=x_scale, weight=codes[m:], weight_scale=weight_scale, bias=None)
    assert_close(from_bf16(result), values[:m] @ values[m:].T * x_scale[:, None] * weight_scale, 1e-2)


def test_block_scaled_linear(call):
    x, weight = rng.integers(0, 80, (70, 272), np.uint8), rng.integers(0, 80, (150, 272), np.uint8)
    x_scale, weight_scale = normal(70, 3, dtype=np.float32), normal(2, 3, dtype=np.float32)
    expected = (
        E4M3[x] * spread(x_scale, x.shape, 1, 128) @ (E4M3[weight] * spread(weight_scale, weight.shape, 128, 128)).T
    )
    result = call("block_scaled_linear", x=x, x_scale=x_scale, weight=weight, weight_scale=weight_scale, bias=None)
    assert_close(from_bf16(result), expected, 1e-2)


@pytest.mark.parametrize(("format", "m"), [("int4", 3), ("int4", 40), ("int4", 70), ("mxfp4", 3), ("nvfp4", 70)])
def test_weights_of_4_bits(call, format, m):
    x, weight, bias = normal(m, 640), normal(70, 640, scale=0.1), normal(70)
    weight[0] = 0
    packed, scales, *overall = call(f"quantize_{format}", 2 + (format == "nvfp4"), x=weight)
    group, options = 640 // scales.shape[1], {}
    magnitudes = largest(weight, 1, group)[1:]
    if format == "int4":
        values, steps = np.arange(-8, 8), scales
        assert_close(steps[1:], magnitudes / 7)
    elif format == "mxfp4":
        values, steps = E2M1, 2.0 ** (wide(scales) - 127)
        assert np.array_equal(steps[1:], 2.0 ** np.ceil(np.log2(magnitudes / 6)))
    else:
        values, steps, options = E2M1, E4M3[scales] * overall[0], {"overall_scale": overall[0]}
        assert_close(overall[0], magnitudes.max()[None] / 6 / 448, 1e-6)
        assert_nearest(E4M3[scales[1:]], magnitudes / 6 / overall[0], E4M3[:127])
    codes, steps = np.stack([packed & 15, packed >> 4], -1).reshape(weight.shape), spread(steps, weight.shape, 1, group)
    assert_nearest(values[codes[1:]], weight[1:] / steps[1:], values)
    decoded = values[codes] * steps
    if format == "int4":
        options["zeros"] = None if m == 3 else rng.integers(0, 16, scales.shape, np.uint8)
        decoded = decoded if m == 3 else (codes - spread(options["zeros"], weight.shape, 1, group)) * steps
    result = call(f"{format}_linear", x=x, weight=packed, scales=scales, bias=bias, **options)
    assert_close(result, wide(x) @ decoded.T + bias, 5e-3)


@emulated
@pytest.mark.parametrize("format", ["int4", "mxfp4"])
def test_every_code_of_4_bits_is_exact_in_bf16(call, format):
    packed = np.arange(256, dtype=np.uint8).reshape(4, 64)
    codes, identity = np.stack([packed & 15, packed >> 4], -1).reshape(4, 128), np.eye(128, dtype=np.uint16) * 0x3F80
    if format == "int4":
        options, expected = {"scales": np.full((4, 1), 0x3FC0, np.uint16), "zeros": None}, (wide(codes) - 8) * 1.5
    else:
        options, expected = {"scales": np.full((4, 4), 130, np.uint8)}, E2M1[codes] * 8
    result = call(f"{format}_linear", x=identity, weight=packed, bias=None, **options)
    assert np.array_equal(from_bf16(result), expected.T)


@pytest.mark.parametrize(("operation", "dtype"), [("matmul(x, x)", np.int8), ("rms_norm(x, x[0])", np.float64)])
def test_a_type_that_would_lose_its_values_is_refused(tritonc, operation, dtype):
    np.save("x.npy", np.ones((2, 2), dtype))
    source = importing(f"def f(x): return kernels.{operation}")
    output = tritonc("run", source, "-n", "f", "--device=interpreter", "--arg=x=@x.npy", status=1)
    assert "must be in fp16, bf16 or fp32" in output


@emulated
def test_axes_of_one_element_and_of_none(call):
    source = importing(
        "def f(x, w):\n    return kernels.greedy(x.T), kernels.linear(x[:, :0], w[:, :0], x[0], norm_weight=x[0, :0])"
    )
    x = normal(1, 5)
    tokens, out = call("f", 2, source, x=x, w=normal(5, 8))
    assert list(tokens) == [0] * 5 and np.array_equal(out, x)


def test_a_lone_executable_has_the_library_and_a_failed_check_names_its_cause(tritonc):
    Path("tritonc").mkdir()
    np.save("x.npy", normal(2, 7))
    source = write_source("import tritonc.kernels\n\ndef f(x): return tritonc.kernels.gated_activation(x)")
    output = tritonc("run", source, "-n", "f", "--device=interpreter", "--arg=x=@x.npy", status=1)
    assert "the last axis of `x` must have two halves" in output
