"""`Cluster` and its benchmarks against plain mpi4py and plain ipyparallel, on two ranks."""

import contextlib
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from unittest import mock

import numpy as np

from course_lib.comm import Cluster, measure
from course_lib.comm._real.environment import find_mpiexec, local_environment, mpi_environment
from course_staff.bench.figures import Figure, time_ratio

_SIZES = [2**k for k in range(23)]
_UNSEEN = [3 * 2**k for k in range(21)]  # half way between those
_ROUNDS = 3


def figures() -> Iterator[Figure]:
    with Cluster(ranks=2, progress=False) as cluster:
        found = [*_pingpong(cluster), *_model(cluster)]
    yield from found
    yield from _overheads()


def _pingpong(cluster: Cluster) -> Iterator[Figure]:
    """Means on both sides: mpi4py gives nothing else, and a median against a mean would flatter us."""
    rounds = [
        measure.pingpong(cluster, _SIZES, cores="separate", progress=False).times.mean(axis=1)
        / _plain_pingpong()
        for _ in range(9)  # a virtual machine moves its cores about, which changes the latency threefold
    ]
    ratios = np.median(rounds, axis=0)
    yield Figure("ping-pong from Cluster over mpi4py.bench, median size", float(np.median(ratios)), 1.1)
    yield Figure("ping-pong from Cluster over mpi4py.bench, worst size", float(ratios.max()))


def _plain_pingpong() -> np.ndarray:
    # The same transport as Cluster's, and a core for each rank on both sides.
    environment = local_environment(2)
    command = [find_mpiexec(), "-n", "2", *["--bind-to", "hwthread"] * (sys.platform == "linux")]
    command += [sys.executable, "-m", "mpi4py.bench", "pingpong"]
    command += ["--max-size", str(_SIZES[-1]), "--loop", "2000", "--loop-large", "100"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            output = process.communicate(timeout=300)[0]
        finally:
            process.terminate()  # and not kill, which would give mpiexec no chance to end its ranks
    seconds = [
        float(line.split("|")[1].split()[0]) for line in output.splitlines() if "|" in line and line[0] != "#"
    ]
    if len(seconds) != len(_SIZES):
        raise RuntimeError("mpi4py's own ping-pong did not finish; run `course doctor`.")
    return np.array(seconds)


def _model(cluster: Cluster) -> Iterator[Figure]:
    """One measurement, split afterwards, so that both halves meet the same load."""
    both = measure.pingpong(cluster, sorted(_SIZES + _UNSEEN), cores="separate", seconds=15, progress=False)
    fitted = np.isin(both.sizes, _SIZES)
    seen, unseen = (replace(both, sizes=both.sizes[k], times=both.times[k]) for k in (fitted, ~fitted))
    for name, segments, target in [("three lines", 3, 0.15), ("one line", 1, None)]:
        error = float(np.median(measure.errors(measure.fit(seen, segments), unseen)))
        yield Figure(f"median error of the fitted model on unseen sizes, {name}", error, target)


def _overheads() -> Iterator[Figure]:
    starts, calls = [], []
    for _ in range(_ROUNDS):
        with contextlib.ExitStack() as stack:
            began = time.perf_counter()
            cluster = stack.enter_context(Cluster(ranks=2, progress=False))
            cluster.run(lambda comm: None)
            between = time.perf_counter()
            view = stack.enter_context(_plain_cluster())[:]
            view.apply_sync(lambda: None)
            starts.append((between - began) / (time.perf_counter() - between))
            calls.append(_call_ratio(cluster, view))
    yield Figure("Cluster.run over ipyparallel's apply_sync", float(np.median(calls)), 1.5)
    yield Figure("Cluster's start-up over ipyparallel's default", float(np.median(starts)), 1.0)


def _call_ratio(cluster: Cluster, view: Any) -> float:
    """Eight calls at a time, because `Cluster` makes its communicators in eights."""
    return time_ratio(
        lambda: [cluster.run(lambda comm: None) for _ in range(8)],
        lambda: [view.apply_sync(lambda: None) for _ in range(8)],
    )


@contextlib.contextmanager
def _plain_cluster() -> Iterator[Any]:
    """A client of ipyparallel's default MPI cluster, with a profile of its own and no progress bar."""
    import ipyparallel

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, mpi_environment() | {"IPYTHONDIR": folder}),
    ):
        cluster = ipyparallel.Cluster(engines="mpi", n=2, profile_dir=folder, log_level=logging.ERROR)
        try:
            cluster.start_cluster_sync()
            with contextlib.closing(cluster.connect_client_sync()) as client:
                client.wait_for_engines(2, timeout=120, interactive=False)
                yield client
        finally:
            cluster.stop_cluster_sync()
