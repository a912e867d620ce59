"""Generated stubs against the recording driver, under sanitizers. The scenarios are in tests/launcher."""

from __future__ import annotations

import json
from pathlib import Path

import pytest
from support import LAUNCHER, Tritonc, build_mock_driver, matmul_flags, require, run

SCENARIOS = [
    ("launches", "sm_90"),
    ("scalar_types", "sm_90"),
    ("wrong_arguments", "sm_90"),
    ("wrong_arguments", ""),
    ("constants", "sm_90"),
    ("configs", "sm_90"),
    ("workspace", "sm_90"),
    ("launch_options", "sm_90"),
    ("no_early_launch_before_sm_90", "sm_86"),
    ("capture_before_12_3", "sm_90"),
    ("capture_from_12_3", "sm_90"),
    ("tensor_maps", "sm_90"),
    ("no_device", ""),
    ("unsupported_device", "sm_75"),
    ("later_device", "sm_120"),
    ("contexts", "sm_90,sm_80"),
    ("reloading", "sm_90"),
    ("injected_errors", "sm_90"),
    ("threads", "sm_90,sm_80"),
    ("no_allocation", "sm_90"),
    ("launches", "gfx942"),
    ("scalar_types", "gfx90a"),
    ("unsupported_device", "gfx1030"),
    ("reloading", "gfx942"),
    ("hip_devices", "gfx942,gfx90a"),
    ("hip_errors", "gfx942,gfx90a"),
    ("hip_threads", "gfx942,gfx90a"),
]


@pytest.fixture(scope="module")
def headers(executable: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("headers")
    tritonc = Tritonc(executable)
    tritonc(LAUNCHER / "kernels.tri", "--target=sm_80,sm_90,gfx90a,gfx942", "--tune=never", "-o", folder)
    tritonc(*matmul_flags(), "--target=sm_90", "-o", folder)
    return folder


@pytest.fixture(scope="module", params=["address,undefined", "thread"])
def program(request: pytest.FixtureRequest, headers: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("scenarios")
    compiler = require("clang-22", "clang")
    flags = [f"-fsanitize={request.param}", "-fno-sanitize-recover=all", "-fno-sanitize=function", "-g"]
    driver = build_mock_driver(folder, *flags, compiler=compiler)

    manifest = json.loads((headers / "matmul.manifest.json").read_text())
    parameters = manifest["functions"][0]["cases"][0]["entry_points"][0]["parameters"]
    maps = ",".join(str(index) for index, parameter in enumerate(parameters) if parameter["kind"] == "tensor_map")
    flags += [f"-DMATMUL_MAP_INDICES={maps}", f"-I{headers}", f"-Wl,-rpath,{folder}", "-ldl", "-pthread"]
    run(compiler, LAUNCHER / "scenarios.c", driver, *flags, "-o", folder / "scenarios")
    return folder / "scenarios"


@pytest.mark.parametrize(("scenario", "devices"), SCENARIOS)
def test_scenario(program: Path, scenario: str, devices: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("MOCK_DEVICES", devices)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(program.parent))
    assert run(program, scenario) == ""
