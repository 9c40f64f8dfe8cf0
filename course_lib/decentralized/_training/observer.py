"""Measuring a run of NEXT from outside, and telling when it has gone wrong. None of this sends a message."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from course_lib.decentralized._training.history import History
from course_lib.decentralized.protocols import Problem


class Measures(NamedTuple):
    """See `History`."""

    cost: float
    stationarity: float
    disagreement: float
    test_error: float


def measure(problem: Problem, w: np.ndarray, l1: float = 0.0) -> Measures:
    """What an observer who sees all the data and every row of `w` would find."""
    mean = w.mean(axis=0)
    slope = _gradient(problem, mean)
    if l1:  # the move of a proximal gradient step of size 1
        slope = slope + np.clip(mean - slope, -l1, l1)
    tested = getattr(problem, "test", None) is not None and hasattr(problem, "test_error")
    return Measures(
        _cost(problem, mean, l1),
        float(np.linalg.norm(slope)),
        float(np.linalg.norm(w - mean) / np.sqrt(len(w))),
        problem.test_error(mean) if tested else np.nan,  # type: ignore[attr-defined]
    )


class Log:
    """The measurements of a run so far. `alone` says that it sees one rank's weights, not every agent's."""

    def __init__(self, problem: Problem, l1: float, keep_path: bool, alone: bool) -> None:
        self.problem, self.l1, self.keep_path, self.alone = problem, l1, keep_path, alone
        self.measures: list[Measures] = []
        self.counts: list[tuple[int, int, float, float]] = []
        self.path: list[np.ndarray] = []

    def add(self, k: int, nbytes: int, seconds: float, w: np.ndarray, best: np.ndarray) -> str | None:
        """Record the weights after k steps, or return the symptom if they have blown up."""
        latest = measure(self.problem, w, self.l1) if np.isfinite(w).all() else Measures(*[np.inf] * 4)
        if self.measures and (symptom := _blow_up(self.measures[0], latest, w)):
            return symptom
        self.measures.append(latest._replace(disagreement=np.nan) if self.alone else latest)
        self.counts.append((k, nbytes, seconds, 1 - np.count_nonzero(best) / best.size))
        self.path, self.best = self.path if self.keep_path else [], best
        self.path.append(w)
        return None

    def history(self, step: float, tau: float) -> History:
        cost, stationarity, disagreement, test_error = np.transpose(self.measures)
        steps, nbytes, seconds, sparsity = map(np.array, zip(*self.counts))
        path = np.array(self.path) if self.keep_path else None
        basic = self.path[-1], cost, stationarity, disagreement, seconds, step, tau, path
        return History(*basic, steps, nbytes, test_error, sparsity, self.best)


def _blow_up(first: Measures, latest: Measures, w: np.ndarray) -> str | None:
    """The symptom, if the cost has soared or the agents have flown apart around a mean that looks fine."""
    if not np.isfinite(latest[:3]).all():
        return "it overflowed"
    if latest.cost > 100 * abs(first.cost) + 1:
        return f"the cost went from {first.cost:.3g} to {latest.cost:.3g}"
    if latest.disagreement > 1000 * (1 + np.linalg.norm(w.mean(axis=0))):
        return "the agents flew apart"
    return None


def oscillation(
    problem: Problem, first: float, recent: Sequence[np.ndarray], l1: float, alone: bool
) -> str | None:
    """The symptom, if a run's last iterates are still bounded, but above the cost `first` where it began."""
    path = np.array(recent)
    suspects = [] if alone else list(path.mean(axis=1))
    moves = np.diff(path, axis=0)
    if np.vdot(moves[1:], moves[:-1]) < 0:  # agents that swing against each other leave the mean unharmed
        suspects += [w[np.linalg.norm(moves[-1], axis=1).argmax()] for w in path[-2:]]
    worst = max((_cost(problem, w, l1) for w in suspects), default=first)
    if worst > first + 1e-3 * abs(first):
        return f"it oscillates or climbs, up to a cost of {worst:.4g} from {first:.4g} at the start"
    return None


def combine_next(problem: Problem, results: Sequence[History], l1: float = 0.0) -> History:
    """The record of the whole run, as matrix form gives it, from what `train_next` returned on each rank."""
    ranks: list[Any] = [r for r in results if isinstance(r, History) and r.path is not None]
    if not ranks or len(ranks) != len(results) or any(len(r.weights) != 1 for r in ranks):
        raise ValueError("results must hold what train_next returned on every rank, such as run.results.")
    path = np.concatenate([r.path for r in ranks], axis=1)
    columns = np.transpose([measure(problem, w, l1) for w in path])
    return replace(
        ranks[0],
        **dict(zip(Measures._fields, columns)),
        weights=path[-1],
        path=path,
        seconds=np.max([r.seconds for r in ranks], axis=0),
        sparsity=np.mean([r.sparsity for r in ranks], axis=0),
        minimisers=np.concatenate([r.minimisers for r in ranks]),
    )


def _cost(problem: Problem, w: np.ndarray, l1: float) -> float:
    return problem.loss(w) + l1 * float(np.abs(w).sum())


def _gradient(problem: Problem, w: np.ndarray) -> np.ndarray:
    if hasattr(problem, "gradient"):
        return problem.gradient(w)
    pooled = problem.share(1, "even", 0)
    return pooled.gradients(w[None])[0] + 2 * pooled.l2 * w
