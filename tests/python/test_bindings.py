"""`--bindings`, from Rust and from Python."""

from __future__ import annotations

import ctypes
import gc
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from support import BRIDGE_PYTHON, EXAMPLES, LAUNCHER, PRELUDE, Tritonc, require, run

SOURCE = f'''import torch
{PRELUDE}@triton.jit
def match(out, type, self, Ok, wide, MODE: tl.constexpr):
    """Ends a comment */ and opens one /* too.

        An indented block is no doctest.
    """
    tl.store(out + tl.program_id(0), (type + self + Ok + wide) * (2 if MODE == "twice as much" else 1))


@triton.heuristics({{"BIASED": lambda arguments: arguments["bias"] is not None}})
@triton.jit
def staged(out, bias, scratch, n, BIASED: tl.constexpr):
    tl.store(scratch + n - 1, 5)
    tl.store(out, tl.load(scratch + n - 1) + (tl.load(bias) if BIASED else 0))


@triton.jit
def forward(sources, targets):
    target = tl.load(sources)
    tl.store(target, 2.5)
    tl.store(targets, target)


@triton.jit
def add_one(x, y, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, tl.load(x + i) + 1)


def call(x, wants_copy):
    assert x.shape[0] < 100, "too many rows"
    between, y = torch.empty_like(x), torch.empty_like(x)
    add_one[(x.shape[0],)](x, between, 4)
    add_one[(x.shape[0],)](between, y, 4)
    return y.t(), x.shape[0], x.shape[0] > 2, x.clone() if wants_copy else None
'''
CONFIG = """{
  "match": {
    "signature": {"out": "*fp64", "type": "i8", "self": "fp32", "Ok": "i1", "wide": "u64"},
    "constants": {"MODE": ["once", "twice as much"]},
    "configs": [{"num_warps": [1, 2]}],
    "grid": 1
  },
  "staged": {
    "signature": {"out": "*i32", "bias": "*i32", "scratch": "*i32", "n": "i32"},
    "workspace": {"scratch": "n"}, "grid": 1
  },
  "forward": {"signature": {"sources": "**fp32", "targets": "**fp32"}, "grid": 1},
  "call": {"function": "call", "signature": {"x": "tensor<fp32[rows, 4]>"}, "constants": {"wants_copy": [false, true]}}
}"""

RUST = """#![deny(warnings)]
mod k;
use k::*;

fn main() -> Result<(), Error> {
    let mut out = [0.0; 2];
    match_load()?;
    unsafe { match_grid(Stream::DEFAULT, 2, 1, 1, out.as_mut_ptr(), -3, 0.5, true, 10, "twice as much")? };
    assert_eq!(out, [17.0; 2]);
    for mode in ["thrice", "once\\0"] {
        let error = unsafe { match_(Stream::DEFAULT, out.as_mut_ptr(), 0, 0.0, false, 0, mode) }.unwrap_err();
        assert!(error.status == -8 && error.to_string().contains("not built for this value"));
    }
    assert!(match_config(0).unwrap().contains("num_warps") && match_config(9).is_none());
    assert!(match_force_config(9).is_err() && staged_workspace_size(100) == 512);
    unsafe { match_unload()? };

    let mut value = 0.0f32;
    let (sources, mut targets) = ([&mut value as *mut f32], [std::ptr::null_mut()]);
    unsafe { forward(Stream::DEFAULT, sources.as_ptr(), targets.as_mut_ptr())? };
    assert!(value == 2.5 && sources == targets);

    #[repr(align(256))]
    struct Workspace([u8; 256]);
    let (mut values, mut sums, mut workspace) = ([1.0f32; 12], [0.0f32; 12], Workspace([0; 256]));
    let mut x = Tensor::new(values.as_mut_ptr(), Device::CPU, DType::F32, &[3, 4]);
    let (mut y, mut rows, mut is_tall, mut copy, mut bytes) = (Tensor::default(), 0, false, Tensor::default(), 0);
    call_plan(&x, false, &mut y, &mut rows, &mut is_tall, &mut copy, &mut bytes)?;
    assert!(y.shape == [4, 3] && y.strides == [1, 4] && y.bytes() == 48 && copy.is_none() && bytes == 256);
    y.data = sums.as_mut_ptr().cast();
    let scratch = workspace.0.as_mut_ptr().cast();
    unsafe { call(Stream::DEFAULT, &x, false, &y, &mut rows, &mut is_tall, &copy, scratch, bytes)? };
    assert!(sums == [3.0; 12] && rows == 3 && is_tall);
    x.strides = vec![4];
    assert_eq!(call_plan(&x, false, &mut y, &mut rows, &mut is_tall, &mut copy, &mut bytes).unwrap_err().status, -19);
    x = Tensor::new(values.as_mut_ptr(), Device::CPU, DType::F32, &[100, 4]);
    let error = call_plan(&x, false, &mut y, &mut rows, &mut is_tall, &mut copy, &mut bytes).unwrap_err();
    assert!(error.message.contains("too many rows"));
    assert!(y.shape == [4, 3] && y.strides == [1, 4] && copy.shape.is_empty(), "a failed plan changes no result");
    Ok(())
}
"""


