"""The optimiser against PyTensor's, how its time grows, and a compiled gradient against NumPy by hand."""

import os
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np

from course_lib import rewrite as rw
from course_lib._plumbing.memory import peak_allocated
from course_lib.problems import network
from course_lib.rewrite.ops import ELEMENTWISE
from course_staff.bench.figures import Figure, time_ratio


def figures() -> list[Figure]:
    small, large = _deep_gradient(1000), _deep_gradient(10_000)
    growth = time_ratio(lambda: _optimise(*large), lambda: _optimise(*small), 5, time.process_time)
    return [
        *_against_pytensor(*small),
        Figure("time for ten times the nodes, in-place pass included", growth, 15),
        *_against_numpy(1440, (64, 32, 10), judged=True),
        *_against_numpy(32, (10, 8, 1), judged=False),
    ]


@contextmanager
def pytensor_in_python() -> Iterator[ModuleType]:
    """PyTensor with no compiler, no warnings and a temporary cache. Its first import reads the flags."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        with patch.dict(os.environ, PYTENSOR_FLAGS=f"base_compiledir={folder},cxx=,linker=py"):
            import pytensor
        yield pytensor


def to_pytensor(inputs: Sequence[rw.Variable], outputs: Sequence[rw.Variable]) -> tuple[list, list]:
    """The same graph, node for node. Call it inside `pytensor_in_python`."""
    import pytensor.tensor as pt
    from pytensor.raise_op import Assert

    renamed = {
        "div": "true_div",
        "floordiv": "floor_div",
        "ne": "neq",
        "and": "and_",
        "or": "or_",
        "not": "invert",
    }
    same: dict[rw.Variable, Any] = {}
    for node in rw.toposort([*inputs, *outputs]):
        (name, detail), given = node.op, [same[x] for x in node.inputs]
        if name == "input":
            same[node] = pt.tensor(node.label, shape=tuple(None if n else 1 for n in node.lengths))
        elif name == "constant":
            same[node] = pt.constant(node.value, dtype=node.value.dtype.name)
        elif name == "float":
            same[node] = given[0].astype("float64")
        elif name in ELEMENTWISE or name == "dot":
            same[node] = getattr(pt, renamed.get(name, name))(*given)
        elif name == "dimshuffle":
            same[node] = given[0].dimshuffle(["x" if axis is None else axis for axis in detail])
        elif name == "sum":
            same[node] = given[0].sum(axis=detail)
        elif name == "shape":
            same[node] = given[0].shape[detail].astype("float64")
        elif name == "alloc":
            same[node] = pt.alloc(given[0], *[n.astype("int64") for n in given[1:]])
        else:
            same[node] = Assert(detail)(given[0], *[condition.all() for condition in given[1:]])
    return [same[x] for x in inputs], [same[x] for x in outputs]


def _network_gradient(layers: int) -> tuple[list[rw.Variable], list[rw.Variable]]:
    """The inputs x, t, W, b, W, b, ... of a tanh network, and the gradient of its squared error."""
    x, t = rw.matrix("x"), rw.matrix("t")
    h, parameters = x, list[rw.Variable]()
    for k in range(layers):
        W, b = rw.matrix(f"W{k}"), rw.vector(f"b{k}")
        h, parameters = (rw.tanh(h) if k else h) @ W + b, [*parameters, W, b]
    return [x, t, *parameters], rw.grad(rw.sum((h - t) ** 2), parameters)


def _deep_gradient(nodes: int) -> tuple[list[rw.Variable], list[rw.Variable]]:
    """A network just deep enough for its gradient to have this many operations."""
    two, three = (rw.FunctionGraph(*_network_gradient(layers)).size for layers in (2, 3))
    return _network_gradient(2 + -(-(nodes - two) // (three - two)))


def _optimise(inputs: list[rw.Variable], outputs: list[rw.Variable]) -> int:
    graph = rw.FunctionGraph(inputs, outputs)
    rw.optimise(graph)
    rw.make_inplace(graph)
    return graph.size


def _against_pytensor(inputs: list[rw.Variable], outputs: list[rw.Variable]) -> list[Figure]:
    """Each side copies the graph and rewrites it. Only ours also runs an in-place pass."""
    with pytensor_in_python():
        from pytensor.graph import FunctionGraph, rewrite_graph

        translated, left = to_pytensor(inputs, outputs), []

        def canonicalise() -> None:
            graph = FunctionGraph(*translated, clone=True)
            rewrite_graph(graph, include=("canonicalize",))
            left.append(len(graph.apply_nodes))

        speed = time_ratio(canonicalise, lambda: _optimise(inputs, outputs), 3, time.process_time)
        before = len(FunctionGraph(*translated, clone=True).apply_nodes)
    return [
        Figure("optimiser's speed over PyTensor's canonicalisation", speed, 10, at_least=True),
        Figure("nodes before, ours", rw.FunctionGraph(inputs, outputs).size),
        Figure("nodes left, ours", _optimise(inputs, outputs)),
        Figure("nodes before, PyTensor's", before),
        Figure("nodes left, PyTensor's", left[-1]),
    ]


def _against_numpy(samples: int, sizes: network.Sizes, judged: bool) -> list[Figure]:
    rng, w = np.random.default_rng(0), network.initial_weights(sizes, 0)
    X, y = rng.normal(size=(samples, sizes[0])), rng.normal(size=(samples, sizes[-1]))
    arrays = [X, y, *[each for W, b in network.layers(sizes, w) for each in (W, b[0])]]
    graph = _network_gradient(len(sizes) - 1)
    compiled, raw = rw.function(*graph), rw.function(*graph, rewrite=False)

    def by_hand() -> np.ndarray:
        values = network.forward(sizes, w, X)
        return network.backpropagate(sizes, w, values, 2 * (values[-1] - y))

    def by_graph(f: rw.Function = compiled) -> np.ndarray:
        return np.concatenate([each.ravel() for each in f(*arrays)])

    for f in (compiled, raw):
        np.testing.assert_allclose(by_graph(f), by_hand(), atol=1e-8)
    ratio = time_ratio(
        lambda: all(by_graph().size for _ in range(30)),
        lambda: all(by_hand().size for _ in range(30)),
        15,
        time.process_time,
    )
    memory = peak_allocated(by_graph) / peak_allocated(lambda: by_graph(raw))
    case = f"({samples} samples, layers {sizes})"
    return [
        Figure(f"compiled gradient / hand-written NumPy {case}", ratio, 1.3 if judged else None),
        Figure(f"peak memory, rewritten / not {case}", memory, 0.99 if judged else None),
    ]
