"""How long each lecture's controls take to redraw, against an empty Matplotlib figure through ipywidgets."""

import gc
import json
import os
import re
import statistics
import tempfile
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import ipywidgets
import nbformat
from nbclient import NotebookClient

from course_lib.launch.lab import course_files, jupyter_environment
from course_lib.viz._toolkit.widgets import Explorer, explorers, settings
from course_staff.bench.figures import Figure, seconds


def _empty_figure(size: tuple[float, float], dpi: float) -> Any:
    """A slider that redraws bare axes in the usual way: `interactive`, pyplot and the inline backend."""
    import matplotlib.pyplot as plt

    def draw(n: int) -> None:
        plt.subplots(figsize=size, dpi=dpi)
        plt.show()

    slider = ipywidgets.interactive(draw, n=(0, 10_000)).children[0]
    slider.value += 1
    return slider


def _time_control(explorer: Explorer, control: Any) -> dict[str, float]:
    """Visit up to five settings, the ends included, and the slowest twice more. The baseline takes turns."""

    def move(value: Any) -> float:
        if control.value == value:
            control.value = next(each for each in values if each != value)
        empty.append(seconds(lambda: setattr(baseline, "value", baseline.value + 1)))
        return seconds(lambda: setattr(control, "value", value))

    start, values = control.value, settings(control)
    baseline = _empty_figure(explorer.inches, explorer.dpi)
    empty: list[float] = []
    visited = [values[i] for i in sorted({round(part * (len(values) - 1) / 4) for part in range(5)})]
    first = [move(value) for value in visited]
    slowest = visited[first.index(max(first))]
    again = statistics.median([max(first), move(slowest), move(slowest)])
    control.value = start
    unit = statistics.median(empty)
    return {"first": statistics.mean(first) / unit, "slowest": again / unit}


def time_controls() -> None:
    """In a lecture's kernel: print a JSON record for each control that redraws without a button."""
    records, found = [], explorers()
    gc.freeze()  # so that neither side pays for searching the lecture's data for garbage
    for explorer in found:
        for control in [] if explorer.button else explorer.controls.values():
            records.append({"name": control.description, **_time_control(explorer, control)})
    print("\n" + json.dumps(records))


def time_lecture(source: bytes) -> list[dict[str, Any]]:
    """Run a lecture in a fresh kernel, and return the records of `time_controls`."""
    notebook = nbformat.reads(source.decode(), 4)
    last = nbformat.v4.new_code_cell(f"import {__name__} as _bench; _bench.time_controls()")
    notebook.cells.append(last)
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(notebook, timeout=1800, resources={"metadata": {"path": folder}})
        client.extra_arguments = ["--log-level=ERROR"]
        client.execute(env={**os.environ, **jupyter_environment()})
    return json.loads("".join(output.get("text", "") for output in last.outputs).splitlines()[-1])


def figures() -> Iterator[Figure]:
    records = []
    for path, source in sorted(course_files().items()):
        number = re.fullmatch(r"notebooks/(\d\d)_\w+\.ipynb", path)
        lecture = time_lecture(source) if number else []
        records += lecture
        if number and lecture:
            name = f"lecture {number[1]}: redraw over an empty figure"
            for key, what in (("first", "control"), ("slowest", "setting")):
                worst = max(lecture, key=itemgetter(key))
                yield Figure(f"{name}, slowest {what} ({worst['name']})", worst[key], 2)
    median = statistics.median(each["first"] for each in records)
    yield Figure(f"redraw over an empty figure, median of {len(records)} controls", median, 2)
