"""Generated stubs on a real NVIDIA GPU. The scenarios are in tests/launcher/hardware.cpp."""

from __future__ import annotations

import json
from pathlib import Path

import pytest
from support import LAUNCHER, Tritonc, require, run


@pytest.fixture(scope="module")
def folder(has_gpu: bool, executable: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    if not has_gpu:
        pytest.skip("there is no NVIDIA GPU")
    folder = tmp_path_factory.mktemp("hardware")
    Tritonc(executable)(LAUNCHER / "kernels.tri", "--target=native", "--tune=never", "-o", folder)
    run(require("nvcc"), "-O2", f"-I{folder}", LAUNCHER / "hardware.cpp", "-lcuda", "-o", folder / "hardware")
    return folder


@pytest.mark.parametrize(
    "scenario", ["beside_runtime", "first_launch_in_graph", "arguments", "launch_options", "threads"]
)
def test_scenario(folder: Path, scenario: str) -> None:
    assert run(folder / "hardware", scenario) == ""


def test_the_fatbin_and_manifest_serve_another_launcher(folder: Path, capsys: pytest.CaptureFixture[str]) -> None:
    manifest = json.loads((folder / "kernels.manifest.json").read_text())
    symbol = manifest["functions"][0]["cases"][0]["entry_points"][0]["symbol"]
    timings = run(folder / "hardware", "launch_cost", folder / "kernels.fatbin", symbol)
    with capsys.disabled():
        print(f"\n{timings}", end="")
