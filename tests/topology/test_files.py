import networkx as nx
import numpy as np
import pytest

from course_lib import topology


def links(graph):
    return {frozenset(edge) for edge in graph.edges}


@pytest.fixture
def read(tmp_path):
    def saved(text, name="links.csv", encoding="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return topology.read(tmp_path / name, **options)

    return saved


@pytest.mark.parametrize(
    "text",
    [
        "2 1\n0 1\n",
        "\ufeffsource,target\r\n0,1\r\n\r\n1,2\r\n2,1\r\n,\r\n",
        "# Bob's links, by hand; \"new\n0\t1\n% more\n1   2  # slow, old\n",
        "sep=;\nOur lab;;\nFrom;To;Cost\n0;1;1,5\n1;2;2\n",
        "0 1 1,5\n1 2 2,5\n",
        "von|nach\n0|1\n1|2",
        ",source,target\n0,0,1\n1,1,2\n",
        "#,source,target\n7,0,1\n8,1,2\n",
        "weight, node_1, node_2\n9, 0, 1\n9, 1, 2\n",
        "0 1 {'weight': 3, 'km': 2}\n1 2 {}\n",
        "0.0,1.0,0.5\n1.000e+00,2.000e+00,0.5\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_one_path_saved_in_many_ways(read, text, encoding):
    graph = read(text, encoding=encoding)
    assert list(graph) == [0, 1, 2] and links(graph) == links(nx.path_graph(3))


@pytest.mark.parametrize(
    "text",
    [
        '"New York" Zürich\nZürich "St John\'s"\n',
        "New York,Zürich\nZürich,St John's\n",
        "New York\tZürich\t3\nZürich\tSt John's\t4\n",
        "here;there;km\nNew York;Zürich;3\nZürich;St John's;4\n",
    ],
)
def test_names_with_spaces(read, text):
    assert links(read(text, encoding="cp1252")) == links(nx.path_graph(["New York", "Zürich", "St John's"]))


@pytest.mark.parametrize("names", [("node1", "node2", "node3"), ("source", "target", "x"), ("u", "v", "007")])
def test_nodes_named_like_headers_are_kept(read, names):
    assert links(read("{0},{1}\n{1},{2}\n".format(*names))) == links(nx.path_graph(names))


def test_an_unclear_first_line_is_asked_about(read):
    text = "left,right\na,b\nb,c\n"
    with pytest.raises(ValueError, match="line 1.*header=True"):
        read(text)
    assert (len(read(text, header=True)), len(read(text, header=False))) == (3, 5)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("# nothing\n", "no links"),
        ("0,1\n\n2\n", "line 3.*two nodes"),
        ("New York Boston\nBoston York\n", "line 1.*quotes"),
        ('a,b\n"b,c\n', "line 2.*quotation"),
        ("id,a,b\n0,5,6\n1,6,7\n", "source and target"),
        ("target,weight\na,1\nb,2\n", "source and target"),
        ('{"nodes": []}', "JSON"),
        ("PK\x03\x04", "not a text file"),
        ("graph [ node [ id 0 ", "not valid GML"),
        ("<graphml><graph>", "not valid GraphML"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(read, text, cause):
    with pytest.raises(ValueError, match=f"links.csv.*{cause}"):
        read(text)


@pytest.mark.parametrize("write", [nx.write_edgelist, nx.write_gml, nx.write_graphml])
def test_what_networkx_writes(tmp_path, write):
    graph = nx.karate_club_graph()
    write(graph, tmp_path / "club")
    again = topology.read(tmp_path / "club")
    np.testing.assert_array_equal(topology.laplacian(again), topology.laplacian(graph))


ZOO = """graph [
  node [ id 0 label "Malmö" Longitude 13.0 Latitude 55.6 ]
  node [ id 1 label "Lund" ] node [ id 2 label "Lund" ]
  edge [ source 0 target 1 ] edge [ source 0 target 1 ] edge [ source 1 target 2 ]
]"""


def test_repeated_labels_and_edges_as_in_the_topology_zoo(read):
    graph = read("\ufeff" + ZOO, "zoo.gml")
    assert type(graph) is nx.Graph and links(graph) == links(nx.path_graph(["Malmö", "Lund", "Lund 2"]))
    assert graph.nodes["Malmö"]["pos"] == (13.0, 55.6)


def test_direction_and_loops_are_left_for_the_check_to_name(read):
    with pytest.raises(ValueError, match="directed"):
        topology.check_graph(read(ZOO.replace("graph [", "graph [ directed 1"), "zoo.gml"))
    with pytest.raises(ValueError, match="self-loop"):
        topology.check_graph(read("0,1\n1,1\n"))
