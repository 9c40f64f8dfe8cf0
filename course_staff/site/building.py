"""The steps of a build: release, run the lectures, typeset, scan for solutions, publish."""

import html
import importlib.util
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat

from course_staff.release import edition as release
from course_staff.release import leaks
from course_staff.site import lectures, pages, publishing, reference

_EXTRA = ("sphinx", "myst_nb", "furo", "latex2mathml", "bs4", "sphinx_revealjs")


def build(folder: Path, through: int | None = None) -> str:
    """Build the site in `folder`, up to lecture `through`, and say what was done."""
    if missing := [name for name in _EXTRA if importlib.util.find_spec(name) is None]:
        raise ValueError(
            f"The site needs {', '.join(missing)}; in the repository, run "
            f"`{sys.executable} -m pip install -e '.[site]'`."
        )
    folder = Path(folder).expanduser().resolve()
    publishing.own_files(folder)  # refuse now, and not after ten minutes of lectures
    with tempfile.TemporaryDirectory(prefix="course-site-") as scratch:
        edition, source, book = (Path(scratch, name) for name in ("edition", "source", "book"))
        said = release.release(edition, through).splitlines()
        sources, extras, ran = _gather(edition)
        _scan(sources)  # the release has scanned what was written, but not what the lectures printed
        for name, content in sources.items():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).write_bytes(content)
        warnings = _typeset(source, book)
        files = _read(book, "**/*") | extras
    _scan({name: _visible(content) for name, content in files.items() if name.endswith((".html", ".svg"))})
    publishing.publish(files, folder)
    reused = sum(name.startswith("notebooks/") and name.endswith(".ipynb") for name in sources) - ran
    summary = f"Lectures run: {ran}; reused: {reused}. Open {folder / 'index.html'}."
    return "\n".join([*(line for line in said if line.startswith("Left out")), *warnings, summary])


def _gather(edition: Path) -> tuple[dict[str, bytes], dict[str, bytes], int]:
    """What Sphinx reads, the files that go beside its pages, and how many lectures had to run."""
    from course_staff.site import outputs, slides  # they need the extra

    sources = _read(edition, "docs/**/*.md", "notebooks/**/*.md", "exercises/*.ipynb")
    sources |= reference.pages(edition / "course_lib")
    extras, ran = slides.player(), 0
    for path in sorted(edition.glob("notebooks/*.ipynb")):
        notebook, fresh = lectures.executed(path)
        pages.remove_solutions(notebook)
        extras |= outputs.take_stills(notebook, path.name)
        extras[f"slides/{path.stem}.html"] = slides.deck(notebook, path.stem).encode()
        pages.link_slides(notebook, path.stem)
        sources[f"notebooks/{path.name}"] = nbformat.writes(notebook).encode()
        ran += fresh
    sources["index.md"] = pages.front_page(sources).encode()
    return sources, extras, ran


def _read(folder: Path, *patterns: str) -> dict[str, bytes]:
    paths = (path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _typeset(source: Path, book: Path) -> list[str]:
    """Run Sphinx, keeping its working files out of the book, and return its warnings."""
    print("Typesetting the book.", file=sys.stderr, flush=True)
    options = ["--quiet", "--no-color", "-c", str(Path(__file__).parent), "-d", str(book.with_name("trees"))]
    command = [sys.executable, "-P", "-m", "sphinx", *options, str(source), str(book)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    said = done.stderr.replace(f"{source.resolve()}/", "").strip()
    if done.returncode:
        raise ValueError(f"Sphinx failed, and the site was not changed:\n{said}")
    return said.splitlines()


def _visible(page: bytes) -> bytes:
    """A page's text. Highlighting puts tags between a line's words, which would hide it from the scan."""
    return html.unescape(re.sub(r"<[^>]*>", "", page.decode())).encode()


def _scan(files: dict[str, bytes]) -> None:
    leaks.refuse(leaks.find(files, release.ROOT / "solutions"))
