"""The Make and Meson examples. Bazel's is in long/."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

import pytest
from support import EXAMPLES, Tritonc, require, run


@pytest.mark.parametrize("tool", ["make", "meson"])
def test_an_edit_to_an_import_or_the_config_rebuilds(
    tritonc: Tritonc, tool: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("PATH", f"{tritonc.path.parent}:{os.environ['PATH']}")
    shutil.copytree(EXAMPLES / "other_builds", "my project", ignore=shutil.ignore_patterns("build", "bazel-*"))
    monkeypatch.chdir("my project")
    if tool == "meson":
        run(require("meson"), "setup", "build")
    build = ["make", "-j2"] if tool == "make" else ["ninja", "-C", "build"]

    def edit_and_run(name: str, old: str, new: str) -> str:
        Path(name).write_text(Path(name).read_text().replace(old, new))
        run(*build)
        return run("build/app")

    assert edit_and_run("main.c", "", "") == "3 6 9\n"
    assert any(words in run(*build) for words in ("is up to date", "no work to do"))
    assert edit_and_run("lib/factors.py", "3", "5") == "5 10 15\n"
    assert edit_and_run("scale.json", "cdiv(n, BLOCK)", "0") == "1 2 3\n"


def test_make_notices_a_config_that_appears(tritonc: Tritonc, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", f"{tritonc.path.parent}:{os.environ['PATH']}")
    shutil.copytree(EXAMPLES / "other_builds", "project", ignore=shutil.ignore_patterns("build", "bazel-*"))
    monkeypatch.chdir("project")
    run("make", "build/scale.h")
    assert "tritonc" not in run("make", "-n", "build/scale.h")
    Path("scale.tuned.json").touch()
    assert "tritonc" in run("make", "-n", "build/scale.h")
