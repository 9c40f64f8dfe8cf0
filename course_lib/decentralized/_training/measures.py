"""What can be seen of the agents' weights from outside, and the symptoms of a run that has gone wrong."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from course_lib.decentralized._training.agents import Agents
from course_lib.decentralized._training.history import History
from course_lib.decentralized.protocols import Problem

Row = dict[str, float]  # one measurement, under the names of `History`'s arrays


def measure(problem: Problem, w: np.ndarray, l1: float = 0.0, by_sgd: bool = False) -> Row:
    """What an observer who sees all the data and every row of `w` would find."""
    mean = w.mean(axis=0)
    row = {
        "cost": _cost(problem, mean, l1),
        "disagreement": float(np.linalg.norm(w - mean) / np.sqrt(len(w))),
    }
    if by_sgd:  # a gradient on all the data would cost more than many of its steps
        accuracy = problem.accuracy(mean) if hasattr(problem, "accuracy") else np.nan
        return row | {"stationarity": np.nan, "accuracy": accuracy}
    slope = _gradient(problem, mean)
    if l1:  # the move of a proximal gradient step of size 1
        slope = slope + np.clip(mean - slope, -l1, l1)
    if getattr(problem, "test", None) is not None and hasattr(problem, "test_error"):
        row["test_error"] = problem.test_error(mean)
    return row | {"stationarity": float(np.linalg.norm(slope))}


def mean_of_each(problem: Problem, w: np.ndarray) -> Row:
    """The measures at each agent's own weights, averaged."""
    each = columns([measure(problem, own[None]) for own in w])
    return {name: values.mean() for name, values in each.items() if name != "disagreement"}


def columns(rows: Sequence[Row]) -> dict:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def combine(problem: Problem, results: Sequence[History], l1: float = 0.0) -> History:
    """The record of the whole run, as matrix form gives it, from what training returned on each rank.

    Pass the `l1` of a run of NEXT that had one. `combine_next` is another name for this function.
    """
    paths = [r.path for r in results if isinstance(r, History) and r.path is not None and len(r.weights) == 1]
    if not paths or not len(paths) == len(results) == results[0].agents:
        raise ValueError("results must hold what training returned on every rank, such as run.results.")
    path, best = np.concatenate(paths, axis=1), [r.minimisers for r in results if r.minimisers is not None]
    return replace(
        results[0],
        weights=path[-1],
        path=path,
        seconds=np.max([r.seconds for r in results], axis=0),
        sparsity=np.mean([r.sparsity for r in results], axis=0),
        minimisers=np.concatenate(best) if best else None,
        **columns([measure(problem, w, l1, results[0].by_sgd) for w in path]),
    )


def blow_up(first: float, latest: Row, w: np.ndarray, noun: str) -> str | None:
    """The symptom, if the cost has soared from `first`, or the agents have flown apart around their mean."""
    if not np.isfinite(latest["cost"]):
        return "it overflowed"
    if latest["cost"] > 100 * abs(first) + 1:
        return f"the {noun} went from {first:.3g} to {latest['cost']:.3g}"
    if not latest["disagreement"] <= 1000 * (1 + np.linalg.norm(w.mean(axis=0))):
        return "the agents flew apart"
    return None


def oscillation(agents: Agents, first: float, recent: Sequence[np.ndarray], l1: float) -> str | None:
    """The symptom, if a run's last iterates are still bounded, but above the cost `first` where it began."""
    path = np.array(recent)
    suspects = [] if agents.partial_view else list(path.mean(axis=1))
    moves = np.diff(path, axis=0)
    if np.vdot(moves[1:], moves[:-1]) < 0:  # agents that swing against each other leave the mean unharmed
        suspects += [w[np.linalg.norm(moves[-1], axis=1).argmax()] for w in path[-2:]]
    worst = max((_cost(agents.problem, w, l1) for w in suspects), default=first)
    if worst > first + 1e-3 * abs(first):
        return f"it oscillates or climbs, up to a cost of {worst:.4g} from {first:.4g} at the start"
    return None


def _cost(problem: Problem, w: np.ndarray, l1: float) -> float:
    return problem.loss(w) + l1 * float(np.abs(w).sum())


def _gradient(problem: Problem, w: np.ndarray) -> np.ndarray:
    if hasattr(problem, "gradient"):
        return problem.gradient(w)
    pooled = problem.share(1, "even", 0)
    return pooled.gradients(w[None])[0] + 2 * pooled.l2 * w
