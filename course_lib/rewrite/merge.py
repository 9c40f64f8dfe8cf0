"""One node for equal computations, also when they differ only in the asserts around their inputs."""

from collections.abc import Hashable

from course_lib.rewrite.function_graph import FunctionGraph, Rejected
from course_lib.rewrite.graph import Variable, apply, toposort
from course_lib.rewrite.tensor import assert_


def merge(graph: FunctionGraph) -> list[Rejected]:
    """Merge in topological order, so that equal inputs are one node by the time their clients are compared.

    op(x, y)             and op(assert(x, a), y)  →  op(assert(x, a), y)
    op(assert(x, a), y)  and op(assert(x, b), y)  →  op(assert(x, a, b), y)
    op(assert(x, a), y)  and op(x, assert(y, b))  →  op(assert(x, a), assert(y, b))
    """
    seen: dict[Hashable, list[Variable]] = {}
    rejected = []
    for node in toposort(graph.outputs):
        if node.graph is not graph:
            continue
        alike = seen.setdefault(_key(node), [node])
        if alike[0] is node:  # the first of its kind
            continue
        alike[:] = [each for each in alike if each.graph is graph]
        twin = next((each for each in alike if each.inputs == node.inputs), None)
        if twin is not None:
            graph.replace(node, twin, "merge", may_cycle=False)
            continue
        if alike:
            try:
                alike[0] = _merge_guarded(graph, alike[0], node)
                continue
            except Rejected as fault:
                rejected.append(fault)
        alike.append(node)
    return rejected


def _key(node: Variable) -> Hashable:
    if node.value is not None:
        return node.type, node.value.shape, node.value.tobytes()
    if node.op.name in ("assert", "alloc"):
        return node.op, *node.inputs
    return node.op, *[_unwrap(x)[0] if x.op.name == "assert" else x for x in node.inputs]


def _unwrap(x: Variable) -> tuple[Variable, list[Variable]]:
    """What is inside the asserts around `x`, and those asserts."""
    guards = []
    while x.op.name == "assert":
        guards.append(x)
        x = x.inputs[0]
    return x, guards


def _merge_guarded(graph: FunctionGraph, first: Variable, second: Variable) -> Variable:
    """Make one node that checks all their conditions. If one needs either node, that is a cycle."""
    inputs = [_both(a, b) for a, b in zip(first.inputs, second.inputs)]
    merged = next((each for each in (first, second) if each.inputs == inputs), None)
    merged = apply(first.op, *inputs) if merged is None else merged
    # If the new node needs one of them, replacing that one fails. Try it first, while nothing has changed.
    needed = set(toposort(inputs))
    for old in sorted((first, second), key=lambda each: each not in needed):
        if old is not merged and old.graph is graph:
            graph.replace(old, merged, "merge")
    return merged


def _both(a: Variable, b: Variable) -> Variable:
    (x, of_a), (_, of_b) = _unwrap(a), _unwrap(b)
    in_a, in_b = ({c: None for guard in guards for c in guard.inputs[1:]} for guards in (of_a, of_b))
    if in_b.keys() <= in_a.keys() or in_a.keys() <= in_b.keys():
        return a if in_b.keys() <= in_a.keys() else b
    return assert_(x, *(in_a | in_b), message=" Or: ".join(dict.fromkeys(g.op.detail for g in of_a + of_b)))
