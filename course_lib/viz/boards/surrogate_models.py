"""A cost as a function of one weight, and an agent's models of it: the numbers behind `SurrogateBoard`."""

import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from course_lib.decentralized import Diverged, Quadratic, SurrogateError
from course_lib.decentralized._training.own_minimiser import build
from course_lib.decentralized.own_surrogates import Own, Share
from course_lib.problems.losses import SQUARED
from course_lib.problems.supervised import Supervised

REACH = 3.0  # the weight runs from -REACH to REACH
GRID = np.linspace(-REACH, REACH, 121)
Curve = Callable[[float], tuple[float, float]]  # from a move d, to how far a surrogate rises and its slope


def parabola(slope: float, curvature: float) -> Curve:
    return lambda d: (slope * d + curvature / 2 * d * d, slope + curvature * d)


@dataclass(frozen=True)
class Losses:
    """Losses in one parameter. `values(w)` and `slopes(w)` give a number for each agent.

    `kept` is the curvature of the part of each loss that partial linearisation leaves as it is.
    """

    values: Callable[[float], ArrayLike]
    slopes: Callable[[float], ArrayLike]
    kept: ArrayLike = 0
    l2 = 0.0

    def at(self, v: float) -> tuple[np.ndarray, np.ndarray, float]:
        """Each agent's loss and slope, and the regulariser."""
        return np.atleast_1d(self.values(v)), np.atleast_1d(self.slopes(v)), 0.0

    def surrogates(self, v: float, agent: int) -> dict[str, Callable[[], Curve]]:
        slopes = self.at(v)[1]
        kept = {"partial": float(np.broadcast_to(self.kept, slopes.shape)[agent]), "full": 0.0}
        return {name: partial(parabola, float(slopes[agent]), each) for name, each in kept.items()}


class Slice:
    """A problem in which only one `weight` moves, and the others stay at `start`."""

    def __init__(
        self, problem: Supervised, agents: int, start: np.ndarray, weight: int, mine: Mapping[str, Own]
    ) -> None:
        self.shares, self.l2, self.mine = problem.share(agents), problem.l2, mine
        self.start, self.weight = start, weight

    def weights(self, v: float) -> np.ndarray:
        w = self.start.copy()
        w[self.weight] = v
        return w

    def at(self, v: float) -> tuple[np.ndarray, np.ndarray, float]:
        w = np.tile(self.weights(v), (len(self.shares.X), 1))
        return self.shares.losses(w), self.shares.gradients(w)[:, self.weight], self.l2 * w[0] @ w[0]

    def surrogates(self, v: float, agent: int) -> dict[str, Callable[[], Curve]]:
        share, w = Share(self.shares, agent), self.weights(v)
        return {
            "partial": partial(self._around_tangent, share, w),
            "full": partial(parabola, float(share.gradient(w)[self.weight]), 0.0),
            **{name: partial(self._own, each, share, w) for name, each in self.mine.items()},
        }

    def _around_tangent(self, share: Share, w: np.ndarray) -> Curve:
        f, loss = share.outputs(w), self.shares.loss
        J = share.jacobian(w)[:, self.weight].reshape(f.shape)
        if loss == SQUARED:
            return parabola(float(share.gradient(w)[self.weight]), float(2 * share.scale * np.vdot(J, J)))
        here = loss.value(f, share.y).sum()
        return lambda d: (
            share.scale * (loss.value(f + d * J, share.y).sum() - here),
            share.scale * np.vdot(loss.slope(f + d * J, share.y), J),
        )

    def _own(self, mine: Own, share: Share, w: np.ndarray) -> Curve:
        model, j = build(mine, share, w), self.weight
        if isinstance(model, Quadratic):
            return parabola(float(model.gradient[j]), float(model.curvature[(j,) * model.curvature.ndim]))
        here = model(w)[0]

        def curve(d: float) -> tuple[float, float]:
            value, gradient = model(self.weights(w[j] + d))
            return value - here, gradient[j]

        return curve


@dataclass(frozen=True)
class Model:
    """One surrogate, at the weights `v`."""

    v: np.ndarray
    of_loss: np.ndarray  # g̃_i, with the τ term
    of_cost: np.ndarray  # with π and the regulariser too, and lifted to touch U
    best: float | None  # where `of_cost` is lowest, if anywhere


@dataclass
class Models:
    """What an agent makes of the cost at one point, when its tracker is exact."""

    loss: float
    cost: float
    found: dict[str, Model] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)


def models(line: Losses | Slice, point: float, tau: float, agent: int) -> Models:
    losses, slopes, penalty = line.at(point)
    result = Models(float(losses[agent]), float(losses.sum() + penalty))
    others = parabola(float(slopes.sum() - slopes[agent] + 2 * line.l2 * point), 2 * line.l2)

    def model(curve: Curve) -> Model:
        move = _lowest(lambda d: curve(d)[1] + tau * d + others(d)[1])
        marked = [point] if move is None or abs(point + move) > REACH else [point, point + move]
        moves = np.union1d(GRID, marked) - point
        rise = np.array([curve(d)[0] for d in moves.tolist()]) + tau / 2 * moves**2
        tilt = np.array([others(d)[0] for d in moves.tolist()])
        best = None if move is None else point + move
        return Model(point + moves, result.loss + rise, result.cost + rise + tilt, best)

    for name, make in line.surrogates(point, agent).items():
        try:
            with np.errstate(all="ignore"):
                result.found[name] = model(curve := cache(make()))
            if not np.isclose(curve(0.0)[1], slopes[agent], rtol=1e-5, atol=1e-9):
                raise SurrogateError(f"Its slope at w is {curve(0.0)[1]:.4g}, not {slopes[agent]:.4g}.")
            if result.found[name].best is None:
                raise SurrogateError("It has no lowest point: raise τ, or add curvature.")
        except Exception as error:  # a student's function can fail in any way
            result.faults[name] = describe(error)
    return result


def _lowest(slope: Callable[[float], float]) -> float | None:
    """Go downhill from 0, twice as far each time, until the slope turns."""
    first = slope(0.0)
    if not np.isfinite(first):
        raise SurrogateError("Its slope or its curvature is not finite.")
    for power in range(-4, 60):
        far = (-1 if first > 0 else 1) * 2.0**power
        if slope(far) * far > 0:
            return float(brentq(slope, 0, far))
    return None


def describe(error: Exception) -> str:
    """An error in a sentence, with the student's own line where there is one."""
    if isinstance(error, SurrogateError | Diverged):
        return str(error)
    own = [
        f" in line {line}, in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in ("course_lib", "numpy", "scipy")
    ]
    return f"{type(error).__name__}{''.join(own[:1])}: {str(error)[:200].rstrip('.')}."
