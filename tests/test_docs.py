"""What the manual and the lectures point to exists: links, anchors, paths and the library's names."""

import pkgutil
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PATTERNS = ("README.md", "docs/**/*.md", "notebooks/measurements/*.md", "notebooks/*.ipynb")
PAGES = sorted(path for pattern in PATTERNS for path in ROOT.glob(pattern))
PAGES = [path for path in PAGES if ".ipynb_checkpoints" not in path.parts]
CHANGELOG = ROOT / "CHANGELOG.md"  # its upgrade steps may name what is gone, so only its links are checked
PACKAGES = "cyclades|decentralized|homework|problems|rewrite|tasks|topology|viz"  # `comm.` is a communicator
TO_BE_WRITTEN = re.compile(r"NAME|NN|quiz1")  # by the reader, in a worked example


def every(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda path: path.relative_to(ROOT).as_posix())


def prose(page):
    if page.suffix != ".ipynb":
        return page.read_text("utf-8")
    return "\n\n".join(cell.source for cell in nbformat.read(page, 4).cells if cell.cell_type == "markdown")


def blocks(page):
    return MarkdownIt().enable("table").parse(prose(page))


def spans(page):
    return [span for block in blocks(page) for span in block.children or ()]


def anchors(page):
    """A heading's anchor, as GitHub and the site make it."""
    parsed = blocks(page)
    titles = [text.content for tag, text in zip(parsed, parsed[1:]) if tag.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    for address in filter(None, (span.attrGet("href") or span.attrGet("src") for span in spans(page))):
        link = urlsplit(address)
        target = page.parent / unquote(link.path) if link.path else page
        if link.scheme:
            continue
        if not target.exists() or (link.fragment and unquote(link.fragment) not in anchors(target)):
            yield address


def missing_paths(page):
    tops = rf"course_lib|course_staff|docs|exercises|notebooks|solutions|tests|comm|{PACKAGES}"
    code = "\n".join(t.content for t in blocks(page) + spans(page) if t.type in ("fence", "code_inline"))
    for path in re.findall(rf"(?<![\w/.-])(?:{tops})/[\w/.*-]*", code):
        found = any(any(base.glob(path.rstrip("./"))) for base in (ROOT, ROOT / "course_lib"))
        if not found and not TO_BE_WRITTEN.search(path):
            yield path


def names(page):
    """Dotted names, imported names, and the first column of a table that is headed "In `module`"."""
    text = prose(page)
    yield from re.findall(r"\bcourse_(?:lib|staff)(?:\.\w+)+", text)
    yield from (f"course_lib.{name}" for name in re.findall(rf"`((?:{PACKAGES})(?:\.\w+)+)", text))
    for module, imported in re.findall(r"from (course_lib[\w.]*) import (\w+(?:, \w+)*)", text):
        yield from (f"{module}.{name}" for name in imported.split(", "))
    table = rf"\| (?:In|Module in) `(course_lib[\w.]*|(?:{PACKAGES})[\w.]*)`.*\n((?:\|.*\n)+)"
    for module, rows in re.findall(table, text):
        first_column = " ".join(row.split("|")[1] for row in rows.splitlines())
        for name in re.findall(r"`(\w+)[^`]*`", first_column):
            yield f"{module if module.startswith('course_lib') else f'course_lib.{module}'}.{name}"


def missing_names(page):
    for name in names(page):
        try:
            pkgutil.resolve_name(name)
        except (ImportError, AttributeError):
            if not TO_BE_WRITTEN.search(name):
                yield name


@every([*PAGES, CHANGELOG])
def test_links_and_anchors_resolve(page):
    assert list(broken_links(page)) == []


@every(PAGES)
def test_paths_and_names_exist(page):
    assert [*missing_paths(page), *missing_names(page)] == []


def test_the_readme_lists_every_page():
    linked = {ROOT / span.attrGet("href") for span in spans(ROOT / "README.md") if span.type == "link_open"}
    assert {page for page in PAGES if page.is_relative_to(ROOT / "docs")} <= linked


def test_each_kind_of_fault_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The term's `seed`\n\n[a](#the-terms-seed) [b](page.md#gone) ![c](gone.png) [d](https://a.example)\n"
        "`course_lib/cli.py`, `viz/gone.py`, `topology.ring(p)`, `topology.gone`, `course_lib.lost`\n\n"
        "| In `course_lib.topology` | Gives |\n|---|---|\n| `star(p)`, `moon(p)` | `p` |\n\n"
        "```python\nfrom course_lib.comm import simulate, pretend\n```\n"
    )
    assert list(broken_links(page)) == ["page.md#gone", "gone.png"]
    assert list(missing_paths(page)) == ["viz/gone.py"]
    missing = {name.removeprefix("course_lib.") for name in missing_names(page)}
    assert missing == {"lost", "topology.gone", "topology.moon", "comm.pretend"}
