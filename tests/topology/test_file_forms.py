"""Whatever the form of a file, `topology.read` gives its graph or names the doubt."""

import json

import networkx as nx
import numpy as np
import pytest
from scipy.io import mmwrite

from course_lib import topology


def links(graph):
    return {frozenset(edge) for edge in graph.edges}


@pytest.fixture
def read(tmp_path):
    def saved(text, **options):
        (tmp_path / "net.txt").write_text(text, encoding="utf-8")
        return topology.read(tmp_path / "net.txt", **options)

    return saved


def paw(a, b, c, d):
    """A triangle with a tail."""
    return nx.Graph([(a, b), (b, c), (c, a), (c, d)])


ANY_NAMES = [
    "A - B\nB - C\nC - A\nC - D\n",
    "A -> B\nB -> C\nC -> A\nD <- C\n",
    "A--B;\nB--C;\nC <-> A;\nC → D;\n",
    "from -> to\nA -> B\nB -> C\nC -> A\nC -> D\n",
    "A -> B 1.5\nB -> C 2\nC -> A: 7.5\nC -> D (5 km)\n",
    "A - B - C - A, C – D",
    "A -> B, C\nB -> A, C\nC -> A, B, D\nD -> C\n",
    "- A - B\n- B - C\n- C - A\n- C - D\n",
    "1. A B\n2. B C\n3. C A\n4. C D\n",
    "```\nEdges:\nA B\nB C\nC A\nC D\n```",
    "(A, B)\n(B, C)\n(C, A)\n(C, D)\n",
    "edges = [\n  ('A', 'B'), ('B', 'C'),  # the top\n  ('C', 'A', {'weight': 2}), ('C', 'D', 0.5),\n]\n",
    '[["A", "B"], ["B", "C"], ["C", "A"], ["C", "D"]]',
    "{A, B}, {B, C}, {C, A}, {C, D}",
    "A B C\nB A C\nC A B D\nD C\n",
    "A,B,C,\nB,C,,\nC,D,,\nD,,,\n",
    "A: B, C\nB: C\nC: [D]\n",
    "graph = {'A': ['B', 'C'], 'B': ['C'], 'C': ['D']}",
    '[{"source": "A", "target": "B"}, {"source": "B", "target": "C"}, '
    '{"source": "C", "target": "A"}, {"source": "C", "target": "D"}]',
    '{"nodes": [{"name": "A"}, {"name": "B"}, {"name": "C"}, {"name": "D"}], '
    '"links": [[0, 1], [1, 2], [2, 0], [2, 3]]}',
    "A,B,C,D\n0,1,1,0\n1,0,1,0\n1,1,0,1\n0,0,1,0\n",
    ",A,B,C,D\nA,0,1,1,0\nB,1,0,1,0\nC,1,1,0,1\nD,0,0,1,0\n",
    "Our lab;;;;\nnode;D;C;B;A\nA;;x;x;\nB;;x;;x\nC;x;;x;x\nD;;x;;\n",
    '"A" "B" "C" "D"\n"A" 0 1 1 0\n"B" 1 0 1 0\n"C" 1 1 0 1\n"D" 0 0 1 0\n',
    '"","A","B","C","D"\n"1",0,1,1,0\n"2",1,0,1,0\n"3",1,1,0,1\n"4",0,0,1,0\n',
    "A 0 1 1 0\nB 1 0 1 0\nC 1 1 0 1\nD 0 0 1 0\n",
    "A B 1 1091749239\nB C 1 1091749240\nC A 2 1091749241\nC D 1 1091749242\n",
    "A B fibre 2020-01-01\nB C copper 2021-05-07\nC A fibre 2020-01-01\nC D radio 2019-03-02\n",
    "A B {}\nB C {'weight': 2, 'via': {'km': 3}}\nC A {}\nC D {}\n",
    "no,u,v\n1,A,B\n2,B,C\n3,C,A\n4,C,D\n",
    "# time src dst\n11 A B\n12 B C\n17 C A\n18 C D\n",
    '*Vertices 4\n1 "A"\n2 "B"\n3 "C"\n4 "D" 0.1 0.2\n*Edgeslist\n1 2 3\n*Arcs\n2 3 1\n3 4 2\n',
]


@pytest.mark.parametrize(
    "names",
    [(0, 1, 2, 3), (1, 2, 3, 4), ("ann", "bob", "cy", "dee"), ("pc-1", "pc-2", "pc-3", "Aix-en-Provence")],
    ids=str,
)
@pytest.mark.parametrize("text", ANY_NAMES)
def test_one_graph_in_many_forms(read, text, names):
    graph = read(text.translate(dict(zip(map(ord, "ABCD"), map(str, names)))) if "*" not in text else text)
    assert type(graph) is nx.Graph
    assert links(graph) == links(paw(*(names if "*" not in text else "ABCD")))


