#!/usr/bin/env python3
"""Races the suite's configs under different `--choice` settings, to check the compiler's cost model.

Each row is one config, and each column one setting. A figure is a speed relative to Triton's with the
configs that won in the baseline, which runs in the same race.
"""

from __future__ import annotations

import argparse
import json
import re
import runpy
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from harness.case import Case
from harness.compiler import Compiler, Config
from harness.measure import Bench, Result, prepare_device
from harness.triton_compiler import TritonCompiler
from harness.tritonc_compiler import TritoncCompiler
from run import isolated, precompile, requests_of

SUITE = Path(__file__).resolve().parent
BASELINE = json.loads((SUITE / "baseline-h100.json").read_text())["cases"]


def triton_choice(case: Case) -> list[Config]:
    won = BASELINE.get(case.name, {}).get("compilers", {}).get("triton", {}).get("config", {})
    return [
        next((c for c in launch.configs if str(c) == won.get(launch.kernel)), launch.configs[0])
        for launch in case.launches
    ]


def compare(case: Case, kernels: Path, settings: dict[str, Compiler], configs: str) -> Result:
    prepare_device()
    bench = Bench(case, kernels)
    best = triton_choice(case)
    contenders = {"triton": bench.compiled(TritonCompiler(), best), **dict(list(case.libraries.items())[:1])}
    rows = []
    for i, launch in enumerate(case.launches):
        for config in launch.configs:
            if re.search(configs, str(config)) or config == best[i]:
                rows.append(f"{launch.kernel} {config}")
                for name, compiler in settings.items():
                    contenders[f"{rows[-1]}|{name}"] = bench.compiled(compiler, [*best[:i], config, *best[i + 1 :]])
    _, log = bench.heat(contenders)

    def figure(name: str) -> str:
        return f"{log['triton']['us'] / log[name]['us']:.3f}" if "us" in log[name] else log[name]["failed"][:40]

    libraries = "".join(f", {name} {figure(name)}" for name in case.libraries if name in log)
    lines = [f"{case.name}: Triton {log['triton']['us']:.1f} us{libraries}"]
    for row in rows:
        label = row.replace("BLOCK_", "").split(" ", len(case.launches) == 1)[-1]
        lines.append(f"  {' '.join(figure(f'{row}|{name}') for name in settings)}  {label}")
    return {"table": "\n".join(lines)}


def flags_of(setting: str) -> Sequence[str]:
    choices = [] if setting == "default" else setting.split(",")
    return [f"--choice={choice}" if "=" in choice else f"--{choice}" for choice in choices]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tritonc", type=Path)
    parser.add_argument("settings", nargs="*", help="such as cluster=1, overlap=1,turns=0 or no-launch-pdl")
    parser.add_argument("--against", type=Path, metavar="TRITONC", help="another build, as the last column")
    parser.add_argument("--suite", type=Path, default=SUITE, help="a folder with cases.py and kernels/")
    parser.add_argument("--filter", default="", help="only cases whose name matches this regex")
    parser.add_argument("--odd-shapes", action="store_true", help="run the unaligned cases instead")
    parser.add_argument("--configs", default="", help="only configs that match this regex, and Triton's best")
    parser.add_argument("--timeout", type=float, default=30, help="seconds allowed for one case")
    options = parser.parse_intermixed_args()

    settings: dict[str, Compiler] = {
        name: TritoncCompiler(options.tritonc, flags_of(name)) for name in ["default", *options.settings]
    }
    if options.against:
        settings["against"] = TritoncCompiler(options.against)
    kernels = options.suite.resolve() / "kernels"
    lists = runpy.run_path(str(options.suite / "cases.py"))
    declared: list[Case] = lists["ODD_SHAPES" if options.odd_shapes else "CASES"]
    cases = {case.name: case for case in declared if re.search(options.filter, case.name)}
    [bound] = isolated([lambda: {"requests": requests_of(list(cases.values()), kernels)}], options.timeout)
    best = {(case.name, str(config)) for case in cases.values() for config in triton_choice(case)}
    winners = [request for (name, _, config), request in bound["requests"].items() if (name, config) in best]
    matches = [request for (_, _, config), request in bound["requests"].items() if re.search(options.configs, config)]
    precompile([TritonCompiler()], winners)
    precompile(list(settings.values()), winners + matches)

    print("columns:", " ".join(settings), flush=True)
    jobs = [partial(compare, case, kernels, settings, options.configs) for case in cases.values()]
    failed = False
    for name, result in zip(cases, isolated(jobs, options.timeout), strict=True):
        failed |= "failed" in result
        print(result.get("table") or f"{name}: {result['failed']}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
