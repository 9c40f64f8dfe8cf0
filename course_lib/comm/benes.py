"""Routing any permutation through a Beneš network, by the looping algorithm.

The network for p ranks is a column of p/2 switches, two networks for p/2 ranks, and another column. Switch s
of a column joins rows 2s and 2s + 1, and passes them on straight or crossed.
"""

from collections.abc import Sequence

from course_lib.comm._guards import permutation as permutation
from course_lib.comm._guards import routable

UPPER, LOWER = 0, 1


def halves(dest: Sequence[int]) -> list[int]:
    """The half, UPPER (0) or LOWER (1), that each rank's message takes, so that no two share a link."""
    dest = routable(dest)
    source = {to: rank for rank, to in enumerate(dest)}
    half: dict[int, int] = {}
    for rank in range(len(dest)):
        while rank not in half:  # follow one loop of forced choices until it closes
            half[rank], half[rank ^ 1] = UPPER, LOWER  # these two enter by the same switch
            rank = source[dest[rank ^ 1] ^ 1]  # this one leaves by the same switch as the lower one
    return [half[rank] for rank in range(len(dest))]


def route(dest: Sequence[int]) -> list[list[bool]]:
    """Switch settings that take input r to output `dest[r]`: `crossed[column][switch]`."""
    dest = routable(dest)
    if len(dest) == 2:
        return [[dest[0] == 1]]
    half = halves(dest)
    arriving = dict(zip(dest, half))
    first = [half[row] == LOWER for row in range(0, len(dest), 2)]
    last = [arriving[row] == LOWER for row in range(0, len(dest), 2)]
    upper = route([to // 2 for to, side in zip(dest, half) if side == UPPER])
    lower = route([to // 2 for to, side in zip(dest, half) if side == LOWER])
    return [first, *(above + below for above, below in zip(upper, lower)), last]


def follow(crossed: Sequence[Sequence[bool]], row: int) -> list[tuple[int, int]]:
    """The rows at which the message from input `row` enters and leaves each column of switches."""
    out = row ^ crossed[0][row // 2]
    if len(crossed) == 1:
        return [(row, out)]
    size, side = len(crossed[0]), out % 2  # a switch's top output leads to the upper half
    inner = [column[side * size // 2 : (side + 1) * size // 2] for column in crossed[1:-1]]
    path = follow(inner, out // 2)
    back = 2 * path[-1][1] + side
    middle = [(enter + side * size, leave + side * size) for enter, leave in path]
    return [(row, out), *middle, (back, back ^ crossed[-1][back // 2])]
