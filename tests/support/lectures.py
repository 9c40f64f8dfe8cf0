"""What is required of a running notebook, in a bare kernel or in JupyterLab."""

import ast
import os
import re
import shutil
from pathlib import Path

from nbformat.v4 import new_code_cell

ROOT = Path(__file__).parents[2]
LECTURES = sorted(ROOT.glob("notebooks/*.ipynb"))
STRICT = "__import__('warnings').simplefilter('error')"
SWEEP = f"__import__('runpy').run_path({str(Path(__file__).with_name('sweep_controls.py'))!r})['sweep']()"
_BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
_BROWSERS += ["/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"]
_BROWSERS = [os.environ["COURSE_CHROMIUM"]] if os.getenv("COURSE_CHROMIUM") else _BROWSERS
CHROMIUM = next(filter(None, map(shutil.which, _BROWSERS)), None)


def check_mpi_started(outputs):
    """A lecture prints this advice and goes on when MPI cannot start. In a test it must start."""
    assert not any("course doctor" in output.get("text", "") for output in outputs)


def check_output(output):
    assert output.output_type != "error", f"error output: {output.evalue}"
    assert output.get("name") != "stderr", f"output on stderr: {output.text}"
    assert not re.search(r"\wWarning: ", output.get("text", "")), f"a warning was printed: {output.text}"
    data = output.get("data", {})
    tags = re.findall(r"<img\b[^>]*>", data.get("text/html", ""))
    assert all(re.search(r'alt="\s*[^"\s]', tag) for tag in tags), "an image has no alt text"
    for kind in data:
        if kind.startswith("image/") and not tags:
            assert output.metadata.get(kind, {}).get("alt", "").strip(), "an image has no alt text"


def with_tasks_solved(cells):
    """Each task must say "not attempted" as it stands, and "correct" for the solution folded below it."""
    for cell, following in zip(cells, [*cells[1:], None]):
        yield cell
        if "task" in cell.metadata.get("tags", []):
            check = ast.unparse(ast.parse(cell.source).body[-1])
            solution = re.search(r"```python\n(.*?)```", following.source, re.DOTALL)[1]
            verdict = "_said = {}\nassert _said.verdict == {!r}, _said"
            yield new_code_cell(verdict.format(check, "not attempted"))
            yield new_code_cell(solution + verdict.format(check, "correct"))
            yield new_code_cell(cell.source)  # the rest of the lecture must not need the solution
