"""What holds for every picture."""

import io
import warnings

import networkx as nx

from course_lib import viz
from course_lib.viz.decentralized.matcha import critical_links


def test_names_that_the_font_lacks_are_drawn_without_warnings():
    graph = nx.path_graph(["北京", "上海", "दिल्ली"])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        picture = critical_links(graph, dict.fromkeys(graph.edges, 1.0))
        picture.png()
        picture.savefig(io.BytesIO(), bbox_inches="tight")
    assert [str(each.message) for each in caught] == [] and "上海" in picture.alt


def test_a_title_keeps_clear_of_the_exponent_above_the_axis():
    ax = viz.canvas()
    ax.plot([0, 5e9])
    picture = viz.finish(ax, "A title", "A line.")
    picture.png()
    (title,) = picture.findobj(lambda artist: hasattr(artist, "get_text") and artist.get_text() == "A title")
    exponent = ax.yaxis.get_offset_text()
    assert exponent.get_text() == "1e9"
    assert not title.get_window_extent().overlaps(exponent.get_window_extent())
