"""Measures the CPU time of `tritonc lsp` for each answer, on a file of 3,000 lines that has just changed."""

from __future__ import annotations

import argparse
import ctypes
import json
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/python"))
from lsp_client import Editor  # noqa: E402

EXAMPLE = ROOT / "examples/matmul/matmul"


def write_project(folder: Path, lines: int) -> tuple[str, str]:
    """Copies of the matmul example, each with a config entry. Gives the URI and the text."""
    source = EXAMPLE.with_suffix(".tri").read_text()
    entry = json.loads(re.sub(r"//.*", "", EXAMPLE.with_suffix(".json").read_text()))["matmul"]
    entry["constants"]["LEAKY_RELU"] = True
    copies = range(-(-lines // source.count("\n")))
    text = "".join(re.sub(r"\b(matmul|grouped_tile)\b", rf"\1_{copy}", source) for copy in copies)
    (folder / "many.py").write_text(text)
    (folder / "many.json").write_text(json.dumps({f"matmul_{copy}": entry for copy in copies}))
    return (folder / "many.py").as_uri(), text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tritonc", type=Path)
    parser.add_argument("--lines", type=int, default=3000)
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    editor = Editor(options.tritonc.resolve())
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(editor.process.pid, ctypes.byref(clock))

    def measure(title: str, work: Callable[[], object]) -> None:
        times = []
        for _ in range(options.repeats):
            start = time.clock_gettime(clock.value)
            assert work() is not None
            times.append(time.clock_gettime(clock.value) - start)
        print(f"| {title} | {statistics.median(times) * 1e3:.0f} |")

    with tempfile.TemporaryDirectory() as folder:
        uri, text = write_project(Path(folder), options.lines)
        broken = text.replace("acc = tl.dot(a, b, acc)", "acc = tl.do(", 1)

        def ask(method: str, marked: str, typed: str = text) -> object:
            editor.type(uri, typed)
            return editor.ask(method, uri, marked)

        assert editor.check(uri, text) == []
        print(f"{text.count(chr(10))} lines, {text.count('def matmul')} kernels with signatures\n")
        print("| After a change | CPU ms |\n|---|---|")
        measure("All errors, with types", lambda: editor.check(uri, text))
        measure("A syntax error", lambda: editor.check(uri, broken))
        measure("Completion, in a broken line", lambda: ask("completion", "tl.do|(", broken))
        measure("Definition", lambda: ask("definition", "= |grouped_tile"))
        measure("Hover on a variable", lambda: ask("hover", "|acc = tl.dot"))
        measure("Hover on a load, which runs the GPU passes", lambda: ask("hover", "a = tl.|load"))
    editor.leave()


if __name__ == "__main__":
    main()
