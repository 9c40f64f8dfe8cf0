import numpy as np
import pytest

from course_lib.tasks import lecture12


@pytest.mark.parametrize(
    ("check", "answer", "reason"),
    [
        (lecture12.stall, lambda eta: 2 * eta, "first step only"),
        (lecture12.stall, lambda eta: 4 / 3, "η = 0.1"),
        (lecture12.stall, lambda eta: None, "`return`"),
        (lecture12.hand_over, lambda y, s: y[:-1], "beyond its own signal"),
        (lecture12.hand_over, lambda y, s: y[:-1] + np.array([y[-1], 0, 0]), "beyond its own signal"),
        (lecture12.hand_over, lambda y, s: s[:-1], "only agent 0"),
        (lecture12.hand_over, lambda y, s: y, "who remains"),
        (lecture12.proposal, lambda w, g, pi, tau, lam: w - g / tau, "others' gradient"),
        (lecture12.proposal, lambda w, g, pi, tau, lam: (tau * w - g - pi) / (tau + lam), "2λv"),
    ],
)
def test_a_wrong_answer_is_told_why(check, answer, reason):
    feedback = check(answer)
    assert feedback.verdict == "not yet"
    assert reason in feedback.message