@pytest.mark.parametrize(
    "text, names",
    [
        ("0-1 1-2 2-0 2-3", range(4)),
        ("0-1\n1-2\n2-0\n2-3\n", range(4)),
        ("0-1 1-2\n2-0 2-3\n", range(4)),
        ("0-1-2-0, 2-3", range(4)),
        ("a-b 0.5\nb-c 2\nc-a 1\nc-d 7\n", "abcd"),
        ("Bern-Rome\nRome-Oslo\nOslo-Bern\nOslo-Riga\n", ["Bern", "Rome", "Oslo", "Riga"]),
        ('"New York" - b\nb - c\nc - "New York"\nc - d\n', ["New York", *"bcd"]),
        ("0,1 1,2 2,0 2,3", range(4)),
        ("0 1; 1 2; 2 0; 2 3", range(4)),
        ("0-0 0-1\n0-1 1-1\n1-1 0-0\n1-1 1-0\n", ["0-0", "0-1", "1-1", "1-0"]),
        (
            "(0, 0) (0, 1) {}\n(0, 1) (1, 1) {}\n(1, 1) (0, 0) {}\n(1, 1) (1, 0) {}",
            ["(0, 0)", "(0, 1)", "(1, 1)", "(1, 0)"],
        ),
        ("Ax - N,Ax - S\nAx - S,c\nc,Ax - N\nc,d\n", ["Ax - N", "Ax - S", "c", "d"]),
        ('"from" "to"\n"1" 1 2\n"2" 2 3\n"3" 3 1\n"4" 3 4\n', range(1, 5)),
        (",5,7,8\n5,,3,\n7,3,,\n8,,,\n", (1, 2, 0, 3)),
        ("source,target\na-1,b\nb,c-1\nc-1,a-1\nc-1,d\n", ["a-1", "b", "c-1", "d"]),
        ("-1 -2\n-2 3\n3 -1\n3 4\n", [-1, -2, 3, 4]),
        ("#a #b\n#b #c\n#c #a\n#c #d\n", ["#a", "#b", "#c", "#d"]),
        ("source,target\n#1,b\nb,c\nc,#1\nc,d\n", ["#1", *"bcd"]),
        ('source,target\n"#a",b\nb,c\n"#a",c\nc,d\n', ["#a", *"bcd"]),
        ("#my links\n#Nodes 4\n0 1\n#0 3\n1 2 #slow\n2 0\n#3 9\n2 3\n", range(4)),
        ("4 4\n1 2\n2 3\n3 1\n3 4\n", range(1, 5)),
        ("4\n4\n0 1\n1 2\n2 0\n2 3\n", range(4)),
        ("4 4\n1 2 3\n2 1 3\n3 1 2 4\n4 3\n", range(1, 5)),
        ("4 4 4\n1 2\n2 3\n3 1\n3 4\n", range(1, 5)),
        ("4\n0 1 1 0\n1 0 1 0\n1 1 0 1\n0 0 1 0\n", range(4)),
        ("0 7 2 0\n0 0 3 0\n0 0 0 9\n0 0 0 0\n", range(4)),
        ("0;1,5;2;inf\n1,5;0;3;inf\n2;3;0;9\ninf;inf;9;0\n", range(4)),
        ("0,5 0,25 0,25 0\n0,25 0,5 0,25 0\n0,25 0,25 0,25 0,25\n0 0 0,25 0,75\n", range(4)),
        ("array([[0, 1, 1, 0],\n [1, 0, 1, 0],\n [1, 1, 0, 1],\n [0, 0, 1, 0]])", range(4)),
        ("c by hand\np edge 4 4\ne 1 2\ne 2 3\ne 3 1\ne 3 4\n", range(1, 5)),
    ],
)
def test_forms_that_depend_on_the_names(read, text, names):
    graph = read(text)
    assert set(graph) == set(names) and links(graph) == links(paw(*names))


