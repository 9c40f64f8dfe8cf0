"""Between the units of a user's data and the numbers near 1 that a network can learn from."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each column's mean and standard deviation. A constant column has a deviation of 0, and becomes 0."""

    mean: np.ndarray
    deviation: np.ndarray

    def apply(self, table: np.ndarray) -> np.ndarray:
        varies = self.deviation > 0
        return varies * (table - self.mean) / np.where(varies, self.deviation, 1)

    def undo(self, table: np.ndarray) -> np.ndarray:
        return table * self.deviation + self.mean


def scaling_of(table: np.ndarray) -> Scaling:
    """The scaling that takes each column of `table` to mean 0 and variance 1."""
    unit = np.ldexp(0.5, np.frexp(np.abs(table).max(axis=0))[1])  # a power of 2, so that no square overflows
    mean, deviation = unit * (table / unit).mean(axis=0), unit * (table / unit).std(axis=0)
    # Summing n numbers can be off by n roundings, so a deviation no greater than that is not in the data.
    rounding = len(table) * np.finfo(float).eps * np.abs(mean)
    return Scaling(mean, np.where(deviation > rounding, deviation, 0.0))


def scaling_for(table: np.ndarray, wanted: bool | None, largest: float = 3) -> Scaling | None:
    """The scaling of `table` if it is `wanted`, which by default it is unless the numbers are near 1 already.

    No column that counts as near 1 has a root mean square above `largest`.
    """
    if wanted not in (None, True, False):
        raise ValueError(f"standardise must be True, False or None, not {wanted!r}.")
    scaling = scaling_of(table)
    if wanted is None:
        wanted = not (_like_pixels(table) or _near_one(scaling, len(table), largest))
    return scaling if wanted else None


def _like_pixels(table: np.ndarray) -> bool:
    """From 0 to 1 on a background of zeros, with some faint columns that standardising would magnify."""
    spans = np.ptp(table, axis=0)
    in_range = table.min() == 0 and table.max() <= 1 and np.mean(table == 0) >= 0.25
    return bool(in_range and np.median(spans) >= 0.5 and spans[spans > 0].min() >= 0.05)


def _near_one(scaling: Scaling, samples: int, largest: float) -> bool:
    """No column is large enough to saturate tanh, too small to matter, or far from 0 for its spread."""
    varies = scaling.deviation > 0
    mean, deviation = scaling.mean[varies], scaling.deviation[varies]
    size = np.hypot(scaling.mean, scaling.deviation).max()
    if samples < 10 or not varies.any():  # a few rows of standardised data may lie close together by chance
        return bool(0.1 <= size <= largest)
    spread = deviation.min() >= 0.1 and deviation.mean() >= 0.2
    return bool(size <= largest and spread and (np.abs(mean) <= 4 * deviation).all())
