"""A lecture's outputs without a kernel: a widget becomes a still, and a RunPlayer goes on playing."""

import base64
import hashlib
import html
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path

from bs4 import BeautifulSoup
from nbformat import NotebookNode
from nbformat.v4 import new_output

from course_lib.viz._toolkit.still import WIDGET
from course_lib.viz.boards.player import CSS, MODULE

_PLAYER = (
    '<div class="player" data-prevent-swipe>{still}<script type="application/json">{state}</script>'
    '<script defer src="../_static/player.js"></script></div>'
)


def take_stills(notebook: NotebookNode, name: str) -> dict[str, bytes]:
    """Replace each picture and widget by HTML, and return the files that it loads."""
    files: dict[str, bytes] = {}
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        kept = []
        for output in _without_progress(cell.outputs):
            data = output.get("data", {})
            if WIDGET not in data:
                figure = _still(output, files)
                kept.append(new_output("display_data", {"text/html": figure}) if figure else output)
            elif "course_player" in output.metadata:  # its still is the output before
                state = json.dumps(output.metadata.course_player).replace("<", r"\u003c")
                kept[-1].data["text/html"] = _PLAYER.format(still=kept[-1].data["text/html"], state=state)
                files["_static/player.js"] = _player_script()
            elif output.output_type == "execute_result":  # any other has left a still, or shows progress
                raise ValueError(
                    f"A widget in {name} leaves no still; make it with viz.explore or viz.on_demand."
                )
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


def _still(output: NotebookNode, files: dict[str, bytes]) -> str:
    """The output's picture as a figure, if it has one. Its image is added to `files`."""
    data, caption = output.get("data", {}), ""
    still = BeautifulSoup(data.get("text/html", ""), "html.parser").select_one("figure.course-still")
    if still and still.img and still.span:
        kind, _, encoded = str(still.img["src"]).partition(";base64,")
        suffix, alt = "svg" if "svg" in kind else "png", str(still.img["alt"])
        caption = f"A still of the notebook's widget. {still.span.text}".strip()
        caption = f"<figcaption>{html.escape(caption)}</figcaption>"
    elif "image/png" in data:
        suffix, encoded, alt = "png", data["image/png"], output.metadata.get("image/png", {}).get("alt", "")
    else:
        return ""
    image = base64.b64decode(encoded)
    file = f"stills/{hashlib.sha256(image).hexdigest()[:16]}.{suffix}"
    files[file] = image
    return f'<figure class="still"><img src="../{file}" alt="{html.escape(alt)}">{caption}</figure>'


def _player_script() -> bytes:
    """RunPlayer as a classic script, because a page opened from `file://` may not load a module."""
    module = re.sub(r"(?m)^export (default .*)?", "", MODULE)
    start = Path(__file__).with_name("player.js").read_text("utf-8")
    styles = f"const styles = {json.dumps(CSS)};"
    return "\n".join(['"use strict";', "{", module, "{", styles, start, "}}"]).encode()  # no global names
