"""Running a timing program again and again, with its ranks on their cores and a progress bar."""

import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

from course_lib._plumbing.arguments import non_negative, whole_number
from course_lib.comm._real.cluster import Cluster
from course_lib.comm._simulator.running import simulate
from course_lib.comm.measure import _placement as placement
from course_lib.comm.measure.record import Machine, Measurement
from course_lib.comm.network import Network
from course_lib.comm.program import Program, Value

_BATCH = 3e-4  # seconds that one repeat of one size should last: many clock ticks, but less than a time slice
_TIMEOUT = 60  # seconds for one pass over the sizes, after which the ranks are taken to hang


def run_on(cluster: Cluster | Network, ranks: int, program: Program, *args: object) -> list[Value]:
    if isinstance(cluster, Network):
        return simulate(program, ranks, args, cluster, echo=False).results
    if not isinstance(cluster, Cluster):
        raise TypeError(f"cluster must be a Cluster, or a Network to simulate, not {cluster!r}.")
    return cluster.run(program, args, _TIMEOUT, ranks).results


def repeated(
    cluster: Cluster | Network,
    program: Program,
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
        times = np.max(run_on(cluster, reach, program, sizes, [1] * len(sizes)), axis=0)
        machine = Machine(cpu="simulated", cores=ranks, mpi="simulator")
        return Measurement(label, np.array(sizes), times[:, None], ranks, machine=machine, simulated=True)
    seats = run_on(cluster, reach, placement.survey)

    def sweep(loops: list[int]) -> np.ndarray:
        """One repeat of every size, so that a burst of other work spoils one repeat and not one size."""
        core_of = dict(zip(active, plan.cores or []))
        by_rank = run_on(cluster, reach, placement.seated, core_of, program, sizes, loops)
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
