"""What cannot be compiled is an error that shows its line, and a literal that costs speed is a warning."""

import importlib.util
import textwrap
import warnings

import numpy as np
import pytest

from kopt import cuda, types

PRELUDE = """\
import math, numpy as np
from kopt import cuda, types
ITEMS, TABLE, DAY, WIDE = [1], np.zeros(3), np.datetime64("2020-01-01"), 1 << 64
RECORDS = np.zeros(3, [("x", "f4")])
MASKED = np.ma.masked_array([1, 2], [True, False])
class Settings: size = property(lambda self: {}["size"])
SETTINGS = Settings()
def plain(x): return x
homeless = eval('lambda x: x', {})
@cuda.jit(device=True)
def endless(x): return endless(x)
@cuda.jit(device=True)
def growing(x): return growing((x,))
@cuda.jit
def k(a, n):
"""

# A body, whose line at fault is its last unless one is marked, and words of the message.
REFUSED = {
    "x = {1: 2}": "a dict is not",
    "x = {1}": "a set is not",
    "print(f'{n}')": "an f-string",
    "x = 'a' * n": "string operations",
    "x = 'a'.upper()": "string operations",
    "x = 'ab'[n]": "string operations",
    "x = len('ab')": "string operations",
    "x = str(n)": "calling 'str'",
    "x, *y = 1, 2": "a starred target",
    "try: a[0] = 1  # here\nfinally: a[1] = 1": "'try'",
    "with a: pass": "'with'",
    "yield 1": "'yield'",
    "import os": "'import'",
    "class C: pass": "a class",
    "global g\ng = 1": "assigning to a global",
    "def f():\n  nonlocal n\n  n = 1  # here\nf()": "'nonlocal'",
    "raise": "a bare 'raise'",
    "raise n": "an exception's class",
    "a[0] = a @ a": "'@'",
    "x = np.linalg.norm(a)": "calling 'norm'",
    "x = a.sum(axis=0)": "wrong arguments",
    "x = a[a]": "an index must be an integer",
    "x = a[0.5]": "an index must be an integer, not float64",
    "x = a[0, 0]": "too many indices",
    "x = a[None]": "a new axis",
    "x = a[::0]": "slice step cannot be zero",
    "x = range(0, n, 0)": "range() arg 3 must not be zero",
    "x = n[0]": "int64 cannot be subscripted",
    "x = ITEMS[0]": "list cannot be subscripted",
    "x = (1, 2)[2]": "outside a tuple",
    "x = (1, a)[n]": "no one type",
    "x = 1, 2\nx[0] = 1": "a tuple cannot be changed",
    "x, y = 1, 2, 3": "cannot unpack 3 values into 2",
    "TABLE[0] = 1": "read-only",
    "cuda.atomic.add(TABLE, 0, 1)": "read-only",
    "x = RECORDS[0]['y']": "no field 'y', but x",
    "x = MASKED[0]": "a masked array",
    "x = SETTINGS.size": "raised KeyError",
    "print('\\ud800')": "a surrogate",
    "assert n, '\\udc80'": "a surrogate",
    "x = ord('ab')": "one character",
    "x = (0,) * n": "known at compile time",
    "x = (0,) * 10**9": "at most 1024 items",
    "x = cuda.local.array(2, np.int8).item()": "has 2 elements",
    "x = np.ndindex(0.5)": "'ndindex' cannot take",
    "TABLE.reshape(1, 3).T.flat[0] = 1": "read-only",
    "z = zip(a, a)\nfor x in z: break\nfor x in z: pass": "'z' may be used twice",
    "z = enumerate(a)\nfor i in range(n):\n  for x in z: pass": "'z' may be used twice",
    "x = WIDE": "does not fit 64 bits",
    "a[0] = 1j": "cannot convert complex128 to float32",
    "a[0] = 'x'": "cannot convert a string to float32",
    "a[0] = None": "cannot convert none",
    "a.size = 1": "assigning to an attribute",
    "x = a[0] << 1": "'<<' cannot take (float32, int64)",
    "x = 1j < 2j": "'<' cannot take",
    "if a: pass": "neither true nor false",
    "for x in n: pass": "cannot be looped over",
    "x = missing": "'missing' is not defined",
    "x = x + 1": "'x' is read before it is assigned",
    "for i in range(n):\n  x = x + 1": "'x' is read before it is assigned",
    "x = a\nif n: x = 1\na[0] = x": "'x' may be",
    "x = ()\nfor i in range(n):\n  x = x + (i,)": "'x' may be",
    "return 1": "a kernel cannot return a value",
    "plain(1)": "decorate it with @cuda.jit(device=True)",
    "homeless(1)": "a plain Python function",
    "n(1)": "cannot be called",
    "math.sqrt(1, 2)": "wrong arguments",
    "math.factorial(3)": "calling 'factorial'",
    "cuda.nothing()": "no attribute 'nothing'",
    "x = cuda.threadIdx.w": "no attribute 'w'",
    "x = cuda.threadIdx + 1": "cuda.threadIdx",
    "cuda.grid(n)": "known at compile time",
    "cuda.grid(4)": "1, 2 or 3",
    "cuda.shared.array(n, np.float32)": "known at compile time",
    "cuda.local.array(-1, np.float32)": "negative",
    "cuda.shared.array(4, cuda.float32x3)": "use float32x4, or float32 with a last axis of 3",
    "cuda.local.array(4, cuda.int3)": "cannot hold int32x3",
    "x = True is (n > 0 if n else None)": "'is' cannot take",
    "cuda.local.array(2, n)": "a dtype must be",
    "cuda.local.array(2, types.void)": "cannot be stored",
    "cuda.local.array(2, np.float32, alignment=3)": "power of two",
    "cuda.local.array(10**9, np.float32)": "may total",
    "cuda.atomic.add(cuda.local.array(1, np.int32), 0, 1)": "local",
    "cuda.atomic.inc(a, 0, 1)": "uint32, uint64, not of float32",
    "cuda.atomic.add(a, (0, 0), 1)": "needs 1 indices",
    "cuda.shfl_sync_intrinsic(-1, n, 1, 1, 31)": "known at compile time",
    "x = cuda.float2(1, 2).z": "no attribute 'z'",
    "x = cuda.float2(1, 2, 3)": "float32x2 cannot take",
    "print(a)": "'print' takes",
    "x = [i for i in range(n)]": "known at compile time",
    "x = any(i > n for i in (1, 2))": "a generator expression must go straight",
    "x = (i for i in (1, 2))": "a generator expression must go straight",
    "x = [lambda: i for i in (1, 2)]": "a list of inner functions",
    "x = [1]\nx[0] = 2": "a list cannot be changed",
    "match a:\n  case [x]: pass": "this pattern",
    "x = DAY + DAY": "'+' cannot take (datetime64[D], datetime64[D])",
    "x = np.array([[1], [2, 3]])": "of one length",
    "x = RECORDS[0][n]": "known at compile time",
    "RECORDS[0].x = 1": "read-only",
}


