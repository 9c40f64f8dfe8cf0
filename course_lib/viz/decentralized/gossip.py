"""Gossip on a graph. A `history` has a row for each step and a column for each node of `list(graph)`."""

from collections.abc import Mapping, Sequence

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection

from course_lib.topology import laplacian, spectral_gap
from course_lib.viz._toolkit import chart, draw
from course_lib.viz.decentralized.topology import draw_lines, link_lines, node_name, node_places
from course_lib.viz.figure import ALERT, GREY, INK, Picture, canvas, colour, finish, marker, panels

FLOOR = 1e-12  # Below this share of the first disagreement, rounding takes over.


def by_hand(graph: nx.Graph, history: np.ndarray) -> Picture:
    """A small graph at each step, with every node's number written on it."""
    for k, ax in enumerate(panels(1, len(history), (9, 2.6))):
        _nodes(ax, graph, history[k], 900, "Blues", (0, 2 * history.max()))
        for (node, place), value in zip(node_places(graph).items(), history[k], strict=True):
            draw.text(ax, place, f"{value:.3g}", size=12)
            shift = (0, 20 if place[1] > 0 else -27)
            ax.annotate(
                f"node {node_name(node)}", place, shift, textcoords="offset points", ha="center", size=8
            )
        ax.margins(0.2, 0.6)
        title = f"Step {k}: sum {history[k].sum():g}, range {np.ptp(history[k]):.3g}"
        picture = finish(ax, title, f"The nodes hold {history[k].round(1).tolist()}.")
    return picture


def spread(graph: nx.Graph, history: np.ndarray, step: int, ax: Axes | None = None) -> Picture:
    """The map at one step. A node is larger and darker the more it holds; the average must be positive."""
    alone = ax is None
    ax = canvas(ax, (9, 6.8))
    share = history[step] / history[0].mean()
    size = (130 if alone else 10) + 50 * share.clip(0, 6)
    dots = _nodes(ax, graph, share, size, "YlGnBu", (0, 2))
    if alone:
        for (node, at), held in zip(node_places(graph).items(), share, strict=True):
            draw.text(ax, at, node_name(node), size=6.5, color="white" if held > 1.2 else "black")
        ax.figure.colorbar(dots, ax=ax, shrink=0.7, extend="both", label="value ÷ true average")
    close = np.sum(abs(share - 1) <= 0.1)
    title = f"Step {step}: {close} of {len(graph)} within 10%" + " of the average" * alone
    return finish(ax, title, f"A map whose nodes hold {share.min():.2f} to {share.max():.2f} of the average.")


def spread_film(graph: nx.Graph, history: np.ndarray, steps: Sequence[int]) -> Picture:
    """The map at four steps."""
    axes = panels(2, 2, (9, 6.6))
    for ax, step in zip(axes, steps, strict=True):
        picture = spread(graph, history, step, ax)
    picture.colorbar(axes[0].collections[-1], ax=axes, shrink=0.5, extend="max", label="value ÷ true average")
    return picture


def patterns(graph: nx.Graph, numbers: Sequence[int]) -> Picture:
    """Eigenvectors of the Laplacian on the map. They are numbered from 1, the smoothest first."""
    values, vectors = np.linalg.eigh(laplacian(graph))
    for ax, i in zip(panels(1, len(numbers), (9.5, 3)), numbers, strict=True):
        v = vectors[:, i - 1] / vectors[abs(vectors[:, i - 1]).argmax(), i - 1]
        _nodes(ax, graph, v, 40 + 200 * abs(v), "PuOr", (-2, 2))
        for place, value in zip(node_places(graph).values(), v, strict=True):
            draw.text(ax, place, "+" if value > 0 else "−", size=9)
        title = f"Pattern {i}: λ = {abs(values[i - 1]):.2f}"
        picture = finish(ax, title, f"On a map, {np.sum(v > 0)} of {len(v)} nodes are positive.")
    return picture


def factors(graph: nx.Graph, alpha: float, ax: Axes | None = None) -> Picture:
    """What a step with W = I − αL multiplies each pattern by."""
    ax = canvas(ax, (8, 3.8))
    values = np.linalg.eigvalsh(laplacian(graph))
    factor = 1 - alpha * values
    worst = 1 + abs(factor[1:]).argmax()
    ax.axhspan(-1, 1, color=colour(0), alpha=0.08, label="patterns in this band shrink")
    ax.vlines(values, 0, factor, color=GREY)
    ax.plot(values[1:], factor[1:], "o")
    ax.plot(0, 1, "s", color=INK, label="the average")
    ax.plot(values[worst], factor[worst], "D", color=ALERT, ms=9, label="largest in size")
    ax.set(xlabel="eigenvalue λ of L", ylabel="factor per step, 1 − αλ")
    ax.set_ylim(min(-1.8, factor.min() - 0.1), 1.2)
    chart.legend(ax, "lower left")
    gap = 1 - abs(factor[worst])
    title = f"α = {alpha:.2f}: the worst factor is {factor[worst]:.3f}, so the gap is {gap:.3f}"
    return finish(ax, title, "The factors lie on a line that falls from 1.")


