"""Laying out a graph so that no link seems to touch a node that it only passes. A point is x + iy."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

Inside = Callable[[np.ndarray], np.ndarray]  # which of these points are in the picture
_ALONG = np.linspace(0, 1, 21)
_BENDS = np.outer([0.7, 1.4, 2, 2.8, 4, 6], [1, -1]).ravel()  # of an arc's middle, in clearances
_COMPASS = np.exp(2j * np.pi * np.arange(24) / 24)


def free_spot(wish: complex, others: Sequence[complex], gap: float, inside: Inside = np.isfinite) -> complex:
    """The point nearest to `wish` that is `inside`, and at least `gap` from all the `others`."""
    for distance in gap * np.arange(400) / 8:
        options = wish + distance * _COMPASS
        free = inside(options) & (abs(options[:, None] - np.array(others)) >= gap).all(axis=1)
        if free.any():
            return complex(options[free.argmax()])
    raise ValueError("There is no room for another node: remove one.")


def spaced(points: Iterable[complex], gap: float, inside: Inside = np.isfinite) -> list[complex]:
    """The points, with any that would cover an earlier one, as Bratislava does Vienna, moved aside."""
    placed: list[complex] = []
    for point in points:
        placed.append(free_spot(point, placed, gap, inside))
    return placed


def clearance(points: Sequence[complex], gap: float) -> float:
    """Half of `gap`, or less if two points are closer than that: as much as `routes` can promise."""
    apart = abs(np.subtract.outer(points, points))
    return float(apart[apart > 0].min(initial=gap)) / 2


def routes(
    points: Sequence[complex], pairs: Iterable[tuple[int, int]], clear: float, inside: Inside = np.isfinite
) -> list[np.ndarray]:
    """A line for each pair of indices, which keeps `clear` from all other points, if those are 2·clear apart.

    It is straight if it can be, or else the gentlest arc, or else it steps round each point in its way.
    """
    at, (first, second) = np.array(points, complex), np.array(list(pairs), int).reshape(-1, 2).T
    lines = np.column_stack([at[first], at[second]])
    third = (np.arange(len(at)) != first[:, None]) & (np.arange(len(at)) != second[:, None])
    blocked = ((_distances(lines, at) < clear) & third).any(axis=1)
    return [
        _bent(line[0], line[1], at[others], clear, inside) if bend else line
        for line, others, bend in zip(lines, third, blocked)
    ]


def _bent(start: complex, end: complex, others: np.ndarray, clear: float, inside: Inside) -> np.ndarray:
    length = abs(end - start)
    heading = (end - start) / length
    local = (others - start) / heading  # In these units the link runs from 0 to `length`.
    local = local[(abs(local.imag) < 8 * clear) & (abs(local.real - length / 2) < length / 2 + 2 * clear)]
    arcs = length * _ALONG + 4j * clear * np.outer(_BENDS, _ALONG * (1 - _ALONG))
    room = _distances(arcs, local).min(axis=1) * inside(start + heading * arcs).all(axis=1)
    if room.max() >= clear:
        return start + heading * arcs[room.clip(max=1.25 * clear).argmax()]
    # Circles of radius `clear` round the points do not overlap, so the way round one enters no other.
    way = [0j]
    for centre in sorted(local[abs(local.imag) < clear], key=np.real):
        if 0 < centre.real < length:
            turn = np.arccos(abs(centre.imag) / clear) * np.linspace(-1, 1, 17)
            way += list(centre + clear * (np.sin(turn) - 1j * np.copysign(np.cos(turn), centre.imag)))
    return start + heading * np.array([*way, length])


def _distances(lines: np.ndarray, points: np.ndarray) -> np.ndarray:
    """From each line, which is a row of corners, to each point."""
    pieces, offsets = np.diff(lines)[..., None], points - lines[:, :-1, None]
    return abs(offsets - (offsets / pieces).real.clip(0, 1) * pieces).min(axis=1)


def along(line: np.ndarray, shares: Sequence[float] | np.ndarray) -> np.ndarray:
    """The points at these shares of a line's length."""
    travelled = np.append(0, abs(np.diff(line)).cumsum())
    return np.interp(np.multiply(shares, travelled[-1]), travelled, line)


def label_spots(points: Sequence[complex], lines: Sequence[np.ndarray]) -> list[complex]:
    """For each line, a spot near its middle that keeps away from the points, other spots and crossings."""
    taken, spots = np.array(points), [0j] * len(lines)
    wires = np.array([along(line, _ALONG) for line in lines])
    for i in sorted(range(len(lines)), key=lambda i: abs(lines[i][-1] - lines[i][0])):
        options = wires[i, [10, 8, 12, 7, 13, 5, 15]]
        to_wires = abs(options[:, None] - np.delete(wires, i, axis=0).ravel()).min(axis=1, initial=np.inf)
        spots[i] = options[np.minimum(abs(options[:, None] - taken).min(axis=1), 3 * to_wires).argmax()]
        taken = np.append(taken, spots[i])
    return spots
