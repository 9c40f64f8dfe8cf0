"""From races to marks. Each venue earns an equal part, and each doubling of speed the same amount."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from course_lib.comm import Program
from course_lib.homework.checking import Drawing, Forbidden, Mark, PartMarks, Race, mark
from course_lib.homework.contest.referee import Result, baseline_time, race
from course_lib.homework.contest.venues import TARGET, Venue
from course_lib.homework.question import Question
from course_lib.tasks import Wrong

FINISHING = 1 / 3  # the share of a venue's marks for reaching the target at all
FULL_SPEEDUP = 16


def share(speedup: float) -> float:
    """The share of a venue's marks that a speed-up earns. 0 stands for a missed target."""
    if not speedup:
        return 0.0
    doublings = math.log2(min(max(speedup, 1), FULL_SPEEDUP))
    return 1 - (1 - FINISHING) * (1 - doublings / math.log2(FULL_SPEEDUP))


def check_race(program: Program, venue: Venue, results: list[Result] | None = None) -> Drawing:
    """A check in the sense of `checking`. The race is added to `results`."""
    result = race(program, venue)
    if results is not None:
        results.append(result)
    if not result.time:
        worst, best = result.accuracies.argmin(), result.accuracies.argmax()
        if result.accuracies[best] >= TARGET:
            hint = f"Rank {best} is there, but every rank must be: does rank {worst} get good weights?"
        elif all((w == result.looks[0][1][0]).all() for w in result.looks[-1][1]):
            hint = (
                "No rank reported any weights but the first: call `job.report(w)` as you go, or `return w`."
            )
        else:
            hint = "If the curve is flat or ragged, change the learning rate, or average more often."
        raise Wrong(f"the target of {TARGET:.0%} was missed. {hint}", result.draw)
    if result.speedup < FULL_SPEEDUP:
        hint = f"full marks need a speed-up of {FULL_SPEEDUP}. The picture shows where the time goes."
        raise PartMarks(share(result.speedup), hint, result.draw)
    return result.draw


@dataclass(frozen=True)
class Contest(Question):
    """Its cases are venues. Only hidden ones count, and only the last version that a notebook checks."""

    contest: ClassVar[bool] = True

    def mark(self, answer: object, cases: Sequence[Venue], seconds: float = 30, draw: bool = True) -> Mark:
        """Each venue has its own `seconds`. The hint and the picture are for the weakest."""
        results: list[Result] = []
        broken: list[Forbidden] = []

        def check(program: Callable[..., None], venue: Venue) -> Drawing:
            try:
                return check_race(program, venue, results)
            except Forbidden as fault:
                broken.append(fault)
                raise

        marks: list[tuple[Mark, Result | None]] = []
        lines, races, worth = [], [], self.points / len(cases)
        for venue in cases:
            venue.data(1)  # loading the digits, like running the baseline, is outside the time limit
            par, results[:] = baseline_time(venue), []
            one = mark(check, answer, [venue], worth, seconds, draw=False, public=self.cases)
            if broken:
                said = f"{broken[0]} A program that breaks a rule earns nothing."
                return Mark(0, "not yet", said, printed=one.printed)
            if one.verdict == "not attempted":
                return one
            result = results[0] if results else None
            marks.append((one, result))
            failure = (
                "ran out of processor time" if "was stopped after" in one.message else "the program failed"
            )
            lines.append(f"{result or f'{venue}: {failure}'} ({one.points:.1f} of {worth:g} points)")
            time, samples = (result.time, result.samples) if result else (None, 0)
            races.append(Race(venue=str(venue), baseline=par, time=time, samples=samples))

        one, result = min(marks, key=lambda each: each[1].speedup if each[1] else -1)
        hint = one.message.removeprefix("0 of 1 cases earn full marks. ")
        points = round(sum(each.points for each, _ in marks), 2)
        picture = result.draw() if draw and result else None
        return Mark(
            points, one.verdict, "\n".join([*lines, hint]).strip(), picture, tuple(races), one.printed
        )
