"""Ranges and slices at the ends of their types, and steps of 0."""

import itertools

import numpy as np
import pytest

from kopt import FaultError, cuda, types

LEAST, MOST = -(2**63), 2**63 - 1
TYPES = ["i4 i4 i4", "u4 u4 i4", *map(" ".join, itertools.product(["i8", "u8"], repeat=3))]


def edges(dtype):
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    near = {low, low + 1, low // 2, -3, -1, 0, 1, 3, high // 2, high // 2 + 1, high - 5, high}
    return sorted(each for each in near if each >= low)


def columns(names, keep=lambda span: True):
    """The start, the stop and the step of ranges between the edges of three types."""
    rows = [row for row in itertools.product(*map(edges, names.split())) if row[2] and keep(range(*row))]
    return [
        np.array(column, name) for column, name in zip(zip(*rows, strict=True), names.split(), strict=True)
    ]


@pytest.mark.parametrize("names", TYPES)
def test_a_loop_runs_to_its_end(as_in_python, names):
    def f(start, stop, step):
        count = digest = 0
        for i in range(start, stop, step):
            count += 1
            digest = (digest * 31 + (i & 0xFFFF) + (i >> 48 & 0xFFFF)) % 1000003
        return count, digest, len(range(start, stop, step))

    as_in_python(f, *columns(names, lambda span: not span[20:]))


@pytest.mark.parametrize("names", TYPES)
def test_a_loop_that_may_be_left(as_in_python, names):
    def f(start, stop, step):
        count = digest = pairs = 0
        for i in range(start, stop, step):
            count += 1
            digest = (digest * 31 + (i & 0xFFFF) + (i >> 48 & 0xFFFF)) % 1000003
            if count == 9:
                break
        for at, (i, _) in enumerate(zip(range(start, stop, step), range(7))):  # noqa: B905
            pairs += at + (i & 0xFF)
        return count, digest, pairs

    as_in_python(f, *columns(names))


@pytest.mark.parametrize("step", [3, 2**62, MOST, 2**63, -1, -3, -MOST, LEAST])
def test_a_constant_step(as_in_python, pairs, step):
    def f(start, stop):
        count = 0
        for _ in range(start, stop, step):
            for _ in range(2):
                if count == 9:
                    return -1
            count += 1
        for i in range(start, stop, step):
            count += 100 + (i & 7)
        return count

    as_in_python(f, *pairs(edges("i8")))


def test_a_step_forwards_to_an_unsigned_stop(as_in_python, pairs):
    def f(start, stop):
        count = last = 0
        for i in range(max(start, 0), stop, 2**62 - 1):
            count, last = count + 1, i >> 48 & 0xFFFF
        return count, last

    as_in_python(f, *pairs(np.array(edges("i8")), np.array(edges("u8"), "u8")))


@pytest.mark.parametrize("names", TYPES)
def test_length_and_membership(as_in_python, names):
    as_in_python(lambda a, b, c: len(range(a, b, c)), *columns(names, lambda span: not span[MOST:]))
    bounds = [column[:, None] for column in columns(names)]
    for dtype in ("i8", "u8"):
        rows = map(np.ravel, np.broadcast_arrays(*bounds, np.array(edges(dtype), dtype)))
        as_in_python(lambda a, b, c, x: x in range(a, b, c), *rows)


@pytest.mark.parametrize("names", ["i8 i8 i8", "u8 u8 u8", "u8 i8 i4", "i4 u8 i8"])
def test_a_slice(as_in_python, names):
    digits = np.arange(1, 6)

    def f(start, stop, step):
        digest = 0
        for view in (digits[start:stop:step], digits[::2][start::step], digits[:stop:step], digits[::MOST]):
            digest = 10 * digest + len(view)
            for x in view:
                digest = (10 * digest + x) % 1000003
        return digest

    as_in_python(f, *columns(names), check=True)


@cuda.jit(device=True)
def second(pair):
    _, item = pair
    return item


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a, n: len(range(0, 5, n)), r"ValueError: range\(\) arg 3 must not be zero"),
        (lambda a, n: len(a[::n]), "ValueError: slice step cannot be zero"),
        (lambda a, n: len(range(n - 1, MOST)), "OverflowError: the length"),
        (lambda a, n: second(range(np.int32(2**31 - 1), np.uint64(n + 2**31 + 1))), "OverflowError: an item"),
    ],
)
def test_a_fault(function, message):
    function = cuda.jit(function, device=True)

    @cuda.jit
    def k(a, n):
        a[0] = function(a, n)

    with pytest.raises(FaultError, match=message):
        k[1, 1](np.zeros(1), 0)


def test_an_export_traps_on_a_step_of_0():
    assert "trap;" in cuda.compile(lambda n: len(range(0, 5, n)), (types.int64,))[0]


def test_an_ordinary_loop_is_neither_tested_nor_counted():
    @cuda.jit
    def k(a, n):
        for i in range(cuda.grid(1), n, 4 * cuda.blockDim.x * cuda.gridDim.x):
            for j in range(cuda.threadIdx.x, len(a), cuda.gridsize(1)):
                if a[j]:
                    break
                a[i] += 1
        for i in range(n, 0, -2):
            a[i] = 0

    text = k.inspect_mlir((types.float32[::1], types.int64))
    assert text.count("scf.for") == 2
    assert "assert" not in text and "div" not in text
