"""The optimiser's work one replacement at a time, for the figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from course_lib.rewrite.function_graph import FunctionGraph
from course_lib.rewrite.graph import Variable, clone, toposort
from course_lib.rewrite.optimiser import optimise


@dataclass(frozen=True)
class Step:
    """The graph after one rewrite, with the nodes that it made and those that the next one will remove."""

    rewrite: str
    outputs: list[Variable]
    added: set[Variable]
    doomed: set[Variable]


def steps(inputs: Sequence[Variable], outputs: Sequence[Variable], **options: Any) -> list[Step]:
    """The graph at the start and after each replacement that `optimise(graph, **options)` makes."""
    graph, found, previous = FunctionGraph(inputs, outputs), list[Step](), dict[Variable, Variable]()

    def snapshot(reason: str, _old: Variable | None = None, new: Variable | None = None) -> None:
        nonlocal previous
        copies, live = clone(graph.outputs), set(toposort(graph.outputs))
        added = {copies[x] for x in live if found and (x not in previous or x is new)}
        if found:
            found[-1].doomed.update(copy for x, copy in previous.items() if x not in live)
        found.append(Step(reason, [copies[x] for x in graph.outputs], added, set()))
        previous = copies

    snapshot("start")
    graph.watch = snapshot
    optimise(graph, **options)
    return found
