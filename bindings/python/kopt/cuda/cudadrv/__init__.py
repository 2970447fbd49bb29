"""The paths by which Numba's users name devices, their arrays, the driver and its errors."""

from typing import Any

from kopt.cuda import links, omissions
from kopt.cuda.cudadrv import devicearray as devicearray
from kopt.cuda.cudadrv import devices as devices
from kopt.cuda.cudadrv import driver as driver
from kopt.cuda.cudadrv import error as error
from kopt.cuda.cudadrv import runtime as runtime

linkable_code = links


def __getattr__(name: str) -> Any:
    raise omissions.missing(f"module {__name__!r}", name)
