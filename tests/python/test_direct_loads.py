"""AMD's loads from global memory straight into LDS, in the emulator and through the assembler."""

from __future__ import annotations

import re

import pytest
from kernel_runs import Kernels
from product_loops import SOURCE, check_chain, check_matmul
from support import Tritonc

pytestmark = pytest.mark.parametrize("chip", ["gfx950", "gfx1250"])
DIRECT = re.compile(r"buffer_load_dwordx4 .* lds|global_load_lds_dwordx4|global_load_async_to_lds_b128")


@pytest.mark.parametrize(
    "flag", ["--num-stages=2", "--num-stages=4", "--num-warps=8", "--choice=buffers=0", "--choice=direct_loads=0"]
)
def test_a_matmul(tritonc: Tritonc, chip: str, flag: str) -> None:
    assert bool(DIRECT.search(check_matmul(Kernels(tritonc, SOURCE), chip, flag))) == ("direct_loads" not in flag)


@pytest.mark.parametrize("depth", [0, 16, 77])
def test_short_and_unaligned_sums(tritonc: Tritonc, chip: str, depth: int) -> None:
    check_matmul(Kernels(tritonc, SOURCE), chip, "--choice=direct_loads=1", depth=depth)


def test_a_product_of_a_product(tritonc: Tritonc, chip: str) -> None:
    check_chain(Kernels(tritonc, SOURCE), chip)
