"""Each family writes one kind of kernel, whose result does not depend on how it is compiled."""

from collections.abc import Callable

from kernel import Kernel

from families.attention import attention, attention_backward, recurrence
from families.experts import experts
from families.expressions import expressions
from families.indices import indices
from families.lines import lines
from families.matmul import matmul
from families.rows import rows
from families.streams import streams

_PRODUCTS = (matmul, experts, attention, attention_backward, recurrence)
FAMILIES: dict[str, Callable[[Kernel], None]] = {
    family.__name__: family for family in (expressions, *_PRODUCTS, rows, lines, streams, indices)
}
