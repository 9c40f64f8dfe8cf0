"""The ways in which a parallel run fails. In a notebook each shows its explanation and nothing else."""

from typing import TYPE_CHECKING

from course_lib.comm._frames import without_cell_files
from course_lib.comm.record import Run

if TYPE_CHECKING:
    import networkx as nx


class RunError(Exception):
    """A run failed. On the simulator, `run` records what happened up to then."""

    run: Run | None = None

    def _render_traceback_(self) -> list[str]:  # IPython shows this in place of the library's frames
        return [f"\x1b[31m{type(self).__name__}\x1b[0m: {self}"]


class RankError(RunError):
    """One rank raised an exception, misused MPI or crashed. `rank` is None if it is not known which."""

    original: BaseException | None = None  # on the simulator, the exception that the rank raised

    def __init__(self, rank: int | None, explanation: str) -> None:
        super().__init__(rank, without_cell_files(explanation))
        self.rank = rank

    def __str__(self) -> str:
        return self.args[1]


class Deadlock(RunError):
    """No rank can go on.

    `graph` is the wait graph, a NetworkX DiGraph: an edge a -> b says that rank a waits for rank b, and each
    node has a `call`, `where` and `returned`; a rank that waits has done so `since` that time. `cycle` lists
    ranks that wait in a circle, if there are any.
    """

    def __init__(self, explanation: str, graph: "nx.DiGraph", cycle: list[int]) -> None:
        super().__init__(explanation, graph, cycle)
        self.graph, self.cycle = graph, cycle

    def __str__(self) -> str:
        return self.args[0]


class MPIUnavailable(RunError):
    """Real MPI could not start here. The simulator does not need it."""
