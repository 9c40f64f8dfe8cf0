"""`run.posts`: when each message was sent and asked for, and by which line."""

import copy
import pickle

import numpy as np
import pytest

from course_lib.comm import MPI, Cluster, Deadlock, Network, RankError, compute, simulate, simulate_script

SECONDS = Network(latency=1, per_byte=0)


def late_receiver(comm, delay=5):
    if comm.rank == 0:
        comm.send("eager", dest=1)
        comm.ssend("synchronous", dest=1)
    else:
        compute(delay)
        comm.recv(source=0)
        comm.irecv(source=0).wait()


def test_times_and_lines_by_hand():
    run = simulate(late_receiver, 2, network=SECONDS)
    assert run.messages == [
        (0, 1, run.messages[0].nbytes, 0, 1, 0, ""),
        (0, 1, run.messages[1].nbytes, 5, 6, 0, ""),
    ]
    assert [post[:2] for post in run.posts] == [(0, 5), (1, 5)]
    line = late_receiver.__code__.co_firstlineno + 3
    assert (
        run.posts[1].line
        == f'test_posts.py, line {line}, in late_receiver: comm.ssend("synchronous", dest=1)'
    )
    assert list(run.posts) == pickle.loads(pickle.dumps(run)).posts == copy.deepcopy(run).posts


def test_every_kind_of_call_names_its_own_line():
    def program(comm):
        x, other = np.ones(2), 1 - comm.rank
        comm.Sendrecv_replace(x, other)
        comm.sendrecv(1, other)
        comm.Allgather(x, np.empty(4))
        comm.bcast(1)
        comm.Clone()

    calls = [post.line.partition(": comm.")[2].partition("(")[0] for post in simulate(program, 2).posts]
    assert list(dict.fromkeys(calls)) == ["Sendrecv_replace", "sendrecv", "Allgather", "bcast", "Clone"]


@pytest.mark.parametrize("strict", [False, True])
def test_each_post_belongs_to_its_message_when_ports_reorder_them(strict):
    def program(comm):
        rng, requests = np.random.default_rng(comm.rank), []
        for dest in rng.permutation(comm.size):
            compute(rng.random())
            requests.append(comm.Isend(np.array([comm.rank, dest, MPI.Wtime()]), dest))
        requests += [comm.Irecv(np.empty(3), source) for source in range(comm.size)]
        posted = MPI.Wtime()
        MPI.Request.Waitall(requests)
        return posted

    run = simulate(program, 7, network=SECONDS, strict=strict, payloads=True)
    assert len(run.posts) == 49
    for message, post in zip(run.messages, run.posts):
        assert post.data == pytest.approx([message.source, message.dest, post.sent], abs=1e-6)
        assert post.asked == pytest.approx(run.results[message.dest], abs=1e-6)


def test_faults_keep_their_posts_and_say_since_when():
    with pytest.raises(RankError) as lost:
        simulate(lambda comm: comm.rank or comm.send(1, dest=1), 2)
    assert lost.value.run.posts[0].asked is None
    with pytest.raises(Deadlock) as stuck:
        simulate(lambda comm: compute(comm.rank + 1) or comm.recv(source=1 - comm.rank), 2)
    assert dict(stuck.value.graph.nodes(data="since")) == {0: 1, 1: 2}


def test_an_edited_script_is_quoted_as_it_was_when_it_ran(tmp_path):
    script, runs, faults = tmp_path / "mine.py", [], []
    for call in ("bcast(1)", "allgather(1)"):
        script.write_text(f"from mpi4py import MPI\nMPI.COMM_WORLD.{call}\n")
        runs.append(simulate_script(script, 2))
    for call in ("recv(source=0)", "ssend(1, dest=0)"):
        script.write_text(f"from mpi4py import MPI\nMPI.COMM_WORLD.{call}\n")
        with pytest.raises(Deadlock) as stuck:
            simulate_script(script, 1)
        faults.append(stuck.value)
    lines = [run.posts[0].line for run in runs] + [fault.graph.nodes[0]["where"] for fault in faults]
    calls = ["bcast(1)", "allgather(1)", "recv(source=0)", "ssend(1, dest=0)"]
    assert lines == [f"mine.py, line 2: MPI.COMM_WORLD.{call}" for call in calls]


@pytest.mark.slow
@pytest.mark.mpi
def test_real_mpi_names_the_same_lines():
    with Cluster(ranks=2) as cluster:
        real = cluster.run(late_receiver, args=(0.05,), record=True)
    assert [post.line for post in real.posts] == [post.line for post in simulate(late_receiver, 2).posts]
    for message, post in zip(real.messages, real.posts, strict=True):
        assert post.sent == message.start and 0.05 <= post.asked <= message.end
