"""Plausible wrong answers to lecture 13's tasks are told why."""

import numpy as np
import pytest

from course_lib.tasks import lecture13


def test_a_jacobian_without_the_inner_derivative_is_told_of_the_chain_rule():
    def forgetful(x, a, b):
        return np.column_stack([b / np.cosh(a * x) ** 2, np.tanh(a * x)])

    assert "chain rule" in lecture13.unit_jacobian(forgetful).message
    assert "a row for each sample" in lecture13.unit_jacobian(lambda *args: forgetful(*args).T).message


def formulas(factor=1, sign=-1, proximal=1, neighbours=True):
    def full(gradient, w, pi, tau, l2):
        return factor * (tau * w - gradient - pi) / (tau + 2 * l2)

    def block(J, e, w, pi, tau, l2, c, rest):
        A = J.T @ J + (l2 + proximal * tau / 2) * np.eye(len(w))
        b = J.T @ (e + J @ w) + proximal * tau / 2 * w
        return np.linalg.solve(A[np.ix_(c, c)], b[c] + sign * A[np.ix_(c, rest)] @ w[rest] - pi[c] / 2)

    return full, block, lambda W, z, i: W[i] @ z if neighbours else z[i]


@pytest.mark.parametrize(
    ("misprint", "hint"),
    [
        ({"factor": 2}, "printed_full"),
        ({"sign": 1}, "changes sides"),
        ({"neighbours": False}, "printed_mix"),
    ],
)
def test_each_misprint_is_named_alone(misprint, hint):
    said = lecture13.misprints(True, *formulas(**misprint))
    assert said.verdict == "not yet" and hint in said.message and "\n" not in said.message


@pytest.mark.parametrize("proximal", [0, 1])
def test_the_mended_formulas_pass_with_or_without_tau(proximal):
    assert lecture13.misprints(True, *formulas(proximal=proximal)).verdict == "correct"


def test_the_large_system_and_a_lost_factor_are_both_refused():
    def large(J, mu, b):
        return np.linalg.solve(J.T @ J + mu * np.eye(len(b)), b)

    assert "600 × 600" in lecture13.smaller_solve(large).message
    assert "Divide" in lecture13.smaller_solve(lambda J, mu, b: mu * large(J, mu, b)).message
