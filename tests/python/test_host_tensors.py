"""What a host function does to tensors between launches, against NumPy."""

import numpy as np
import pytest
from host_support import Library, run_function, write_source

RANDOM = np.random.default_rng(0)
x = RANDOM.standard_normal((3, 4, 6)).astype(np.float32)
m = RANDOM.standard_normal((6, 5)).astype(np.float32)
i = np.array([2, 0, 2, 1], np.int64)
h = x.astype(np.float16)
n = RANDOM.integers(-9, 9, (4, 6)).astype(np.int32)


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


def softmax(values):
    weights = np.exp(values - values.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


# Statements that end in an expression, and its value.
GROUPS = {
    "views": [
        ("x.view(-1, x.shape[-1])", x.reshape(-1, 6)),
        ("x.transpose(0, 2)", x.transpose(2, 1, 0)),
        ("x.permute(1, 0, 2).reshape(x.size(1), -1)", x.transpose(1, 0, 2).reshape(4, -1)),
        ("x[1:, None, ::2, -3:]", x[1:, None, ::2, -3:]),
        ("x[..., 1].t()", x[..., 1].T),
        ("x[:, 1:3].flatten(1)", x[:, 1:3].reshape(3, -1)),
        ("x[:, :100, -1]", x[:, :, -1]),
        ("m[:1].squeeze(0).unsqueeze(-1).expand(-1, 3)", np.repeat(m[0][:, None], 3, 1)),
        ("x.unflatten(-1, (2, -1)).movedim(2, 0)", np.moveaxis(x.reshape(3, 4, 2, 3), 2, 0)),
        ("x.split([2, x.shape[2] - 2], -1)[1]", x[..., 2:]),
        ("x.chunk(2, 1)[1].contiguous()", x[:, 2:]),
        ("x.view(torch.int16)", x.view(np.int16)),
        ("m.as_strided((2, 2), (1, 3), 4)", m.ravel()[[[4, 7], [5, 8]]]),
    ],
    "fills": [
        ("torch.zeros(2, x.size(0), dtype=torch.int8, device=x.device)", np.zeros((2, 3), np.int8)),
        ("torch.full_like(h, float('-inf'))", np.full_like(h, -np.inf)),
        ("x.new_full((2,), x.numel())", np.full(2, 72, np.float32)),
        ("torch.full((1,), 2**40 + 1)", np.array([2**40 + 1])),
        ("torch.full((), 0.1, dtype=torch.float64)", np.array(0.1)),
        ("torch.arange(1, x.shape[2] * 2, 3, dtype=torch.int32)", np.arange(1, 12, 3, dtype=np.int32)),
        ("torch.arange(0, 1, 0.25)", np.arange(0, 1, 0.25, dtype=np.float32)),
        ("torch.tensor([[1, x.size(1)], [3, 4]], device='cuda')", np.array([[1, 4], [3, 4]])),
        ("y = x.clone(); y[1, :, 2:] = 7; y", changed(x, np.s_[1, :, 2:], 7)),
        ("y = x.clone(); y[:, 0] = m[:, 0]; y", changed(x, np.s_[:, 0], m[:, 0])),
        ("y = x.clone(); z = y[0]; z += 1; y", changed(x, 0, x[0] + 1)),
        ("x.to(torch.float16)", h),
        ("(x * 200).char()", (x * 200).astype(np.int32).astype(np.int8)),
        ("y = n[0].clone(); torch.arange(len(y), out=y); -y.byte()", -np.arange(6, dtype=np.uint8)),
        (
            "torch.tensor((x.mT.contiguous().mT + x).stride() + x.mT.softmax(0).stride())",
            np.array([24, 1, 4, 24, 4, 1]),
        ),
        ("x.int()", x.astype(np.int32)),
        ("n.bool()", n != 0),
    ],
    "arithmetic": [
        ("x * 2 - m[:, 0]", x * 2 - m[:, 0]),
        ("1 / (h.abs() + 1)", 1 / (np.abs(h) + 1)),
        ("h + x", h + x),
        ("n / 2", (n / 2).astype(np.float32)),
        ("n // 4", n // 4),
        ("n % -4", n % -4),
        ("n + i[:, None]", n + i[:, None]),
        ("(n > 0) & ~(n == 3)", (n > 0) & (n != 3)),
        ("torch.where(x > 0, x, 0.5)", np.where(x > 0, x, np.float32(0.5))),
        ("x.clamp(min=-0.5).exp()", np.exp(np.maximum(x, -0.5))),
        ("x.masked_fill(n < 0, 3)", np.where(n < 0, np.float32(3), x)),
        ("(x ** 2).add_(1, alpha=2).rsqrt()", 1 / np.sqrt(x**2 + 2)),
    ],
    "reductions": [
        ("x.sum(0)", x.sum(0)),
        ("x.sum((0, 2), keepdim=True)", x.sum((0, 2), keepdims=True)),
        ("n.sum()", np.array(n.sum(), np.int64)),
        ("h.mean(-1)", h.astype(np.float32).mean(-1).astype(np.float16)),
        ("x.amax(1)", x.max(1)),
        ("n.min()", np.array(n.min())),
        ("x.max(2).indices", x.argmax(2)),
        ("(n > 6).any(1)", (n > 6).any(1)),
        ("torch.arange(20000 + x.size(0)).sum()", np.array(20003 * 20002 // 2)),
        ("n.cumsum(0)", n.cumsum(0, np.int64)),
        ("torch.ones(2500, dtype=torch.int32).cumsum(0, dtype=torch.int32)", np.arange(1, 2501, dtype=np.int32)),
        ("x.softmax(-1)", softmax(x)),
    ],
    "indices": [
        ("x[i]", x[i]),
        ("x[:, i, -i]", x[:, i, -i]),
        ("x[i, :, i]", x[i, :, i]),
        ("x.index_select(1, i)", x[:, i]),
        ("n.gather(1, i[:, None])", np.take_along_axis(n, i[:, None], 1)),
        ("y = x.clone(); y[i[1:]] = 0; y", changed(x, i[1:], 0)),
        ("y = x.clone(); y[y < 0] = 0; y", np.maximum(x, 0)),
        ("i.new_zeros(3).scatter_add_(0, i, torch.ones_like(i))", np.bincount(i)),
        ("torch.cat([x, h[:, :1]], 1)", np.concatenate([x, h[:, :1]], 1)),
        ("torch.stack([i, i + 1], -1)", np.stack([i, i + 1], -1)),
        ("torch.nn.functional.pad(n, (1, -2, 0, 1), value=5)", np.pad(n[:, :-2], ((0, 1), (1, 0)), constant_values=5)),
        ("n.diff().flip(0)", np.diff(n)[::-1]),
        ("i.repeat(2, 2)", np.tile(i, (2, 2))),
        ("n.repeat_interleave(2, 0)", np.repeat(n, 2, 0)),
    ],
    "masks": [
        ("x[:, :4][:, [True, False, True, True]]", x[:, [0, 2, 3]]),
        ("y = n[:2].clone(); y[[False, True]] = 5; y", changed(n[:2], 1, 5)),
        ("y = n.clone(); y[(i > 0).byte()] = 0; y", changed(n, i > 0, 0)),
        ("y = x.clone(); y[..., n > 0] = 0; y", changed(x, np.s_[..., n > 0], 0)),
        ("n[[[0, 1], [1, 2]]]", n[[0, 1], [1, 2]]),
        ("y = n.clone(); y[i[0]] = 0; y", changed(n, 2, 0)),
        ("x[i[0], :, i]", x[2][:, i]),
        ("n.any(dim=())", n != 0),
        ("n.flip(())", n),
    ],
    "aliases": [
        ("r = x.max(1); r.values.add_(1); r.indices.add_(1); r.indices", x.argmax(1) + 1),
        ("y = x.clone(); y.to(torch.float32, False, True).zero_(); y", x),
        ("y = x.clone(); y.data += 1; y", x + 1),
        ("y = n.clone(); y[:, 1:4] += y[:, :3]; y", changed(n, np.s_[:, 1:4], n[:, 1:4] + n[:, :3])),
        ("y = n.clone(); y[0] = y[1]; y", changed(n, 0, n[1])),
        ("y = x.clone(); torch.nn.functional.relu(y, inplace=True); y", np.maximum(x, 0)),
    ],
    "corners": [
        (
            "torch.tensor([2, 3, 2, -1]) ** torch.tensor([64, 65, -1, -3])",
            np.array([0, 3**65 % 2**64, 0, -1], object).astype(np.int64),
        ),
        ("torch.stack([n << 32, n >> 40])", np.stack([n * 0, n >> 31])),
        ("x.mean(axis=1, keepdims=True)", x.mean(1, keepdims=True)),
        ("torch.cat([torch.empty(0), m])", m),
        ("i[: torch.sym_max(torch.sym_int(torch.sym_float(len(i)) * 0.8), 1)]", i[:3]),
        ("m[:, :0].logsumexp(1)", np.full(6, -np.inf, np.float32)),
        ("torch.ones(2, dtype=float) + i[:2].to(bool)", np.array([2.0, 1.0])),
        ("torch.tensor(isinstance(x, torch.LongTensor))", np.array(False)),
    ],
    "products": [
        ("x @ m", x @ m),
        ("torch.addmm(m[0], x[0], m, alpha=2, beta=3)", 2 * x[0] @ m + 3 * m[0]),
        ("torch.bmm(x, x.mT)", x @ x.transpose(0, 2, 1)),
        ("torch.nn.functional.linear(x, m.t(), m[1])", x @ m + m[1]),
        (
            "torch.nn.functional.scaled_dot_product_attention(x[None], x[None], x[None], is_causal=True)[0]",
            (softmax(np.where(np.tri(4) > 0, x @ x.transpose(0, 2, 1) / 6**0.5, -np.inf)) @ x).astype(np.float32),
        ),
    ],
}


def write_group(name, config=None):
    lines = []
    for number, (text, _) in enumerate(GROUPS[name]):
        *statements, expression = text.split("; ")
        lines += [*statements, f"r{number} = {expression}"]
    results = ", ".join(f"r{number}" for number in range(len(GROUPS[name])))
    return write_source("\n    ".join(["def f(x, m, i, h, n):", *lines, f"return {results}\n"]), config)


def compare(name, results):
    for (text, expected), result in zip(GROUPS[name], results, strict=True):
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape), text
        tolerance = {"float16": 2e-3, "float32": 1e-5}.get(expected.dtype.name, 0)
        np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance, err_msg=text)


@pytest.mark.parametrize("name", GROUPS)
@pytest.mark.parametrize("device", ["interpreter", "emulate:sm_90"])
def test_with_the_sizes_of_arrays(tritonc, name, device):
    arrays = {"x": x, "m": m, "i": i, "h": h, "n": n}
    compare(name, run_function(tritonc, write_group(name), "f", len(GROUPS[name]), f"--device={device}", **arrays))


@pytest.mark.parametrize("name", GROUPS)
def test_with_sizes_as_symbols(tritonc, name):
    types = {"x": "fp32[a, b, c]", "m": "fp32[c, d]", "i": "i64[b]", "h": "fp16[a, b, c]", "n": "i32[b, c]"}
    signature = {key: f"tensor<{text}>" for key, text in types.items()}
    sizes = {"a": {"min": 2}, "b": {"min": 4}, "c": [6] if name == "products" else {"min": 4}, "d": {"min": 2}}
    library = Library(tritonc, write_group(name, {"f": {"signature": signature, "sizes": sizes}}))
    compare(name, library("f", x, m, i, h, n))


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("n[i[0]].add_(1)", "an index tensor with no dimensions"),
        ("n[i.byte()]", "indexing by a mask"),
        ("n[[True, False]]", "a mask must be as long"),
        ("n[[0.5]]", "an index must hold integers"),
        ("n[1:] = n[:-1]", "an operand overlaps"),
        ("n -= n[0]", "an operand overlaps"),
        ("n[:1].expand(4, 6).add_(n.clone())", "share memory"),
        ("n.index_add_(0, i, n[:1].clone())", "do not match"),
        ("torch.full((2,), 300, dtype=torch.int8)", "does not fit"),
        ("n.as_strided((25,), (1,))", "past the end"),
        ("n.clone()[1].as_strided((19,), (1,))", "past the end"),
        ("torch.where(n > 0, n.byte(), 300)", "does not fit"),
        ("n**-1", "no negative powers"),
        ("torch.arange(5, 4, 3)", "must lead to its end"),
        ("with torch.autocast('cuda'): pass", "autocast"),
        ("torch.amp.autocast('cuda')(len)(n)", "autocast"),
    ],
)
def test_what_has_no_right_value_is_refused(tritonc, statement, message):
    source = write_source(f"""
    def f(n: "tensor<i32[4, 6]>", i: "tensor<i64[4]>"):
        with torch.autocast("cuda", enabled=False):
            {statement}
    """)
    output = tritonc("check", source, "--target=sm_90", status=1)
    assert message in output and "f.py:11:" in output


def test_the_pair_of_max_is_two_results(tritonc):
    values, indices = run_function(tritonc, write_source("def f(x): return x.max(1)"), "f", 2, x=x)
    np.testing.assert_array_equal(values, x.max(1))
    np.testing.assert_array_equal(indices, x.argmax(1))
