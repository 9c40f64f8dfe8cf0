"""`course release`: the student edition, built from an allow-list and scanned for solutions."""

import contextlib
import os
import posixpath
import re
import subprocess
from collections.abc import Container, Iterator, Mapping
from pathlib import Path

import nbformat

from course_lib import homework
from course_lib.launch.copier import copy_files, unchanged
from course_staff.release import leaks
from course_staff.release.authoring import SOLUTIONS, exercises

ROOT = SOLUTIONS.parent
_ALLOWED = re.compile(
    r"run|pyproject\.toml|environment\.yml|LICENSE|CHANGELOG\.md|\.conda/pyproject\.toml"
    r"|docs/(student|reference)/[\w-]+\.md"
    r"|course_lib/(\w+/)*[\w-]+\.(py|json|typed|js|css)"
    r"|notebooks/\d\d_[\w-]+\.ipynb|notebooks/measurements/[\w-]+\.(md|json|py|sh)"
)
_LECTURE = re.compile(r"notebooks/(\d\d)_")
_IGNORE = "notebooks/mine/\n.course-boards/\n.venv/\n.venv.lock\n__pycache__/\n.ipynb_checkpoints/\n"
_README = """\
# Parallel and decentralized machine learning

A hands-on course in Jupyter notebooks, with a small library, `course_lib`, that is written to be read.
[Its reading list](course_lib/__init__.py) names the files for each lecture.

```sh
./run                              # set up on first use, then open JupyterLab on the tour
./run check exercises/NAME.ipynb   # run a homework's self-checks
./run doctor                       # if something fails, this says how to fix it
```

You need Python 3.11 or newer, and a network the first time. [The student's page](docs/student/start.md)
covers set-up, the course's notation, and what to do when something hangs.

Hand in each homework, and the project, as its `.ipynb` file.
If you cloned this folder, `git pull` brings new weeks and leaves your notebooks alone.
A corrected notebook arrives beside yours, as `NAME.new.ipynb`.
"""


def release(folder: Path, through: int | None = None) -> str:
    """Build or extend the student edition in `folder`, up to lecture `through`, and say what was done."""
    folder = Path(folder).expanduser().resolve()
    generated = exercises(ROOT / "solutions")
    _check_folder(folder)
    names, untracked = _allowed_names()
    needs = {name: int(match[1]) for name in names if (match := _LECTURE.match(name))}
    last = max(needs.values(), default=0)
    through = last if through is None else through
    if type(through) is not int or not 0 <= through <= last:
        raise ValueError(f"--through must be a lecture's number from 0 to {last}, not {through!r}.")

    everything = {name: _for_students(ROOT / name) for name in names}
    for name, text in generated.items():
        hw = homework.load(Path(name).stem.partition("_")[0])
        checks = f"course_lib/homework/sets/{hw.name}.py"
        everything |= {f"exercises/{name}": text.encode(), checks: (ROOT / checks).read_bytes()}
        needs[f"exercises/{name}"] = needs[checks] = hw.after
    files = {name: content for name, content in everything.items() if needs.get(name, 0) <= through}
    offered = {name: everything[name] for name in everything if name in files or (folder / name).is_file()}
    files |= {name: _live_links(name, files[name], offered) for name in files if name.endswith(".md")}
    files |= {"README.md": _readme(offered), ".gitignore": _IGNORE.encode()}

    pulled = (folder / ".git").exists()
    warnings = _scan(files, folder, pulled)
    # Git refuses to pull a change to a notebook that the student has saved.
    keep = [name for name in files if pulled and name.endswith(".ipynb")]
    lines = copy_files(files, folder, keep).summary() + _retire(folder, everything) or [
        "Nothing has changed."
    ]
    if left_out := [name for name in untracked if name not in everything]:
        lines.append(f"Left out, because git does not track them: {', '.join(left_out)}.")
    step = "Commit and push it." if pulled else "It starts with ./run."
    return "\n".join([*lines, *warnings, f"Released through lecture {through:02} to {folder}. {step}"])


