"""`python -m kopt script.py`: sets up the environment, and then becomes `python script.py`.

Python itself runs the program, so `sys.argv`, `sys.path`, `__main__`, tracebacks and the exit status are its
own. The program is bound to kopt in the same way as its children, by `startup/sitecustomize.py`.
"""

import itertools
import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

from kopt._run.startup import sitecustomize

USAGE = """\
Usage: python -m kopt [--check] [--profile] (SCRIPT | -m MODULE | -c CODE) [ARG]...

Runs a Python program, and its child processes, with numba.cuda bound to kopt.

  --check    Check every kernel's memory accesses as it runs
  --profile  End with each kernel's time and what limits it, and the time of the copies

With any other arguments, this is the kopt command.
"""
_FLAGS = ("--check", "--profile")


def names_program(args: Sequence[str]) -> bool:
    """Whether the arguments are for Python, and not for the `kopt` command, which also takes a file."""
    if not args:
        return False
    first = args[0]
    return first in (*_FLAGS, "-m", "-c") or (not first.startswith("-") and _is_python(first))


def run(args: Sequence[str]) -> NoReturn:
    flags = list(itertools.takewhile(_FLAGS.__contains__, args))
    program = args[len(flags) :]
    if not program:
        _refuse("name the program to run")
    if program[0].startswith("-") and program[0] not in ("-m", "-c", "-"):
        _refuse(f"'{program[0]}' is not an option here; Python's own go before -m kopt")
    if sys.flags.ignore_environment or sys.flags.no_site:
        _refuse("kopt binds numba.cuda through PYTHONPATH and site, so it cannot run under -E, -I or -S")
    export(check="--check" in flags)
    if "--profile" in flags:
        _export_profile()
    os.execv(sys.executable, [sys.executable, *_python_options(args), *program])


def export(*, check: bool) -> None:
    """Binds `numba.cuda` to kopt in every later process of this Python that inherits the environment."""
    folder, others = os.path.dirname(sitecustomize.__file__), os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join([folder, others]) if others else folder
    os.environ[sitecustomize.PREFIX] = sys.prefix
    if check:
        os.environ["KOPT_CHECK"] = "1"


def _export_profile() -> None:
    import tempfile

    descriptor, path = tempfile.mkstemp(prefix="kopt-profile-")
    os.close(descriptor)
    os.environ[sitecustomize.PROFILE_FILE] = path
    os.environ[sitecustomize.PROFILE_OWNER] = str(os.getpid())


def _is_python(path: str) -> bool:
    if path.endswith((".py", ".pyc", ".pyz")):
        return True
    if os.path.isdir(path):
        # A folder that is named `run` or `cache` must not hide that subcommand.
        return os.sep in path or path == os.curdir
    if not (os.path.isfile(path) and os.sep in path and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        return re.match(rb"#!.*python", file.readline(4096)) is not None


def _python_options(args: Sequence[str]) -> list[str]:
    """What came before `-m kopt`, which may be joined to it, as in `-um kopt` or `-mkopt`."""
    before = sys.orig_argv[1 : -len(args)]
    if before[-1:] == ["kopt"]:
        before[-2:] = ["".join(before[-2:])]
    joined = re.fullmatch(r"(-\w*)mkopt", before[-1]) if before else None
    if joined is None:
        return []
    return before[:-1] if joined[1] == "-" else [*before[:-1], joined[1]]


def _refuse(message: str) -> NoReturn:
    print(f"error: {message}\n\n{USAGE.splitlines()[0]}", file=sys.stderr)
    sys.exit(2)