def rates(runs: Mapping[str, tuple[np.ndarray, np.ndarray]], ax: Axes | None = None) -> Picture:
    """Disagreement against steps, and the bound from the spectral gap, for each name's (W, history)."""
    ax = canvas(ax, (8, 4))
    found = []
    for i, (name, (W, history)) in enumerate(runs.items()):
        error, steps = _disagreement(history), np.arange(len(history))
        gap, every = spectral_gap(W), max(1, len(history) // 20)
        ax.semilogy(steps, error.clip(FLOOR), marker=marker(i), markevery=every, color=colour(i), label=name)
        ax.semilogy(steps, ((1 - gap) ** steps).clip(FLOOR), "--", color=colour(i), label="(1 − gap)ᵏ")
        last = max(1, int(np.sum(error > FLOOR)) - 1)
        found.append(
            f"{name}: gap {gap:.4f}; the last step measured removes {1 - error[last] / error[last - 1]:.4f}"
        )
    ax.set(xlabel="step k", ylabel="disagreement ÷ its first value")
    chart.legend(ax)
    return finish(ax, "\n".join(found), "On a log scale each curve stays on or below its dashed bound.")


def predicted_and_measured(
    predicted: Sequence[float], measured: Sequence[float], ax: Axes | None = None
) -> Picture:
    """The steps that the gap predicts against the steps taken, with a point for each network."""
    ax = canvas(ax, (7, 4.2))
    ends = [min(measured), max(predicted)]
    ax.loglog(ends, ends, "--", color=GREY, label="measured = predicted")
    ax.loglog(predicted, measured, "o", label="a real network")
    ax.set(xlabel="steps predicted from the gap", ylabel="steps measured")
    chart.legend(ax)
    share = np.divide(measured, predicted)
    title = f"{len(share)} networks take {share.min():.0%} to {share.max():.0%} of the predicted steps"
    return finish(ax, title, "A scatter plot on log scales, with the line of equality.")


def growth(
    sizes: Sequence[int], costs: Mapping[str, Sequence[float]], unit: str, ax: Axes | None = None
) -> Picture:
    """A cost against the number of nodes, with a line for each name."""
    ax = canvas(ax, (8, 4.2))
    order = sorted(costs, key=lambda name: -costs[name][-1])
    for name in order:
        chart.curve(ax, list(costs).index(name), sizes, costs[name], f"{name}: {costs[name][-1]:,.0f}")
    chart.log_counts(ax, sizes, "nodes p")
    ax.set(yscale="log", ylabel=unit)
    ax.minorticks_off()
    chart.legend(ax, "beside", title=f"at p = {sizes[-1]}")
    return finish(
        ax, f"{unit.capitalize()}: fewest for {order[-1]}, most for {order[0]}", "Lines on log scales."
    )


def outcome(graph: nx.Graph, history: np.ndarray) -> Picture:
    """The graph at the last step, beside every node's value at every step."""
    if not graph:
        return finish(canvas(size=(4, 1)), "The graph has no nodes", "An empty chart.")
    left, right = panels(1, 2, (9.5, 3.6), width_ratios=[2, 3])
    start, end, error = history[0], history[-1], _disagreement(history)
    _nodes(left, graph, end, 110, "YlGnBu", (start.min(), start.max()))
    finish(left, f"Step {len(history) - 1}", "The graph, darker where a node holds more.")
    right.plot(history, color=colour(0), linewidth=0.8, alpha=0.7)
    right.axhline(start.mean(), color=ALERT, linestyle="--", label=f"true average, {start.mean():.2f}")
    right.set(xlabel="step k", ylabel="each node's value")
    right.legend(loc="upper center")
    if error[-1] > 1:
        title = f"Diverges: disagreement has grown {error[-1]:.3g}-fold"
    elif error[-1] < 0.005:
        title = f"All agree on {end.mean():.2f}"
    else:
        title = f"Still apart: values run from {end.min():.2f} to {end.max():.2f}"
    return finish(right, title, "A line for each node, and a dashed line at the true average.")


def _disagreement(history: np.ndarray) -> np.ndarray:
    return history.std(axis=1) / (history[0].std() or 1)


def _nodes(
    ax: Axes,
    graph: nx.Graph,
    values: np.ndarray,
    size: float | np.ndarray,
    colours: str,
    limits: tuple[float, float],
) -> PathCollection:
    place = node_places(graph)
    draw_lines(ax, link_lines(place, graph.edges()).values(), color=GREY, lw=1)
    draw.as_map(ax, 0.08)
    x, y = np.transpose([place[node] for node in graph])
    return ax.scatter(x, y, size, values, cmap=colours, clim=limits, edgecolors=INK, linewidths=0.6, zorder=2)
