"""From timings to the model t + uB."""

import functools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from course_lib._plumbing.arguments import whole_number
from course_lib.comm import _guards
from course_lib.comm.measure.record import Measurement
from course_lib.comm.network import Network

_JUMP = 1.15  # a smaller step between two lines is taken for noise
_LARGEST_EAGER = 2**18  # MPI libraries switch below this; a step above it comes from a cache


class _Line(NamedTuple):
    first: int  # the index of the smallest size that it covers
    t: float
    u: float


def fit_line(sizes: ArrayLike, times: ArrayLike, relative: bool = True) -> tuple[float, float]:
    """(t, u) by least squares on (t + uB) / time - 1, with neither below 0.

    With relative=False it is ordinary least squares: the largest sizes decide all, and t may be negative.
    """
    B, y = np.asarray(sizes, float), np.asarray(times, float)
    _guards.points(B, y)
    if not relative:
        u, t = np.polyfit(B, y, 1)
        return float(t), float(u)
    return _solve(B, y, relative=True)[:2]


def _solve(B: np.ndarray, y: np.ndarray, relative: bool) -> tuple[float, float, float]:
    """The best t ≥ 0 and u ≥ 0, and their sum of squared errors."""
    from scipy.optimize import nnls

    weight = 1 / y if relative else np.full(len(y), 1 / y.max())
    A = np.column_stack([weight, weight * B])
    scale = np.linalg.norm(A, axis=0)  # the two columns differ by a factor of millions
    (t, u), residual = nnls(A / scale, weight * y)
    return float(t / scale[0]), float(u / scale[1]), residual**2


def _lines(measurement: Measurement, segments: int, relative: bool) -> list[_Line]:
    """The best of all ways to cut the sizes into at most so many runs, by dynamic programming."""
    B, y = _checked(measurement).sizes, measurement.median
    if len(B) < 2:
        raise ValueError("A fit needs at least two sizes; measure more of them.")
    solve = functools.cache(lambda i, j: _solve(B[i:j], y[i:j], relative))

    @functools.cache
    def best(i: int, count: int) -> tuple[float, list[_Line]]:
        t, u, error = solve(i, len(B))
        choices = [(error, [_Line(i, t, u)])]
        if count > 1:
            for j in range(i + 3, len(B) - 2):  # three sizes to a line, since any two fit perfectly
                (t, u, error), (later, lines) = solve(i, j), best(j, count - 1)
                choices.append((error + later + 1e-14, [_Line(i, t, u), *lines]))  # a tie goes to fewer lines
        return min(choices, key=lambda choice: choice[0])

    return best(0, min(segments, len(B)))[1]


def fit(measurement: Measurement, segments: int = 3, relative: bool = True) -> Network:
    """A network of up to `segments` lines through a ping-pong's medians, with t ≥ 0 and u ≥ 0 in each.

    Its eager limit is the `kink`, or `Network`'s default if there is none. Its handshake is 0, because the
    lines above the kink include that time.
    """
    first, *rest = _lines(measurement, whole_number("segments", segments), relative)
    B = measurement.sizes.tolist()
    # A line takes over somewhere between two measured sizes: guess half way, on a logarithmic axis.
    later = tuple((math.isqrt(B[i - 1] * B[i]) + 1, t, u) for i, t, u in rest)
    network, limit = Network(first.t, first.u, segments=later), kink(measurement)
    return network if limit is None else replace(network, eager_limit=limit)


def kink(measurement: Measurement) -> int | None:
    """The last measured size before the time jumps, as it does at the eager limit; None if it never does.

    This infers from timings what `eager_limit` tests directly.
    """
    lines, B = _lines(measurement, 4, relative=True), measurement.sizes
    jumps = {}
    for below, above in zip(lines, lines[1:]):
        last, following = B[above.first - 1 : above.first + 1]
        if last <= _LARGEST_EAGER:  # lines that merely cross between the two sizes make no jump
            jumps[int(last)] = min(
                (above.t + above.u * b) / (below.t + below.u * b) for b in (last, following)
            )
    return max((size for size in jumps if jumps[size] > _JUMP), key=jumps.__getitem__, default=None)


def errors(network: Network, measurement: Measurement) -> np.ndarray:
    """For each size, |predicted - measured| / measured, where the prediction is for one message."""
    predicted = np.array([network.time(size) for size in _checked(measurement).sizes])
    return np.abs(predicted / measurement.median - 1)


def _checked(measurement: Measurement) -> Measurement:
    if not isinstance(measurement, Measurement):
        kind = type(measurement).__name__
        raise TypeError(f"Pass one Measurement, such as pingpong(cluster) or load(path)[0], not a {kind}.")
    return measurement
