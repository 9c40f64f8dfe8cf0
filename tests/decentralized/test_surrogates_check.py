"""The checker passes sound surrogates and explains each kind of unsound one."""

import numpy as np
import pytest

from course_lib.decentralized._training.own_minimiser import own_minimiser
from course_lib.decentralized._training.surrogate_check import check_surrogate
from course_lib.decentralized.own_surrogates import Quadratic, SurrogateError
from course_lib.problems import Classification, NeuralRegression

X = np.random.default_rng(0).normal(size=(20, 2))
REGRESSION = NeuralRegression(X, np.sin(X[:, 0]), (3,))  # each agent has fewer samples than parameters


def gauss_newton(share, w):
    return Quadratic(share.gradient(w), share.curvature(w))


def bowl(value, slope):
    """The tangent plane plus `value` of each entry of v - w."""

    def mine(share, w):
        gradient = share.gradient(w)
        return lambda v: (gradient @ (v - w) + value(v - w).sum(), gradient + slope(v - w))

    return mine


def with_curvature(curvature):
    return lambda share, w: Quadratic(share.gradient(w), curvature)


@pytest.mark.parametrize("problem", [REGRESSION, Classification(X, X[:, 0] > 0, (3,))], ids=repr)
@pytest.mark.parametrize(
    ("mine", "tau"),
    [
        (gauss_newton, 0.01),
        (with_curvature(1e-6), 0),
        (with_curvature(-1), 1.1),
        (bowl(lambda d: d**2 + d**4, lambda d: 2 * d + 4 * d**3), 0),
    ],
)
def test_sound_surrogates_pass(mine, tau, problem):
    check_surrogate(mine, problem, tau)


@pytest.mark.parametrize(
    ("mine", "message"),
    [
        (lambda share, w: Quadratic(share.gradient(w) / 2, 1), "0.5 times what it should be"),
        (lambda share, w: Quadratic(-share.gradient(w), 1), "-1 times"),
        (lambda share, w: Quadratic(share.gradient(w) + 2 * w, 1), r"entry \d+ is .* no regulariser"),
        (bowl(lambda d: d**2 + d, lambda d: 2 * d + 1), "gradient at w is not the loss's"),
        (bowl(lambda d: d**2, lambda d: d), "value and gradient disagree"),
        (with_curvature(-2), "not convex.*tau above 2"),
        (with_curvature(2 - np.eye(13)), "not convex"),
        (bowl(lambda d: -np.cos(d), np.sin), "not convex"),  # though it is near w
        (gauss_newton, "convex but not strongly convex"),
        (with_curvature(0), "convex but not strongly convex"),
        (bowl(lambda d: d**4, lambda d: 4 * d**3), "convex but not strongly convex"),
        (bowl(lambda d: np.logaddexp(d, -d), np.tanh), "convex but not strongly convex"),  # flat far away
        (with_curvature(np.tri(13)), "not symmetric"),
        (with_curvature(np.nan), "not finite"),
        (with_curvature(np.ones(3)), r"curvature has shape \(3,\)"),
        (lambda share, w: Quadratic(share.gradient(w)[:, None], 1), r"gradient has shape \(13, 1\)"),
        (lambda share, w: None, "must return Quadratic"),
        (lambda share, w: share.loss, "must return a pair"),
    ],
)
def test_unsound_surrogates_are_explained(mine, message):
    with pytest.raises(SurrogateError, match=message):
        check_surrogate(mine, REGRESSION)


@pytest.mark.parametrize("curvature", [-9, -9 * np.eye(13)], ids=["diagonal", "matrix"])
def test_a_quadratic_with_no_minimum_is_refused_even_unchecked(curvature):
    w = np.ones((2, 13))
    with pytest.raises(SurrogateError, match="raise tau"):
        own_minimiser(with_curvature(curvature))(REGRESSION.share(2), w, w, 1.0)
