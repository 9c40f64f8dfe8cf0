"""Every notebook runs in a fresh kernel with warnings as errors, and every control of its widgets works."""

import subprocess

import nbformat
import pytest
from lectures import (
    CHROMIUM,
    LECTURES,
    ROOT,
    STRICT,
    SWEEP,
    check_mpi_started,
    check_output,
    with_tasks_solved,
)
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat.v4 import new_code_cell, new_notebook

from course_lib.launch.lab import TOUR, jupyter_environment


@pytest.fixture
def execute(home, survivors, monkeypatch):
    """Run a notebook and its widgets, fail on what a student should not see, and return the outputs."""

    def run(notebook, sweep=True, grace=15):
        for name, value in jupyter_environment().items():
            monkeypatch.setenv(name, value)
        notebook.cells = [new_code_cell(STRICT), *notebook.cells, *[new_code_cell(SWEEP)] * sweep]
        folder = home / "a folder"
        folder.mkdir()
        NotebookClient(notebook, timeout=400, resources={"metadata": {"path": str(folder)}}).execute()
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        for output in outputs:
            check_output(output)
        assert not survivors(grace), "a process outlived the kernel"
        return outputs

    return run


def has_outputs(text):
    notebook = nbformat.reads(text, 4)
    nbformat.validate(notebook)
    return any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@pytest.mark.parametrize("path", LECTURES, ids=lambda path: path.stem)
def test_stored_without_outputs(path):
    text = path.read_text(encoding="utf-8")
    if has_outputs(text) and (ROOT / ".git").exists():
        # The lab saves outputs as one works. What counts is the version that git holds.
        staged = subprocess.run(["git", "show", f":notebooks/{path.name}"], cwd=ROOT, capture_output=True)
        text = staged.stdout.decode() or text
    assert not has_outputs(text), "clear the outputs: Edit > Clear Outputs of All Cells"


if not CHROMIUM:  # otherwise tests/browser does all of this in JupyterLab

    @pytest.mark.slow
    @pytest.mark.mpi
    @pytest.mark.parametrize("path", LECTURES, ids=lambda path: path.stem)
    def test_runs_and_every_control_works(path, execute):
        notebook = nbformat.read(path, 4)
        notebook.cells = list(with_tasks_solved(notebook.cells))
        check_mpi_started(execute(notebook))


@pytest.mark.slow
@pytest.mark.parametrize(
    "path",
    sorted([*ROOT.glob("exercises/*.ipynb"), *ROOT.glob("solutions/*.ipynb")]),
    ids=lambda p: f"{p.parent.name}-{p.stem}",
)
def test_homework_runs_to_the_end(path, execute):
    texts = [each.get("data", {}).get("text/plain", "") for each in execute(nbformat.read(path, 4))]
    verdicts = {text.partition(".")[0] for text in texts if text.startswith(("✓", "✗", "○"))}
    assert verdicts == {"○ Not attempted" if path.parent.name == "exercises" else "✓ Correct"}


@pytest.mark.slow
def test_tour_without_mpi_runs_and_says_what_is_wrong(execute, monkeypatch):
    monkeypatch.setenv("MPI4PY_LIBMPI", "/missing/libmpi.so")
    outputs = execute(nbformat.read(ROOT / TOUR, 4), sweep=False)
    printed = "".join(output.get("text", "") for output in outputs)
    assert "MPI" in printed and "course doctor" in printed
    assert sum("application/vnd.jupyter.widget-view+json" in each.get("data", {}) for each in outputs) >= 4


WIDGET = """
from course_lib import viz
from course_lib.viz import figure

def draw(n=1, dead=None):
    return figure.finish(figure.canvas(size=(2, 1)), f"{1 / n}", "A title alone.")

def work(n):
    return [draw(n) for _ in viz.progress(range(1))][0]
"""
FAULTS = {
    "slider callback": ("viz.explore(draw, n=viz.slider('n', [1, 0]))", "ZeroDivisionError"),
    "button callback": ("viz.on_demand(work, n=viz.slider('n', [1, 0]))", "ZeroDivisionError"),
    "no progress": ("viz.on_demand(draw)", "shows no progress"),
    "dead control": ("viz.explore(draw, dead=viz.toggle('dead'))", "does not change the picture"),
    "warning": ("import warnings; warnings.warn('old', DeprecationWarning)", "DeprecationWarning"),
    "stderr": ("import sys; print('oh', file=sys.stderr)", "output on stderr"),
    "no alt text": ("figure.canvas().figure", "no alt text"),
    "orphan": (
        "import subprocess; subprocess.run('sleep 60 >/dev/null 2>&1 &', shell=True, start_new_session=True)",
        "outlived the kernel",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_notebook_fails(fault, execute):
    code, complaint = FAULTS[fault]
    with pytest.raises((AssertionError, CellExecutionError), match=complaint):
        execute(new_notebook(cells=[new_code_cell(WIDGET), new_code_cell(code)]), grace=0)
