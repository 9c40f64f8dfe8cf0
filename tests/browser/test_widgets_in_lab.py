"""Run each lecture once in the real JupyterLab, with its tasks solved, and work its widgets.

Its kernel uses every control of every explorer and board, and then each explorer gets a real gesture.
With COURSE_SCREENSHOTS=FOLDER it saves the whole page, and each widget after its gesture.
"""

import nbformat
import pytest
from in_lab import end_kernels, open_notebook, reopen, run_all, save, screenshot, screenshot_page, settle
from lectures import LECTURES, SWEEP, check_mpi_started, check_output, with_tasks_solved
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.slow]

CONTROLS = ".noUi-handle, select, input[type=checkbox], input[type=text]"
RUN = "button.widget-button:not(.course-play)"
STILL = '<figure class="course-still'


def open_and_run(page, lab, cells):
    """Run a new notebook of these cells, require every widget to render, and return its name and outputs."""
    open_notebook(page, lab, name := save(lab, cells))
    outputs = run_all(page)
    for output in outputs:
        check_output(output)
    # A widget that failed to render would leave its still, and nothing to move.
    made = sum(STILL in output.get("data", {}).get("text/html", "") for output in outputs)
    alive = page.locator(".course-explorer:has(img):visible, div.course-board:has(svg, canvas):visible")
    expect(alive).to_have_count(made, timeout=60_000)
    expect(page.locator(".course-still:visible")).to_have_count(0)
    return name, outputs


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
        for button in explorer.locator(RUN).all():
            button.click()
            settle(page)
        assert image.evaluate("image => image.decode().then(() => image.naturalWidth && image.alt)")
        if image.get_attribute("src") != before:
            return
    raise AssertionError("a control changes nothing")


@pytest.mark.mpi
@pytest.mark.parametrize("path", LECTURES, ids=lambda path: path.stem)
def test_the_lecture_runs_and_every_control_works(page, lab, path):
    _, outputs = open_and_run(page, lab, with_tasks_solved(nbformat.read(path, 4).cells))
    check_mpi_started(outputs)
    screenshot_page(page, path.stem)
    settle(page, SWEEP)  # first, while every control is where the lecture put it
    explorers, boards = (page.locator(each).all() for each in (".course-explorer", "div.course-board"))
    assert explorers or boards, "the lecture has no widgets"
    for number, board in enumerate(boards, 1):
        screenshot(board, f"{path.stem}-board{number}")
    for number, explorer in enumerate(explorers, 1):
        explorer.scroll_into_view_if_needed()
        controls = explorer.locator(CONTROLS).all()
        assert controls or explorer.locator(RUN).count(), f"widget {number} shows no controls"
        assert all(control.is_visible() for control in controls)
        if controls and not explorer.locator(RUN).count():  # a button's work is slow, and was swept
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


STEPS = """
import time
from course_lib.viz._toolkit import widgets
widgets.CHEAP = 60  # on any machine
drawn = []

def steps(last, k):
    drawn.append(k)
    time.sleep(2 if (last, k) == ("3", 1) else 0.05)  # Play misses two beats
    return draw(k=k)

w.explore(
    steps,
    last=w.text("last", "200", "5"),
    k=w.slider("k", lambda last: range(int(last) + 1), play=True),
)
"""


def test_an_explorer_follows_plays_names_a_mistake_and_leaves_a_still(page, lab):
    name, _ = open_and_run(page, lab, [DRAW, STEPS])
    explorer, still = page.locator(".course-explorer"), page.locator(".course-still")
    handle, box, play = (explorer.locator(each) for each in (".noUi-handle", "input", ".course-play"))

    def shows(k):
        expect(explorer.locator("img")).to_have_attribute(
            "alt", f"1.0 {{'k': {k}}}. A title alone.", timeout=30_000
        )
        expect(explorer.locator(".widget-readout")).to_have_text(str(k))

    def enter(text):
        box.fill(text)
        box.press("Enter")

    handle.hover()
    page.mouse.down()
    page.mouse.move(1390, handle.bounding_box()["y"], steps=20)
    shows(200)  # with the handle still held
    page.mouse.up()
    settle(page, "assert drawn == sorted(set(drawn)) and len(drawn) > 2, drawn; drawn.clear()")

    for last in (0, 3):
        enter(str(last))
        shows(0)
        expect(handle).to_have_attribute("aria-valuemax", f"{last}.0")
    play.click()
    shows(3)
    expect(play).to_have_text("Play")
    settle(page, "assert drawn == [0, 0, 1, 2, 3], drawn")

    enter("three")
    expect(explorer.locator(".course-error")).to_contain_text("'three'")
    expect(explorer.locator("[style*=opacity] img")).to_be_visible()
    screenshot(page, "explorer-mistake")
    enter("2")
    shows(2)
    settle(page)

    reopen(page, lab, name)
    expect(still).to_contain_text("To wake it", timeout=30_000)
    expect(still).to_contain_text("last: 2; k: 2")
    expect(still.locator("img")).to_be_visible()
    expect(page.get_by_text("Error displaying widget")).to_be_hidden()
    screenshot(page, "explorer-asleep")
    run_all(page)
    shows(0)
    expect(still).to_be_hidden()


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
