"""A race to a target accuracy: the network, the finishing times, and who wins at which prices."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from numpy.typing import ArrayLike
from scipy import ndimage

from course_lib.decentralized.timetables import Turn
from course_lib.topology import Edge
from course_lib.viz._toolkit import chart, draw
from course_lib.viz.decentralized.topology import node_places
from course_lib.viz.figure import (
    ALERT,
    GREY,
    INK,
    PALE,
    Picture,
    canvas,
    colour,
    duration,
    finish,
    marker,
    panels,
)

CLOSE = 1.2  # a lead smaller than this is drawn as a close finish


class Result(NamedTuple):
    """How one method did. If the prices were arrays, so is `chosen`, and `seconds` has their axes too."""

    place: int  # the method's number, which fixes its colour
    tries: Sequence[str]  # a description of each
    chosen: np.ndarray  # the number of the try that tuning chose
    seconds: np.ndarray  # its time to the target for each seed; infinite if it never got there

    @property
    def median(self) -> np.ndarray:
        return np.median(self.seconds, axis=0)


def least(times: ArrayLike) -> np.ndarray:
    """Which of `times` are the least along the first axis. Times that differ only by rounding are equal."""
    return np.asarray(times) <= np.min(times, axis=0) * (1 + 1e-9)


def bit_rate(per_byte: float) -> str:
    """The bandwidth of a link that takes `per_byte` seconds for a byte, such as '100 Mbit/s'."""
    megabits = 8 / per_byte / 1e6
    return f"{megabits / 1000:.3g} Gbit/s" if megabits >= 999.5 else f"{megabits:.3g} Mbit/s"


def slow_links(graph: nx.Graph, slow: Collection[Edge], ax: Axes | None = None) -> Picture:
    """A backbone with its `slow` links marked. A node is called by its `city`."""
    ax, place = canvas(ax, size=(6.5, 5.5)), node_places(graph)
    fast = nx.restricted_view(graph, [], slow)
    for edges, kind, tint, dashes in ((fast.edges, "fast", GREY, "-"), (slow, "slow", ALERT, "--")):
        draw.links(ax, place, edges, color=tint, lw=2, ls=dashes, label=kind)
    xs, ys = np.transpose(list(place.values()))
    ax.scatter(xs, ys, s=30, c=INK, edgecolors="white", zorder=3)
    for node, here in place.items():
        pull = sum((place[other] - here) / np.linalg.norm(place[other] - here) for other in graph[node])
        side = -1 if np.asarray(pull)[0] > 0 else 1  # away from most of its links
        name, align = graph.nodes[node]["city"], "left" if side > 0 else "right"
        label = ax.annotate(name, here, (6 * side, 0), textcoords="offset points", ha=align, va="center")
        label.set(size=9, bbox={"fc": "white", "ec": "none", "alpha": 0.8, "pad": 0.5})
    ax.legend(title="link", frameon=False, loc="lower right")
    draw.as_map(ax, 0.15, 0.04)
    islands = nx.number_connected_components(fast)
    title = f"{len(graph)} cities: without the {len(slow)} slow links they fall into {islands} islands"
    return finish(ax, title, "A map of the backbone, with the slow links dashed.")


def on_a_line(turns: Sequence[Turn]) -> Picture:
    """Each turn's messages between ranks on a line: rightward ones above it, and leftward ones below."""
    ranks = range(1 + max(max(pair) for turn in turns for pair in turn.pairs))
    for k, (ax, turn) in enumerate(zip(panels(1, len(turns), size=(9, 2.3)), turns, strict=True)):
        ax.plot(ranks, [0] * len(ranks), color=GREY, linewidth=3, zorder=0)
        for a, b in turn.pairs:
            draw.arrow(ax, (a, 0), (b, 0), colour(a), lw=2, connectionstyle="arc3,rad=-0.45")
        draw.ranks(ax, [(rank, 0) for rank in ranks], 300)
        ax.set(xlim=(-0.4, ranks[-1] + 0.4), ylim=(-1, 1))
        ax.set_axis_off()
        crossing = max(sum(a <= link < b for a, b in turn.pairs) for link in ranks)
        title = f"Turn {k + 1}: the busiest link carries {crossing} each way"
        picture = finish(ax, title, f"Ranks on a line, with arrows for the messages {turn.pairs}.")
    return picture


