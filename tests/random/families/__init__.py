"""Each family writes one kind of kernel, whose result does not depend on how it is compiled."""

from collections.abc import Callable

from kernel import Kernel

from families.aliases import aliases
from families.attention import attention, attention_backward, recurrence
from families.experts import experts
from families.expressions import expressions
from families.gathers import gathers
from families.handovers import flags, grid_barriers, locks, tickets
from families.indices import indices
from families.lines import lines
from families.matmul import matmul
from families.packs import packs
from families.pairs import pairs
from families.rows import rows
from families.scaled import scaled
from families.streams import streams

_PRODUCTS = (matmul, experts, attention, attention_backward, recurrence, scaled, gathers, pairs)
_HANDOVERS = (locks, flags, tickets, grid_barriers)
FAMILIES: dict[str, Callable[[Kernel], None]] = {
    family.__name__: family
    for family in (expressions, *_PRODUCTS, rows, lines, streams, indices, *_HANDOVERS, aliases, packs)
}
