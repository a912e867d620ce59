"""SageAttention, whose scores are products of int8 tiles."""

from inputs import FP16, normal


def attention(shape: tuple[int, int, int, int], causal: bool) -> object:
    from sageattention import sageattn

    return sageattn(*(normal(*shape, dtype=FP16) for _ in range(3)), is_causal=causal)
