"""What can be asked of the driver, and the classes of its objects. Its own calls are left out."""

from typing import Any

import kopt
from kopt.cuda import devices, omissions, support
from kopt.cuda.cudadrv.error import CudaDriverError as CudaDriverError
from kopt.cuda.cudadrv.error import CudaSupportError as CudaSupportError
from kopt.cuda.devices import Device as Device
from kopt.cuda.streams import Event as Event
from kopt.cuda.streams import Stream as Stream

Context = Device
CudaAPIError = kopt.Error
LinkerError = kopt.CompileError


class Driver:
    @property
    def is_available(self) -> bool:
        return devices.is_available()

    @property
    def initialization_error(self) -> str | None:
        return support.cuda_error()

    def get_version(self) -> tuple[int, int]:
        """The newest CUDA release that it supports. Without a driver, it raises `CudaSupportError`."""
        return kopt.driver_version()

    def get_device_count(self) -> int:
        """The length of `cuda.gpus`, which counts the simulator where that stands in."""
        return len(devices.gpus)

    def get_device(self, devnum: int = 0) -> Device:
        return devices.gpus[devnum]

    def __getattr__(self, name: str) -> Any:
        raise omissions.missing("the driver", name)


driver = Driver()


def _have_nvjitlink() -> bool:
    """Packages ask this before they use `lto=True`. kopt has no other linker."""
    return True


def __getattr__(name: str) -> Any:
    raise omissions.missing(f"module {__name__!r}", name)
