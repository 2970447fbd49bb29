"""`cuda.random` and `cuda.reduce`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kopt import cuda
from kopt.cuda import random

# What numba-cuda 0.30.4 gives: three states for each seed and start, and what those of seed 1 draw.
STATES = {
    (1, 0): """910a2dec89025cc1 910a2dec89025cc1 73c19a5348fc9098
        6c96c932f21d71ee 0b3d0cd6ddfa7a4c d3c2c33e9b8e707a""",
    (2**63 + 5, 3): """6d5671a7c13210c0 d89fe0d5e734630a a1f48a4de15dc29c
        219c401c9d5d26c3 f2c74ca8e320a7e5 e37a04ce11a366b5""",
    (-1, 0): """e4d971771b652c20 e4d971771b652c20 f06e5493d9197688
        5d1905e55c940204 451fc10b7cd06b84 c2c48037ad7bec7f""",
}
BITS = [2455688684692093314, 16165780290614723206, 16068790786133125830]
UNIFORM = [
    [0.3780596852302551, 0.21028068661689758, 0.4541151821613312],
    [0.23055169997131642, 0.41908126032728366, 0.8666136625394562],
]
NORMAL = [
    [-0.035259541124105453, -0.2083137333393097, 0.3560832738876343],
    [-0.4768434309704988, -1.7033355790721814, 0.6168423117293171],
]


def words(states):
    return states.copy_to_host().view(np.uint64)


@pytest.mark.parametrize(("seed", "start"), STATES)
def test_states_are_numbas(seed, start):
    states = random.create_xoroshiro128p_states(3, seed, start)
    assert (states.shape, states.size) == ((3,), 3)
    assert [f"{word:016x}" for word in words(states)] == STATES[seed, start].split()
    assert states.dtype == np.dtype([("s0", "u8"), ("s1", "u8")])
    assert f"{states[1]['s0']:016x}" == STATES[seed, start].split()[2]


def test_draws_are_numbas():
    @cuda.jit
    def k(states, bits, out):
        i = cuda.grid(1)
        bits[i] = random.xoroshiro128p_next(states, i)
        out[:2, i] = (
            random.xoroshiro128p_uniform_float32(states, i),
            random.xoroshiro128p_uniform_float64(states, i),
        )
        out[2:, i] = (
            random.xoroshiro128p_normal_float32(states, i),
            random.xoroshiro128p_normal_float64(states, i),
        )

    bits, out = np.zeros(3, np.uint64), np.zeros((4, 3))
    k[1, 3](random.create_xoroshiro128p_states(3, seed=1), bits, out)
    assert (bits.tolist(), out[:2].tolist()) == (BITS, UNIFORM)
    # The last bits of a logarithm and a cosine depend on the device.
    assert_allclose(out[2:], NORMAL, atol=1e-6)


def test_each_state_is_one_jump_past_the_last():
    @cuda.jit
    def jump(states):
        random.xoroshiro128p_jump(states, cuda.grid(1))

    states = random.create_xoroshiro128p_states(20_480, 7, 2**40 - 3)
    jump[80, 256](states)
    assert_array_equal(words(states), words(random.create_xoroshiro128p_states(20_480, 7, 2**40 - 2)))


def test_states_of_any_number_and_only_of_their_type():
    assert [len(random.create_xoroshiro128p_states(n, 0)) for n in (0, 1, 2, 5)] == [0, 1, 2, 5]
    with pytest.raises(TypeError, match="xoroshiro128p_dtype"):
        random.init_xoroshiro128p_states(cuda.device_array(3), 1)
    with pytest.raises(ValueError, match="negative"):
        random.create_xoroshiro128p_states(3, 1, -1)

    @cuda.jit
    def k(a):
        a[0] = random.xoroshiro128p_uniform_float32(a, 0)

    with pytest.raises(cuda.TypingError, match=r"s0|float64"):
        k[1, 1](np.zeros(1))


total = cuda.reduce(lambda a, b: a + b)


@pytest.mark.parametrize("size", [0, 1, 2, 255, 256, 257, 1000, 300_001])
def test_a_sum_of_any_size(size):
    assert total(np.arange(size), init=5) == size * (size - 1) // 2 + 5


def test_a_reduction_keeps_its_type_and_takes_init_once():
    @cuda.reduce
    def largest(a, b):
        return max(a, b)

    values = cuda.to_device(np.float32([-4, -2, -3, 9]))
    assert (largest(values, size=3), largest(values, size=3, init=-np.inf)) == (0, -2)
    assert type(largest(values)) is np.float32
    assert total(np.uint8([200, 100])) == 44
    assert cuda.reduce(lambda a, b: a * b)(np.full(600, -1.0)[::2], init=3) == 3


def test_a_reduction_into_an_array():
    result, stream = cuda.to_device(np.array([9, 9])), cuda.stream()
    assert total(np.arange(300), res=result, stream=stream) is None
    total(np.arange(0), res=result[1:], init=4, stream=stream)
    stream.synchronize()
    assert result.copy_to_host().tolist() == [44850, 4]
    with pytest.raises(TypeError, match="one dimension"):
        total(np.zeros((2, 2)))


@pytest.mark.parametrize("size", [-1, 5])
def test_a_reduction_refuses_a_size_that_the_array_lacks(size):
    with pytest.raises(ValueError, match="cannot reduce"):
        total(np.arange(4), size=size)
