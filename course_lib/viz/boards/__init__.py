"""Boards: pictures that you edit by hand, and whose values are ordinary Python data."""

from course_lib.viz.boards.conflict.board import ConflictBoard

__all__ = ["ConflictBoard"]
