"""Letting an elementwise operation overwrite an input, which saves memory. This comes after all rewrites.

It is a conflict problem: whoever overwrites a value conflicts with everyone who reads it, and must run after
them. A choice is valid if some order allows all of that.
"""

import time
from dataclasses import dataclass

from course_lib._plumbing.arguments import whole_number
from course_lib.rewrite.function_graph import FunctionGraph, Rejected
from course_lib.rewrite.graph import Variable, toposort
from course_lib.rewrite.ops import ARITHMETIC, VIEWS, Op


@dataclass(frozen=True)
class InPlace:
    candidates: int  # nodes with an input that could be overwritten, were there no conflicts
    done: int
    validations: int
    seconds: float  # spent validating


def readers(value: Variable) -> list[Variable | None]:
    """All who use the memory of `value`, directly or through views. None is the caller."""
    found, aliases = [], [value]
    for alias in aliases:
        for user, i in alias.clients:
            found.append(user)
            if user is not None and user.op.name in VIEWS and i == 0:
                aliases.append(user)
    return found


def _may_overwrite(node: Variable, x: Variable) -> bool:
    """Only the graph's own fresh arrays, never the caller's or a constant, and of the result's shape."""
    fresh = bool(x.inputs) and x.op.name not in VIEWS
    return fresh and node.op.name in ARITHMETIC and node.ndim > 0 and x.type == node.type


def validate(graph: FunctionGraph) -> list[Variable]:
    """An order in which no value is overwritten before its last use. Raises `Rejected` if there is none."""
    after, taken = {}, set()
    for node in graph.nodes:
        if node.op.name in ARITHMETIC and node.op.detail is not None:
            x = node.inputs[node.op.detail]
            users = readers(x)
            if x in taken or None in users or not _may_overwrite(node, x):
                raise Rejected(f"inplace may not let {node} overwrite {x}: that value is needed later.")
            taken.add(x)
            after[node] = [user for user in users if user is not None and user is not node]
    if not after:
        return graph.nodes
    try:
        return [node for node in toposort(graph.outputs, after) if node.inputs]
    except ValueError as cycle:
        raise Rejected(f"inplace is not possible: {cycle}") from None


def make_inplace(graph: FunctionGraph, strategy: str = "order", batch: int = 16) -> InPlace:
    """Choose which nodes overwrite an input.

    "batch"  Change `batch` nodes, then validate. If that fails, undo them all and move on.
    "retry"  The same, but retry an undone batch node by node. It does more, and validates far more often.
    "order"  Fix one order first, and overwrite a value only at its last use. It cannot fail, in linear time.
    """
    if strategy not in ("order", "batch", "retry"):
        raise ValueError(f"strategy must be 'order', 'batch' or 'retry', not {strategy!r}.")
    order, size, times = validate(graph), whole_number("batch", batch), []
    free = [node for node in order if node.op.detail is None]
    options = {node: [i for i, x in enumerate(node.inputs) if _may_overwrite(node, x)] for node in free}
    nodes = [node for node in options if options[node]]

    def attempt(choices: dict[Variable, int]) -> bool:
        for node, i in choices.items():
            node.op = Op(node.op.name, i)
        start = time.perf_counter()
        try:
            validate(graph)
            return True
        except Rejected:
            for node in choices:
                node.op = Op(node.op.name)
            return False
        finally:
            times.append(time.perf_counter() - start)

    if strategy == "order":
        place = {node: k for k, node in enumerate([*order, None])}  # the caller comes last
        last = {x: max(readers(x), key=place.__getitem__) for x in order if x.op.name not in VIEWS}
        attempt({node: i for node in nodes for i in options[node] if last[node.inputs[i]] is node})
    else:
        for first in range(0, len(nodes), size):
            chosen = nodes[first : first + size]  # each takes the input with the fewest other readers
            hopeful = {
                node: min((len(node.inputs[i].clients), i) for i in options[node])[1] for node in chosen
            }
            if not attempt(hopeful) and strategy == "retry":
                for node in chosen:
                    any(attempt({node: i}) for i in options[node])
    return InPlace(len(nodes), sum(node.op.detail is not None for node in nodes), len(times), sum(times))
