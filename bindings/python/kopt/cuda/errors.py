"""Numba's names for errors and warnings. kopt has one error for whatever it cannot compile."""

import kopt
from kopt.cuda.compiler import TypingError as TypingError

NumbaError = kopt.CompileError
LoweringError = NumbaTypeError = NumbaValueError = NumbaNotImplementedError = UnsupportedError = TypingError


class NumbaWarning(UserWarning):
    """The base of the warnings that programs filter by Numba's names."""


class NumbaPerformanceWarning(NumbaWarning):
    """The code is right, but may be slower than its author meant."""


class NumbaInvalidConfigWarning(NumbaWarning):
    """An option has no effect."""


class NumbaDeprecationWarning(NumbaWarning, DeprecationWarning):
    pass


class NumbaPendingDeprecationWarning(NumbaWarning, PendingDeprecationWarning):
    pass


class NumbaExperimentalFeatureWarning(NumbaWarning):
    pass


class NumbaDebugInfoWarning(NumbaWarning):
    pass


class NumbaPedanticWarning(NumbaWarning):
    pass


class NumbaIRAssumptionWarning(NumbaPedanticWarning):
    pass
