"""Small real data sets, split and standardised. All are bundled with scikit-learn, so nothing is downloaded.

diabetes       Regression: 442 patients, 10 measurements, and the disease's progress a year later.
               Efron, Hastie, Johnstone and Tibshirani, "Least Angle Regression" (2004).
breast_cancer  2 classes: 569 biopsies, 30 measurements of cell nuclei.
               Wolberg, Street and Mangasarian, Breast Cancer Wisconsin (Diagnostic) (1995).
wine           3 classes: 178 wines, 13 chemical measurements. Forina and others, PARVUS.
iris           3 classes: 150 flowers, 4 lengths. Fisher (1936).
"""

from collections.abc import Iterable

import numpy as np

from course_lib._plumbing.arguments import whole_number
from course_lib.problems.classification import Classification
from course_lib.problems.data import standardise
from course_lib.problems.regression import NeuralRegression

__all__ = ["load", "names", "problem"]

REGRESSION = ("diabetes",)
CLASSIFICATION = ("breast_cancer", "wine", "iris")


def names() -> tuple[str, ...]:
    """The names that `load` and `problem` take."""
    return REGRESSION + CLASSIFICATION


def load(name: str, seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """X, y, X_test, y_test. A random fifth of the samples, and of each class, is held out for testing.

    Inputs, and a regression's targets, are standardised with the training part's mean and deviation, so
    nothing about the test set leaks into training. Class labels are whole numbers; quantities are floats.
    """
    if name not in names():
        raise ValueError(f"There is no data set {name!r}; choose one of {', '.join(names())}.")
    from sklearn import datasets

    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    order = np.random.default_rng(whole_number("seed", seed, least=0)).permutation(len(y))
    dealt = order if name in REGRESSION else order[np.argsort(y[order], kind="stable")]
    held_out = np.isin(order, dealt[::5])
    train, test = order[~held_out], order[held_out]
    X = standardise(X, like=X[train])
    if name in REGRESSION:
        y = standardise(y, like=y[train])
    return X[train], y[train], X[test], y[test]


def problem(
    name: str, seed: int = 0, hidden: Iterable[int] = (8,), l2: float | None = None
) -> NeuralRegression | Classification:
    """The data set as a problem of the right kind, with its test set.

    By default `l2` is 1 for a regression, which sums its loss, and 1 / samples for a classification, which
    averages it, so the regulariser counts for as much in both.
    """
    X, y, X_test, y_test = load(name, seed)
    if name in REGRESSION:
        return NeuralRegression(X, y, hidden, 1.0 if l2 is None else l2, test=(X_test, y_test))
    return Classification(X, y, hidden, 1 / len(y) if l2 is None else l2, test=(X_test, y_test))
