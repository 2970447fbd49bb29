"""Numba's CUDA interface on kopt: write `from kopt import cuda, types` in place of Numba's import."""

from kopt.cuda import cudadrv as cudadrv
from kopt.cuda import libdevice as libdevice
from kopt.cuda.ahead import compile as compile
from kopt.cuda.ahead import compile_for_current_device as compile_for_current_device
from kopt.cuda.ahead import compile_ptx as compile_ptx
from kopt.cuda.ahead import compile_ptx_for_current_device as compile_ptx_for_current_device
from kopt.cuda.compiler import PrecisionWarning as PrecisionWarning
from kopt.cuda.compiler import TypingError as TypingError
from kopt.cuda.compiler import declare_device as declare_device
from kopt.cuda.devicearray import *  # noqa: F403
from kopt.cuda.devices import *  # noqa: F403
from kopt.cuda.dispatcher import jit as jit
from kopt.cuda.hostarray import *  # noqa: F403
from kopt.cuda.intrinsics import *  # noqa: F403
from kopt.cuda.links import *  # noqa: F403
from kopt.cuda.reduction import Reduce as Reduce
from kopt.cuda.streams import *  # noqa: F403

reduce = Reduce
