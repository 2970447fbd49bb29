"""Numba's settings. A program may assign to one, or set it in the environment as `NUMBA_` and its name."""

from __future__ import annotations

import os
import sys

#: Makes `is_available()` false, and any use of a device an error.
DISABLE_CUDA: int
#: The `debug` of a function that gives none.
CUDA_DEBUGINFO_DEFAULT: int
#: The `cc` of a call of `cuda.compile` that gives none.
FORCE_CUDA_CC: tuple[int, int] | tuple[int, int, str] | None
#: More folders for the headers of linked CUDA C++, with colons between them.
CUDA_NVRTC_EXTRA_SEARCH_PATHS: str
#: Whether the environment asks for the simulator. Assigning to it selects nothing.
ENABLE_CUDASIM: int

# Programs read and set these too. They describe kopt, and changing one has no effect.
CUDA_ARRAY_INTERFACE_SYNC = 1
CUDA_ENABLE_NRT = CUDA_NRT_STATS = False
CUDA_MEMORY_MANAGER = "default"
CUDA_DEALLOCS_COUNT, CUDA_DEALLOCS_RATIO = 0, 0.0
CUDA_LOW_OCCUPANCY_WARNINGS = CUDA_WARN_ON_IMPLICIT_COPY = DISABLE_PERFORMANCE_WARNINGS = 0
ALWAYS_WARN_UNINIT_VAR = DEBUGINFO_DEFAULT = 0
DUMP_ASSEMBLY = DUMP_BYTECODE = DUMP_CFG = DUMP_IR = DUMP_LLVM = 0
HTML = None
OPT = 2
IS_WIN32 = sys.platform == "win32"


def reload_config() -> None:
    """Reads the environment again."""
    for name in "DISABLE_CUDA", "CUDA_DEBUGINFO_DEFAULT", "ENABLE_CUDASIM":
        globals()[name] = int(is_set(f"NUMBA_{name}"))
    globals().update(
        FORCE_CUDA_CC=_capability(os.environ.get("NUMBA_FORCE_CUDA_CC", "")),
        CUDA_NVRTC_EXTRA_SEARCH_PATHS=os.environ.get("NUMBA_CUDA_NVRTC_EXTRA_SEARCH_PATHS", ""),
    )


def is_set(variable: str) -> bool:
    """Whether a switch in the environment is on."""
    return os.environ.get(variable, "") not in ("", "0")


def _capability(text: str) -> tuple[int, int] | tuple[int, int, str] | None:
    if not text:
        return None
    numbers = text.rstrip("af")
    major, _, minor = numbers.partition(".")
    if not (major.isdecimal() and minor.isdecimal()):
        raise ValueError(f"NUMBA_FORCE_CUDA_CC is a compute capability such as 9.0 or 9.0a, not {text!r}")
    suffix = text.removeprefix(numbers)
    return (int(major), int(minor), suffix) if suffix else (int(major), int(minor))


reload_config()
