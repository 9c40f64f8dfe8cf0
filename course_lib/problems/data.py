"""Real data, and ways to deal samples out to agents."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from course_lib._plumbing.arguments import whole_number
from course_lib.problems._inputs.checks import finite_table
from course_lib.problems._inputs.scaling import scaling_of


def diabetes() -> tuple[np.ndarray, np.ndarray]:
    """Ten measurements of 442 patients, and how far their diabetes had progressed a year later.

    Both are standardised. The data are from Efron, Hastie, Johnstone and Tibshirani, "Least Angle
    Regression" (2004), as bundled with scikit-learn.
    """
    from sklearn.datasets import load_diabetes

    X, y = load_diabetes(return_X_y=True, scaled=False)
    return standardise(X), standardise(y)


def digits(seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """X, y, X_test, y_test: handwritten digits, dealt at random into 1,440 for training and 357 for testing.

    A row is an 8 x 8 image with pixels from 0 to 1. The data are Alpaydin and Kaynak's "Optical Recognition
    of Handwritten Digits" (1998), as bundled with scikit-learn.
    """
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(whole_number("seed", seed, least=0)).permutation(len(y))
    train, test = order[:1440], order[1440:]
    return X[train] / 16, y[train], X[test] / 16, y[test]


def standardise(values: ArrayLike, like: ArrayLike | None = None) -> np.ndarray:
    """Shift and scale each column to mean 0 and variance 1. One that is constant up to rounding becomes 0.

    For a test set, pass the training set as `like`: its shift and scale are used instead.
    """
    table = finite_table("values", values)
    basis = table if like is None else finite_table("like", like)
    if basis.shape[1:] != table.shape[1:]:
        raise ValueError(f"values has shape {table.shape} but like has {basis.shape}; give the same columns.")
    return scaling_of(basis).apply(table)


def split_rows(y: np.ndarray, agents: int, split: str | float = "even", seed: int = 0) -> list[np.ndarray]:
    """The row numbers that each agent holds. Their counts differ by at most one.

    "even" deals the rows at random, so the agents' data look alike. "sorted" deals them in order of the
    target `y`, so each agent sees only a narrow range of it. A number is the skew, from 0 (even) to 1
    (sorted): that share of the rows keeps its place in the sorted deal, and the rest are dealt at random.
    """
    if whole_number("agents", agents) > len(y):
        raise ValueError(f"{agents} agents cannot share {len(y)} samples; use fewer agents or more data.")
    skew = {"even": 0.0, "sorted": 1.0}.get(split) if isinstance(split, str) else split
    if not isinstance(skew, Real) or isinstance(skew, bool) or not 0 <= skew <= 1:
        raise ValueError(f"split must be 'even' or 'sorted', or a skew from 0 to 1, not {split!r}.")
    rng = np.random.default_rng(whole_number("seed", seed, least=0))
    order = rng.permutation(len(y))
    if skew > 0:
        order = order[np.lexsort(y[order].reshape(len(y), -1).T[::-1])]
        loose = rng.choice(len(y), round((1 - skew) * len(y)), replace=False)
        order[np.sort(loose)] = order[loose]
    return np.array_split(order, agents)
