"""Marking one notebook. This guards against accidents, and is not a sandbox.

`reading` finds the cells and the written answers. A `worker` process runs the code (`preparing`, `running`)
in a `kernel` that only takes snapshots of the answers. It then marks each snapshot in a clean process, so
nothing that the notebook does to the checks can change a mark.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from course_lib._processes import kill_tree
from course_lib.comm._shipping.pickling import dumps
from course_lib.homework._marking.reading import Cell, read_cells, require_homework, written_answers
from course_lib.homework._marking.results import Marked
from course_lib.homework.question import Homework

STOPPED = "Marking was stopped before it finished."
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# Two savings on imports, the largest cost: jsonschema's optional parser of web addresses takes over a second
# to build, and the collector finds no garbage.
_START = f"""
import gc, sys
sys.modules["rfc3987_syntax"] = None
gc.disable()
from {__package__}.worker import main
main(sys.argv[1], *map(int, sys.argv[2:]))
"""
_running: set[subprocess.Popen] = set()
_lock = threading.Lock()


@dataclass(frozen=True)
class Job:
    cells: list[Cell]
    homework: Homework
    seconds: float
    megabytes: float
    pictures: bool


def mark_notebook(
    path: Path | str,
    homework: Homework,
    cases: Mapping[str, Sequence[object]],
    seconds: float = 30,
    megabytes: float = 2048,
    *,
    pictures: bool = True,
) -> Marked:
    """Mark the notebook on `cases`, with `seconds` for each cell and each question.

    Several threads may call this at once. What cannot be marked comes back as a `problem`, and is not raised.
    """
    try:
        cells = read_cells(Path(path))
        require_homework(cells, homework)
    except (OSError, ValueError) as error:
        return Marked(problem=str(error))
    try:
        written, notes = written_answers(cells, homework)
        marked = _in_worker(Job(cells, homework, seconds, megabytes, pictures), cases)
    except Exception as error:
        return Marked(problem=f"The grader failed ({type(error).__name__}: {error!s:.300}).")
    if marked.problem:
        return marked
    scores = written | marked.scores
    return Marked({each.name: scores[each.name] for each in homework.questions}, marked.notes + notes)


def stop_all() -> None:
    """End every `mark_notebook` that is under way. Each returns the problem `STOPPED`; later calls run."""
    with _lock:
        while _running:
            kill_tree(_running.pop().pid)


def _in_worker(job: Job, cases: Mapping[str, Sequence[object]]) -> Marked:
    with contextlib.ExitStack() as stack:
        temporary = tempfile.TemporaryDirectory(prefix="course-mark-", ignore_cleanup_errors=True)
        folder = Path(stack.enter_context(temporary))
        (folder / "work").mkdir()
        *inputs, result, log = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(4)]  # noqa: SIM115
        for file, content in zip(inputs, (job, dict(cases))):
            file.write(dumps(content))
            file.seek(0)
        passed = [file.fileno() for file in (*inputs, result)]
        with _lock:
            worker = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, str(folder), *map(str, passed)],
                stdin=subprocess.PIPE,  # closes if this process dies, and the worker then clears up
                stdout=log,
                stderr=log,
                pass_fds=passed,
                cwd=folder / "work",
                env=_environment(folder),
                start_new_session=True,
            )
            _running.add(worker)
        limit = 300 + 30 * job.seconds
        with worker:
            try:
                worker.wait(limit)
            except subprocess.TimeoutExpired:
                return Marked(problem=f"The notebook was still running after {limit:g} s in all.")
            finally:
                with _lock:
                    stopped = worker not in _running
                    _running.discard(worker)
                    kill_tree(worker.pid)
        result.seek(0)
        log.seek(0)
        if stopped:
            return Marked(problem=STOPPED)
        if data := result.read():
            return pickle.loads(data)
        last = log.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise RuntimeError(last or "its process was killed")


def _environment(folder: Path) -> dict[str, str]:
    paths = [str(Path(each).resolve()) for each in os.getenv("PYTHONPATH", "").split(os.pathsep) if each]
    return {
        **os.environ,
        **dict.fromkeys(_THREADS, "1"),
        **dict.fromkeys(("TMPDIR", "IPYTHONDIR", "JUPYTER_RUNTIME_DIR"), str(folder)),
        "PYTHONPATH": os.pathsep.join(paths),
        "PYTHONHASHSEED": "0",  # the same marks every time, even if an answer loops over a set
        "PYTHONWARNINGS": "ignore",
        "MPLBACKEND": "agg",
        "PIP_NO_INDEX": "1",
        "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",  # macOS: the worker has one thread when it forks
    }
