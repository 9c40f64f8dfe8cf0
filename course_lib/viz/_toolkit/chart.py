"""The parts of a chart: curves, bands, legends and axes. A `style` holds Matplotlib's own properties."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator
from numpy.typing import ArrayLike

from course_lib.viz.figure import byte_size, colour, duration, marker

DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
_PLACES = {"beside": ("center left", (1, 0.5)), "below": ("upper center", (0.5, -0.16))}


def curve(ax: Axes, index: int, x: ArrayLike, y: ArrayLike, label: str = "", **style: object) -> None:
    """A line in the colour and with the marker of series `index`."""
    ax.plot(x, y, color=colour(index), marker=marker(index), label=label)[0].set(**style)


def dashes(index: int) -> object:
    """The line style of series `index`."""
    return DASHES[index % len(DASHES)]


def staggered(index: int, points: int) -> dict[str, Any]:
    """The style of a curve of many `points`: a few markers, at other places than its neighbours'."""
    return {"markevery": (index % 5 * points // 40, max(1, points // 8)), "ms": 5}


def band(ax: Axes, index: int, x: ArrayLike, values: ArrayLike, alpha: float = 0.18) -> None:
    """Shade from the least to the greatest of the rows of `values`."""
    low, high = np.min(values, axis=0), np.max(values, axis=0)
    ax.fill_between(x, low, high, color=colour(index), alpha=alpha, linewidth=0)


def legend(ax: Axes, where: str = "best", **style: Any) -> None:
    """A legend with no frame: "beside" or "below" the axes, or inside at one of Matplotlib's locations."""
    loc, anchor = _PLACES.get(where, (where, None))
    ax.legend(**{"loc": loc, "bbox_to_anchor": anchor, "frameon": False, **style})


def rows(ax: Axes, names: Sequence[str], size: float = 10) -> None:
    """Name the heights 0, 1, 2, ... from the top down."""
    ax.set_yticks(range(len(names)), names, size=size)
    ax.set_ylim(len(names) - 0.5, -0.5)


def log_counts(ax: Axes, counts: Iterable[int], label: str) -> None:
    """A logarithmic axis across, with a tick at each of `counts`."""
    ax.set_xscale("log", base=2)
    ax.set(xticks=list(counts), xlabel=label)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.xaxis.minorticks_off()


def log_bytes(ax: Axes) -> None:
    """Message sizes across, on a logarithmic axis."""
    ax.set_xscale("log", base=2)
    ax.set_xlabel("message size")
    ax.xaxis.set_major_locator(LogLocator(base=16))
    ax.xaxis.set_major_formatter(lambda value, _: byte_size(value))


def log_seconds(ax: Axes, label: str) -> None:
    """Seconds up, on a logarithmic axis in plain units. Call it after plotting."""
    ax.set(yscale="log", ylabel=label)
    low, high = ax.get_ylim()
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
    ax.yaxis.set_major_formatter(lambda value, _: duration(value))
    ax.minorticks_off()
    ax.grid(alpha=0.25)