def load(path, text):
    path.write_text(text)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def error_of(kernel):
    with pytest.raises(cuda.TypingError) as caught:
        kernel.compile("void(float32[:], int64)")
    return str(caught.value)


@pytest.mark.parametrize("body", REFUSED, ids=lambda body: body[:40])
def test_a_refusal_shows_its_line(tmp_path, body):
    text = PRELUDE + textwrap.indent(body, "    ")
    lines = text.splitlines()
    number = next((at for at, line in enumerate(lines, 1) if "# here" in line), len(lines))
    head, shown, caret = error_of(load(tmp_path / "user.py", text).k).splitlines()[:3]
    assert head.startswith(f"{tmp_path}/user.py:{number}:")
    assert REFUSED[body] in head
    assert (shown.strip(), caret.strip()) == (lines[number - 1].strip(), "^")


@pytest.mark.parametrize(
    ("name", "message"), [("endless", "recurses on every path"), ("growing", "calls nest")]
)
def test_recursion_without_an_end(tmp_path, name, message):
    assert message in error_of(load(tmp_path / "user.py", f"{PRELUDE}    {name}(1)").k)


def test_an_error_in_a_callee_shows_each_call(tmp_path):
    text = """\
        from kopt import cuda
        @cuda.jit(device=True)
        def inner(é):
            return é + é.nothing
        @cuda.jit
        def k(a, n):
            a[0] = 1 + inner(n)
    """
    assert error_of(load(tmp_path / "user.py", textwrap.dedent(text)).k).replace(f"{tmp_path}/", "") == (
        "user.py:4:17: error: int64 has no attribute 'nothing' in device code\n"
        "    return é + é.nothing\n"
        "               ^\n"
        "user.py:7:16: note: 'inner' is called here\n"
        "    a[0] = 1 + inner(n)\n"
        "               ^"
    )


def test_an_error_without_a_source_has_its_line_and_column():
    scope = {}
    exec("def k(a, n):\n    a[0] = n.nothing", scope)
    assert (
        error_of(cuda.jit(scope["k"]))
        == "<string>:2:12: error: int64 has no attribute 'nothing' in device code"
    )


def remarks(function):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", cuda.PrecisionWarning)
        cuda.jit(function).compile((types.float32[:], types.float64))
    first = function.__code__.co_firstlineno
    return [(each.lineno - first, str(each.message)) for each in caught if each.filename == __file__]


def test_a_literal_that_widens_float32_gets_a_remark():
    def k(a, x):
        a[0] = a[1] * 0.5 + a[2] * 2
        total = 0.0
        for i in range(3):
            total += a[i]
        a[1] = max(a[0], -1 / 3) + total

    advice = "0.5 makes float32 arithmetic float64; to keep it float32, write float32(0.5)"
    first = k.__code__.co_firstlineno
    assert remarks(k) == [(1, f"{advice}. So do literals at line {first + 2}, line {first + 5}")]


def test_no_remark_and_no_float64_where_float32_gives_the_same(each):
    def k(a, x):
        a[0] += 1
        a[1] = max(a[0], 0)
        y = a[1]
        a[2] = y if x else 0.5
        a[3] /= 3.0

    assert remarks(k) == []
    numbers = np.random.default_rng(0).integers(0, 0x7F800000, 2000, np.uint32).view(np.float32)
    results = each(lambda x: (np.float32(x / 3.0), np.float32(x + 1), np.float32(x * 0.1)), numbers)
    wide = numbers.astype(float)
    np.testing.assert_array_equal(results, np.float32([wide / 3, wide + 1, wide * 0.1]))


def test_no_remark_in_an_installed_package(tmp_path):
    (folder := tmp_path / "site-packages").mkdir()
    k = load(folder / "library.py", "def k(a, x):\n    a[0] *= 0.1").k
    with warnings.catch_warnings(action="error"):
        cuda.jit(k).compile((types.float32[:], types.float64))


def test_no_remark_where_no_literal_is_at_fault():
    def k(a, x):
        a[0] = 0.1
        a[1] = a[0] * types.float32(0.5) + a[0] ** 2 + a[0] // a[1] + a[0] * x + 0.5 * x
        if a[0] > 0.5:
            a[2] = round(a[0], 2) + np.float64(a[0]) * 2

    assert remarks(k) == []
