import numpy as np
import pytest
from scipy import stats

from course_lib.viz.decentralized.claims import Evidence, Verdicts, race, seed_spread, trend

STEPS = np.arange(4)
FAST, SLOW = np.array([[8.0, 1, 1, 1]]), np.array([[8.0, 4, 1, 1]])


def test_steps_and_time_can_have_different_winners():
    runs = {"costly": (10.0 * STEPS[None], FAST), "cheap": (1.0 * STEPS[None], SLOW)}
    alt = race(STEPS, runs, target=2).alt
    assert "Fewest steps to the target: costly" in alt and "Least time: cheap, 5.0× sooner" in alt


def test_a_run_that_misses_the_target_cannot_win():
    runs = {"costly": (10.0 * STEPS[None], FAST), "stuck": (1.0 * STEPS[None], SLOW + 5)}
    assert "Least time: costly." in race(STEPS, runs, target=2).alt
    assert "does not reach" in race(STEPS, runs, target=0.5).alt


def test_the_trend_recovers_a_known_slope():
    rhos = np.array([0.5, 0.8, 0.95])
    assert "slopes: 0.50" in trend(rhos, {"root": np.sqrt(rhos) / (1 - np.sqrt(rhos))}).alt


def test_seeds_are_compared_in_pairs():
    assert "-10.0%; lower for 1 of 2" in seed_spread({"loss": {"a": [4, 6], "b": [5, 4]}}).alt


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ([5.2, 5.3, 5.2, 5.3], "holds"),
        ([5.7, 5.2, 5.2, 4.9], "marginal"),  # the same mean, with more spread
        ([4.3, 4.8, 4.8, 5.1], "marginal"),
        ([4.7, 4.8, 4.7, 4.8], "not reproduced"),
        (5, "holds"),
        (4.99, "not reproduced"),
        ([6, 6, np.inf], "not reproduced"),
        ([6, 6, np.nan], "not reproduced"),
    ],
)
def test_a_verdict_takes_the_spread_into_account(values, verdict):
    assert Evidence("{}", values, at_least=5).verdict() == verdict
    assert Evidence("{}", np.negative(values), at_most=-5).verdict() == verdict


def test_the_interval_is_that_of_the_t_test():
    values = [5.7, 5.2, 5.2, 4.9]
    mean, width = Evidence("{}", values).interval()
    assert (mean - width, mean + width) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


def test_a_claim_gets_its_worst_verdict():
    good, close, bad = (Evidence("gain {}×", values, at_least=5) for values in (6, [4, 6], 1))
    *_, first, second, third = repr(
        Verdicts({"a": [good], "b": [close, good], "c": [close, bad]})
    ).splitlines()
    assert first == "| a | gain 6.00× | ✓ holds |"
    assert "marginal" in second and "5.00 ± 12.71" in second and "not reproduced" in third
