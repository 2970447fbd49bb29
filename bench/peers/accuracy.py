"""How far a result is from the expected one."""

import math
from typing import Any

import numpy as np


def error(xp: Any, found: Any, expected: Any) -> float:
    """The largest difference over the largest finite magnitude. `xp` is NumPy or CuPy."""
    found, expected = found.astype("f4", copy=False), expected.astype("f4", copy=False)
    # Equal infinities differ by a NaN.
    with np.errstate(invalid="ignore"):
        gap = float(xp.where(found == expected, 0, abs(found - expected)).max())
    if gap == 0:
        return 0
    if math.isnan(gap):
        return math.inf
    return gap / (float(xp.where(xp.isfinite(expected), abs(expected), 0).max()) or 1)
