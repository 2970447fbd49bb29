"""Random numbers in kernels, from Blackman and Vigna's xoroshiro128+. A seed gives Numba's numbers.

An array of states has a record for each generator, whose fields `s0` and `s1` are the generator's two words.
"""

import math
import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kopt import types
from kopt.cuda.devicearray import DeviceNDArray, device_array
from kopt.cuda.dispatcher import jit
from kopt.cuda.streams import AnyStream
from kopt.types import float32, float64, uint64

__all__ = [
    "create_xoroshiro128p_states",
    "init_xoroshiro128p_states",
    "xoroshiro128p_dtype",
    "xoroshiro128p_jump",
    "xoroshiro128p_next",
    "xoroshiro128p_normal_float32",
    "xoroshiro128p_normal_float64",
    "xoroshiro128p_type",
    "xoroshiro128p_uniform_float32",
    "xoroshiro128p_uniform_float64",
]

xoroshiro128p_dtype = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)
xoroshiro128p_type = types.Record(xoroshiro128p_dtype)

#: A row of two words for each state.
_Words: TypeAlias = NDArray[np.uint64]

# The polynomial in the generator's step that equals 2**64 steps, from its lowest coefficient up.
_JUMP = np.uint64(0xBEAC0467EBA5FACB), np.uint64(0xD86B048B86AA9922)


def create_xoroshiro128p_states(
    n: int, seed: int, subsequence_start: int = 0, stream: AnyStream = 0
) -> DeviceNDArray:
    """`n` generators, one for each thread. Each is 2**64 numbers ahead of the one before it."""
    states = device_array(n, xoroshiro128p_dtype, stream=stream)
    init_xoroshiro128p_states(states, seed, subsequence_start, stream)
    return states


def init_xoroshiro128p_states(
    states: DeviceNDArray, seed: int, subsequence_start: int = 0, stream: AnyStream = 0
) -> None:
    """Seeds an array of generators. The first is `subsequence_start` times 2**64 numbers past the seed's."""
    if states.dtype != xoroshiro128p_dtype or states.ndim != 1:
        raise TypeError("the states must be an array of xoroshiro128p_dtype, with one dimension")
    if (skip := operator.index(subsequence_start)) < 0:
        raise ValueError(f"subsequence_start cannot be negative, as {skip} is")
    # A jump is linear in a state's bits, so its matrix can be squared to jump twice as far.
    basis = np.packbits(np.eye(128, dtype=bool), axis=1, bitorder="little").view(np.uint64)
    powers = [np.stack(_jumped(basis[:, 0], basis[:, 1], _step.py_func), axis=1)]
    while 1 << len(powers) < max(len(states), skip + 1):
        powers.append(_times(powers[-1], powers[-1]))
    words = np.full((1, 2), _splitmix64(int(seed)), np.uint64)
    for bit, matrix in enumerate(powers):
        words = _times(matrix, words) if skip >> bit & 1 else words
    for matrix in powers:
        words = np.concatenate([words, _times(matrix, words[: max(len(states) - len(words), 0)])])
    states.copy_to_device(words[: len(states)].view(xoroshiro128p_dtype)[:, 0], stream)


@jit(device=True)
def xoroshiro128p_next(states: Any, index: Any) -> Any:
    """The next 64 bits."""
    words: Any = _load(states, index)
    _store(states, index, _step(*words))
    return words[0] + words[1]


@jit(device=True)
def xoroshiro128p_jump(states: Any, index: Any) -> None:
    """Skips 2**64 numbers."""
    _store(states, index, _jump(*_load(states, index), _step))


@jit(device=True)
def xoroshiro128p_uniform_float64(states: Any, index: Any) -> Any:
    """A multiple of 2**-53 from 0 up to 1, which is left out."""
    return (xoroshiro128p_next(states, index) >> 11) * 2.0**-53


@jit(device=True)
def xoroshiro128p_uniform_float32(states: Any, index: Any) -> Any:
    """The same, rounded; once in 2**25 times, to 1."""
    return float32(xoroshiro128p_uniform_float64(states, index))


@jit(device=True)
def xoroshiro128p_normal_float32(states: Any, index: Any) -> Any:
    """A number with mean 0 and variance 1, made from two uniform ones."""
    return _box_muller(states, index, float32)


@jit(device=True)
def xoroshiro128p_normal_float64(states: Any, index: Any) -> Any:
    """The same as a float64. As in Numba, the uniform numbers and the logarithm are still float32."""
    return _box_muller(states, index, float64)


@jit(device=True)
def _box_muller(states: Any, index: Any, real: Any) -> Any:
    radius = math.sqrt(real(-2) * math.log(xoroshiro128p_uniform_float32(states, index)))
    return radius * math.cos(real(math.tau) * xoroshiro128p_uniform_float32(states, index))


@jit(device=True)
def _load(states: Any, index: Any) -> Any:
    state = states[int(index)]
    return state["s0"], state["s1"]


@jit(device=True)
def _store(states: Any, index: Any, words: Any) -> None:
    state = states[int(index)]
    state["s0"] = words[0]
    state["s1"] = words[1]


@jit(device=True)
def _step(low: Any, high: Any) -> Any:
    high = high ^ low
    return (low << 55 | low >> 9) ^ high ^ high << 14, high << 36 | high >> 28


def _jumped(low: Any, high: Any, step: Any) -> Any:
    """It runs on the device for one state, and on the host for arrays of them."""
    total = low ^ low, high ^ high
    for word in _JUMP:
        for bit in range(64):
            if word >> uint64(bit) & uint64(1):
                total = total[0] ^ low, total[1] ^ high
            low, high = step(low, high)
    return total


_jump = jit(_jumped, device=True)


def _splitmix64(seed: int) -> int:
    bits = (seed + 0x9E3779B97F4A7C15) % 2**64
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        bits = (bits ^ bits >> shift) * factor % 2**64
    return bits


def _times(matrix: _Words, words: _Words) -> _Words:
    """Applies the linear map whose rows are the images of a state's bits, a byte at a time."""
    tables = np.zeros((16, 1, 2), np.uint64)
    for bit in range(8):
        tables = np.concatenate([tables, tables ^ matrix[bit::8, None]], axis=1)
    result = np.zeros_like(words)
    for table, column in zip(tables, words.view(np.uint8).T, strict=True):
        result ^= table.take(column, axis=0)
    return result
