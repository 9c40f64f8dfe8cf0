"""Programs on real MPI: results, recorded timelines, and recovery from each kind of failure."""

import ctypes
import os
import signal
import threading
import time

import numpy as np
import pytest

from course_lib.comm import MPI, compute
from course_lib.comm._real.cluster import Cluster
from course_lib.comm.errors import RankError

pytestmark = [pytest.mark.mpi, pytest.mark.slow]


@pytest.fixture(scope="module")
def cluster():
    with Cluster(ranks=3) as cluster:
        yield cluster


def pids(cluster):
    return cluster.run(lambda comm: os.getpid()).results


def test_results_output_and_time_come_back_by_rank(cluster):
    def program(comm, x):
        total = np.empty_like(x)
        comm.Allreduce(x * comm.rank, total, op=MPI.SUM)
        print("I am", comm.rank)
        compute(0.05 * comm.rank)
        return total.tolist()

    run = cluster.run(program, args=(np.arange(2.0),))
    assert run.results == [[0, 3]] * 3
    assert run.output == ["I am 0\n", "I am 1\n", "I am 2\n"]
    assert run.time >= 0.1 and not run.simulated


def test_runs_share_neither_state_nor_stray_messages(cluster):
    seen = []

    def program(comm, number):
        seen.append(number)
        comm.send(number, (comm.rank + 1) % comm.size)
        comm.send("never received", (comm.rank + 1) % comm.size)
        return comm.recv(), seen

    for number in range(40):
        assert cluster.run(program, (number,)).results == [(number, [number])] * 3


def test_fewer_ranks_leave_the_others_asleep(cluster):
    def program(comm):
        time.sleep(0.5)
        return MPI.COMM_WORLD.allreduce(1)

    before = cluster.run(lambda comm: time.process_time()).results[2]
    assert cluster.run(program, ranks=2).results == [2, 2]
    assert cluster.run(lambda comm: time.process_time()).results[2] - before < 0.1


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="this system cannot pin")
def test_pinning_lasts_only_while_it_is_asked_for(cluster, monkeypatch):
    cores = sorted(os.sched_getaffinity(0))
    with monkeypatch.context() as patch:
        patch.setattr(cluster, "pin", True)
        pinned = cluster.run(lambda comm: os.sched_getaffinity(0)).results
    assert [len(held) for held in pinned] == [1] * 3 and len(set().union(*pinned)) == min(3, len(cores))
    assert cluster.run(lambda comm: os.sched_getaffinity(0)).results == [set(cores)] * 3
    assert cluster.oversubscribed == (len(cores) < 3)


def test_a_recorded_timeline(cluster):
    def program(comm):
        if comm.rank == 0:
            comm.Send(np.zeros(1), 1, 5)
            compute(0.05)
            comm.Isend(np.zeros(2), dest=1, tag=5).Wait()
            comm.Send(np.zeros(1), MPI.PROC_NULL)
        if comm.rank == 1:
            first, second = comm.Irecv(np.empty(9)), comm.Irecv(np.empty(9), source=0)
            MPI.Request.Waitall([second, first])
        comm.Barrier()
        ends = comm.Split(comm.rank % 2, -comm.rank)
        if ends.size == 2:
            ends.Sendrecv_replace(np.zeros(3), 1 - ends.rank, 7)
        ring = comm.Create_cart([3], periods=[True])
        left, right = ring.Shift(0, 1)
        request = ring.irecv(source=left)
        ring.send(comm.rank, right, tag=9)
        return MPI.Request.waitany([request])[1], comm.allreduce(1)

    run = cluster.run(program, record=True)
    assert run.results == cluster.run(program).results == [(2, 3), (0, 3), (1, 3)]
    sent = [(m.source, m.dest, m.nbytes, m.tag) for m in run.messages]
    assert sent[:2] == [(0, 1, 8, 5), (0, 1, 16, 5)]
    assert sorted(sent[2:4]) == [(0, 2, 24, 7), (2, 0, 24, 7)]
    assert sorted(m[:2] for m in sent[4:]) == [(0, 1), (1, 2), (2, 0)]
    assert all(0 <= m.start < m.end <= run.time for m in run.messages)
    assert [a.name for a in run.activities if a.rank == 0] == ["compute", "Barrier", "allreduce"]


def test_ranks_that_are_not_inside_mpi_recover_without_a_restart(cluster):
    def program(comm):
        while True:
            time.sleep(0.01)

    before = pids(cluster)
    with pytest.raises(RankError, match="ZeroDivisionError"):
        cluster.run(lambda comm: 1 / 0)
    with pytest.raises(RankError, match="cannot be pickled"):
        cluster.run(lambda comm: threading.Lock())
    assert pids(cluster) == before
    with pytest.raises(TimeoutError, match="Ranks 0, 1 and 2 had not returned"):
        cluster.run(program, timeout=0.3)


# Each of these ends the ranks. Those that also start new ones come first, so that the next test can use them.
def test_the_run_after_an_interrupt_works(cluster):
    def program(comm, kernel):
        if comm.rank == 0:
            os.kill(kernel, signal.SIGINT)
        comm.recv()

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            cluster.run(program, (os.getpid(),))
    finally:
        signal.signal(signal.SIGINT, before)
    assert cluster.run(lambda comm: comm.allreduce(1)).results == [3] * 3


def test_an_exception_is_reported_while_the_others_wait(cluster):
    def program(comm):
        print("before", comm.rank)
        comm.Barrier()
        return comm.allreduce({0: 1, 2: 1}[comm.rank])

    with pytest.raises(RankError, match=r"(?s)Rank 1 raised KeyError.*return comm.allreduce") as caught:
        cluster.run(program, timeout=None)
    assert caught.value.rank == 1 and "engine.py" not in str(caught.value)
    assert caught.value.output == [f"before {rank}\n" for rank in range(3)]
    assert cluster.run(lambda comm: comm.allreduce(10)).results == [30] * 3


def test_a_hang_names_the_ranks_and_their_line(cluster):
    def program(comm):
        if comm.rank:
            comm.ssend("you first", 3 - comm.rank)

    with pytest.raises(TimeoutError, match=r"(?s)^Ranks 1 and 2 had not.*you first"):
        cluster.run(program, timeout=1)


@pytest.mark.parametrize("how", ["exit", "segfault"])
def test_a_crash_names_the_rank(cluster, how):
    def program(comm):
        if comm.rank == 2:
            print("last words")
            os._exit(3) if how == "exit" else ctypes.string_at(0)
        comm.Barrier()

    with pytest.raises(RankError, match="crashed" if how == "exit" else "(?s)Segm.*string_at") as caught:
        cluster.run(program)
    assert caught.value.rank == 2 and caught.value.output[2] == "last words\n"
