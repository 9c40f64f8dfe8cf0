"""The equilibrium driver: apply rewrites, pass after pass, until none changes the graph."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence

from course_lib.rewrite import rewrites
from course_lib.rewrite._support.profile import Pass, Profile, without_collector
from course_lib.rewrite.function_graph import FunctionGraph, Rejected
from course_lib.rewrite.graph import Variable
from course_lib.rewrite.merge import merge

Local = Callable[[Variable], Variable | dict[Variable, Variable] | None]
Global = Callable[[FunctionGraph], list[Rejected] | None]  # edits the graph with `replace`

LOCAL: tuple[Local, ...] = (
    rewrites.fold_constants, rewrites.algebra, rewrites.lift_recursive, rewrites.drop_fill,
    rewrites.sink_recursive, rewrites.remove_alloc, rewrites.multiply_into_switch, rewrites.join_switches,
    rewrites.move_assert_outward, rewrites.drop_true_assert,
)  # fmt: skip
FINAL: tuple[Global, ...] = (merge,)


class RewriteLoop(RuntimeError):
    """Rewrites undo each other, or grow the graph for ever."""


@without_collector()
def optimise(
    graph: FunctionGraph,
    local: Sequence[Local] = LOCAL,
    final: Sequence[Global] = FINAL,
    *,
    follow_new: bool = True,
) -> Profile:
    """Rewrite `graph` in place. A pass tries every `local` rewrite on every node, then runs the `final` ones.

    With `follow_new`, the nodes that a rewrite makes are tried at once, and otherwise in the next pass.
    """
    profile, watch, size = Profile(), graph.watch, graph.size
    recent, allowed, max_passes = deque[str](maxlen=20), 1000 + 30 * size, 50 + size

    def count(reason: str, old: Variable, new: Variable) -> None:
        nonlocal size, allowed
        profile.passes[-1].uses[reason] += 1
        profile.passes[-1].growth[reason] += graph.size - size
        size, allowed = graph.size, allowed - 1
        recent.append(reason)
        if watch:
            watch(reason, old, new)
        if allowed < 0 or len(profile.passes) > max_passes:
            names = " and ".join(sorted(set(recent)))
            raise RewriteLoop(f"The graph does not settle: {names} keep changing it. Remove or restrict one.")

    graph.watch = count
    try:
        while not profile.passes or profile.passes[-1].uses:
            profile.passes.append(this := Pass(graph.size))
            faults = _sweep(graph, local, follow_new, this.seconds)
            for rewrite in final:
                start = time.perf_counter()
                faults += rewrite(graph) or []
                this.seconds[rewrite.__name__] += time.perf_counter() - start
            this.after = graph.size
            profile.rejected |= dict.fromkeys(map(str, faults))
    finally:
        graph.watch = watch
    return profile


def _sweep(
    graph: FunctionGraph, local: Sequence[Local], follow_new: bool, seconds: dict[str, float]
) -> list[Rejected]:
    """Visit the nodes from the inputs to the outputs. At each, the first rewrite that applies wins."""
    todo, faults, clock = graph.nodes[::-1], [], time.perf_counter
    while todo:
        node, start = todo.pop(), clock()
        for rewrite in local:
            if node.graph is not graph:
                break
            new = rewrite(node)
            if new is not None and new is not node:
                try:
                    for old, better in new.items() if isinstance(new, dict) else [(node, new)]:
                        added = graph.replace(old, better, rewrite.__name__, may_cycle=False)
                        todo += [each for each in reversed(added) if each.inputs and follow_new]
                except Rejected as fault:
                    faults.append(fault)
            seconds[rewrite.__name__] += (now := clock()) - start
            start = now
    return faults


def everywhere(rewrite: Local) -> Global:
    """A local rewrite as a global one, which can end each pass."""

    def sweep(graph: FunctionGraph) -> list[Rejected]:
        return _sweep(graph, [rewrite], True, defaultdict(float))

    sweep.__name__ = rewrite.__name__
    return sweep
