"""Where the ranks are: the machine, and which cores they may use. All but `plan` runs on the ranks."""

import contextlib
import os
import platform
import re
import subprocess
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from course_lib.comm._real.cores import reserved
from course_lib.comm._shipping.standin import MPI
from course_lib.comm.measure.record import Machine


class Seat(NamedTuple):
    host: str
    cores: list[int]
    can_pin: bool
    machine: Machine


class Plan(NamedTuple):
    cores: list[int] | None  # one for each rank, or None to leave them where they are
    oversubscribed: bool
    machine: Machine


def survey(comm: Any) -> Seat:
    can_pin = hasattr(os, "sched_setaffinity")
    cores = sorted(os.sched_getaffinity(0) if can_pin else range(os.cpu_count() or 1))
    name, version = MPI.get_vendor()  # the library's full version string holds its builder's user and host
    mpi = f"{name} {'.'.join(map(str, version))}"
    system = f"{platform.system()} {platform.machine()}"
    machine = Machine(_cpu(), len(cores), system, mpi, platform.python_version())
    return Seat(MPI.Get_processor_name(), cores, can_pin, machine)


def _cpu() -> str:
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        if platform.system() == "Darwin":
            command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
            return subprocess.check_output(command, text=True, timeout=5).strip()
        if found := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return found[1].strip()
    return platform.machine() or "unknown"


def plan(seats: list[Seat], cores: str | None, held: contextlib.ExitStack) -> Plan:
    """Give each rank a core of its own as far as they go ("separate"), or all the same one ("shared").

    The cores stay reserved against other kernels until `held` closes.
    """
    hosts = [seat.host for seat in seats]
    usable = {host: {core for s in seats if s.host == host for core in s.cores} for host in hosts}
    machine = replace(seats[0].machine, cores=len(usable[hosts[0]]), hosts=len(usable))
    if cores and not all(seat.can_pin for seat in seats):
        print(f"This system cannot hold a rank on one core, so cores={cores!r} has no effect.")
        cores = None
    if cores is None:
        return Plan(None, any(hosts.count(host) > len(usable[host]) for host in usable), machine)
    if cores == "shared":
        if len(usable) > 1:
            raise ValueError('Ranks on different machines cannot share a core; leave out cores="shared".')
        chosen = held.enter_context(reserved([(hosts[0], seats[0].cores)])) * len(seats)
    else:
        chosen = held.enter_context(reserved([(seat.host, seat.cores) for seat in seats]))
    return Plan(chosen, len(set(zip(hosts, chosen))) < len(seats), machine)


def seated(comm: Any, cores: dict[int, int], program: Callable, *args: Any) -> Any:
    """`program(comm, *args)`, with this rank held meanwhile on its core, if it has one."""
    if comm.rank not in cores:
        return program(comm, *args)
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [cores[comm.rank]])
    try:
        return program(comm, *args)
    finally:
        os.sched_setaffinity(0, before)
