"""Figures of gradient tracking, NEXT and its surrogates, for lectures 12 and 13."""

from course_lib.viz.next.runs import agents, fits, progress, race
from course_lib.viz.next.surrogates import scoreboard

__all__ = ["agents", "fits", "progress", "race", "scoreboard"]
