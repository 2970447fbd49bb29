"""The path by which Numba's users name `DeviceNDArray`."""

from kopt.cuda.cudadrv import devicearray as devicearray
