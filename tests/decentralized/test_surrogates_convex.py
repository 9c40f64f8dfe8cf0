"""Inner solvers, closed forms and the talk's misprints against CVXPY on the surrogate as defined."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest

from course_lib.decentralized._training import inner_solver
from course_lib.decentralized._training.own_minimiser import own_minimiser
from course_lib.decentralized.own_surrogates import Quadratic
from course_lib.decentralized.surrogates import full_linearisation, partial_linearisation
from course_lib.problems import Classification, NeuralRegression, network

SAMPLES, AGENT = 15, 1  # of two agents, the second has a padded share
L2, TAU = 0.04, 0.15


def setting(loss, hidden=(2,)):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(SAMPLES, 2))
    if loss == "cross-entropy":
        problem = Classification(X, np.arange(SAMPLES) % 3, hidden, L2)
    else:
        problem = NeuralRegression(X, rng.normal(size=(SAMPLES, 2)), hidden, L2)
    shares = problem.share(2)
    w, pi = 0.5 * rng.normal(size=(2, 2, problem.parameters))
    return shares, w, pi


def differences(f, w):
    return np.stack([f(w + h) - f(w - h) for h in 1e-6 * np.eye(len(w))], axis=-1) / 2e-6


def by_cvxpy(loss, kind, shares, w, pi, blocks=1, l1=0, tau=TAU):
    """One agent's minimiser of (5), from nothing but the network's forward pass."""
    w, pi, held = w[AGENT], pi[AGENT], shares.counts[AGENT]
    X, y = shares.X[AGENT, :held], shares.y[AGENT, :held]

    def outputs(v):
        return network.forward(shares.sizes, v, X)[-1]

    def g(scores):
        if loss == "squared":
            return cp.sum_squares(y - scores)
        return (cp.sum(cp.log_sum_exp(scores, axis=1)) - cp.sum(cp.multiply(y, scores))) / SAMPLES

    best = []
    for block in np.array_split(np.arange(len(w)), blocks):
        move = cp.Variable(len(block))
        d = np.eye(len(w))[:, block] @ move
        if kind == "full":
            fit = differences(lambda v: g(outputs(v)).value, w) @ d
        else:
            J = differences(outputs, w).reshape(-1, len(w))
            fit = g(outputs(w) + cp.reshape(J @ d, y.shape, order="C"))
        regulariser = L2 * cp.sum_squares(w + d) + l1 * cp.norm1(w + d)
        program = cp.Problem(cp.Minimize(fit + tau / 2 * cp.sum_squares(d) + pi @ d + regulariser))
        program.solve(solver=cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10)
        best.append(w[block] + move.value)
    return np.concatenate(best)


def agrees(found, expected):
    return np.allclose(found, expected, rtol=0, atol=5e-4)


@pytest.mark.parametrize(
    ("loss", "l1"), [("squared", 0), ("squared", 2), ("cross-entropy", 0), ("cross-entropy", 0.4)]
)
@pytest.mark.parametrize(
    ("kind", "blocks", "hidden"),
    [("full", 1, (2,)), ("partial", 1, ()), ("partial", 1, (3, 2, 2)), ("partial", 4, (3,))],
)
def test_minimiser_agrees_with_cvxpy(kind, blocks, hidden, loss, l1):
    shares, w, pi = setting(loss, hidden)
    total = shares.gradients(w) + pi
    if kind == "full":
        found = full_linearisation(shares, w, total, TAU, l1)[AGENT]
    else:
        found = partial_linearisation(shares, w, total, TAU, blocks, l1)[AGENT]
    expected = by_cvxpy(loss, kind, shares, w, pi, blocks, l1)
    np.testing.assert_allclose(found, expected, rtol=0, atol=5e-4)
    np.testing.assert_array_equal(found == 0, np.abs(expected) < 1e-6)
    assert (found == 0).any() == (l1 > 0)


def tangent(share, w):
    return Quadratic(share.gradient(w), 0)


def gauss_newton(share, w):
    return Quadratic(share.gradient(w), share.curvature(w))


def squared_around_tangent(share, w):
    J, e = share.jacobian(w), share.residuals(w)
    return lambda v: (np.sum((e - J @ (v - w)) ** 2), -2 * J.T @ (e - J @ (v - w)))


def jacobi(share, w):
    return Quadratic(share.gradient(w), np.diag(share.curvature(w)))


@pytest.mark.parametrize("l1", [0, 0.4])
@pytest.mark.parametrize(
    ("mine", "blocks", "kind", "same_blocks"),
    [
        (tangent, 1, "full", 1),
        (gauss_newton, 1, "partial", 1),
        (gauss_newton, 5, "partial", 5),
        (squared_around_tangent, 1, "partial", 1),
        (squared_around_tangent, 5, "partial", 5),
        (jacobi, 1, "partial", 12),  # a block for each parameter
    ],
)
def test_own_surrogate_agrees_with_cvxpy(mine, blocks, kind, same_blocks, l1):
    shares, w, pi = setting("squared")
    found = own_minimiser(mine)(shares, w, shares.gradients(w) + pi, TAU, blocks, l1)[AGENT]
    expected = by_cvxpy("squared", kind, shares, w, pi, same_blocks, l1)
    np.testing.assert_allclose(found, expected, rtol=0, atol=5e-4)
    np.testing.assert_array_equal(found == 0, np.abs(expected) < 1e-6)


def talks_partial(shares, w, pi, blocks, tau, sign=-1):
    """(14), (15), (18) and (19), in the talk's own terms."""
    J, w, pi = shares.jacobians(w)[AGENT], w[AGENT], pi[AGENT]
    f = network.forward(shares.sizes, w, shares.X[AGENT])[-1]
    A = J.T @ J + (L2 + tau / 2) * np.eye(len(w))
    b = J.T @ ((shares.y[AGENT] - f).ravel() + J @ w) + tau / 2 * w
    best = []
    for c in np.array_split(np.arange(len(w)), blocks):
        others = np.delete(A[c], c, axis=1) @ np.delete(w, c)
        best.append(np.linalg.solve(A[np.ix_(c, c)], b[c] + sign * others - pi[c] / 2))
    return np.concatenate(best)


