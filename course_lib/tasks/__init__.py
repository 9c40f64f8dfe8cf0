"""Instant feedback on the short tasks in the lectures, a module per lecture. No marks are given here."""

from course_lib.tasks.feedback import Feedback, Wrong, array, attempted, number, task

__all__ = ["Feedback", "Wrong", "array", "attempted", "number", "task"]
