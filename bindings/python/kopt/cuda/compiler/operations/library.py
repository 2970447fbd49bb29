"""Operations that are easiest to say in Python. They are compiled as device functions."""

import cmath
import math
from typing import Any

from kopt.cuda import libdevice
from kopt.cuda.intrinsics import fma

#: The count of a time that is none.
NAT = -(2**63)


def modulo(a: Any, b: Any) -> Any:
    rest = math.fmod(a, b)
    if rest == 0:
        return math.copysign(rest, b)
    return rest + b if (rest < 0) != (b < 0) else rest


def floor_divide(a: Any, b: Any) -> Any:
    real = type(a)
    if b == 0:
        return a / b
    rest = math.fmod(a, b)
    # This is the right integer but for rounding; the floor of a / b may be the next one.
    quotient = (a - rest) / b
    if rest != 0 and (rest < 0) != (b < 0):
        quotient -= real(1)
    below = math.floor(quotient)
    return math.copysign(below + real(quotient - below > 0.5), a / b)


def integer_power(base: Any, exponent: Any) -> Any:
    integer = type(base)
    if exponent < 0:
        return integer(0) if abs(base) != 1 else base if exponent & 1 else integer(1)
    return _power(base, exponent)


def float_power(base: Any, exponent: Any) -> Any:
    real = type(base)
    # Errors of rounding add up over many squarings.
    if not -65536 <= exponent <= 65536:
        size = real(math.pow(abs(base), float(exponent)))
        return math.copysign(size, base) if exponent & 1 else size
    return real(1) / _power(base, -exponent) if exponent < 0 else _power(base, exponent)


def _power(base: Any, exponent: Any) -> Any:
    result = type(base)(1)
    while exponent:
        if exponent & 1:
            result *= base
        base *= base
        exponent >>= 1
    return result


def round_to_digits(x: Any, digits: Any) -> Any:
    scale = 10.0 ** abs(digits)
    # Unlike `*`, this is never fused with the subtraction below.
    scaled = libdevice.dmul_rn(x, scale) if digits >= 0 else x / scale
    if not abs(scaled) < 2**52:
        return x
    whole = math.copysign(float(round(scaled)), scaled)
    error = fma(x, scale, -scaled)
    if digits >= 0 and abs(scaled - whole) == 0.5 and error != 0:
        # The product only rounded to a tie.
        whole = scaled + math.copysign(0.5, error)
    return type(x)(whole / scale if digits >= 0 else whole * scale if whole else whole)


def rect(radius: Any, angle: Any) -> Any:
    real = type(radius)
    if not math.isfinite(angle) and (radius == 0 or math.isinf(radius)):
        return complex(abs(radius), real(0 if radius == 0 else math.nan))
    if angle == 0:
        return complex(radius, real(0) if math.isnan(radius) else angle * math.copysign(real(1), radius))
    return complex(radius * math.cos(angle), radius * math.sin(angle))


def complex_extremum(a: Any, b: Any, is_max: Any, skips_nan: Any) -> Any:
    if cmath.isnan(a) or cmath.isnan(b):
        return b if cmath.isnan(a) == skips_nan else a
    return a if ((a.real, a.imag) >= (b.real, b.imag)) == is_max else b


def position_of_extreme(elements: Any, is_max: Any) -> Any:
    best = 0
    for at, each in enumerate(elements):
        if each != each:
            return at
        if each > elements[best] if is_max else each < elements[best]:
            best = at
    return best


def hazards(target: Any, source: Any, distance: Any) -> Any:
    """Whether a copy would overwrite what it has yet to read if it went forwards, and if it went backwards.

    The source starts `distance` bytes past the target. When in doubt, both hold.
    """
    (low, high), (first, last) = _reach(target), _reach(source)
    if target.size <= 1 or distance + last < low or distance + first > high:
        return False, False
    if target.shape != source.shape or target.strides != source.strides:
        return True, True
    if distance == 0:
        return False, False
    if target.ndim > 1 and not _ascends(target):
        return True, True
    is_behind = (distance < 0) == (target.strides[0] > 0)
    return is_behind, not is_behind


def _reach(array: Any) -> Any:
    low = high = 0
    for axis in range(array.ndim):
        span = (array.shape[axis] - 1) * array.strides[axis]
        low, high = low + min(span, 0), high + max(span, 0)
    return low, high


def _ascends(array: Any) -> Any:
    span = 0
    for axis in range(array.ndim - 1, -1, -1):
        if array.strides[axis] <= span:
            return False
        span += (array.shape[axis] - 1) * array.strides[axis]
    return True


def whole_time(count: Any) -> Any:
    return int(count) if abs(count) < 2.0**63 else NAT


def divide_time(count: Any, divisor: Any) -> Any:
    """NumPy rounds this towards 0."""
    if divisor == 0:
        return NAT
    quotient = abs(count) // abs(divisor)
    return -quotient if (count < 0) != (divisor < 0) else quotient


def first_day(months: Any) -> Any:
    """Of a month, both counted from 1970. Years start with March here, which puts a leap day last."""
    year, month = divmod(months + 1970 * 12 - 2, 12)
    return year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 - 719468


def month_of(day: Any) -> Any:
    # 400 years have 146097 days, and the average month is never a whole one off.
    cycles, rest = divmod(day, 146097)
    guess = cycles * 4800 + rest * 4800 // 146097
    return guess - 1 if first_day(guess) > day else guess + 1 if first_day(guess + 1) <= day else guess


def count_nonzero(array: Any) -> Any:
    count = 0
    for each in array.flat:
        if each:
            count += 1
    return count


def nansum(array: Any) -> Any:
    total = array.dtype.type(0)
    for each in array.flat:
        if each == each:
            total += each
    return total


def nanprod(array: Any) -> Any:
    total = array.dtype.type(1)
    for each in array.flat:
        if each == each:
            total *= each
    return total


def moments(array: Any, skips_nan: Any) -> Any:
    """The mean and the variance."""
    total, count = 0.0, 0.0
    for each in array.flat:
        if each == each or not skips_nan:
            total, count = total + each, count + 1
    mean, squares = total / count, 0.0
    for each in array.flat:
        if each == each or not skips_nan:
            squares += (each - mean).real ** 2 + (each - mean).imag ** 2
    return mean, squares / count
