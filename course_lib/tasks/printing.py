"""Keeping what an answer prints, without a flood."""

import contextlib
import io
import re
from collections import deque
from collections.abc import Iterator

from course_lib.comm._simulator.state import current_rank

_FIRST, _LAST, _WIDTH = 10, 20, 200  # the lines that are kept, and the characters of each
_UNPRINTABLE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class Printed(io.TextIOBase):
    """The first and the last lines. One from a simulated rank starts with its number."""

    def __init__(self) -> None:
        self.first: list[str] = []
        self.last: deque[str] = deque(maxlen=_LAST)
        self.count, self.line, self.label = 0, "", ""

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        with contextlib.redirect_stdout(self), contextlib.redirect_stderr(self):  # type: ignore[type-var]
            yield

    def write(self, text: str) -> int:
        label = "" if (rank := current_rank()) is None else f"[rank {rank.number}] "
        if label != self.label and self.line:
            self._end_line()
        self.label = label
        for number, piece in enumerate(text.split("\n")):
            if number:
                self._end_line()
            self.line = (self.line + piece)[: _WIDTH + 1]
        return len(text)

    def _end_line(self) -> None:
        line = self.label + self.line[:_WIDTH] + "…" * (len(self.line) > _WIDTH)
        (self.first if self.count < _FIRST else self.last).append(line)
        self.count, self.line = self.count + 1, ""

    def text(self) -> str:
        if self.line:
            self._end_line()
        left_out = self.count - len(self.first) - len(self.last)
        gap = [f"… {left_out:,} more …"] * (left_out > 0)
        return _UNPRINTABLE.sub("", "\n".join([*self.first, *gap, *self.last]))
