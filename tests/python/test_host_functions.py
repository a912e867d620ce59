"""Host functions: cases, the plan, the header's checks, autograd, tuning and `torch.compile`'s file."""

import ctypes
import json
import math
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from host_support import Library, RefusedError, describe, run_function, write_source
from support import LAUNCHER, ROOT, copy_example, run

STATUSES = {
    name: int(value)
    for name, value in re.findall(
        r"#define TRITONC_ERROR_(\w+) \((-\d+)\)", next(ROOT.glob("[is]*/**/Launcher/Status.h")).read_text()
    )
}
SCALE = """
    @triton.jit
    def scale(x, y, factor, n, BLOCK: tl.constexpr):
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(y + i, tl.load(x + i, i < n) * factor, i < n)

    def scaled(x, factor):
        y = torch.empty_like(x)
        scale[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, y, factor, x.numel(), BLOCK=64)
        return y
"""


def floats(*shape, dtype=np.float32):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


def refusal(library, *arguments, **options):
    with pytest.raises(RefusedError) as caught:
        library(*arguments, **options)
    return next(name for name, status in STATUSES.items() if status == caught.value.status), str(caught.value)


def rms_norm(x, weight, eps=1e-6):
    x = x.astype(np.float32)
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + eps) * weight


@pytest.mark.parametrize("device", ["interpreter", "cpu", "emulate:sm_90", "emulate:gfx942"])
def test_run_needs_no_config(tritonc, device):
    x, weight = floats(3, 100), floats(100)
    flags = f"--device={device}", "--config=none"
    (y,) = run_function(tritonc, copy_example("rms_norm"), "rms_norm_forward", 1, *flags, x=x, weight=weight, eps=0.5)
    np.testing.assert_allclose(y, rms_norm(x, weight, 0.5), rtol=1e-5)


def test_the_stub_picks_types_and_sizes_and_names_what_is_wrong(tritonc):
    library = Library(tritonc, copy_example("rms_norm"))
    assert len(library.list_cases("rms_norm")) == 8
    for dtype, hidden in [(np.float32, 1000), (np.float16, 4096)]:
        x, weight = floats(3, hidden, dtype=dtype), floats(hidden, dtype=dtype)
        (y,) = library("rms_norm", x, weight, weight, 1e-6)
        assert y.dtype == dtype
        np.testing.assert_allclose(y, rms_norm(x, weight) + weight, rtol=2e-3, atol=2e-3)
    x, weight = floats(3, 1000), floats(1000)
    assert library("rms_norm", x[:0], weight, None, 1e-6)[0].shape == (0, 1000)

    on_gpu, no_data = describe(weight), describe(weight)
    on_gpu.device[0], no_data.data = 2, None
    for arguments, status, text in [
        ((x, weight.astype(np.float16), None, 0), "DTYPE", "`weight` has the dtype"),
        ((x[0], weight, None, 0), "RANK", "`x` has 1 dimensions"),
        ((x, weight, weight[1:], 0), "SHAPE", "dimension 0 of `bias` is 999, but must be 1000"),
        ((floats(1000, 3).T, weight, None, 0), "STRIDE", "`x` must be contiguous"),
        ((x, on_gpu, None, 0), "DEVICE", "`weight` is on the device {2, 0}"),
        ((x, None, None, 0), "NULL", "`weight` is null"),
        ((x, no_data, None, 0), "NULL", "`weight` has no data"),
        ((floats(1, 8), floats(8), None, 0), "SIZE_NOT_BUILT", "`hidden`, dimension 1 of `x`, is 8, but must be 1000"),
        ((x, weight, None, -1), "RAISED", "rms_norm.tri:20: eps cannot be negative"),
    ]:
        found, message = refusal(library, "rms_norm", *arguments)
        assert found == status and text in message, message

    def shrink(results, workspace, size):
        results[0].shape[0] = 2

    assert refusal(library, "rms_norm", x, weight, None, 0, before_call=shrink)[0] == "SHAPE"


