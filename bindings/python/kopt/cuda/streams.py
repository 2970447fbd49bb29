"""Streams and events. Wherever a stream is wanted, 0 is the default one."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import kopt
from kopt.cuda.devices import get_current_device

if TYPE_CHECKING:
    import asyncio

    from kopt.cuda.callbacks import Callbacks

__all__ = [
    "default_stream",
    "event",
    "event_elapsed_time",
    "external_stream",
    "legacy_default_stream",
    "per_thread_default_stream",
    "stream",
]

AnyStream: TypeAlias = kopt.Stream | Literal[0] | None

_CU_STREAM_PER_THREAD = 2


class Stream(kopt.Stream):
    """A queue of launches and copies, which run in order."""

    _callbacks: Callbacks | None = None

    def synchronize(self) -> None:
        """Waits for its work so far, and for its callbacks."""
        super().synchronize()
        if self._callbacks:
            self._callbacks.wait()

    def add_callback(self, callback: Callable[[Self, int, Any], object], arg: Any = None) -> None:
        """Has another thread call `callback(stream, status, arg)` when the work so far has ended.

        The stream's later work does not wait for it.
        """
        self._own_callbacks().add(self, lambda status: callback(self, status, arg))

    def async_done(self) -> asyncio.Future[Self]:
        """An awaitable that gives this stream when its work so far has ended, or raises a kernel's fault."""
        return self._own_callbacks().when_done(self, self)

    def query(self) -> bool:
        """Whether its work so far has ended."""
        return self.is_done()

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator[Self]:
        yield self
        self.synchronize()

    def __int__(self) -> int:
        return self.handle

    def _own_callbacks(self) -> Callbacks:
        from kopt.cuda.callbacks import Callbacks

        own: Callbacks = self._callbacks or vars(self).setdefault("_callbacks", Callbacks())
        return own


class Event:
    """A point in a stream."""

    def __init__(self, device: kopt.Device) -> None:
        self._device, self._native = device, kopt.Event(device)

    def record(self, stream: AnyStream = 0) -> None:
        self._native.record(resolve(stream, self._device))

    def query(self) -> bool:
        return self._native.is_done()

    def synchronize(self) -> None:
        self._native.synchronize()

    def wait(self, stream: AnyStream = 0) -> None:
        """Makes the stream's later work wait for this event. The host does not wait."""
        resolve(stream, get_current_device()._native).wait(self._native)

    def elapsed_time(self, evtend: Event) -> float:
        """The milliseconds from this event to a later one."""
        return evtend._native.seconds_since(self._native) * 1e3


def stream() -> Stream:
    return Stream(get_current_device()._native)


def external_stream(ptr: object) -> Stream:
    """Another library's stream, given its handle or an object with `__cuda_stream__`."""
    return Stream(get_current_device()._native, ptr or 0)


def default_stream() -> Stream:
    return external_stream(0)


legacy_default_stream = default_stream


def per_thread_default_stream() -> Stream:
    return external_stream(_CU_STREAM_PER_THREAD)


def event(timing: bool = True) -> Event:
    """A new event. Every event can be timed."""
    return Event(get_current_device()._native)


def event_elapsed_time(evtstart: Event, evtend: Event) -> float:
    return evtstart.elapsed_time(evtend)


def explicit(stream: AnyStream) -> kopt.Stream | None:
    """The stream, or `None` for 0."""
    if isinstance(stream, kopt.Stream):
        return stream
    if stream not in (0, None):
        raise TypeError(f"{stream!r} is not a stream; write cuda.external_stream(it)")
    return None


def resolve(stream: AnyStream, device: kopt.Device) -> kopt.Stream:
    return explicit(stream) or device.default_stream
