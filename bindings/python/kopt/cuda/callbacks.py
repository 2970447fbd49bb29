"""Runs Python functions when a stream's work has ended, on a thread that the stream has for that."""

from __future__ import annotations

import asyncio
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import kopt

_T = TypeVar("_T")

_CUDA_ERROR_LAUNCH_FAILED = 719
_FIRST_PAUSE_SECONDS = 2e-5
_LONGEST_PAUSE_SECONDS = 1e-3


class Callbacks:
    """Those of one stream, which run in the order in which they were added."""

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, "kopt-callbacks")
        self._thread: threading.Thread | None = None

    def add(self, stream: kopt.Stream, callback: Callable[[int], object]) -> None:
        """`callback` gets 0, or CUDA's code for a failed launch if the device can no longer be used."""
        self._worker.submit(self._run, _end_of(stream), callback)

    def when_done(self, stream: kopt.Stream, result: _T) -> asyncio.Future[_T]:
        """A future of the running loop. It is a wait like any other, and so raises a kernel's fault."""
        loop, end = asyncio.get_running_loop(), _end_of(stream)
        future: asyncio.Future[_T] = loop.create_future()

        def settle() -> None:
            if future.done():
                return
            try:
                end.synchronize()
            except kopt.Error as error:
                future.set_exception(error)
            else:
                future.set_result(result)

        self._worker.submit(self._run, end, lambda _: loop.is_closed() or loop.call_soon_threadsafe(settle))
        return future

    def wait(self) -> None:
        """Waits for those that were added so far, unless it is one of them that asks."""
        if threading.current_thread() is not self._thread:
            self._worker.submit(lambda: None).result()

    def _run(self, end: kopt.Event, callback: Callable[[int], object]) -> None:
        self._thread = threading.current_thread()
        try:
            callback(_status_after(end))
        except Exception as error:
            warnings.warn(f"a stream's callback raised {error!r}", RuntimeWarning, stacklevel=1)


def _end_of(stream: kopt.Stream) -> kopt.Event:
    end = kopt.Event(stream.device)
    end.record(stream)
    return end


def _status_after(end: kopt.Event) -> int:
    """It polls, since a wait would take a kernel's fault, which is raised once, from the program's own."""
    pause = _FIRST_PAUSE_SECONDS
    try:
        while not end.is_done():
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
    except kopt.Error:
        return _CUDA_ERROR_LAUNCH_FAILED
    return 0
