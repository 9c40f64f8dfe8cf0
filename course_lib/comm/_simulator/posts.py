"""A run's `posts`. The engine notes a few values for each send, and a `Post` is made only when asked for."""

import linecache
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from types import CodeType
from typing import overload

from course_lib.comm._frames import source_line
from course_lib.comm.record import Message, Post

NOTES = 5  # for each send: its code object, the place in that, its data, when it was sent, and when asked for


def line_number(code: CodeType, offset: int) -> int:
    return next((line for start, end, line in code.co_lines() if start <= offset < end), None) or 0


class Posts(Sequence[Post]):
    def __init__(self, notes: list, entries: list[int], messages: list[Message]) -> None:
        """The notes on `messages[i]` begin at `entries[i]`. The posts are in order of the messages' start."""
        self._notes, self._entries, self._messages = notes, entries, messages
        names = set(map(attrgetter("co_filename"), notes[::NOTES]))
        for name in names:
            linecache.checkcache(name)
        self._files = {name: linecache.getlines(name) for name in names}  # as they are before any later edit
        self._lines: dict[tuple[int, int], str] = {}

    @cached_property
    def _order(self) -> list[int]:
        starts = [message.start for message in self._messages]
        return sorted(range(len(starts)), key=starts.__getitem__)

    def __len__(self) -> int:
        return len(self._entries)

    @overload
    def __getitem__(self, index: int) -> Post: ...
    @overload
    def __getitem__(self, index: slice) -> list[Post]: ...
    def __getitem__(self, index: int | slice) -> Post | list[Post]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        entry = self._entries[self._order[index]]
        code, offset, data, sent, asked = self._notes[entry : entry + NOTES]
        if (place := (id(code), offset)) not in self._lines:
            name, number = code.co_filename, line_number(code, offset)
            self._lines[place] = source_line(name, number, code.co_name, self._files[name])
        return Post(sent, asked, self._lines[place], data)

    def __reduce__(self) -> tuple[type, tuple[list[Post]]]:
        return list, (self[:],)  # code objects cannot be pickled
