"""Figures and widgets, a module per subject. A figure takes plain data and an optional `ax`."""

from course_lib.viz._toolkit.controls import choice, slider, text, toggle
from course_lib.viz._toolkit.widgets import explore, on_demand, progress
from course_lib.viz.figure import Picture, canvas, colour, finish, marker, panels

__all__ = [
    "Picture",
    "canvas",
    "choice",
    "colour",
    "explore",
    "finish",
    "marker",
    "on_demand",
    "progress",
    "panels",
    "slider",
    "text",
    "toggle",
]
