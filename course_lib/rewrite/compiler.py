"""From a graph to a Python function that makes one NumPy call for each node."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from course_lib.rewrite._support.checks import Signature
from course_lib.rewrite._support.profile import Profile, without_collector
from course_lib.rewrite.function_graph import FunctionGraph
from course_lib.rewrite.graph import Variable
from course_lib.rewrite.inplace import make_inplace, validate
from course_lib.rewrite.ops import RUNTIME, VIEWS
from course_lib.rewrite.optimiser import FINAL, LOCAL, Global, Local, optimise

Results: TypeAlias = Any  # an array, or a list of them if the outputs were a list


@without_collector()
def function(
    inputs: Sequence[Variable],
    outputs: Variable | Sequence[Variable],
    rewrite: bool = True,
    *,
    local: Sequence[Local] = LOCAL,
    final: Sequence[Global] = FINAL,
    inplace: str | None = "order",
) -> "Function":
    """Compile `outputs`, one variable or a list. With `rewrite`, `optimise` and `make_inplace` come first."""
    if isinstance(inputs, Variable):
        raise TypeError("The inputs must be a list: write function([x], ...).")
    single = not isinstance(outputs, list | tuple)
    graph = FunctionGraph(inputs, [outputs] if single else outputs)  # type: ignore[list-item,arg-type]
    signature = Signature(graph.inputs, graph.nodes)  # as written, so that errors speak of the user's graph
    profile = optimise(graph, local, final) if rewrite else Profile()
    if rewrite and inplace:
        make_inplace(graph, inplace)
    return Function(graph, single, profile, signature)


class Function:
    """Call it with an array for each input. `nodes` are its operations in order; `source` is its code."""

    def __init__(self, graph: FunctionGraph, single: bool, profile: Profile, signature: Signature) -> None:
        self.inputs, self.outputs, self.profile = graph.inputs, graph.outputs, profile
        self.nodes = validate(graph)
        self.source, namespace = _write(graph, self.nodes)
        exec(self.source, namespace)
        self._run, self._single, self._signature = namespace["compiled"], single, signature

    def __call__(self, *arguments: ArrayLike) -> Results:
        arrays = self._signature.arrays(arguments)
        with np.errstate(all="ignore"):  # a switch computes both branches, so a NaN on the way is normal
            results = self._run(*arrays)
        return results[0] if self._single else results

    def __repr__(self) -> str:
        return f"<Function of ({', '.join(x.label for x in self.inputs)}): {len(self.nodes)} nodes>"


def _write(graph: FunctionGraph, nodes: list[Variable]) -> tuple[str, dict]:
    by_op = {x.op: f"x{i}" for i, x in enumerate(graph.inputs)}  # a rewrite may bring in an input's original
    lines, namespace = [f"def compiled({', '.join(by_op.values())}):"], dict[str, object](RUNTIME)
    names: dict[Variable, str] = {}
    last_use = {x: node for node in nodes for x in node.inputs} | dict.fromkeys(graph.outputs)
    for x in last_use:
        if x.value is not None:
            namespace[names.setdefault(x, f"c{len(namespace) - len(RUNTIME)}")] = x.value
        elif x.op.name == "input":
            names[x] = by_op[x.op]
    for i, node in enumerate(nodes):
        names[node] = f"t{i}"
        lines.append(f"    t{i} = {node.op.code(*[names[x] for x in node.inputs])}")
        if dead := [names[x] for x in dict.fromkeys(node.inputs) if x.inputs and last_use[x] is node]:
            lines[-1] += f"; del {', '.join(dead)}"
    # A result must be the caller's to change: not an argument, a constant, or another result's memory.
    last = {x: i for i, x in enumerate(graph.outputs)}
    own = [bool(x.inputs) and x.op.name not in VIEWS and last[x] == i for i, x in enumerate(graph.outputs)]
    results = [f"np.{'asarray' if fresh else 'array'}({names[x]})" for x, fresh in zip(graph.outputs, own)]
    return "\n".join([*lines, f"    return [{', '.join(results)}]"]), namespace
