import numpy as np
import pytest

from course_lib.comm import collectives
from course_lib.tasks import lecture04


def own_blocks_first(comm, x):
    for j in range(comm.size.bit_length() - 1):
        x = np.concatenate([x, comm.sendrecv(x, comm.rank ^ 2**j)])
    return x


def rounded_down(comm):
    for j in range(comm.size.bit_length() - 1):
        comm.sendrecv(None, (comm.rank + 2**j) % comm.size, source=(comm.rank - 2**j) % comm.size)


@pytest.mark.parametrize(
    ("check", "answer", "reason"),
    [
        (lecture04.allgather_doubling, own_blocks_first, "lower rank's blocks first"),
        (lecture04.allgather_doubling, collectives.allgather_ring, "takes 3 rounds"),
        (lecture04.crossover, lambda p, t, u: t / u, "Keep the factor"),
        (lecture04.barrier, rounded_down, "On 3 ranks"),
        (lecture04.barrier, lambda comm: comm.Barrier(), "own collectives"),
    ],
)
def test_a_plausible_wrong_answer_is_told_why(check, answer, reason):
    feedback = check(answer)
    assert feedback.verdict == "not yet"
    assert reason in feedback.message


@pytest.mark.parametrize("check", [lecture04.allgather_doubling, lecture04.crossover])
def test_a_forgotten_return_is_an_attempt(check):
    feedback = check(lambda *arguments: None)
    assert feedback.verdict == "not yet" and "`return`" in feedback.message
