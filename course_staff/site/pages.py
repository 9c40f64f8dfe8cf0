"""What changes when a lecture becomes a page: solutions go, and widgets become stills."""

import base64
import hashlib
import html
import itertools
import re
from collections.abc import Collection, Iterator

from nbformat import NotebookNode
from nbformat.v4 import new_output

_WIDGET = "application/vnd.jupyter.widget-view+json"
_FOLD = re.compile(r"<details\b.*?(?:</details>|\Z)", re.DOTALL | re.IGNORECASE)
_SOLUTION = re.compile(r"<summary>[^<]*solution", re.IGNORECASE)
_PARTS = {
    "Lectures": r"notebooks/\d",
    "Homework": "exercises/",
    "For students": "docs/student/",
    "Reference": r"docs/reference/|notebooks/\D",
    "API": "api/",
}
_WELCOME = """\
# Parallel and decentralized machine learning

What does it cost to make many workers act as one, and how little of that cost can we get away with?

These pages are the course's notebooks, already run. Each widget is a still here, and measured times are
those of the computer that built the site. To move the controls and to have your answers checked, open the
notebooks in JupyterLab.
"""


def remove_solutions(notebook: NotebookNode) -> None:
    """Drop each task's folded solution and its "not attempted". The answers to predictions stay."""
    after_task = False
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            for fold in _FOLD.findall(cell.source):
                if _SOLUTION.search(fold) or (after_task and "```" in fold):
                    cell.source = cell.source.replace(fold, "").strip()
        if after_task := "task" in cell.metadata.get("tags", []):
            cell.outputs = []
    notebook.cells = [cell for cell in notebook.cells if cell.source.strip()]


def take_stills(notebook: NotebookNode, name: str) -> dict[str, bytes]:
    """Replace each picture and widget by a captioned image, and return the images' files."""
    files = {}
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        kept = []
        for output in _without_progress(cell.outputs):
            data = output.get("data", {})
            if "image/png" in data:
                png = base64.b64decode(data["image/png"])
                file = f"stills/{hashlib.sha256(png).hexdigest()[:16]}.png"
                files[file] = png
                figure = _figure(file, output.metadata.get("image/png", {}), _WIDGET in data)
                kept.append(new_output("display_data", {"text/html": figure}))
            elif _WIDGET in data and output.output_type == "execute_result":
                raise ValueError(
                    f"A widget in {name} leaves no still; make it with viz.explore or viz.on_demand."
                )
            elif _WIDGET not in data:  # any other widget shows progress
                kept.append(output)
        cell.outputs = kept
    return files


def _without_progress(outputs: list[NotebookNode]) -> Iterator[NotebookNode]:
    """Join what was printed, and drop stderr and the lines that a progress bar wrote over."""
    shown = (output for output in outputs if output.get("name") != "stderr")
    for printed, group in itertools.groupby(shown, lambda output: output.output_type == "stream"):
        if not printed:
            yield from group
        elif text := re.sub(r"(?m)^.*\r(?!\n).*\n?", "", "".join(output.text for output in group)):
            yield new_output("stream", name="stdout", text=text)


def _figure(file: str, about: dict[str, str], is_widget: bool) -> str:
    image = f'<img src="../{file}" alt="{html.escape(about.get("alt", ""))}">'
    settings = f", at {about['caption']}" if about.get("caption") else ""
    caption = html.escape(f"A still of the notebook's widget{settings}.")
    return f'<figure class="still">{image}{f"<figcaption>{caption}</figcaption>" * is_widget}</figure>'


def link_slides(notebook: NotebookNode, stem: str) -> None:
    """Put a link to the lecture's slides under its title."""
    link = f'<p class="slides-link"><a href="../slides/{stem}.html">Slides</a></p>'
    first = notebook.cells[0]
    first.source = re.sub(r"(?m)^# .*", lambda title: f"{title[0]}\n\n{link}\n", first.source, count=1)


def front_page(names: Collection[str]) -> str:
    """The welcome, and the table of contents of the pages in `names`."""
    parts = [_WELCOME]
    for caption, start in _PARTS.items():
        if entries := "\n".join(sorted(name for name in names if re.match(start, name))):
            parts.append(f"```{{toctree}}\n:caption: {caption}\n:maxdepth: 1\n\n{entries}\n```\n")
    return "\n".join(parts)
