"""Choosing cores to pin ranks to, so that the students on one server do not all choose the first two."""

import contextlib
import os
import socket
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

CAN_PIN = hasattr(os, "sched_setaffinity")  # macOS cannot


@contextlib.contextmanager
def held_on(core: int | None) -> Iterator[None]:
    """Keep this process on that core meanwhile, if it is given one."""
    with contextlib.ExitStack() as undo:
        if core is not None and CAN_PIN:
            undo.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
            os.sched_setaffinity(0, [core])
        yield


def too_few(ranks: Sequence[tuple[str, Iterable[int]]]) -> bool:
    """Whether some host has more ranks than cores, given each rank's host and the cores that it may use."""
    cores = Counter(host for host, _ in {(host, core) for host, allowed in ranks for core in allowed})
    return bool(Counter(host for host, _ in ranks) - cores)


@contextlib.contextmanager
def reserved(ranks: Sequence[tuple[str, Iterable[int]]]) -> Iterator[list[int]]:
    """A core for each rank, given its host and the cores that it may use. Other kernels avoid it meanwhile.

    The ranks share a core only when there are too few. Among the cores least used by these ranks, each
    takes the lowest that no other kernel has reserved, if there is one.
    """
    chosen: list[int] = []
    used: Counter[tuple[str, int]] = Counter()
    with contextlib.ExitStack() as held:
        for host, allowed in ranks:
            fewest = min(used[host, core] for core in allowed)
            cores = [core for core in sorted(allowed) if used[host, core] == fewest]
            chosen.append(next((core for core in cores if _reserve(host, core, held)), cores[0]))
            used[host, chosen[-1]] += 1
        yield chosen


def _reserve(host: str, core: int, held: contextlib.ExitStack) -> bool:
    """A reservation is a socket's name on Linux: all users see it, and it goes when its process does."""
    with contextlib.suppress(OSError), contextlib.ExitStack() as trial:
        trial.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0course-core-{core}-{host}")
        held.push(trial.pop_all())
        return True
    return False
