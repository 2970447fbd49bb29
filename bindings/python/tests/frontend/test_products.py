"""Plain loops that go to the tensor cores."""

import numpy as np
import pytest

from kopt import cuda
from kopt.types import float32


def halves(a, b, c):
    i, j = cuda.grid(2)
    if i < c.shape[0] and j < c.shape[1]:
        total = float32(1)
        for k in range(a.shape[1]):
            total += float32(a[i, k]) * float32(b[k, j])
        c[i, j] = total


def integers(a, b, c):
    j, i = cuda.grid(2)
    if i < c.shape[0] and j < c.shape[1]:
        total = 1
        for k in range(a.shape[1]):
            total += a[i, k] * b[k, j]
        c[i, j] = total


def multiply(function, types, shape, orders, **options):
    """Returns whether the tensor cores got it. The elements are small integers, so sums are exact."""
    (m, n, k), random = shape, np.random.default_rng(1)
    high = 4 if types[0] == "e" else 256
    a, b = (
        np.asarray(random.integers(0, high, size).astype(ty), order=order)
        for size, ty, order in zip([(m, k), (k, n)], types, orders, strict=False)
    )
    c, kernel = np.zeros((m, n), types[2]), cuda.jit(function, opt=3, remarks=True, **options)
    grid = (max(m, n) // 16 + 1,) * 2
    kernel[grid, (16, 16)](a, b, c)
    np.testing.assert_array_equal(c, 1 + a.astype(int) @ b.astype(int))
    remarks = kernel[grid, (16, 16)].prepare(a, b, c).diagnostics
    assert {remark.severity for remark in remarks} == {"remark"}
    return "gave this loop to the tensor cores" in str(remarks)


@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
@pytest.mark.parametrize("shape", [(32, 64, 128), (40, 24, 72), (33, 19, 45)])
def test_halves_with_permission(shape, orders):
    assert multiply(halves, "eef", shape, orders, fastmath=True)


def test_halves_keep_their_order_by_default():
    assert not multiply(halves, "eef", (32, 32, 32), "CC")


@pytest.mark.parametrize("types", ["bbi", "Bbi", "bBl", "BBi"])
@pytest.mark.parametrize(
    ("shape", "orders"), [((32, 48, 80), "CC"), ((32, 48, 80), "CF"), ((21, 35, 50), "FF")]
)
def test_bytes_by_default(types, shape, orders):
    assert multiply(integers, types, shape, orders)


def test_flat_arrays_whose_side_changes():
    """The second launch's variant has no bound on `n`, so its indices take 64 bits."""

    @cuda.jit(opt=3, fastmath=True, remarks=True)
    def flat(a, b, c, n):
        j, i = cuda.grid(2)
        if i < n and j < n:
            total = float32(0)
            for k in range(n):
                total += float32(a[i * n + k]) * float32(b[k * n + j])
            c[i * n + j] = total

    for n in (64, 40, 56):
        a, b = np.random.default_rng(n).integers(0, 4, (2, n, n)).astype("e")
        launch, c = flat[(-(-n // 16),) * 2, (16, 16)], np.zeros(n * n, "f")
        launch(a.ravel(), b.ravel(), c, np.int32(n))
        np.testing.assert_array_equal(c.reshape(n, n), a.astype(int) @ b.astype(int))
        assert "tensor cores: a block" in str(
            launch.prepare(a.ravel(), b.ravel(), c, np.int32(n)).diagnostics
        )


@pytest.mark.parametrize(("dtype", "orders"), [("f", "CC"), ("f", "FC")])
def test_ordinary_tiles_are_copied_at_ragged_sizes(dtype, orders):
    @cuda.jit(remarks=True)
    def product(a, b, c):
        j, i = cuda.grid(2)
        if i < c.shape[0] and j < c.shape[1]:
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]

    random, c = np.random.default_rng(1), np.zeros((500, 516), dtype)
    sizes = zip([(500, 268), (268, 516)], orders, strict=True)
    a, b = (random.integers(0, 4, size).astype(dtype, order=order) for size, order in sizes)
    launch = product[(33, 32), (16, 16)]
    launch(a, b, c)
    np.testing.assert_array_equal(c, a @ b)
    assert "tile asynchronously" in str(launch.prepare(a, b, c).diagnostics)
