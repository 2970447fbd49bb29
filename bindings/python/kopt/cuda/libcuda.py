"""The few calls of NVIDIA's driver that only Numba's interface needs. Each takes a GPU that is open."""

from __future__ import annotations

import ctypes
import functools
import uuid

import kopt

#: The driver's number for each attribute of a device, and its value on the simulator, which is an H100's.
ATTRIBUTES = {
    "TOTAL_CONSTANT_MEMORY": (9, 64 << 10),
    "MAX_PITCH": (11, 2**31 - 1),
    "MAX_REGISTERS_PER_BLOCK": (12, 64 << 10),
    "CLOCK_RATE": (13, 1_980_000),
    "GPU_OVERLAP": (15, 1),
    "KERNEL_EXEC_TIMEOUT": (17, 0),
    "INTEGRATED": (18, 0),
    "CAN_MAP_HOST_MEMORY": (19, 1),
    "COMPUTE_MODE": (20, 0),
    "CONCURRENT_KERNELS": (31, 1),
    "ECC_ENABLED": (32, 1),
    "PCI_BUS_ID": (33, 0),
    "PCI_DEVICE_ID": (34, 0),
    "TCC_DRIVER": (35, 0),
    "MEMORY_CLOCK_RATE": (36, 2_619_000),
    "GLOBAL_MEMORY_BUS_WIDTH": (37, 5120),
    "L2_CACHE_SIZE": (38, 50 << 20),
    "ASYNC_ENGINE_COUNT": (40, 3),
    "UNIFIED_ADDRESSING": (41, 1),
    "PCI_DOMAIN_ID": (50, 0),
    "STREAM_PRIORITIES_SUPPORTED": (78, 1),
    "GLOBAL_L1_CACHE_SUPPORTED": (79, 1),
    "LOCAL_L1_CACHE_SUPPORTED": (80, 1),
    "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR": (81, 228 << 10),
    "MAX_REGISTERS_PER_MULTIPROCESSOR": (82, 64 << 10),
    "MANAGED_MEMORY": (83, 1),
    "MULTI_GPU_BOARD": (84, 0),
    "MULTI_GPU_BOARD_GROUP_ID": (85, 0),
    "HOST_NATIVE_ATOMIC_SUPPORTED": (86, 0),
    "SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO": (87, 2),
    "PAGEABLE_MEMORY_ACCESS": (88, 0),
    "CONCURRENT_MANAGED_ACCESS": (89, 1),
    "COMPUTE_PREEMPTION_SUPPORTED": (90, 1),
    "CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM": (91, 1),
    "COOPERATIVE_LAUNCH": (95, 1),
    "HOST_REGISTER_SUPPORTED": (99, 1),
    "MAX_BLOCKS_PER_MULTIPROCESSOR": (106, 32),
    "RESERVED_SHARED_MEMORY_PER_BLOCK": (111, 1 << 10),
    "MEMORY_POOLS_SUPPORTED": (115, 1),
    "CLUSTER_LAUNCH": (120, 1),
}


def attribute(ordinal: int, number: int) -> int:
    value = ctypes.c_int()
    _call("cuDeviceGetAttribute", ctypes.byref(value), number, _device(ordinal))
    return value.value


def identifier(ordinal: int) -> uuid.UUID:
    """Under MIG it is that of the instance."""
    data = ctypes.create_string_buffer(16)
    _call("cuDeviceGetUuid_v2", data, _device(ordinal))
    return uuid.UUID(bytes=data.raw)


def switch_profiler(ordinal: int, is_on: bool) -> None:
    """The switch belongs to the current context, so the GPU's primary one is made current for the call."""
    device, context = _device(ordinal), ctypes.c_void_p()
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    try:
        _call("cuCtxPushCurrent_v2", context)
        try:
            _call("cuProfilerStart" if is_on else "cuProfilerStop")
        finally:
            _call("cuCtxPopCurrent_v2", ctypes.byref(context))
    finally:
        _call("cuDevicePrimaryCtxRelease_v2", device)


def _device(ordinal: int) -> ctypes.c_int:
    device = ctypes.c_int()
    _call("cuDeviceGet", ctypes.byref(device), ordinal)
    return device


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_library(), name)(*arguments):
        raise kopt.DeviceError([kopt.Diagnostic("error", None, f"{name} failed with CUDA's error {status}")])


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")
