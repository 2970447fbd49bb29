"""The `kopt` command. As `python -m kopt`, it also runs a Python program with `numba.cuda` bound to kopt."""

import signal
import sys

from kopt import _native
from kopt._run import command


def main() -> int:
    # Python's handler would wait for the command to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(["kopt", *sys.argv[1:]])


if __name__ == "__main__":
    if command.names_program(sys.argv[1:]):
        command.run(sys.argv[1:])
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(command.USAGE, flush=True)
    sys.exit(main())
