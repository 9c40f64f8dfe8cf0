"""TopologyBoard: its values, its controls, and what each gesture does."""

from collections.abc import Callable, Iterator
from functools import partial

import networkx as nx

from course_lib import topology
from course_lib._plumbing.arguments import fraction
from course_lib.decentralized import matcha
from course_lib.decentralized._planning.checks import Matchings, own_matchings
from course_lib.topology import Edge
from course_lib.viz.boards._frame.board import STYLE, Board, Gesture
from course_lib.viz.boards._frame.markup import Content, button, field, menu, slider, tag
from course_lib.viz.boards.topology import picture, sketch, views
from course_lib.viz.boards.topology.sketch import MOST_LINKS, MOST_NODES, Sketch, Source

VIEWS = ("Graph", "Matchings", "Colouring", "MATCHA")
STARTS: dict[str, Callable[[], nx.Graph]] = {
    "ring of 5": partial(topology.ring, 5),
    "ring of 8": partial(topology.ring, 8),
    "star of 8": partial(topology.star, 8),
    "complete on 7": partial(topology.complete, 7),
    "cube": partial(topology.hypercube, 3),
    "barbell of 8": partial(topology.barbell, 8),
} | {name: partial(topology.backbone, name) for name in ("Abilene", "Geant2012", "Renater2006", "Sanren")}


