"""Checks for the tasks of lecture 15."""

from collections.abc import Callable

from course_lib import rewrite as rw
from course_lib.tasks.feedback import Wrong, task

Rewrite = Callable[..., rw.Variable | None]


def _left(rewrite: Rewrite, inputs: list[rw.Variable], outputs: list[rw.Variable]) -> list[str]:
    """The operations that remain once `rewrite` has done all that it can."""
    graph = rw.FunctionGraph(inputs, outputs)
    rw.optimise(graph, local=[rewrite], final=[])
    return [node.op.name for node in graph.nodes]


def _checked(rewrite: Rewrite, example: Callable[..., rw.Variable], hint: str) -> str:
    try:
        return rw.check_rewrite(rewrite, example, graphs=60)
    except AssertionError as fault:
        raise Wrong(f"{hint}\n{fault}") from None


@task
def root_of_square(rewrite: Rewrite) -> str:
    x, y = rw.vector("x"), rw.vector("y")
    if "sqrt" in _left(rewrite, [x], [rw.sqrt(x * x)]):
        raise Wrong("sqrt(x * x) keeps its root. Look for a 'sqrt' node whose input is a 'mul' node.")
    if "sqrt" not in _left(rewrite, [x, y], [rw.sqrt(x * y)]):
        raise Wrong("sqrt(x * y) loses its root too. Test with `is` that both factors are the same node.")
    if _left(rewrite, [x], [rw.sqrt(x + x)]) != ["add", "sqrt"]:
        raise Wrong("sqrt(x + x) changes too. Test the name of the inner operation.")
    return _checked(rewrite, lambda x: rw.sqrt(x * x), "A value changed. What if x is negative?")


@task
def one_exp(rewrite: Rewrite) -> str:
    x, y = rw.vector("x"), rw.vector("y")
    a, b = rw.exp(x), rw.exp(y)
    if (count := _left(rewrite, [x, y], [a * b]).count("exp")) != 1:
        raise Wrong(f"exp(x) * exp(y) is left with {count} exponentials, not 1. Match on the 'mul' node.")
    for name, shared in (("exp(x)", a), ("exp(y)", b)):
        if "mul" not in _left(rewrite, [x, y], [a * b, shared]):
            raise Wrong(
                f"When {name} is also an output it has to stay, so your rewrite saves nothing. "
                "Apply it only if the product is the sole client of both factors."
            )
    return _checked(rewrite, lambda x, y: rw.exp(x) * rw.exp(y), "A value changed. The exponents add.")


@task
def safe_order(order: object) -> str:
    reads = {"a": "", "b": "a", "c": "a", "d": "ca", "e": "bd"}
    overwrites = {"b": "a", "d": "c", "e": "d"}
    if not isinstance(order, str | list | tuple) or sorted(map(str, order)) != sorted(reads):
        raise Wrong('Give each of the five letters once, as in "abcde".')
    computed, lost = set[str](), dict[str, str]()
    for node in order:
        for value in reads[node]:
            if value not in computed:
                raise Wrong(f"{node} reads {value}, which has not been computed yet.")
            if value in lost:
                raise Wrong(f"{node} reads {value}, which {lost[value]} has overwritten. Readers go first.")
        computed.add(node)
        if node in overwrites:
            lost[overwrites[node]] = node
    return "That is the only safe order, and the five results need just two arrays."