@pytest.mark.parametrize(
    "text, cause",
    [
        (
            "source,target\nLondon,Paris\nParis,Rome\nRome,london\n",
            "'london' in line 4 and 'London' in line 2",
        ),
        ("1 2\n2 3\n3 01\n", "'01' in line 3.*one node"),
        ("from,to\n1,2\n2,3\n3,NA\n", "'NA' in line 4"),
        ("from,to\n1,2\n#N/A,3\n", "line 3"),
        ("source,target\n#hub,a\n#hub,b\na,b\n", "line 2 may be a comment.*quotes"),
        ("5 6\n1 2\n2 3\n3 4\n4 5\n5 1\n1 3\n", "numbers of nodes and links.*header=True"),
        ("4 9\n1 2\n2 3\n3 4\n", "the rest has 4 and 3"),
        ("1 5 6\n2 6 7\n3 7 5\n", "row numbers"),
        ("1 0 1\n2 0 2\n3 2 1\n4 2 3\n", "row numbers"),
        ("0 1\n1 3 4\n2 3 4\n", "neighbours"),
        ("zeile,von,nach\n1,x,y\n2,x,z\n", "row numbers"),
        ("0 1 2\n1 3 4\n2 5 6\n", "neighbours"),
        ("0 1 4\n1 0 2\n2 1 3\n3 2 4\n4 3 1\n", "neighbours"),
        ("0 1 0 1\n1 0 1 0\n0 1 0 1\n", "square.*3 rows of 4"),
        ("0 1 0 1\n1 0 1\n0 1 0 1\n1 0 1 0\n", "square.*3 or 4"),
        (",a,b\na,0,o\nb,1,0\n", "line 2 of the matrix"),
        (",a,b,c,note\na,0,5,7,old\nb,5,0,3,old\nc,7,3,0,new\n", "square"),
        ("city,km\nBern,95.5\nBern,12\n", "decimals"),
        ("(,)", "does not name two nodes"),
        ("pc-1 pc-2\n", "link or a name"),
        ("0-1\n1-2\n2 3\n", "line 3"),
        ("0 1\n1 2\n2 - 3\n", "line 3"),
        ("0,1\n1,2\n2 3,4\n", "line 3"),
        ("0 1\n1 2\n2-3 3-0\n", "line 3"),
        ("5 5\n2 5\n1 3\n2 4\n3 5\n1 4\n", "METIS"),
        ("% bip unweighted\n1 1\n1 2\n2 1\n", "bipartite"),
        ("// ours\ngraph G\n{\n a -- b\n}\n", "DOT"),
        ("1 Ann\n2 Bob\n#\n1 2\n", "TGF"),
        ("p edge 3 1\ne 1 4\n", "DIMACS.*e 1 4"),
        ("p edge 99999999999 1\ne 1 2\n", "too short"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 2\n", "square"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n", "Matrix Market"),
        ('{"links": [{"from": 1, "to": 2}]}', "'source' is missing"),
    ],
)
def test_a_doubt_is_named(read, text, cause):
    with pytest.raises(ValueError, match=f"net.txt.*{cause}"):
        read(text)


def test_the_user_settles_a_doubt(read):
    tree = "0 1 2\n1 3 4\n2 5 6\n"
    assert links(read(tree, form="neighbours")) == links(nx.balanced_tree(2, 2))
    assert list(read(tree, form="links").edges) == [(0, 1), (1, 3), (2, 5)]
    counted = "3 2\n0 1\n1 2\n"
    assert (len(read(counted, header=True)), len(read(counted, header=False))) == (3, 4)
    assert list(read("source,target\nEU,NA\nNA,na\n", form="links")) == ["EU", "NA", "na"]
    with pytest.raises(ValueError, match="form must be"):
        read(tree, form="edges")


@pytest.mark.parametrize(
    "names", [[f"V{i}" for i in range(1, 4)], ["node1", "node2", "node3"], list("abcdefghij")]
)
def test_a_matrix_whose_header_holds_the_usual_names_of_ends(read, names):
    ring = nx.cycle_graph(names)
    rows = [names, *nx.to_numpy_array(ring).astype(int).astype(str)]
    assert links(read("\n".join(map(",".join, rows)))) == links(ring)


def test_a_matrix_keeps_its_order_its_direction_and_its_lone_nodes(read):
    assert list(read("z,y,x\n0,1,0\n1,0,0\n0,0,0\n")) == ["z", "y", "x"]
    graph = read("0.5 0.5 0\n0 0.5 0.5\n0.5 0 0.5\n")
    assert graph.is_directed() and list(graph.edges) == [(0, 1), (1, 2), (2, 0)]


def test_typed_links_keep_their_order_and_repeats():
    assert topology.parse_links(" 3-2, 2 – 1  1-0 0-1 1->hub") == [(3, 2), (2, 1), (1, 0), (0, 1), (1, "hub")]
    assert topology.parse_links("(2, 1), (0, 1)") == topology.parse_links("2 1\n0 1") == [(2, 1), (0, 1)]
    assert topology.parse_links(" ") == []
    for text in ("0-1 2", "0-1 1-", "7", "0 1 2"):
        with pytest.raises(ValueError, match="Cannot read the links"):
            topology.parse_links(text)


