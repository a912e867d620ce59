#!/usr/bin/env python3
"""Compiles the same kernels with two builds of tritonc, and says how their assembly and manifests differ."""

from __future__ import annotations

import argparse
import difflib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from draws import Draws
from run import DEFAULT_MIX, Generator, list_choices, seed_range


@dataclass(frozen=True)
class Build:
    """What one compile gave. A failed one has only its message, as its manifest."""

    manifest: str
    assembly: str = ""
    resources: tuple[str, ...] = ()

    def opcodes(self) -> Counter[str]:
        return Counter(re.findall(r"^\s+(?:@\S+ )?([a-z][\w.:]*)", self.assembly, re.MULTILINE))


def build(tritonc: str, arguments: list[str], target: str) -> Build:
    with tempfile.TemporaryDirectory() as folder:
        stage = "ptx" if target.startswith("sm_") else "amdgcn"
        command = [tritonc, *arguments, "-t", target, "-o", f"{folder}/k", f"--emit={stage}", "--report", "--no-cache"]
        done = subprocess.run([*command, "-j1", "--ptxas-timeout=20"], capture_output=True, text=True)
        if done.returncode:
            return Build(done.stderr.partition("error")[2].partition("\n")[0] or f"status {done.returncode}")
        manifest = json.loads(Path(folder, "k.manifest.json").read_text())
        resources = re.findall(r"\d+ registers, \d+ bytes of spills", done.stdout + done.stderr)
        assembly = Path(folder, f"k.{target}.{stage}").read_text()
        return Build(json.dumps(manifest["functions"], indent=1), assembly, tuple(resources))


def compare(old: Build, new: Build) -> tuple[str, str]:
    """The kind of difference, and a line about it."""
    if old.manifest != new.manifest:
        lines = difflib.unified_diff(old.manifest.splitlines(), new.manifest.splitlines(), n=0)
        return "another manifest", " ".join(" ".join(line.split()) for line in list(lines)[3:9])
    if old.assembly == new.assembly:
        return "the same bytes" if old.assembly else "refused by both", ""
    counts = new.opcodes()
    counts.subtract(old.opcodes())
    changed = " ".join(f"{opcode}{count:+}" for opcode, count in counts.items() if count)
    if old.resources != new.resources:
        pairs = [f"{a} -> {b}" for a, b in zip(old.resources, new.resources, strict=True) if a != b]
        return "other registers or spills", "; ".join([*pairs, changed])
    return "other opcodes" if changed else "the same opcodes", changed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("--targets", default="sm_80,sm_90,gfx942", metavar="LIST")
    parser.add_argument("--seeds", type=seed_range, default="0:100", metavar="FIRST[:END]", help="random kernels")
    parser.add_argument("--commands", type=Path, metavar="FILE", help="further kernels: a JSON list of arguments each")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, metavar="N")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        generate = Generator(DEFAULT_MIX.split(","), list_choices(options.old), "small")
        kernels: dict[str, list[str]] = json.loads(options.commands.read_text()) if options.commands else {}
        for seed in options.seeds:
            case, source = generate(Draws(seed)), Path(folder, f"{seed}.tri")
            source.write_text(case.source)
            kernels[f"seed {seed}"] = [str(source), "-n", "kernel", *case.compile_arguments()]

        def check(job: tuple[str, str]) -> tuple[str, str]:
            name, target = job
            kind, detail = compare(*(build(each, kernels[name], target) for each in (options.old, options.new)))
            if detail:
                print(f"{name} on {target}: {kind}: {detail[:300]}", flush=True)
            return target, kind

        with ThreadPoolExecutor(options.jobs) as pool:
            jobs = [(name, target) for name in kernels for target in options.targets.split(",")]
            tally = Counter(pool.map(check, jobs))
    for (target, kind), count in sorted(tally.items()):
        print(f"{target}: {count} with {kind}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
