import numpy as np
import pytest

from course_lib.comm import Network, collectives, simulate
from course_lib.tasks import lecture16


def unguarded(K, K_local, H, gradient):
    return gradient * (K_local - K) / (K - K_local / H)


@pytest.mark.parametrize(
    ("check", "answer", "hint"),
    [
        (lecture16.ring_on_a_line, 18, "How many does it cross"),
        (lecture16.ring_on_a_line, 66, "a quarter"),
        (lecture16.ring_on_a_line, 42, "shares no link"),
        (lecture16.ring_on_a_line, 54, "paid for once"),
        (lecture16.ring_on_a_line, 15, "one lap"),
        (lecture16.ring_on_a_line, 5, "one turn"),
        (lecture16.ring_on_a_line, np.nan, "Count the turns"),
        (lecture16.ring_on_a_line, "30", "one number"),
        (lecture16.arrival, lambda t, a, target: t[np.argmax(a >= target)], "never arrives"),
        (lecture16.arrival, lambda t, a, target: t[a > target].min(initial=np.inf), "equal to the target"),
        (lecture16.arrival, lambda t, a, target: np.argmax(a >= target), "the time of the first"),
        (lecture16.break_even, lambda K, K_local, H, g: g * (K_local - K) / K, "make them equal"),
        (lecture16.arrival, lambda t, a, target: None, "`return`"),
        (lecture16.break_even, lambda K, K_local, H, g: None, "`return`"),
        (lecture16.break_even, lambda *_: np.inf, "make them equal"),
        (lecture16.break_even, unguarded, "No price helps"),
        (lecture16.break_even, lambda K, L, H, g: unguarded(K, L, H, g) if K >= L / H else np.inf, "np.inf"),
    ],
)
def test_a_plausible_mistake_is_told_why(check, answer, hint):
    feedback = check(answer)
    assert feedback.verdict == "not yet" and hint in feedback.message


def test_the_rings_time_is_the_simulators_when_every_message_is_the_slowest():
    network = Network(latency=3, per_byte=8 / 32)  # three links, and 8 ms for the 32 bytes
    run = simulate(lambda comm: collectives.allreduce_ring(comm, np.ones(4)), 4, network=network)
    assert lecture16.ring_on_a_line(run.time).verdict == "correct"
