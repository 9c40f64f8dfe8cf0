"""Fitting a network by least squares."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from course_lib.problems._inputs.checks import finite_table
from course_lib.problems._inputs.scaling import scaling_for
from course_lib.problems.losses import SQUARED
from course_lib.problems.supervised import Supervised


class NeuralRegression(Supervised):
    """Minimise U(w) = Σ (y - f(x; w))² + l2·|w|², where f is a tanh network and w includes its biases.

    `X` has a row per sample, and `y` a number or a row of numbers per sample. `hidden` lists the widths of
    the hidden layers; with `hidden=()` this is ridge regression, and w is the coefficients, then the bias.
    `test` is (X_test, y_test), held out for `test_error`.

    Give all data in their own units, which `predict` and `test_error` use too. Inside U, the inputs and the
    targets are each standardised unless they are near 1 already: see `Supervised`.
    """

    _loss = SQUARED

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        hidden: Iterable[int] = (8,),
        l2: float = 1.0,
        test: tuple[ArrayLike, ArrayLike] | None = None,
        *,
        standardise: bool | None = None,
    ) -> None:
        self.y = finite_table("y", y)
        targets = self.y.reshape(len(self.y), -1)
        super().__init__(X, targets, hidden, l2, scale=1.0, standardise=standardise)
        # Ridge regression's solution is proportional to its targets, so they may be somewhat larger.
        self.target_scaling = scaling_for(targets, standardise, largest=3 if self.hidden else 30)
        if self.target_scaling:
            self._targets = self.target_scaling.apply(targets)
        self.test = None if test is None else self._held_out(test)

    def predict(self, w: ArrayLike, X: ArrayLike | None = None) -> np.ndarray:
        """The predicted y for the rows of `X`, by default the training data."""
        outputs = self._outputs(w, X)
        if self.target_scaling:
            outputs = self.target_scaling.undo(outputs)
        return outputs.reshape(-1, *self.y.shape[1:])

    def test_error(self, w: ArrayLike) -> float:
        """The mean squared error on the test set, over its samples and outputs."""
        if self.test is None:
            raise ValueError("This problem has no test set; make it with test=(X_test, y_test).")
        X, y = self.test
        return float(np.mean((self.predict(w, X) - y) ** 2))

    def _held_out(self, test: tuple[ArrayLike, ArrayLike]) -> tuple[np.ndarray, np.ndarray]:
        if not isinstance(test, tuple | list) or len(test) != 2:
            raise ValueError("test must be the pair (X_test, y_test).")
        X, y = self._inputs("X_test", test[0]), finite_table("y_test", test[1])
        shape = (len(X), *self.y.shape[1:])
        if len(y) != len(X) or y.size != len(X) * self.sizes[-1]:
            raise ValueError(f"y_test must have shape {shape}, a row for each of X_test's, not {y.shape}.")
        return X, y.reshape(shape)
