"""Times allocating, freeing and copying under kopt.cuda, numba-cuda and CuPy in one process."""

import sys
import time
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

import numpy as np

# numba-cuda 0.30 still names what NumPy 2.5 dropped.
vars(np).setdefault("row_stack", np.vstack)

KIB, MIB = 1 << 10, 1 << 20
kopt, numba, cupy = (import_module(name) for name in ("kopt.cuda", "numba.cuda", "cupy"))
SLEEP = cupy.RawKernel(
    'extern "C" __global__ void sleep(int ms) { while (ms--) __nanosleep(1000000); }', "sleep"
)

Job = Callable[[], object]


def main() -> None:
    print(kopt.get_current_device().name)
    print(f"{'microseconds a call':44}{'kopt':>10}{'numba-cuda':>12}{'CuPy':>10}")
    for name, size in ("1 KiB", KIB), ("4 MiB", 4 * MIB):
        idle, busy = measure(allocations(size), 200, queued_ms=(0, 20), rounds=31)
        show(f"allocate and free {name}", idle)
        print(verdict("at most 2x CuPy", idle[0] / idle[2], 2))
        show("  behind queued work", busy)
        print(verdict("at most 1.1x the above", busy[0] / idle[0], 1.1))

    theirs = cupy.zeros(KIB, np.uint8)
    wraps = [lambda: kopt.as_cuda_array(theirs), lambda: numba.as_cuda_array(theirs)]
    row("as_cuda_array behind queued work", wraps, 200, queued_ms=20)
    print()

    for name, size, calls in ("1 KiB", KIB, 200), ("1 MiB", MIB, 20), ("16 MiB", 16 * MIB, 4):
        for what, jobs in copies(np.random.default_rng(0).integers(256, size=size, dtype=np.uint8)).items():
            ours, peer, _ = row(f"{what}, {name}", jobs, calls)
            print(f"  {peer / ours:.1f}x as fast as numba-cuda")
    large = copies(np.random.default_rng(0).integers(256, size=512 * MIB, dtype=np.uint8))
    for (what, jobs), least in zip(large.items(), (3, 2.5), strict=True):
        ours, peer, _ = row(f"{what}, 512 MiB", jobs, 1)
        print(verdict(f"at least {least}x as fast as numba-cuda", peer / ours, least, is_least=True))
    source, pinned = kopt.device_array(512 * MIB, np.uint8), kopt.pinned_array(512 * MIB, np.uint8)
    row("  into pinned memory, the bus's limit", [lambda: source.copy_to_host(pinned)], 1)
    print()

    column, theirs = kopt.device_array((8192, 8192), np.float32)[:, 5], cupy.zeros((8192, 8192), "f")[:, 5]
    row("copy_to_host, one column of 256 MiB", [column.copy_to_host, None, theirs.get], 20)
    print()


def allocations(size: int) -> list[Job]:
    return [
        lambda: kopt.device_array(size, np.uint8),
        lambda: numba.device_array(size, np.uint8),
        lambda: cupy.empty(size, np.uint8),
    ]


def copies(host: Any) -> dict[str, list[Job]]:
    ours, peer, cupys, out = (
        kopt.to_device(host),
        numba.to_device(host),
        cupy.asarray(host),
        np.ones_like(host),
    )
    if not np.array_equal(ours.copy_to_host(out), host):
        sys.exit(f"{host.size} bytes came back changed")
    return {
        "to_device": [
            lambda: kopt.to_device(host),
            lambda: numba.to_device(host),
            lambda: cupy.asarray(host),
        ],
        "copy_to_host into an array": [
            lambda: ours.copy_to_host(out),
            lambda: peer.copy_to_host(out),
            lambda: cupys.get(out=out),
        ],
    }


def row(name: str, jobs: Sequence[Job | None], calls: int, queued_ms: int = 0) -> list[float]:
    [times] = measure(jobs, calls, [queued_ms])
    show(name, times)
    return times


def measure(
    jobs: Sequence[Job | None], calls: int, queued_ms: Sequence[int], rounds: int = 11
) -> list[list[float]]:
    """For each queue, each job's median. All take turns, so a change in the machine's speed meets all."""
    times = [
        [[microseconds(job, calls, queued) if job else np.nan for job in jobs] for queued in queued_ms]
        for _ in range(rounds)
    ]
    return list(np.median(times, axis=0).tolist())


def show(name: str, times: Sequence[float]) -> None:
    cells = (
        f"{time:{width}.1f}".replace("nan", "  -") for time, width in zip(times, (10, 12, 10), strict=False)
    )
    print(f"{name:44}{''.join(cells)}", end="")


def microseconds(job: Job, calls: int, queued_ms: int) -> float:
    """Unless work is queued before them, the calls' own work on the GPU counts."""
    cupy.cuda.runtime.deviceSynchronize()
    if queued_ms:
        SLEEP((1,), (1,), (np.int32(queued_ms),))
    start = time.perf_counter()
    for _ in range(calls):
        job()
    if not queued_ms:
        cupy.cuda.runtime.deviceSynchronize()
    return (time.perf_counter() - start) / calls * 1e6


def verdict(target: str, ratio: float, bound: float, is_least: bool = False) -> str:
    is_met = ratio >= bound if is_least else ratio <= bound
    return f"  {ratio:.2f}x, {target}: {'met' if is_met else 'MISSED'}"


if __name__ == "__main__":
    main()
