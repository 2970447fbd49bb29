"""Branches, loops, functions and tuples."""

import enum
import math
import operator
from collections import namedtuple

import numpy as np
import pytest

from kopt import FaultError, cuda, types

LIMITS = (3, (4.5, 6))
Point = namedtuple("Point", "x y")


class Colour(enum.IntEnum):
    RED = 1
    BLUE = 4


def test_branches(as_in_python, pairs):
    def f(a, b):
        x = 0
        if a < b:
            x = 1
        elif a == b:
            return -1
        elif not b:
            x += 2
            if a > 1:
                return 10 * x
        else:
            pass
        return x + (a if a > 0 else b)

    as_in_python(f, *pairs(range(-2, 4)))


def test_boolean_operators_give_an_operand(as_in_python, pairs):
    def f(a, b):
        return (
            a and b,
            a or b,
            (a and b) or 7,
            not (a or b),
            -1 < a <= b < 2,
            a != b != 1,
            a in (0, 2),
            b not in [1],
        )

    as_in_python(f, *pairs(range(-1, 3)))


def test_a_skipped_operand_does_not_run():
    @cuda.jit(check=True)
    def k(a, out):
        i = cuda.grid(1)
        out[i] = (i < len(a) and a[i] > 0) + (a[i] if i < len(a) else 9) + (i >= len(a) or a[i] < 0)

    out = np.zeros(3, int)
    k[1, 3](np.array([5]), out)
    assert out.tolist() == [6, 10, 10]


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_ranges(as_in_python, dtype):
    def f(start, stop, step):
        digest, i, span = 0, -99, range(start, stop, step)
        for i in span:
            digest = (digest * 31 + i % 5) % 1000003
        for j in range(stop, start, -2):
            digest += j // 2
        return digest, i, len(span), 2 in span

    bounds = np.meshgrid([-5, 0, 4], [-6, 0, 9], [-3, -1, 1, 2])
    as_in_python(f, *[dtype(each.ravel()) for each in bounds])


def test_changing_a_loops_variables_does_not_change_its_rounds(as_in_python):
    def f(n):
        total = 0
        for i in range(n):
            n -= 1
            i *= 2
            total += i
        return total, n

    as_in_python(f, range(5))


def test_break_continue_and_else(as_in_python):
    def f(n):
        total = 0
        for i in range(n):
            if i % 3 == 0:
                total += 1000
                continue
            j = 0
            while j < i:
                j += 1
                if j == 2:
                    if i > 3:
                        continue
                    total -= 1
                if j * i > 20:
                    break
                total += j
            else:
                total += 100
                continue
            if i > 6:
                break
        else:
            total = -total
        return total

    as_in_python(f, range(12))


