"""Results as Markdown tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import geometric_mean
from typing import Any

Result = dict[str, Any]


def add_ratios(result: Result) -> None:
    """Adds each contender's rate, and each compiler's speed over library, copy and Triton."""
    baselines: dict[str, Any] = {name: result[name] for name in ("library", "copy") if name in result}
    for entry in [*result["compilers"].values(), *baselines.values()]:
        if result["bytes"]:
            entry["gb_per_s"] = result["bytes"] / entry["us"] / 1e3
        else:
            entry["tflop_per_s"] = result["flops"] / entry["us"] / 1e6
    baselines["triton"] = result["compilers"]["triton"]
    for entry in result["compilers"].values():
        for name, baseline in baselines.items():
            entry[f"vs_{name}"] = baseline["us"] / entry["us"]


def miscompiled(result: Result) -> bool:
    """Whether any config of any compiler gave a wrong result, even if another config won."""
    return any(
        outcome.get("failed", "").startswith("WrongResult")
        for entry in result["compilers"].values()
        for log in entry["tuning"].values()
        for outcome in log.values()
    )


def render(report: Result) -> str:
    cases = report["cases"]
    sections = []
    for compiler in report["compilers"]:
        columns = ["case", f"{compiler} µs", "rate", "library", "library µs", "vs library"]
        columns += ["vs copy", "vs Triton", "best config"]
        sections.append(_table(columns, _cases(cases, compiler)))
        columns = ["family (geomean)", "cases", "vs library", "vs copy", "vs Triton"]
        sections.append(_table(columns, _families(cases, compiler)))
        if costs := report.get("overheads", {}).get(compiler):
            sections.extend(_overheads(costs))
    sections.extend(_rejections(cases))
    return "\n\n".join(sections)


def _table(header: Sequence[str], rows: Iterator[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cases(cases: dict[str, Result], compiler: str) -> Iterator[Sequence[str]]:
    for name, result in cases.items():
        if "failed" in result:
            yield [name, "FAILED", "", "", "", "", "", "", result["failed"]]
            continue
        entry, library = result["compilers"][compiler], result.get("library")
        key, unit = ("gb_per_s", "GB/s") if result["bytes"] else ("tflop_per_s", "TFLOP/s")
        yield [
            name,
            f"{entry['us']:.1f}",
            f"{entry[key]:.0f} {unit}",
            library["name"] if library else "-",
            f"{library['us']:.1f}" if library else "-",
            f"{entry['vs_library']:.2f}" if library else "-",
            f"{entry['vs_copy']:.2f}" if "copy" in result else "-",
            f"{entry['vs_triton']:.2f}",
            "; ".join(entry["config"].values()).replace("BLOCK_", ""),
        ]


def _families(cases: dict[str, Result], compiler: str) -> Iterator[Sequence[str]]:
    def mean(entries: list[Result], key: str) -> str:
        ratios = [entry[key] for entry in entries if key in entry]
        return f"{geometric_mean(ratios):.2f} (of {len(ratios)})" if ratios else "-"

    passed = [result for result in cases.values() if "failed" not in result]
    for family in [*dict.fromkeys(result["family"] for result in passed), "all"]:
        entries = [r["compilers"][compiler] for r in passed if family in (r["family"], "all")]
        means = [mean(entries, key) for key in ("vs_library", "vs_copy", "vs_triton")]
        yield [family, str(len(entries)), *means]


def _overheads(costs: Result) -> Iterator[str]:
    if "failed" in costs:
        yield f"Overheads FAILED: {costs['failed']}"
        return
    if "process_s" in costs:
        times = (
            [name, f"{seconds:.2f}", f"{costs['peak_bytes'][name] / 1e6:.0f}"]
            for name, seconds in costs["process_s"].items()
        )
        yield _table(["kernel", "whole process s", "peak MB"], times)
        yield f"Installed: {costs['installed_bytes'] / 1e6:.0f} MB."
        return
    rows = (
        [name, f"{t['cold']:.2f}", f"{t['ptxas'] / t['cold']:.0%}", f"{t['first_in_process']:.2f}"]
        for name, t in costs["compile_s"].items()
    )
    yield _table(["kernel", "cold compile s", "ptxas share", "first in a process s"], rows)
    launches = ", ".join(f"{way} {us:.1f} µs" for way, us in costs["launch_us"].items())
    yield (
        f"Import: {costs['import_s']:.2f} s. Installed: {costs['installed_bytes'] / 1e6:.0f} MB. "
        f"Host time per launch: {launches}."
    )


def _rejections(cases: dict[str, Result]) -> Iterator[str]:
    """Configs and libraries that did not run, or gave a wrong result."""
    for name, result in cases.items():
        logs = [result.get("libraries_tried", {})]
        for entry in result.get("compilers", {}).values():
            logs.extend(entry["tuning"].values())
        for log in logs:
            for contender, outcome in log.items():
                if "failed" in outcome:
                    yield f"Rejected in {name}: {contender}: {outcome['failed']}"
