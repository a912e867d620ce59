from __future__ import annotations

import shutil
import subprocess
from pathlib import Path

import pytest
from support import Tritonc, copy_example

BUILD = ["vector_add.tri", "--target=sm_90", "--cache-dir=cache", "--time-report"]


@pytest.fixture(autouse=True)
def source(tritonc: Tritonc) -> Path:
    return copy_example("vector_add")


def entries() -> list[Path]:
    return sorted(Path("cache").glob("*/*"))


def compiles(tritonc: Tritonc, *flags: str) -> bool:
    report = tritonc(*BUILD, *flags)
    return "GPU passes" in report or "assembler" in report


def test_a_hit_gives_the_same_outputs(tritonc: Tritonc) -> None:
    assert compiles(tritonc, "-o", "first/")
    assert not compiles(tritonc, "-o", "second/")
    assert all(file.read_bytes() == Path("second", file.name).read_bytes() for file in Path("first").iterdir())
    assert compiles(tritonc, "--no-cache")


@pytest.mark.parametrize(
    "flag", ["-w8", "--num-stages=2", "--line-info", "--no-fp-fusion", "--no-launch-pdl", "-tsm_80"]
)
def test_the_key_covers_the_options(tritonc: Tritonc, flag: str) -> None:
    assert compiles(tritonc) and compiles(tritonc, flag)


def test_the_key_covers_the_source(tritonc: Tritonc, source: Path) -> None:
    assert compiles(tritonc)
    source.write_text(source.read_text().replace(") + tl.load", ") - tl.load"))
    assert compiles(tritonc)


def test_the_key_covers_ptxas(tritonc: Tritonc) -> None:
    real = shutil.which("ptxas") or tritonc.path.parents[1] / "cuda/bin/ptxas"
    for release in ("old", "newer"):
        Path("ptxas").write_text(f"#!/bin/sh\n# {release}\nexec '{real}' \"$@\"\n")
        Path("ptxas").chmod(0o755)
        assert compiles(tritonc, "--ptxas=./ptxas") and not compiles(tritonc, "--ptxas=./ptxas")


@pytest.mark.parametrize("keep", [0, 10, -1])
def test_a_damaged_entry_is_a_miss(tritonc: Tritonc, keep: int) -> None:
    tritonc(*BUILD)
    header = Path("vector_add.h").read_bytes()
    for entry in entries():
        entry.write_bytes(entry.read_bytes()[:keep])
    assert compiles(tritonc) and not compiles(tritonc)
    assert Path("vector_add.h").read_bytes() == header


def test_a_cache_that_cannot_be_written_is_harmless(tritonc: Tritonc) -> None:
    Path("cache").write_text("not a folder")
    assert compiles(tritonc) and compiles(tritonc) and Path("vector_add.h").exists()


def test_old_entries_make_room_but_other_files_stay(tritonc: Tritonc) -> None:
    tritonc(*BUILD)
    folders = {entry.parent for entry in entries()}
    shutil.rmtree("cache")
    for folder in folders:
        folder.mkdir(parents=True)
        for name in ("stale.tritonc", ".tritonc-killed.tmp", "notes.txt"):
            (folder / name).write_bytes(bytes(1 << 20))
    assert compiles(tritonc, "--cache-size=1") and not compiles(tritonc)
    assert {entry.name for entry in entries() if entry.stat().st_size == 1 << 20} == {"notes.txt"}


def test_parallel_builds_share_it(tritonc: Tritonc) -> None:
    builds = [subprocess.Popen([tritonc.path, *BUILD[:3], "-o", f"{number}/"]) for number in range(4)]
    assert [build.wait() for build in builds] == [0] * 4
    assert len({Path(f"{number}/vector_add.h").read_bytes() for number in range(4)}) == 1
    assert not compiles(tritonc)
