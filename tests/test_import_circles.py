"""No module of the library imports itself by way of others, even inside a function or only for its types."""

import ast
from pathlib import Path

import networkx as nx

ROOT = Path(__file__).parents[1]


def imported(source, modules):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "Write imports in full."
            for alias in node.names:
                yield name if (name := f"{node.module}.{alias.name}") in modules else node.module


def circles(sources):
    """The groups of modules that import each other."""
    graph = nx.DiGraph((name, other) for name in sources for other in imported(sources[name], sources))
    return [group for group in nx.strongly_connected_components(graph) if len(group) > 1]


def test_an_import_inside_a_function_counts():
    assert circles({"p.a": "import p.b", "p.b": "def f():\n    from p import a"}) == [{"p.a", "p.b"}]


def test_the_library_has_no_import_circle():
    sources = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path.read_bytes()
        for path in (ROOT / "course_lib").rglob("*.py")
    }
    assert "course_lib.comm" in sources and circles(sources) == []
