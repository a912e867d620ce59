"""NumPy building blocks for the cases' references."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from run import Array

erf = np.vectorize(math.erf)


def put(array: Array, index: Any, values: Any) -> Array:
    """A copy of `array` with `array[index] = values`."""
    result = array.copy()
    result[index] = values
    return result


def scatter(operation: np.ufunc, array: Array, index: Any, values: Any) -> Array:
    """A copy of `array` with the values combined in, repeated indices included."""
    result = array.copy()
    operation.at(result, index, values)
    return result


def padded(array: Array, *shape: int, fill: float = 0) -> Array:
    """`array` in the leading corner of a larger one."""
    return put(np.full(shape, fill, array.dtype), tuple(slice(n) for n in array.shape), array)


def trunc_div(x: Any, y: Any) -> Any:
    """Integer division that rounds toward zero, as Triton's // does on run-time values."""
    return (x - np.fmod(x, y)) // y


def sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def logsumexp(x: Array, axis: int = -1) -> Array:
    return np.asarray(np.logaddexp.reduce(x, axis))


def softmax(x: Array, axis: int = -1) -> Array:
    return np.asarray(np.exp(x - np.expand_dims(logsumexp(x, axis), axis)))


def recurrence(a: Array, b: Array) -> Array:
    """h[t] = a[t] * h[t - 1] + b[t] along the first axis, from h[-1] = 0."""
    h = b.copy()
    for t in range(1, len(h)):
        h[t] += a[t] * h[t - 1]
    return h


def unpack_e2m1(packed: Array) -> Array:
    """Two 4-bit floats per byte along the last axis, low half first."""
    values = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    codes = np.stack([packed & 15, packed >> 4], -1).reshape(*packed.shape[:-1], -1)
    return np.concatenate([values, -values])[codes]


def block_scales(e8m0: Array) -> Array:
    """One power-of-two scale per 32 elements of the last axis, spread over them."""
    return np.repeat(2.0 ** (e8m0.astype(int) - 127), 32, -1)


def philox(seed: int, offsets: Any, rounds: int = 10) -> list[Array]:
    """The four words of Philox4x32 (Salmon et al., 2011) for 64-bit counters."""
    low = 0xFFFFFFFF
    counter = np.asarray(offsets).astype(np.uint64)
    words = [counter & low, counter >> 32, counter * 0, counter * 0]
    for step in range(rounds):
        key0, key1 = (seed + step * 0x9E3779B9) & low, ((seed >> 32) + step * 0xBB67AE85) & low
        p, q = words[0] * 0xD2511F53, words[2] * 0xCD9E8D57
        words = [(q >> 32) ^ words[1] ^ key0, q & low, (p >> 32) ^ words[3] ^ key1, p & low]
    return [word.astype(np.uint32) for word in words]


def to_uniform(word: Array) -> Array:
    """Triton's mapping of 32 random bits to [0, 1)."""
    signed = word.view(np.int32)
    return (np.where(signed < 0, ~signed, signed).astype(np.float32) * np.float32(4.6566127342e-10)).astype(np.float64)


def rand(seed: int, offsets: Any) -> Array:
    return to_uniform(philox(seed, offsets)[0])


def box_muller(word1: Array, word2: Array) -> list[Array]:
    radius = np.sqrt(-2 * np.log(np.maximum(to_uniform(word1), 1e-7)))
    angle = 2 * np.pi * to_uniform(word2)
    return [radius * np.cos(angle), radius * np.sin(angle)]
