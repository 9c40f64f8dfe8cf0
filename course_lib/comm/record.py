"""What a run leaves behind, on the simulator or on real MPI. Times are seconds since the run began."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from course_lib.comm.program import Value

OUTPUT_LIMIT = 1_000_000  # characters of printed text kept for each rank of a run


class Message(NamedTuple):
    """One transfer. `source` and `dest` are ranks of the communicator that the program was given."""

    source: int
    dest: int
    nbytes: int
    start: float
    end: float
    tag: int = 0
    collective: str = ""  # the call that sent it, such as "Bcast", if the program did not send it itself


class Post(NamedTuple):
    """The calls at the two ends of a message. It waited from `sent` until its `start`."""

    sent: float  # when the send was called
    asked: float | None  # when the receive was called, or None if it never was
    line: str  # the source line that sent it, with its place
    data: object = None  # with `simulate(..., payloads=True)`: an array, a pickle, or a list of them


class Activity(NamedTuple):
    """A stretch of one rank's time: "compute", or the name of a collective that it was inside."""

    rank: int
    name: str
    start: float
    end: float


@dataclass(frozen=True)
class Run:
    results: list[Value]  # what each rank returned
    finish: list[float]  # when each rank returned
    output: list[str]  # what each rank printed
    simulated: bool
    messages: list[Message] = field(default_factory=list)  # in order of start
    activities: list[Activity] = field(default_factory=list)
    posts: Sequence[Post] = field(default=(), compare=False)  # one for each of `messages`

    @property
    def ranks(self) -> int:
        return len(self.results)

    @property
    def time(self) -> float:
        """Seconds on the slowest rank: a run is over when its last rank is."""
        return max(self.finish)

    @property
    def nbytes(self) -> int:
        """Bytes in all messages together."""
        return sum(message.nbytes for message in self.messages)

    def __repr__(self) -> str:
        kind = "simulated" if self.simulated else "measured"
        return (
            f"<Run of {self.ranks} ranks: {self.time:.3g} s {kind}, {len(self.messages)} messages recorded>"
        )
