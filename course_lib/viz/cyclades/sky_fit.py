"""Figures of a fit to the sky."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import AsinhNorm

from course_lib._plumbing.arguments import whole_number
from course_lib.problems.sky import Sky
from course_lib.problems.sky_fit import Catalogue, catalogue, model
from course_lib.viz.figure import GREY, INK, Picture, colour, counted, finish, marker, panels


def image_model_residual(
    sky: Sky, w: np.ndarray, centre: tuple[int, int] | None = None, side: int = 120
) -> Picture:
    """The image, the model from the parameters `w`, and their difference, on one colour scale.

    With `centre=(row, column)`, zoom to a square of `side` pixels there and mark the fitted positions. The
    scale depends only on the whole image, so that different zooms and fits can be compared.
    """
    window = _window(sky, centre, side)
    rows, columns = window
    background = np.median(sky.image)
    image, fitted = sky.image[window] - background, model(sky, w)[window] - background
    residual = image - fitted
    limit = float(np.abs(sky.image - background).max()) or 1.0
    scale = AsinhNorm(linear_width=limit / 8, vmin=-limit, vmax=limit)
    extent = (columns.start - 0.5, columns.stop - 0.5, rows.stop - 0.5, rows.start - 0.5)
    step = max(1, max(image.shape) // 450)  # a panel has no room for more pixels, and they are slow to draw

    axes = panels(1, 3, size=(10, 3.7), sharex=True, sharey=True)
    for ax, light in zip(axes, (image, fitted, residual)):
        shown = ax.imshow(light[::step, ::step], cmap="RdGy", norm=scale, extent=extent)
        ax.set_xlabel("column (pixels)")
    axes[0].set_ylabel("row (pixels)")
    bar = axes[0].figure.colorbar(shown, ax=axes, shrink=0.85, pad=0.02, label="pixel value above the sky")
    ticks = list(limit * np.array([-1, -0.25, 0, 0.25, 1]))
    bar.set_ticks(ticks, labels=[f"{tick:.2g}" for tick in ticks])
    bar.minorticks_off()
    # Dashes, for readers who cannot tell red from grey.
    if residual.min() < -limit / 8 and centre is not None:
        axes[2].contour(residual, [-limit / 8], colors=INK, linewidths=0.6, extent=extent, origin="upper")

    found = catalogue(sky, w)
    left, right, bottom, top = extent
    inside = (left <= found.column) & (found.column <= right) & (top <= found.row) & (found.row <= bottom)
    if centre is not None:
        axes[1].plot(found.column[inside], found.row[inside], "+", color=colour(1), ms=4)
    axes[0].set(xlim=(left, right), ylim=(bottom, top))

    before, after = np.sum(image**2), np.sum(residual**2)
    remains = f"{after / before:.1%} of the\nsquared signal remains" if before else "the image\nis flat here"
    count = int(inside.sum())
    finish(axes[0], "Image", "A negative of the sky, in which brighter is darker.")
    finish(axes[1], f"Model: {counted(count, 'source')}", "A round blob for each fitted source.")
    return finish(
        axes[2], f"Residual: {remains}", "Image minus model: grey is light missed, red is too much."
    )


def recovery(truth: Catalogue, fits: Catalogue | Mapping[str, Catalogue]) -> Picture:
    """Recovered against true brightness, size and position. Compare fits as `{"jointly": a, "alone": b}`."""
    named = {"fit": fits} if isinstance(fits, Catalogue) else fits
    if not named or any(len(fit.row) != len(truth.row) for fit in named.values()):
        raise ValueError(f"Give at least one fit, each with the {len(truth.row):,} sources of the truth.")
    for ax, quantity in zip(panels(1, 3, size=(10, 3.9)), ("brightness", "size", "position")):
        picture = _recovered(ax, truth, named, quantity)
    return picture


def _recovered(ax: Axes, truth: Catalogue, named: Mapping[str, Catalogue], quantity: str) -> Picture:
    """One panel of `recovery`. Positions are drawn as offsets from the true ones."""
    errors = []
    for index, (name, fit) in enumerate(named.items()):
        if quantity == "position":
            x, y = fit.column - truth.column, fit.row - truth.row
            errors.append(f"{name} {np.hypot(x, y).mean():.2f} px")
        else:
            x, y = getattr(truth, quantity), getattr(fit, quantity)
            errors.append(f"{name} {np.abs(y / x - 1).mean():.1%}")
        ax.plot(x, y, marker(index), color=colour(index), mfc="none", ms=4 + index, label=name)

    if quantity == "position":
        reach = np.abs([*ax.get_xlim(), *ax.get_ylim()]).max()
        ax.axhline(0, color=GREY, lw=0.8, zorder=0)
        ax.axvline(0, color=GREY, lw=0.8, zorder=0)
        ax.set(xlim=(-reach, reach), ylim=(reach, -reach))
        ax.set(xlabel="error in column (pixels)", ylabel="error in row (pixels)")
        alt = "A mark for each source; a perfect fit is at the centre."
    else:
        unit = "pixels" if quantity == "size" else "summed pixel values"
        low = getattr(truth, quantity).min()
        ax.axline((low, low), slope=1, color=GREY, lw=0.8, zorder=0, label="exact")
        ax.set(xlabel=f"true ({unit})", ylabel=f"recovered ({unit})")
        ax.legend(fontsize=8, loc="best")
        alt = "Recovered against true values; a perfect fit lies on the line."
    return finish(ax, f"Mean error in {quantity}:\n{', '.join(errors)}", alt)


def _window(sky: Sky, centre: tuple[int, int] | None, side: int) -> tuple[slice, slice]:
    """The rows and columns to show. A zoom near an edge slides inwards."""
    side, (height, width) = whole_number("side", side, least=2), sky.image.shape
    if centre is None:
        return slice(0, height), slice(0, width)
    if np.shape(centre) != (2,) or not (0 <= centre[0] < height and 0 <= centre[1] < width):
        raise ValueError(f"centre must be a (row, column) inside the {height} x {width} image, not {centre}.")
    top, left = (max(0, min(int(c) - side // 2, n - side)) for c, n in zip(centre, (height, width)))
    return slice(top, min(top + side, height)), slice(left, min(left + side, width))
