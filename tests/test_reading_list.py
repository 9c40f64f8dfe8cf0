"""The reading list in `course_lib/__init__.py` agrees with the tree and with the lectures."""

import importlib
import re
from pathlib import Path

import nbformat
import pytest

import course_lib

ROOT = Path(__file__).parents[1]
LIBRARY = ROOT / "course_lib"
ALGORITHMS = ("comm", "cyclades", "decentralized", "problems", "rewrite", "topology")
LECTURES = sorted(ROOT.glob("notebooks/*.ipynb"))[1:]  # the tour links to the whole list
LISTED = {
    number: re.findall(r"(?m)^    (\S+\.py) {2,}\S", entries)
    for number, entries in re.findall(r"(?m)^Lecture (\d\d): .*\n((?:    .*\n)+)", course_lib.__doc__)
}


def test_the_list_holds_exactly_the_files_that_are_not_machinery():
    paths = (path.relative_to(LIBRARY) for name in ALGORITHMS for path in (LIBRARY / name).rglob("*.py"))
    lesson = {path.as_posix() for path in paths if not any(part.startswith("_") for part in path.parts)}
    assert {file for files in LISTED.values() for file in files} == lesson


def test_the_list_has_every_lecture_in_order():
    assert list(LISTED) == [path.name[:2] for path in LECTURES]


@pytest.mark.parametrize("path", LECTURES, ids=lambda path: path.stem)
def test_a_lecture_links_to_its_files_and_says_how_to_show_the_first(path):
    ending = nbformat.read(path, 4).cells[-1].source
    files = LISTED[path.name[:2]]
    modules = [file.removesuffix(".py").replace("/", ".") for file in files]
    assert re.findall(r"\[([\w.]+)\]\(\.\./course_lib/(\S+)\)", ending) == list(zip(modules, files))

    # Under `course lab DIR` the library is not beside the notebooks, and `??` is the way to the source.
    statement, name = re.search(r"`(from course_lib[^`]+)` and then `(\w+)\?\?`", ending).groups()
    namespace = {}
    exec(statement, namespace)
    assert namespace[name] is importlib.import_module(f"course_lib.{modules[0]}")
