#!/usr/bin/env python3
"""Turns the output of `run.py --tritonc --output` into a bar chart of speeds against Triton, and a table."""

from __future__ import annotations

import argparse
import json
import re
from html import escape
from pathlib import Path
from statistics import geometric_mean
from typing import Any

Result = dict[str, Any]

# A case belongs to the first group that matches its name.
GROUPS = {
    "Matmul, int4 weights": "matmul_w4a16",
    "Convolution": "conv2d",
    "Attention forward, head 128": "attention_forward.*x128$",
    "Attention forward, head 64": "attention_forward",
    "Attention backward": "attention_backward",
    "Matmul, fp8": "matmul_fp8",
    "Matmul, fp16 and bf16": "matmul",
    "Paged decoding": "paged_decode",
    "Elementwise and row-wise": "",
}
WIDTH, ROW, LEFT, TOP, RIGHT = 720, 28, 230, 44, 50


def speeds(cases: dict[str, Result]) -> list[tuple[str, float]]:
    ratios: dict[str, list[float]] = {}
    for name, case in cases.items():
        group = next(title for title, pattern in GROUPS.items() if re.match(pattern, name))
        ratios.setdefault(group, []).append(case["compilers"]["tritonc"]["vs_triton"])
    means = [(f"{title} ({len(values)})", geometric_mean(values)) for title, values in ratios.items()]
    return sorted(means, key=lambda mean: -mean[1])


def bar_chart(title: str, bars: list[tuple[str, float]]) -> str:
    """An SVG image of labelled speeds, with a line at Triton's."""
    height = TOP + ROW * len(bars) + 28
    unit = (WIDTH - LEFT - RIGHT) / max(1.0, *(speed for _, speed in bars))
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        f'<text x="12" y="24" font-weight="bold">{escape(title, quote=False)}</text>',
    ]
    for row, (label, speed) in enumerate(bars):
        y = TOP + ROW * row
        lines += [
            f'<text x="{LEFT - 8}" y="{y + 15}" text-anchor="end">{escape(label, quote=False)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{speed * unit:.1f}" height="20" fill="#2b6cb0"/>',
            f'<text x="{LEFT + max(speed, 1) * unit + 6:.1f}" y="{y + 15}">{speed:.2f}</text>',
        ]
    x = f"{LEFT + unit:.1f}"
    lines += [
        f'<line x1="{x}" x2="{x}" y1="{TOP - 6}" y2="{height - 26}" stroke="black" stroke-dasharray="4 3"/>',
        f'<text x="{x}" y="{height - 10}" text-anchor="middle">Triton</text>',
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def table(cases: dict[str, Result]) -> str:
    lines = ["| Case | Rate | Triton | Library | Copy |", "|---|---|---|---|---|"]
    for name, case in cases.items():
        entry = case["compilers"]["tritonc"]
        rate = f"{entry['gb_per_s']:.0f} GB/s" if case["bytes"] else f"{entry['tflop_per_s']:.0f} TFLOP/s"
        ratios = [f"{entry[key]:.2f}" if key in entry else "" for key in ("vs_triton", "vs_library", "vs_copy")]
        lines.append(f"| {' | '.join([name, rate, *ratios])} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--svg", type=Path, help="write the chart here")
    options = parser.parse_args()
    results = json.loads(options.results.read_text())
    if options.svg:
        title = f"Speed over Triton's, same source, {results['machine']['gpu']} (geometric mean of the cases)"
        options.svg.write_text(bar_chart(title, speeds(results["cases"])))
    print(table(results["cases"]))


if __name__ == "__main__":
    main()