def test_the_workspace_is_shared_by_lifetime_and_checked(tritonc):
    source = f"""{SCALE}
    def chain(x: "tensor<fp32[n]>"):
        for _ in range(6):
            x = scaled(x, 2.0)
        return x
    """
    library = Library(tritonc, write_source(source))
    x = floats(1024)
    np.testing.assert_array_equal(library("chain", x)[0], x * 64)
    assert library.workspace_bytes == 2 * x.nbytes

    def shorten(results, workspace, size):
        size.value -= 1

    def misalign(results, workspace, size):
        workspace.value += 16

    for spoil in (shorten, misalign):
        status, message = refusal(library, "chain", x, before_call=spoil)
        assert status == "WORKSPACE" and "`workspace` must have 8192 bytes" in message

    # Between two regions, a launch has nothing left to guess.
    kernels = {kernel["name"]: kernel for kernel in library.manifest["functions"]}
    middle = kernels[library.list_cases("chain")[0]["steps"][2]["function"]]
    assert [parameter["divisibility"] for parameter in middle["parameters"]] == [16, 16, 1, 1]


def test_only_reachable_cases_are_built(tritonc):
    source = """
    @triton.jit
    def note(out, BLOCK: tl.constexpr, WIDTH: tl.constexpr):
        tl.store(out + tl.arange(0, 2), tl.where(tl.arange(0, 2) == 0, tl.sum(tl.full((BLOCK,), 1, tl.int32)), WIDTH))

    def f(x):
        n = len(x)
        block = min(max(triton.next_power_of_2(n), 16), 128)
        if block < 16 or n > 4096:
            x.item()
        out = x.new_empty(2, dtype=torch.int32)
        note[(1,)](out, block, WIDTH=3 * n + 1)
        return out, block, n / 8, n % 2 == 0
    """
    config = {"f": {"signature": {"x": "tensor<fp32[n]>"}, "sizes": {"n": {"max": 4096}}}}
    library = Library(tritonc, write_source(source, config))
    assert len(library.manifest["functions"]) <= 8
    for n, block in [(0, 16), (1, 16), (16, 16), (17, 32), (64, 64), (65, 128), (4096, 128)]:
        out, *numbers = library("f", floats(n))
        assert [list(out), *numbers] == [[block, 3 * n + 1], block, n / 8, n % 2 == 0]
    assert refusal(library, "f", floats(4097))[0] == "SIZE_NOT_BUILT"


