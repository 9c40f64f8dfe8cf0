"""Driving a notebook in the real JupyterLab. Nothing here sleeps: it waits until the kernel has answered."""

import os
import uuid
from pathlib import Path

import nbformat
from lectures import STRICT
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

ERRORS = (
    ".course-error, .jp-OutputArea [data-mime-type='application/vnd.jupyter.stderr'], "
    ".jp-OutputArea [data-mime-type='application/vnd.jupyter.error'], "
    ".jupyter-widgets-error-widget, mjx-merror"
)
PANEL = "window.jupyterapp?.shell.currentWidget"
# The kernel answers in order. A widget may hold back one message until the last is answered, hence two trips.
ASK_KERNEL = f"""async code => {{
    const kernel = {PANEL}.sessionContext.session.kernel;
    let reply;
    for (const each of ['', code]) {{
        await new Promise(requestAnimationFrame);
        reply = await kernel.requestExecute({{code: each, silent: true}}).done;
    }}
    await new Promise(requestAnimationFrame);
    return reply.content;
}}"""


def settle(page, code=""):
    """Wait until the kernel has dealt with everything sent so far and then with `code`; allow no error."""
    reply = page.evaluate(ASK_KERNEL, code)
    errors = page.locator(ERRORS).all_inner_texts()
    assert not errors, f"error output: {errors}"
    assert reply["status"] == "ok", reply


def save(lab, cells):
    """Write a notebook of these cells, or lines of code, with warnings as errors. Return its name."""
    name = f"notebooks/{uuid.uuid4().hex}.ipynb"
    notebook = new_notebook(cells=[new_code_cell(c) if isinstance(c, str) else c for c in (STRICT, *cells)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, Path(lab["root_dir"], name))
    return name


def open_notebook(page, lab, name):
    page.goto(f"{lab['url']}lab/workspaces/{uuid.uuid4().hex}/tree/{name}?token={lab['token']}")
    page.wait_for_function(f"() => {PANEL}?.sessionContext?.session?.kernel?.status === 'idle'")
    page.locator("#jupyterlab-splash").wait_for(state="detached")


def run_all(page):
    """Run every cell, allow no error, and return the outputs."""
    page.evaluate("async () => { await jupyterapp.commands.execute('notebook:run-all-cells') }")
    settle(page)
    cells = nbformat.from_dict(page.evaluate(f"() => {PANEL}.model.toJSON().cells"))
    code = [cell for cell in cells if cell.cell_type == "code" and cell.source]
    assert all(cell.execution_count for cell in code), "a cell did not run"
    return [output for cell in code for output in cell.outputs]


def end_kernels(page, lab):
    headers = {"Authorization": f"token {lab['token']}"}
    for session in page.request.get(f"{lab['url']}api/sessions", headers=headers).json():
        page.request.delete(f"{lab['url']}api/sessions/{session['id']}", headers=headers)


def screenshot(target, name):
    if folder := os.getenv("COURSE_SCREENSHOTS"):
        target.screenshot(path=Path(folder, f"{name}.png"))


def screenshot_page(page, name):
    """JupyterLab scrolls inside the window, so save the notebook one screenful at a time."""
    if os.getenv("COURSE_SCREENSHOTS"):
        scroller = page.locator(".jp-Notebook .jp-WindowedPanel-outer")
        height, step = scroller.evaluate("element => [element.scrollHeight, element.clientHeight - 60]")
        for number, top in enumerate(range(0, height - 60, step)):
            scroller.evaluate("(element, top) => { element.scrollTop = top }", top)
            screenshot(page, f"{name}-page{number:02}")


def run_cell(page, index):
    """Run one cell again. Cell 0 is the one that `save` adds."""
    page.evaluate(
        f"i => {{ const book = {PANEL}.content; book.deselectAll(); book.activeCellIndex = i }}", index
    )
    page.evaluate("async () => { await jupyterapp.commands.execute('notebook:run-cell') }")
    settle(page)


def restart_kernel(page):
    page.evaluate(f"async () => {{ await {PANEL}.sessionContext.restartKernel() }}")
    page.wait_for_function(f"() => {PANEL}.sessionContext.session.kernel.status === 'idle'")


def reopen(page, lab, name):
    """Save the notebook, end its kernel, and open it again in a fresh page."""
    page.evaluate(f"async () => {{ await {PANEL}.context.save() }}")
    page.goto("about:blank")
    end_kernels(page, lab)
    open_notebook(page, lab, name)


def answered(board):
    """Wait until a board has drawn the outcome of every gesture so far."""
    expect(board).to_have_attribute("aria-busy", "false", timeout=60_000)
    assert not board.locator(".course-error").count(), board.locator(".course-error").inner_text()
