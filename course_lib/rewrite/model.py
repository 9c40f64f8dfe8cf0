"""A model written as a graph, as a problem that decentralized SGD and fully linearised NEXT can train."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from course_lib._plumbing.arguments import non_negative, whole_number
from course_lib.problems._inputs.checks import finite_table
from course_lib.problems.data import split_rows
from course_lib.rewrite.compiler import function
from course_lib.rewrite.gradient import grad
from course_lib.rewrite.graph import Variable, toposort


class GraphProblem:
    """Minimise U(w) = loss + l2·|w|², where w is the parameters, flattened and joined in the order given.

    loss        A scalar that is a sum over the samples. To average, divide it by a number, such as len(X).
    parameters  Each parameter's variable, and its shape.
    data        Each data variable, and its array with a row per sample. A "sorted" split goes by the last.

    This is `NeuralRegression(X, y, hidden=(8,))`, with no gradient written by hand:

        import networkx as nx
        from course_lib import rewrite as rw
        from course_lib.decentralized import mixing, train_next, train_sgd
        from course_lib.problems import diabetes

        X, y = diabetes()
        x, t = rw.matrix("x"), rw.matrix("t")
        W, b, V, c = rw.matrix("W"), rw.vector("b"), rw.matrix("V"), rw.vector("c")
        loss = rw.sum((rw.tanh(x @ W + b) @ V + c - t) ** 2)
        problem = rw.GraphProblem(loss, {W: (10, 8), b: (8,), V: (8, 1), c: (1,)}, {x: X, t: y[:, None]})
        by_next = train_next(problem, nx.cycle_graph(4), "full", 100)
        by_sgd = train_sgd(problem, mixing.vanilla(nx.cycle_graph(4)), 100, learning_rate=0.1 / len(X))
    """

    def __init__(
        self,
        loss: Variable,
        parameters: Mapping[Variable, Sequence[int]],
        data: Mapping[Variable, ArrayLike],
        l2: float = 1.0,
    ) -> None:
        if not all(isinstance(each, Mapping) and each for each in (parameters, data)):
            raise TypeError("parameters and data must be dicts, such as {W: (10, 8)} and {x: X, t: y}.")
        self._inputs, self._loss, self.l2 = [*parameters, *data], loss, non_negative("l2", l2)
        self.shapes = [
            tuple(whole_number(f"Each length of {x}", n) for n in np.atleast_1d(shape))
            for x, shape in parameters.items()
        ]
        self.parameters = sum(map(prod, self.shapes))
        self.data = [finite_table(f"The data for {x}", values) for x, values in data.items()]
        if len(set(counts := [len(each) for each in self.data])) > 1:
            raise ValueError(f"The data have {counts} rows; give every array a row per sample.")
        self._compile()
        self._check_sum()

    def __repr__(self) -> str:
        return f"<GraphProblem: {len(self.data[0])} samples, {self.parameters} parameters, l2={self.l2:g}>"

    def initial_weights(self, seed: int = 0) -> np.ndarray:
        """Each matrix is random, of variance 1 / its rows. Scalars and vectors start at 0."""
        rng, w = np.random.default_rng(whole_number("seed", seed, least=0)), np.zeros(self.parameters)
        for part in self.unpack(w):
            if part.ndim == 2:
                part[:] = rng.normal(scale=len(part) ** -0.5, size=part.shape)
        return w

    def unpack(self, w: ArrayLike) -> list[np.ndarray]:
        """Each parameter's value, as a view of `w`."""
        w, parts, end = np.asarray(w, dtype=float), [], 0
        if w.shape != (self.parameters,):
            raise ValueError(f"w must be a vector of {self.parameters} parameters, not of shape {w.shape}.")
        for shape in self.shapes:
            parts.append(w[end : (end := end + prod(shape))].reshape(shape))
        return parts

    def loss(self, w: ArrayLike) -> float:
        """U(w)."""
        return float(self._value(*self.unpack(w), *self.data) + self.l2 * np.sum(np.square(w)))

    def gradient(self, w: ArrayLike) -> np.ndarray:
        """∇U(w)."""
        return self._gradient_on(w, self.data) + 2 * self.l2 * np.asarray(w)

    def share(self, agents: int, split: str = "even", seed: int = 0) -> "GraphShares":
        """Deal the samples out to `agents`: at random ("even") or in order of the target ("sorted")."""
        rows = split_rows(self.data[-1], agents, split, seed)
        held = [[each[own] for each in self.data] for own in rows]
        return GraphShares(self, self.l2, np.array([len(own) for own in rows]), held)

    def _gradient_on(self, w: ArrayLike, data: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([each.ravel() for each in self._slopes(*self.unpack(w), *data)])

    def _compile(self) -> None:
        self._slopes = function(self._inputs, grad(self._loss, self._inputs[: len(self.shapes)]))
        self._value = function(self._inputs, self._loss)

    def _check_sum(self) -> None:
        """The agents' losses must add up to the whole, so try two agents at a random point."""
        parts, half = self.unpack(np.random.default_rng(0).random(self.parameters)), len(self.data[0]) // 2
        whole = self._value(*parts, *self.data)
        halves = (slice(half), slice(half, None)) if half else (slice(None),)
        added = sum(self._value(*parts, *[each[rows] for each in self.data]) for rows in halves)
        if not np.isclose(added, whole, equal_nan=True):
            raise ValueError("The loss must be a sum over the samples: do not average, and leave out l2.")

    def __getstate__(self) -> dict:
        """What travels to a rank. The graph goes inputs first, or pickle would recurse to its full depth."""
        kept = {name: value for name, value in vars(self).items() if name not in ("_value", "_slopes")}
        return {"nodes": toposort([self._loss]), "kept": kept}

    def __setstate__(self, state: dict) -> None:
        vars(self).update(state["kept"])
        self._compile()


@dataclass(frozen=True, eq=False)
class GraphShares:
    """The agents' parts g_i of a `GraphProblem`. They all run one compiled gradient, each on its own data."""

    problem: GraphProblem
    l2: float
    counts: np.ndarray
    held: list[list[np.ndarray]]  # each agent's rows of each data array

    def gradients(self, w: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """∇g_i(w_i) for every agent i, or its unbiased estimate from the agent's samples `rows[i]`."""
        held = self.held if rows is None else [[x[r] for x in own] for own, r in zip(self.held, rows)]
        found = np.array([self.problem._gradient_on(*each) for each in zip(w, held, strict=True)])
        return found if rows is None else found * (self.counts[:, None] / rows.shape[1])

    def only(self, agent: int) -> "GraphShares":
        return replace(self, counts=self.counts[[agent]], held=[self.held[agent]])
