"""tritonc_add_library and the package, from projects outside the checkout."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

import pytest
from support import PRELUDE, ROOT, Tritonc, require, run

KERNEL = f"""from values import VALUE
{PRELUDE}@triton.jit
def put(out: "*i32", EXTRA: tl.constexpr = 0):
    tl.store(out, VALUE + EXTRA)
"""
APP = """#include "put.h"
int main(void) { int32_t out = 0; return my_put_grid(0, 1, 1, 1, &out) ? 99 : out; }
"""
LIBRARY = "tritonc_add_library(kernels SOURCES put.tri TARGETS cpu PREFIX my_ IMPORT_DIRECTORIES lib)"
SOURCE = Path("my projé")


def set_value(value: int) -> None:
    (SOURCE / "lib/values.py").write_text(f"import triton.language as tl\nVALUE = tl.constexpr({value})\n")


def write_project(library: str = LIBRARY, find: str = "find_package(tritonc REQUIRED)", language: str = "C") -> None:
    (SOURCE / "lib").mkdir(parents=True)
    main = "main.c" if language == "C" else "main.cpp"
    (SOURCE / main).write_text(APP)
    (SOURCE / "put.tri").write_text(KERNEL)
    set_value(3)
    (SOURCE / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(app {language})\n{find}\n{library}\n"
        f"add_executable(app {main})\ntarget_link_libraries(app PRIVATE kernels)\n"
    )


def configure(tritonc: Tritonc, *flags: str, status: int = 0) -> str:
    package = [f"-Dtritonc_DIR={ROOT}/cmake", f"-DTRITONC_EXECUTABLE={tritonc.path}"]
    return " ".join(run("cmake", "-S", SOURCE, "-B", "build", *package, *flags, status=status).split())


def build_and_run(expected: int) -> str:
    log = run("cmake", "--build", "build")
    run("build/app", status=expected)
    return log


@pytest.mark.parametrize(("generator", "language"), [("Ninja", "CXX"), ("Unix Makefiles", "C")])
def test_a_build_follows_its_inputs(tritonc: Tritonc, generator: str, language: str) -> None:
    write_project(language=language)
    sources = sorted(SOURCE.rglob("*"))
    configure(tritonc, "-G", generator)
    assert "Building Triton" in build_and_run(3)
    assert "Building" not in build_and_run(3) and sorted(SOURCE.rglob("*")) == sources
    set_value(4)
    build_and_run(4)

    config = SOURCE / "put.json"
    config.write_text('{"put": {"constants": {"EXTRA": 10}}}')
    os.utime(config, (0, 0))
    build_and_run(14)
    config.write_text('{"put": {"constants": {"EXTRA": 20}}}')
    build_and_run(24)
    config.unlink()
    build_and_run(4)
    assert "Building" not in build_and_run(4)


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_build_follows_an_import_in_any_folder(tritonc: Tritonc, generator: str) -> None:
    folder = "a:b=c'd #e$f%g"
    write_project(LIBRARY.replace("lib)", f'"{folder}")'))
    values = (SOURCE / "lib").rename(SOURCE / folder) / "values.py"
    configure(tritonc, "-G", generator)
    build_and_run(3)
    assert "Building" not in build_and_run(3)
    values.write_text(values.read_text().replace("3", "4"))
    build_and_run(4)


def test_only_the_tune_target_writes_beside_the_source(tritonc: Tritonc) -> None:
    write_project(LIBRARY.replace("lib)", "lib OPTIONS --report)"))
    (SOURCE / "put.json").write_text(
        '{"put": {"grid": 1, "configs": [{"num_warps": [1, 2]}], "problems": [{"out": {"size": 1}}]}}'
    )
    configure(tritonc, "-GNinja")
    assert "warning" in build_and_run(3) and not (SOURCE / "put.tuned.json").exists()
    run("cmake", "--build", "build", "--target", "kernels-tune")
    assert (SOURCE / "put.tuned.json").exists()
    log = build_and_run(3)
    assert "Building Triton" in log and "warning" not in log


@pytest.mark.parametrize("flags", [[], ["-DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON"]])
def test_cpu_kernels_get_threads_even_if_the_compiler_has_no_openmp(
    tritonc: Tritonc, flags: list[str], monkeypatch: pytest.MonkeyPatch
) -> None:
    write_project()
    (SOURCE / "main.c").write_text("""
        #include "put.h"
        #include <dirent.h>
        int main(void) {
          int32_t out = 0, threads = 0;
          my_put_grid(0, 8, 1, 1, &out);
          DIR *tasks = opendir("/proc/self/task");
          for (struct dirent *task; (task = readdir(tasks));)
            threads += task->d_name[0] != '.';
          return threads;
        }
    """)
    configure(tritonc, "-GNinja", *flags)
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    build_and_run(5)


def test_targets_default_to_the_architectures(tritonc: Tritonc) -> None:
    write_project("tritonc_add_library(kernels SOURCES put.tri)")
    configure(tritonc, "-GNinja", "-DCMAKE_CUDA_ARCHITECTURES=80-real;90a", "-DCMAKE_HIP_ARCHITECTURES=gfx90a:xnack-")
    assert "--target=sm_80,sm_90,gfx90a " in Path("build/build.ninja").read_text()


@pytest.mark.parametrize(
    ("architectures", "targets"),
    [
        ("100f;121a;87;75-real", "sm_100,sm_121,sm_87,sm_75"),
        ("90-virtual", "sm_90,sm_89"),
        ("100-virtual", "sm_100,sm_89"),
        ("80;90-virtual", "sm_80,sm_90"),
        ("all-major", "sm_75,sm_80,sm_90,sm_100,sm_110,sm_120"),
    ],
)
def test_architectures_mean_what_they_do_to_nvcc(tritonc: Tritonc, architectures: str, targets: str) -> None:
    write_project("tritonc_add_library(kernels SOURCES put.tri)")
    configure(tritonc, "-GNinja", "-DCMAKE_C_COMPILER_WORKS=ON", f"-DCMAKE_CUDA_ARCHITECTURES={architectures}")
    assert f"--target={targets} " in Path("build/build.ninja").read_text()


def test_cross_compiling_for_aarch64(tritonc: Tritonc) -> None:
    write_project(LIBRARY.replace("cpu", "cpu sm_87"))
    (SOURCE / "main.c").write_text(APP.replace("my_put_grid", "my_put_cpu_grid"))
    Path("arm.cmake").write_text(f"""
        set(CMAKE_SYSTEM_NAME Linux)
        set(CMAKE_SYSTEM_PROCESSOR aarch64)
        set(CMAKE_C_COMPILER {require("clang-22")})
        set(CMAKE_C_COMPILER_TARGET aarch64-linux-gnu)
        set(CMAKE_EXE_LINKER_FLAGS_INIT -fuse-ld=lld)
    """)
    configure(tritonc, "-GNinja", "--toolchain", str(Path("arm.cmake").resolve()))
    run("cmake", "--build", "build")
    run(require("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu", "build/app", status=3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("SOURCES put.tri TARGETS aarch64", "needs a toolchain file"),
        ("put.tri TARGETS cpu", "unknown arguments: put.tri"),
        ("SOURCES put.tri TARGET cpu", "unknown arguments: TARGET"),
        ("TARGETS cpu", "SOURCES is required"),
        ("SOURCES put.tri", "no target to build for"),
        ("SOURCES put.tri lib/put.py TARGETS cpu", "both make put.h"),
    ],
)
def test_wrong_arguments(tritonc: Tritonc, arguments: str, words: str) -> None:
    write_project(f"tritonc_add_library(kernels {arguments})")
    assert words in configure(tritonc, "-GNinja", "-DCMAKE_C_COMPILER_WORKS=ON", status=1)


@pytest.mark.parametrize("prebuilt", [False, True])
def test_fetch_content_from_a_git_url(tritonc: Tritonc, prebuilt: bool) -> None:
    """A copy of the executable stands in for compiling it, which would double the length of the build."""
    shutil.copytree(ROOT / "cmake", "upstream/cmake")
    preamble = (ROOT / "CMakeLists.txt").read_text().partition("enable_language")[0]
    copy = f'add_custom_target(tritonc COMMAND install -D "{tritonc.path}" bin/tritonc)'
    Path("upstream/CMakeLists.txt").write_text(preamble + copy)
    git = ["git", "-C", "upstream", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
        run(*git, *step)
    write_project(
        LIBRARY.replace("kernels", "kernels SHARED"),
        f'include(FetchContent)\nFetchContent_Declare(tritonc GIT_REPOSITORY "file://{Path.cwd()}/upstream" '
        "GIT_TAG main)\nFetchContent_MakeAvailable(tritonc)",
    )
    run("cmake", "-S", SOURCE, "-B", "build", "-GNinja", f"-DTRITONC_EXECUTABLE={tritonc.path if prebuilt else ''}")
    assert ("tritonc_host" in build_and_run(3)) != prebuilt


def test_the_package_works_from_anywhere(tritonc: Tritonc) -> None:
    settings = tritonc.path.parents[1] / "CPackConfig.cmake"
    if not settings.exists():
        pytest.skip("the executable is not in a build tree")
    run("cpack", "--config", settings, "-G", "TXZ", "-B", Path.cwd())
    [package] = Path().glob("tritonc-*.tar.xz")
    assert package.stat().st_size < 35_000_000
    Path("else where").mkdir()
    run("tar", "-xf", package, "-C", "else where", "--strip-components=1")
    for file in ("man/man1/tritonc.1", "bash-completion/completions/tritonc", "doc/tritonc/docs/cli.md"):
        assert Path("else where/share", file).stat().st_size
    write_project()
    run("cmake", "-S", SOURCE, "-B", "build", "-GNinja", f"-DCMAKE_PREFIX_PATH={Path.cwd()}/else where")
    build_and_run(3)


@pytest.mark.parametrize(
    ("line", "expected"), [("ch", "check"), ("run --sav", "--save"), ("k.tri --target = sm_9", "sm_90")]
)
def test_bash_completion(tritonc: Tritonc, line: str, expected: str) -> None:
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _tritonc "$1"; echo "${COMPREPLY[@]}"'
    assert run("bash", "-c", script, ROOT / "tools/tritonc/completion.bash", tritonc.path, *line.split()).split() == [
        expected
    ]


def test_vendored_sources_share_a_config_and_stay_as_they_came(tritonc: Tritonc) -> None:
    write_project("tritonc_add_library(kernels SOURCES lib/a.py lib/b.py CONFIG all.json TARGETS cpu gfx90a)")
    wrapper = """