def test_numbers_mean_what_they_mean_in_python(tritonc):
    expressions = """a // b, a % b, -a // 3, a >> 1, a * b - b * a, (a + b) ** 2, a | 5, a ^ b, max(a, b, 3), abs(a),
        math.ceil(a / b), math.floor(a / b), int(a / b), a / b * r, abs(b) ** -0.5, math.sqrt(abs(a)), math.log(r),
        a.bit_length(), a < b <= 7, (a, 1) < (b, 2), a in (1, 7), triton.cdiv(a, 4), {7: 1}.get(a, 0), r > 1.5"""
    library = Library(tritonc, write_source(f"def f(a: int, b: int, r: 'fp64'):\n    return ({expressions})\n"), "-nf")
    names = {"math": __import__("math"), "triton": type("triton", (), {"cdiv": lambda a, b: (a + b - 1) // b})}
    for a, b, r in [(7, 2, 0.1), (-7, 2, 2.0), (7, -2, 1.5), (0, 7, 1e9), (-(2**20), -3, 3.0)]:
        assert library("f", a, b, r) == list(eval(f"({expressions})", names | {"a": a, "b": b, "r": r}))
    assert "ZeroDivisionError" in refusal(library, "f", 1, 0, 1.0)[1]
    assert "math domain error" in refusal(library, "f", 1, 1, -1.0)[1]


def test_strided_arguments_keep_their_aliasing(tritonc):
    source = f"""{SCALE}
    def f(x: "tensor<fp32[m, n], strided>"):
        y = x.contiguous()
        scale[(triton.cdiv(y.numel(), 64),)](y, y, 2.0, y.numel(), 64)
        return y, y is x, torch.empty_like(x).stride(0), x.t()
    """
    library = Library(tritonc, write_source(source))
    x = floats(3, 5)
    y, is_same, stride, _ = library("f", x)
    assert is_same and stride == 5 and (x == 2 * floats(3, 5)).all() and (y == x).all()
    x = floats(5, 3).T
    y, is_same, stride, transposed = library("f", x)
    assert not is_same and stride == 1 and (x == floats(5, 3).T).all() and (y == 2 * x).all()
    np.testing.assert_array_equal(transposed, x.T)


def test_lists_loops_and_results_that_may_be_none(tritonc):
    source = f"""{SCALE}
    def f(x, mode, chunk=4, *others, with_sum=False):
        for start in range(0, len(x), chunk):
            part = x[start : start + chunk]
            part.copy_(scaled(part, start if mode == "start" else others[0]))
        return x.sum() if with_sum else None, None, "done"
    """
    signature = {"x": "tensor<fp32[n]>", "chunk": 4, "others": ["fp32"]}
    constants = {"mode": ["start", "given"], "with_sum": [False, True]}
    config = {"f": {"signature": signature, "constants": constants, "sizes": {"n": {"max": 12}}}}
    library = Library(tritonc, write_source(source, config))
    x = np.ones(10, np.float32)
    assert library("f", x, "start", 0.0, False) == [None]
    assert list(x) == [0] * 4 + [4] * 4 + [8] * 2
    assert library("f", x, "given", 0.5, True) == [16]
    assert refusal(library, "f", x, "other", 0.5, True)[0] == "CONSTANT_NOT_BUILT"


def test_autograd_functions_and_their_guards(tritonc):
    source = f"""{SCALE}
    def ensure_contiguous(function):
        @functools.wraps(function)
        def wrapper(ctx, *args):
            with torch.cuda.device(args[0].device):
                return function(ctx, *[a.contiguous() if isinstance(a, torch.Tensor) else a for a in args])
        return wrapper

    class Square(torch.autograd.Function):
        @staticmethod
        @ensure_contiguous
        @torch.amp.custom_fwd(device_type="cuda")
        def forward(ctx, x, factor):
            ctx.factor = factor
            ctx.save_for_backward(scaled(x, 2.0))
            return scaled(x * x, factor)

        @staticmethod
        @ensure_contiguous
        def backward(ctx, grad):
            (twice,) = ctx.saved_tensors
            return scaled(grad * twice, ctx.factor) if ctx.needs_input_grad[0] else None, None

    @torch.no_grad()
    def square(x):
        return Square.apply(x.t(), 1.0)
    """
    matrix = "tensor<fp32[m, n]>"
    config = {
        "forward": {"function": "Square.forward", "signature": f"{matrix}, fp32", "save_for_backward": True},
        "backward": {
            "function": "Square.backward",
            "signature": {"ctx": {"saved_tensors": [matrix], "factor": "fp32"}, "grad": matrix},
        },
        "square": {"signature": {"x": matrix}},
    }
    library = Library(tritonc, write_source(source, config))
    x = floats(3, 5)
    y, saved = library("forward", x, 3.0)
    np.testing.assert_array_equal(y, x * x * 3)
    np.testing.assert_array_equal(library("backward", saved, 3.0, x)[0], x * (2 * x) * 3)
    np.testing.assert_array_equal(library("square", x)[0], (x * x).T)


PARTIAL_SUMS = """
    def clear(arguments):
        arguments["partial"].zero_()

    def prune(configs, named, **options):
        return [config for config in configs if config.kwargs["BLOCK"] <= max(named["n"], 32)]

    @triton.autotune([triton.Config({"BLOCK": b}, pre_hook=clear) for b in (48, 256, 32)], key=["n"],
                     prune_configs_by={"early_config_prune": prune})
    @triton.heuristics({"IS_EVEN": lambda arguments: arguments["n"] % arguments["BLOCK"] == 0})
    @triton.jit
    def add_up(x, partial, n, BLOCK: tl.constexpr, IS_EVEN: tl.constexpr):
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.atomic_add(partial + tl.program_id(0), tl.sum(tl.load(x + i) if IS_EVEN else tl.load(x + i, i < n, 0)))

    def total(x):
        n = x.numel()
        partial = x.new_empty(triton.cdiv(n, 32))
        add_up[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](x, partial, n)
        block = add_up.best_config.kwargs["BLOCK"]
        return partial[: triton.cdiv(n, block)].sum(), block
"""


def test_autotuned_kernels_run_their_hooks_and_ship_their_winners(tritonc):
    problems = [{"n": [512, 100000]}]
    source = write_source(PARTIAL_SUMS, {"total": {"signature": {"x": "tensor<i32[n]>"}, "problems": problems}})
    library = Library(tritonc, source)
    assert "not tuned" in library.output
    # The first config does not compile, and the second is pruned for short arrays.
    for n, block in [(5, 32), (255, 32), (256, 256), (1000, 256)]:
        assert library("total", np.arange(n, dtype=np.int32)) == [n * (n - 1) // 2, block]

    assert "add_up" in tritonc("tune", source, "--device=cpu")
    tuned = json.loads(Path("f.tuned.json").read_text())
    text = json.dumps(tuned)
    assert "total/add_up" in text and '"tried": 3' in text
    assert "launches" in tritonc("bench", source, "--device=cpu")

    # Whatever has won here, let the small problem take 32 and the large one 256.
    (entry,) = next(value for value in tuned.values() if isinstance(value, list))
    for problem, block in zip(entry["problems"], (32, 256), strict=True):
        winner = problem["timings"][0]
        winner["config"] = re.sub(r"BLOCK=\d+", f"BLOCK={block}", winner["config"])
    Path("g.tuned.json").write_text(json.dumps(tuned))
    shutil.copy("f.py", "g.py")
    library = Library(tritonc, Path("g.py"), "--config=f.json")
    for n, block in [(100, 32), (1000, 32), (50000, 256)]:
        assert library("total", np.ones(n, np.int32)) == [n, block]


def test_descriptors_and_kernels_inside_the_function(tritonc):
    source = """
    from triton.tools.tensor_descriptor import TensorDescriptor

    @triton.jit
    def negate(x):
        return -x

    def f(x):
        y = torch.zeros_like(x)
        for row in range(2):
            @triton.jit
            def copy(source, target, APPLY: tl.constexpr):
                target.store([8 * row, 0], APPLY(source.load([8 * row, 0])))
            copy[(1,)](*[TensorDescriptor.from_tensor(t, [8, 16]) for t in (x, y)], negate)
        return y
    """
    x = floats(20, 16)
    (y,) = run_function(tritonc, write_source(source), "f", 1, "--device=emulate:sm_90", x=x)
    np.testing.assert_array_equal(y, np.concatenate([-x[:16], np.zeros((4, 16))]))


def test_a_call_on_the_gpu_fits_its_device(tritonc, mock_driver, monkeypatch):
    source = f"""{SCALE}
    def f(x: "tensor<fp32[n]>"):
        count = torch.cuda.get_device_properties(x.device).multi_processor_count
        partial = x.new_empty(count, 64)
        factor = 2 if torch.version.hip else torch.cuda.get_device_capability()[0]
        scale[(count * factor,)](x, partial, 1.0, len(x), 64)
        return scaled(partial[0], 1.0)
    """
    tritonc(write_source(source), "--target=sm_80,sm_90,gfx942")
    Path("main.cpp").write_text("""
        #include "f.h"
        int main() {
          int64_t n = 100, shape[1];
          tritonc_tensor x = {(void *)4096, {0, 0}, 1, {TRITONC_FLOAT, 32, 1}, &n, nullptr, 0}, y = {};
          y.shape = shape;
          size_t bytes = 0;
          if (f_plan(&x, &y, &bytes) || y.shape[0] != 64 || f_load())
            return 1;
          y.data = (void *)8192;
          if (f(nullptr, &x, &y, (void *)65536, bytes))
            return 2;
          x.device = {TRITONC_DEVICE_CPU, 0};
          return f(nullptr, &x, &y, (void *)65536, bytes) != TRITONC_ERROR_DEVICE || f_unload();
        }""")
    run("c++", "-Wall", "-Wextra", "-Werror", "-I", LAUNCHER, "main.cpp", "-ldl", "-pthread")
    grids = {}
    for device in ("sm_80", "sm_90", "gfx942"):
        monkeypatch.setenv("MOCK_DEVICES", device)
        grids[device] = [int(side) for side in re.findall(r"grid[ =(]*(\d+)", run("./a.out"))]
    assert grids == {"sm_80": [8 * 132, 1], "sm_90": [9 * 132, 1], "gfx942": [2 * 304, 1]}


def test_a_result_that_is_an_argument_may_stay_in_place(tritonc):
    library = Library(tritonc, write_source("def f(x: 'tensor<fp32[n]>'):\n    return x.mul_(2)\n"))
    x = floats(5)
    np.testing.assert_array_equal(library("f", x)[0], 2 * floats(5))
    assert library.library.f(None, ctypes.byref(describe(x)), None, None, 0) == 0
    assert library.library.f(None, ctypes.byref(describe(x)), ctypes.byref(describe(x)), None, 0) == 0
    np.testing.assert_array_equal(x, 8 * floats(5))


def test_the_file_of_torch_compile_needs_no_signature(tritonc):
    """examples/torch_compile compares the same file with PyTorch's results."""
    source = Path(shutil.copy(ROOT / "examples/torch_compile/output_code.tri", "."))
    shutil.copy(ROOT / "examples/torch_compile/output_code.json", ".")
    library = Library(tritonc, source)
    shapes = [(50, 32), (32, 96), (32, 32)]
    weights = [(np.sin(np.arange(m * n) ** 2) / 4).astype(np.float32).reshape(m, n) for m, n in shapes]
    ids = np.arange(3) * 7 % 50
    (y,) = library("call", 3, ids, *weights)
    np.testing.assert_allclose(y[-1, :4], [0.01313055, 0.01048354, 0.02101217, 0.00865114], rtol=1e-4)
    assert refusal(library, "call", 1, ids[:1], *weights)[0] == "SIZE_NOT_BUILT"
    assert refusal(library, "call", 2, ids, *weights)[0] == "SHAPE"
    arrays = dict(zip(["arg1_1", "arg2_1", "arg3_1", "arg4_1"], [ids, *weights], strict=True))
    (emulated,) = run_function(tritonc, source, "call", 1, "--device=emulate:sm_90", arg0_1=3, **arrays)
    np.testing.assert_allclose(emulated, y, rtol=1e-4)


GRAPH = """
from torch._inductor.async_compile import AsyncCompile
assert_size_stride = torch._C._dynamo.guards.assert_size_stride
async_compile = AsyncCompile()

def call(args):
    arg0_1, arg1_1 = args
    s0 = arg0_1
    assert_size_stride(arg1_1, (s0,), (1,))
    {guard}
    return (arg1_1[: s0 // 4 * 4] + 1,)

def get_args():
    arg0_1 = 8
    arg1_1 = rand_strided((8,), (1,), device="cuda:0", dtype=torch.float32)
"""


def test_a_graph_takes_only_sizes_that_are_known_to_be_safe(tritonc):
    bare = Library(tritonc, write_source(GRAPH.format(guard=""), stem="bare"))
    assert "lacks Dynamo's guards" in bare.output
    np.testing.assert_array_equal(bare("call", 8, floats(8))[0], floats(8) + 1)
    assert refusal(bare, "call", 12, floats(12))[0] == "SIZE_NOT_BUILT"

    source = GRAPH.format(guard="assert s0 % 4 == 0") + "guards_are_checked = True\n"
    guarded = Library(tritonc, write_source(source, stem="guarded"))
    assert "guards" not in guarded.output
    np.testing.assert_array_equal(guarded("call", 12, floats(12))[0], floats(12) + 1)
    assert refusal(guarded, "call", 10, floats(10))[0] == "RAISED"


@pytest.mark.parametrize(("term", "expected"), [("N", 3), ("((N > 1) + (N > 3))", 1)])
def test_a_constexpr_size_stays_a_constant_where_an_i32_differs(tritonc, term, expected):
    source = f"""
    @triton.jit
    def add(x, y, N: tl.constexpr):
        tl.store(y, tl.load(x) + {term})

    def f(x: "tensor<u8[n]>"):
        y = x.new_empty(1, dtype=torch.int32)
        add[(1,)](x, y, len(x))
        return y
    """
    assert "`n` decides a constant" in tritonc(write_source(source), "--target=cpu", status=1)
    library = Library(tritonc, write_source(source, {"f": {"sizes": {"n": {"min": 3, "max": 4}}}}))
    assert library("f", np.full(4, 255, np.uint8))[0] == expected


def test_an_integer_past_64_bits_gets_a_status(tritonc):
    source = """
    def mixed(seed: "i64"): return (seed * 6364136223846793005 - 5) % 2**32
    def shifted(a: "i64"): return 1 << a
    def filled(a: "i64"): return torch.full((1,), a * a)
    def power(x: "tensor<u8[n]>"): return len(x) ** 5 % 1000
    """
    library = Library(tritonc, write_source(source, {"mixed": {}, "shifted": {}, "filled": {}}))
    assert library("mixed", 1) == [(6364136223846793005 - 5) % 2**32]
    assert library("shifted", 62) == [2**62]
    assert library("filled", 2**31)[0] == 2**62
    for name, value in {"mixed": 123456789, "shifted": 63, "filled": 2**32, "power": np.zeros(9999, np.uint8)}.items():
        status, message = refusal(library, name, value)
        assert status == "RAISED" and "OverflowError" in message


def test_run_checks_arrays_against_each_other(tritonc):
    np.save("x.npy", floats(1, 1000))
    np.save("w.npy", floats(1000, dtype=np.float16))
    flags = "--device=interpreter", "--arg=x=@x.npy", "--arg=weight=@w.npy", "--arg=bias=None", "--arg=eps=0"
    output = tritonc("run", copy_example("rms_norm"), *flags, status=1)
    assert "`weight` holds fp16, but `T` is already fp32" in output


def test_a_global_that_is_set_on_first_use(tritonc):
    source = """
    class Device:
        calls = 0

        @functools.cached_property
        def major(self):
            return torch.cuda.get_device_capability()[0]

    DEVICE = COUNT = None

    def get_device():
        global DEVICE
        if DEVICE is None:
            DEVICE = Device()
        return DEVICE

    def count():
        global COUNT
        if COUNT is None:
            COUNT = 0
        COUNT += 1

    def reads(n: int):
        return n * get_device().major

    def changes():
        get_device().calls += 1

    def counts():
        count()
    """
    assert Library(tritonc, write_source(source), "-nreads")("reads", 2) == [16]
    for name in ("changes", "counts"):
        assert "outlives the call" in tritonc("check", "f.py", "--target=cpu", "-n", name, status=1)


def test_a_view_of_an_argument_costs_no_launch(tritonc):
    source = f"""{SCALE}
    def f(x):
        return x.view(-1), scaled(x, 2.0)
    """
    config = {"f": {"signature": "tensor<fp32[m, n]>", "problems": [{"m": 2, "n": 3}]}}
    library = Library(tritonc, write_source(source, config))
    assert "a view of `x`" in Path("f.h").read_text()
    assert [result["view_of"] for result in library.list_cases("f")[0]["results"]] == ["x.data", None]
    x = floats(2, 3)
    np.testing.assert_array_equal(library("f", x)[0], x.ravel())
    assert re.search(r"1 launch\n", tritonc("bench", "f.py", "--device=cpu"))


@pytest.mark.parametrize(
    ("call", "shape", "expected"),
    [
        ("torch.sum(x, 1, out=out)", (2, 4), lambda x, w: x.sum(1)),
        ("torch.matmul(x, w, out=out)", (2, 3, 4), lambda x, w: x @ w),
        ("torch.matmul(x, w[0], out=out)", (2, 3), lambda x, w: x @ w[0]),
        ("torch.matmul(w[0], x.transpose(1, 2), out=out)", (2, 3), lambda x, w: x @ w[0]),
    ],
)
def test_out_is_written_in_place(tritonc, call, shape, expected):
    x, w = floats(2, 3, 4), floats(4, 4)
    for name, array in [("x", x), ("w", w), ("out", np.zeros(shape, np.float32))]:
        np.save(f"{name}.npy", array)
    flags = "--arg=x=@x.npy", "--arg=w=@w.npy", "--arg=out=@out.npy", "--save=out=y.npy", "--report"
    output = tritonc("run", write_source(f"def f(x, w, out): {call}"), "-nf", "--device=interpreter", *flags)
    assert output.count(" on (") == 1
    np.testing.assert_allclose(np.load("y.npy"), expected(x, w), rtol=1e-5, atol=1e-6)


def test_kernels_know_that_new_tensors_overlap_nothing(tritonc):
    """The second load may go ahead of the first store only if `y` is not `x`."""
    source = """
    @triton.jit
    def twice(x, y, n):
        for start in range(0, n, 1024):
            i = start + tl.arange(0, 1024)
            tl.store(y + i, 2 * tl.load(x + i))

    def fresh(x: "tensor<fp32[4096]>"):
        y = torch.empty_like(x)
        twice[(1,)](x, y, 4096)
        return y

    def given(x: "tensor<fp32[4096]>", y: "tensor<fp32[4096]>"):
        twice[(1,)](x, y, 4096)

    def shifted(x: "tensor<fp32[4096]>"):
        y = torch.cat([x, x])
        twice[(1,)](y, y[1024:], 4096)
        return y
    """
    tritonc(write_source(source), "--target=sm_90", "--choice=early=1")
    functions = json.loads(Path("f.manifest.json").read_text())["functions"]
    labels = {
        function["name"].split("_")[0]: [entry["label"] for entry in function["cases"][0]["entry_points"]]
        for function in functions
        if function["kernel"] == "twice"
    }
    assert labels["fresh"] == ["aligned, early loads", "general, early loads"]
    assert labels["given"][-1] == labels["shifted"][-1] == "general"
    x = floats(4096)
    (y,) = run_function(tritonc, Path("f.py"), "shifted", 1, "--device=emulate:sm_90", "--choice=early=1", x=x)
    np.testing.assert_array_equal(y[:5120], np.concatenate([x[:1024] * 2**i for i in range(5)]))


def test_an_integer_of_one_is_a_constant_as_in_triton(tritonc):
    source = """
    @triton.jit
    def add(x, y, n, m, stride):
        tl.store(y, tl.load(x + stride - 1) + n)
        tl.store(y + 1, (m - 2) // 2)

    def f(x: "tensor<u8[4]>", n: int, m: int, stride: int):
        y = x.new_empty(4, dtype=torch.int32)
        add[(1,)](x, y, n, m, stride)
        add[(1,)](x, y[2:], 1, 1, stride)
        return y
    """
    library, x = Library(tritonc, write_source(source)), np.full(4, 255, np.uint8)
    assert list(library("f", x, 1, 1, 1)[0]) == [0, -1, 0, -1]
    assert list(library("f", x, 2, -1, 2)[0]) == [257, -1, 0, -1]
    assert len(library.list_cases("f")) == 4, "`stride` needs no case"
    assert list(run_function(tritonc, Path("f.py"), "f", 1, x=x, n=1, m=1, stride=1)[0]) == [0, -1, 0, -1]


def test_a_package_that_imports_its_plugins_by_listing_them(tritonc):
    files = {
        "__init__.py": "import importlib, pkgutil\nfrom . import sizes\nfor found in pkgutil.iter_modules(__path__):\n"
        "    if found.ispkg: importlib.import_module(f'{__name__}.{found.name}')",
        "sizes.py": "DIGITS = [1]",
        "second/__init__.py": "from pack.sizes import DIGITS\nDIGITS.append(3)",
        "first/__init__.py": "from pack.sizes import DIGITS\nDIGITS.append(2)",
        "data/notes.py": "raise RuntimeError",
    }
    for name, text in files.items():
        Path("pack", name).parent.mkdir(exist_ok=True)
        Path("pack", name).write_text(text + "\n")
    source = write_source("from pack.sizes import DIGITS\ndef f(): return DIGITS")
    assert run_function(tritonc, source, "f", 3) == [1, 2, 3]


def test_the_example_for_exported_models(tritonc):
    """export.py needs a GPU, so the small model stands in, with NumPy's results."""
    shapes = [(50, 32), (32, 96), (32, 32)]
    table, qkv, mix = [(np.sin(np.arange(m * n) ** 2) / 4).astype(np.float32).reshape(m, n) for m, n in shapes]

    def softmax(x):
        return np.exp(x) / np.exp(x).sum(-1, keepdims=True)

    def predict(ids):
        x = table[ids]
        normal = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        q, k, v = (normal @ qkv).reshape(-1, 3, 2, 16).transpose(1, 2, 0, 3)
        scores = np.where(np.tri(len(ids)), q @ k.transpose(0, 2, 1) / 4, -np.inf)
        h = (softmax(scores) @ v).transpose(1, 0, 2).reshape(-1, 32) @ mix
        return softmax((x + h * (1 + np.vectorize(math.erf)(h / 2**0.5)) / 2) @ table.T).astype(np.float32)

    for length, scale in [(3, 1), (70, 1), (5, 1.01)]:
        ids, lines = np.arange(length) * 7 % 50, []
        for number, array in enumerate([ids, table, qkv, mix, predict(ids) * np.float32(scale)]):
            array.tofile(f"{length}-{number}.bin")
            code, sizes = 2 * (array.dtype.kind == "f"), " ".join(map(str, array.shape))
            lines.append(f"{length}-{number}.bin {code} {8 * array.itemsize} {sizes}\n")
        Path(f"{length}.txt").write_text("".join(lines))
    examples = ROOT / "examples"
    shutil.copy(examples / "torch_compile/output_code.json", ".")
    tritonc(shutil.copy(examples / "torch_compile/output_code.tri", "."), "--target=cpu", "--tune=never")
    sources = [examples / "models/main.cpp", *examples.glob("support/*.cpp"), "output_code.cpu.o"]
    flags = "-std=c++17", "-Wall", "-Werror", "-DTRITONC_BACKEND=cpu", "-I.", f"-I{examples}/support"
    run("c++", *flags, *sources, "-ldl", "-pthread")
    assert run("./a.out", ".", "3", "70").count("matches PyTorch") == 2
    assert "DIFFERS" in run("./a.out", ".", "5", status=1)