def finish_line(results: Mapping[str, Result], ax: Axes | None = None) -> Picture:
    """Each method's time to the target at one set of prices: a marker for each seed, and the median."""
    ax = canvas(ax, size=(9, 4))
    arrived = [s for each in results.values() for s in each.seconds if np.isfinite(s)] or [1.0]
    low, high = np.log10(min(arrived)) - 0.3, np.log10(max(arrived)) + 0.2
    margin = 0.04 * (high - low)
    never = high + 2 * margin  # where a run that never arrives is drawn
    for row, each in enumerate(results.values()):
        x, y = np.minimum(np.log10(each.seconds), never), row + np.linspace(-0.22, 0.22, len(each.seconds))
        ax.scatter(x, y, marker=marker(each.place), color=colour(each.place), zorder=3)
    medians = {name: float(each.median) for name, each in results.items()}
    rows = np.arange(len(results))
    ax.vlines(np.minimum(np.log10(list(medians.values())), never), rows - 0.36, rows + 0.36, color=INK)
    ax.axvspan(never - margin, never + margin, color=PALE, linewidth=0)
    ticks = [power + np.log10(m) for power in np.arange(np.floor(low), high) for m in (1, 2, 5)]
    ticks = [tick for tick in ticks if low <= tick <= high]
    ax.set_xticks([*ticks, never], [*(duration(10**tick) for tick in ticks), "never"])
    chart.rows(ax, [f"{name}\n{each.tries[int(each.chosen)]}" for name, each in results.items()], size=9)
    ax.set_xlim(low, never + margin)
    ax.set_xlabel("simulated time to the target (a marker for each seed, a bar at the median)")
    first = list(medians)[least(list(medians.values())).argmax()]
    second = min((name for name in medians if name != first), key=medians.__getitem__)
    if np.isinf(medians[first]):
        title = "No method reaches the target"
    elif np.isinf(medians[second]):
        title = f"Only {first} reaches the target, in {duration(medians[first])}"
    else:
        lead = medians[second] / medians[first]
        verdict = f"{lead:.1f}× sooner than" if lead >= CLOSE else "about level with"
        title = f"First: {first}, in {duration(medians[first])}, {verdict} {second}"
    listed = "; ".join(f"{name} {duration(s) if s < np.inf else 'never'}" for name, s in medians.items())
    return finish(ax, title, f"Median times to the target: {listed}.")


def winners(
    t: np.ndarray, u: np.ndarray, races: Mapping[str, Mapping[str, Result]], home: tuple[float, float]
) -> Picture:
    """A panel for each race, coloured by the winner at each price. `t` and `u` come from `np.meshgrid`."""
    axes = panels(1, len(races), size=(10.5, 4.2), sharey=True)
    x, y = np.log10(t), -np.log10(u)
    for ax, (heading, results) in zip(axes, races.items(), strict=True):
        names, tints = list(results), [colour(each.place) for each in results.values()]
        times = np.array([each.median for each in results.values()])
        best, second = np.sort(times, axis=0)[:2]
        won = np.ma.masked_where(np.isinf(best), least(times).argmax(axis=0))
        ax.pcolormesh(x, y, won, cmap=ListedColormap(tints), vmin=-0.5, vmax=len(names) - 0.5, alpha=0.6)
        ax.scatter(x[second < CLOSE * best], y[second < CLOSE * best], s=3, c=INK, linewidths=0)
        shares = {name: (won == i).filled(False).mean() for i, name in enumerate(names)}
        for i, name in enumerate(names):
            if shares[name]:  # write its number where its region is widest
                depth = ndimage.distance_transform_edt(np.pad((won == i).filled(False), 1))[1:-1, 1:-1]
                spot = np.unravel_index(np.argmax(depth), x.shape)
                ax.text(x[spot], y[spot], str(i + 1), weight="bold", ha="center", va="center_baseline")
        star = ax.scatter(np.log10(home[0]), -np.log10(home[1]), s=170, marker="*", c=INK, label="our prices")
        across = np.arange(np.ceil(x.min()), x.max() + 1e-9)
        ax.set_xticks(across, [duration(10**power) for power in across], size=9)
        ax.set_xlabel("simulated latency t of 1,000 km")
        most = max(shares, key=shares.__getitem__)
        listed = ", ".join(f"{name} {share:.0%}" for name, share in shares.items() if share)
        title = f"{heading}:\n{most} wins {shares[most]:.0%}"
        picture = finish(ax, title, f"Shares of a map of latency and bandwidth, by simulated time: {listed}.")
    up = np.arange(np.ceil(y.min() + np.log10(8) - 1e-9), y.max() + np.log10(8) + 1e-9) - np.log10(8)
    axes[0].set_yticks(up, [bit_rate(10**-power) for power in up], size=9)
    axes[0].set_ylabel("bandwidth of a fast link")
    key = [Patch(color=tints[i], alpha=0.6, label=f"{i + 1} {name}") for i, name in enumerate(names)]
    dots = ax.scatter([], [], s=5, c=INK, linewidths=0, label=f"lead under {CLOSE - 1:.0%}")
    picture.legend(handles=[*key, dots, star], loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    return picture
