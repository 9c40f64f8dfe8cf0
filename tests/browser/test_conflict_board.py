"""ConflictBoard in the real JupyterLab, by mouse, finger and keyboard."""

import pytest
from in_lab import answered, open_notebook, reopen, restart_kernel, run_all, save, screenshot, settle
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.slow]

CELL = 'from course_lib.viz.boards import ConflictBoard\nboard = ConflictBoard("ab bc d")\nboard'


def test_a_drawing_is_a_matrix_and_lasts(page, lab):
    page.set_viewport_size({"width": 1366, "height": 768})
    open_notebook(page, lab, name := save(lab, [CELL]))
    run_all(page)
    board = page.locator("div.course-board")

    def part(id):
        return board.locator(f"[data-id='{id}']")

    def middle(id, down=0.5):
        part(id).scroll_into_view_if_needed()
        box = part(id).bounding_box()
        return {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] * down}

    def holds(words):
        answered(board)
        expect(part("words")).to_have_value(words)
        rows = "[''.join(n for n, x in zip(board.names, row) if x) for row in board.access.toarray()]"
        settle(page, f"assert {rows} == {words.split()}, board.words")

    part("u2").drag_to(part("p0"))
    holds("ab bc ad")
    assert board.bounding_box()["height"] < 540
    part("n1").drag_to(part("n2"))
    holds("ab bce ade")
    page.mouse.move(**middle("c1-2"))
    expect(board.locator(".lit[data-id^=p]")).to_have_attribute("aria-label", "Parameter e")
    screenshot(page, "conflict-board")
    page.mouse.click(**middle("t1-2", down=0.85))  # another line crosses its middle
    holds("ab be ade")

    part("update").click()
    finger = page.context.new_cdp_session(page)
    for id in ("u3", "p2"):
        finger.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [middle(id)]})
        finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        answered(board)
    holds("ab be ade c")
    part("u3").press("Enter")
    for key in ("Tab", "Enter"):  # the first parameter follows the last update
        page.keyboard.press(key)
    holds("ab be ade ac")
    part("p1").press("Delete")
    holds(drawn := "a e ade ac")
    expect(page.locator(".course-still")).to_contain_text("4 updates with 4 conflicts", timeout=30_000)

    part("words").fill("a,b b,c c,d")
    part("words").press("Enter")
    expect(board.locator(".notice")).to_contain_text("no commas")
    part("play").click()
    expect(board.locator(".caption")).to_contain_text("Batch 0, components")
    holds(drawn)

    for stop in (restart_kernel, lambda page: reopen(page, lab, name)):
        stop(page)
        expect(page.locator(".course-still")).to_contain_text("4 updates with 4 conflicts", timeout=30_000)
        run_all(page)
        holds(drawn)
    part("undo").click()
    holds("ab be ade ac")
    settle(page, "board.access = [[1, 0], [1, 1]]")
    holds("a ab")
    part("example").click()
    holds("ab bc d")