@triton.autotune([triton.Config({}, num_warps=warps) for warps in (1, 2)], key=[])
@triton.jit
def put(out):
    tl.store(out, 3)
def forward(x):
    put[(1,)](x)
"""
    (SOURCE / "lib/a.py").write_text(PRELUDE + wrapper)
    (SOURCE / "lib/b.py").write_text("def forward(n):\n    return 2 * n\n")
    (SOURCE / "all.json").write_text("""{
        "fill": {"source": "lib/a.py", "function": "forward", "signature": "tensor<i32[]>", "problems": [{}]},
        "twice": {"source": "lib/b.py", "function": "forward", "signature": "i32"}}""")
    (SOURCE / "main.c").write_text("""
        #include "a.h"
        #include "b.h"
        int main(void) {
          int32_t value = 0;
          int64_t result = 0;
          tritonc_tensor x = {&value, {0, 0}, 0, {TRITONC_INT, 32, 1}, 0, 0, 0};
          return fill_cpu(0, &x, 0, 0) || twice_cpu(0, value, &result, 0, 0) ? 99 : (int)result;
        }""")
    vendored = sorted((SOURCE / "lib").iterdir())
    configure(tritonc, "-GNinja")
    assert "not tuned for cpu" in build_and_run(6)
    run("cmake", "--build", "build", "--target", "kernels-tune")
    assert (SOURCE / "a.tuned.json").exists() and sorted((SOURCE / "lib").iterdir()) == vendored
    assert "not tuned for cpu" not in build_and_run(6)


def test_the_library_has_operations_by_name(tritonc: Tritonc) -> None:
    write_project("tritonc_add_library(kernels KERNELS embedding TARGETS cpu PREFIX my_)")
    (SOURCE / "main.c").write_text(
        """#include "embedding.h"
        int main(void) {
          int32_t token = 2;
          uint16_t rows[] = {5, 6, 7}, row = 0;
          int64_t one = 1, shape[] = {3, 1}, planned[2];
          tritonc_tensor tokens = {.data = &token, .ndim = 1, .dtype = {TRITONC_INT, 32, 1}, .shape = &one};
          tritonc_tensor table = {.data = rows, .ndim = 2, .dtype = {TRITONC_FLOAT, 16, 1}, .shape = shape};
          tritonc_tensor out = {.data = &row, .shape = planned};
          size_t bytes;
          return my_embedding_plan(&tokens, &table, &out, &bytes) ||
                 my_embedding(0, &tokens, &table, &out, 0, 0) ? 99 : row;
        }"""
    )
    configure(tritonc)
    build_and_run(7)
    (SOURCE / "CMakeLists.txt").write_text((SOURCE / "CMakeLists.txt").read_text().replace("embedding", "embed"))
    assert "tritonc.kernels has no embed. It has gated_activation," in configure(tritonc, status=1)
