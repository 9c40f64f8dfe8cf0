"""A communicator's collectives: each checks that all ranks agree, and then runs a `builtin` algorithm."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np

from course_lib.comm._simulator import builtin, diagnosis
from course_lib.comm._simulator.buffers import Spec, equal_blocks, fill, uneven_blocks, view
from course_lib.comm._simulator.builtin import Call, Wire
from course_lib.comm._simulator.constants import IN_PLACE, SUM, MPIError, Op
from course_lib.comm._simulator.point_to_point import PointToPoint
from course_lib.comm._simulator.state import Channel, Rank
from course_lib.comm.errors import RankError
from course_lib.comm.program import Value
from course_lib.comm.record import Activity

Blocks = Callable[[Spec, int], list[np.ndarray]]


class Collectives(PointToPoint):
    def __init__(self, me: Rank, channel: Channel) -> None:
        super().__init__(me, channel)
        self._calls_made = 0

    @contextmanager
    def _call(self, name: str, brings: object = None, **agreed: Any) -> Iterator[Wire]:
        """Enter this rank's next collective, which must be the one that the other ranks make."""
        me, calls, start = self._me, self._channel.calls, self._engine.now
        if "root" in agreed:
            agreed["root"] = self._check_rank("root", agreed["root"])
        signature = f"{name}({', '.join(f'{key}={value}' for key, value in agreed.items())})"
        call = calls.get(self._calls_made)
        if call is None:
            call = Call(signature, me, diagnosis.where(me), Channel(self._members, name))
            calls[self._calls_made] = call
        elif call.signature != signature:
            self._engine.fail(RankError(me.number, diagnosis.mismatch(call, me, signature)))
        call.entered[me] = brings
        if len(call.entered) == self.size:
            del calls[self._calls_made]
        self._calls_made += 1
        me.collective, caller = call, sys._getframe(3)  # past contextlib and the method
        while caller.f_back and caller.f_globals.get("__package__") == __package__:
            caller = caller.f_back
        try:
            yield Wire(me, self.rank, call, caller)
        finally:
            me.collective = None
        self._engine.record(Activity(me.number, name, start, self._engine.now))

    def Barrier(self) -> None:
        with self._call("Barrier") as wire:
            builtin.barrier(wire)

    barrier = Barrier

    # Buffers

    def Bcast(self, buf: Spec, root: int = 0) -> None:
        with self._call("Bcast", root=root) as wire:
            value = builtin.down(wire, view(buf).copy() if self.rank == root else None, root)
            if self.rank != root:
                fill(view(buf), value, f"rank {root}", exactly=True)

    def Scatter(self, sendbuf: Spec, recvbuf: Spec, root: int = 0) -> None:
        self._scatter("Scatter", equal_blocks, sendbuf, recvbuf, root)

    def Scatterv(self, sendbuf: Spec, recvbuf: Spec, root: int = 0) -> None:
        self._scatter("Scatterv", uneven_blocks, sendbuf, recvbuf, root)

    def Gather(self, sendbuf: Spec, recvbuf: Spec, root: int = 0) -> None:
        self._gather("Gather", equal_blocks, sendbuf, recvbuf, root=root)

    def Gatherv(self, sendbuf: Spec, recvbuf: Spec, root: int = 0) -> None:
        self._gather("Gatherv", uneven_blocks, sendbuf, recvbuf, root=root)

    def Allgather(self, sendbuf: Spec, recvbuf: Spec) -> None:
        self._gather("Allgather", equal_blocks, sendbuf, recvbuf)

    def Allgatherv(self, sendbuf: Spec, recvbuf: Spec) -> None:
        self._gather("Allgatherv", uneven_blocks, sendbuf, recvbuf)

    def Alltoall(self, sendbuf: Spec, recvbuf: Spec) -> None:
        self._alltoall("Alltoall", equal_blocks, sendbuf, recvbuf)

    def Alltoallv(self, sendbuf: Spec, recvbuf: Spec) -> None:
        self._alltoall("Alltoallv", uneven_blocks, sendbuf, recvbuf)

    def Reduce(self, sendbuf: Spec, recvbuf: Spec, op: Op = SUM, root: int = 0) -> None:
        if sendbuf is IN_PLACE and self.rank != root:
            raise MPIError("In Reduce only the root may pass MPI.IN_PLACE: the others send their array.")
        mine, combine, agreed = _operand(sendbuf, recvbuf, op)
        with self._call("Reduce", root=root, **agreed) as wire:
            total = builtin.reduce(wire, mine, root, combine, op.is_commutative)
            if self.rank == root:
                fill(view(recvbuf), total, "each rank", exactly=True)

    def Allreduce(self, sendbuf: Spec, recvbuf: Spec, op: Op = SUM) -> None:
        mine, combine, agreed = _operand(sendbuf, recvbuf, op)
        with self._call("Allreduce", **agreed) as wire:
            fill(view(recvbuf), builtin.allreduce(wire, mine, combine), "each rank", exactly=True)

    def Reduce_scatter_block(self, sendbuf: Spec, recvbuf: Spec, op: Op = SUM) -> None:
        mine, combine, agreed = _operand(sendbuf, recvbuf, op, self.size)
        with self._call("Reduce_scatter_block", **agreed) as wire:
            total = reduce(combine, builtin.alltoall(wire, equal_blocks(mine, self.size)))
            fill(view(recvbuf), total, "each rank", exactly=sendbuf is not IN_PLACE)

    def Scan(self, sendbuf: Spec, recvbuf: Spec, op: Op = SUM) -> None:
        mine, combine, agreed = _operand(sendbuf, recvbuf, op)
        with self._call("Scan", **agreed) as wire:
            fill(view(recvbuf), builtin.scan(wire, mine, combine)[0], "each rank", exactly=True)

    def Exscan(self, sendbuf: Spec, recvbuf: Spec, op: Op = SUM) -> None:
        mine, combine, agreed = _operand(sendbuf, recvbuf, op)
        with self._call("Exscan", **agreed) as wire:
            if (before := builtin.scan(wire, mine, combine)[1]) is not None:
                fill(view(recvbuf), before, "each rank", exactly=True)

    def _scatter(self, name: str, split: Blocks, sendbuf: Spec, recvbuf: Spec, root: int) -> None:
        with self._call(name, root=root) as wire:
            blocks = [block.copy() for block in split(sendbuf, self.size)] if self.rank == root else None
            mine = builtin.down(wire, blocks, root, scatter=True)
            if recvbuf is not IN_PLACE or self.rank != root:
                fill(view(recvbuf), mine, f"rank {root}", exactly=split is equal_blocks)

    def _gather(self, name: str, split: Blocks, sendbuf: Spec, recvbuf: Spec, **agreed: int) -> None:
        root = agreed.get("root")
        with self._call(name, **agreed) as wire:
            blocks = split(recvbuf, self.size) if root in (None, self.rank) else []
            mine = (blocks[self.rank] if blocks and sendbuf is IN_PLACE else view(sendbuf)).copy()
            values = builtin.allgather(wire, mine) if root is None else builtin.gather(wire, mine, root)
            _fill_each(blocks, values or [])

    def _alltoall(self, name: str, split: Blocks, sendbuf: Spec, recvbuf: Spec) -> None:
        with self._call(name) as wire:
            blocks = [block.copy() for block in split(recvbuf if sendbuf is IN_PLACE else sendbuf, self.size)]
            _fill_each(split(recvbuf, self.size), builtin.alltoall(wire, blocks))

    # Pickled objects

    def bcast(self, obj: object = None, root: int = 0) -> Value:
        with self._call("bcast", root=root) as wire:
            return self._load(builtin.down(wire, self._dump(obj) if self.rank == root else None, root))

    def scatter(self, sendobj: Iterable[object] | None = None, root: int = 0) -> Value:
        with self._call("scatter", root=root) as wire:
            values = self._dump_each(sendobj) if self.rank == root else None
            return self._load(builtin.down(wire, values, root, scatter=True))

    def gather(self, sendobj: object, root: int = 0) -> Value:
        with self._call("gather", root=root) as wire:
            return self._load(builtin.gather(wire, self._dump(sendobj), root))

    def allgather(self, sendobj: object) -> list[Value]:
        with self._call("allgather") as wire:
            return self._load(builtin.allgather(wire, self._dump(sendobj)))

    def alltoall(self, sendobj: Iterable[object]) -> list[Value]:
        with self._call("alltoall") as wire:
            return self._load(builtin.alltoall(wire, self._dump_each(sendobj)))

    def reduce(self, sendobj: object, op: Callable = SUM, root: int = 0) -> Value:
        with self._call("reduce", op=_name(op), root=root) as wire:  # + on lists does not commute
            return self._load(builtin.reduce(wire, self._dump(sendobj), root, self._on_pickles(op), False))

    def allreduce(self, sendobj: object, op: Callable = SUM) -> Value:
        with self._call("allreduce", op=_name(op)) as wire:
            return self._load(builtin.allreduce(wire, self._dump(sendobj), self._on_pickles(op)))

    def scan(self, sendobj: object, op: Callable = SUM) -> Value:
        with self._call("scan", op=_name(op)) as wire:
            return self._load(builtin.scan(wire, self._dump(sendobj), self._on_pickles(op))[0])

    def exscan(self, sendobj: object, op: Callable = SUM) -> Value:
        with self._call("exscan", op=_name(op)) as wire:
            return self._load(builtin.scan(wire, self._dump(sendobj), self._on_pickles(op))[1])

    def _dump(self, obj: object) -> bytes:
        return self._me.copy.dumps(obj)

    def _dump_each(self, objects: Iterable[object] | None) -> list[bytes]:
        values = [self._dump(obj) for obj in ([None] * self.size if objects is None else objects)]
        if len(values) != self.size:
            raise MPIError(f"Give one item for each of the {self.size} ranks, not {len(values)}.")
        return values

    def _load(self, value: bytes | list[bytes] | None) -> Value:
        if isinstance(value, list):
            return [self._me.copy.loads(each) for each in value]
        return None if value is None else self._me.copy.loads(value)

    def _on_pickles(self, op: Callable) -> builtin.Combine:
        return lambda x, y: self._dump(op(self._load(x), self._load(y)))


def _name(op: Callable) -> str:
    return repr(op) if isinstance(op, Op) else "a function"


def _operand(
    sendbuf: Spec, recvbuf: Spec, op: Op, blocks: int = 1
) -> tuple[np.ndarray, builtin.Combine, dict[str, object]]:
    """A copy of this rank's array, the function that combines two, and what the ranks must agree on."""
    if not isinstance(op, Op):
        raise MPIError(f"An upper-case reduction needs an operator such as MPI.SUM, not {op!r}.")
    mine = view(recvbuf if sendbuf is IN_PLACE else sendbuf, blocks)
    if sendbuf is not IN_PLACE and recvbuf is not None and np.may_share_memory(mine, view(recvbuf)):
        raise MPIError("The send and receive buffers overlap: pass MPI.IN_PLACE as the send buffer.")

    def combine(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return op.on_arrays(x, y).astype(x.dtype, copy=False)

    return mine.copy(), combine, {"op": op, "count": mine.size, "dtype": mine.dtype}


def _fill_each(blocks: list[np.ndarray], values: list[np.ndarray]) -> None:
    for rank, (block, value) in enumerate(zip(blocks, values)):
        fill(block, value, f"rank {rank}", exactly=True)