def test_misprint_that_adds_the_other_blocks_fails():
    case = setting("squared")
    expected = by_cvxpy("squared", "partial", *case, blocks=3)
    assert agrees(talks_partial(*case, 3, TAU), expected)
    assert not agrees(talks_partial(*case, 3, TAU, sign=+1), expected)


def test_equations_14_and_15_are_the_case_tau_zero():
    case = setting("squared")
    printed, expected = talks_partial(*case, 1, tau=0), by_cvxpy("squared", "partial", *case)
    assert agrees(talks_partial(*case, 1, TAU), expected)
    assert not agrees(printed, expected)
    assert agrees(printed, by_cvxpy("squared", "partial", *case, tau=0))


def test_misprint_that_doubles_the_full_step_fails():
    shares, w, pi = setting("squared")
    pull = (TAU * w - shares.gradients(w) - pi)[AGENT]
    expected = by_cvxpy("squared", "full", shares, w, pi)
    assert agrees(pull / (TAU + 2 * L2), expected)
    assert not agrees(2 * pull / (TAU + 2 * L2), expected)


@pytest.mark.parametrize("loss", ["squared", "cross-entropy"])
def test_an_agent_alone_gets_the_answer_that_it_gets_in_the_batch(loss):
    shares, w, total = setting(loss)
    together = partial_linearisation(shares, w, total, TAU, 2, l1=0.1)
    alone = partial_linearisation(shares.only(1), w[1:], total[1:], TAU, 2, l1=0.1)
    np.testing.assert_allclose(alone, together[1:], rtol=0, atol=1e-12)


@pytest.mark.parametrize("l1", [0, 0.4])
def test_a_stationary_point_stays_put_and_costs_few_trials(l1):
    shares, w, _ = setting("cross-entropy")
    calls = []

    def counted(outputs, targets, value=shares.loss.value):
        calls.append(1)
        return value(outputs, targets)

    shares = replace(shares, loss=replace(shares.loss, value=counted))
    found = partial_linearisation(shares, w, -2 * L2 * w - l1 * np.sign(w), TAU, l1=l1)
    np.testing.assert_allclose(found, w, rtol=0, atol=1e-12)
    assert len(calls) < 10


def test_inner_solver_copes_with_a_badly_scaled_problem():
    scales, centre = np.geomspace(1e-2, 1e2, 30), np.random.default_rng(0).normal(size=30)
    found = inner_solver.minimise(
        lambda v: (scales @ (v - centre) ** 2 / 2, scales * (v - centre)), np.zeros(30), 0.01, 0
    )
    expected = np.sign(centre) * np.maximum(np.abs(centre) - 0.01 / scales, 0)
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("loss", ["squared", "cross-entropy"])
def test_local_losses_and_curvature_agree_with_finite_differences(loss):
    shares, w, _ = setting(loss, hidden=())  # a linear model is its own tangent
    one, R = shares.only(AGENT), shares.curvature_roots(w)[AGENT]
    slope = differences(lambda v: one.losses(v[None])[0], w[AGENT])
    np.testing.assert_allclose(shares.gradients(w)[AGENT], slope, atol=1e-7)
    hessian = differences(lambda v: one.gradients(v[None])[0], w[AGENT])
    np.testing.assert_allclose(2 * R.T @ R, hessian, atol=1e-7)


def test_inner_solver_warns_when_it_gives_up_far_from_the_minimum(monkeypatch):
    scales = np.geomspace(1, 1e4, 30)

    def bowl(v):
        return scales @ (v - 1) ** 2 / 2, scales * (v - 1)

    np.testing.assert_allclose(inner_solver.minimise(bowl, np.zeros(30), 0, 1), 1, atol=1e-2)
    monkeypatch.setattr(inner_solver, "LIMIT", 5)
    with pytest.warns(RuntimeWarning, match="far from its minimum after 5 trials.*raise tau"):
        rough = inner_solver.minimise(bowl, np.zeros(30), 0, 1)
    assert bowl(rough)[0] < bowl(np.zeros(30))[0]
