"""MATCHA's plans: which links a budget buys, and how fast the network then agrees."""

from collections.abc import Mapping, Sequence

import networkx as nx
import numpy as np
from matplotlib.axes import Axes

from course_lib.decentralized.matcha import Plan
from course_lib.viz._toolkit import chart, draw
from course_lib.viz.decentralized.topology import (
    draw_lines,
    link_lines,
    node_name,
    node_places,
    number_spots,
)
from course_lib.viz.figure import ALERT, GREY, INK, Picture, canvas, colour, finish, marker, panels


def critical_links(graph: nx.Graph, lost: Mapping[tuple, float], ax: Axes | None = None) -> Picture:
    """The graph, with the share of λ₂ that is `lost` without each link written on that link."""
    ax = canvas(ax, size=(7, 4.2))
    place = node_places(graph)
    worst = max(lost, key=lambda edge: lost[edge])
    colours = [ALERT if edge == worst else GREY for edge in lost]
    lines = link_lines(place, lost)
    draw_lines(ax, lines.values(), color=colours, lw=[1 + 6 * share for share in lost.values()])
    for edge, at in number_spots(place, lines).items():
        draw.text(ax, at, f"{abs(lost[edge]):.0%}", size=8, bbox=draw.BACKING)
    draw.nodes(ax, list(place.values()), map(node_name, place), "white", s=300, c=INK, edgecolors="white")
    ax.margins(0.07)
    ax.set_axis_off()
    return finish(
        ax,
        f"Cutting link {node_name(worst[0])}–{node_name(worst[1])} loses {lost[worst]:.0%} of λ₂; "
        f"the median link, {np.median(list(lost.values())):.0%}",
        "A graph whose links are labelled with the share of the connectivity that is lost without them.",
    )


def weight_curve(alphas: np.ndarray, rhos: Sequence[float], plan: Plan, ax: Axes | None = None) -> Picture:
    """ρ against the mixing weight α, with the `plan`'s own choice circled."""
    if plan.alpha is None:
        raise ValueError("This plan has a weight for each link, not one α: use method='paper'.")
    ax = canvas(ax, size=(6.5, 3.4))
    ax.plot(alphas, rhos, color=colour(0))
    ax.axhline(1, linestyle=":", color=INK)
    ax.plot(plan.alpha, plan.rho, "o", markersize=11, fillstyle="none", mew=2, color=ALERT)
    ax.set(xlabel="mixing weight α", ylabel="ρ (lower agrees faster)", ylim=(plan.rho - 0.05, 1.2))
    return finish(
        ax,
        f"The best weight is α = {plan.alpha:.3f}, where ρ = {plan.rho:.3f}",
        "A convex curve that starts at 1, falls to the circled point and rises past 1 again.",
    )


def rho_methods(budgets: Sequence[float], curves: Mapping[str, Mapping[str, Sequence[float]]]) -> Picture:
    """ρ against budget: a panel for each kind of weights, holding a "MATCHA" and a "periodic" curve.

    The last budget must be 1, where both are vanilla with that panel's weights.
    """
    if budgets[-1] != 1:
        raise ValueError("The last budget must be 1, which is vanilla: add it to budgets.")
    axes = panels(1, len(curves), size=(10, 3.8), sharey=True)
    for ax, (weights, methods) in zip(axes, curves.items(), strict=True):
        vanilla = methods["MATCHA"][-1]
        for i, (name, rhos) in enumerate(methods.items()):
            ax.plot(budgets, rhos, "--" if i else "-", marker=marker(i), color=colour(i), label=name)
        ax.axhline(vanilla, linestyle=":", color=INK, label="vanilla")
        ax.set(xlim=(0, 1.04), xlabel="budget (share of matchings per step)")
        enough = next(b for b, rho in zip(budgets, methods["MATCHA"], strict=True) if rho <= vanilla + 1e-3)
        picture = finish(
            ax,
            f"{weights}: vanilla's ρ at budget {enough:g}",
            f"ρ against budget. Vanilla has {vanilla:.3f}; MATCHA's best is {min(methods['MATCHA']):.3f}.",
        )
    axes[0].set_ylabel("ρ (lower agrees faster)")
    axes[-1].legend(frameon=False)
    return picture


def worst_and_rest(
    shares: Mapping[str, np.ndarray], experiments: Mapping[str, Mapping[str, Sequence[float]]]
) -> Picture:
    """Each plan's eigenvalues of E[WᵀW], then its squared disagreement by step in each experiment."""
    first, *others = panels(1, 1 + len(experiments), size=(10, 3.5))
    for i, (name, values) in enumerate(shares.items()):
        first.plot(np.arange(len(values)) + 2, np.sort(values)[::-1], marker=marker(i), ms=4, label=name)
    first.set(xlabel="pattern, slowest first", ylabel="share that a step leaves", ylim=(0, 1))
    chart.legend(first, "upper right")
    worst, mean = (min(shares, key=lambda name: of(shares[name])) for of in (np.max, np.mean))
    title = f"Worst pattern: {worst} is lower\nOn average: {mean} is lower"
    picture = finish(first, title, "The share of each pattern that a step leaves, for each plan.")
    for ax, (experiment, curves) in zip(others, experiments.items(), strict=True):
        for i, curve in enumerate(curves.values()):
            ax.plot(np.arange(len(curve)) + 1, curve, marker=marker(i), markevery=10, ms=4)
        wide = any(max(curve) > 1000 * min(curve) for curve in curves.values())
        ax.set(xlabel="step", ylabel="squared disagreement", yscale="log" if wide else "linear")
        (low, name), *_, (high, _name) = sorted((curve[-1], name) for name, curve in curves.items())
        finish(ax, f"{experiment}:\n{name} ends {high / low:.1f}× lower", "Disagreement against steps.")
    return picture
