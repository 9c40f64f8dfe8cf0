"""The surrogates' board and the expressions' board, by mouse, touch and keys, and in a new kernel."""

import pytest
from in_lab import (
    answered,
    end_kernels,
    open_notebook,
    reopen,
    restart_kernel,
    run_all,
    save,
    screenshot,
    settle,
)
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.slow]


@pytest.fixture
def page(browser, lab):
    context = browser.new_context(viewport={"width": 1366, "height": 768}, has_touch=True)
    context.set_default_timeout(120_000)
    yield (page := context.new_page())
    end_kernels(page, lab)
    context.close()


def holds(board, condition):
    answered(board)
    settle(board.page, f"assert {condition}, (pair.drawing, typed.drawing)")


def drag_the_point_and_tau(page, board):
    knob = board.locator("[data-id=point] circle").last.bounding_box()
    x, y = knob["x"] + knob["width"] / 2, knob["y"] + knob["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 80, y, steps=8)
    holds(board, "abs(pair.point + 1) < 0.03")  # before the button is released
    page.mouse.up()
    answered(board)
    page.keyboard.press("ArrowRight")
    holds(board, "abs(pair.point + 0.85) < 0.03")
    screenshot(page, "surrogate-board")
    settle(page, "pair.point = 0")
    expect(board.locator(".caption")).to_contain_text("partial goes to 0.4, full goes to 2.")
    board.locator("[data-id=best1]").tap()
    holds(board, "pair.point == 2")
    for _ in range(4):
        board.locator("[data-id=tau]").press("ArrowRight")
    holds(board, "pair.tau == 1")


def type_and_play(page, board):
    box = board.get_by_label("Expression", exact=True)
    box.fill("")
    box.press_sequentially("exp(x*b)\n")
    expect(board.locator(".notice")).to_contain_text("b has no value")
    screenshot(page, "expression-mistake")
    board.get_by_label("Inputs", exact=True).fill("x=0, b=3")
    page.keyboard.press("Enter")
    holds(board, "typed.text == 'exp(x*b)' and typed.values == {'x': 0, 'b': 3}")
    board.locator("[data-id=view]").select_option("slopes")
    board.get_by_text("Back", exact=True).click()
    expect(board.locator("svg")).to_contain_text("x = 0, δ = 0")
    board.get_by_text("Play").tap()
    expect(board.locator("svg")).to_contain_text("x = 0, δ = 3")


def test_gestures_set_the_values_and_they_last(page, lab):
    cells = ["pair = boards.SurrogateBoard()\npair", "typed = boards.ExpressionBoard()\ntyped"]
    open_notebook(page, lab, name := save(lab, ["from course_lib.viz import boards", *cells]))
    run_all(page)
    pair, typed = map(page.locator("div.course-board").nth, (0, 1))
    for board, use in ((pair, drag_the_point_and_tau), (typed, type_and_play)):
        board.scroll_into_view_if_needed()
        assert board.bounding_box()["height"] < 530
        use(page, board)
    for stop in (restart_kernel, lambda page: reopen(page, lab, name)):
        stop(page)
        expect(page.locator(".course-still:visible")).to_have_count(2, timeout=30_000)
        run_all(page)
        holds(pair, "(pair.point, pair.tau, typed.text) == (2, 1, 'exp(x*b)')")
        expect(typed.get_by_label("Inputs", exact=True)).to_have_value("x=0, b=3")
