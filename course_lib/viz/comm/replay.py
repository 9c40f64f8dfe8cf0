"""Something that a `RunPlayer` can play, and the picture that stands for it on a page."""

from dataclasses import dataclass

from course_lib.comm import Deadlock, RankError, Run
from course_lib.viz.comm.blocks import blocks
from course_lib.viz.comm.deadlock import wait_graph
from course_lib.viz.comm.following import Trace
from course_lib.viz.figure import Picture, canvas, finish
from course_lib.viz.timeline import timeline

Playable = Run | Trace | Deadlock | RankError
NO_RECORD = "Real MPI leaves no record of a run that fails. Simulate the program to play it."


@dataclass(frozen=True)
class Replay:
    """Call it for the picture. `title` and `one_round` are those of `timeline`."""

    played: Playable
    title: str | None = None
    one_round: float | None = None

    def __call__(self) -> Picture:
        played = self.played
        if isinstance(played, Run):
            return timeline(played, self.title, one_round=self.one_round)
        if isinstance(played, Trace):
            return blocks(played, 1)
        if isinstance(played, Deadlock):
            return wait_graph(played)
        title = "The run stops at an error" + f" on rank {played.rank}" * (played.rank is not None)
        if played.run:
            return timeline(played.run, title)
        ax = canvas(size=(8, 1))
        ax.set_axis_off()
        return finish(ax, title, NO_RECORD)
