from course_lib import rewrite as rw
from course_lib.rewrite._support.profile import Pass
from course_lib.rewrite.inplace import InPlace
from course_lib.viz.rewrite import rewriting


def test_outcomes_mark_an_unmerged_copy_that_reads_the_same():
    x = rw.vector("x")
    t = rw.tanh(x)
    picture = rewriting.outcomes({"twice": t * rw.tanh(x), "same": t}, {"twice": t * t, "same": t})
    assert "4 operations are left; 1 of 2" in picture.alt
    assert "Different: twice." in picture.alt


def test_passes_are_counted():
    picture = rewriting.passes({"few": rw.Profile([Pass(1)] * 2), "many": rw.Profile([Pass(1)] * 7)})
    assert "2 passes, or in 7" in picture.alt


def test_strategies_show_nodes_and_milliseconds():
    picture = rewriting.inplace_strategies({"a": InPlace(9, 4, 1, 0.5), "b": InPlace(9, 8, 6, 2.0)})
    assert [[bar.get_width() for bar in ax.patches] for ax in picture.axes] == [[4, 8], [500, 2000]]


def test_idle_time_adds_up_over_passes():
    first, second = Pass(1), Pass(1)
    first.uses["busy"] = 2
    first.seconds.update(busy=3.0, idle=0.5)
    second.seconds.update(idle=0.5)
    assert "took 25% of the time" in rewriting.time_by_rewrite(rw.Profile([first, second])).alt
