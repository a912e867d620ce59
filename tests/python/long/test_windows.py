"""The launcher's scenarios as Windows programs, against the recording driver under Wine."""

from __future__ import annotations

import json
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from support import EXAMPLES, LAUNCHER, Tritonc, matmul_flags, require, run
from test_header import STRICT
from test_launcher import SCENARIOS

GCC, GXX = "x86_64-w64-mingw32-gcc", "x86_64-w64-mingw32-g++"
# Microsoft's headers are not free to fetch, so clang-cl gets declarations of the few functions that are used.
CLANG_CL = ["clang-22", "--driver-mode=cl", "/W4", "/WX", "/GS-", "/Zl", "/imsvc", LAUNCHER / "windows/crt"]


@pytest.fixture(scope="module")
def folder(executable: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    folder = tmp_path_factory.mktemp("windows")
    tritonc = Tritonc(executable)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("WINEPREFIX", str(folder / "wine"))
        patch.setenv("WINEDEBUG", "-all")
        patch.setenv("WINEDLLOVERRIDES", "mscoree,mshtml=;nvcuda=n")
        tritonc(LAUNCHER / "kernels.tri", "--target=sm_80,sm_90,gfx90a,gfx942", "--tune=never")
        tritonc(*matmul_flags(), "--target=sm_90")
        tritonc(EXAMPLES / "rms_norm/rms_norm.tri", "--target=sm_90,gfx942", "--tune=never")
        for name in ("vector_add", "softmax"):
            tritonc(EXAMPLES / f"{name}/{name}.tri", "--target=sm_90,gfx942", "--tune=never", "--split")
        run(require(GCC), "-shared", "-static", LAUNCHER / "mock_driver.c", "-o", "nvcuda.dll")
        # One copy of the mock serves as both drivers, as on Linux.
        names = [
            line.split()[-1] for line in run("x86_64-w64-mingw32-nm", "nvcuda.dll").splitlines() if " T hip" in line
        ]
        Path("hip.def").write_text("EXPORTS\n" + "".join(f"{name} = nvcuda.{name}\n" for name in names))
        run(GCC, "-shared", "hip.def", "-o", "amdhip64_7.dll")
        # Wine's services start once, and keep their own output out of the programs'.
        Path("wine").mkdir()
        for command in (["wineserver", "--persistent=600"], [require("wine"), "wineboot", "--init"]):
            subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True, timeout=300)
        yield folder
        subprocess.run(["wineserver", "--kill"])
        shutil.rmtree("wine")


def wine(devices: str, *command: str, status: int = 0) -> str:
    return run("env", f"MOCK_DEVICES={devices}", "wine", *command, status=status).replace("\r", "")


@pytest.fixture(scope="module")
def scenarios(folder: Path) -> str:
    manifest = json.loads(Path("matmul.manifest.json").read_text())
    parameters = manifest["functions"][0]["cases"][0]["entry_points"][0]["parameters"]
    maps = ",".join(str(index) for index, parameter in enumerate(parameters) if parameter["kind"] == "tensor_map")
    flags = [f"-DMATMUL_MAP_INDICES={maps}", "-I.", "-static", "-pthread"]
    run(GCC, LAUNCHER / "scenarios.c", "nvcuda.dll", *flags, "-o", "scenarios.exe")
    return "scenarios.exe"


@pytest.mark.parametrize(("scenario", "devices"), [each for each in SCENARIOS if each[0] != "no_allocation"])
def test_scenario(scenarios: str, scenario: str, devices: str) -> None:
    assert wine(devices, scenarios, scenario) == ""


@pytest.mark.parametrize("compiler", ["gcc", "g++", "clang-cl /TC", "clang-cl /TP"])
def test_a_program_of_several_files(folder: Path, compiler: str, monkeypatch: pytest.MonkeyPatch) -> None:
    sources = [LAUNCHER / "windows/main.c", LAUNCHER / "windows/other.c", Path("vector_add.c"), Path("softmax.c")]
    objects = [f"{source.stem}.obj" for source in sources]
    for source, output in zip(sources, objects, strict=True):
        if compiler.startswith("clang-cl"):
            run(*CLANG_CL, compiler.split()[1], "/I.", "/c", f"/Fo{output}", "--", source)
        else:
            run(GCC if compiler == "gcc" else GXX, *STRICT, "-DWITH_WINDOWS_H", "-I.", "-c", source, "-o", output)
    if compiler.startswith("clang-cl"):
        run(*CLANG_CL, "/c", "/Fostart.obj", "--", LAUNCHER / "windows/start.c")
        libraries = [run(GCC, f"-print-file-name=lib{name}.a").strip() for name in ("kernel32", "msvcrt")]
        run(
            require("lld-link-22"),
            "/entry:start",
            "/subsystem:console",
            "/out:app.exe",
            "start.obj",
            *objects,
            *libraries,
        )
    else:
        run(GCC, *objects, "-static", "-o", "app.exe")

    monkeypatch.setenv("MOCK_LOG", "1")
    for devices in ("sm_90", "gfx942"):
        launches = [line.split()[1].rpartition("_")[0] for line in wine(devices, "app.exe").splitlines()]
        assert launches == ["vector_add", "increment", "increment"]
    Path("alone").mkdir(exist_ok=True)
    assert wine("sm_90", shutil.copy("app.exe", "alone"), status=1) == ""


def test_the_cpu_target_is_refused(folder: Path, executable: Path) -> None:
    Tritonc(executable)(EXAMPLES / "vector_add/vector_add.tri", "--target=cpu", "--split", "-o", "cpu")
    assert "The cpu target is for Linux" in run(GCC, "-c", "cpu.c", status=1)
