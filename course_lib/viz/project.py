"""The project: a backbone with its slow links, and one race on it."""

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from course_lib.comm import Run
from course_lib.viz._toolkit import chart, draw
from course_lib.viz.figure import ALERT, GREY, INK, PALE, Picture, byte_size, canvas, colour, finish, panels


def backbone(graph: nx.Graph, nbytes: int, ax: Axes | None = None) -> Picture:
    """The links, each with its time for a message of `nbytes`."""
    ax = canvas(ax, (8, 4.4))
    times = {(a, b): link["latency"] + link["per_byte"] * nbytes for a, b, link in graph.edges(data=True)}
    place = _draw(ax, graph, dict.fromkeys(times, 2.0))
    for (a, b), time in times.items():
        draw.text(ax, (place[a] + place[b]) / 2, f"{1e3 * time:.0f}", size=9, bbox=draw.BACKING)
    span = f"{1e3 * min(times.values()):.0f} to {1e3 * max(times.values()):.0f} ms"
    title = f"{graph.name}: {nbytes:,} bytes take {span} (simulated) to cross a link"
    return finish(ax, title, f"{len(graph)} ranks and {len(times)} links. Slow links are dashed.")


def race(
    graph: nx.Graph, run: Run, times: np.ndarray, accuracies: np.ndarray, target: float, title: str
) -> Picture:
    """How the ranks learnt, where their time went, and which links were used.

    `accuracies` has a row for each of `times` and a column for each rank.
    """
    curves, bars, links = panels(1, 3, (11, 3.9))
    curves.figure.suptitle(title, x=0.005, ha="left", fontweight="bold")
    worst, best = accuracies.min(axis=1), accuracies.max(axis=1)
    curves.fill_between(
        times, worst, best, color=colour(4), alpha=0.4, linewidth=0, label="up to the best rank"
    )
    curves.plot(times, worst, color=colour(0), label="worst rank")
    curves.axhline(target, color=INK, linestyle=":", label="target")
    curves.set(xlabel="simulated time (s)", ylabel="test accuracy", ylim=(0, 1), xlim=(0, None))
    curves.yaxis.set_major_formatter(PercentFormatter(1))
    chart.legend(curves, "lower right", fontsize=9)
    finish(curves, f"The worst rank ends at {worst[-1]:.1%}", f"Accuracy against time. {title}.")
    _time_spent(bars, run, times[-1] or 1.0)

    busy = {(min(edge), max(edge)): 0.0 for edge in graph.edges}
    for message in (each for each in run.messages if each.source != each.dest):
        busy[min(message[:2]), max(message[:2])] += message.end - message.start
    (a, b), most = max(busy.items(), key=lambda each: each[1])
    _draw(links, graph, {edge: 1.2 + 5 * time / most if time else 0 for edge, time in busy.items()})
    finding = f"Link {a}–{b} is busy the longest" if most else "No link is used"
    traffic = f"{len(run.messages):,} messages, {byte_size(run.nbytes)} in all"
    return finish(links, finding, f"A link is wider the longer it is busy, and pale if unused: {traffic}.")


def _time_spent(ax: Axes, run: Run, end: float) -> None:
    computing, sending = np.zeros((2, run.ranks))
    for each in run.activities:
        computing[each.rank] += (each.name == "compute") * max(0, min(each.end, end) - each.start) / end
    for message in run.messages:
        sending[message.source] += max(0, min(message.end, end) - message.start) / end
    ranks = np.arange(run.ranks)
    ax.barh(ranks - 0.2, computing, 0.4, color=colour(2), label="computing")
    ax.barh(ranks + 0.2, sending, 0.4, color=colour(1), hatch="////", label="sending")
    ax.set(xlim=(0, 1), ylim=(run.ranks - 0.4, -0.6), yticks=ranks, xlabel="share of the race", ylabel="rank")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    chart.legend(ax, "below", ncols=2, fontsize=9)
    title = f"Ranks compute for {computing.mean():.0%} of the time"
    finish(ax, title, f"Bars for each rank. On average they send for {sending.mean():.0%} of it.")


def _draw(ax: Axes, graph: nx.Graph, widths: dict[tuple[int, int], float]) -> dict[int, np.ndarray]:
    """Cities crowd together on a map, so the nodes are spread out. A link of width 0 is drawn pale."""
    place = nx.kamada_kawai_layout(graph, weight=None)
    quickest = min(u for *_, u in graph.edges(data="per_byte"))
    for slow, ink, dashes in ((False, GREY, "-"), (True, ALERT, (0, (2, 1)))):
        edges = [edge for edge in widths if (graph.edges[edge]["per_byte"] > quickest) == slow]
        inks = [ink if widths[edge] else PALE for edge in edges]
        draw.links(ax, place, edges, color=inks, lw=[widths[edge] or 1.2 for edge in edges], ls=[dashes])
    ax.plot([], [], color=ALERT, linestyle=(0, (2, 1)), linewidth=2, label="slow link")
    ax.plot([], [], "s", color=INK, markerfacecolor="white", label="slow rank")
    pace = dict(graph.nodes(data="seconds_per_sample"))
    for rank, at in place.items():
        shape = "s" if pace[rank] > min(pace.values()) else "o"
        draw.nodes(ax, at, [rank], s=260, marker=shape, c="white", edgecolor=INK)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False, fontsize=9)
    ax.margins(0.08)
    ax.set_axis_off()
    return place
