"""Following a collective: run it on numbers that say where they came from, and read its messages."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from course_lib._plumbing.arguments import whole_number
from course_lib.comm import Network, Run, simulate
from course_lib.comm.program import Comm
from course_lib.viz._toolkit.checks import check_choice

KINDS = ("bcast", "reduce", "scatter", "gather", "allgather", "allreduce", "alltoall", "scan", "barrier")
COMBINING = ("reduce", "allreduce", "scan", "barrier")
MOST_RANKS = 8
_BLOCK = 16**MOST_RANKS  # below this, one hexadecimal digit for each rank counts its contributions


class Piece(NamedTuple):
    """Block number `block` of the input of each rank in `ranks`, added up."""

    block: int
    ranks: tuple[int, ...]


class Move(NamedTuple):
    source: int
    dest: int
    pieces: tuple[Piece, ...]


@dataclass(frozen=True)
class Trace:
    kind: str
    held: list[list[list[Piece]]]  # held[round][rank], after that round; round 0 is the start
    moves: list[list[Move]]  # moves[round]; round 0 has none
    run: Run  # in which a round takes one second; its messages are the moves, in order

    @property
    def ranks(self) -> int:
        return len(self.held[0])

    @property
    def rounds(self) -> int:
        return len(self.held) - 1


def follow(algorithm: Callable[..., object], kind: str, p: int, root: int = 0) -> Trace:
    """Run `algorithm`, which has the signature of those in `comm.collectives`, on p simulated ranks.

    Every message takes one round and waits for its receive. What it carries is read from its payload. A rank
    is taken to add an arriving sum to its own, unless that sum already includes its own.
    """
    check_choice("kind", kind, KINDS)
    if whole_number("p", p) > MOST_RANKS:
        raise ValueError(f"Blocks can be followed on at most {MOST_RANKS} ranks, not {p}.")
    if whole_number("root", root, least=0) >= p:
        raise ValueError(f"root must be a rank from 0 to {p - 1}, not {root}.")
    start = [_start(kind, rank, p, root) for rank in range(p)]
    inputs = [np.array([_encode(piece) for piece in pieces] or [0.0] * p) for pieces in start]

    def program(comm: Comm) -> None:
        arguments = () if kind == "barrier" else (inputs[comm.rank].copy(),)
        algorithm(comm, *arguments, **({"root": root} if root else {}))

    run = simulate(program, p, network=Network(latency=1, per_byte=0), strict=True, payloads=True)
    held, moves = [start], [list[Move]()]
    for number in range(1, 1 + round(max((message.end for message in run.messages), default=0))):
        moves.append([])
        for message, post in zip(run.messages, run.posts):
            if round(message.end) == number:
                pieces = held[-1][message.source] if kind == "barrier" else _decode(_sent(post.data), p)
                moves[-1].append(Move(message.source, message.dest, tuple(pieces)))
        held.append(_after(held[-1], moves[-1], kind))
    return Trace(kind, held, moves, run)


def _sent(data: object) -> np.ndarray:
    """The numbers in a message, whether it holds arrays or pickles."""
    if isinstance(data, bytes):
        data = pickle.loads(data) if data else None
    if isinstance(data, dict):
        data = list(data.values())
    if isinstance(data, list | tuple):
        return np.concatenate([np.empty(0), *map(_sent, data)])
    return np.empty(0) if data is None else np.array(data, dtype=float).ravel()


def _start(kind: str, rank: int, p: int, root: int) -> list[Piece]:
    if kind in ("gather", "allgather"):
        return [Piece(rank, (rank,))]
    if kind in ("scan", "barrier"):
        return [Piece(0, (rank,))]
    if kind in ("bcast", "scatter") and rank != root:
        return []
    return [Piece(block, (rank,)) for block in range(p)]


def _encode(piece: Piece) -> float:
    return float(sum(piece.block * _BLOCK + 16**rank for rank in piece.ranks))


def _decode(payload: np.ndarray, p: int) -> list[Piece]:
    """The pieces in `payload`, without numbers that are no sum of inputs, such as an unfilled buffer's."""
    pieces = []
    for value in payload[(payload >= 1) & (payload < 2**53)]:
        blocks, digits = divmod(int(value), _BLOCK)
        ranks = tuple(rank for rank in range(p) for _ in range(digits // 16**rank % 16))
        if (
            ranks
            and blocks // len(ranks) < p
            and _encode(piece := Piece(blocks // len(ranks), ranks)) == value
        ):
            pieces.append(piece)
    return pieces


def _after(before: list[list[Piece]], moves: list[Move], kind: str) -> list[list[Piece]]:
    held = [set(pieces) for pieces in before]
    if kind in ("scatter", "gather", "alltoall"):  # these hand a block over; the others copy it
        for move in moves:
            held[move.source] -= set(move.pieces)
    for move in moves:
        for piece in move.pieces:
            old = {each for each in held[move.dest] if each.block == piece.block and kind in COMBINING}
            ranks = {rank for each in (piece, *old) for rank in each.ranks}
            held[move.dest] = held[move.dest] - old | {Piece(piece.block, tuple(sorted(ranks)))}
    return [sorted(pieces, key=lambda piece: (piece.ranks, piece.block)) for pieces in held]
