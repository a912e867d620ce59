"""The launches that a bundle is built from, as files. Reading them needs neither PyTorch nor Triton."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import json
import os
import uuid
from dataclasses import dataclass
from pathlib import Path

LIBRARY_NAME = "kernels.so"
# Of the records, and of what the library expects from the code that calls it.
FORMAT = 1

# For each type of a scalar: its letter in the `struct` module, and its type in C. Any float travels as a double.
_SCALARS = {
    "i1": ("?", "bool"),
    **{f"i{bits}": (letter, f"int{bits}_t") for bits, letter in zip((8, 16, 32, 64), "bhiq", strict=True)},
    **{f"u{bits}": (letter, f"uint{bits}_t") for bits, letter in zip((8, 16, 32, 64), "BHIQ", strict=True)},
}


class BundleError(Exception):
    """A bundle cannot be built, or cannot serve a launch."""


def packed_type(kind: str) -> tuple[str, str]:
    return ("Q", "void *") if kind.startswith("*") else _SCALARS.get(kind, ("d", "double"))


@dataclass(frozen=True)
class Variant:
    """All that one build of a kernel depends on."""

    kernel: str
    source: str
    """A module that has the kernel and all that it uses, so that any edit makes another variant."""
    signature: str
    types: tuple[str, ...]
    """Of the C function's arguments."""
    flags: tuple[str, ...]

    @functools.cached_property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(dataclasses.astuple(self)).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Record:
    variants: tuple[Variant, ...]
    """The first that compiles is built. In a second one, all integers that were 1 are constants, as in Triton."""
    target: str
    sizes: tuple[int, ...]
    """The integer arguments, by which an autotuned kernel finds the config of the nearest recorded launch."""

    def write(self, folder: Path) -> None:
        """Several processes may write to one folder."""
        text = json.dumps({"format": FORMAT, **dataclasses.asdict(self)}, indent=2) + "\n"
        path = folder / "launches" / f"{self.variants[0].kernel}-{hashlib.sha256(text.encode()).hexdigest()[:24]}.json"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(f".{uuid.uuid4().hex}")
            partial.write_text(text)
            os.replace(partial, path)

    @staticmethod
    def read(path: Path) -> Record:
        try:
            fields = json.loads(path.read_bytes())
            if fields["format"] != FORMAT:
                raise ValueError(f"its format is {fields['format']}, not {FORMAT}")
            variants = [
                Variant(**(each | {"types": tuple(each["types"]), "flags": tuple(each["flags"])}))
                for each in fields["variants"]
            ]
            return Record(tuple(variants), fields["target"], tuple(fields["sizes"]))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise BundleError(f"{path} is not a recorded launch: {error}") from error


def read_records(folder: Path) -> list[Record]:
    return [Record.read(path) for path in sorted((folder / "launches").glob("*.json"))]
