import numpy as np

from course_lib.viz.decentralized import data_parallel


def test_the_gallery_counts_mistakes_and_copes_with_none():
    X, y = np.random.default_rng(0).random((4, 64)), np.arange(4)
    assert "misreads 1 of 4" in data_parallel.gallery(X, y, np.array([0, 1, 7, 3])).alt
    assert "misreads 0 of 4" in data_parallel.gallery(X, y, y).alt


def test_step_times_names_the_fastest_number_of_ranks():
    assert "on 2 ranks: 5 s a step, a speed-up of 1.6" in (
        data_parallel.step_times([1, 2, 4], [(8, 0), (4, 1), (2, 5)]).alt
    )
    assert "One rank is fastest" in data_parallel.step_times([1, 2], [(8, 0), (4, 9)]).alt


def test_waiting_is_measured_against_the_slowest_rank_of_each_step():
    assert "25% of the time" in data_parallel.waiting(np.array([[1.0, 2.0], [2.0, 1.0]]), 2.0).alt