@pytest.fixture(scope="module")
def built(executable: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("bindings")
    (folder / "k.py").write_text(SOURCE)
    (folder / "k.json").write_text(CONFIG)
    Tritonc(executable)("k.py", "--target=cpu,sm_90,gfx942", "--tune=never", "--bindings=rust,tvm-ffi", cwd=folder)
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror", "-fPIC"]
    run("cc", *strict, "-DTRITONC_BACKEND=cpu", "-c", "k.c", "k.ffi.c", cwd=folder)
    run("cc", "-shared", "k.o", "k.ffi.o", "k.cpu.o", "-o", "k.so", "-ldl", "-pthread", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def module(built: Path):
    return pytest.importorskip("tvm_ffi").load_module(str(built / "k.so"))


def test_every_declared_function_is_a_symbol(tritonc: Tritonc) -> None:
    tritonc(LAUNCHER / "kernels.tri", "--target=sm_90,gfx942", "--tune=never", "--split")
    run("cc", "-shared", "-fPIC", "kernels.c", "-o", "kernels.so")
    interface = Path("kernels.h").read_text().partition("The rest is the implementation")[0]
    names = re.findall(r"^(?:TRITONC_INLINE )?(?:tritonc_status |size_t |const char \*)(\w+)\(", interface, re.M)
    assert {"increment", "increment_grid", "increment_hip_load", "staged_workspace_size"} < set(names)
    names = [name for name in names if not name.endswith("_which_variant")]  # These are only inline.
    library = ctypes.CDLL("./kernels.so")
    assert [name for name in [*names, "tritonc_status_string"] if not hasattr(library, name)] == []
    assert library.increment_grid(None, 0, 1, 1, None, 0) == 0


@pytest.mark.parametrize("edition", ["2015", "2024"])
def test_rust(built: Path, edition: str) -> None:
    (built / "main.rs").write_text(RUST)
    objects = ["-Clink-arg=k.o", "-Clink-arg=k.cpu.o", "-Clink-arg=-lc"]
    run(require("rustc"), f"--edition={edition}", "main.rs", *objects, cwd=built)
    run(built / "main")


@pytest.mark.parametrize("targets", ["cpu", "cpu,sm_90"])
def test_the_rust_example(tritonc: Tritonc, targets: str) -> None:
    for name in ("rust", "vector_add", "rms_norm"):
        shutil.copytree(EXAMPLES / name, name, ignore=shutil.ignore_patterns("target"))
    settings = [f"TRITONC={tritonc.path}", f"TRITONC_TARGETS={targets}"]
    output = run("env", *settings, require("cargo"), "run", "--offline", "--quiet", cwd=Path("rust"))
    assert output.startswith("vector_add: the last sum is 4999.5\nrms_norm: the result has the shape [2, 1000]\n")


@pytest.mark.skipif(not BRIDGE_PYTHON.exists(), reason="PyTorch is not installed; tools/test installs it")
def test_the_tvm_ffi_example(tritonc: Tritonc) -> None:
    run("make", "-f", EXAMPLES / "tvm_ffi/Makefile", f"TRITONC={tritonc.path}")
    # Under a PyTorch before 2.10, TVM-FFI would first spend a minute compiling a quicker path for tensors.
    output = run("env", "TVM_FFI_DISABLE_TORCH_C_DLPACK=1", BRIDGE_PYTHON, EXAMPLES / "tvm_ffi/main.py")
    assert output.endswith("vector_add: right\nrms_norm: right\n")


def test_tvm_ffi_kernels(module) -> None:
    out = np.zeros(3)
    module.match(out[2:], -3, 0.5, True, 10, "once")
    module.match_grid(2, 1, 1, out, -3, 1, False, 10, "twice as much")
    assert out.tolist() == [16, 16, 8.5]
    total, bias = np.zeros(1, np.int32), np.full(1, 7, np.int32)
    module.staged(total, bias, 1000)
    assert total == 12
    assert module.staged_workspace_size(total, None, 100) == 512
    workspace = np.zeros(128, np.int32)
    module.staged(total, None, 100, workspace)
    assert total == 5 and workspace[99] == 5


def test_tvm_ffi_host_functions(module) -> None:
    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    y, rows, is_tall, copy = module.call(x, True)
    y = np.from_dlpack(y)
    gc.collect()
    assert np.array_equal(y, x.T + 2) and np.array_equal(np.from_dlpack(copy), x) and rows == 3 and is_tall is True
    assert list(module.call(x[:1], False))[1:] == [1, False, None]
    assert np.from_dlpack(module.call(x[:0], False)[0]).shape == (4, 0)

    size = module.call_workspace_size(x, False)
    for misalignment in (0, 1, 64):
        memory, given = np.zeros(1024, np.uint8), np.zeros_like(x)
        start = (misalignment - memory.ctypes.data) % 256
        assert module.call(x, False, given.T, None, memory[start : start + size]) is None
        assert np.array_equal(given, x + 2) and not memory[:start].any() and not memory[start + size :].any()


@pytest.mark.parametrize(
    ("name", "arguments", "kind", "words"),
    [
        ("match", [], TypeError, r"takes \(out, type, self, Ok, wide, MODE\), but got 0"),
        ("match", [np.zeros(1, np.float32), 0, 0, 0, 0, "once"], TypeError, "`out` must be a tensor of fp64"),
        ("match", [None, 0, 0, 0, 0, "once"], TypeError, "`out` must be a tensor"),
        ("match", [np.zeros(1), 128, 0, 0, 0, "once"], ValueError, "`type` is 128, but must be from -128 to 127"),
        ("match", [np.zeros(1), 0.5, 0, 0, 0, "once"], TypeError, "`type` must be an integer"),
        ("match", [np.zeros(1), 0, "", 0, 0, "once"], TypeError, "`self` must be a number"),
        ("match", [np.zeros(1), 0, 0, 0, 0, "thrice"], ValueError, "not built for this value"),
        ("staged", [np.zeros(1, np.int32), None, 100, np.zeros(3)], ValueError, "workspace"),
        ("call", [np.zeros((100, 4), np.float32), False], ValueError, "too many rows"),
        ("call", [np.zeros((1, 5), np.float32), False], ValueError, "dimension 1 of `x` is 5"),
        ("call", [np.zeros((1, 4), np.float32), False, None, None, None], TypeError, "each result"),
    ],
)
def test_tvm_ffi_refuses(module, name: str, arguments: list, kind: type[Exception], words: str) -> None:
    with pytest.raises(kind, match=words):
        module[name](*arguments)


GPU_CALLER = """
import ctypes, numpy, tvm_ffi
module = tvm_ffi.load_module("./k.so")
driver = ctypes.CDLL("libcuda.so.1")
ctypes.CDLL("libamdhip64.so.7")

def on(kind, device, array):
    # DLPack's device follows the address of the data.
    capsule = array.__dlpack__()
    find = ctypes.pythonapi.PyCapsule_GetPointer
    find.restype, find.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
    (ctypes.c_int32 * 2).from_address(find(capsule, b"dltensor") + 8)[:] = kind, device
    return tvm_ffi.from_dlpack(capsule)

for kind, device in (2, 1), (2, 0), (10, 0):
    module.match(on(kind, device, numpy.zeros(1)), 0, 0, 0, 0, "once")
context = ctypes.c_void_p()
driver.cuCtxGetCurrent(ctypes.byref(context))
assert not context
driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 1)
stream = (ctypes.c_void_p * 2)(context, None)
with tvm_ffi.use_raw_stream(tvm_ffi.device("cuda:1"), ctypes.addressof(stream)):
    module.match(on(2, 1, numpy.zeros(1)), 0, 0, 0, 0, "once")
try:
    module.staged(on(2, 0, numpy.zeros(1, "i4")), numpy.zeros(1, "i4"), 1)
except ValueError as error:
    print(error)
"""


@pytest.mark.usefixtures("mock_driver", "module")
def test_tvm_ffi_takes_the_device_and_stream_of_its_tensors(built: Path) -> None:
    settings = ["MOCK_DEVICES=sm_90,sm_90,gfx942", "MOCK_PLACE=1"]
    lines = run("env", "-u", "MOCK_LOG", *settings, sys.executable, "-c", GPU_CALLER, cwd=built).splitlines()
    places = [f"device {device} stream {stream}" for device, stream in ((1, 0), (0, 0), (0, 0), (1, 1))]
    assert lines == [*places, "staged: its tensors are on different devices"]


def test_bindings_replace_only_their_own_files(tritonc: Tritonc) -> None:
    Path("k.tri").write_text(f"{PRELUDE}@triton.jit\ndef k():\n    pass\n")
    assert "`go` is not rust or tvm-ffi" in tritonc("k.tri", "-tcpu", "--bindings=go", status=2)
    tritonc("k.tri", "-tcpu", "--bindings=rust,tvm-ffi")
    tritonc("k.tri", "-tcpu", "--bindings=tvm-ffi")
    assert sorted(path.name for path in Path().glob("k.*c")) == ["k.ffi.c"] and not Path("k.rs").exists()
    run("c++", "-Wall", "-Werror", "-xc++", "-c", "k.ffi.c")
    Path("k.rs").write_text("// mine\n")
    assert "cannot write k.rs" in tritonc("k.tri", "-tcpu", "--bindings=rust", status=1)
    tritonc("k.tri", "-tcpu")
    assert Path("k.rs").read_text() == "// mine\n" and not Path("k.ffi.c").exists()
