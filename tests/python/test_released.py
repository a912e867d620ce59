"""What users of an earlier release have stored and written keeps working."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

import pytest
from support import ROOT, Tritonc, require, run

RELEASES = sorted(path for path in (ROOT / "tests/released").iterdir() if path.is_dir())


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_released_project_builds_unchanged(tritonc: Tritonc, release: Path) -> None:
    shutil.copytree(release, ".", dirs_exist_ok=True)
    assert tritonc("scale.tri", "--target=cpu,sm_90", "--tune=never", "-o", "out/") == ""
    run(require("cc"), "-Iout", "main.c", "out/scale.cpu.o", "-ldl", "-pthread")
    assert run("./a.out") == ""
    manifest = json.loads(Path("out/scale.manifest.json").read_text())
    assert manifest["format_version"] == 1
    assert {case["constants"]["BLOCK"] for case in manifest["functions"][0]["cases"]} == {1024}
    assert Path("scale.tuned.json").read_bytes() == (release / "scale.tuned.json").read_bytes()
