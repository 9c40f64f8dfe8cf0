"""TopologyBoard in JupyterLab, with a real pointer, finger and keyboard."""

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

CELL = """import networkx as nx
from course_lib.viz.boards import TopologyBoard
board = TopologyBoard("Abilene")
board"""
HEXAGON = [(250, 70), (400, 70), (480, 190), (400, 310), (250, 310), (170, 190)]


@pytest.fixture
def laptop(browser, lab):
    context = browser.new_context(viewport={"width": 1366, "height": 768}, has_touch=True)
    context.set_default_timeout(120_000)
    yield (page := context.new_page())
    end_kernels(page, lab)
    context.close()


def test_a_ring_in_twelve_gestures_that_is_still_there_tomorrow(laptop, lab):
    page, name = laptop, save(lab, [CELL])
    open_notebook(page, lab, name)
    run_all(page)
    board = page.locator("div.course-board")

    def part(id):
        return board.locator(f"[data-id='{id}']")

    def holds(graph):
        answered(board)
        settle(page, f"assert nx.utils.edges_equal(board.graph.edges, {graph}.edges), board.graph.edges")

    part("clear").click()
    for x, y in HEXAGON:
        board.locator("svg").click(position={"x": x, "y": y})
    expect(board.locator(".caption")).to_contain_text("disconnected: it has 6 pieces")
    for i in range(6):
        part(f"n{i}").drag_to(part(f"n{(i + 1) % 6}"))
        answered(board)
    holds("nx.cycle_graph(6)")
    expect(board.locator(".caption")).to_contain_text("in 2 matchings")

    part("n0").tap()
    part("n3").tap()
    holds("nx.Graph([*nx.cycle_graph(6).edges, (0, 3)])")
    board.locator("[data-id='n0-n3'] rect").click()
    holds("nx.cycle_graph(6)")
    for id, key in (("n0", "Enter"), ("n5", "Enter"), ("n5", "x"), ("n5", "Delete")):
        part(id).press(key)
    holds("nx.path_graph(5)")
    part("n2").drag_to(board.locator("svg"), target_position={"x": 325, "y": 70})  # onto the link 0–1
    holds("nx.path_graph(5)")
    assert part("n0-n1").locator("path").last.get_attribute("d").count("L") > 1

    part("MATCHA").click()
    part("budget").press("ArrowLeft")
    part("train").click()
    expect(board.locator(".caption")).to_contain_text("vanilla reaches", timeout=60_000)
    assert board.bounding_box()["height"] < 560
    screenshot(page, "topology-board")
    part("play").click()
    expect(board.locator(".caption")).to_contain_text("Step 2 takes")
    part("play").click()

    for stop in (restart_kernel, lambda page: reopen(page, lab, name)):
        stop(page)
        expect(page.locator(".course-still")).to_be_visible(timeout=30_000)
        run_all(page)
        holds("nx.path_graph(5)")
        settle(page, "assert board.budget == 0.45 and len(board.graph) == 5")
    settle(page, "board.graph = nx.star_graph(['<b>hub', 'a', 'b'])")
    expect(board.locator(".net-name")).to_have_text(["<b>hub", "a", "b"])
