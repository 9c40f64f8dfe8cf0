"""Counting the cores that a process may use, and ending a process with all that it started."""

import contextlib
import os
from collections.abc import Collection, Iterable

import psutil


def core_numbers() -> list[int]:
    """The cores that this process may run on, which in a container or a batch job are not all of them."""
    if hasattr(psutil.Process, "cpu_affinity"):  # macOS has no such limit
        return psutil.Process().cpu_affinity()
    return list(range(os.cpu_count() or 1))


def usable_cores() -> int:
    return len(core_numbers())


def family(pids: Collection[int]) -> set[psutil.Process]:
    """These processes and all that they started, except the caller.

    An orphan is found by its session, so start a process with `start_new_session=True` if it may leave any.
    """
    roots = set(pids)
    if hasattr(os, "getsid"):  # Windows has no sessions
        for pid in psutil.pids():
            with contextlib.suppress(OSError):
                if os.getsid(pid) in pids:
                    roots.add(pid)
    found: set[psutil.Process] = set()
    for pid in sorted(roots):
        with contextlib.suppress(psutil.Error):
            if (root := psutil.Process(pid)) not in found:
                found.update([root], root.children(recursive=True))
    return found - {psutil.Process()}


def kill(processes: Iterable[psutil.Process]) -> None:
    """Kill those that are still there."""
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


def kill_tree(pid: int) -> None:
    """Kill `family([pid])`, whether or not `pid` still runs. A caller that names itself is spared."""
    killed: set[psutil.Process] = set()
    while found := family([pid]) - killed:  # one may have started another meanwhile
        kill(found)
        killed |= found
