"""What `vectorize` and `guvectorize` return."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kopt import types
from kopt.cuda import elements, streams
from kopt.cuda.compiler import parse_signature
from kopt.cuda.devicearray import DeviceNDArray
from kopt.cuda.dispatcher import Dispatcher, jit
from kopt.cuda.reduction import Reduce
from kopt.cuda.streams import AnyStream
from kopt.cuda.vectorizers import layouts, loops, matching, operands
from kopt.cuda.vectorizers.layouts import Layout
from kopt.types import Signature, Type


class _Vectorized:
    """A function with a device function for each signature, and the steps of a call."""

    #: Whether the function returns its result, or else writes it to its last parameters.
    _returns: bool

    def __init__(
        self, function: Dispatcher, layout: Layout, declared: Sequence[Signature], keywords: dict[str, Any]
    ) -> None:
        self.__name__, self.__doc__ = function.__name__, function.__doc__
        self.nin, self.nout = len(layout.inputs), len(layout.outputs)
        self.nargs, self.identity = self.nin + self.nout, keywords.get("identity")
        self._layout = layout
        self._functions = [jit(each, **_jit_keywords(keywords))(function) for each in declared]
        self._dtypes = tuple(tuple(map(operands.dtype_of, each.args[: self.nin])) for each in declared)

    def __call__(self, *args: Any, out: Any = None, stream: AnyStream = 0) -> Any:
        """Takes the inputs, and then any outputs, which may also be given as `out`.

        A new result is on the device if any operand is, and the call then does not wait for it.
        """
        streams.explicit(stream)
        passed = self._passed_outputs(args, out)
        inputs = [operands.read_input(at, each) for at, each in enumerate(args[: self.nin])]
        outputs = [each if each is None else operands.read_output(at, each) for at, each in enumerate(passed)]
        placed = self._launch(inputs, outputs, stream)

        stays = any(isinstance(each, DeviceNDArray) for each in inputs + outputs)
        results = []
        for original, output, result in zip(passed, outputs, placed, strict=True):
            if output is not None:
                operands.deliver(result, output, stream)
                results.append(output if isinstance(output, DeviceNDArray) else original)
            elif stays:
                results.append(result)
            else:
                copy = result.copy_to_host(stream=stream)
                results.append(copy if copy.ndim else copy[()])
        return results[0] if self.nout == 1 else tuple(results) or None

    def __repr__(self) -> str:
        return f"<CUDA {type(self).__name__.lower()} {self.__name__}>"

    def _passed_outputs(self, args: tuple[Any, ...], out: Any) -> Sequence[Any]:
        if len(args) not in (self.nin, self.nargs):
            raise TypeError(
                f"'{self.__name__}' takes {self.nin} inputs, or {self.nargs} arguments with its outputs, "
                f"but got {len(args)}"
            )
        if out is None:
            return args[self.nin :] or [None] * self.nout
        if len(args) > self.nin:
            raise ValueError(f"'{self.__name__}' got its outputs both by position and as 'out'")
        passed = out if isinstance(out, tuple | list) else [out]
        if len(passed) != self.nout:
            raise ValueError(f"'{self.__name__}' has {self.nout} outputs, but 'out' has {len(passed)}")
        return passed

    def _launch(self, inputs: list[Any], outputs: list[Any], stream: AnyStream) -> list[DeviceNDArray]:
        """Starts the kernel, and gives the arrays that it writes to."""
        shapes = [each if each is None else each.shape for each in outputs]
        loop, results = self._layout.shapes([each.shape for each in inputs], shapes)
        function = self._choose(inputs)
        parameters = self._parameters(function)
        placed = [
            operands.place_output(at, output, results[at], parameters[self.nin + at], stream)
            for at, output in enumerate(outputs)
        ]
        reused = [each for each, output in zip(placed, outputs, strict=True) if each is output]
        sources = [
            operands.place_input(at, each, parameters[at], reused, stream) for at, each in enumerate(inputs)
        ]

        views, ranks = [], []
        cores = self._layout.inputs + self._layout.outputs
        for operand, parameter, core in zip(sources + placed, parameters, cores, strict=True):
            # A parameter that is an array gets a scalar as its one element.
            is_boxed = not core and isinstance(parameter, types.Array)
            views.append(operand[..., None] if is_boxed else operand)
            ranks.append(len(core) + is_boxed)
        loops.run(
            function, loop, views, ranks, stream, self._returns, any(map(operands.needs_rows, parameters))
        )
        return placed

    def _choose(self, inputs: Sequence[Any]) -> Dispatcher:
        chosen = matching.choose(self._dtypes, tuple(map(self._given, inputs)))
        if chosen is None:
            given = ", ".join(str(each.dtype) for each in inputs)
            declared = "; ".join(f"({', '.join(map(str, dtypes))})" for dtypes in self._dtypes)
            raise TypeError(
                f"no signature of '{self.__name__}' takes ({given}) without loss; it takes {declared}. "
                "Convert the inputs, or add a signature"
            )
        return self._functions[chosen]

    def _given(self, array: Any) -> matching.Given:
        if isinstance(array, DeviceNDArray):
            return matching.Given(array.dtype, "safe")
        if not array.ndim:
            return matching.Given(array.dtype, "unsafe")
        # As in Numba, `guvectorize` narrows an array of the host if no signature can take it otherwise.
        return matching.Given(array.dtype, "safe" if self._returns else "same_kind")

    def _parameters(self, function: Dispatcher) -> tuple[Type, ...]:
        """The types of the inputs, and then of the outputs."""
        return function._declared[0].args


class UFunc(_Vectorized):
    """A function that is applied to each element of its inputs, as `f(a, b, out=None, stream=0)`."""

    _returns = True

    def __init__(self, function: Callable[..., Any], signatures: Any, keywords: dict[str, Any]) -> None:
        self._generic = jit(function, **_jit_keywords(keywords))
        declared = _signatures(signatures)
        count = len(declared[0].args if declared else inspect.signature(self._generic.py_func).parameters)
        if not count:
            raise TypeError(f"'{self._generic.__name__}' needs at least one parameter to be vectorized")
        for each in declared:
            if len(each.args) != count:
                raise TypeError(f"the signatures {declared[0]} and {each} differ in length")
            if each.return_type == types.void or any(isinstance(ty, types.Array) for ty in each.args):
                raise TypeError(f"vectorize takes and returns scalars, unlike {each}; use guvectorize")
        super().__init__(self._generic, Layout(((),) * count, ((),)), declared, keywords)

    def reduce(self, arg: Any, stream: AnyStream = 0) -> Any:
        """Combines the elements of a vector, in any order, and gives the host the result."""
        if self.nin != 2:
            raise TypeError(f"only a function of two inputs can reduce, and '{self.__name__}' has {self.nin}")
        array = operands.read_input(0, arg)
        if array.ndim != 1:
            raise TypeError(f"a reduction takes an array of one dimension, not {array.ndim}")
        function = self._choose([array, array])
        first, second, result = self._parameters(function)
        if not self._functions and result != first:
            # A sum of small integers, say, has a wider type, in which it then goes on.
            wide = np.empty(0, operands.dtype_of(result))
            function = self._choose([wide, wide]) if np.can_cast(array.dtype, wide.dtype) else function
            first, second, result = self._parameters(function)
        if not first == second == result:
            raise TypeError(f"a reduction needs a signature of one type, not {result}({first}, {second})")
        dtype = operands.dtype_of(result)
        if not len(array):
            if self.identity in (None, "reorderable"):
                raise TypeError(f"cannot reduce an empty array, since '{self.__name__}' has no identity")
            return np.asarray(self.identity).astype(dtype)[()]
        values = operands.place_input(0, array, result[::1], [], stream)
        return _reduction(function)(values[1:], init=values[:1].copy_to_host(stream=stream)[0], stream=stream)

    def _choose(self, inputs: Sequence[Any]) -> Dispatcher:
        if self._functions:
            return super()._choose(inputs)
        return _specialized(self._generic, tuple(elements.element_type(each.dtype) for each in inputs))

    def _parameters(self, function: Dispatcher) -> tuple[Type, ...]:
        signature = function._declared[0]
        result = signature.return_type or function.compile(signature)._compiled.return_type
        return (*signature.args, result)


class GUFunc(_Vectorized):
    """A function that is applied to each core of its operands, as `f(a, b, out=None, stream=0)`."""

    _returns = False

    def __init__(
        self, function: Callable[..., Any], signatures: Any, layout: str, keywords: dict[str, Any]
    ) -> None:
        parsed, self.signature = layouts.parse(layout), layout
        declared = [_for_layout(each, parsed, layout) for each in _signatures(signatures)]
        if not declared:
            raise TypeError("guvectorize needs a list of signatures for the CUDA target")
        super().__init__(jit(function, device=True), parsed, declared, keywords)


def _signatures(given: Any) -> list[Signature]:
    """Reads a list of signatures, or one alone."""
    is_one = isinstance(given, str) or hasattr(given, "return_type")
    is_one = is_one or (isinstance(given, tuple) and any(map(types.is_type, given)))
    return [parse_signature(each) for each in ([given] if is_one else given)]


def _for_layout(signature: Signature, layout: Layout, text: str) -> Signature:
    """Checks a signature against the layout. A column-major parameter becomes one of any strides."""
    if signature.return_type not in (None, types.void):
        raise TypeError(f"guvectorize's functions write to their outputs and return void, unlike {signature}")
    cores = layout.inputs + layout.outputs
    if len(signature.args) != len(cores):
        raise TypeError(f"the layout '{text}' has {len(cores)} operands, unlike the signature {signature}")
    args = []
    for at, (ty, core) in enumerate(zip(signature.args, cores, strict=True)):
        rank, is_output = ty.ndim if isinstance(ty, types.Array) else None, at >= len(layout.inputs)
        needed = max(len(core), 1)
        if rank != needed and (core or is_output or rank is not None):
            raise TypeError(f"for '{text}', parameter {at} must be an array of rank {needed}, not {ty}")
        if isinstance(ty, types.Array) and ty.layout == "F":
            ty = types.Array(ty.dtype, ty.ndim, "A")
        args.append(ty)
    return Signature(types.void, args)


def _jit_keywords(keywords: dict[str, Any]) -> Any:
    """The decorator's keywords without those that `cuda.jit` lacks, which are checked."""
    rest = {name: value for name, value in keywords.items() if name != "identity"}
    if (target := rest.pop("target", "cuda")) != "cuda":
        raise ValueError(f"kopt serves only target='cuda'; the target {target!r} needs Numba's own decorator")
    if not rest.pop("nopython", True):
        raise TypeError("a GPU cannot run Python's objects, so nopython cannot be False")
    if rest.pop("writable_args", ()):
        raise TypeError("writable_args is not supported; make those arguments outputs")
    return rest | {"device": True}


@functools.lru_cache(maxsize=256)
def _specialized(function: Dispatcher, args: tuple[Type, ...]) -> Dispatcher:
    return Dispatcher(function.py_func, [Signature(None, args)], function._settings, is_device=True)


@functools.lru_cache(maxsize=256)
def _reduction(function: Any) -> Reduce:
    def combine(first: Any, second: Any) -> Any:
        return function(first, second)

    return Reduce(combine)
