"""Arrays that a kernel makes, against NumPy."""

import numpy as np
import pytest

import kopt
from kopt import cuda, types


@pytest.mark.parametrize(
    "make",
    [
        lambda a: np.zeros(a.shape) + np.ones(3, np.int8),
        lambda a: np.full((2, a.shape[1]), 1.5) * np.full_like(a, 2),
        lambda a: a.T.copy().flatten().reshape(2, 3),
        lambda a: np.where(a > 2, -a, np.arange(3)),
        lambda a: np.array([[1, 2, a[0, 1]], [0.5, 0, 0]]).astype(np.int32),
        lambda a: np.sqrt(abs(a[:, :1] - a[0])) + np.arange(0.5, 2, 0.5),
    ],
)
def test_as_in_numpy(make):
    device = cuda.jit(make, device=True)

    @cuda.jit(check=True)
    def k(a, out):
        out[:] = device(a)
        out += a
        out[0] *= 2

    a, out = np.arange(6.0).reshape(2, 3), np.zeros((2, 3))
    k[1, 1](a, out)
    np.testing.assert_array_equal(out, (make(a) + a) * [[2], [1]])


def test_a_known_size_needs_no_heap():
    def k(out):
        out[0] = (np.ones(4) * np.arange(4) + out[1]).sum()

    assert "malloc" not in cuda.compile_ptx(k, (types.float64[::1],), cc=(9, 0))[0]


def test_the_heap_is_freed_and_a_full_one_is_a_fault():
    @cuda.jit(debug=True)
    def k(out, size):
        for _ in range(40):
            scratch = np.empty(size)
            scratch[-1] = 1
            out[:] = out + scratch[-1:]

    k[1, 1](out := np.zeros(1), 100_000)
    assert out[0] == 40
    with pytest.raises(kopt.FaultError, match="heap"):
        k[1, 1](out, 10**8)
