"""Cyclades: updates run on many cores without locks, and give the same result as on one.

Pan et al., "CYCLADES: Conflict-free Asynchronous Machine Learning", NeurIPS 2016.
The algorithm is `schedule` in scheduler.py.
"""

from course_lib.cyclades._runtime.debug import AccessError, check_access
from course_lib.cyclades._runtime.threads import Result, UpdateError
from course_lib.cyclades._runtime.verification import ScheduleError, verify
from course_lib.cyclades.executors import run_cyclades, run_hogwild, run_serial
from course_lib.cyclades.graphs import conflict_graph, max_degree
from course_lib.cyclades.interleaving import Race, interleave
from course_lib.cyclades.record import Schedule
from course_lib.cyclades.scheduler import schedule

__all__ = [
    "AccessError",
    "Race",
    "Result",
    "Schedule",
    "ScheduleError",
    "UpdateError",
    "check_access",
    "conflict_graph",
    "interleave",
    "max_degree",
    "run_cyclades",
    "run_hogwild",
    "run_serial",
    "schedule",
    "verify",
]
