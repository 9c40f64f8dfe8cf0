import pytest

from course_lib.tasks import lecture11


@pytest.mark.parametrize(
    ("check", "answer", "hint"),
    [
        (lecture11.pair_rho, lambda q, a: (1 - 2 * q * a) ** 2, "Square each outcome"),
        (lecture11.pair_rho, lambda q, a: 1 - 2 * q * a, "squared difference"),
        (lecture11.pair_rho, lambda q, a: 1 - q + q * (1 - a) ** 2, "Both agents move"),
        (lecture11.pair_rho, lambda q, a: None, "`return`"),
        (lecture11.speed_up, lambda M, b, r: 1 / b, "still compute a gradient"),
        (lecture11.speed_up, lambda M, b, r: (1 + r * b * M) / (1 + r * M), "on top"),
        (lecture11.speed_up, lambda M, b, r: (1 + M) / (1 + b * M), "`ratio` for each"),
    ],
)
def test_a_plausible_mistake_is_told_why(check, answer, hint):
    feedback = check(answer)
    assert feedback.verdict == "not yet" and hint in feedback.message


def test_the_lectures_formula_for_rho_is_accepted():
    def expanded(q, alpha):  # one link's Laplacian has the eigenvalue 2
        return 1 - 2 * alpha * 2 * q + alpha**2 * ((2 * q) ** 2 + 2 * q * (1 - q) * 2)

    assert lecture11.pair_rho(expanded).verdict == "correct"
