"""What regression and classification have in common: a network, its data, and the agents' shares of them.

Both minimise U(w) = scale·Σ ℓ(f(x; w), y) + l2·|w|². They differ in the loss ℓ of one sample.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from course_lib._plumbing.arguments import non_negative, whole_number
from course_lib.problems import network
from course_lib.problems._inputs.checks import finite_table
from course_lib.problems._inputs.scaling import scaling_for
from course_lib.problems.data import split_rows
from course_lib.problems.losses import SQUARED, Loss


@dataclass(frozen=True, eq=False)
class Shares:
    """What the agents know: agent i's part g_i of U = Σ g_i + l2·|w|², and the common weight `l2`.

    The first axis of every array, `w` included, is the agent. Short shares are padded to the longest.
    """

    sizes: network.Sizes
    l2: float
    X: np.ndarray  # agents x samples x inputs
    y: np.ndarray  # agents x samples x outputs
    held: np.ndarray  # agents x samples x 1: one for a sample, zero for padding
    loss: Loss  # ℓ
    scale: float  # 1 if U sums over the samples, 1/samples if it averages

    @cached_property
    def counts(self) -> np.ndarray:
        """How many samples each agent holds."""
        return self.held.sum(axis=(1, 2)).astype(int)

    @cached_property
    def _normal_equations(self) -> tuple[np.ndarray, np.ndarray] | None:
        """For linear least squares on few inputs, ∇g_i = H_i·w − b_i, with no pass over the samples."""
        if len(self.sizes) > 2 or self.loss != SQUARED or self.sizes[0] >= self.X.shape[1]:
            return None
        A = np.concatenate([self.X * self.held, self.held], axis=-1)
        return 2 * self.scale * A.mT @ A, 2 * self.scale * A.mT @ self.y

    def only(self, agent: int) -> "Shares":
        """The share of one agent, as its rank holds it: the first axis has length 1."""
        return self.some([agent])

    def some(self, agents: slice | list[int]) -> "Shares":
        return replace(self, X=self.X[agents], y=self.y[agents], held=self.held[agents])

    def gradients(self, w: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """∇g_i(w_i) for every agent i. It leaves out the regulariser.

        With `rows` (agents x batch size), it is an unbiased estimate from those of each agent's samples.
        """
        if rows is None and self._normal_equations:
            H, b = self._normal_equations
            return (H @ w.reshape(b.shape) - b).reshape(w.shape)
        X, y, weight = self.X, self.y, self.held
        if rows is not None:
            batch = np.arange(len(rows))[:, None], rows
            X, y, weight = X[batch], y[batch], self.counts[:, None, None] / rows.shape[1]
        values = network.forward(self.sizes, w, X)
        slope = self.scale * weight * self.loss.slope(values[-1], y)
        return network.backpropagate(self.sizes, w, values, slope)

    def outputs(self, w: np.ndarray) -> np.ndarray:
        """Each agent's network on its own samples, in the shape of `y`."""
        return network.forward(self.sizes, w, self.X)[-1]

    def losses(self, w: np.ndarray) -> np.ndarray:
        """g_i(w_i) for every agent i. It leaves out the regulariser."""
        return self.scale * np.vecdot(self.held[..., 0], self.loss.value(self.outputs(w), self.y))

    def jacobians(self, w: np.ndarray) -> np.ndarray:
        """Each agent's Jacobian at w_i: a row per sample and output, a column per parameter."""
        J = network.jacobian(self.sizes, w, self.X)
        J *= self.held[..., None]
        return J.reshape(len(w), -1, w.shape[-1])

    def curvature_roots(self, w: np.ndarray) -> np.ndarray:
        """R_i such that 2·R_iᵀR_i is g_i's Hessian if the network is replaced by its tangent at w_i.

        It has the Jacobian's shape, and for a sum of squared errors it is the Jacobian.
        """
        S = np.sqrt(self.scale) * self.held[..., None] * self.loss.root(self.outputs(w), self.y)
        return (S @ network.jacobian(self.sizes, w, self.X)).reshape(len(w), -1, w.shape[-1])


