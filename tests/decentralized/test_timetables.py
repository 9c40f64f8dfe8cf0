"""The timetables against the messages that the collectives really send on the simulator."""

from collections import Counter

import numpy as np
import pytest

from course_lib.comm import Network, collectives, simulate
from course_lib.decentralized import mixing, train_sgd
from course_lib.decentralized.timetables import allreduces, fastest_allreduce
from course_lib.problems import Classification


def run(algorithm, p, floats, network=None):
    return simulate(lambda comm: algorithm(comm, np.ones(floats)), p, network=network or Network())


@pytest.mark.parametrize("p", [1, 2, 3, 6, 8])
def test_a_timetable_lists_the_algorithms_messages(p):
    for algorithm, turns in allreduces(p).items():
        listed = Counter((a, b, round(8 * 24 * turn.share)) for turn in turns for a, b in turn.pairs)
        assert listed == Counter((m.source, m.dest, m.nbytes) for m in run(algorithm, p, 24).messages)


@pytest.mark.parametrize(
    ("p", "floats", "best"),
    [
        (8, 8, collectives.allreduce_doubling),
        (8, 80_000, collectives.allreduce_rabenseifner),
        (12, 12, collectives.allreduce_reduce_bcast),
        (6, 60_000, collectives.allreduce_ring),
    ],
)
def test_the_choice_is_the_fastest_on_the_simulator(p, floats, best):
    network = Network(1e-5, 1e-9)
    runs = {algorithm: run(algorithm, p, floats, network) for algorithm in allreduces(p)}
    chosen = fastest_allreduce(network, p, floats)
    assert chosen.algorithm is best is min(runs, key=lambda algorithm: runs[algorithm].time)
    assert chosen.nbytes == runs[best].nbytes
    assert runs[best].time <= chosen.seconds * (1 + 1e-9)
    assert p == 12 or runs[best].time == pytest.approx(chosen.seconds)  # a lopsided tree has idle turns


def test_a_timetable_has_each_ranks_messages_in_order():
    for algorithm, turns in allreduces(8).items():
        messages = run(algorithm, 8, 24).messages
        for rank in range(8):
            listed = [(b, round(8 * 24 * turn.share)) for turn in turns for a, b in turn.pairs if a == rank]
            assert listed == [(m.dest, m.nbytes) for m in messages if m.source == rank]


@pytest.mark.parametrize(("p", "on_a_host"), [(4, 2), (8, 4), (16, 4), (16, 8)])
def test_rabenseifner_sends_few_bytes_between_hosts(p, on_a_host):
    near, far, n = Network(1e-6, 1e-9), Network(5e-5, 2e-8), 8 * 4096
    network = Network(links=lambda a, b: near if a // on_a_host == b // on_a_host else far)
    within = np.log2(on_a_host) * near.latency + near.per_byte * (n - n / on_a_host)
    between = np.log2(p / on_a_host) * far.latency + far.per_byte * (n / on_a_host - n / p)
    chosen = fastest_allreduce(network, p, 4096)
    assert chosen.algorithm is collectives.allreduce_rabenseifner
    assert chosen.seconds == pytest.approx(2 * (within + between), rel=1e-12)
    assert run(chosen.algorithm, p, 4096, network).time == pytest.approx(chosen.seconds, rel=1e-12)


def test_a_slow_link_is_avoided():
    network = Network(1e-5, 1e-9, links={(0, 4): Network(1.0)})
    assert fastest_allreduce(network, 8, 8).algorithm is collectives.allreduce_ring


def test_training_on_a_distant_network_pays_log_p_latencies_a_step():
    X = np.random.default_rng(0).normal(size=(32, 3))
    problem, network = Classification(X, X.argmax(axis=1)), Network(1.0, 0)

    def program(comm):
        return train_sgd(problem, mixing.allreduce(8), 5, comm=comm, network=network)

    assert program(None).time[-1] == simulate(program, 8, network=network).time == 5 * 3
