#!/usr/bin/env python3
"""Runs every kernel of the suite once at a small size and checks it: a job for compute-sanitizer."""

from __future__ import annotations

import argparse
import dataclasses
import sys
from pathlib import Path

from families import attention, elementwise, products, reductions
from families.tensors import BF16, FP16, FP32
from harness.measure import Bench, relative_error
from harness.tritonc_compiler import TritoncCompiler
from run import isolated, precompile, requests_of

KERNELS = Path(__file__).resolve().parent / "kernels"
CASES = [
    elementwise.vector_add(5000, FP32),
    elementwise.swiglu(5, 1040, BF16),
    elementwise.rope(16, 32, 128, BF16),
    elementwise.dropout(5008, BF16),
    elementwise.transpose(208, 144, FP16),
    reductions.softmax(8, 1000, FP32),
    reductions.layernorm_forward(8, 768, BF16),
    reductions.layernorm_backward(8, 4096, FP16),
    reductions.rmsnorm_residual(8, 5120, BF16),
    reductions.cross_entropy(4, 9008, BF16),
    reductions.cumsum(4, 3008),
    products.matmul(16, 144, 400, FP16),
    products.matmul(1040, 272, 336, FP16, epilogue=True),
    products.matmul_descriptor(400, BF16),
    products.matmul_fp8(400),
    products.matmul_w4a16(16, 96, 512, BF16),
    products.matmul_w4a16(144, 144, 512, BF16),
    products.conv2d(2, 12, 64, 144, 1, FP16),
    attention.attention_forward((1, 2, 384, 128), True, BF16),
    attention.attention_backward((1, 2, 256, 64), True, BF16),
    attention.paged_decode("short", [300, 17], 4, BF16),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tritonc", type=Path)
    parser.add_argument("--compile-only", action="store_true", help="fill the cache on all cores first")
    options = parser.parse_args()
    compiler = TritoncCompiler(options.tritonc)
    if options.compile_only:
        [bound] = isolated([lambda: {"requests": requests_of(CASES, KERNELS)}], timeout=60)
        first = {(case.name, str(launch.configs[0])) for case in CASES for launch in case.launches}
        requests = [request for (name, _, config), request in bound["requests"].items() if (name, config) in first]
        return int(not precompile([compiler], requests))

    wrong = 0
    for case in CASES:
        bench = Bench(dataclasses.replace(case, bytes=None), KERNELS)
        outputs = bench.compiled(compiler, [launch.configs[0] for launch in case.launches])(bench.sets[0])()
        error = max(relative_error(value, bench.expected[name]) for name, value in outputs.items())
        if error > case.tolerance:
            wrong += 1
            print(f"{case.name}: error {error:.1e} is over {case.tolerance:.0e}")
    print(f"{len(CASES) - wrong} of {len(CASES)} cases are right")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
