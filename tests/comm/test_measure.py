"""Benchmarks and fits, on simulated networks whose costs are known and on real MPI."""

import contextlib
import math
import os
import socket

import numpy as np
import pytest
from scipy.optimize import lsq_linear
from scipy.stats import linregress

from course_lib.comm import Cluster, Network, collectives, measure
from course_lib.comm.measure import _placement as placement
from course_lib.comm.measure import programs

SIZES = 2 ** np.arange(23)
LINE = Network(2e-6, 1e-9)
KINKED = Network(2e-6, 1e-9, eager_limit=2048, handshake=6e-6)


def noisy(network, seed):
    noise = np.random.default_rng(seed).lognormal(0, 0.05, (len(SIZES), 21))
    noise[:, 3] *= 100  # an interrupted repeat
    return measure.Measurement("noisy", SIZES, np.array([[network.time(b)] for b in SIZES]) * noise)


@pytest.mark.parametrize("ranks", [2, 5])
def test_pingpong_gives_the_time_of_one_message(ranks):
    found = measure.pingpong(KINKED, ranks=ranks)
    assert found.simulated and found.ranks == ranks
    assert found.median == pytest.approx(2e-6 + 1e-9 * SIZES + 6e-6 * (SIZES > 2048))


def test_pickles_are_longer_than_their_arrays():
    assert (
        measure.pingpong(LINE, [0, 64], pickled=True).median > measure.pingpong(LINE, [0, 64]).median
    ).all()


@pytest.mark.parametrize(
    "algorithm, expected",
    [
        (collectives.bcast_linear, 7 * (2e-6 + 1e-9 * 8192)),  # only the last rank sees all of this
        (collectives.allreduce_ring, 14 * 2e-6 + 2e-9 * 8192 * 7 / 8),
        (collectives.barrier_dissemination, 3 * 2e-6),
    ],
)
def test_a_collective_takes_its_slowest_ranks_time(algorithm, expected):
    assert measure.collective(LINE, algorithm, [8192], ranks=8).median == pytest.approx([expected])


def test_fit_recovers_the_network():
    found = measure.fit(measure.pingpong(KINKED))
    assert (found.latency, found.per_byte, found.eager_limit) == pytest.approx((2e-6, 1e-9, 2048))
    assert len(found.segments) == 1
    assert measure.errors(found, measure.pingpong(KINKED, 3 * SIZES[:-2])).max() < 1e-9


@pytest.mark.parametrize("seed", range(5))
def test_the_kink_is_found_through_noise_and_not_invented(seed):
    assert measure.kink(noisy(KINKED, seed)) == 2048
    assert measure.kink(noisy(LINE, seed)) is None
    assert np.median(measure.errors(measure.fit(noisy(KINKED, seed)), measure.pingpong(KINKED))) < 0.03


@pytest.mark.parametrize("y", [noisy(KINKED, 0).median, 1e-9 * SIZES**1.2, 1 / np.log(SIZES + 2)])
def test_lines_agree_with_scipy(y):
    ordinary = linregress(SIZES, y)
    assert measure.fit_line(SIZES, y, relative=False) == pytest.approx((ordinary.intercept, ordinary.slope))
    A = np.column_stack([1 / y, SIZES / y])
    line = measure.fit_line(SIZES, y)
    assert min(line) >= 0
    assert A @ line == pytest.approx(A @ lsq_linear(A, np.ones(len(y)), (0, np.inf), "bvls").x)


@pytest.mark.parametrize("limit", [0, 1, 1000, 4096, math.inf])
def test_the_probe_finds_the_eager_limit(limit):
    assert measure.eager_limit(Network(eager_limit=limit), largest=10_000) == limit


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda: measure.pingpong(LINE, []), "at least one size"),
        (lambda: measure.pingpong(LINE, [8, 4]), "rising"),
        (lambda: measure.pingpong(LINE, 8), "list"),
        (lambda: measure.pingpong(LINE, ranks=1), "at least 2"),
        (lambda: measure.pingpong(LINE, cores="both"), "separate"),
        (lambda: measure.pingpong(4), "Cluster"),
        (lambda: measure.collective(LINE, "allreduce"), "Allreduce"),
        (lambda: measure.collective(LINE, "Alltoall", [8]), "multiples of 64"),
        (lambda: measure.fit(measure.pingpong(LINE, [8])), "two sizes"),
        (lambda: measure.fit([]), "one Measurement"),
        (lambda: measure.fit_line([1, 2], [1, 0]), "above 0"),
    ],
)
def test_bad_input_is_explained(call, words):
    with pytest.raises((ValueError, TypeError), match=words):
        call()


def test_placement_counts_cores_on_each_host_and_admits_when_it_cannot_pin(capsys):
    def plan(seats, cores):
        with contextlib.ExitStack() as held:
            return placement.plan(seats, cores, held)

    a, b = (placement.Seat(host, [4, 5], True, measure.Machine()) for host in "ab")
    assert plan([a, b, a, b], "separate") == (
        [4, 4, 5, 5],
        False,
        measure.Machine(cores=2, hosts=2),
    )
    assert plan([a, a], "shared")[:2] == ([4, 4], True)
    assert plan([a, a, a], None).oversubscribed
    assert plan([a._replace(can_pin=False)] * 2, "shared")[:2] == (None, False)
    assert "cannot" in capsys.readouterr().out


@pytest.mark.mpi
@pytest.mark.slow
class TestOnRealMPI:
    @pytest.fixture(scope="class")
    @staticmethod
    def cluster():
        with Cluster(ranks=2) as cluster:
            yield cluster

    def test_a_saved_pingpong_names_no_host_or_path(self, cluster, tmp_path, capsys):
        found = measure.pingpong(cluster, [0, 8, 65536], repeats=3, seconds=100)
        assert found.times.shape == (3, 3) and "3 of 3" in capsys.readouterr().out
        text = measure.save(tmp_path / "m.json", found).read_text()
        assert socket.gethostname() not in text and str(tmp_path.home()) not in text

    def test_time_runs_out_quietly(self, cluster, capsys):
        assert measure.pingpong(cluster, [8], pickled=True, seconds=0, progress=False).times.shape == (1, 1)
        assert capsys.readouterr().out == ""

    @pytest.mark.parametrize("name", programs.BUILT_IN)
    def test_mpis_own_collectives_run(self, cluster, name):
        assert measure.collective(cluster, name, [16, 1024], repeats=1).label == name

    @pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system cannot pin")
    def test_shared_ranks_are_on_one_core_and_then_let_go(self, cluster):
        def on_one_core(comm, x):
            assert len(set().union(*comm.allgather(os.sched_getaffinity(0)))) == 1

        found = measure.collective(cluster, on_one_core, [8], repeats=1, cores="shared")
        assert found.pinned and found.oversubscribed
        assert cluster.run(lambda comm: os.sched_getaffinity(0)).results == [os.sched_getaffinity(0)] * 2

    def test_small_sends_are_eager_and_large_ones_are_not(self, cluster):
        assert 8 <= measure.eager_limit(cluster) < 2**22
