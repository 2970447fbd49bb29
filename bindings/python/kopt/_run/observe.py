"""Wraps the launches, compilations and copies of `kopt.cuda` for `--profile`. Nothing else imports this."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import math
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import kopt
from kopt._run.profile import Form, Profile, Source, Total
from kopt._run.recorder import Interval, record
from kopt.cuda import copies, options
from kopt.cuda.devicearray import DeviceNDArray
from kopt.cuda.devices import Device
from kopt.cuda.dispatcher import Dispatcher
from kopt.cuda.hints import ArgHint
from kopt.cuda.hostarray import MappedNDArray


@functools.cache
def start() -> None:
    _wrap(options.Settings, "options", _with_remarks)
    _wrap(Dispatcher, "compile", _compile)
    _wrap(Dispatcher, "_serve", _compile)
    _wrap(Dispatcher, "_native", _observed)
    _wrap(copies, "copy", _copy)
    for method in "__getitem__", "__array__", "to_numpy":
        _wrap(DeviceNDArray, method, _read)


def _wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """The wrapper takes the original, and then its arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*args: Any, **keywords: Any) -> Any:
        return wrapper(original, *args, **keywords)

    setattr(owner, name, wrapped)


class _Thread(threading.local):
    is_measuring = False


_thread = _Thread()


@contextlib.contextmanager
def _measuring() -> Iterator[None]:
    """What happens inside is part of one measurement, and gets none of its own."""
    was_measuring, _thread.is_measuring = _thread.is_measuring, True
    try:
        yield
    finally:
        _thread.is_measuring = was_measuring


def _with_remarks(original: Callable[..., kopt.Options], *args: Any, **keywords: Any) -> kopt.Options:
    return dataclasses.replace(original(*args, **keywords), remarks=True)


def _compile(original: Callable[..., Any], kernel: Dispatcher, *args: Any, **keywords: Any) -> Any:
    began = time.perf_counter()
    with _measuring():
        result = original(kernel, *args, **keywords)
    if not _thread.is_measuring:
        _record_compile(_source(kernel), time.perf_counter() - began)
    return result


def _record_compile(source: Source, seconds: float) -> None:
    entry = Profile()
    entry.compiles[source] = Total(1, seconds)
    record(entry)


def _source(kernel: Dispatcher) -> Source:
    code = kernel.py_func.__code__
    return Source(kernel.__name__, code.co_filename, code.co_firstlineno)


def _observed(original: Callable[..., Any], kernel: Dispatcher, device: Device) -> Any:
    native = original(kernel, device)
    if isinstance(native, kopt.Dispatcher):
        observed: Any = _Dispatcher(native, _source(kernel))
        kernel._natives[device] = observed
    return kernel._natives[device]


class _Dispatcher:
    """Takes the place of a kernel's `kopt.Dispatcher` for one device."""

    def __init__(self, native: kopt.Dispatcher, source: Source) -> None:
        self.native, self.source = native, source
        self.forms: dict[object, Form] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self.native, name)

    def __getitem__(self, key: Any) -> _Launcher:
        return _Launcher(self, self.native[key], *key)

    def configure(self, *shape: Any) -> _Launcher:
        return _Launcher(self, self.native.configure(*shape), *shape)


class _Launcher:
    """Prepares each launch first, so that its events enclose no compilation."""

    def __init__(
        self,
        dispatcher: _Dispatcher,
        native: kopt.Launcher,
        grid: Any,
        block: Any,
        stream: object = 0,
        shared_bytes: int = 0,
        cluster: object = None,
    ) -> None:
        self._dispatcher, self._native = dispatcher, native
        self._blocks, self._threads = (math.prod(np.ravel(each).tolist()) for each in (grid, block))
        self._stream, self._shared_bytes = stream, shared_bytes

    def __getattr__(self, name: str) -> Any:
        return getattr(self._native, name)

    def __call__(self, *args: object) -> None:
        code = self._dispatcher.native.kernel_for(*args)
        form, sizes = self._prepare(code, args), list(_host_sizes(args))
        with _timed(code.device, self._stream) as entry:
            self._native(*args)
            total = Total(1, bytes=sum(sizes), with_host_arrays=int(bool(sizes)), blocks=self._blocks)
            entry.launches[self._dispatcher.source, form] = total

    def _prepare(self, code: kopt.Kernel, args: tuple[object, ...]) -> Form:
        began = time.perf_counter()
        with _measuring():
            explanation = self._native.prepare(*args)
        forms, key = self._dispatcher.forms, (code, explanation, self._threads, self._shared_bytes)
        if key not in forms:
            _record_compile(self._dispatcher.source, time.perf_counter() - began)
            forms[key] = Form(explanation, code.device.properties, self._occupancy(code, explanation))
        return forms[key]

    def _occupancy(self, code: kopt.Kernel, explanation: kopt.Explanation) -> float | None:
        """The driver tells it only of the general kernel."""
        if explanation.variant is not None or not code.device.is_gpu or not self._blocks * self._threads:
            return None
        device = code.device.properties
        resident = code.resident_blocks(self._threads, self._shared_bytes) * self._threads
        return resident / (device.multiprocessors * device.max_threads_per_multiprocessor)


def _host_sizes(value: object) -> Iterator[int]:
    """The bytes of each NumPy array that a launch on a GPU must copy."""
    if isinstance(value, tuple):
        for item in value:
            yield from _host_sizes(item)
    elif isinstance(value, ArgHint):
        yield from _host_sizes(value.value)
    elif isinstance(value, np.ndarray) and not isinstance(value, MappedNDArray):
        yield value.nbytes


def _copy(original: Callable[..., None], source: Any, target: Any, stream: Any) -> None:
    own = target if isinstance(target, kopt.Array) else source
    if _thread.is_measuring or not isinstance(own, kopt.Array):
        return original(source, target, stream)
    if own is not target:
        direction = "to the host"
    else:
        direction = "on the device" if isinstance(source, kopt.Array) else "to the device"
    with _timed(own.device, stream) as entry:
        original(source, target, stream)
        entry.copies[direction] = Total(1, bytes=target.nbytes)


def _read(original: Callable[..., Any], array: DeviceNDArray, *args: Any, **keywords: Any) -> Any:
    """For a method that gives either a view, or a copy on the host."""
    if _thread.is_measuring:
        return original(array, *args, **keywords)
    with _timed(array.device, array.stream) as entry:
        result = original(array, *args, **keywords)
        if isinstance(result, np.ndarray | np.generic):
            entry.copies["to the host"] = Total(1, bytes=result.nbytes)
    return result


@contextlib.contextmanager
def _timed(device: kopt.Device, stream: object) -> Iterator[Profile]:
    """Puts events around the body, which enters its launch or copy in the profile that it is given."""
    queue = stream if isinstance(stream, kopt.Stream) and stream.device == device else None
    entry, interval = Profile(), Interval(kopt.Event(device), kopt.Event(device))
    with _measuring():
        interval.start.record(queue)
        yield entry
    if entry.launches or entry.copies:
        interval.end.record(queue)
        record(entry, interval)
