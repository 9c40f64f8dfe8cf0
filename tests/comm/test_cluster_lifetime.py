"""Starting and stopping: bad arguments, broken installs, borrowed engines and killed kernels."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from course_lib.comm._real.cluster import Cluster
from course_lib.comm._real.environment import find_mpiexec, local_environment, mpi_environment
from course_lib.comm._real.launch import Processes
from course_lib.comm.errors import MPIUnavailable


def real_mpi(test):
    return pytest.mark.mpi(pytest.mark.slow(test))


def survivors(processes):
    def alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 20
    while any(map(alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return list(filter(alive, processes))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Cluster(0), "ranks must be"),
        (lambda: Cluster(rank=2), "no option 'rank'"),
        (lambda: Cluster(launcher="pigeon"), "not an ipyparallel launcher"),
        (lambda: Cluster(existing=3), "existing must be"),
        (lambda: Cluster(2).run(print, ranks=3), "has 2 ranks"),
        (lambda: Cluster(2).run(print, timeout=0), "timeout must be"),
        (lambda: Cluster(2).run(None), "must be a function"),
        (lambda: Cluster(2).run(print, args=5), "args must be"),
        (lambda: Cluster(2).run(print, args=(threading.Lock(),)), "cannot be copied"),
    ],
)
def test_bad_arguments(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()


def test_the_users_settings_win(monkeypatch):
    monkeypatch.setenv("OMPI_MCA_btl", "self,tcp")
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    found = local_environment(2)
    assert (found["OMPI_MCA_btl"], found["OMP_NUM_THREADS"]) == ("self,tcp", "3")
    assert found["OPENBLAS_NUM_THREADS"] == "1"


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (None, "not a program"),
        ("echo no licence; exit 7", "(?s)status 7.*course doctor.*no licence"),
        pytest.param('shift 2; exec "$@"', "different MPIs", marks=pytest.mark.mpi),
    ],
)
def test_a_broken_mpi_is_explained(script, words, tmp_path, monkeypatch):
    mpiexec = tmp_path / "mpiexec"
    if script:
        mpiexec.write_text(f"#!/bin/sh\n{script}\n")
        mpiexec.chmod(0o755)
    monkeypatch.setenv("MPIEXEC", str(mpiexec))
    before = set(psutil.Process().children())
    with pytest.raises(MPIUnavailable, match=words):
        Cluster(2).start()
    assert set(psutil.Process().children()) <= before


@real_mpi
def test_a_launcher_with_options():
    before = set(psutil.Process().children(recursive=True))
    with Cluster(2, launcher="mpi", cluster_id="chosen") as cluster:
        run = cluster.run(lambda comm: (comm.allreduce(1), os.environ["IPP_CLUSTER_ID"]))
        started = set(psutil.Process().children(recursive=True)) - before
    assert run.results == [(2, "chosen")] * 2
    assert not survivors(started)


def new_watchdog(before):
    (watchdog,) = set(psutil.Process().children()) - before
    return watchdog


@real_mpi
@pytest.mark.parametrize(
    ("options", "killed"),
    [
        ({}, ["watchdog"]),
        ({"launcher": "mpi"}, ["launcher"]),
        ({"launcher": "mpi"}, ["watchdog", "launcher"]),
    ],
)
def test_closing_ends_everything_whoever_has_died(options, killed, home):
    before = set(psutil.Process().children())
    with Cluster(2, **options) as cluster:
        folders = cluster.run(lambda comm: os.environ["COURSE_MPI_FOLDER"]).results
        watchdog = new_watchdog(before)
        started, processes = watchdog.children(recursive=True), {"launcher": watchdog.children()[0]}
        for name in killed:
            processes.get(name, watchdog).kill()
    assert not survivors(started) and not Path(folders[0]).exists()


@real_mpi
def test_a_restart_and_pythons_exit_end_what_a_dead_watchdog_left():
    code = """
import psutil
from course_lib.comm import Cluster
cluster = Cluster(2)
for _ in range(2):
    assert cluster.run(lambda comm: comm.allreduce(1)).results == [2, 2]
    (watchdog,) = psutil.Process().children()
    print(*(process.pid for process in watchdog.children(recursive=True)), flush=True)
    watchdog.kill()
    watchdog.wait()
    input()
