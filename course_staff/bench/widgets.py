"""From a gesture to the new picture, in the browser: each board against an empty Matplotlib figure."""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import nbformat
from playwright.sync_api import Locator, Page, sync_playwright

from course_lib._processes import kill_tree
from course_staff.bench.figures import Figure

TURNS = 15
_SET_UP = """
import ipywidgets
import matplotlib.pyplot as plt
from course_lib.comm import collectives
from course_lib.viz.boards import *
from course_lib.viz.comm.following import follow

def empty(n):
    plt.subplots(figsize=(9, 4))
    plt.show()

ipywidgets.interactive(empty, n=ipywidgets.IntSlider(max=1000))
"""
# Each board at its largest in the lectures, and what is done to it in turn: a click, or a drag to an element.
_BOARDS = {
    'ConflictBoard("ab bc cd de ef fgh hi ij a bcd g j", batch_size=6)': [("u0", "p5")],
    'TopologyBoard("Renater2006")': [("n0", "n9")],
    'RunPlayer(follow(collectives.allreduce_ring, "allreduce", 8))': [("step", ""), ("back", "")],
    "SurrogateBoard()": [("best1", ""), ("example", "")],
    'ExpressionBoard("sum(x**2)", "x=[1, 2, 3]", view="gradient")': [("next", ""), ("back", "")],
}
_PANEL = "window.jupyterapp?.shell.currentWidget"
# From the release of the pointer or the press of a key, to the first frame after the output has its answer.
_WATCH = """output => {
    let start, shown = output.querySelector('img');
    const options = {capture: true, once: true};
    const isBoard = output.querySelector('.course-board');
    window.addEventListener(isBoard ? 'pointerup' : 'keydown', event => { start = event.timeStamp }, options);
    window.elapsed = new Promise(resolve => {
        const watcher = new MutationObserver(() => {
            const ready = isBoard ? !output.querySelector('[aria-busy=true]')
                : ![null, shown].includes(output.querySelector('img'));
            if (!start || !ready) return;
            watcher.disconnect();
            requestAnimationFrame(() => resolve(performance.now() - start));
        });
        watcher.observe(output, {subtree: true, childList: true, attributes: true, characterData: true});
        setTimeout(() => resolve(null), 30000);
    });
}"""


def figures() -> Iterator[Figure]:
    if not (chromium := shutil.which(os.getenv("COURSE_CHROMIUM") or "chromium")):
        raise ValueError(
            "This benchmark needs a browser: install Chromium, or set COURSE_CHROMIUM to its path."
        )
    with _lab([_SET_UP, *_BOARDS]) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(address)
        page.wait_for_function(
            f"{_PANEL}?.sessionContext?.session?.kernel?.status === 'idle'", timeout=120_000
        )
        page.evaluate("async () => { await jupyterapp.commands.execute('notebook:run-all-cells') }")
        empty, *outputs = page.locator(".jp-Cell-outputArea").all()
        for output, (code, gestures) in zip(outputs, _BOARDS.items()):
            turns = [
                (_gesture(page, output, *gestures[k % len(gestures)]), _slide(page, empty))
                for k in range(TURNS)
            ]
            name, (ours, theirs) = code.partition("(")[0], map(statistics.median, zip(*turns))
            ratio = statistics.median(board / figure for board, figure in turns)
            yield Figure(
                f"{name}: gesture to picture over an empty figure ({ours:.0f} and {theirs:.0f} ms)",
                ratio,
                1 / 3,
            )


def _gesture(page: Page, output: Locator, first: str, second: str) -> float:
    output.locator(f"[data-id={first}]").hover(force=True)
    page.mouse.down()
    if second:
        output.locator(f"[data-id={second}]").hover(force=True)
    _watch(page, output)
    page.mouse.up()
    return _elapsed(page)


def _slide(page: Page, output: Locator) -> float:
    output.locator(".noUi-handle").focus()
    _watch(page, output)
    page.keyboard.press("ArrowRight")
    return _elapsed(page)


def _watch(page: Page, output: Locator) -> None:
    page.wait_for_timeout(600)  # for the page to come to rest, so that neither side pays for the other
    output.evaluate(_WATCH)


def _elapsed(page: Page) -> float:
    if (milliseconds := page.evaluate("window.elapsed")) is None:
        raise ValueError("A gesture drew no new picture in 30 seconds.")
    return milliseconds


@contextlib.contextmanager
def _lab(cells: list[str]) -> Iterator[str]:
    """The address of a notebook of these cells, in a `course lab` of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        folders = {name: str(Path(scratch, name)) for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR")}
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, Path(scratch, "boards.ipynb"))
        command = [sys.executable, "-m", "course_lib", "lab", scratch, "--no-browser", "--port", "0"]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            [*command, "--expose-app-in-browser"],
            env=os.environ | folders,
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
        ) as server:
            try:
                record, deadline = (
                    Path(folders["JUPYTER_RUNTIME_DIR"], f"jpserver-{server.pid}.json"),
                    time.monotonic() + 120,
                )
                while not (record.exists() and record.read_bytes().endswith(b"}")):
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise ValueError("JupyterLab did not start; run `course doctor`.")
                    time.sleep(0.1)
                found = json.loads(record.read_bytes())
                yield f"{found['url']}lab/tree/boards.ipynb?token={found['token']}"
            finally:
                kill_tree(server.pid)
