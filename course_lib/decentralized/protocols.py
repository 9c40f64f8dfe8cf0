"""All that training asks of a problem U(w) = Σ g_i(w) + l2·|w|², where agent i knows only g_i."""

from typing import Protocol, runtime_checkable

import numpy as np


class Shared(Protocol):
    """The agents' parts of a problem. The first axis of every array is the agent."""

    @property
    def l2(self) -> float: ...

    @property
    def counts(self) -> np.ndarray:
        """How many samples each agent holds."""

    def gradients(self, w: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """A new array of each ∇g_i(w_i), or of its unbiased estimate from agent i's samples `rows[i]`."""

    def only(self, agent: int) -> "Shared":
        """One agent's part, with a first axis of length 1."""


@runtime_checkable
class Problem(Protocol):
    """If a problem also has `accuracy(w)`, a run records it."""

    def initial_weights(self, seed: int) -> np.ndarray: ...

    def loss(self, w: np.ndarray) -> float: ...

    def share(self, agents: int, split: str, seed: int) -> Shared: ...
