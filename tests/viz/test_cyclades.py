import numpy as np
import pytest
from matplotlib.colors import to_hex

from course_lib import cyclades, viz
from course_lib.problems import sky
from course_lib.viz.cyclades.sky import sky_batch

# A chain of three overlapping patches, and one on its own.
FIELD = sky.Sky(np.zeros((40, 60)), np.array([(10, 10), (10, 14), (10, 18), (30, 50)]), patch=5)


def test_titles_and_bars_match_an_example_done_by_hand():
    picture = sky_batch(FIELD, cyclades.schedule(sky.access(FIELD), cores=2))
    for finding in ("4 sources in 2 components", "holds 3, or 75%", "up to 1.3× on 2 cores", "33%"):
        assert finding in picture.alt
    assert [bar.get_width() for bar in picture.axes[1].patches] == [75, 25, 75]  # the last is hatched
    assert picture.png()


@pytest.mark.parametrize("batch", [0, 1])
def test_each_source_has_the_colour_and_shape_of_its_core(batch):
    plan = cyclades.schedule(sky.access(FIELD), cores=3, batch_size=2)
    ax = sky_batch(FIELD, plan, batch).axes[0]
    core_at = {tuple(FIELD.sources[u]): core for core, share in enumerate(plan.batches[batch]) for u in share}
    shapes = {(y, x): line.get_marker() for line in ax.lines for x, y in line.get_xydata()}
    assert shapes == {place: viz.marker(core) for place, core in core_at.items()}
    squares = ax.collections[0]
    colours = {
        tuple(path.vertices[:4].mean(axis=0)[::-1]): to_hex(colour)
        for path, colour in zip(squares.get_paths(), squares.get_facecolors())
    }
    assert colours == {place: to_hex(viz.colour(core)) for place, core in core_at.items()}


def test_the_giant_component_arrives_on_the_real_sky():
    field = sky.hubble()
    small, whole = (cyclades.schedule(sky.access(field), 8, size) for size in (400, len(field.sources)))
    assert small.speed_up > 7 and whole.speed_up < 2
    assert f"up to {whole.speed_up:.1f}×" in sky_batch(field, whole).alt


def test_bad_arguments():
    with pytest.raises(ValueError, match="batch must be below 1"):
        sky_batch(FIELD, cyclades.schedule(sky.access(FIELD)), batch=1)
    with pytest.raises(ValueError, match="this sky's access matrix"):
        sky_batch(FIELD, cyclades.schedule(np.eye(3)))
