"""Joint inference in the manner of Celeste: fit the position, brightness and size of every light source.

The model is a flat background plus a round Gaussian for each source, cut off at the edge of its patch, and
the loss is the mean squared error of a pixel. (Celeste itself is Bayesian, with far richer sources.) One
update refits one source to the light that the others leave unexplained.

The parameters `w` are the residual, image minus model, with the pixels numbered as in `sky.access`, and then
four numbers for each source. An update rewrites its own four and the residual on its patch, so two updates
conflict exactly when their patches overlap.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy import sparse

from course_lib._plumbing.arguments import non_negative, whole_number
from course_lib.problems.sky import Sky, access
from course_lib.problems.updates import UpdateProblem

_REACH = 3.0  # how many pixels a source may move along each axis from where it was detected
_SMALLEST = 0.5  # a size below this lights one pixel, which cannot fix four numbers


@dataclass(frozen=True, eq=False, repr=False)
class Catalogue:
    """One entry for each source, in the order of `sky.sources`."""

    row: np.ndarray
    column: np.ndarray
    brightness: np.ndarray  # the Gaussian's total light, in pixel values
    size: np.ndarray  # its standard deviation, in pixels

    def __repr__(self) -> str:
        return f"<Catalogue: row, column, brightness and size of {len(self.row):,} sources>"


@njit(cache=True, nogil=True)
def update(u: int, w: np.ndarray, data: tuple) -> None:
    """Improve source u, and keep the residual on its patch up to date."""
    image, boxes, lower, upper, jointly = data  # the image has had its background taken off
    top, left, bottom, right = boxes[u]
    height, width = image.shape
    own = height * width + 4 * u
    source = np.array([w[own], w[own + 1], w[own + 2], w[own + 3]])

    target = _light(source, boxes[u])
    for i in range(top, bottom):
        for j in range(left, right):
            if jointly:  # its own light and the residual: the image without the other sources
                target[i - top, j - left] += w[i * width + j]
            else:
                target[i - top, j - left] = image[i, j]

    source = _improve(source, target, boxes[u], lower[u], upper[u])

    for k in range(4):
        w[own + k] = source[k]
    if jointly:
        light = _light(source, boxes[u])
        for i in range(top, bottom):
            for j in range(left, right):
                w[i * width + j] = target[i - top, j - left] - light[i - top, j - left]


@njit(cache=True, nogil=True)
def _light(source: np.ndarray, box: np.ndarray) -> np.ndarray:
    """What one source adds to each pixel of its patch."""
    row, column, brightness, size = source
    top, left, bottom, right = box
    light = np.empty((bottom - top, right - left))
    for i in range(top, bottom):
        for j in range(left, right):
            spread = ((i - row) ** 2 + (j - column) ** 2) / size**2
            light[i - top, j - left] = brightness * np.exp(-spread / 2) / (2 * np.pi * size**2)
    return light


@njit(cache=True, nogil=True)
def _improve(
    source: np.ndarray, target: np.ndarray, box: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> np.ndarray:
    """One Gauss-Newton step within the bounds, damped until it lowers the error (Levenberg-Marquardt)."""
    curvature, downhill, error = _linearise(source, target, box)
    for k in range(4):
        pinned = source[k] <= lower[k] if downhill[k] < 0 else source[k] >= upper[k]
        if pinned or curvature[k, k] == 0:  # the step leaves this number alone
            curvature[k, :] = curvature[:, k] = downhill[k] = 0.0
            curvature[k, k] = 1.0
    for damping in (1e-3, 0.1, 1.0, 10.0, 100.0):
        damped = curvature.copy()
        for k in range(4):
            damped[k, k] *= 1 + damping
        trial = _solve(damped, downhill.copy())
        for k in range(4):
            trial[k] = min(max(source[k] + trial[k], lower[k]), upper[k])
        if _linearise(trial, target, box)[2] < error:
            return trial
    return source


@njit(cache=True, nogil=True)
def _linearise(
    source: np.ndarray, target: np.ndarray, box: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """JᵀJ, Jᵀe and eᵀe, where e is target minus light and J is the light's derivative by the four numbers."""
    row, column, brightness, size = source
    top, left, bottom, right = box
    unit = _light(np.array([row, column, 1.0, size]), box)
    curvature, downhill, error = np.zeros((4, 4)), np.zeros(4), 0.0
    for i in range(top, bottom):
        for j in range(left, right):
            shape = unit[i - top, j - left]
            e = target[i - top, j - left] - brightness * shape
            y, x, scale = (i - row) / size, (j - column) / size, brightness * shape / size
            J = (scale * y, scale * x, shape, scale * (y * y + x * x - 2))
            error += e * e
            for a in range(4):
                downhill[a] += J[a] * e
                for b in range(4):
                    curvature[a, b] += J[a] * J[b]
    return curvature, downhill, error


@njit(cache=True, nogil=True)
def _solve(A: np.ndarray, b: np.ndarray) -> np.ndarray:
    """A⁻¹b for positive definite A, in place. LAPACK would bring its own threads and locks into an update."""
    for k in range(len(b)):
        for i in range(len(b)):
            if i != k:
                factor = A[i, k] / A[k, k]
                b[i] -= factor * b[k]
                for j in range(len(b)):
                    A[i, j] -= factor * A[k, j]
    for k in range(len(b)):
        b[k] /= A[k, k]
    return b


