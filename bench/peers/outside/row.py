"""What is measured of one job."""

from typing import TypedDict

NVCC, NUMBA, OPT1, OPT2, LIBRARY = "nvcc -O3", "numba-cuda", "kopt opt=1", "kopt opt=2", "PyTorch"
#: The twin, unedited, through clang and kopt.
CPP = "kopt C++"


class Row(TypedDict):
    """Times are by the names above. A form that is missing, fails or is wrong has none."""

    floor_us: float
    us: dict[str, float]
    first_ms: dict[str, float]
    #: The longest that any one launch kept the host, which is when it compiled.
    longest_ms: dict[str, float]
    faults: list[str]
