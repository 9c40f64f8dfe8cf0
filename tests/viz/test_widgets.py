import threading
from types import SimpleNamespace

import ipywidgets
import pytest

from course_lib import viz
from course_lib.viz._toolkit import still, widgets


class Quick(viz.Picture):
    def png(self):
        return self.alt


def titled(title):
    picture = Quick()
    picture.alt = title
    return picture


def recording(make=viz.explore, **controls):
    """An explorer, and the values that it has drawn."""
    drawn = []

    def draw(**settings):
        drawn.append(tuple(settings.values()))
        return titled(str(settings))

    return make(draw, **controls), drawn


def dimmed(explorer):
    return "opacity" in explorer.screen.value


def test_the_bar_follows_the_loop_and_is_hidden_afterwards():
    seen = []
    explorer = viz.on_demand(lambda: titled(str(sum(viz.progress(range(4))))))
    explorer.progress.observe(
        lambda change: seen.append((change.new, explorer.progress.layout.visibility)), names="value"
    )
    explorer.button.click()
    assert [value for value, visibility in seen if visibility == "visible"] == [0.25, 0.5, 0.75, 1]
    assert explorer.progress.layout.visibility == "hidden"
    assert explorer.alt.startswith("6")


def test_progress_is_a_plain_loop_outside_a_widget():
    assert list(viz.progress(iter("abc"))) == ["a", "b", "c"]


def test_the_still_is_the_latest_picture_and_names_its_settings(monkeypatch):
    outputs = []
    for name in ("display", "update_display"):
        monkeypatch.setattr(still, name, lambda data, **_: outputs.append(data))
    explorer, _ = recording(p=viz.slider("ranks", [1, 2], 1, "p = {}".format), on=viz.toggle("<skew>"))
    explorer._ipython_display_()
    explorer.controls["p"].value = 2
    first, widget, latest = outputs
    assert "ranks: p = 1; &lt;skew&gt;: off" in first["text/html"] and still.WIDGET in widget
    assert "ranks: p = 2" in latest["text/html"] and latest["image/png"] == explorer.png != first["image/png"]


def test_a_range_follows_its_data_with_one_drawing_for_each_move():
    explorer, drawn = recording(
        part=viz.slider("part", lambda step: range(step + 1), 99),
        step=viz.slider("step", lambda ranks, twice=2: range(twice * ranks), 5),
        ranks=viz.slider("ranks", [1, 2, 4, 8], 4),
    )
    for ranks in (8, 2):
        explorer.controls["ranks"].value = ranks
        assert [value for _, value in explorer.controls["step"].options] == list(range(2 * ranks))
    assert drawn == [(5, 5, 4), (5, 5, 8), (3, 3, 2)]
    explorer.controls["part"].set_state({"index": 0})
    explorer.controls["part"].set_state({"index": 5})  # sent before the browser heard of the new range
    assert drawn[-1] == (3, 3, 2)


def test_a_range_of_names_keeps_its_name_or_starts_again():
    explorer, drawn = recording(word=viz.text("word", "abc", ""), at=viz.slider("at", lambda word: word, "c"))
    for word in ("xcz", "pq", ""):
        explorer.controls["word"].value = word
    assert [at for _, at in drawn] == ["c", "c", "p"]
    assert "has no values" in explorer.status.value and dimmed(explorer)


def test_a_range_that_needs_an_unknown_control_is_refused():
    with pytest.raises(ValueError, match="`step` needs `rank`"):
        recording(ranks=viz.slider("ranks", [2]), step=viz.slider("step", lambda rank: range(rank)))


@pytest.mark.parametrize("make", [viz.explore, viz.on_demand])
def test_play_draws_every_value_once_however_many_beats_were_missed(make):
    explorer, drawn = recording(make, k=viz.slider("k", range(4), 1, play=True))
    (player,) = explorer.players.values()

    def press_and_beat(times):
        drawn.clear()
        player.button.click()
        for _ in range(times):
            player.beat.value += 7
        return [k for (k,) in drawn], player.button.description

    assert press_and_beat(9) == ([2, 3], "Play")
    assert press_and_beat(2) == ([0, 1], "Pause")
    assert press_and_beat(2) == ([], "Play")


def test_play_stops_at_a_mistake():
    explorer = viz.explore(lambda k: titled(str(int(k))), k=viz.slider("k", "1x34", play=True))
    (player,) = explorer.players.values()
    player.button.click()
    for _ in range(2):
        player.beat.value += 1
    assert explorer.controls["k"].value == "x" and not player.beat.playing


def test_only_a_cheap_picture_follows_the_handle(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(widgets, "time", SimpleNamespace(perf_counter=lambda: clock[0]))

    def draw(seconds):
        clock[0] += seconds
        return titled("t")

    handle = viz.slider("seconds", [3, 0.1, 0.2, 2, 4])
    viz.explore(draw, seconds=handle)
    follows = [handle.continuous_update]
    for handle.index in range(1, 5):
        follows.append(handle.continuous_update)
    assert follows == [False, True, True, True, False]  # one slow drawing among quick ones changes nothing


@pytest.mark.parametrize("start", ["1", "<one>"])
def test_a_typing_mistake_is_named_and_dims_the_old_picture(start, capsys):
    box = viz.text("n", start, "2")
    explorer = viz.explore(lambda n: titled(str(int(n))), n=box)
    box.value = "7"
    box.value = "<b>"
    assert "&lt;b&gt;" in explorer.status.value and "ValueError" not in explorer.status.value
    assert dimmed(explorer) and explorer.alt == "7" and capsys.readouterr() == ("", "")
    box.value = "7"
    assert not explorer.status.value and not dimmed(explorer)


def test_a_fault_in_the_code_keeps_its_traceback():
    with pytest.raises(ValueError):
        viz.explore(lambda n: int(n), n=viz.slider("n", "ab"))
    explorer = viz.explore(lambda n: titled(str(1 / n)), n=viz.slider("n", [1, 0]))
    with pytest.raises(ZeroDivisionError):
        explorer.controls["n"].value = 0
    assert "ZeroDivisionError" in explorer.status.value and dimmed(explorer)


def test_under_a_button_the_picture_is_dimmed_just_while_it_is_stale():
    explorer, drawn = recording(
        viz.on_demand, n=ipywidgets.IntSlider(1), k=viz.slider("k", lambda n: range(n))
    )
    for n, stale in [(3, True), (1, False), (2, True)]:
        explorer.controls["n"].value = n
        assert dimmed(explorer) == bool(explorer.status.value) == stale
        assert len(explorer.controls["k"].options) == n
    explorer.button.click()
    assert drawn == [(1, 0), (2, 0)] and not dimmed(explorer)


def test_moves_on_two_threads_end_on_the_last_values():
    drawing, moved = threading.Event(), threading.Event()

    def draw(a, b):
        if a and not b:
            drawing.set()
            assert moved.wait(30)
        return titled(f"{a} {b}")

    a, b = viz.toggle("a"), viz.toggle("b")
    b.observe(lambda _: moved.set(), names="value")
    explorer = viz.explore(draw, a=a, b=b)
    other = threading.Thread(target=setattr, args=(a, "value", True))
    other.start()
    assert drawing.wait(30)
    b.value = True
    other.join()
    assert explorer.alt == "True True"
