"""Does a user's surrogate meet NEXT's two conditions: the loss's gradient at w, and strong convexity?"""

import numpy as np

from course_lib._plumbing.arguments import non_negative
from course_lib.decentralized._training.own_minimiser import build
from course_lib.decentralized.own_surrogates import Function, Own, Quadratic, Share, SurrogateError
from course_lib.problems.supervised import Supervised

DISTANCES = (0.0, 0.1, 1.0, 10.0)  # from w, per parameter, at which a function's curvature is measured


def check_surrogate(mine: Own, problem: Supervised, tau: float = 0, seed: int = 0) -> None:
    """Raise `SurrogateError` unless `mine` keeps the gradient at w and, with the τ term, is strongly convex.

    The regulariser does not count towards convexity. The check tries a few random points on a few agents'
    shares of `problem`, so it can find a fault but cannot prove that there is none.
    """
    if not callable(mine):
        raise TypeError(f"The surrogate must be a function mine(share, w), not {type(mine).__name__}.")
    if not isinstance(problem, Supervised):
        raise TypeError(
            f"problem must be a NeuralRegression or Classification, not {type(problem).__name__}."
        )
    tau = non_negative("tau", tau)
    start, rng = problem.initial_weights(seed), np.random.default_rng(seed)
    shares = problem.share(min(3, len(problem.X)), seed=seed)
    trials = []
    for agent, spread in enumerate((0.0, 0.3, 1.0)):
        share = Share(shares, agent % len(shares.X))
        w = start + spread * rng.normal(size=len(start))
        model = build(mine, share, w)
        _check_gradient(model.gradient if isinstance(model, Quadratic) else model(w)[1], share.gradient(w))
        trials.append((model, w))

    spectra = []
    for model, w in trials:
        if isinstance(model, Quadratic):
            spectra.append(_spectrum(model.curvature, precision=1e-12))
            continue
        for distance in DISTANCES:
            v = w + distance * rng.normal(size=len(w))
            _check_value(model, v, rng.normal(size=len(w)))
            spectra.append(_spectrum(_hessian(model, v), precision=1e-7, size=np.abs(model(v)[1]).max()))
    _check_convexity(spectra, tau)


def _check_gradient(found: np.ndarray, wanted: np.ndarray) -> None:
    _check_finite("gradient", found)
    if np.linalg.norm(found - wanted) <= 1e-6 * np.linalg.norm(wanted) + 1e-12:
        return
    worst = np.abs(found - wanted).argmax()
    fault = f"entry {worst} is {found[worst]:.6g} and should be {wanted[worst]:.6g}"
    factor = found @ wanted / (wanted @ wanted) if wanted.any() else 0
    if factor and np.linalg.norm(found - factor * wanted) <= 1e-6 * np.linalg.norm(found):
        fault = f"it is {factor:.6g} times what it should be"
    raise SurrogateError(
        f"The surrogate's gradient at w is not the loss's ({fault}), so NEXT would stop at the wrong point; "
        "make it equal share.gradient(w), with no regulariser."
    )


def _check_value(function: Function, v: np.ndarray, direction: np.ndarray) -> None:
    """The inner solver uses both the value and the gradient, so they must belong together."""
    h = 1e-6 * direction
    (ahead, _), (behind, _), (_, gradient) = function(v + h), function(v - h), function(v)
    _check_finite("value", np.array([ahead, behind]))
    _check_finite("gradient", gradient)
    allowed = 1e-4 * np.linalg.norm(gradient * h) + 1e-13 * abs(ahead)
    if abs((ahead - behind) / 2 - gradient @ h) > allowed:
        raise SurrogateError(
            "The surrogate's value and gradient disagree: along one direction the value has slope "
            f"{(ahead - behind) / 2e-6:.6g} but the gradient says {gradient @ direction:.6g}; "
            "return the derivative of the value at v."
        )


def _hessian(function: Function, v: np.ndarray) -> np.ndarray:
    H = np.array([function(v + h)[1] - function(v - h)[1] for h in 1e-5 * np.eye(len(v))]) / 2e-5
    return (H + H.T) / 2


def _spectrum(curvature: np.ndarray, precision: float, size: float = 0) -> tuple[float, float]:
    """The least curvature in any direction, and how far rounding numbers of `size` may have moved it."""
    _check_finite("curvature", curvature)
    if np.abs(curvature - curvature.T).max() > 1e-8 * np.abs(curvature).max():
        raise SurrogateError("The surrogate's curvature B is not symmetric; use (B + B.T) / 2.")
    values = np.linalg.eigvalsh(curvature) if curvature.ndim == 2 else curvature
    return float(values.min()), float(precision * (np.abs(values).max() + size))


def _check_convexity(spectra: list[tuple[float, float]], tau: float) -> None:
    least, error = min(spectra, key=sum)
    if least + tau < -error:
        raise SurrogateError(
            f"The surrogate is not convex: its least curvature is {least:.3g} while tau is {tau:.3g}; "
            f"drop the part that curves downwards, or use a tau above {-least:.3g}."
        )
    if any(least + tau <= error for least, error in spectra):
        raise SurrogateError(
            "The surrogate is convex but not strongly convex: it is flat in one direction, so its minimum "
            f"may be far off or not exist; add curvature in every direction, or use a tau above {tau:.3g}."
        )


def _check_finite(name: str, values: np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise SurrogateError(
            f"The surrogate's {name} is not finite everywhere; look for a division by 0 or an overflow."
        )