class TopologyBoard(Board[Sketch]):
    """A network to edit by hand. `graph` is a NetworkX graph, a backbone's name or a file; None is empty.

    `view` is where it opens: "Graph", "Matchings", "Colouring" or "MATCHA". Any `matchings` that are given
    stand in for `topology.matchings` while the links are those of `graph`.
    """

    _css = STYLE + picture.STYLE
    size, settings = (900, sketch.HEIGHT), ("budget",)
    hint = (
        "Click a space to add a node (linked to the chosen one), a link to cut it. Drag to move, or onto "
        "a node to link. Keys: Tab, Enter, Delete."
    )

    def __init__(
        self,
        graph: Source = None,
        view: str = "Matchings",
        budget: float = 0.5,
        matchings: Matchings | None = None,
    ) -> None:
        if view not in VIEWS:
            raise ValueError(f"view must be one of {', '.join(map(repr, VIEWS))}, not {view!r}.")
        start, self._originals = sketch.opened(graph), sketch.Originals()
        example = self._originals.sketch(start, fraction("budget", budget))
        self._view, self._step, self._greedy, self._backwards = view, 0, False, False
        self._chosen = self._target = self._held = self._typed = ""  # a node each, and the text in "Open"
        self._first = self._latest = _shape(example), views.Study(example["labels"], example["links"])
        if matchings is not None:
            ids = dict(zip(start, example["labels"]))
            split = own_matchings(start, matchings)
            self._first[1].matchings = [[(ids[u], ids[v]) for u, v in matching] for matching in split]
        super().__init__(example)

    @property
    def graph(self) -> nx.Graph:
        """A copy of the graph on screen, with `pos`. Set it to a graph, a backbone's name or a file."""
        return self._originals.graph(self.drawing)

    @graph.setter
    def graph(self, graph: Source) -> None:
        self.assign(self._originals.sketch(sketch.opened(graph), self.budget, self.drawing))

    @property
    def matchings(self) -> list[list[Edge]]:
        """The links of each matching, numbered as in the Matchings and MATCHA views."""
        label: dict = self._originals.labels(self.drawing)
        return [[(label[u], label[v]) for u, v in matching] for matching in self._study().matchings]

    @property
    def budget(self) -> float:
        return self.drawing["budget"]

    @budget.setter
    def budget(self, budget: float) -> None:
        self.assign(self.drawing | {"budget": fraction("budget", budget)})

    @property
    def plan(self) -> matcha.Plan | None:
        """MATCHA's plan for this graph at this budget, or None unless it is connected and has a link."""
        return matcha.plan(self.graph, self.budget, self.matchings) if self._study().can_agree else None

    def _study(self) -> views.Study:
        if (shape := _shape(self.drawing)) != self._latest[0]:
            known = shape == self._first[0]
            self._latest = self._first if known else (shape, views.Study(*shape))
        return self._latest[1]

    def refresh(self) -> None:
        study, labels = self._study(), self._originals.labels(self.drawing)
        self._names: views.Names = {node: str(label) for node, label in labels.items()}
        if not study.graph:
            self._look = views.Look("The board is empty: click on it to add a node.")
        elif sketch.too_large(self.drawing):
            limit = f"The board draws up to {MOST_NODES} nodes and {MOST_LINKS} links"
            self._look = views.Look(f"{limit}, and this graph has {views.size(study)}. Its value is whole.")
        elif self._view == "Graph" or not study.degree:
            self._look = views.plain(study)
        elif self._view == "Matchings":
            self._look = views.split(study, self._names, self._step)
        elif self._view == "Colouring":
            self._look = views.colouring(study, self._names, self._step, self._greedy, self._backwards)
        else:
            self._look = views.budgeted(study, self._step, self.budget)
        if self._step >= self._look.last:
            self._step, self.playing = self._look.last, 0
        super().refresh()

    def restart(self) -> None:
        self.playing, self._step, self._chosen, self._target, self._held = 0, 0, "", "", ""

    def controls(self) -> Iterator[Content]:
        step, last = self._step, self._look.last
        yield [button(view, view, pressed=view == self._view) for view in VIEWS]
        if self._view != "Graph":
            yield button("play", "Pause" if self.playing else "Play", last > 0)
            readout = (f"{step - 1}" if step else "all") if self._view == "Matchings" else f"{step}/{last}"
            yield slider("step", "Show" if self._view == "Matchings" else "Step", step, 0, last, 1, readout)
        if self._view == "Colouring":
            yield button("greedy", "Greedy", pressed=self._greedy)
            yield button("backwards", "Backwards", pressed=self._backwards)
        if self._view == "MATCHA":
            yield slider("budget", "Budget", self.budget, 0.05, 1, 0.05)
            yield button("train", "Train", bool(self._look.probabilities))
        yield tag("span", style="flex-basis:100%;margin-top:-4px")
        yield button("add", "Add node"), button("remove", "Remove node", bool(self._chosen))
        yield button("clear", "Clear", bool(self.drawing["labels"]))
        yield menu("start", "", {"": "Start from…"} | {name: name for name in STARTS}, "")
        yield field("open", "or file or backbone", self._typed, "Abilene")

    def picture(self) -> Iterator[Content]:
        yield tag("rect", x=1, y=1, width=sketch.WIDTH - 2, height=sketch.HEIGHT - 2, rx=6, class_="net-edge")
        if self.drawing["labels"] and not sketch.too_large(self.drawing):
            at, links = sketch.points(self.drawing), list(self._study().graph.edges)
            chosen = [self._held, self._target] if self._target else [self._chosen]
            yield tag("g", picture.network(at, links, self._names, self._look, chosen))
            yield tag("g", picture.panel(self._look, self._names, self._view == "Matchings"))
        else:
            yield tag(
                "text", self._look.caption, x=sketch.WIDTH // 2, y=sketch.HEIGHT // 2, class_="net-word"
            )

    def caption(self) -> str:
        said = f"{views.warning(self._study(), self._names)} {self._look.caption}".strip()
        if self._target:
            return f"Let go to link {self._names[self._held]} and {self._names[self._target]}."
        if self._chosen:
            choices = "click another node to link or cut, a space to grow a chain, or itself to let go"
            return f"{self._names[self._chosen]} is chosen: {choices}. {said}"
        return said

    def act(self, gesture: Gesture) -> None:
        kind, id = gesture.kind, gesture.id
        if kind == "tick":
            self._step += bool(self.playing)
        elif kind == "escape":
            self._chosen = ""
        elif kind == "set":
            self._set(id, gesture.value)
        elif id in VIEWS:
            self.restart()
            self._view = id
        elif id == "play":
            self._step = self._step if self.playing else self._step % max(self._look.last, 1) + 1
            self.playing = 0 if self.playing else 1400 if self._view == "Colouring" else 700
        elif id in ("greedy", "backwards"):
            self._greedy ^= id == "greedy"
            self._backwards ^= id == "backwards"
        elif id == "train" and self._look.probabilities:
            self.restart()
            self._study().train(self.budget)
        elif id == "clear":
            self.graph = None
        elif kind == "press" and id[:1] == "m" and id[1:].isdigit():
            step = int(id[1:]) + 1
            self._step, self.playing = step if self._step != step <= self._look.last else 0, 0
        elif kind in ("drag", "drop"):
            self._drag(gesture)
        else:
            self._edit(gesture)

    def _set(self, id: str, value: str) -> None:
        if id == "step":
            self._step, self.playing = int(value), 0
        elif id == "budget":
            self.change(self.drawing | {"budget": float(value)})
        elif id == "start" and value:
            self.assign(self._originals.sketch(STARTS[value](), self.budget))
        elif id == "open" and value.strip():
            self._typed = value
            try:
                self.assign(self._originals.sketch(sketch.opened(value.strip()), self.budget))
            except OSError as error:
                raise ValueError(f"Cannot open {value}: {error.strerror or error}.") from None

    def _drag(self, gesture: Gesture) -> None:
        """A node follows the pointer. Over another node it goes back, and a drop there links the two."""
        before, node, wish = self.drawings[-1], gesture.id, complex(gesture.x, gesture.y)
        if node not in before["labels"]:
            return
        others = {other: abs(at - wish) for other, at in sketch.points(before).items() if other != node}
        by_pointer, reach = gesture.kind == "drag" or self._held == node, sketch.gap(len(others) + 1) / 2
        near = [other for other in others if other == gesture.onto or (by_pointer and others[other] < reach)]
        target = min(near, key=others.__getitem__, default="")
        self._held, self._target = (node, target) if gesture.kind == "drag" else ("", "")
        if target and gesture.kind == "drop":
            self._keep(sketch.with_link(before, node, target))
        else:
            self.change(before if target else sketch.moved(before, node, wish), gesture.kind == "drop")

    def _edit(self, gesture: Gesture) -> None:
        id, drawing, chosen = gesture.id, self.drawing, self._chosen
        if id == "add" or (not id and gesture.x < sketch.WIDTH):
            wish = sketch.roomiest(sketch.points(drawing).values()) if id else complex(gesture.x, gesture.y)
            drawing, node = sketch.with_node(drawing, wish, self._originals.labels(drawing).values())
            self._keep(sketch.with_link(drawing, chosen, node) if chosen else drawing)
            self._chosen = chosen and node
        elif id == "remove" or (id in drawing["labels"] and gesture.kind == "delete"):
            self._keep(sketch.without_node(drawing, chosen if id == "remove" else id))
        elif id in drawing["labels"] and chosen not in ("", id):
            self._keep(sketch.with_link(drawing, chosen, id, None))
        elif id in drawing["labels"]:
            self._chosen = "" if chosen else id
        elif "-" in id:
            u, v = id.split("-")
            self._keep(sketch.with_link(drawing, u, v, False))

    def _keep(self, drawing: Sketch) -> None:
        """Accept a change of nodes or links. A colouring that was finished is shown finished again."""
        if sketch.too_large(drawing):
            raise ValueError(f"The board draws up to {MOST_NODES} nodes and {MOST_LINKS} links: remove some.")
        finished = self._view == "Colouring" and self._step == self._look.last
        self.change(drawing)
        self.restart()
        self._step = len(self._study().history(self._greedy, self._backwards)) if finished else 0


def _shape(drawing: Sketch) -> tuple[list[str], list[list[str]]]:
    return list(drawing["labels"]), drawing["links"]
