"""Each student's result on disk, so that a stopped run resumes and pictures stay out of memory."""

import hashlib
import json
from dataclasses import asdict
from functools import cache
from pathlib import Path

import course_lib
from course_lib._plumbing import atomic
from course_lib.homework._marking.results import Marked, Score

FOLDER = "stored-results"
VERSION = 1


def prepare(out: Path, homework: str) -> None:
    """Make the folder. It serves one homework, or marks typed for one would be merged into another."""
    label = out / FOLDER / "homework.txt"
    label.parent.mkdir(parents=True, exist_ok=True)
    earlier = label.read_text(encoding="utf-8").strip() if label.is_file() else ""
    if earlier and earlier != homework:
        raise ValueError(f"{out} holds the marks for {earlier}. Give {homework} another --out folder.")
    label.write_text(f"{homework}\n", encoding="utf-8")


def conditions(hidden: Path, seed: int, seconds: float, megabytes: int) -> str:
    """A digest of all that decides a mark, apart from the notebook."""
    return _digest(f"{_library()} {seed} {float(seconds)} {megabytes} ".encode() + hidden.read_bytes())


def key(notebook: Path, conditions: str) -> str:
    """A stored result holds for as long as this stays the same."""
    with notebook.open("rb") as file:
        return _digest(conditions.encode() + hashlib.file_digest(file, "sha256").digest())


def save(out: Path, student_id: str, key: str, marked: Marked) -> None:
    record = {"version": VERSION, "student_id": student_id, "key": key, "marked": asdict(marked)}
    atomic.write(_path(out, student_id), json.dumps(record, indent=1, default=float).encode())


def load(out: Path, student_id: str, key: str) -> Marked | None:
    """The result saved under `key`, or None if it is missing, damaged or out of date."""
    try:
        record = json.loads(_path(out, student_id).read_bytes())
        if record["version"] <= VERSION:
            marked = record["marked"]
            scores = {name: Score(**score) for name, score in marked["scores"].items()}
            return Marked(scores, marked["notes"], marked["problem"]) if record["key"] == key else None
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        return None
    raise ValueError(f"A newer version of the course wrote {out}. Update this copy, or use another --out.")


def _path(out: Path, student_id: str) -> Path:
    """An ID may hold any character, and two may differ only in case, so the name is a digest."""
    return out / FOLDER / f"{_digest(student_id.encode())[:20]}.json"


@cache
def _library() -> str:
    """A check may call any part of the library, so all of its source counts, with what draws the cases."""
    files = [*sorted(Path(course_lib.__file__).parent.rglob("*.py")), Path(__file__).with_name("hidden.py")]
    return _digest(b"".join(hashlib.sha256(path.read_bytes()).digest() for path in files))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