"""
    started = []
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as owner:
        for _ in range(2):
            started += [psutil.Process(int(pid)) for pid in owner.stdout.readline().split()]
            os.write(owner.stdin.fileno(), b"\n")
    assert owner.returncode == 0 and started and not survivors(started)


@pytest.mark.slow
@pytest.mark.parametrize("killed", [True, False])
def test_a_batch_job_is_cancelled_once_even_if_the_launcher_is_killed(killed, home):
    cancelled = home / "cancelled"
    commands = {
        "submit_command": ["sh", "-c", "echo Submitted batch job 42"],
        "delete_command": ["sh", "-c", 'echo "$1" >> "$0"', str(cancelled)],
    }
    before, processes = set(psutil.Process().children()), Processes(shared=True)
    try:
        processes.launch(2, {"engines": "slurm", "config": {"SlurmLauncher": commands}})
        while not list(processes.folder.glob("*.cancel")):
            assert not processes.ended()
            time.sleep(0.05)
        started = new_watchdog(before).children(recursive=True)
        time.sleep(0.2)
        if killed:
            new_watchdog(before).children()[0].kill()
    finally:
        processes.stop()
    assert cancelled.read_text() == "42\n" and not survivors(started)


@real_mpi
def test_borrowed_engines_are_left_running(tmp_path, monkeypatch):
    import asyncio

    import ipyparallel

    for name, value in mpi_environment().items():
        monkeypatch.setenv(name, value)
    theirs = ipyparallel.Cluster(
        engines="mpi", n=2, profile_dir=str(tmp_path), delay=0, controller_args=["--ping=200"]
    )
    theirs.config.MPILauncher.mpi_cmd = [find_mpiexec()]

    async def use():
        await theirs.start_cluster()
        try:
            with Cluster(existing=theirs) as cluster:
                first = cluster.run(lambda comm: (comm.allreduce(1), os.getpid())).results
            with await theirs.connect_client() as client, Cluster(existing=client) as cluster:
                assert cluster.run(lambda comm: (comm.size, os.getpid())).results == first
                with pytest.raises(TimeoutError):
                    cluster.run(lambda comm: comm.recv(), timeout=0.2)
                with pytest.raises(MPIUnavailable, match="restart_engines"):
                    cluster.run(print)
        finally:
            await theirs.stop_cluster()

    asyncio.run(use())


@real_mpi
def test_a_notebook_leaks_nothing_when_a_cell_is_repeated_or_its_kernel_killed(tmp_path):
    from jupyter_client import KernelManager

    temporary = tmp_path / "with spaces"
    temporary.mkdir()
    manager = KernelManager()
    manager.kernel_spec.argv[0] = sys.executable
    manager.start_kernel(env=os.environ | {"TMPDIR": str(temporary), "PATH": os.defpath})
    client, kernel = manager.client(), psutil.Process(manager.provisioner.pid)
    client.start_channels()

    def cell(code):
        return client.execute_interactive(code, timeout=120, output_hook=lambda message: None)["content"]

    try:
        client.wait_for_ready(60)
        cell("import sys, pathlib; from course_lib.comm import Cluster\ndef f(comm):\n    return 1 / 0")
        error = cell("cluster = Cluster(ranks=2); cluster.run(f)")
        assert error["ename"] == "RankError" and "return 1 / 0" in error["evalue"]
        first = kernel.children(recursive=True)
        assert cell("cluster = Cluster(ranks=2); cluster.start()")["status"] == "ok"
        assert first and not survivors(first)
        assert cell("assert 'mpi4py.MPI' not in sys.modules")["status"] == "ok"

        blocked = tmp_path / "blocked"
        client.execute(f"cluster.run(lambda comm: (pathlib.Path({str(blocked)!r}).touch(), comm.recv()))")
        while not blocked.exists():
            time.sleep(0.05)
        second = kernel.children(recursive=True)
        assert list(temporary.glob("course-mpi-*"))
        kernel.kill()
        assert second and not survivors(second)
        assert not list(temporary.glob("course-mpi-*"))
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
