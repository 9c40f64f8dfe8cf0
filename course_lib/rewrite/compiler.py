"""From a graph to a Python function that makes one NumPy call for each node."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from course_lib.rewrite.function_graph import FunctionGraph
from course_lib.rewrite.graph import Length, Variable
from course_lib.rewrite.inplace import make_inplace, validate
from course_lib.rewrite.ops import RUNTIME, VIEWS
from course_lib.rewrite.optimiser import FINAL, LOCAL, Global, Local, Profile, optimise, without_collector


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
    rules = _shape_rules(graph)  # from the graph as written, so that errors speak of the user's expression
    profile = optimise(graph, local, final) if rewrite else Profile()
    if rewrite and inplace:
        make_inplace(graph, inplace)
    return Function(graph, single, profile, rules)


class Function:
    """Call it with an array for each input. `nodes` are its operations in order; `source` is its code."""

    def __init__(self, graph: FunctionGraph, single: bool, profile: Profile, rules: dict[Length, str]):
        self.inputs, self.outputs, self.profile = graph.inputs, graph.outputs, profile
        self.nodes = validate(graph)
        self.source, namespace = _write(graph, self.nodes)
        exec(self.source, namespace)
        self._run, self._single, self._rules, self._checked = namespace["compiled"], single, rules, set[Any]()
        self._by_value = any(type(term) is tuple and term[1] is None for rule in rules for term in rule)

    def __call__(self, *arguments: Any) -> Any:
        if len(arguments) != len(self.inputs):
            names = ", ".join(x.label for x in self.inputs)
            raise TypeError(f"This function takes the inputs ({names}), but got {len(arguments)}.")
        arrays = [np.asarray(each, dtype=float) for each in arguments]
        shapes = tuple([each.shape for each in arrays])
        if shapes not in self._checked or self._by_value:
            self._check_shapes(arrays)
            self._checked.add(shapes)
        with np.errstate(all="ignore"):  # a switch computes both branches, so a NaN on the way is normal
            results = self._run(*arrays)
        return results[0] if self._single else results

    def __repr__(self) -> str:
        return f"<Function of ({', '.join(x.label for x in self.inputs)}): {len(self.nodes)} nodes>"

    def _check_shapes(self, arrays: list[np.ndarray]) -> None:
        known: dict[Any, tuple[Any, str]] = {}
        for x, array in zip(self.inputs, arrays):
            if array.ndim != x.ndim:
                wanted = ", ".join("n" * x.ndim)
                raise ValueError(f"{x.label} must have a shape like ({wanted}), not {array.shape}.")
            for axis, n in enumerate(array.shape):
                known[x.op, axis] = n, f"axis {axis} of {x.label} has length {n}"
            if x.ndim == 0:
                known[x.op, None] = array.item(), f"the length {x.label} is {array.item():g}"
        for rule, where in self._rules.items():
            found = dict(sorted(known.get(term, (term, f"a fixed length is {term}")) for term in rule))
            if len(found) > 1 or not all(n >= 0 and n % 1 == 0 for n in found):
                raise ValueError(
                    f"The shapes do not fit in {where}: {', but '.join(found.values())}. "
                    "Only an axis that is declared to, as in v[None, :], broadcasts."
                )


def _shape_rules(graph: FunctionGraph) -> dict[Length, str]:
    """Each set of lengths that must be equal, with the first place that needs it."""
    rules: dict[Length, str] = {}
    for node in graph.nodes:
        sets = list(node.lengths)
        if node.op.name == "dot":
            x, y = node.inputs
            sets.append((x.lengths[-1] or frozenset([1])) | (y.lengths[0] or frozenset([1])))
        rules |= {length: node.text(2) for length in sets if length not in rules}
    return rules


def _write(graph: FunctionGraph, nodes: list[Variable]) -> tuple[str, dict[str, Any]]:
    by_op = {x.op: f"x{i}" for i, x in enumerate(graph.inputs)}  # a rewrite may bring in an input's original
    lines, namespace = [f"def compiled({', '.join(by_op.values())}):"], dict[str, Any](RUNTIME)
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
