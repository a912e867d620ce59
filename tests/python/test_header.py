"""Generated headers, as compilers and linkers see them."""

from __future__ import annotations

import importlib.util
import json
import os
import re
from pathlib import Path

import pytest
from support import LAUNCHER, PRELUDE, ROOT, Tritonc, copy_example, matmul_flags, require, run

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Wcast-qual", "-Wundef", "-Werror"]
HOSTILE = f'''{PRELUDE}@triton.jit
def awkward(new: "*fp32", stream: tl.int32, stream_: tl.int32, grid: tl.int32, I: tl.float32, größe: tl.int64,
            linux: tl.uint64, size_t: tl.int8, launch: tl.float16, trc_add: tl.int32):
    """Ends a comment */ and opens one /* with a trigraph ??/
    and a backslash \\\\
    in the café.
    """
    tl.store(new, I + stream + stream_ + grid + größe + linux + size_t + launch + trc_add)


@triton.jit
def nothing():
    pass
'''


@pytest.fixture(scope="module")
def headers(executable: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("a folder, né $(false)")
    (folder / "hostile one.py").write_text(HOSTILE)
    tritonc = Tritonc(executable)
    tritonc(folder / "hostile one.py", "--target=sm_90,gfx942,cpu", "-o", folder)
    tritonc(LAUNCHER / "kernels.tri", "--target=sm_80,sm_90", "--tune=never", "-o", folder)
    tritonc(*matmul_flags(), "--target=sm_90", "--split", "-o", folder)
    includes = "".join(f'#include "{name}"\n' for name in ("hostile one.h", "kernels.h", "kernels.h", "matmul.c"))
    for suffix in ("c", "cpp", "cu"):
        (folder / f"all.{suffix}").write_text(f"#include <math.h>\n{includes}")
    return folder


@pytest.mark.parametrize(
    ("compiler", "standard"), [("gcc", "c99"), ("g++", "c++17"), ("clang-22", "c99"), ("clang++-22", "c++20")]
)
def test_headers_compile_without_warnings(headers: Path, compiler: str, standard: str) -> None:
    source = headers / ("all.c" if standard == "c99" else "all.cpp")
    assert run(require(compiler), f"-std={standard}", *STRICT, "-O1", "-c", source, "-o", os.devnull) == ""


def test_headers_compile_under_nvcc(headers: Path, tmp_path: Path) -> None:
    # nvcc passes its paths through a shell, so it gets a plain one.
    (tmp_path / "plain").symlink_to(headers)
    (tmp_path / "app.cu").write_text('#include "plain/all.cu"\n__global__ void own() {}\n')
    assert run(require("nvcc"), "-arch=sm_90", "-Werror=all-warnings", "-c", "app.cu", cwd=tmp_path) == ""


def test_the_interface_comes_first(headers: Path) -> None:
    text = (headers / "kernels.h").read_text()
    interface = " ".join(text[: text.index("The rest is the implementation")].split())
    assert "/* Adds one to each element." in interface
    assert "must be aligned to 16 bytes" in interface and "must be 1" in interface
    for prototype in (
        "promised(tritonc_stream stream, const float *x_ptr, float *out_ptr, int32_t n, int32_t stride);",
        "listed(tritonc_stream stream, int32_t *out_ptr, bool FLAG, const char *MODE, int32_t n);",
        "staged(tritonc_stream stream, int32_t *out_ptr, int32_t n, void *workspace, size_t workspace_bytes);",
        "uint64_t u64, float fp16, float bf16, float fp32, double fp64);",
    ):
        assert prototype in interface
    assert "rendezvous_grid(" in interface and "rendezvous(" not in interface
    assert "const void *a_ptr" in (headers / "matmul.h").read_text()


def test_a_pointer_is_const_unless_it_may_be_written(tritonc: Tritonc) -> None:
    Path("k.tri").write_text(f"""{PRELUDE}@triton.jit
def k(read: "*fp32", moved: "*fp32", chosen: "*fp32", cast: "*fp32", counted: "*i32", n: tl.int32):
    for _ in range(n):
        tl.store(moved, tl.load(read))
        moved += 1
        read += 1
    target = chosen if n > 3 else moved
    tl.store(target, 1.0)
    tl.store((cast.to(tl.int64) + 4).to(tl.pointer_type(tl.float32)), 2.0)
    tl.atomic_add(counted, 1)
""")
    tritonc("k.tri", "--target=sm_80")
    parameters = json.loads(Path("k.manifest.json").read_text())["functions"][0]["parameters"]
    assert [parameter["name"] for parameter in parameters if parameter.get("read_only")] == ["read"]


@pytest.mark.usefixtures("mock_driver")
@pytest.mark.parametrize("flags", [[], ["-flto"]])
def test_code_and_state_exist_once(tritonc: Tritonc, mock_folder: Path, flags: list[str]) -> None:
    tritonc(copy_example("vector_add"), "--target=sm_90")
    Path("one.c").write_text('#include "vector_add.h"\nint load(void) { return vector_add_load(); }\n')
    Path("two.cpp").write_text("""#include "vector_add.h"
extern "C" int load();
extern "C" struct { void *hook, *name; int after, with, loads; } mock;
int main() { return load() || vector_add(nullptr, nullptr, nullptr, nullptr, 5000) || mock.loads != 1; }
""")
    run("cc", "-O1", *flags, "-rdynamic", "one.c", "two.cpp", mock_folder / "libcuda.so.1", "-ldl", "-pthread")
    assert "grid 5 1 1" in run("./a.out")
    assert Path("a.out").read_bytes().count(b"\x7fELF") == 2
    assert not re.search("tritonc|trc_", run("nm", "-D", "a.out"))


def test_a_program_with_no_driver_gets_a_status(tritonc: Tritonc, has_gpu: bool) -> None:
    if has_gpu:
        pytest.skip("this machine has a driver")
    tritonc(copy_example("vector_add"), "--target=sm_90")
    Path("app.c").write_text("""#include "vector_add.h"
#include <stdio.h>
int main(void) { puts(tritonc_status_string(vector_add(0, 0, 0, 0, 1))); }
""")
    run("cc", "app.c", "-ldl", "-pthread")
    assert run("./a.out") == "no GPU driver was found\n"


def test_prefixes_keep_two_libraries_apart(tritonc: Tritonc) -> None:
    for prefix, value in (("a_", 1), ("b_", 2)):
        Path("k.tri").write_text(f'{PRELUDE}@triton.jit\ndef exp(out: "*i32"):\n    tl.store(out, {value})\n')
        tritonc("k.tri", "--target=cpu", "--grid=1", "--prefix", prefix, "-o", prefix, "--split")
    Path("app.c").write_text("""#include "a_.h"
#include "b_.h"
int main(void) { int a = 0, b = 0; return a_exp(0, &a) || b_exp(0, &b) ? 1 : 10 * a + b; }
""")
    run("cc", "app.c", "a_.c", "b_.c", "a_.cpu.o", "b_.cpu.o", "-ldl", "-pthread")
    run("./a.out", status=12)


@pytest.mark.parametrize("kind", ["header", "objects", "static", "shared"])
def test_libraries_with_one_function_name_never_call_each_others_code(tritonc: Tritonc, kind: str) -> None:
    inputs = []
    for name, value in (("a", 1), ("b", 2)):
        Path("k.tri").write_text(f'{PRELUDE}@triton.jit\ndef fill(out: "*i32"):\n    tl.store(out, {value})\n')
        tritonc("k.tri", "--target=cpu", "--grid=1", "-o", f"{name}/", *([] if kind == "header" else ["--split"]))
        Path(f"{name}.c").write_text(f'#include "{name}/k.h"\nint {name}(void) {{ int n; fill(0, &n); return n; }}\n')
        parts = [f"{name}/k.cpu.o"]
        if kind != "header":
            parts.append(f"{name}/k.o")
            run("cc", "-fPIC", "-c", f"{name}/k.c", "-o", parts[1])
        if kind == "static":
            run("ar", "rcs", f"{name}/k.a", *parts)
        if kind == "shared":
            run("cc", "-shared", *parts, "-o", f"{name}/k.so")
        inputs += {"static": [f"{name}/k.a"], "shared": [f"{name}/k.so"]}.get(kind, parts)
    Path("app.c").write_text("int a(void), b(void);\nint main(void) { return 10 * a() + b(); }\n")
    link = ["cc", "app.c", "a.c", "b.c", *inputs, "-ldl", "-pthread"]
    if kind in ("objects", "static"):
        assert re.search("multiple definition of .fill'|duplicate symbol: fill", run(*link, status=1))
    else:
        run(*link)
        run("./a.out", status=12)


@pytest.mark.parametrize("compiler", ["gcc", "g++", "clang-22"])
def test_a_split_function_keeps_its_plain_name(tritonc: Tritonc, compiler: str) -> None:
    Path("k.tri").write_text(f'{PRELUDE}@triton.jit\ndef fill(out: "*i32"):\n    tl.store(out, 7)\n')
    tritonc("k.tri", "--target=cpu", "--grid=1", "--split")
    Path("app.c").write_text("int fill(void *, int *);\nint main(void) { int n; fill(0, &n); return n; }\n")
    run(require(compiler), "-O1", "-c", "k.c")
    run("cc", "app.c", "k.o", "k.cpu.o", "-ldl", "-pthread")
    run("./a.out", status=7)


@pytest.mark.parametrize(("compiler", "flags"), [("gcc", ["-tcpu"]), ("g++", ["-tcpu,sm_80", "--split"])])
def test_a_parameter_may_have_the_name_of_any_macro(tritonc: Tritonc, compiler: str, flags: list[str]) -> None:
    names = [
        "EINVAL",
        "RTLD_NOW",
        "PATH_MAX",
        "SIGINT",
        "si_pid",
        "st_mtime",
        "SEEK_SET",
        "defined",
        "N",
        "co_await",
    ]
    parameters = ", ".join(f"{name}: tl.int32" for name in names)
    body = f"tl.store(out, {' + '.join(names)})"
    Path("k.tri").write_text(f'{PRELUDE}@triton.jit\ndef k(out: "*i32", {parameters}):\n    {body}\n')
    tritonc("k.tri", "--grid=1", *flags)
    Path("app.c").write_text("""#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#define N 100
#define TRITONC_BACKEND cpu
#include "k.h"
int main(void) { int n = 0; k(0, &n, EINVAL, 1, 1, 1, 1, 1, 1, 1, N, 1); return n - EINVAL; }
""")
    run(require(compiler), "-Wall", "-Werror", *Path().glob("*.c"), "k.cpu.o", "-ldl", "-pthread")
    run("./a.out", status=108)


@pytest.mark.parametrize(("name", "reason"), [("exp", "C library"), ("div", "C library"), ("switch", "keyword")])
def test_a_name_that_c_has_taken_is_refused(tritonc: Tritonc, name: str, reason: str) -> None:
    Path("k.tri").write_text(f"{PRELUDE}@triton.jit\ndef {name}():\n    pass\n")
    message = tritonc("k.tri", "--target=sm_90", status=1)
    assert message.startswith("k.tri:6:5: error:") and reason in message and "--prefix" in message


def test_two_functions_cannot_share_a_c_name(tritonc: Tritonc) -> None:
    Path("k.tri").write_text(PRELUDE + "".join(f"@triton.jit\ndef {name}():\n    pass\n" for name in ("k", "k_load")))
    assert "`k` and `k_load` both need the C name `k_load`" in tritonc("k.tri", "-tsm_90", "-g1", status=1)


@pytest.mark.usefixtures("mock_driver")
@pytest.mark.parametrize("split", [[], ["--split"]])
def test_the_back_end_is_picked_by_macro_or_device(
    tritonc: Tritonc, split: list[str], monkeypatch: pytest.MonkeyPatch
) -> None:
    Path("k.tri").write_text(f'{PRELUDE}@triton.jit\ndef k(out: "*i32"):\n    tl.store(out, 7)\n')
    tritonc("k.tri", "--target=cpu,sm_90,gfx90a,gfx942", "--grid=1", *split)
    Path("app.c").write_text("""#include "k.h"
#include <stdio.h>
int main(void) { int out = 0, status = k(0, &out); printf("%s, %d", tritonc_status_string(status), out); }
""")

    def outcomes(*flags: str) -> list[str]:
        run("cc", *flags, "app.c", *(["k.c"] if split else []), "k.cpu.o", "-ldl", "-pthread")
        results = []
        for devices in ("sm_90,gfx942", "gfx942", ""):
            monkeypatch.setenv("MOCK_DEVICES", devices)
            results.append(re.sub(r"launch .* threads (\d+)\n", r"\1 threads, ", run("./a.out")))
        return results

    cuda, hip, none = "32 threads, success, 0", "64 threads, success, 0", "the GPU driver found no device, 0"
    assert outcomes() == [cuda, hip, none]
    assert outcomes("-DTRITONC_BACKEND=hip") == [hip, hip, none]
    assert outcomes("-DTRITONC_BACKEND=cpu") == ["success, 7"] * 3


def check_declarations(header: str, folders: list[Path], *flags: str) -> None:
    found = [folder for folder in folders if (folder / header).exists()]
    if not found:
        pytest.skip(f"{header} is not installed")
    includes = [f"-I{ROOT}/include", f"-I{ROOT}/src/Runtime", *(f"-isystem{folder}" for folder in found)]
    run("c++", "-std=c++20", "-fsyntax-only", *flags, *includes, LAUNCHER / "declarations.cpp")


def test_declarations_match_cuda(executable: Path) -> None:
    toolkits = [executable.parents[1] / "cuda", Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))]
    check_declarations("cuda.h", [toolkit / "include" for toolkit in toolkits])


def test_declarations_match_hip() -> None:
    folders = [Path(os.environ.get("ROCM_PATH", "/opt/rocm"), "include")]
    # Triton's wheel carries a copy of HIP's headers.
    if (triton := importlib.util.find_spec("triton")) and triton.origin:
        folders.append(Path(triton.origin).parent / "backends/amd/include")
    check_declarations("hip/hip_runtime_api.h", folders, "-DCHECK_HIP")
