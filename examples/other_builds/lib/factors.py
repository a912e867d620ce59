import triton.language as tl

FACTOR = tl.constexpr(3)
