"""Writes starting inputs for the fuzz targets: DIR/source, DIR/source.dict, DIR/npy and DIR/npy.dict."""

from __future__ import annotations

import keyword
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
KERNEL = "@triton.jit\ndef k(p, n):\n    i = tl.arange(0, 16)\n    f = tl.load(p + i)\n    m = f[:, None] * f\n"


def list_sources() -> Iterator[str]:
    """One short text for each conformance kernel and for each tested message."""
    for path in sorted(ROOT.glob("tests/conformance/*.tri")):
        yield from re.split(r"(?m)^(?=@triton\.jit)", path.read_text())
    for path in sorted(ROOT.glob("tests/python/diagnostics/*.txt")):
        for case in re.split(r"(?m)^> .*\n", path.read_text()):
            module, _, body = case.rpartition("---\n")
            yield module + KERNEL + textwrap.indent(body, "    ")


def list_words() -> Iterator[str]:
    yield from keyword.kwlist
    for path in ROOT.glob("src/Frontend/Prelude/*.tri"):
        yield from re.findall(r"(?:def|class) ([a-zA-Z]\w+|__\w+)", path.read_text())
    for path in ROOT.glob("src/Frontend/Builtins/*.cpp"):
        yield from re.findall(r'\{"([a-z]\w+)",', path.read_text())


def write_dictionary(path: Path, words: Iterable[str]) -> None:
    path.write_text("".join(f'"{word}"\n' for word in sorted(set(words))))


def main(folder: Path) -> None:
    for name in ("source", "npy"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(list_sources()):
        (folder / "source" / str(number)).write_text(text)
    write_dictionary(folder / "source.dict", list_words())
    for dtype in ("bool", "int8", "uint16", "float32", "float64"):
        for shape in ((), (3,), (2, 3), (2, 0, 1)):
            np.save(folder / "npy" / f"{dtype}-{len(shape)}", np.ones(shape, dtype, order="F"))
    write_dictionary(folder / "npy.dict", ["descr", "fortran_order", "shape", "True", "<f4", "|V2", str(2**64 - 1)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
