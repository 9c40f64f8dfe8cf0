"""A graph that can be edited: nodes know their clients, and a replacement that fails is undone."""

from collections.abc import Callable, Sequence

from course_lib.rewrite._support.checks import checked_copies
from course_lib.rewrite._support.noticing import spread
from course_lib.rewrite.graph import Client, Variable, toposort


class Rejected(ValueError):
    """A replacement would have broken the graph, which is as it was before."""


class FunctionGraph:
    """A private copy of the graph from `inputs` to `outputs`. A node is live if its `graph` is this one."""

    def __init__(self, inputs: Sequence[Variable], outputs: Sequence[Variable]) -> None:
        copies = checked_copies(inputs, outputs)
        self._given = {x.op for x in inputs}
        self.inputs, self.outputs = [copies[x] for x in inputs], [copies[x] for x in outputs]
        self._order: list[Variable] | None = None  # `nodes`, until the next change
        self._noticed: dict[Variable, int] | None = None  # once someone asks
        self.size = 0  # live operations
        self.watch: Callable[[str, Variable, Variable], None] | None = None  # told of each replacement
        for i, output in enumerate(self.outputs):
            self._import(output)
            output.clients[None, i] = None  # the caller is a client too

    @property
    def nodes(self) -> list[Variable]:
        """The live operations, each after its inputs."""
        if self._order is None:
            self._order = [node for node in toposort(self.outputs) if node.inputs]
            self._noticed = None  # replacements only add to it, so each pass starts afresh
        return list(self._order)

    def notices(self, node: Variable) -> bool:
        """Whether a result could depend on the sign of a zero in `node`, or on a NaN there staying one."""
        if self._noticed is None:
            self._noticed = spread({}, self.nodes)
        return node in self._noticed

    def replace(self, old: Variable, new: Variable, reason: str, *, may_cycle: bool = True) -> list[Variable]:
        """Make `old`'s clients use `new`, and return the nodes that this adds. `reason` names the rewrite.

        Looking for a cycle walks the graph. That can be skipped if `new` is built on `old`'s inputs.
        """
        if old.graph is not self:
            raise ValueError(f"{old} is not live in this graph: take nodes from graph.nodes.")
        if not isinstance(new, Variable):
            raise TypeError(f"{reason} must return a variable or None, not {new!r}.")
        fault = None
        if new.type != old.type:
            fault = f"the type would change from {old.type} to {new.type}"
        elif new is old or (may_cycle and old in set(toposort([new]))):
            fault = "the replacement depends on it, which would make a cycle"
        else:
            added = self._import(new)
            clients = [each for each in old.clients if each[0] not in added]
            pruned = self._move(clients, old, new)
            if fault := self._fault(old, added, pruned):
                self._import(old)
                self._move(clients, new, old)
        if fault:
            raise Rejected(f"{reason} may not replace {old}: {fault}.")
        if self._noticed is not None:
            spread(self._noticed, [*added, *[user for user, _ in clients if user is not None]])
        if self.watch:
            self.watch(reason, old, new)
        return list(added)

    def _fault(self, old: Variable, added: dict[Variable, None], pruned: list[Variable]) -> str | None:
        if old.clients:
            return "the replacement depends on it, which would make a cycle"
        for node in added:
            if node.op.name == "input" and node.op not in self._given:
                return f"{node.label} is not an input of the graph"
        for node in pruned:
            for condition in node.inputs[1:] if node.op.name == "assert" else ():
                checked = any(
                    user is not None and user.op.name == "assert" and i for user, i in condition.clients
                )
                if not checked and not (condition.value is not None and condition.value.all()):
                    return "an assert would be lost"
        return None

    def _import(self, top: Variable) -> dict[Variable, None]:
        """Make `top` and all that it needs live. Inputs come first in the result."""
        added, stack = dict[Variable, None](), [top]
        while stack:
            node = stack[-1]
            if node.graph is not self and (missing := [x for x in node.inputs if x.graph is not self]):
                stack += missing
            elif stack.pop().graph is not self:
                node.graph, node.clients, added[node] = self, {}, None
                self.size += bool(node.inputs)
                for i, x in enumerate(node.inputs):
                    x.clients[node, i] = None
        return added

    def _move(self, clients: list[Client], old: Variable, new: Variable) -> list[Variable]:
        """Hand `clients` from `old` to `new`, and prune what nobody uses any more."""
        self._order = None
        for user, i in clients:
            (self.outputs if user is None else user.inputs)[i] = new
            new.clients[user, i] = old.clients.pop((user, i))
        pruned, stack = [], [old]
        while stack:
            node = stack.pop()
            if node.graph is self and not node.clients:
                node.graph = None
                self.size -= bool(node.inputs)
                pruned.append(node)
                for i, x in enumerate(node.inputs):
                    del x.clients[node, i]
                stack += node.inputs
        return pruned
