"""Time against message size, on logarithmic axes."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from numpy.typing import ArrayLike

from course_lib.viz.figure import Picture, byte_size, canvas, colour, duration, finish, marker

_DASHES = ("--", "-.", ":", "-")


def time_against_size(
    sizes: Sequence[int] | np.ndarray,
    title: str,
    measured: Mapping[str, ArrayLike] | None = None,
    predicted: Mapping[str, ArrayLike] | None = None,
    ax: Axes | None = None,
) -> Picture:
    """Seconds for each size in bytes: markers for what was `measured`, lines for what a model `predicted`.

    A measured series is one time for each size, or a row of repeats for each size; then the marker is the
    median and a band holds the middle half of the repeats. Series of the same name share a colour.
    """
    ax = canvas(ax)
    measured, predicted = measured or {}, predicted or {}
    names = list({**measured, **predicted})
    for name, times in measured.items():
        index, repeats = names.index(name), np.asarray(times, float).reshape(len(sizes), -1)
        low, median, high = np.percentile(repeats, [25, 50, 75], axis=1)
        line = "" if predicted else "-"
        ax.plot(sizes, median, marker(index) + line, color=colour(index), markersize=5, label=name)
        ax.fill_between(sizes, low, high, color=colour(index), alpha=0.18, linewidth=0)
    for place, (name, times) in enumerate(predicted.items()):
        label = f"{name} (predicted)" if name in measured else name
        positive = np.ma.masked_less_equal(np.asarray(times, float), 0)
        ax.plot(sizes, positive, _DASHES[place % len(_DASHES)], color=colour(names.index(name)), label=label)
    log_axes(ax, "time" if measured and predicted else "measured time" if measured else "predicted time")
    ax.legend(frameon=False, loc="upper left")
    span = f"from {byte_size(min(sizes))} to {byte_size(max(sizes))}"
    return finish(
        ax, title, f"Time against message size, {span}, on logarithmic axes, for: {', '.join(names)}."
    )


def log_axes(ax: Axes, time_label: str) -> None:
    """Bytes across and seconds up, both logarithmic and labelled in plain units."""
    ax.set_xscale("log", base=2)
    ax.set(yscale="log", xlabel="message size", ylabel=time_label)
    ax.xaxis.set_major_locator(LogLocator(base=16))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: byte_size(value)))
    low, high = ax.get_ylim()
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: duration(value)))
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.minorticks_off()
    ax.grid(alpha=0.25)
