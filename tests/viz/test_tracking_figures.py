import numpy as np

from course_lib.viz.next import tracking

GRID = np.linspace(-2, 2, 41)


def test_settling_measures_from_the_minimum_of_the_sum():
    losses = (GRID[:, None] - [0, 2]) ** 2
    alt = tracking.settling(GRID, losses, np.array([[0, 0], [0.25, 0.75]])).alt
    assert "0.50 apart" in alt and "0.50 from the best" in alt


def test_following_reports_the_worst_agent():
    signals = np.tile([0.0, 4.0], (3, 1))
    assert (
        "1.00 midway, 0.00 at the end" in tracking.following(signals, np.array([[0, 4], [1, 2], [2, 2]])).alt
    )


def test_instants_draws_from_sender_to_receiver_and_counts_pieces():
    first, second = np.eye(3), np.eye(3)
    first[1, 0] = second[2, 1] = second[0, 2] = 1
    alt = tracking.instants([first, second]).alt
    assert "Step 0: 3 pieces. Arrows from 0 to 1." in alt and "Together: connected" in alt
