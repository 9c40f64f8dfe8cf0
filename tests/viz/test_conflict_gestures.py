"""ConflictBoard's value, picture and lectures, after any gestures, against sets and NetworkX."""

import random
import re
from itertools import combinations
from xml.etree import ElementTree

import nbformat
import networkx as nx
import numpy as np
import pytest
from lectures import LECTURES
from scipy import sparse

from course_lib import cyclades
from course_lib.tasks import lecture06
from course_lib.viz.boards import ConflictBoard
from course_lib.viz.boards._frame.board import Gesture

TWELVE = "ab bc cd de ef fgh hi ij a bcd g j"


def press(board, *ids):
    for id in ids:
        board.handle(Gesture("press", id))


def drawn(board, letter):
    """The elements whose ids are this letter and numbers, by those numbers."""
    page = ElementTree.fromstring(f"<div>{board.scene['html']}</div>")
    found = {each.get("data-id", ""): each for each in page.iter()}
    ours = [id for id in found if re.fullmatch(letter + r"[\d-]+", id)]
    return {tuple(map(int, id[1:].split("-"))): found[id] for id in ours}


@pytest.mark.parametrize("seed", range(3))
def test_the_value_and_the_picture_follow_random_gestures(seed):
    chance, board = random.Random(seed), ConflictBoard("ab bc d", batch_size=3)
    rows, names = [set("ab"), set("bc"), set("d")], list("abcd")
    for _ in range(40):
        u, v, j = chance.randrange(len(rows)), chance.randrange(len(rows)), chance.randrange(len(names))
        fresh = min(set("abcdefghijklmnopqrstuvwxyz") - set(names))
        move = chance.choice(["touch", "touch", "share", "share", "update", "update", "parameter", "remove"])
        if move in ("touch", "share"):
            ends = [f"{chance.choice('un')}{u}", f"p{j}" if move == "touch" else f"n{v}"]
            chance.shuffle(ends)
            if chance.random() < 0.5:
                board.handle(Gesture("drop", ends[0], onto=ends[1]))
            else:
                press(board, *ends)
            board.handle(Gesture("escape"))
        if move == "touch":
            rows[u] ^= {names[j]}
        elif move == "share" and u != v and not rows[u] & rows[v]:
            rows[u], rows[v], names = rows[u] | {fresh}, rows[v] | {fresh}, [*names, fresh]
        elif move == "update":
            press(board, "update")
            rows.append(set())
        elif move == "parameter":
            press(board, "parameter")
            names.append(fresh)
        elif move == "remove" and min(len(rows), len(names)) > 1:
            board.handle(Gesture("delete", f"n{u}"))
            press(board, f"p{j}", "remove")
            rows, names = [row - {names[j]} for row in rows[:u] + rows[u + 1 :]], names[:j] + names[j + 1 :]

        matrix = [[name in row for name in names] for row in rows]
        assert board.names == names and board.access.toarray().tolist() == matrix
        assert set(drawn(board, "t")) == set(zip(*np.nonzero(matrix)))
        graph = nx.empty_graph(len(rows))
        graph.add_edges_from((a, b) for a, b in combinations(graph, 2) if rows[a] & rows[b])
        assert set(conflicts := drawn(board, "c")) == set(graph.edges)
        for (a, b), element in conflicts.items():
            lit = {names[int(k)] for k in re.findall(r"p(\d+)", element.get("data-lights"))}
            assert lit == rows[a] & rows[b]
        pieces, degree = nx.number_connected_components(graph), max(d for _, d in graph.degree)
        assert re.search(f"in {pieces} components?; Δ = {degree}\\.", board.caption())
        cyclades.verify(matrix, board.schedule)


def places(board):
    """The middle of each block that stands for an update's work."""
    styles = {u: element.get("style") for (u,), element in drawn(board, "s").items()}
    return {u: tuple(map(float, re.findall(r"([\d.]+)px", style))) for u, style in styles.items()}


def test_the_lanes_show_the_librarys_schedule():
    board = ConflictBoard(TWELVE)
    board.handle(Gesture("set", "cores", value="3"))
    board.handle(Gesture("set", "size", value="5"))
    press(board, "shuffle")
    plan, at = cyclades.schedule(board.access, cores=3, batch_size=5, seed=1), places(board)
    lanes = [
        sorted((u for u in at if at[u][1] == y), key=at.get) for y in sorted({y for _, y in at.values()})
    ]
    assert lanes == [[u for batch in plan.batches for u in batch[core]] for core in range(3)]


