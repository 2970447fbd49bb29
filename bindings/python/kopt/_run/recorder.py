"""Keeps a process's profile, and gathers those of all processes at the end.

The first process reads its events late, so its launches stay asynchronous. A child can end without notice, as
a pool's workers do, so it waits for each launch, and at once appends what it measured to a shared file.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import sys
import threading
from collections import deque
from typing import NamedTuple

import kopt
from kopt._run import table
from kopt._run.profile import Profile
from kopt._run.startup.sitecustomize import PROFILE_FILE, PROFILE_OWNER

#: More than CUDA queues, so the oldest has ended by the time it is read.
_MAX_PENDING = 4096
_FILE, _OWNER = os.environ.get(PROFILE_FILE, ""), os.environ.get(PROFILE_OWNER)


class Interval(NamedTuple):
    start: kopt.Event
    end: kopt.Event


class _Recorder:
    def __init__(self) -> None:
        self.profile, self.lock = Profile(), threading.RLock()
        self.pending: deque[tuple[Profile, Interval]] = deque()
        self.is_child = str(os.getpid()) != _OWNER

    def read_oldest(self) -> None:
        entry, (start, end) = self.pending.popleft()
        try:
            seconds = end.seconds_since(start)
            for total in [*entry.launches.values(), *entry.copies.values()]:
                total.seconds = seconds
        except kopt.FaultError:
            raise
        except kopt.Error:
            pass  # An event that a graph captured has no time.
        finally:
            self.keep(entry)

    def keep(self, entry: Profile) -> None:
        if not self.is_child:
            self.profile.add(entry)
            return
        # The file is gone if this process has outlived the first.
        with contextlib.suppress(OSError), open(os.open(_FILE, os.O_WRONLY | os.O_APPEND), "wb", 0) as file:
            file.write(pickle.dumps(entry))


# A forked child starts afresh, and leaves its parent's events alone.
_recorders = [_Recorder()]
os.register_at_fork(after_in_child=lambda: _recorders.append(_Recorder()))


def record(entry: Profile, interval: Interval | None = None) -> None:
    """Adds to the profile. With an interval, the entry is one launch or copy, which took that long."""
    recorder = _recorders[-1]
    with recorder.lock:
        if interval is None:
            recorder.keep(entry)
            return
        recorder.pending.append((entry, interval))
        if recorder.is_child or len(recorder.pending) > _MAX_PENDING:
            recorder.read_oldest()


def report(path: str) -> None:
    """Prints this process's profile together with those in the file, and removes the file."""
    recorder, faults = _recorders[-1], {}
    with recorder.lock:
        while recorder.pending:
            try:
                recorder.read_oldest()
            except kopt.FaultError as fault:
                faults[str(fault)] = fault
        # The last entry is cut short if its process was killed.
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError), open(path, "rb") as file:
            os.unlink(path)
            while True:
                recorder.profile.add(pickle.load(file))
        text = "\n".join(["", *(f"error: {fault}" for fault in faults), table.render(recorder.profile)])
    with contextlib.suppress(OSError, ValueError):
        sys.stdout.flush()
    print(text, file=sys.__stderr__)