class Supervised:
    """A tanh network f fitted to `targets`, a row for each row of `X`. w includes the biases.

    Data in everyday units would saturate tanh, so f sees standardised inputs unless they are near 1 already.
    `standardise=True` or `False` overrules that. U, w and the shares belong to the data as f sees them.
    """

    X: np.ndarray  # the inputs as the user gave them
    y: np.ndarray  # and the targets
    _loss: Loss  # each kind of problem sets its own

    def __init__(
        self,
        X: ArrayLike,
        targets: np.ndarray,
        hidden: Iterable[int],
        l2: float,
        scale: float,
        standardise: bool | None,
    ) -> None:
        self.X, self._targets, self._scale = finite_table("X", X), targets, scale
        if self.X.ndim != 2:
            raise ValueError(
                "X must have a row per sample and a column per input; for one input pass X[:, None]."
            )
        if len(self.X) != len(targets):
            raise ValueError(
                f"X has {len(self.X)} rows but y has {len(targets)}; give both a row per sample."
            )
        if not isinstance(hidden, Iterable):
            raise ValueError(f"hidden must list the layers' widths, such as (8,) or (), not {hidden!r}.")
        self.hidden = tuple(whole_number("Each width in hidden", width) for width in hidden)
        self.l2 = non_negative("l2", l2)
        self.sizes = (self.X.shape[1], *self.hidden, targets.shape[1])
        self.parameters = network.parameter_count(self.sizes)
        self.input_scaling = scaling_for(self.X, standardise)  # None if f sees X itself
        self._seen = self._scaled(self.X)

    def __repr__(self) -> str:
        scaled = ", standardises its inputs" if self.input_scaling else ""
        return f"<{type(self).__name__}: {len(self.X)} samples, layers {self.sizes}, l2={self.l2:g}{scaled}>"

    def initial_weights(self, seed: int = 0) -> np.ndarray:
        """A random starting point."""
        return network.initial_weights(self.sizes, whole_number("seed", seed, least=0))

    def loss(self, w: ArrayLike) -> float:
        """U(w)."""
        w = self._vector(w)
        return float(
            self._scale * self._loss.value(self._outputs(w), self._targets).sum() + self.l2 * (w @ w)
        )

    def gradient(self, w: ArrayLike, rows: ArrayLike | None = None) -> np.ndarray:
        """∇U(w), or with `rows`, its unbiased estimate from the samples with those numbers."""
        w = self._vector(w)
        batch = slice(None) if rows is None else np.asarray(rows)
        if isinstance(batch, np.ndarray) and (batch.ndim != 1 or batch.dtype.kind not in "iu"):
            raise ValueError("rows must list at least one sample by its number, such as [0, 5, 7].")
        values = network.forward(self.sizes, w, self._seen[batch])
        weight = self._scale * len(self.X) / len(values[0])
        slope = weight * self._loss.slope(values[-1], self._targets[batch])
        return network.backpropagate(self.sizes, w, values, slope) + 2 * self.l2 * w

    def share(self, agents: int, split: str | float = "even", seed: int = 0) -> Shares:
        """Deal the samples to `agents`: at random ("even" or 0), by target ("sorted" or 1), or between."""
        rows = split_rows(self.y, agents, split, seed)
        counts = np.array([len(own) for own in rows])
        padded = np.array([np.resize(own, counts.max()) for own in rows])
        held = (np.arange(counts.max()) < counts[:, None])[..., None].astype(float)
        X, y = self._seen[padded], self._targets[padded]
        return Shares(self.sizes, self.l2, X, y, held, self._loss, self._scale)

    def _outputs(self, w: ArrayLike, X: ArrayLike | None = None) -> np.ndarray:
        seen = self._seen if X is None else self._scaled(self._inputs("X", X))
        return network.forward(self.sizes, self._vector(w), seen)[-1]

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        return self.input_scaling.apply(X) if self.input_scaling else X

    def _inputs(self, name: str, X: ArrayLike) -> np.ndarray:
        rows = finite_table(name, X)
        if rows.shape[1:] != self.X.shape[1:]:
            raise ValueError(f"{name} must have shape (samples, {self.sizes[0]}), not {rows.shape}.")
        return rows

    def _vector(self, w: ArrayLike) -> np.ndarray:
        vector = np.asarray(w, dtype=float)
        if vector.shape != (self.parameters,):
            raise ValueError(
                f"w must be a vector of {self.parameters} parameters, not of shape {vector.shape}."
            )
        return vector
