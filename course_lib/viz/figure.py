"""What every figure shares: one palette, a title that states the finding, and alt text."""

import base64
import html
import io
import warnings
from typing import Any, cast

from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

# The colour-blind-safe palette of Okabe and Ito, with a darker yellow that shows on white.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#555555", "#C9BC1F")
MARKERS = "os^Dv<>P"
INK, GREY, PALE, ALERT = "#222222", "#8A8A8A", "#E6E6E6", "#D55E00"


def colour(index: int) -> str:
    """The colour of rank, core or series `index`. Rank 3 has the same colour in every lecture."""
    return PALETTE[index % len(PALETTE)]


def marker(index: int) -> str:
    """The shape that goes with `colour(index)`, for readers who cannot tell the colours apart."""
    return MARKERS[index % len(MARKERS)]


def ink_on(index: int) -> str:
    """A text colour that can be read on `colour(index)`."""
    return "white" if index % len(PALETTE) in (0, 2, 5, 6) else "black"


class Picture(Figure):
    """A Matplotlib figure that shows itself in a notebook with alt text. Pyplot does not track it."""

    alt = ""

    def draw(self, renderer: RendererBase) -> None:
        with warnings.catch_warnings():
            # A letter that the font lacks shows as a box, which says as much as a warning for each letter.
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
            super().draw(renderer)

    def png(self) -> str:
        """The figure as base64 text."""
        file = io.BytesIO()
        FigureCanvasAgg(self).print_png(file)  # `savefig` would draw twice
        return base64.b64encode(file.getvalue()).decode()

    def image_tag(self, png: str) -> str:
        return f'<img alt="{html.escape(self.alt)}" style="max-width:100%" src="data:image/png;base64,{png}">'

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, dict[str, str]]]:
        png = self.png()
        data = {"text/html": self.image_tag(png), "image/png": png, "text/plain": self.alt}
        return data, {"image/png": {"alt": self.alt}}


def panels(rows: int, columns: int, size: tuple[float, float] = (9, 4), **options: Any) -> list[Axes]:
    """The axes of a new `Picture`, row by row. `size` is in inches; `options` go to `Figure.subplots`."""
    picture = Picture(figsize=size, dpi=96, layout="constrained")
    axes = list(picture.subplots(rows, columns, squeeze=False, **options).flat)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_prop_cycle(color=PALETTE)
    return axes


def canvas(ax: Axes | None = None, size: tuple[float, float] = (8, 4)) -> Axes:
    """The caller's `ax`, or the only axes of a new `Picture`."""
    return ax if ax is not None else panels(1, 1, size)[0]


def finish(ax: Axes, title: str, alt: str) -> Picture:
    """Give `ax` its title, add its description to the figure's alt text, and return the figure."""
    ax.set_title(title, loc="left", fontsize=11, fontweight="bold", wrap=True)
    picture, title = cast(Picture, ax.figure), title.replace(r"\$", "$")
    picture.alt = f"{getattr(picture, 'alt', '')} {title.rstrip('.')}. {alt}".strip()
    return picture


def counted(number: float, noun: str) -> str:
    """Such as '1 round' or '2,046 rounds'."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def duration(seconds: float) -> str:
    """A time in the unit that suits it, such as '3.2 µs'."""
    unit, scale = time_unit(seconds)
    return f"{seconds / scale:.3g} {unit}" if seconds / scale < 999.5 else f"{seconds / scale:,.0f} {unit}"


def time_unit(seconds: float) -> tuple[str, float]:
    """The name and length of the unit in which to show times of about `seconds`."""
    return ("s", 1.0) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)


def byte_size(nbytes: float) -> str:
    """A size such as '8 B' or '64 KiB'."""
    for unit, scale in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if nbytes >= scale:
            return f"{round(nbytes / scale, 1):g} {unit}"
    return f"{nbytes:.0f} B"
