"""Tree collectives: a sum that flattens a cube, and time against ranks."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes

from course_lib.comm import Run
from course_lib.viz._toolkit import chart, draw
from course_lib.viz.figure import GREY, INK, PALE, Picture, canvas, colour, duration, finish, ink_on, panels


def rounds(run: Run) -> list[list[tuple[int, int]]]:
    """The (source, dest) pairs of each round. A message follows all earlier ones at either of its ends."""
    busy_until = [0] * run.ranks
    found: list[list[tuple[int, int]]] = []
    for source, dest, *_ in run.messages:
        number = max(busy_until[source], busy_until[dest])
        if number == len(found):
            found.append([])
        found[number].append((source, dest))
        busy_until[source] = busy_until[dest] = number + 1
    return found


def cube(run: Run, values: Sequence[float], after: int, ax: Axes | None = None) -> Picture:
    """The sums held after round `after` of the reduction `run`, with arrows for the round that comes next."""
    if run.ranks not in (2, 4, 8) or len(values) != run.ranks:
        raise ValueError("The cube needs a run on 2, 4 or 8 ranks, and one value for each.")
    ax = canvas(ax, (4.5, 4))
    steps, held = rounds(run), dict(enumerate(values))
    for pairs in steps[:after]:
        for source, dest in pairs:
            held[dest] += held.pop(source)
    digits = run.ranks.bit_length() - 1
    at = draw.cube(digits)
    edges = [(a, a | 1 << j) for a in range(run.ranks) for j in range(digits) if not a >> j & 1]
    shades = [GREY if a in held and b in held else PALE for a, b in edges]
    draw.links(ax, at, edges, color=shades)
    faces = [colour(rank) if rank in held else "white" for rank in range(run.ranks)]
    ax.scatter(at[:, 0], at[:, 1], s=400, c=faces, edgecolors=PALE, zorder=2)
    for rank, (x, y) in enumerate(at):
        if rank in held:
            ax.text(x, y, f"{held[rank]:g}", color=ink_on(rank), ha="center", va="center", weight="bold")
        ax.text(x + 0.08, y - 0.23, f"{rank:0{digits}b}", fontsize=8, color=INK if rank in held else GREY)
    for source, dest in steps[after] if after < len(steps) else []:
        draw.arrow(ax, at[source], at[dest], colour(source), lw=1.6)
    ax.set(xlim=(-0.2, 1.8), ylim=(-0.3, 1.65), aspect="equal")
    ax.set_axis_off()
    title = f"{f'After round {after}' if after else 'Start'}: {len(held)} left"
    return finish(ax, title, f"Ranks at the corners of a cube, with sums by rank: {held}.")


def flattening(run: Run, values: Sequence[float]) -> Picture:
    """`cube` at the start and after each round, side by side."""
    for after, ax in enumerate(panels(1, len(rounds(run)) + 1, (10, 2.9))):
        picture = cube(run, values, after, ax)
    return picture


def time_against_ranks(
    ranks: Sequence[int],
    simulated: Mapping[str, Sequence[float]],
    formulas: Mapping[str, Sequence[float]] | None = None,
    ax: Axes | None = None,
) -> Picture:
    """Simulated seconds as markers, and `formulas` of the same names as lines through them."""
    ax = canvas(ax, (8, 3.8))
    for index, (name, seconds) in enumerate(simulated.items()):
        formula = (formulas or {}).get(name)
        chart.curve(ax, index, ranks, seconds, name, mfc="none", ls="-" if formula is None else "")
        if formula is not None:
            ax.plot(ranks, formula, color=colour(index), linewidth=1, label=f"{name}, by formula")
    chart.log_counts(ax, [2**j for j in range(max(ranks).bit_length()) if 2**j >= min(ranks)], "ranks, p")
    chart.log_seconds(ax, "simulated time")
    chart.legend(ax, "upper left")
    last = sorted((seconds[-1], name) for name, seconds in simulated.items())
    (least, best), *slower = last
    ratios = " and ".join(f"{name} takes {seconds / least:.1f}×" for seconds, name in slower)
    title = f"On {ranks[-1]:,} ranks, {ratios} as long as {best}"
    times = ", ".join(f"{name} {duration(seconds)}" for seconds, name in last)
    return finish(ax, title, f"Simulated time against ranks, on logarithmic axes, ending at: {times}.")
