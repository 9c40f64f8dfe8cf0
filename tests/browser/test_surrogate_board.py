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


def start(page, lab, kind):
    name = save(lab, [f"from course_lib.viz.boards import {kind}\nboard = {kind}()\nboard"])
    open_notebook(page, lab, name)
    run_all(page)
    board = page.locator("div.course-board")
    board.scroll_into_view_if_needed()
    assert board.bounding_box()["height"] < 530

    def holds(condition):
        answered(board)
        settle(page, f"assert {condition}, board.drawing")

    def lasts(condition):
        for stop in (restart_kernel, lambda page: reopen(page, lab, name)):
            stop(page)
            expect(page.locator(".course-still")).to_be_visible(timeout=30_000)
            run_all(page)
            holds(condition)

    return board, holds, lasts


def test_the_minimisers_follow_the_point_and_tau(page, lab):
    board, holds, lasts = start(page, lab, "SurrogateBoard")
    knob = board.locator("[data-id=point] circle").last.bounding_box()
    x, y = knob["x"] + knob["width"] / 2, knob["y"] + knob["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 80, y, steps=8)
    holds("abs(board.point + 1) < 0.03")  # before the button is released
    page.mouse.up()
    page.keyboard.press("ArrowRight")
    holds("abs(board.point + 0.85) < 0.03")
    screenshot(page, "surrogate-board")
    settle(page, "board.point = 0")
    expect(board.locator(".caption")).to_contain_text("partial goes to 0.4, full goes to 2.")
    board.locator("[data-id=best1]").tap()
    holds("board.point == 2")
    for _ in range(4):
        board.locator("[data-id=tau]").press("ArrowRight")
    holds("board.tau == 1")
    lasts("(board.point, board.tau) == (2, 1)")


def test_a_typed_expression_plays_and_a_mistake_is_named(page, lab):
    board, holds, lasts = start(page, lab, "ExpressionBoard")
    box = board.get_by_label("Expression", exact=True)
    box.fill("")
    box.press_sequentially("exp(x*b)\n")
    expect(board.locator(".notice")).to_contain_text("b has no value")
    screenshot(page, "expression-mistake")
    board.get_by_label("Inputs", exact=True).fill("x=0, b=3")
    page.keyboard.press("Enter")
    holds("board.text == 'exp(x*b)' and board.values == {'x': 0, 'b': 3}")
    board.locator("[data-id=view]").select_option("slopes")
    board.get_by_text("Back", exact=True).click()
    expect(board.locator("svg")).to_contain_text("x = 0, δ = 0")
    board.get_by_text("Play").tap()
    expect(board.locator("svg")).to_contain_text("x = 0, δ = 3")
    lasts("board.text == 'exp(x*b)' and board.expression.label == 'exp'")
    expect(box).to_have_value("exp(x*b)")
