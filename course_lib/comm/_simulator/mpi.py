"""What a simulated program sees as `MPI`."""

import sys
from types import FrameType

from course_lib.comm._simulator import constants, state
from course_lib.comm._simulator.communicator import Cartcomm, Comm, Compute_dims
from course_lib.comm._simulator.constants import COMM_NULL, IN_PLACE, UNDEFINED, Datatype, Integer, Op
from course_lib.comm._simulator.requests import Request, Status
from course_lib.comm._simulator.scripts import is_own
from course_lib.comm._simulator.state import Channel, current_rank

ANY_SOURCE = Integer("ANY_SOURCE", state.ANY_SOURCE)
ANY_TAG = Integer("ANY_TAG", state.ANY_TAG)
PROC_NULL = Integer("PROC_NULL", state.PROC_NULL)
REQUEST_NULL = Request()
Intracomm = Comm
Exception = constants.MPIError
globals().update(constants.DATATYPES | constants.OPERATORS)


def Wtime() -> float:
    """This rank's virtual clock. A loop that does nothing but watch it is charged, so that it ends."""
    rank = _running("MPI.Wtime()")
    then, reads = rank.clock_reads
    reads = reads + 1 if then == rank.engine.now else 0
    if reads > 10_000:
        rank.engine.compute(rank, 1e-4)
    rank.clock_reads = (rank.engine.now, reads)
    return rank.engine.now


def Wtick() -> float:
    return 1e-9


def Get_processor_name() -> str:
    return "simulator"


def Init() -> None:
    """The simulator needs no starting or stopping."""


Finalize = Init


def Is_initialized() -> bool:
    return True


def Is_finalized() -> bool:
    return False


class _World(constants.Named):
    """COMM_WORLD where no one rank owns it: in a notebook cell, or at the top of a shared module."""

    name = "COMM_WORLD"

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        world = _running("MPI.COMM_WORLD").world
        if module := _being_imported():
            raise constants.MPIError(
                f"The module {module} uses COMM_WORLD.{name} as it is imported, but simulated ranks share "
                "imported modules: move that line into a function."
            )
        return getattr(world, name)


def _running(what: str) -> state.Rank:
    if (rank := current_rank()) is None:
        raise constants.MPIError(f"{what} works only inside a program: run it with simulate or Cluster.run.")
    return rank


def _being_imported() -> str | None:
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_code.co_name == "<module>" and not is_own(frame.f_globals.get("__name__", "__main__")):
            return frame.f_globals["__name__"]
        frame = frame.f_back
    return None


def __getattr__(name: str) -> object:
    if name == "COMM_WORLD":
        rank = current_rank()
        return _World() if rank is None or _being_imported() else rank.world
    if name == "COMM_SELF":
        rank = _running("MPI.COMM_SELF")
        rank.alone = rank.alone or Comm(rank, Channel([rank]))
        return rank.alone
    raise AttributeError(name) if name.startswith("_") else constants.Unsupported(f"MPI.{name}")


__all__ = [
    "ANY_SOURCE", "ANY_TAG", "COMM_NULL", "COMM_WORLD", "IN_PLACE", "PROC_NULL", "REQUEST_NULL", "UNDEFINED",  # noqa: F822
    "Cartcomm", "Comm", "Compute_dims", "Datatype", "Finalize", "Get_processor_name", "Init", "Intracomm",
    "Is_finalized", "Is_initialized", "Op", "Request", "Status", "Wtick", "Wtime",
    *constants.DATATYPES, *constants.OPERATORS,
]  # fmt: skip
