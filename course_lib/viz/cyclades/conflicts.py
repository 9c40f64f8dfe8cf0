"""An access matrix typed as words, and how its two graphs grow."""

import re
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from scipy import sparse

from course_lib.viz._toolkit import chart
from course_lib.viz.figure import Picture, canvas, finish

NOTHING = "-"  # the word for an update that touches no parameter


def parse(text: str) -> tuple[sparse.csr_array, list[str]]:
    """The access matrix and parameter names for text such as 'ab bc d': a word for each update."""
    advice = "Type a word for each update, with one of the letters a to z for each parameter: ab bc d"
    parts = re.split(r"([\s,]+)", text.strip().strip(",").strip())
    words, gaps = parts[::2], parts[1::2]
    if len({("," in gap, gap == ",") for gap in gaps}) > 1:  # is a,b b,c two updates, three or four?
        raise ValueError("Write an update's letters together, with no commas, such as: ab bc d")
    for word in words:
        if word != NOTHING and (stray := re.search("[^a-z]", word)):
            raise ValueError(f"{word!r:.40} holds {stray[0]!r}. {advice}")
        if twice := re.search(r"(.).*\1", word):
            raise ValueError(f"{word!r:.40} has {twice[1]} twice. {advice}")
    if not (names := sorted(set("".join(words)) - {NOTHING})):
        raise ValueError(f"No update touches a parameter. {advice}")
    return sparse.csr_array([[float(name in word) for name in names] for word in words]), names


def edge_growth(
    updates: Sequence[int], edges: Mapping[str, Sequence[int]], ax: Axes | None = None
) -> Picture:
    """Edges against updates on logarithmic axes, a line for each named graph."""
    ax = canvas(ax, (8, 3.6))
    for i, (name, counts) in enumerate(edges.items()):
        chart.curve(ax, i, updates, counts, name)
    ax.set(xlabel="updates n", ylabel="edges", xscale="log", yscale="log")
    chart.legend(ax)
    last = [counts[-1] for counts in edges.values()]
    title = f"At {updates[-1]:,} updates the edge counts differ by a factor of {max(last) / min(last):,.0f}"
    return finish(ax, title, f"Edges against updates, for: {'; '.join(edges)}.")