def weighted(graph, path):
    for i, edge in enumerate(graph.edges):
        graph.edges[edge]["weight"] = 1 + i * 7 % 4
    nx.write_weighted_edgelist(graph, path)


WRITERS = {
    "edge list": lambda graph, path: nx.write_edgelist(graph, path, data=False),
    "small weights": weighted,
    "adjacency list": nx.write_adjlist,
    "both ends": lambda graph, path: path.write_text(
        "\n".join(" ".join(map(str, [v, *graph[v]])) for v in graph)
    ),
    "adjacency matrix": lambda graph, path: np.savetxt(path, nx.to_numpy_array(graph), "%d", ","),
    "mixing matrix": lambda graph, path: np.savetxt(path, topology.metropolis(graph)),
    "Laplacian": lambda graph, path: path.write_text(str(topology.laplacian(graph))),
    "printed edges": lambda graph, path: path.write_text(str(graph.edges(data=True))),
    "node-link": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph, edges="edges"))),
    "Matrix Market": lambda graph, path: mmwrite(path, nx.adjacency_matrix(graph)),
    "Pajek": nx.write_pajek,
    "GEXF": nx.write_gexf,
}


@pytest.mark.parametrize("writer", WRITERS)
def test_every_small_graph_comes_back_or_is_asked_about(tmp_path, writer):
    graphs = [graph for graph in nx.graph_atlas_g()[3:53] if nx.is_connected(graph)]
    path, asked = tmp_path / "graph.mtx", 0
    for graph in graphs:
        WRITERS[writer](graph.copy(), path)
        try:
            again = topology.read(path)
        except ValueError as error:
            assert "pass " in str(error) or "header" in str(error)
            asked += 1
        else:
            shift = writer == "Matrix Market"
            assert links(again) == {frozenset((u + shift, v + shift)) for u, v in graph.edges}, (
                path.read_text()
            )
    assert asked <= (len(graphs) // 10 if writer in ("edge list", "small weights") else 0)


@pytest.mark.parametrize(
    "text, expected",
    [
        (
            "Paris: Lyon, Le Mans\nLe Mans: Paris, Rennes\nRennes: Le Mans",
            "Paris/Lyon,Paris/Le Mans,Le Mans/Rennes",
        ),
        ("Paris: Lyon, Dijon\nLyon: Le Puy", "Paris/Lyon,Paris/Dijon,Lyon/Le Puy"),
        ("Paris: Lyon Le Mans\nLe Mans: Paris", "Paris/Lyon,Paris/Le Mans"),
        (
            "Gare du Nord - Gare de Lyon\nGare de Lyon - Nation",
            "Gare du Nord/Gare de Lyon,Gare de Lyon/Nation",
        ),
        ("Nation -> Gare du Nord\nNation -> Place d'Italie", "Nation/Gare du Nord,Nation/Place d'Italie"),
        ("Le Mans - Le Puy 2.5\nLe Puy - Saint-Malo (5 km)", "Le Mans/Le Puy,Le Puy/Saint-Malo"),
        ("New York - Boston\nBoston - Salem", "New York/Boston,Boston/Salem"),
        ("Boston - New York\nBoston - Salem", "New York/Boston,Boston/Salem"),
        ("Gate 1 - Gate 2\nGate 2 - Gate 3", "Gate 1/Gate 2,Gate 2/Gate 3"),
        ("Line,Station A,Station B\n1,Bastille,Nation\n1,Nation,Opéra", "Bastille/Nation,Nation/Opéra"),
        ("Ligne;source;target\n1;Bastille;Nation\n1;Nation;Opéra", "Bastille/Nation,Nation/Opéra"),
    ],
)
def test_names_of_places_stay_whole(read, text, expected):
    assert links(read(text)) == {frozenset(link.split("/")) for link in expected.split(",")}


@pytest.mark.parametrize(
    "text, message",
    [
        ("Ligne;Départ;Arrivée\n1;Bastille;Nation\n1;Nation;Opéra\n2;Opéra;Bastille", "columns 2 and 3"),
        ("Bastille,1,Nation\nNation,1,Opéra\nOpéra,2,Bastille", "columns 1 and 3"),
        ("red,1,2\nred,2,3\nblue,3,1", "columns 2 and 3"),
        ("Alice,Bob,Carol\nBob,Dave,Erin\nCarol,Dave,Frank", 'form="neighbours"'),
        ("Opera,Nation\nNation,Opéra", "may be one node"),
        ("Saint-Denis,Nation\nNation,Saint Denis", "may be one node"),
    ],
)
def test_doubtful_columns_and_spellings_are_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)
