"""Run each lecture once in the real JupyterLab, with its tasks solved, and work its widgets.

Each widget gets one real gesture, and then its kernel takes every control to both ends.
With COURSE_SCREENSHOTS=FOLDER it saves the whole page, and each widget after its gesture.
"""

import nbformat
import pytest
from in_lab import end_kernels, open_notebook, run_all, save, screenshot, screenshot_page, settle
from lectures import LECTURES, SWEEP, check_mpi_started, check_output, with_tasks_solved
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.slow]

CONTROLS = ".noUi-handle, select, input[type=checkbox], input[type=text]"
WIDGET = "application/vnd.jupyter.widget-view+json"


def open_and_run(page, lab, cells):
    open_notebook(page, lab, save(lab, cells))
    outputs = run_all(page)
    for output in outputs:
        check_output(output)
    # An explorer that failed to render would leave its still picture, and nothing to move.
    made = sum({WIDGET, "image/png"} <= set(output.get("data", {})) for output in outputs)
    expect(page.locator(".course-explorer:has(img)")).to_have_count(made, timeout=60_000)
    return outputs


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


def work(page, explorer, control):
    """Move `control` towards its ends until the picture changes."""
    image = explorer.locator("img")
    before = image.get_attribute("src")
    for move in moves(control):
        move()
        settle(page)
        for button in explorer.locator("button").all():
            button.click()
            settle(page)
        assert image.evaluate("image => image.decode().then(() => image.naturalWidth && image.alt)")
        if image.get_attribute("src") != before:
            return
    raise AssertionError("a control changes nothing")


@pytest.mark.mpi
@pytest.mark.parametrize("path", LECTURES, ids=lambda path: path.stem)
def test_the_lecture_runs_and_every_control_works(page, lab, path):
    check_mpi_started(open_and_run(page, lab, with_tasks_solved(nbformat.read(path, 4).cells)))
    screenshot_page(page, path.stem)
    settle(page, SWEEP)  # first, while every control is where the lecture put it
    explorers = page.locator(".course-explorer").all()
    assert explorers, "the lecture has no widgets"
    for number, explorer in enumerate(explorers, 1):
        explorer.scroll_into_view_if_needed()
        controls = explorer.locator(CONTROLS).all()
        assert controls or explorer.locator("button").count(), f"widget {number} shows no controls"
        assert all(control.is_visible() for control in controls)
        if controls and not explorer.locator("button").count():  # a button's work is slow, and was swept
            work(page, explorer, controls[0])
        screenshot(explorer, f"{path.stem}-widget{number}")
    end_kernels(page, lab)
    assert not lab["survivors"](), "a process outlived the kernel"


DRAW = """
from course_lib import viz as w
from course_lib.viz import figure

def draw(n=1, dead=None, **others):
    return figure.finish(figure.canvas(size=(5, 1)), f"{1 / n} {others}", "A title alone.")
"""


def test_every_kind_of_control_answers_a_gesture(page, lab):
    controls = (
        "n=w.slider('n', [1, 2, 4], 2), a=w.choice('a', 'xyz'), b=w.toggle('b'), c=w.text('c', '1', '2')"
    )
    open_and_run(page, lab, [DRAW, *(f"w.{kind}(draw, {controls})" for kind in ("explore", "on_demand"))])
    for explorer in page.locator(".course-explorer").all():
        assert len(found := explorer.locator(CONTROLS).all()) == 4
        for control in found:
            work(page, explorer, control)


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
        open_and_run(page, lab, [DRAW, code])
        explorer = page.locator(".course-explorer")
        work(page, explorer, explorer.locator(CONTROLS))
