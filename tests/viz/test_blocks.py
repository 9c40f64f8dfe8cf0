import pytest

from course_lib.comm import Network, collectives
from course_lib.viz.comm.allreduce import fastest_map
from course_lib.viz.comm.blocks import blocks, follow


def promised(kind, rank, p):
    """What MPI's definition of each collective leaves on `rank`, as (block, contributors)."""
    everyone = tuple(range(p))
    return {
        "bcast": {(j, (0,)) for j in everyone},
        "scatter": {(rank, (0,))},
        "gather": {(j, (j,)) for j in everyone},
        "allgather": {(j, (j,)) for j in everyone},
        "reduce": {(j, everyone) for j in everyone},
        "allreduce": {(j, everyone) for j in everyone},
        "alltoall": {(rank, (i,)) for i in everyone},
        "scan": {(0, everyone[: rank + 1])},
        "barrier": {(0, everyone)},
    }[kind]


@pytest.mark.parametrize("name", [name for name in collectives.__all__ if "_" in name])
@pytest.mark.parametrize("p", [1, 4, 8])
def test_a_trace_ends_as_the_collective_promises(name, p):
    kind = name.split("_")[0]
    trace = follow(getattr(collectives, name), kind, p)
    assert trace.rounds == collectives.cost(name, p).rounds
    for rank in range(1 if kind in ("gather", "reduce") else p):
        assert set(trace.held[-1][rank]) == promised(kind, rank, p)


def test_an_unfinished_algorithm_is_drawn_unfinished():
    trace = follow(lambda comm, x: x + comm.sendrecv(x, dest=comm.rank ^ 1), "allreduce", 4)
    assert {piece.ranks for piece in trace.held[-1][2]} == {(2, 3)}
    assert "Round 1 of 1: 4 messages of 4 blocks" in blocks(trace, 5).alt


@pytest.mark.parametrize("p", [3, 8])
@pytest.mark.parametrize(
    ("kind", "call"),
    [
        ("bcast", lambda comm, x: comm.Bcast(x)),
        ("scatter", lambda comm, x: comm.Scatter(x, x[:1].copy())),
        ("allgather", lambda comm, x: comm.allgather(x)),
        ("allreduce", lambda comm, x: comm.Allreduce(x, x.copy())),
        ("alltoall", lambda comm, x: comm.Alltoall(x, x.copy())),
        ("barrier", lambda comm: comm.Barrier()),
    ],
)
def test_the_simulators_own_collectives_can_be_followed(kind, call, p):
    held = follow(call, kind, p).held[-1]
    assert [set(pieces) for pieces in held] == [promised(kind, rank, p) for rank in range(p)]


def test_the_map_changes_hands_just_above_t_over_u():
    assert "Rabenseifner wins from 2 KiB" in fastest_map(Network(1e-6, 1e-9)).alt


def test_halfway_through_rabenseifner_the_finished_blocks_lie_in_bit_reversed_order():
    halfway = follow(collectives.allreduce_rabenseifner, "allreduce", 8).held[3]
    finished = [piece.block for held in halfway for piece in held if len(piece.ranks) == 8]
    assert finished == [0, 4, 2, 6, 1, 5, 3, 7]
