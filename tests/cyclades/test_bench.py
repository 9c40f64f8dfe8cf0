from course_lib import cyclades
from course_staff.bench.cyclades import ratings, scipy_schedule


def test_the_scipy_baseline_makes_the_same_schedule():
    access = ratings(5000)
    ours, theirs = cyclades.schedule(access, 3, 700, compiled=True).batches, scipy_schedule(access, 3, 700)
    assert [[share.tolist() for share in batch] for batch in ours] == [
        [share.tolist() for share in batch] for batch in theirs
    ]
