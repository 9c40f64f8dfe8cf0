"""Lecture 04's allreduces as timetables, which say who sends how much to whom, so that they can be priced."""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple

from course_lib._plumbing.arguments import whole_number
from course_lib.comm import Network, collectives


class Turn(NamedTuple):
    """Messages that travel at once, each with the same share of the vector."""

    pairs: tuple[tuple[int, int], ...]  # (sender, receiver)
    share: float = 1.0


def allreduces(p: int) -> dict[Callable, list[Turn]]:
    """The turns of each function of `comm.collectives` that can do an allreduce on p ranks."""
    bits = [2**j for j in range((whole_number("p", p) - 1).bit_length())]
    shift = Turn(tuple((i, (i + 1) % p) for i in range(p)), 1 / p)
    up = [Turn(tuple((i, i - bit) for i in range(bit, p, 2 * bit))) for bit in bits]
    down = [Turn(tuple((parent, child) for child, parent in turn.pairs)) for turn in reversed(up)]
    found: dict[Callable, list[Turn]] = {}
    if p & (p - 1) == 0:  # only a power of two pairs off
        swaps = [Turn(tuple((i, i ^ bit) for i in range(p))) for bit in bits]
        halves = [Turn(turn.pairs, 1 / (2 * bit)) for turn, bit in zip(swaps, bits)]  # nearest: largest
        found = {
            collectives.allreduce_doubling: swaps,
            collectives.allreduce_rabenseifner: halves + halves[::-1],
        }
    return found | {
        collectives.allreduce_ring: [shift] * (2 * p - 2),
        collectives.allreduce_reduce_bcast: up + down,
    }


class Allreduce(NamedTuple):
    """An algorithm, and what one call of it costs."""

    algorithm: Callable
    seconds: float
    nbytes: int  # sent by all the ranks together


def fastest_allreduce(network: Network, p: int, floats: int) -> Allreduce:
    """The best way to add up vectors of `floats` numbers. A turn lasts as long as its slowest message."""

    def time(turn: Turn) -> float:  # where the blocks are unequal, the largest sets the pace
        nbytes = 8 * ceil(floats * turn.share - 1e-9)
        return max(network.link(*pair).time(nbytes) for pair in turn.pairs)

    def priced(algorithm: Callable, turns: list[Turn]) -> Allreduce:
        times = {turn: time(turn) for turn in set(turns)}
        vectors = round(sum(len(turn.pairs) * turn.share for turn in turns))
        return Allreduce(algorithm, sum(times[turn] for turn in turns), 8 * floats * vectors)

    return min((priced(*each) for each in allreduces(p).items()), key=lambda each: each.seconds)