def _check_folder(folder: Path) -> None:
    if folder.is_relative_to(ROOT) or ROOT.is_relative_to(folder):
        raise ValueError(
            f"{folder} overlaps the full repository, with its solutions; name a folder outside it."
        )
    if (folder / "solutions").exists():
        raise ValueError(f"{folder} holds solutions; name a new folder or an earlier student edition.")
    if (folder / ".git").exists() and _git(folder, "rev-list", "--all", "-1", "--", "solutions"):
        raise ValueError(f"The git history of {folder} holds solutions; release into a new repository.")


def _git(folder: Path, *arguments: str) -> str:
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True, timeout=60)
    if done.returncode:
        raise ValueError(f"Git cannot read {folder}: {' '.join(done.stderr.split())}")
    return done.stdout


def _walk(folder: Path) -> Iterator[str]:
    """Every file's relative path, except those of git, Python's caches and the environment."""
    for place, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - {".git", ".venv", "__pycache__"})
        paths = (Path(place, name) for name in sorted(names))
        yield from (path.relative_to(folder).as_posix() for path in paths if path.is_file())


def _allowed_names() -> tuple[list[str], list[str]]:
    """The files on the allow-list that git tracks, and those it does not. Without git, all count."""
    names = [name for name in _walk(ROOT) if _ALLOWED.fullmatch(name)]
    tracked = set(_git(ROOT, "ls-files", "-z").split("\0") if (ROOT / ".git").exists() else names)
    return [name for name in names if name in tracked], [name for name in names if name not in tracked]


def _for_students(path: Path) -> bytes:
    """A notebook loses its outputs."""
    if path.suffix != ".ipynb":
        return path.read_bytes()
    notebook = nbformat.read(path, 4)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        cell.metadata.pop("execution", None)
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    return (nbformat.writes(notebook) + "\n").encode()


def _live_links(name: str, page: bytes, offered: Mapping[str, bytes]) -> bytes:
    """A link to a file that students do not have becomes plain text."""

    def link(match: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), match[2]))
        alive = any(f"{each}/".startswith(f"{target}/") for each in [*offered, "README.md"])
        return match[0] if alive else match[1]

    return re.sub(r"!?\[([^\]\n]*)\]\(([\w./-]*[./][\w./-]+)(#[\w-]*)?\)", link, page.decode()).encode()


def _readme(offered: Mapping[str, bytes]) -> bytes:
    parts = [_README]
    sections = {"Lectures": r"notebooks/\d", "Homework and project": "exercises/", "Reference": "docs/"}
    for heading, start in sections.items():
        links = []
        for name in sorted(name for name in offered if re.match(start, name)):
            title = re.search(r"^# (.+)", leaks.readable(name, offered[name]), re.MULTILINE)
            links.append(f"- [{title[1] if title else Path(name).stem}]({name})\n")
        if links:
            parts.append(f"## {heading}\n\n{''.join(links)}")
    return "\n".join([*parts, "The course is under the [MIT licence](LICENSE).\n"]).encode()


def _scan(files: Mapping[str, bytes], folder: Path, pulled: bool) -> list[str]:
    """Raise if a solution is in `files` or already in `folder`. A student's own answers get a warning."""
    present = {name: (folder / name).read_bytes() for name in _walk(folder)}
    others = {str(folder / name): content for name, content in present.items() if content != files.get(name)}
    found = leaks.find({**files, **others}, ROOT / "solutions")
    answers = [name for name in found if not pulled and Path(name).is_relative_to(folder / "exercises")]
    warnings = [f"Warning: {found.pop(name)}; do not hand this folder to other students." for name in answers]
    leaks.refuse(found)
    return warnings


def _retire(folder: Path, current: Container[str]) -> list[str]:
    """Delete the modules and pages of an earlier edition that the course lacks, unless they were edited."""
    old = [
        name
        for name in unchanged(folder)
        if name.startswith(("course_lib/", "docs/")) and name not in current
    ]
    for name in old:
        (folder / name).unlink()
        with contextlib.suppress(OSError):  # the folder holds something else
            os.removedirs((folder / name).parent)
    return [f"Removed {len(old)} outdated file{'s' * (len(old) > 1)}."] if old else []