def test_each_batch_plays_its_four_stages():
    board = ConflictBoard(TWELVE, batch_size=6)
    rest, told = board.scene["html"], []
    press(board, "play")
    while board.playing:
        bright = {u for (u,), each in drawn(board, "n").items() if "faint" not in each.get("class")}
        assert bright == set(board.schedule.order.reshape(2, 6)[len(told) // 4])
        told.append(board.caption().partition(":")[0])
        board.handle(Gesture("tick"))
    assert told == [f"Batch {b}, {s}" for b in (0, 1) for s in ("sample", "components", "cores", "barrier")]
    assert board.scene["html"] == rest
    press(board, "next", "next", "previous")
    assert board.caption().startswith("Batch 0, sample")


@pytest.mark.parametrize("n", [3, 8, 9, 14, 20])
def test_no_link_passes_through_a_third_node(n):
    board, t = ConflictBoard(np.ones((n, n))), np.linspace(0, 1, 200)[:, None]
    at = {
        (letter, k): np.array(each.get("data-at").split(), float)
        for letter in "upn"
        for (k,), each in drawn(board, letter).items()
    }
    for letter, kinds in (("t", "up"), ("c", "nn")):
        for ends, link in drawn(board, letter).items():
            a, *via, b = np.array(re.findall(r"[\d.]+", link[0].get("d")), float).reshape(-1, 2)
            line = (1 - t) ** 2 * a + 2 * t * (1 - t) * (via[0] if via else (a + b) / 2) + t**2 * b
            others = np.array([at[node] for node in at.keys() - set(zip(kinds, ends))])
            assert np.linalg.norm(line[:, None] - others, axis=2).min() > 14  # a node's radius is 12


def test_matrices_and_names_go_in_and_come_out():
    stored_zero = sparse.coo_array(([0.0, -3, 2], ([0, 1, 1], [0, 0, 2])), shape=(3, 3))
    board = ConflictBoard(stored_zero, names=["<b>", "Zoë & co", 7])
    assert board.touches == [[0], [0, 2], []] and board.names == ["<b>", "Zoë & co", "7"]
    assert "<b>" not in board.scene["html"] and not board.words
    board.access = np.eye(3)
    board.access.data[:] = 0
    assert board.access.sum() == 3 and board.names[0] == "<b>" and not drawn(board, "c")
    board.access, board.cores, board.batch_size = "xy - y", 3, 2
    board.names = "pq"
    assert (board.words, board.schedule.loads.shape, list(drawn(board, "c"))) == ("pq - q", (2, 3), [(0, 2)])


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ((sparse.eye_array(5000),), "not 5,000 and 5,000"),
        ((np.ones((0, 2)),), "not 0 and 2"),
        (([1, 0],), "a row per update"),
        ((np.eye(2), ["a", "a"]), "2 different names"),
        ((np.eye(2), ["a"]), "2 different names"),
        (("ab", None, 9), "1 to 8 cores"),
        (("ab", None, 2, 0), "batch_size must"),
    ],
)
def test_what_cannot_be_drawn_is_refused(arguments, why):
    with pytest.raises(ValueError, match=why):
        ConflictBoard(*arguments)


def test_a_refused_or_late_gesture_changes_nothing():
    board = ConflictBoard("a")
    board.handle(Gesture("set", "words", value="a,b b,c c,d"))
    assert "no commas" in board.notice and "mistyped" in board.scene["html"]
    board.handle(Gesture("delete", "u0"))
    assert "1 to 20 updates" in board.notice and "a,b" not in board.scene["html"]
    press(board, "u7", "p7", "t0-7", "c0-7", "remove", "")
    board.handle(Gesture("drop", "u0", onto="p7"))
    assert board.words == "a" and not board.notice


def test_the_task_takes_a_drawing():
    board = ConflictBoard("a - - - -")
    for v in range(1, 5):
        press(board, "n0", f"n{v}")
    assert lecture06.star(board.words).verdict == "correct"


def cells_on(board):
    """Run the cells of lectures 06 and 07 that depend on the board, with this one in its place."""
    space = {"board": board}
    for path in LECTURES[6:8]:
        first, *cells = (cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
        exec(first, space)
        for cell in cells:
            if re.search(r"(?<!# )board\.|\bdealt\b", cell):
                exec(cell, space)
    return space


@pytest.mark.slow
@pytest.mark.parametrize("access", [[[0]], "a", "ab - c", np.ones((20, 20)), TWELVE])
@pytest.mark.parametrize(("cores", "size"), [(1, 1), (3, 5), (8, None)])
def test_the_lectures_run_on_any_drawing(access, cores, size, capsys):
    board = ConflictBoard(access, cores=cores, batch_size=size)
    space = cells_on(board)
    assert space["pairs"] == set(drawn(board, "c"))
    found = space["components"](space["first_batch"], board.touches)
    graph = nx.Graph(space["pairs"])
    graph.add_nodes_from(space["first_batch"])
    assert set(map(frozenset, found)) == set(
        map(frozenset, nx.connected_components(graph.subgraph(space["first_batch"])))
    )
    assert re.search(r"Cyclades +off by 0\.000 .* by 0\.000", capsys.readouterr().out)


@pytest.mark.slow
def test_on_the_example_every_broken_rule_shows(capsys):
    cells_on(ConflictBoard(TWELVE, batch_size=6))
    said = capsys.readouterr().out
    _, backwards, noisy, dealt = re.findall(r"off by ([\d.]+) .* by ([\d.]+)", said)
    assert backwards[0] == backwards[1] != "0.000" and noisy[0] != noisy[1] and dealt[0] != dealt[1]
    assert "both touch parameter" in said
