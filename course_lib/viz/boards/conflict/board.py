"""ConflictBoard: its values, its controls, and what each gesture does."""

import re
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

from scipy import sparse

from course_lib.cyclades import Schedule
from course_lib.cyclades._runtime.inputs import Access
from course_lib.viz.boards._frame.board import STYLE, Board, Gesture
from course_lib.viz.boards._frame.markup import Content, button, field, slider, tag
from course_lib.viz.boards.conflict.pattern import MOST_CORES, Pattern
from course_lib.viz.boards.conflict.scene import STAGES, Scene, causes

PACE = 1600  # milliseconds for each stage of a batch


class ConflictBoard(Board[dict]):
    """Updates and their parameters, beside the conflict graph and above the Cyclades schedule.

    `access` is a word for each update with a letter for each parameter, or a sparse or dense matrix whose
    columns have these `names`. Without a `batch_size`, all the updates make one batch.

    >>> ConflictBoard("ab bc d").touches
    [[0, 1], [1, 2], [3]]
    """

    _css = STYLE + Path(__file__).with_name("conflict.css").read_text(encoding="utf-8")
    size, settings = (900, 394), ("cores", "batch_size")
    hint = (
        "Drag from an update to a parameter or to another update, or click one and then the other. "
        "Click a line on the left to cut it. Keys: Tab, Enter, Delete."
    )

    def __init__(
        self,
        access: str | Access = "ab bc d",
        names: Iterable[object] | None = None,
        cores: int = 2,
        batch_size: int | None = None,
    ) -> None:
        self._known = Pattern(["a"], [[]]).holding(access, names).scheduled(cores, batch_size)
        super().__init__(asdict(self._known))

    @property
    def access(self) -> sparse.csr_array:
        """A row for each update, with a 1 for each parameter that it touches. Assign words or a matrix."""
        return self._pattern.access.copy()

    @access.setter
    def access(self, access: str | Access) -> None:
        self.assign(asdict(self._pattern.holding(access)))

    @property
    def names(self) -> list[str]:
        """Those of the parameters, in the order of the columns."""
        return list(self._pattern.names)

    @names.setter
    def names(self, names: Iterable[object]) -> None:
        self.assign(asdict(self._pattern.holding(self.access, names)))

    @property
    def cores(self) -> int:
        return self._pattern.cores

    @cores.setter
    def cores(self, cores: int) -> None:
        self.assign(asdict(self._pattern.scheduled(cores, self._pattern.batch_size)))

    @property
    def batch_size(self) -> int:
        return self.schedule.batch_size

    @batch_size.setter
    def batch_size(self, batch_size: int | None) -> None:
        self.assign(asdict(self._pattern.scheduled(self.cores, batch_size)))

    @property
    def touches(self) -> list[list[int]]:
        """For each update, the numbers of the parameters that it touches."""
        return [list(row) for row in self._pattern.touches]

    @property
    def words(self) -> str:
        """The text in the board's box, such as "ab bc d". It is empty if a name is not a letter."""
        return self._pattern.words

    @property
    def schedule(self) -> Schedule:
        """What `cyclades.schedule` makes of the drawing."""
        return self._pattern.schedule

    @property
    def _pattern(self) -> Pattern:
        if (pattern := Pattern(**self.drawing)) != self._known:
            self._known = pattern
        return self._known  # which remembers its conflicts and its schedule

    def restart(self) -> None:
        self.playing, self.selected = 0, ""
        self.step: int | None = None
        self._mistyped: str | None = None  # text in the box that could not be read

    def controls(self) -> Content:
        count = len(self._pattern.touches)
        edits = [
            field("words", "Updates", self.words if self._mistyped is None else self._mistyped, "ab bc d"),
            button("update", "Add an update"),
            button("parameter", "Add a parameter"),
            button("remove", "Remove", self.selected.startswith(("u", "p"))),
        ]
        return [
            tag("span", edits, class_="first-row"),
            slider("cores", "Cores", self.cores, 1, MOST_CORES),
            slider("size", "Batch size", self.batch_size, 1, count),
            button("shuffle", "Shuffle"),
            button("play", "Pause" if self.playing else "Play"),
            button("previous", "Previous", self.step is not None),
            button("next", "Next"),
        ]

    def picture(self) -> Content:
        letter, numbers = self._element(self.selected)
        chosen = {self.selected, self.selected.replace("u", "n")}
        chosen.update(causes(self._pattern, *numbers).split() if letter == "c" else [])
        look = "mistyped" if self._mistyped is not None else "stepping" * (self.step is not None)
        return tag("g", Scene(self._pattern, chosen, self.step).draw(), class_=look)

    def caption(self) -> str:
        pattern = self._pattern
        match self._element(self.selected):
            case "u", [u]:
                return (
                    f"Update {u} touches {pattern.named(pattern.touches[u])} and has degree "
                    f"{pattern.degrees[u]}. Choose a parameter for it to touch or let go, or another update."
                )
            case "p", [j]:
                return f"Parameter {pattern.names[j]} is selected. Choose an update to touch it or let it go."
            case "c", [u, v]:
                return f"Updates {u} and {v} conflict: both touch {pattern.named(pattern.conflicts[u, v])}."
        return Scene(pattern, set(), self.step).story()

    def act(self, gesture: Gesture) -> None:
        self._mistyped = None
        match gesture.kind, gesture.id:
            case "set", "words":
                self._mistyped = gesture.value  # until it has been read
                self._edit(self._pattern.holding(gesture.value))
            case "set", "cores":
                self._edit(self._pattern.scheduled(int(gesture.value), self._pattern.batch_size))
            case "set", "size":
                size = int(gesture.value)
                self._edit(self._pattern.scheduled(self.cores, size if size < len(self.touches) else None))
            case "press", "shuffle":
                self._edit(replace(self._pattern, seed=self._pattern.seed + 1))
            case "press", "update":
                self._edit(self._pattern.with_update())
            case "press", "parameter":
                self._edit(self._pattern.with_parameter())
            case "press", "remove":
                self._remove(self.selected)
            case "press", "play":
                self.playing, self.selected, self.step = 0 if self.playing else PACE, "", self.step or 0
            case "press", "previous" | "next":
                self.playing, self.selected = 0, ""
                self._move(1 if gesture.id == "next" else -1)
            case "tick", _ if self.playing:
                self._move(1)
            case "press", id:
                self._press(id)
            case "drop", id if gesture.onto:
                self._join(id, gesture.onto)
            case "delete", id:
                self._remove(id)
            case "escape", _:
                self.restart()

    def _element(self, id: str) -> tuple[str, list[int]]:
        """The letter and numbers of an element that is still there. Every picture of an update is a "u"."""
        pattern, numbers = self._pattern, [int(number) for number in re.findall(r"\d+", id)]
        match id[:1], numbers:
            case "u" | "n" | "g" | "s", [u] if u < len(pattern.touches):
                return "u", numbers
            case "p", [j] if j < len(pattern.names):
                return "p", numbers
            case "t", [u, j] if u < len(pattern.touches) and j in pattern.touches[u]:
                return "t", numbers
            case "c", [u, v] if (u, v) in pattern.conflicts:
                return "c", numbers
        return "", []

    def _edit(self, pattern: Pattern) -> None:
        self.change(asdict(pattern))
        self.restart()

    def _move(self, by: int) -> None:
        self.step = by - 1 if self.step is None else self.step + by
        if not 0 <= self.step < len(STAGES) * len(self.schedule.loads):
            self.restart()

    def _press(self, id: str) -> None:
        letter, numbers = self._element(id)
        first, second = self.selected, letter + "-".join(map(str, numbers))
        self.selected = "" if first == second else second
        if letter == "t":
            self._remove(id)
        else:
            self._join(first, second)

    def _join(self, one: str, other: str) -> None:
        pattern = self._pattern
        match sorted([self._element(one), self._element(other)]):
            case ("p", [j]), ("u", [u]):
                self._edit(pattern.toggled(u, j))
            case ("u", [u]), ("u", [v]) if u != v:
                self.selected = f"c{u}-{v}" if (u, v) in pattern.conflicts else ""
                if not self.selected:
                    self._edit(pattern.with_parameter(u, v))

    def _remove(self, id: str) -> None:
        match self._element(id):
            case "u", [u]:
                self._edit(self._pattern.without_update(u))
            case "p", [j]:
                self._edit(self._pattern.without_parameter(j))
            case "t", [u, j]:
                self._edit(self._pattern.toggled(u, j))
            case "c", _:
                self.selected = id
                raise ValueError(
                    "A conflict comes from the lines that are lit on the left. Cut one of those."
                )
