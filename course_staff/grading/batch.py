"""`course grade`: mark a class in parallel, store each result as it comes, and write the reports."""

import contextlib
import math
import signal
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from course_lib._plumbing.arguments import whole_number
from course_lib._processes import usable_cores
from course_lib.homework._marking import notebook
from course_lib.homework._marking.results import Marked
from course_lib.homework.question import Homework, load
from course_staff.grading import canvas, leaderboard, reports, store
from course_staff.grading.hidden import graded_cases, term_seed
from course_staff.grading.standing import Row
from course_staff.grading.submissions import Submission, collect
from course_staff.release.authoring import SOLUTIONS


def grade(
    homework: str | Homework,
    submissions: Path | str,
    out: Path | str,
    *,
    gradebook: Path | str | None = None,
    column: str | None = None,
    seed: int | None = None,
    solutions: Path | str | None = None,
    jobs: int | None = None,
    seconds: float = 30,
    megabytes: int = 2048,
) -> str:
    """Mark a folder, zip or notebook into the folder `out`, and return a summary. Call it again to resume."""
    work = load(homework) if isinstance(homework, str) else homework
    source, out, solutions = Path(submissions), Path(out), Path(solutions or SOLUTIONS)
    jobs = usable_cores() if jobs is None else whole_number("--jobs", jobs)
    whole_number("--megabytes", megabytes)
    if not 0 < seconds < math.inf:
        raise ValueError(f"--seconds must be a finite number above 0, not {seconds!r}.")
    if out.is_file() or out.resolve() == source.resolve():
        raise ValueError(f"--out must be a folder of its own, not {out}.")
    if column and not gradebook:
        raise ValueError("--column names a column of the gradebook, so pass --gradebook too.")
    seed = term_seed(solutions) if seed is None else whole_number("--seed", seed, 0)
    cases = graded_cases(work, seed, solutions)
    book = canvas.read_gradebook(Path(gradebook), work, column) if gradebook else None
    conditions = store.conditions(solutions / "hidden" / f"{work.name}.py", seed, seconds, megabytes)

    def mark(path: Path) -> Marked:
        return notebook.mark_notebook(path, work, cases, seconds, megabytes)

    with _terminating_as_interrupt(), tempfile.TemporaryDirectory(prefix="course-grade-") as scratch:
        found = collect(source, Path(scratch), skip=[out, Path(gradebook or out)])
        store.prepare(out, work.name)
        keys = {each.student_id: store.key(each.path, conditions) for each in found if each.path}
        done: dict[str, Row] = {}
        reused = 0
        with contextlib.closing(_results(found, keys, out, mark, jobs)) as results:
            for each, marked, was_stored in results:
                marked = replace(marked, notes=[*each.notes, *marked.notes])
                row = Row(each.student_id, each.name, each.file, each.late, marked)
                reports.write_feedback(row, work, out)
                done[row.student_id] = _without_pictures(row)
                reused += was_stored
                print(f"[{len(done)}/{len(found)}] {row.file}: {reports.status(row)}", file=sys.stderr)

    rows = reports.merge_written([done[each.student_id] for each in found], work, out)
    notes = []
    if any(question.contest for question in work.questions):
        rows = leaderboard.write_leaderboard(rows, work, out)
        notes.append(f"Show the class {out / 'leaderboard.html'}. Keep leaderboard.csv, which has names.")
    reports.write_summary(rows, work, out)
    notes += canvas.write_canvas(book, rows, work, out) if book else []
    if not book and (out / "canvas.csv").exists():
        notes.append("canvas.csv is from an earlier run. Pass --gradebook to bring it up to date.")
    return _summary(work, rows, reused, notes, out)


def _results(
    found: list[Submission], keys: dict[str, str], out: Path, mark: Callable[[Path], Marked], jobs: int
) -> Generator[tuple[Submission, Marked, bool], None, None]:
    """Each result as it comes, and whether it was stored already. At most `jobs` are in memory at once."""
    running: dict[Future[Marked], Submission] = {}

    def next_finished() -> tuple[Submission, Marked, bool]:
        # Only this thread saves, so a notebook that Ctrl-C cut short is never stored as if it had crashed.
        future = wait(running, return_when=FIRST_COMPLETED).done.pop()
        each = running.pop(future)
        try:
            marked = future.result()
        except Exception as fault:
            marked = Marked(problem=f"The grader failed on this file ({type(fault).__name__}: {fault}).")
        if not marked.problem:  # a problem may be the machine's, so the next run tries again
            store.save(out, each.student_id, keys[each.student_id], marked)
        return each, marked, False

    with ThreadPoolExecutor(jobs) as pool:
        try:
            for each in found:
                if each.path is None:
                    yield each, Marked(problem=each.problem), False
                elif stored := store.load(out, each.student_id, keys[each.student_id]):
                    yield each, stored, True
                else:
                    running[pool.submit(mark, each.path)] = each
                    if len(running) == jobs:
                        yield next_finished()
            while running:
                yield next_finished()
        except BaseException:
            print("Stopping. Run the same command again to resume.", file=sys.stderr)
            pool.shutdown(wait=False, cancel_futures=True)
            while not all(future.done() for future in running):  # a marker may be about to start a process
                with contextlib.suppress(KeyboardInterrupt):
                    notebook.stop_all()
                    wait(running, timeout=0.1)
            raise


def _without_pictures(row: Row) -> Row:
    """The feedback page has them now, and a whole class's would fill the memory."""
    scores = {name: replace(score, png="") for name, score in row.marked.scores.items()}
    return replace(row, marked=replace(row.marked, scores=scores))


def _summary(homework: Homework, rows: list[Row], reused: int, notes: list[str], out: Path) -> str:
    counts = ", ".join(f"{status}: {n}" for status, n in Counter(map(reports.status, rows)).most_common())
    lines = [f"{homework.name}: {len(rows)} submission{'s' * (len(rows) != 1)} ({counts})."]
    if reused:
        lines.append(f"{reused} had not changed since an earlier run, and kept their marks.")
    if flagged := [f"  {row.file}: {row.marked.problem}" for row in rows if row.marked.problem]:
        lines += ["These have no total until a person looks at them:", *flagged]
    if any(score.points is None for row in rows for score in row.marked.scores.values()):
        lines.append(f"Type marks for the written answers into {out / 'written.csv'}, then run this again.")
    return "\n".join([*lines, *notes, f"The marks are in {out / 'grades.csv'}."])


@contextlib.contextmanager
def _terminating_as_interrupt() -> Iterator[None]:
    """Make `kill` clean up as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)
