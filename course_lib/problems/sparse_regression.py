"""Logistic or least-squares regression on a sparse matrix. One row is one update.

The loss is the mean over the n rows of f(x·w + bias, y), plus l2 |w|² / 2, where f(z, y) is
log(1 + exp(-y z)) or (z - y)² / 2. A row's gradient is zero outside its features, so two rows conflict only
when they share one. Three things spoil that, and `problem` can switch each on or cure it: a bias, dense
weight decay, and a feature that most rows have.
"""

import math
from pathlib import Path

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy import sparse, special

from course_lib._plumbing.arguments import non_negative, whole_number
from course_lib.problems._inputs import checks
from course_lib.problems.updates import UpdateProblem


@njit(cache=True, nogil=True)
def update(u: int, w: np.ndarray, data: tuple) -> None:
    """One gradient step on row u, followed by weight decay."""
    indptr, features, values, y, logistic, learning_rate, shrink, dense = data
    row = range(indptr[u], indptr[u + 1])
    z = 0.0
    for k in row:
        z += values[k] * w[features[k]]
    slope = -y[u] / (1 + math.exp(min(y[u] * z, 700.0))) if logistic else z - y[u]  # of f, at z
    for k in row:
        w[features[k]] -= learning_rate * slope * values[k]
    if dense:
        for j in range(len(shrink)):
            w[j] *= shrink[j]
    else:
        for k in row:
            w[features[k]] *= shrink[features[k]]


def problem(
    X: sparse.sparray | sparse.spmatrix | ArrayLike,
    y: ArrayLike,
    loss: str = "logistic",
    *,
    l2: float = 0.0,
    decay: str = "lazy",
    bias: bool = False,
    drop_densest: int = 0,
    learning_rate: float | None = None,
) -> UpdateProblem:
    """Fit `y` from `X`, a SciPy sparse matrix of any format or an array, with a row for each example.

    Duplicate entries of X are added, and stored zeros touch nothing. `loss` is "logistic", for labels with
    two values of which the larger is the positive class, or "squares".

    `decay="dense"` shrinks every weight in every update, so all updates conflict. `decay="lazy"` shrinks only
    the row's own weights, and makes up for it: a feature found in c of the n rows decays n / c times as hard
    (as in the Hogwild! paper). Over an epoch the penalty is the same, so both minimise the same loss as the
    learning rate goes to 0. They do not take the same steps: this is not the other lazy method, which
    postpones each decay and applies it exactly later. Decay divides by 1 + rate × penalty, so it never
    overshoots.

    `bias=True` adds a last parameter, without a penalty, that every update touches. `drop_densest=k` ignores
    the k most common features, which changes the model; their weights keep their places and stay 0.

    The default learning rate cannot overshoot on any row. It is constant, so the loss levels off above its
    minimum; a smaller rate gets closer, more slowly.
    """
    if loss not in ("logistic", "squares"):
        raise ValueError(f'loss must be "logistic" or "squares", not {loss!r}.')
    if decay not in ("lazy", "dense"):
        raise ValueError(f'decay must be "lazy" or "dense", not {decay!r}.')
    l2, logistic = non_negative("l2", l2), loss == "logistic"
    X = _without_densest(checks.sparse_matrix(X), whole_number("drop_densest", drop_densest, least=0))
    n, d = X.shape
    targets = checks.row_targets(y, n, logistic)
    if bias:
        X = sparse.csr_array(sparse.hstack([X, sparse.csr_array(np.ones((n, 1)))]))

    if learning_rate is None:
        curvature = X.power(2).sum(axis=1).max() * (0.25 if logistic else 1.0)  # the most on any row
        learning_rate = 0.25 / ((curvature + l2) or 1.0)
    learning_rate = non_negative("learning_rate", learning_rate)

    dense = decay == "dense" and l2 > 0
    if dense and n * X.shape[1] > 10**8:
        raise ValueError(f'Dense decay on {n:,} rows of {d:,} features is too large; use decay="lazy".')
    access = sparse.csr_array(np.ones(X.shape, bool)) if dense else X.astype(bool)
    touches = np.maximum(np.bincount(access.indices, minlength=X.shape[1]), 1)
    shrink = 1 / (1 + learning_rate * l2 * n / touches)
    shrink[d:] = 1.0  # the bias has no penalty

    def mean_loss(w: np.ndarray) -> float:
        z = X @ w
        losses = np.logaddexp(0, -targets * z) if logistic else (z - targets) ** 2 / 2
        return float(losses.mean() + l2 * np.sum(w[:d] ** 2) / 2)

    rows = (X.indptr.astype(np.int64), X.indices.astype(np.int64), X.data)
    data = (*rows, targets, logistic, learning_rate, shrink, dense)
    return UpdateProblem(access, np.zeros(X.shape[1]), update, data, mean_loss)


def synthetic(
    rows: int = 10_000,
    features: int = 2000,
    per_row: int = 5,
    loss: str = "logistic",
    popularity: str = "uniform",
    seed: int = 0,
    **options: object,
) -> UpdateProblem:
    """A random linear model and noisy examples of it. `options` go to `problem`.

    Each row draws `per_row` features, with replacement. They are equally common, or with
    `popularity="power"` feature j is drawn in proportion to 1 / (j + 1), like the words of a language.
    """
    rows, features = whole_number("rows", rows), whole_number("features", features)
    per_row = whole_number("per_row", per_row)
    if popularity not in ("uniform", "power"):
        raise ValueError(f'popularity must be "uniform" or "power", not {popularity!r}.')
    random = np.random.default_rng(seed)
    share = 1 / np.arange(1, features + 1) if popularity == "power" else np.ones(features)
    columns = random.choice(features, size=rows * per_row, p=share / share.sum())
    values = random.choice([-1.0, 1.0], size=len(columns)) / np.sqrt(per_row)
    X = sparse.csr_array((values, columns, per_row * np.arange(rows + 1)), shape=(rows, features))
    z = X @ random.normal(size=features)
    y = random.random(rows) < special.expit(4 * z) if loss == "logistic" else z + random.normal(0, 0.1, rows)
    return problem(X, y, loss, **options)  # type: ignore[arg-type]


def read_svmlight(path: str | Path) -> tuple[sparse.csr_array, np.ndarray]:
    """The `X` and `y` for `problem` from an svmlight (LIBSVM) file, with lines such as `-1 3:0.5 17:2`.

    Features are numbered from 1, unless the file has a feature 0. The file may be compressed (.gz, .bz2).
    """
    from course_lib.problems._readers.svmlight import read

    return read(Path(path).expanduser())


def _without_densest(X: sparse.csr_array, count: int) -> sparse.csr_array:
    if count >= X.shape[1]:
        raise ValueError(f"drop_densest must be below the number of features, {X.shape[1]:,}, not {count:,}.")
    if count:
        densest = np.argsort(-np.bincount(X.indices), kind="stable")[:count]
        X.data[np.isin(X.indices, densest)] = 0
        X.eliminate_zeros()
    return X
