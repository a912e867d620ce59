"""Fixtures for the tests that use tritonc as a user does: through files, commands and a C compiler."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

import pytest
from support import ROOT, Tritonc, build_mock_driver


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--tritonc", type=Path, default=ROOT / "build/bin/tritonc", help="the executable to test")
    parser.addoption("--all-chips", action="store_true", help="compile every kernel for every chip")


@pytest.fixture(scope="session")
def executable(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Path:
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    return Path(request.config.getoption("--tritonc")).resolve()


@pytest.fixture
def tritonc(executable: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Tritonc:
    """Runs tritonc. The test works in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Tritonc(executable)


@pytest.fixture(scope="session")
def mock_folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return build_mock_driver(tmp_path_factory.mktemp("mock")).parent


@pytest.fixture
def mock_driver(mock_folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Gives every process that the test starts a mock H100, which prints its launches."""
    monkeypatch.setenv("LD_LIBRARY_PATH", str(mock_folder))
    monkeypatch.setenv("MOCK_DEVICES", "sm_90")
    monkeypatch.setenv("MOCK_LOG", "1")


@pytest.fixture(scope="session")
def has_gpu() -> bool:
    probe = "import ctypes; exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    return subprocess.run(["python3", "-c", probe], capture_output=True).returncode == 0
