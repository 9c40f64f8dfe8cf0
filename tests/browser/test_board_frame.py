"""What every board gets from its frame, tried with real gestures on a board of dots."""

import pytest
from in_lab import (
    PANEL,
    answered,
    open_notebook,
    reopen,
    restart_kernel,
    run_all,
    run_cell,
    save,
    screenshot,
    settle,
)
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.slow]

DOTS = """
from course_lib.viz.boards._frame.board import Board
from course_lib.viz.boards._frame.markup import button, tag

class Dots(Board):
    ticks = 0

    def controls(self):
        return button("play", "Play")

    def picture(self):
        return [
            tag("circle", cx=x, cy=y, r=15, data_id=i, data_drag="move", data_lights="0")
            for i, (x, y) in enumerate(self.drawing)
        ]

    def caption(self):
        return f"<b>{len(self.drawing)}</b> dots, {self.ticks} ticks"

    def act(self, gesture):
        dots, at = list(self.drawing), [round(gesture.x), round(gesture.y)]
        if gesture.kind == "tick" or gesture.id == "play":
            self.ticks += gesture.kind == "tick"
            self.playing = 10 * (self.ticks < 3)
        elif gesture.kind == "press" and not gesture.id:
            dots.append(at)
        elif gesture.kind in ("drag", "drop"):
            dots[int(gesture.id)] = at
        elif gesture.kind == "delete":
            del dots[int(gesture.id)]
        self.change(dots, finished=gesture.kind != "drag")
"""


def test_gestures_keys_undo_and_work_that_lasts(page, lab):
    name = save(lab, [DOTS, "dots = Dots([[100, 100]])\ndots"])
    open_notebook(page, lab, name)
    run_all(page)
    board, still = page.locator("div.course-board"), page.locator(".course-still")

    def holds(drawing):
        answered(board)
        expect(board.locator("circle")).to_have_count(len(drawing))
        settle(page, f"assert __import__('numpy').allclose(dots.drawing, {drawing}, atol=1), dots.drawing")

    board.locator("svg").click(position={"x": 300, "y": 200})
    holds([[100, 100], [300, 200]])
    expect(still).to_be_hidden()
    expect(board.locator(".caption")).to_have_text("<b>2</b> dots, 0 ticks")
    board.locator("[data-id='1']").drag_to(board.locator("svg"), target_position={"x": 400, "y": 50})
    holds([[100, 100], [400, 50]])
    board.locator("[data-id='1']").hover()
    expect(board.locator(".lit")).to_have_attribute("data-id", "0")
    for key in (*"xddm", "ArrowRight", "ArrowRight", "ArrowLeft"):  # the notebook's shortcuts, and then ours
        page.keyboard.press(key)
    holds([[100, 100], [412, 50]])
    page.keyboard.press("Delete")
    holds([[100, 100]])
    page.keyboard.press("x")  # the focused dot has gone, but the board keeps the keys
    page.keyboard.press("Control+z")
    holds(drawn := [[100, 100], [412, 50]])
    assert page.evaluate(f"() => {PANEL}.model.toJSON().cells.map(cell => cell.cell_type)") == ["code"] * 3
    board.get_by_text("Play").click()
    expect(board.locator(".caption")).to_contain_text("3 ticks")

    run_cell(page, 2)
    holds(drawn)
    board.locator("svg").click(position={"x": 50, "y": 50})
    holds(drawn := [*drawn, [50, 50]])
    expect(still).to_contain_text("<b>3</b> dots", timeout=30_000)
    for stop in (restart_kernel, lambda page: reopen(page, lab, name)):
        stop(page)
        expect(still).to_be_visible(timeout=30_000)
        expect(still).to_contain_text("<b>3</b> dots")
        expect(board).to_be_hidden()
        expect(page.get_by_text("Error displaying widget")).to_be_hidden()
        assert still.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)")
        screenshot(page, "board-asleep")
        run_all(page)
        holds(drawn)

    board.get_by_text("Back to the example").click()
    holds([[100, 100]])
    board.get_by_text("Undo").click()
    holds(drawn)
    settle(page, "dots.assign([[5, 5]])")
    holds([[5, 5]])
