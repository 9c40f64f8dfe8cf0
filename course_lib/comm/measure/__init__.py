"""Time real messages as the OSU benchmarks do, fit t + uB to the times, and share them as files."""

from course_lib.comm.measure._files import TWO_HOSTS, load, save
from course_lib.comm.measure.benchmarks import collective, eager_limit, hosts, pingpong
from course_lib.comm.measure.fitting import errors, fit, fit_line, kink
from course_lib.comm.measure.record import Machine, Measurement

__all__ = [
    "TWO_HOSTS",
    "Machine",
    "Measurement",
    "collective",
    "eager_limit",
    "errors",
    "fit",
    "fit_line",
    "hosts",
    "kink",
    "load",
    "pingpong",
    "save",
]
