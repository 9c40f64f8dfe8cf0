"""Making one process look like many: each rank's own output, random generators and `MPI`."""

import gc
import importlib
import io
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType

from course_lib.comm._replacing import replaced
from course_lib.comm._shipping.standin import MPI, compute
from course_lib.comm._simulator.engine import Engine
from course_lib.comm._simulator.randomness import own_generators
from course_lib.comm._simulator.state import current_rank
from course_lib.comm.record import OUTPUT_LIMIT


class Output(io.TextIOBase):
    """Stands in for `sys.stdout`, and keeps what each rank prints."""

    def __init__(self, ranks: int, echo: bool) -> None:
        self.stream, self.echo = sys.stdout, echo
        self.texts = [io.StringIO() for _ in range(ranks)]

    def write(self, text: str) -> int:
        rank = current_rank()
        if rank is not None and (room := OUTPUT_LIMIT - self.texts[rank.number].tell()) > 0:
            self.texts[rank.number].write(text[:room])
        if rank is None or self.echo:
            self.stream.write(text)
        return len(text)

    def flush(self) -> None:
        if not getattr(self.stream, "closed", False):
            self.stream.flush()

    def __getattr__(self, name: str) -> object:
        return getattr(self.stream, name)


@contextmanager
def isolated(engine: Engine, output: Output, seed: int) -> Iterator[None]:
    """Redirect what real ranks would not share, and put it all back afterwards."""
    sleep = time.sleep
    with ExitStack() as undo:
        undo.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(50_000)  # or the collector walks the growing log of messages again and again
        undo.enter_context(own_generators(engine, seed))
        try:
            package = importlib.import_module("mpi4py")  # which starts no MPI
        except ImportError:
            undo.enter_context(replaced(sys.modules, "mpi4py", package := ModuleType("mpi4py")))
        undo.enter_context(replaced(vars(package), "MPI", MPI))
        undo.enter_context(replaced(sys.modules, "mpi4py.MPI", MPI))
        undo.enter_context(replaced(vars(sys), "stdout", output))
        undo.enter_context(
            replaced(vars(time), "sleep", lambda s: compute(s) if current_rank() else sleep(s))
        )
        yield
