"""The devices, and which of them is current. Each thread has its own, at first the one numbered 0."""

from __future__ import annotations

import functools
import operator
import threading
import warnings
from collections.abc import Iterator
from typing import Literal, NamedTuple

import kopt
from kopt import _native
from kopt.cuda import config, omissions

__all__ = [
    "SimulatorWarning",
    "close",
    "current_context",
    "detect",
    "get_current_device",
    "gpus",
    "is_available",
    "list_devices",
    "select_device",
    "synchronize",
]

DISABLED = "CUDA is disabled, since NUMBA_DISABLE_CUDA is set"
_SIMULATOR_UUID = "GPU-00000000-0000-0000-0000-000000000000"


class SimulatorWarning(UserWarning):
    """There is no GPU, and so kernels run on the simulator."""


class MemoryInfo(NamedTuple):
    free: int
    total: int


class Deallocations:
    """The frees that are pending. There are none: an array's memory goes to the pool when it is dropped."""

    def __init__(self, native: kopt.Device) -> None:
        self._native = native

    def __len__(self) -> int:
        return 0

    def clear(self) -> None:
        """Waits, and gives the pool's idle memory back to the system."""
        self._native.empty_pool()


class Device:
    """A GPU or the simulator, which is current inside `with`. It serves as Numba's context too."""

    WARP_SIZE = 32
    MAX_SHARED_MEMORY_PER_BLOCK = 48 << 10
    supports_float16 = True

    def __init__(self, native: kopt.Device) -> None:
        own = native.properties
        self._native, self.id, self.name = native, own.ordinal or 0, own.name
        self.compute_capability = divmod(int((own.arch or "sm_90").strip("sm_af")), 10)
        self.COMPUTE_CAPABILITY_MAJOR, self.COMPUTE_CAPABILITY_MINOR = self.compute_capability
        self.MAX_BLOCK_DIM_X, self.MAX_BLOCK_DIM_Y, self.MAX_BLOCK_DIM_Z = own.max_block
        self.MAX_GRID_DIM_X, self.MAX_GRID_DIM_Y, self.MAX_GRID_DIM_Z = own.max_grid
        self.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = own.max_shared_bytes
        self.MAX_THREADS_PER_BLOCK = own.max_threads
        self.MAX_THREADS_PER_MULTI_PROCESSOR = own.max_threads_per_multiprocessor
        self.MAX_THREADS_PER_MULTIPROCESSOR = own.max_threads_per_multiprocessor
        self.MULTIPROCESSOR_COUNT = own.multiprocessors
        self.supports_bfloat16 = self.compute_capability >= (8, 0)
        self.deallocations = Deallocations(native)

    @functools.cached_property
    def uuid(self) -> str:
        """As `nvidia-smi` writes it. The simulator's digits are zeros."""
        from kopt.cuda import libcuda

        return f"GPU-{libcuda.identifier(self.id)}" if self._native.is_gpu else _SIMULATOR_UUID

    def __getattr__(self, name: str) -> int:
        """One of the driver's attributes, by its name without `CU_DEVICE_ATTRIBUTE_`."""
        from kopt.cuda import libcuda

        if name not in libcuda.ATTRIBUTES:
            raise omissions.missing("a device", name)
        number, simulated = libcuda.ATTRIBUTES[name]
        return libcuda.attribute(self.id, number) if self._native.is_gpu else simulated

    @property
    def device(self) -> Device:
        return self

    def get_memory_info(self) -> MemoryInfo:
        return MemoryInfo(*self._native.memory())

    def synchronize(self) -> None:
        self._native.synchronize()

    def empty_pool(self) -> None:
        """Waits, and gives all memory that no array has back to the system."""
        self._native.empty_pool()

    def reset(self) -> None:
        """Waits, and empties the pool. Arrays and kernels stay valid."""
        self.synchronize()
        self.empty_pool()

    def __enter__(self) -> Device:
        _thread.outer.append(_thread.device)
        _thread.device = self
        return self

    def __exit__(self, *_: object) -> None:
        _thread.device = _thread.outer.pop()

    def __reduce__(self) -> tuple[object, ...]:
        """A pickled launch runs on the current device of the thread that unpickles it."""
        return get_current_device, ()

    def __repr__(self) -> str:
        return f"<device {self.id}: {self.name}>"


class Devices:
    """The GPUs, or else the simulator alone. Each is opened when it is first asked for."""

    def __len__(self) -> int:
        if is_disabled():
            raise kopt.UnavailableError([kopt.Diagnostic("error", None, DISABLED)])
        return 1 if _is_simulated() else kopt.gpu_count()

    def __getitem__(self, number: int) -> Device:
        if not -len(self) <= operator.index(number) < len(self):
            raise IndexError(f"there is no device {number}; the last is {len(self) - 1}")
        if not is_available():
            _say_simulated()
        return _open("cpu" if _is_simulated() else f"gpu:{number % len(self)}")

    def __iter__(self) -> Iterator[Device]:
        return (self[number] for number in range(len(self)))

    @property
    def lst(self) -> list[Device]:
        return list(self)

    @property
    def current(self) -> Device:
        return get_current_device()

    def __repr__(self) -> str:
        return ", ".join(map(repr, self))


class _Thread(threading.local):
    def __init__(self) -> None:
        self.device: Device | None = None
        self.outer: list[Device | None] = []


gpus = Devices()
_thread = _Thread()


def is_available() -> bool:
    """Whether there is a GPU, or `NUMBA_ENABLE_CUDASIM` has asked for the simulator."""
    return not is_disabled() and (_is_simulator_wanted() or kopt.gpu_count() > 0)


def is_disabled() -> bool:
    return bool(config.DISABLE_CUDA)


def list_devices() -> Devices:
    return gpus


def detect() -> bool:
    """Prints the devices, and says whether `is_available`."""
    for device in gpus:
        print("{}: {}, compute capability {}.{}".format(device.id, device.name, *device.compute_capability))
    return is_available()


def select_device(device_id: int | Literal["cpu"]) -> Device:
    """Makes a GPU, or with `"cpu"` the simulator, this thread's current device."""
    _thread.device = _open("cpu") if device_id == "cpu" else gpus[device_id]
    return _thread.device


def get_current_device() -> Device:
    return _thread.device or select_device(0)


def current_context(devnum: int | None = None) -> Device:
    return get_current_device() if devnum is None else select_device(devnum)


def synchronize() -> None:
    """Waits for every stream of the current device, and raises the fault of any kernel that has failed."""
    get_current_device().synchronize()


def close() -> None:
    """Waits for the current device, and forgets that it was selected. Arrays live until they are dropped."""
    device, _thread.device = _thread.device, None
    if device:
        device.reset()


@functools.cache
def _open(name: str) -> Device:
    return Device(kopt.Device(name))


def _is_simulator_wanted() -> bool:
    return config.is_set("NUMBA_ENABLE_CUDASIM")


def _is_simulated() -> bool:
    """A driver that does not work is an error, and no reason for the simulator."""
    return _is_simulator_wanted() or _native.try_gpu_count() == 0


@functools.cache
def _say_simulated() -> None:
    message = "no GPU was found, so kernels run on kopt's simulator; `kopt doctor` says what is missing"
    warnings.warn_explicit(message, SimulatorWarning, "kopt.cuda", 0)
