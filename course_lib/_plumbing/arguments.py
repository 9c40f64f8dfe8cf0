"""Checks on numeric arguments, so that every bad value gets the same kind of one-sentence error."""

import math
from numbers import Integral, Real


def whole_number(name: str, value: object, least: int = 1) -> int:
    """Return `value` as an int, or say that it must be a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def non_negative(name: str, value: object) -> float:
    """Return `value` as a float, or say that it must be finite and at least 0."""
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}.")
    return float(value)


def fraction(name: str, value: object) -> float:
    """Return `value` as a float, or say that it must lie in (0, 1]."""
    if not isinstance(value, Real) or not 0 < float(value) <= 1:
        raise ValueError(f"{name} must be above 0 and at most 1, not {value!r}.")
    return float(value)
