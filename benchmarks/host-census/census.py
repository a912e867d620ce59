#!/usr/bin/env python3
"""Counts how many of some packages' launchers evaluate as host functions, and ranks the reasons for the rest.

A launcher is a function that holds a `kernel[grid](...)`. It evaluates if `tritonc check` follows all of its paths,
and one of them launches a kernel. Its signature is guessed from its source, and corrected from the errors, so a
launcher that this counts out may still evaluate with the signature that its author would write.
"""

from __future__ import annotations

import argparse
import ast
import json
import random
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from signatures import Guess, correct, guess

OTHER_PLATFORMS = re.compile(r"third_party|/tests?/|ascend|/xpu|_xpu|cutile|tilelang|cutedsl|gluon")
LOCATION = re.compile(r"(?m)^(\S+\.py):(\d+):\d+: (?:error|note)")
MAX_ROUNDS = 12
MAX_GUESSES = 24


@dataclass(frozen=True)
class Launcher:
    path: Path
    name: str
    node: ast.FunctionDef


def is_kernel(function: ast.FunctionDef) -> bool:
    return any("jit" in ast.unparse(decorator) for decorator in function.decorator_list)


def list_functions(block: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, ast.FunctionDef]]:
    for node in block:
        if isinstance(node, ast.FunctionDef):
            yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef) and not prefix:
            yield from list_functions(node.body, node.name + ".")
        elif isinstance(node, ast.If):
            yield from list_functions(node.body + node.orelse, prefix)


def find_launchers(package: Path) -> list[Launcher]:
    texts = {path: path.read_text() for path in sorted(package.rglob("*.py")) if not OTHER_PLATFORMS.search(str(path))}
    functions = [
        Launcher(path, name, node)
        for path, text in texts.items()
        if "triton" in text
        for name, node in list_functions(ast.parse(text).body)
    ]
    kernels = {function.node.name for function in functions if is_kernel(function.node)}

    def launches(node: ast.AST) -> bool:
        is_indexed = isinstance(node, ast.Call) and isinstance(node.func, ast.Subscript)
        return is_indexed and ast.unparse(node.func.value).rpartition(".")[2] in kernels  # type: ignore[attr-defined]

    return [each for each in functions if not is_kernel(each.node) and any(map(launches, ast.walk(each.node)))]


def check(tritonc: Path, launcher: Launcher, guesses: list[Guess], target: str) -> list[str]:
    """The error for each guess, or nothing."""
    entries = {f"guess{number}": each.to_entry(launcher.name) for number, each in enumerate(guesses)}
    with tempfile.NamedTemporaryFile("w", suffix=".json") as config:
        json.dump(entries, config)
        config.flush()
        command = [str(tritonc), "check", str(launcher.path), f"--config={config.name}", f"--target={target}"]
        try:
            done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=60)
        except subprocess.TimeoutExpired:
            return ["error: it takes over a minute"] * len(guesses)
    reports = re.findall(r"(?ms)(.*?)^guess\d+: ([^\n]*)\n", done.stdout)
    errors = [
        "error: it launches nothing" if ", 0 kernels" in summary else text if "fails" in summary else ""
        for text, summary in reports
    ]
    return errors + [done.stdout or "error: a crash"] * (len(guesses) - len(errors))


def read_statements(error: str) -> str:
    """The statements that an error points at, with the tests of the `if`s around them."""
    texts = []
    for path, line in LOCATION.findall(error):
        for node in ast.walk(ast.parse(Path(path).read_text())):
            if isinstance(node, ast.stmt) and node.lineno <= int(line) <= (node.end_lineno or 0):
                shown = node.test if isinstance(node, ast.If) else node
                texts += [] if hasattr(shown, "body") else [ast.unparse(shown)]
    return "\n".join(texts)


def measure_progress(error: str, guessed: Guess) -> tuple[tuple[int, ...], int]:
    """How far the evaluation came: the line in the launcher, and then those in what it calls."""
    return tuple(int(line) for _, line in reversed(LOCATION.findall(error))), len(guessed.pinned)


def evaluate(tritonc: Path, launcher: Launcher, target: str) -> tuple[str, Guess]:
    """The error that is left, if any, and the best guess."""
    guesses = guess(launcher.node)
    best: dict[bool, tuple[str, Guess]] = {}
    for _ in range(MAX_ROUNDS):
        improved = set()
        for error, guessed in zip(check(tritonc, launcher, guesses, target), guesses, strict=True):
            if not error:
                return "", guessed
            kind = guessed.has_equal_sizes
            if kind not in best or measure_progress(error, guessed) > measure_progress(*best[kind]):
                best[kind] = error, guessed
                improved.add(kind)
        guesses = []
        for error, guessed in (best[kind] for kind in sorted(improved)):
            if not re.search(r"`torch\S* is not supported|outlives the call|is host code", error):
                guesses += list(correct(launcher.node, guessed, error, read_statements(error)))[:MAX_GUESSES]
        if not guesses:
            break
    return max(best.values(), key=lambda each: measure_progress(*each))


def summarize(error: str) -> str:
    message = re.search(r"error: (.*)", error)
    reason = message[1].split(";")[0] if message else "a crash"
    if "no call of" in reason or "launches nothing" in reason:
        return "no signature was found that passes its checks"
    return reason if "supported" in reason or "waits" in reason else re.sub(r"`[^`]*`|\d+", "_", reason)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tritonc", type=Path)
    parser.add_argument("packages", type=Path, nargs="+", help="the folders of unpacked packages")
    parser.add_argument("--count", type=int, default=200, help="how many launchers to draw")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--target", default="sm_90")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", default="", help="a regular expression for the names of those to evaluate")
    parser.add_argument("--details", type=Path, help="a JSON file for each launcher's config entry and error")
    options = parser.parse_args()

    launchers = [launcher for package in options.packages for launcher in find_launchers(package.resolve())]
    drawn = random.Random(options.seed).sample(launchers, min(options.count, len(launchers)))
    drawn = [launcher for launcher in drawn if re.search(options.only, launcher.name)]
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(lambda launcher: evaluate(options.tritonc, launcher, options.target), drawn))

    reasons = Counter(summarize(error) for error, _ in results if error)
    print(f"{len(drawn) - reasons.total()} of {len(drawn)} evaluate, drawn from {len(launchers)}")
    for reason, count in reasons.most_common():
        print(f"{count:4}  {reason}")
    if options.details:
        details = [
            {"source": str(launcher.path), "entry": guessed.to_entry(launcher.name), "error": error}
            for launcher, (error, guessed) in zip(drawn, results, strict=True)
        ]
        options.details.write_text(json.dumps(details, indent=1))


if __name__ == "__main__":
    main()
