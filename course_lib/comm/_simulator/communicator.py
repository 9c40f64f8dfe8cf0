"""The `comm` that a simulated program gets, and the communicators that it can make from it."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import numpy as np

from course_lib.comm._simulator import builtin, diagnosis
from course_lib.comm._simulator.collective_calls import Collectives
from course_lib.comm._simulator.constants import COMM_NULL, UNDEFINED, Marker, MPIError
from course_lib.comm._simulator.state import PROC_NULL, Channel, Rank
from course_lib.comm.errors import RankError


class Comm(Collectives):
    def Split(self, color: int = 0, key: int = 0) -> "Comm | Marker":
        channel = self._split("Split", color, key)
        return Comm(self._me, channel) if channel else COMM_NULL

    def Dup(self, info: object = None) -> "Comm":
        return Comm(self._me, self._split("Dup", 0))

    def Clone(self) -> "Comm":
        return self.Dup()

    def Create_cart(
        self, dims: Sequence[int], periods: Any = None, reorder: bool = False
    ) -> "Cartcomm | Marker":
        dims = [int(length) for length in dims]
        periods = [periods or False] * len(dims) if np.ndim(periods) == 0 else list(periods)
        if min(dims, default=1) < 1 or math.prod(dims) > self.size or len(periods) != len(dims):
            raise MPIError(f"A grid of {dims} with periods {periods} does not fit {self.size} ranks.")
        channel = self._split("Create_cart", 0 if self.rank < math.prod(dims) else UNDEFINED, dims=dims)
        return Cartcomm(self._me, channel, dims, periods) if channel else COMM_NULL

    def Free(self) -> None:
        """There is nothing to release."""

    free = Free

    def Abort(self, errorcode: int = 0) -> None:
        number = self._me.number
        self._engine.fail(
            RankError(number, f"Rank {number} called Abort({errorcode}){diagnosis.where(self._me)}")
        )

    def __repr__(self) -> str:
        return f"<simulated communicator: rank {self.rank} of {self.size}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a communicator belongs to its own rank")

    def _split(self, name: str, color: int, key: int = 0, **agreed: object) -> Any:
        """The channel of the ranks with this `color`, in order of `key`. It costs a barrier."""
        if color != UNDEFINED and (color < 0 or color != int(color)):
            raise MPIError(f"color must be a whole number of at least 0, or MPI.UNDEFINED, not {color!r}.")
        with self._call(name, brings=(color, key, self.rank), **agreed) as wire:
            builtin.barrier(wire)
        call = wire.call
        if color != UNDEFINED and color not in call.children:
            group = [rank for rank, brought in call.entered.items() if brought[0] == color]
            call.children[color] = Channel(sorted(group, key=call.entered.__getitem__))
        return call.children.get(color)


class Cartcomm(Comm):
    """Ranks on a grid, numbered row by row."""

    def __init__(self, me: Rank, channel: Channel, dims: list[int], periods: Sequence[int]) -> None:
        super().__init__(me, channel)
        self.dims, self.periods = dims, [int(bool(period)) for period in periods]
        self.dim = self.ndim = len(dims)
        self.coords = self.Get_coords(self.rank)
        self.topo = (self.dims, self.periods, self.coords)

    def Get_dim(self) -> int:
        return self.ndim

    def Get_topo(self) -> tuple[list[int], list[int], list[int]]:
        return list(self.dims), list(self.periods), list(self.coords)

    def Get_coords(self, rank: int) -> list[int]:
        return [int(index) for index in np.unravel_index(self._check_rank("rank", rank), self.dims)]

    def Get_cart_rank(self, coords: Sequence[int]) -> int:
        if len(coords) != self.ndim or (rank := self._at(coords)) == PROC_NULL:
            raise MPIError(f"{list(coords)} is outside the grid {self.dims}.")
        return rank

    def Shift(self, direction: int, disp: int) -> tuple[int, int]:
        if not 0 <= direction < self.ndim:
            raise MPIError(f"direction must be from 0 to {self.ndim - 1}, not {direction}.")
        step = disp * (np.arange(self.ndim) == direction)
        return self._at(self.coords - step), self._at(self.coords + step)

    def Sub(self, remain_dims: Sequence[bool]) -> "Cartcomm":
        if len(remain_dims) != self.ndim:
            raise MPIError(f"Give one True or False for each of the grid's {self.ndim} directions.")
        kept = [axis for axis, keep in enumerate(remain_dims) if keep]
        corner = self._at([0 if axis in kept else index for axis, index in enumerate(self.coords)])
        channel = self._split("Sub", corner, keep=kept)
        return Cartcomm(self._me, channel, [self.dims[a] for a in kept], [self.periods[a] for a in kept])

    def Dup(self, info: object = None) -> "Cartcomm":
        return Cartcomm(self._me, self._split("Dup", 0), self.dims, self.periods)

    def _at(self, coords: Iterable[int]) -> int:
        rank = 0
        for index, length, periodic in zip(coords, self.dims, self.periods):
            if not (periodic or 0 <= index < length):
                return PROC_NULL
            rank = rank * length + int(index) % length
        return rank


def Compute_dims(nnodes: int, dims: int | Sequence[int]) -> list[int]:
    """Fill the zeros of `dims` to make a grid of `nnodes` ranks that is close to a cube."""
    given = [0] * dims if isinstance(dims, int) else list(dims)
    rest, spare = divmod(nnodes, math.prod(length for length in given if length))
    sides = [1] * given.count(0)
    if spare or (rest > 1 and not sides):
        raise MPIError(f"No grid of shape {given} has {nnodes} ranks.")
    primes, factor = [], 2
    while rest > 1:
        if rest % factor:
            factor += 1
        else:
            primes.append(factor)
            rest //= factor
    for prime in reversed(primes):
        sides[sides.index(min(sides))] *= prime
    sides.sort()
    return [length or sides.pop() for length in given]
