"""The figures of schedules state what their data say."""

import numpy as np
import pytest

from course_lib import cyclades
from course_lib.viz.cyclades import batch_sizes, schedules


def sweep(access):
    return [cyclades.schedule(access, cores=2, batch_size=b) for b in (2, 8, 16)]


def test_waiting_is_measured_against_the_busiest_core():
    assert "1.5× on 2 cores, which wait 25%" in schedules.work_and_waiting([[4, 2], [1, 2]]).alt
    with pytest.raises(ValueError, match="a row for each batch"):
        schedules.work_and_waiting([1, 2])


def test_a_shared_parameter_leaves_no_threshold():
    assert batch_sizes.threshold(sweep(np.eye(16))) == 16
    assert "Giant at every size" in batch_sizes.giant_component(sweep(np.ones((16, 1))), 15, "Bias").alt


def test_barriers_are_charged_once_a_batch():
    # One batch: 8 updates on each core, then a barrier worth 2, against 16 in serial.
    assert "16 updates, and gives 1.6×" in batch_sizes.best_batch(sweep(np.eye(16)), 2, "Apart").alt
