#!/usr/bin/env python3
"""Rewrites the table at the end of docs/choices.md from what `tritonc --list-choices` prints."""

import argparse
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADING = "\n| Choice | Values | Meaning | Default |\n|---|---|---|---|\n"


def format_row(line: str) -> str:
    name, values, text = line.split(" ", 2)
    meaning, default = (part[0].upper() + part[1:] for part in text.split(". Default: "))
    return f"| `{name}` | {values.replace(',', ', ').replace('..', ' to ')} | {meaning} | {default} |\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tritonc", type=Path, default=ROOT / "build/bin/tritonc")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/choices.md")
    options = parser.parse_args()
    listed = subprocess.check_output([options.tritonc.resolve(), "--list-choices"], text=True)
    prose = options.page.read_text().partition(HEADING)[0]
    options.page.write_text(prose + HEADING + "".join(map(format_row, listed.splitlines())))


if __name__ == "__main__":
    main()
