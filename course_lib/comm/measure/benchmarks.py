"""Benchmarks after OSU's: warm up, repeat, and take the slowest rank."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np

from course_lib._plumbing.arguments import non_negative, whole_number
from course_lib.comm._real.cluster import Cluster
from course_lib.comm._simulator.running import simulate
from course_lib.comm.measure import _placement as placement
from course_lib.comm.measure import programs
from course_lib.comm.measure.record import Machine, Measurement, checked_sizes
from course_lib.comm.network import Network

_BATCH = 3e-4  # seconds that one repeat of one size should last: many clock ticks, but less than a time slice
_TIMEOUT = 60  # seconds for one pass over the sizes, after which the ranks are taken to hang


def pingpong(
    cluster: Cluster | Network,
    sizes: Iterable[int] | None = None,
    repeats: int = 21,
    pickled: bool = False,
    ranks: int = 2,
    *,
    pair: tuple[int, int] = (0, 1),
    cores: str | None = None,
    seconds: float = 5,
    label: str | None = None,
    progress: bool = True,
) -> Measurement:
    """Time one message between two ranks, as half a round trip.

    cluster: real ranks, or a `Network` to run the same benchmark on the simulator.
    sizes: bytes, rising; by default the powers of two from 1 B to 4 MiB.
    pickled: use `send` and `recv` on the array, in place of `Send` and `Recv`.
    ranks: those beyond the first two wait in MPI, where they still use a core.
    pair: two other ranks than 0 and 1, such as two on different `hosts`. All the rest then sleep.
    cores: "separate" holds each rank on its own core, and "shared" holds all on the same one.
    seconds: begin no further repeat after this long, so a slow machine gives fewer.
    """
    ranks = whole_number("ranks", ranks, least=2)
    sizes = [2**k for k in range(23)] if sizes is None else checked_sizes(sizes)
    label = label or ("pickled ping-pong" if pickled else "ping-pong") + (
        f", {ranks - 2} idle" if ranks > 2 else ""
    )
    pair = _checked_pair(pair, ranks)
    program = partial(programs.pingpong, pickled=pickled, pair=pair)
    active = range(ranks) if pair == (0, 1) else pair
    return _measure(cluster, program, sizes, repeats, active, cores, seconds, label, progress)


def _checked_pair(pair: Any, ranks: int) -> tuple[int, int]:
    ends = sorted({whole_number("Each of pair", end, least=0) for end in pair}) if np.iterable(pair) else []
    if len(ends) != 2:
        raise ValueError(f"pair must be two different ranks, such as (0, 3), not {pair!r}.")
    if ranks > 2 and ends != [0, 1]:
        raise ValueError("Idle ranks wait only beside the pair (0, 1); leave out ranks or pair.")
    return ends[0], ends[1]


def collective(
    cluster: Cluster | Network,
    algorithm: Callable | str,
    sizes: Iterable[int] | None = None,
    ranks: int | None = None,
    repeats: int = 21,
    *,
    cores: str | None = None,
    seconds: float = 5,
    label: str | None = None,
    progress: bool = True,
) -> Measurement:
    """Time `algorithm(comm, x)`, or MPI's own collective of that name, from a barrier to the last rank's end.

    sizes: bytes in each rank's `x`, an array of doubles; by default one double per rank, and then four times
        more at each step up to 1 MiB. A function of `comm` alone, such as a barrier, gets no array.
    ranks: by default all the cluster's, or 8 on a `Network`. The rest is as in `pingpong`.
    """
    if not callable(algorithm) and algorithm not in programs.BUILT_IN:
        names = ", ".join(programs.BUILT_IN)
        raise ValueError(f"algorithm must be a function of (comm, x) or one of {names}, not {algorithm!r}.")
    ranks = whole_number("ranks", getattr(cluster, "ranks", 8) if ranks is None else ranks, least=2)
    if sizes is None:
        sizes = [8 * ranks * 4**k for k in range(10) if 8 * ranks * 4**k <= 2**20]
    sizes = checked_sizes(sizes)
    step = 8 * ranks if algorithm in ("Scatter", "Alltoall") else 8
    for size in sizes:
        if size % step:
            raise ValueError(f"This collective moves doubles, so use multiples of {step} bytes, not {size}.")
    label = label or (
        algorithm if isinstance(algorithm, str) else getattr(algorithm, "__name__", "collective")
    )
    program = partial(programs.collective, algorithm=algorithm)
    return _measure(cluster, program, sizes, repeats, range(ranks), cores, seconds, label, progress)


def hosts(cluster: Cluster) -> list[int]:
    """Which computer each rank is on, counted from 0: [0, 0, 1, 1] for two ranks on each of two."""
    if not isinstance(cluster, Cluster):
        raise TypeError(f"cluster must be a Cluster, not {cluster!r}.")
    names = [seat.host for seat in _run(cluster, cluster.ranks, placement.survey)]
    return [list(dict.fromkeys(names)).index(name) for name in names]


def eager_limit(cluster: Cluster | Network, largest: int = 2**22, patience: float = 0.03) -> float:
    """The most bytes for which `Send` returns before its receive is posted; infinite if `largest` does.

    A send that has not returned within `patience` seconds, twice over, counts as waiting.
    """
    args = whole_number("largest", largest), non_negative("patience", patience)
    if not patience:
        raise ValueError("patience must be a number of seconds above 0.")
    return _run(cluster, 2, programs.eager_limit, *args)[0]


def _run(cluster: Cluster | Network, ranks: int, program: Callable, *args: Any) -> list[Any]:
    if isinstance(cluster, Network):
        return simulate(program, ranks, args, cluster, echo=False).results
    if not isinstance(cluster, Cluster):
        raise TypeError(f"cluster must be a Cluster, or a Network to simulate, not {cluster!r}.")
    return cluster.run(program, args, _TIMEOUT, ranks).results


def _measure(
    cluster: Cluster | Network,
    program: Callable,
    sizes: list[int],
    repeats: int,
    active: Sequence[int],
    cores: str | None,
    seconds: float,
    label: str,
    progress: bool,
) -> Measurement:
    from tqdm import tqdm

    ranks, reach = len(active), max(active) + 1
    repeats, seconds = whole_number("repeats", repeats), non_negative("seconds", seconds)
    if cores not in (None, "separate", "shared"):
        raise ValueError(f'cores must be "separate", "shared" or None, not {cores!r}.')
    if isinstance(cluster, Network):  # every repeat would be the same
        times = np.max(_run(cluster, reach, program, sizes, [1] * len(sizes)), axis=0)
        machine = Machine(cpu="simulated", cores=ranks, mpi="simulator")
        return Measurement(label, np.array(sizes), times[:, None], ranks, machine=machine, simulated=True)
    seats = _run(cluster, reach, placement.survey)

    def sweep(loops: list[int]) -> np.ndarray:
        """One repeat of every size, so that a burst of other work spoils one repeat and not one size."""
        core_of = dict(zip(active, plan.cores or []))
        by_rank = _run(cluster, reach, placement.seated, core_of, program, sizes, loops)
        return np.max(by_rank, axis=0).clip(min=1e-9)  # a call can be shorter than the clock's tick

    deadline, columns = time.monotonic() + seconds, []
    layout = "{desc}: {n} of {total} repeats |{bar:12}| {elapsed}"
    with ExitStack() as held:
        plan = placement.plan([seats[rank] for rank in active], cores, held)
        bar = tqdm(desc=label, total=repeats, bar_format=layout, file=sys.stdout, disable=not progress)
        held.enter_context(bar)
        fastest = sweep([1] * len(sizes))  # not kept: it opens connections and finds how many calls fit
        for _ in range(repeats):
            columns.append(sweep(np.clip(_BATCH // fastest, 1, 200).astype(int).tolist()))
            fastest = np.minimum(fastest, columns[-1]) if len(columns) == 1 else np.median(columns, axis=0)
            bar.update()
            if time.monotonic() > deadline:
                break
    pinned = plan.cores is not None or cluster.pinned
    return Measurement(
        label, np.array(sizes), np.transpose(columns), ranks, plan.oversubscribed, pinned, plan.machine
    )
