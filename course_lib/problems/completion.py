"""Matrix completion: predict the rating that user i gives item j as the dot product of two short vectors.

The parameters `w` hold a row for each user and then a row for each item. One rating is one update, and it
touches two rows. Two ratings conflict when they share a user or an item.
"""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy import sparse

from course_lib._plumbing.arguments import non_negative, whole_number
from course_lib.problems._inputs import checks
from course_lib.problems.updates import UpdateProblem


@njit(cache=True, nogil=True)
def update(u: int, w: np.ndarray, data: tuple) -> None:
    """One gradient step on (w[i]·w[j] - rating)² / 2 + l2 (|w[i]|² + |w[j]|²) / 2, for rating number u."""
    user_rows, item_rows, ratings, learning_rate, l2 = data
    i, j = user_rows[u], item_rows[u]
    error = -ratings[u]
    for k in range(w.shape[1]):
        error += w[i, k] * w[j, k]
    for k in range(w.shape[1]):
        user, item = w[i, k], w[j, k]
        w[i, k] = user - learning_rate * (error * item + l2 * user)
        w[j, k] = item - learning_rate * (error * user + l2 * item)


def problem(
    users: ArrayLike,
    items: ArrayLike,
    ratings: ArrayLike,
    rank: int = 8,
    *,
    shape: tuple[int, int] | None = None,
    learning_rate: float | None = None,
    l2: float = 0.0,
    seed: int = 0,
) -> UpdateProblem:
    """Fit vectors of length `rank`, given that user `users[u]` gave item `items[u]` the rating `ratings[u]`.

    Users and items are each numbered from 0. `shape` says how many there are of each, by default one more
    than the largest number. User i is `w[i]` and item j is `w[shape[0] + j]`. The loss is the mean, over the
    ratings, of what `update` descends. The default learning rate suits the ratings' scale.
    """
    rank, l2 = whole_number("rank", rank), non_negative("l2", l2)
    values = checks.rating_list(ratings)
    user_rows, user_count = checks.numbering("users", users, len(values), None if shape is None else shape[0])
    item_rows, item_count = checks.numbering("items", items, len(values), None if shape is None else shape[1])
    item_rows += user_count
    n, parameters = len(values), user_count + item_count

    # A step overshoots once learning_rate (|w[i]|² + |w[j]|²) passes 1. A fitted row's squared length is
    # about its largest rating, or √rank times a typical one.
    typical = float(np.sqrt(np.mean(values**2))) or 1.0
    if learning_rate is None:
        learning_rate = 0.25 / (max(np.abs(values).max(), np.sqrt(rank) * typical) + l2)
    data = (user_rows, item_rows, values, non_negative("learning_rate", learning_rate), l2)

    touched = np.column_stack([user_rows, item_rows]).ravel()
    access = sparse.csr_array((np.ones(2 * n, bool), touched, 2 * np.arange(n + 1)), shape=(n, parameters))
    start = np.random.default_rng(seed).normal(0, 0.5 * np.sqrt(typical / rank), (parameters, rank))

    def loss(w: np.ndarray) -> float:
        errors = _predict(w, user_rows, item_rows) - values
        lengths = (w**2).sum(axis=1)
        return float(np.mean(errors**2 + l2 * (lengths[user_rows] + lengths[item_rows])) / 2)

    return UpdateProblem(access, start, update, data, loss)


def synthetic(
    users: int = 1000,
    items: int = 1000,
    ratings: int = 100_000,
    rank: int = 8,
    popularity: str = "uniform",
    seed: int = 0,
    *,
    exponent: float = 1.0,
    noise: float = 0.1,
    learning_rate: float | None = None,
    l2: float = 0.0,
) -> UpdateProblem:
    """Ratings of variance about 1 from a random matrix of this rank, plus noise of deviation `noise`.

    Each rating draws its user and its item independently, so a pair can be rated twice. Users are equally
    active. Items are equally popular, or with `popularity="power"` item j is drawn in proportion to
    1 / (j + 1)^exponent. With many ratings for each parameter, the best loss is near noise² / 2.
    """
    users, items = whole_number("users", users), whole_number("items", items)
    ratings, rank = whole_number("ratings", ratings), whole_number("rank", rank)
    exponent, noise = non_negative("exponent", exponent), non_negative("noise", noise)
    if popularity not in ("uniform", "power"):
        raise ValueError(f'popularity must be "uniform" or "power", not {popularity!r}.')
    random = np.random.default_rng(seed).spawn(1)[0]  # not the stream of the start, which would be the truth
    truth = random.normal(0, rank**-0.25, (users + items, rank))
    user = random.integers(users, size=ratings)
    if popularity == "uniform":
        item = random.integers(items, size=ratings)
    else:
        share = np.arange(1.0, items + 1) ** -exponent
        item = random.choice(items, size=ratings, p=share / share.sum())
    values = _predict(truth, user, users + item) + random.normal(0, noise, ratings)
    shape = (users, items)
    return problem(user, item, values, rank, shape=shape, learning_rate=learning_rate, l2=l2, seed=seed)


def _predict(w: np.ndarray, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    """Each w[i]·w[j], in pieces: all the rows of a million ratings would take half a gigabyte at rank 32."""
    pieces = (slice(first, first + 2048) for first in range(0, len(i), 2048))
    return np.concatenate([np.einsum("uk,uk->u", w.take(i[u], 0), w.take(j[u], 0)) for u in pieces])
