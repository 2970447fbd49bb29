"""Counts digits with a kernel that Dask ships to its workers. Each uses its GPU, or else the simulator."""

import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

from kopt import cuda

BASE = 10


@cuda.jit(device=True)
def last_digit(number: int) -> int:
    return number % BASE


@cuda.jit
def count_squares(numbers: NDArray[np.int64], counts: NDArray[np.int64]) -> None:
    i = cuda.grid(1)
    if i < numbers.size:
        cuda.atomic.add(counts, last_digit(numbers[i] ** 2), 1)


def count(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    counts = cuda.to_device(np.zeros(BASE, np.int64))
    count_squares.forall(numbers.size)(cuda.to_device(numbers), counts)
    return counts.copy_to_host()


if __name__ == "__main__":
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        parts = client.gather(client.map(count, np.array_split(np.arange(100_000), 8)))
    print("the last digits of the squares:", sum(parts))
