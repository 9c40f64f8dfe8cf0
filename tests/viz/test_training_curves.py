"""Training curves draw the runs' own numbers, and compare them fairly."""

from dataclasses import replace

import numpy as np
import pytest

from course_lib.decentralized import mixing, train_sgd
from course_lib.problems import Classification
from course_lib.viz.training import curves

X = np.random.default_rng(0).normal(size=(40, 3))
RUNS = [train_sgd(Classification(X, X.argmax(axis=1)), mixing.allreduce(4), 20, seed=s) for s in range(2)]


def test_seeds_are_averaged():
    (line,) = curves({"both": RUNS}).axes[0].lines
    np.testing.assert_allclose(line.get_ydata(), (RUNS[0].loss + RUNS[1].loss) / 2)


def test_a_longer_run_does_not_win_by_lasting_longer():
    slow = replace(RUNS[0], time=10 * RUNS[0].time, cost=0.9 * RUNS[0].loss)
    assert "slow has the lowest loss" in curves({"slow": slow, "fast": RUNS[0]}).alt
    assert "fast has the lowest loss" in curves({"slow": slow, "fast": RUNS[0]}, x="time").alt


def test_zero_disagreement_draws_and_missing_values_are_named():
    assert curves({"allreduce": RUNS}, "disagreement", "nbytes").png()
    with pytest.raises(ValueError, match="has no accuracy"):
        curves({"ridge": replace(RUNS[0], accuracy=np.nan * RUNS[0].loss)}, "accuracy")


def test_a_run_that_never_disagrees_is_drawn_beside_one_that_does():
    apart = replace(RUNS[0], disagreement=RUNS[0].loss)
    picture = curves({"allreduce": RUNS, "apart": apart}, "disagreement")
    assert picture.png() and picture.axes[0].lines[0].get_label() == "allreduce (always 0)"