def problem(sky: Sky, jointly: bool = True) -> UpdateProblem:
    """Fit every source of `sky`. An epoch gives each source one step, which never raises its patch's error.

    With `jointly=False` the same steps fit each source to the raw image, as if it had no neighbours. Then
    nothing conflicts, the residual in `w` is not used, and overlapping sources each claim the shared light.

    A source stays within 3 pixels of where it was detected, with a size from 0.5 pixels to a third of the
    patch. A galaxy larger than that, or a saturated star, leaves its mark in the residual.
    """
    n, pixels = len(sky.sources), sky.image.size
    if n == 0:
        raise ValueError("This sky has no sources to fit; detect them with a lower threshold.")
    if sky.patch < 3:
        raise ValueError(f"A patch of side {sky.patch} is too small to fit four numbers; use at least 3.")
    image = np.ascontiguousarray(sky.image - _background(sky))
    ones, largest = np.ones(n), sky.patch / 3
    first, last = sky.boxes[:, :2] - 0.5, sky.boxes[:, 2:] - 0.5
    lower = np.column_stack([np.maximum(sky.sources - _REACH, first), 0 * ones, _SMALLEST * ones])
    upper = np.column_stack([np.minimum(sky.sources + _REACH, last), np.inf * ones, largest * ones])

    size, peak = min(1.5, largest), np.maximum(image[tuple(sky.sources.T)], 0)
    guess = np.column_stack([sky.sources, 2 * np.pi * size**2 * peak, size * ones])
    start = np.concatenate([(image - _render(sky, guess)).ravel(), guess.ravel()])

    patches = access(sky)
    own = sparse.csr_array((np.ones(4 * n, bool), np.arange(4 * n), 4 * np.arange(n + 1)))
    shared = patches if jointly else sparse.csr_array((n, pixels), dtype=bool)

    def loss(w: np.ndarray) -> float:
        # Not from the residual in w, which an update lost to a race leaves wrong.
        return float(np.mean((image - _render(sky, _sources(sky, w))) ** 2))

    data = (
        image,
        np.ascontiguousarray(sky.boxes),
        np.ascontiguousarray(lower),
        np.ascontiguousarray(upper),
        bool(jointly),
    )
    return UpdateProblem(sparse.hstack([shared, own]), start, update, data, loss, np.diff(patches.indptr))


def catalogue(sky: Sky | UpdateProblem, w: np.ndarray) -> Catalogue:
    """The sources that the parameters `w` describe. Takes the sky, or the problem made from it."""
    return Catalogue(*_sources(sky, w).T.copy())


def model(sky: Sky, w: np.ndarray) -> np.ndarray:
    """The image that the parameters `w` predict, background included."""
    return _background(sky) + _render(sky, _sources(sky, w))


def synthetic(
    sources: int = 60,
    side: int = 200,
    *,
    blended: float = 0.5,
    separation: float = 6.0,
    noise: float = 0.01,
    patch: int = 25,
    seed: int = 0,
) -> tuple[Sky, Catalogue]:
    """A square sky of Gaussian sources and Gaussian noise, and its true catalogue.

    The first sources come in pairs, (0, 1), (2, 3) and so on, that are `separation` pixels apart; `blended`
    is the share that do. Others may overlap by chance. The sky lists every source at its nearest pixel, as a
    perfect detector would, so that the two catalogues match entry by entry.
    """
    n, side = whole_number("sources", sources), whole_number("side", side)
    separation, noise = non_negative("separation", separation), non_negative("noise", noise)
    if non_negative("blended", blended) > 1:
        raise ValueError(f"blended is a share of the sources, from 0 to 1, not {blended!r}.")
    if side < 2 * separation + 1:
        raise ValueError(f"A side of {side} has no room for pairs {separation:g} apart; enlarge it.")
    random = np.random.default_rng(seed)
    position = random.uniform(separation, side - 1 - separation, (n, 2))
    for second in range(1, int(blended * n), 2):
        angle = random.uniform(0, 2 * np.pi)
        position[second] = position[second - 1] + separation * np.array([np.sin(angle), np.cos(angle)])
    size = random.uniform(1.2, 2.5, n)
    brightness = 2 * np.pi * size**2 * random.uniform(0.15, 0.8, n)

    image = random.normal(0.05, noise, (side, side))
    for (row, column), s, b in zip(position, size, brightness):
        down, across = (np.exp(-(((np.arange(side) - centre) / s) ** 2) / 2) for centre in (row, column))
        image += b / (2 * np.pi * s**2) * np.outer(down, across)
    truth = Catalogue(position[:, 0], position[:, 1], brightness, size)
    return Sky(image, np.rint(position).astype(np.int64), patch), truth


def _background(sky: Sky) -> float:
    """The level of the empty sky: the median, after leaving out the pixels that stand far from it."""
    values = sky.image.ravel()[:: 1 + sky.image.size // 100_000]
    for _ in range(5):
        distance = np.abs(values - np.median(values))
        values = values[distance <= 4 * np.median(distance)]
    return float(np.median(values))


def _sources(sky: Sky | UpdateProblem, w: np.ndarray) -> np.ndarray:
    """The end of `w`, as a row of four numbers for each source."""
    n = len(sky.sources) if isinstance(sky, Sky) else sky.access.shape[0]
    length = sky.image.size + 4 * n if isinstance(sky, Sky) else len(sky.start)
    if np.shape(w) != (length,):
        raise ValueError(f"w must be the {length:,} weights from a fit of this sky, such as result.weights.")
    return np.array(w[length - 4 * n :], dtype=float).reshape(n, 4)


def _render(sky: Sky, sources: np.ndarray) -> np.ndarray:
    light = np.zeros(sky.image.shape)
    for source, box in zip(np.ascontiguousarray(sources), np.ascontiguousarray(sky.boxes)):
        top, left, bottom, right = box
        light[top:bottom, left:right] += _light(source, box)
    return light