def test_endless_loops_and_returns_from_them(as_in_python):
    def f(n):
        steps = 0
        while True:
            if n == 1:
                return steps
            n = 3 * n + 1 if n % 2 else n // 2
            steps += 1

    def g(n):
        while (half := n // 2) > 2:
            n = half
        for i in range(2, n):
            if n % i == 0:
                return i, half
        return n, half

    as_in_python(f, range(1, 30))
    as_in_python(g, range(30))


def test_what_a_condition_says_of_a_sign_holds_only_under_it(as_in_python, pairs):
    def f(a, b):
        total = (a - 1) % 3 if a > 0 else (a + 1) // 2
        if 0 <= a < 3 or b > 0:
            total += 10 * (a // 2) + b % 4
        if not (a < 0 or b < 0):
            total += a // 2 + b % 3
        else:
            total += 100 * (a // 2) + b % 3
        while b >= 0:
            b -= 2
            total += b % 5
        for _ in range(2):
            if a < 0:
                break
            total += a % 2
            a -= 2
        return total, a // 2, b // 2

    as_in_python(f, *pairs(range(-4, 5)))


def test_tuples(as_in_python, pairs):
    def f(a, b):
        a, b = b, a
        (c, d), e = pair = (a, b + 1), a * 0.5
        longer = (*pair[0], 7) + (a,)  # noqa: RUF005
        total = 0
        for index, (x, y) in enumerate(zip(longer, longer[::-1]), 1):  # noqa: B905
            total += index * x * y
        return c, d, e, longer[-1], longer[a], len(longer), total, (a, b) < (b, a), sum(longer), max(longer)

    as_in_python(f, *pairs(range(-2, 3)))


def test_named_tuples_enums_globals_and_closures(as_in_python):
    scale, mode, m = 3, "sum", math

    def f(a):
        p = Point(a, y=LIMITS[1][0])
        if mode == "sum":
            a += p.x + p.y
        if mode != "sum":
            a = (a, a)
        return a * scale + LIMITS[0], p.x == Colour.RED, Colour.BLUE + p[0], Colour.BLUE.value, m.floor(m.pi)

    as_in_python(f, range(3))


def test_a_member_of_a_plain_enum_equals_only_itself(as_in_python):
    Side, Turn = enum.Enum("Side", "LEFT RIGHT"), enum.Enum("Turn", "LEFT RIGHT")

    def f(a):
        side = Side.LEFT if a else Side.RIGHT
        own = side == Side.LEFT, side is Side.RIGHT, side in (Turn.RIGHT, Side.LEFT), side.value
        return (*own, side == 1, side != Turn.LEFT, side is Turn.LEFT, side == Colour.RED)

    as_in_python(f, range(2))


def test_a_member_of_an_int_enum_is_only_itself(as_in_python):
    Shade = enum.IntEnum("Shade", "RED GREEN")

    def f(a):
        colour = Colour.RED if a else Colour.BLUE
        found = Shade.RED if a > 1 else None
        last = False
        for _, each in enumerate((Colour.BLUE, Colour.RED)):
            last = each is colour
        same = colour is Colour.RED, colour is Shade.RED, found is Shade.RED, found is Colour.RED, last
        return (*same, colour == Shade.RED, colour + 1, sum((colour, Shade.GREEN)), colour if a else 7)

    as_in_python(f, range(3))


def test_members_of_mixed_enums_as_arguments():
    Shade = enum.IntEnum("Shade", "RED GREEN")
    Word, Reply = enum.StrEnum("Word", "YES NO"), enum.StrEnum("Reply", "YES")

    @cuda.jit
    def compare(out, a, b):
        out[0], out[1] = a == b, a is b

    pairs = (Colour.RED, Shade.RED), (Shade.RED, Shade.RED), (Word.YES, Word.NO), (Word.YES, Reply.YES)
    for a, b in pairs:
        compare[1, 1](out := np.zeros(2, bool), a, b)
        assert out.tolist() == [a == b, a is b]


def test_tuples_of_different_strings_have_different_types():
    @cuda.jit(device=True)
    def starts_with_a(words):
        return words[0] == "a"

    @cuda.jit
    def f(out, words):
        out[0], out[1], out[2] = starts_with_a(("a", 1)), starts_with_a(("b", 1)), words[0] == "a"

    for word in "ab":
        f[1, 1](out := np.zeros(3, bool), (word, 1))
        assert out.tolist() == [True, False, word == "a"]


def test_a_member_of_an_int_enum_serves_as_its_number():
    @cuda.jit("int32(int32)", device=True)
    def twice(x):
        return 2 * x

    @cuda.jit("void(int64[:, :], int32)")
    def f(out, n):
        cells = cuda.local.array((Colour.BLUE, 2), dtype=np.int64)
        cells[Colour.RED, 0] = twice(Colour.BLUE)
        out[0, Colour.RED] = cells[1, 0] + n + len(range(Colour.BLUE))

    f[1, 1](out := np.zeros((1, 2), np.int64), Colour.RED)
    assert out.tolist() == [[0, 13]]


def test_the_else_of_a_loop_whose_test_branches(as_in_python):
    def f(n):
        while 0 < n < 3 + (0 < n < 9):
            n += 1
            if n == 3:
                break
        else:
            n += 100
        return n

    def raises_if_it_ends(n):
        while 0 < n < 9:
            n += 1
            if n == 5:
                break
        else:
            raise ValueError
        return n

    as_in_python(f, range(-1, 6))
    as_in_python(raises_if_it_ends, range(1, 5))


def test_keywords_defaults_and_none(each):
    @cuda.jit(device=True)
    def scaled(x, factor=2, *, offset=None):
        if offset is None:
            return x * factor
        return x * factor + offset

    @cuda.jit(device=True)
    def positive(x):
        if x > 0:
            return x

    def f(x):
        found = positive(x)
        return scaled(x), scaled(x, 3), scaled(offset=0.5, x=x), -1 if found is None else found + 1

    assert np.array(each(f, [0, 4])).T.tolist() == [[0, 0, 0.5, -1], [8, 12, 8.5, 5]]


def test_a_kernels_defaults():
    @cuda.jit
    def k(out, value=2.5, shape=(1, 2)):
        out[0] = out[0] * value + shape[1]

    out = np.ones(1, np.float32)
    k[1, 1](out)
    k[1, 1](out, 2)
    assert out[0] == 11


def test_inner_functions_see_variables_as_they_are_at_the_call(as_in_python):
    def f(a):
        def shifted(x):
            return x + a

        first = shifted(1)
        a *= 2
        return first, shifted(1), (lambda x: x * a)(3)

    as_in_python(f, range(3))


def test_an_iterator_in_a_variable_serves_one_loop(as_in_python):
    def f(a):
        total = 0
        for n in range(3):
            pairs = zip(range(a), range(n, 9))  # noqa: B905
            for x, y in pairs:
                total += x * y
        return total

    as_in_python(f, range(4))


def test_equality_with_none_repeated_tuples_and_characters(as_in_python):
    def f(a):
        maybe = a if a else None
        return maybe == None, a != None, (2 * (a, 7))[a], len((0,) * -1), a + ord("A")  # noqa: E711

    as_in_python(f, range(3))


def test_equality_of_values_that_may_be_none(as_in_python, pairs):
    def f(a, b):
        x, y = a if a >= 0 else None, b / 1 if b >= 0 else None
        return x == y, x != y, x == b, a != y, (x, 1) == (y, 1), x in (None, 1), operator.ne(x, b)

    as_in_python(f, *pairs([-1, 0, 1]))


def test_the_last_item_starts_as_none(as_in_python):
    def f(a):
        runs, last = 0, None
        for item in (0, a, 1):
            runs += item != last
            last = item
        return runs

    as_in_python(f, range(3))


def test_a_loop_over_an_empty_tuple(as_in_python):
    def f(a):
        for item in ():
            a += item
        else:
            a += 10
        for at, (_, item) in enumerate(zip(range(a), ())):  # noqa: B905
            a += at * item
        return a

    as_in_python(f, [1])


def test_a_named_tuples_defaults(as_in_python):
    Box = namedtuple("Box", "x y z", defaults=(2, 0.5))
    as_in_python(lambda a: (*Box(a), *Box(a, 7), *Box(z=a, x=1)), [3])


def test_an_assertions_message_is_evaluated_only_on_failure():
    @cuda.jit(check=True)
    def k(x, i):
        assert i >= x.size or x[i] == 0, x[i]
        assert i, cuda.atomic.add(x, 0, 1)

    x = np.array([0, 7])
    k[1, 1](x, 5)
    assert x.tolist() == [0, 7]
    with pytest.raises(FaultError, match="AssertionError: 7"):
        k[1, 1](x, 1)


def test_functions_as_arguments_and_other_compilers_functions(each):
    class Njit:
        py_func = staticmethod(lambda x: x + 1)

    @cuda.jit(device=True, inline="always")
    def twice(function, x):
        return function(function(x))

    increment = Njit()
    assert np.ravel(each(lambda x: (twice(increment, x), twice(math.sqrt, x)), [16])).tolist() == [18, 2]


def test_recursion(each):
    @cuda.jit(device=True)
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    @cuda.jit(device=True)
    def halves(n):
        if n > 0:
            return halves(n - 1) + 0.5
        return 0

    @cuda.jit(device=True)
    def is_even(n):
        if n == 0:
            return True
        return is_odd(n - 1)

    @cuda.jit(device=True)
    def is_odd(n):
        return n != 0 and is_even(n - 1)

    results = each(lambda n: (fibonacci(n), halves(n), is_even(n)), [0, 1, 6])
    assert np.array(results).tolist() == [[0, 1, 8], [0, 0.5, 3], [1, 0, 1]]


def test_annotations_are_ignored(as_in_python):
    def f(a: types.float32) -> None:
        """A docstring is no string operation."""
        b: str = a + 1
        del a
        return b

    as_in_python(f, [2**40 + 1])


@pytest.mark.parametrize(
    ("case", "line", "message"),
    [
        (0, 3, "AssertionError: not zero"),
        (1, 5, "ValueError: bad { }, 1"),
        (2, 7, "KeyError"),
        (3, 8, "IndexError: tuple index"),
    ],
)
def test_a_failure_reaches_the_host_with_its_line(case, line, message):
    @cuda.jit
    def k(a):
        case = a[0]
        assert case, "not zero"
        if case == 1:
            raise ValueError("bad {}", case)
        if case == 2:
            raise KeyError
        a[0] = (1, 2)[case]

    with pytest.raises(FaultError) as caught:
        k[1, 1](np.array([case]))
    assert message in str(caught.value)
    assert f"test_control.py:{k.py_func.__code__.co_firstlineno + line}:" in str(caught.value)


def test_chained_comparisons_before_the_end_are_one_branch():
    def k(a, x, y):
        if 0 < x < a.shape[1] - 1 and 0 < y < a.shape[0] - 1:
            a[y, x] = 1

    (text,) = cuda.jit("void(float32[:, ::1], int64, int64)")(k).inspect_mlir().values()
    assert text.count("scf.if") == 1
