"""The process that marks one notebook. It runs no student code itself, so each fork of it starts clean."""

import builtins
import gc
import os
import pickle
import resource
import shutil
import signal
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, wraps
from multiprocessing.connection import Connection
from pathlib import Path

from course_lib._processes import kill_tree
from course_lib.homework._marking.notebook import Job
from course_lib.homework._marking.preparing import prepare
from course_lib.homework._marking.processes import forked
from course_lib.homework._marking.reading import defines
from course_lib.homework._marking.results import Marked, Score
from course_lib.homework._marking.running import run_cells
from course_lib.homework.question import Question
from course_lib.tasks.limits import PATIENCE

_MOST_TRIED = 8  # versions of one answer
_GRACE = 5  # seconds past the limit, for loading the answer and drawing its run
_LARGEST_FILE = 2**30


def _mark_all(job: Job, folder: Path, cases_file: int) -> Marked:
    cells, notes = prepare(job.cells, job.homework)
    notes += run_cells(cells, job.homework, folder, job.seconds, job.megabytes)
    with os.fdopen(cases_file, "rb", closefd=False) as file:  # read only now that the kernel has gone
        cases = pickle.load(file)
    scores = {}
    for question in (each for each in job.homework.questions if not each.written):
        place = folder / "answers" / question.name
        versions = _versions(place)[: 1 if question.contest else _MOST_TRIED]
        tried: list[Score] = []
        failure = (place / "failed").read_text(encoding="utf-8") if (place / "failed").exists() else ""
        for version in versions:
            result = _mark_apart(job, question, version, cases[question.name])
            if isinstance(result, str):
                failure = result
                continue
            tried.append(result)
            if result.verdict == "correct":
                break
        best = max(tried, key=lambda score: (score.points, score.verdict != "not attempted"), default=None)
        if failure and not (best and best.points):
            return Marked(notes=notes, problem=f"The answer to {question.name} cannot be copied ({failure}).")
        if best is None:
            notes.append(f"No cell that ran defines {question.answer}, the answer to {question.name}.")
            best = Score(0, "not yet" if defines(job.cells, question.answer) else "not attempted", notes[-1])
        elif len(versions) > 1:
            notes.append(
                f"The answer to {question.name} changes as the notebook runs; its best version counts."
            )
        scores[question.name] = best
    return Marked(scores, notes)


def _versions(place: Path) -> list[bytes]:
    """Distinct snapshots, the likeliest first: the last checked, the final one, then from both ends."""
    checked, named = sorted(place.glob("*.checked")), sorted(place.glob("*.named"))
    paths = [*checked[-1:], *named[-1:], *checked[:1], *named[:2], *checked[::-1], *named[::-1]]
    return list(dict.fromkeys(path.read_bytes() for path in paths))


def _mark_apart(job: Job, question: Question, version: bytes, cases: Sequence[object]) -> Score | str:
    """The score of one snapshot, or why it would not load. A crash here loses nothing else."""
    seconds = job.seconds * (len(cases) + 1 if question.contest else 1)  # each venue, and the baseline
    deadline = time.monotonic() + PATIENCE * seconds + _GRACE
    with forked(partial(_mark, job, question, version, cases), job.megabytes) as child:
        while (result := child.receive()) is None:
            if trouble := child.trouble():
                return Score(0, "not yet", f"Your answer {trouble}.")
            if child.seconds > seconds + _GRACE or time.monotonic() > deadline:
                slow = f"It was stopped after {seconds:g} s. Look for a loop that never ends."
                return Score(0, "not yet", slow)
        return result


def _mark(job: Job, question: Question, version: bytes, cases: Sequence[object], pipe: Connection) -> None:
    vars(builtins)["display"] = lambda *_, **__: None  # a notebook has it without an import
    sys.path.append(str(Path.cwd()))
    try:
        answer = pickle.loads(version)
    except Exception as error:
        pipe.send(f"{type(error).__name__}: {error!s:.200}")
        return

    drawing_check = question.check
    assert drawing_check

    @wraps(drawing_check)
    def check(answer: object, case: object) -> None:  # drops the picture of a case that passes
        drawing_check(answer, case)

    marker = question if question.contest else replace(question, check=check)
    result = marker.mark(answer, cases, job.seconds, job.pictures)
    try:
        png, alt = (result.picture.png(), result.picture.alt) if result.picture else ("", "")
    except Exception:  # an answer too odd to draw still gets its marks
        png, alt = "", ""
    score = Score(result.points, result.verdict, result.message, png=png, alt=alt, races=list(result.races))
    pipe.send(replace(score, printed=result.printed))


def main(folder: str, job_file: int, cases_file: int, result_file: int) -> None:
    """Write the result, then end all that was started and remove the folder, even if the grader has gone."""
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if resource.getrlimit(resource.RLIMIT_FSIZE)[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_FSIZE, (_LARGEST_FILE, _LARGEST_FILE))
        for private in (cases_file, result_file):
            os.register_at_fork(after_in_child=partial(_hide, private, os.getpid()))
        try:
            with os.fdopen(job_file, "rb") as file:
                job = pickle.load(file)
            gc.freeze()  # so that forks do not copy what was imported
            gc.enable()
            marked = _mark_all(job, Path(folder), cases_file)
        except Exception as error:
            marked = Marked(problem=f"The grader failed ({type(error).__name__}: {error!s:.300}).")
        with os.fdopen(result_file, "wb") as output:
            pickle.dump(marked, output)
    finally:
        kill_tree(os.getpid())
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)  # unloading the imports would take longer than the marking


def _hide(descriptor: int, worker: int) -> None:
    """In a fork of the worker, put an empty file in place of one of the worker's own."""
    if os.getppid() == worker:
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, descriptor)
        os.close(nothing)
