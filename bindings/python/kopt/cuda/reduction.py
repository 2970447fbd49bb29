"""`cuda.reduce`: a function of two numbers, applied across an array on the device."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from kopt.cuda import intrinsics as cuda
from kopt.cuda.devicearray import as_cuda_array, device_array, is_cuda_array, to_device
from kopt.cuda.dispatcher import jit
from kopt.cuda.streams import AnyStream

_THREADS = 256
_MAX_BLOCKS = 1024


class Reduce:
    """Reduces arrays with `functor`, which must be associative and commutative."""

    def __init__(self, functor: Callable[[Any, Any], Any]) -> None:
        combine = jit(functor, device=True)

        @jit
        def reduce(values: Any, totals: Any, init: Any) -> None:
            """Each block combines its share of the values, of which it has at least one, and any `init`."""
            partial = cuda.shared.array(_THREADS, values.dtype)
            thread, first = cuda.threadIdx.x, cuda.grid(1)
            if first < len(values):
                total = values[first]
                for at in range(first + cuda.gridsize(1), len(values), cuda.gridsize(1)):
                    total = values.dtype.type(combine(total, values[at]))
                partial[thread] = total
            half = _THREADS // 2
            while half > 0:
                cuda.syncthreads()
                if thread < half and first + half < len(values):
                    partial[thread] = combine(partial[thread], partial[thread + half])
                half //= 2
            if thread == 0:
                if init is not None:
                    partial[0] = combine(partial[0], init)
                totals[cuda.blockIdx.x] = partial[0]

        self._kernel = reduce

    def __call__(
        self, arr: Any, size: int | None = None, res: Any = None, init: Any = 0, stream: AnyStream = 0
    ) -> Any:
        """Combines `init` and the first `size` elements, or all; into `res[0]`, if that is given."""
        if arr.ndim != 1:
            raise TypeError(f"a reduction takes an array of one dimension, not {arr.ndim}")
        if size is not None and not 0 <= size <= arr.shape[0]:
            raise ValueError(f"cannot reduce {size} elements of an array of {arr.shape[0]}")
        values = as_cuda_array(arr) if is_cuda_array(arr) else to_device(arr, stream)
        values, init = values[:size], values.dtype.type(init)
        if not len(values):
            if res is None:
                return init
            res[0] = init
            return None
        if (blocks := min(-(-len(values) // _THREADS), _MAX_BLOCKS)) > 1:
            totals = device_array(blocks, values.dtype, stream=stream)
            self._kernel[blocks, _THREADS, stream](values, totals, None)
            values = totals
        if res is not None and not len(res):
            raise ValueError("res has no element to hold the result")
        total = device_array(1, values.dtype, stream=stream) if res is None else res
        self._kernel[1, _THREADS, stream](values, total, init)
        return total.copy_to_host(stream=stream)[0] if res is None else None
