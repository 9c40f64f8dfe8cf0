"""Open each notebook in the real JupyterLab, run it, and work every control as a student would.

With COURSE_SCREENSHOTS=FOLDER it saves the whole page, and each widget at both ends of each control.
Nothing here sleeps: after each move it waits until the kernel has answered.
"""

import os
import uuid
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.slow]

ROOT = Path(__file__).parents[2]
REMEMBER = f"_restore = __import__('runpy').run_path({str(ROOT / 'tests/sweep_controls.py')!r})['remember']()"
CONTROLS = ".noUi-handle, select, input[type=checkbox], input[type=text]"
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


def open_and_run(page, lab, name):
    page.goto(f"{lab['url']}lab/workspaces/{uuid.uuid4().hex}/tree/{name}?token={lab['token']}")
    page.wait_for_function(f"() => {PANEL}?.sessionContext?.session?.kernel?.status === 'idle'")
    page.locator("#jupyterlab-splash").wait_for(state="detached")
    page.evaluate("async () => { await jupyterapp.commands.execute('notebook:run-all-cells') }")
    settle(page, REMEMBER)
    cells = page.evaluate(f"() => {PANEL}.model.toJSON().cells")
    code = [cell for cell in cells if cell["cell_type"] == "code" and cell["source"]]
    assert all(cell["execution_count"] for cell in code), "a cell did not run"
    models = [
        output["data"]["application/vnd.jupyter.widget-view+json"]
        for cell in code
        for output in cell["outputs"]
        if {"application/vnd.jupyter.widget-view+json", "image/png"} <= set(output.get("data", {}))
    ]
    # An explorer that failed to render would leave its still picture, and nothing to move.
    expect(page.locator(".course-explorer:has(img)")).to_have_count(len(models), timeout=60_000)


def moves(control):
    """Two actions that take a control to its two ends."""
    kind = control.evaluate("element => element.type")
    if kind == "select-one":
        last = control.locator("option").count() - 1
        return [lambda: control.select_option(index=0), lambda: control.select_option(index=last)]
    if kind == "checkbox":
        return [control.uncheck, control.check]
    if kind == "text":
        texts = (control.input_value(), control.get_attribute("placeholder"))
        return [lambda text=text: (control.fill(text), control.press("Enter")) for text in texts]
    return [lambda: control.press("Home"), lambda: control.press("End")]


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


def work_controls(page, name):
    """Move every control to both ends, with the others where they started. Return how many there were."""
    count = 0
    for number, explorer in enumerate(page.locator(".course-explorer").all(), 1):
        explorer.scroll_into_view_if_needed()
        buttons, controls = explorer.locator("button").all(), explorer.locator(CONTROLS).all()
        assert buttons or controls, f"widget {number} shows no controls"
        for button in [] if controls else buttons:
            button.click()
            settle(page)
        for index, control in enumerate(controls, 1):
            pictures = set()
            for end, move in zip(("low", "high"), moves(control)):
                move()
                settle(page)
                for button in buttons:
                    button.click()
                    settle(page)
                image = explorer.locator("img")
                assert image.evaluate("image => image.decode().then(() => image.naturalWidth && image.alt)")
                pictures.add(hash(image.get_attribute("src")))
                screenshot(explorer, f"{name}-widget{number}-control{index}-{end}")
            assert len(pictures) == 2, f"control {index} of widget {number} changes nothing"
            settle(page, "_restore()")
            count += 1
    return count


@pytest.mark.mpi
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_every_control_changes_its_picture(page, lab, path):
    open_and_run(page, lab, f"notebooks/{path.name}")
    screenshot_page(page, path.stem)
    assert work_controls(page, path.stem), "the notebook has no controls"


DRAW = """
from course_lib.viz import figure
from course_lib.viz._toolkit import widgets as w

def draw(n=1, dead=None, **others):
    return figure.finish(figure.canvas(size=(5, 1)), f"{1 / n} {others}", "A title alone.")
"""


def open_sample(page, lab, *cells):
    name = f"{uuid.uuid4().hex}.ipynb"
    notebook = new_notebook(cells=[new_code_cell(code) for code in (DRAW, *cells)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, Path(lab["root_dir"], name))
    open_and_run(page, lab, name)


def test_every_kind_of_control_is_worked(page, lab):
    controls = (
        "n=w.slider('n', [1, 2, 4], 2), a=w.choice('a', 'xyz'), b=w.toggle('b'), c=w.text('c', '1', '2')"
    )
    cell = "w.{}(draw, {})"
    open_sample(page, lab, cell.format("explore", controls), cell.format("on_demand", controls))
    screenshot_page(page, "sample")
    assert work_controls(page, "sample") == 8


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("w.explore(draw, n=w.slider('n', [1, 0]))", "ZeroDivisionError"),
        ("w.explore(draw, dead=w.toggle('dead'))", "changes nothing"),
        ("raise KeyError('in a cell')", "in a cell"),
    ],
    ids=["callback", "dead control", "cell"],
)
def test_a_faulty_notebook_fails(page, lab, code, complaint):
    with pytest.raises(AssertionError, match=complaint):
        open_sample(page, lab, code)
        work_controls(page, "faulty")
