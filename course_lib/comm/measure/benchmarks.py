"""Benchmarks after OSU's: warm up, repeat, and take the slowest rank."""

from collections.abc import Callable, Iterable
from functools import partial

from course_lib._plumbing.arguments import non_negative, whole_number
from course_lib.comm import _guards
from course_lib.comm._real.cluster import Cluster
from course_lib.comm.measure import _placement as placement
from course_lib.comm.measure import programs
from course_lib.comm.measure._running import repeated, run_on
from course_lib.comm.measure.record import Measurement
from course_lib.comm.network import Network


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
    sizes = [2**k for k in range(23)] if sizes is None else _guards.sizes(sizes)
    idle = f", {ranks - 2} idle" if ranks > 2 else ""
    label = label or ("pickled ping-pong" if pickled else "ping-pong") + idle
    pair = _guards.pair(pair, ranks)
    program = partial(programs.pingpong, pickled=pickled, pair=pair)
    active = range(ranks) if pair == (0, 1) else pair
    return repeated(cluster, program, sizes, repeats, active, cores, seconds, label, progress)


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
    _guards.algorithm(algorithm, programs.BUILT_IN)
    ranks = whole_number("ranks", getattr(cluster, "ranks", 8) if ranks is None else ranks, least=2)
    if sizes is None:
        sizes = [8 * ranks * 4**k for k in range(10) if 8 * ranks * 4**k <= 2**20]
    sizes = _guards.sizes(sizes)
    _guards.doubles(sizes, 8 * ranks if algorithm in ("Scatter", "Alltoall") else 8)
    label = label or (
        algorithm if isinstance(algorithm, str) else getattr(algorithm, "__name__", "collective")
    )
    program = partial(programs.collective, algorithm=algorithm)
    return repeated(cluster, program, sizes, repeats, range(ranks), cores, seconds, label, progress)


def hosts(cluster: Cluster) -> list[int]:
    """Which computer each rank is on, counted from 0: [0, 0, 1, 1] for two ranks on each of two."""
    if not isinstance(cluster, Cluster):
        raise TypeError(f"cluster must be a Cluster, not {cluster!r}.")
    names = [seat.host for seat in run_on(cluster, cluster.ranks, placement.survey)]
    return [list(dict.fromkeys(names)).index(name) for name in names]


def eager_limit(cluster: Cluster | Network, largest: int = 2**22, patience: float = 0.03) -> float:
    """The most bytes for which `Send` returns before its receive is posted; infinite if `largest` does.

    A send that has not returned within `patience` seconds, twice over, counts as waiting.
    """
    args = whole_number("largest", largest), non_negative("patience", patience)
    if not patience:
        raise ValueError("patience must be a number of seconds above 0.")
    return run_on(cluster, 2, programs.eager_limit, *args)[0]
