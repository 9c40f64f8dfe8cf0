"""Telling classes apart: a network with an output for each class, softmax and cross-entropy."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from course_lib.problems._inputs import checks
from course_lib.problems.losses import CROSS_ENTROPY, softmax
from course_lib.problems.supervised import Supervised


class Classification(Supervised):
    """Minimise U(w) = the mean of −log(probability of the right class) + l2·|w|², biases included.

    `X` has a row per sample, and `y` a label: a whole number or text. `hidden` lists the widths of the tanh
    layers; with `hidden=()` this is softmax regression. `test` is (X_test, y_test), held out for `accuracy`.
    Give every X in its own units: see `Supervised` for when the problem standardises it.
    """

    _loss = CROSS_ENTROPY

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        hidden: Iterable[int] = (),
        l2: float = 1e-4,
        test: tuple[ArrayLike, ArrayLike] | None = None,
        *,
        standardise: bool | None = None,
    ) -> None:
        self.y = checks.class_labels("y", y)
        self.classes = np.unique(self.y)  # output j scores classes[j]
        if len(self.classes) < 2:
            raise ValueError("y holds only one class; give samples of at least two.")
        one_hot = (self.y[:, None] == self.classes).astype(float)
        super().__init__(X, one_hot, hidden, l2, scale=1 / len(self.y), standardise=standardise)
        self.test = None if test is None else self._held_out(test)

    def probabilities(self, w: ArrayLike, X: ArrayLike | None = None) -> np.ndarray:
        """A row for each row of `X`, by default the training data, and a column for each of `classes`."""
        return softmax(self._outputs(w, X))

    def predict(self, w: ArrayLike, X: ArrayLike | None = None) -> np.ndarray:
        """The likeliest label for each row of `X`, by default the training data."""
        return self.classes[self._outputs(w, X).argmax(axis=-1)]

    def accuracy(self, w: ArrayLike) -> float:
        """The share of the test set that is labelled correctly, or of the training data if there is none."""
        X, y = self.test or (None, self.y)
        return float(np.mean(self.predict(w, X) == y))

    def test_error(self, w: ArrayLike) -> float:
        """The share of the test set that is labelled wrongly."""
        if self.test is None:
            raise ValueError("This problem has no test set; make it with test=(X_test, y_test).")
        return 1 - self.accuracy(w)

    def _held_out(self, test: tuple[ArrayLike, ArrayLike]) -> tuple[np.ndarray, np.ndarray]:
        if not isinstance(test, tuple | list) or len(test) != 2:
            raise ValueError("test must be the pair (X_test, y_test).")
        X, y = self._inputs("X_test", test[0]), checks.class_labels("y_test", test[1])
        if len(X) != len(y):
            raise ValueError(f"X_test has {len(X)} rows but y_test has {len(y)}; give both a row per sample.")
        if unknown := set(y.tolist()) - set(self.classes.tolist()):
            raise ValueError(f"y_test has the label {min(unknown)!r} but y does not; train on every class.")
        return X, y
