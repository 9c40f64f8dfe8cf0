"""Checks on what `grad`, a `FunctionGraph` and a compiled function are given."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from course_lib.rewrite.graph import Length, Variable, clone


def gradient_targets(cost: Variable, wrt: Variable | Sequence[Variable]) -> list[Variable]:
    targets: list = list(wrt) if isinstance(wrt, list | tuple) else [wrt]
    if not all(isinstance(x, Variable) for x in [cost, *targets]):
        raise TypeError("grad takes variables, such as x = vector('x'), and not arrays or numbers.")
    if cost.ndim:
        raise ValueError(f"The cost must be a scalar, but {cost} is not: take its sum first.")
    return targets


def checked_copies(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> dict[Variable, Variable]:
    """A copy of each node, provided that `inputs` are all that `outputs` need."""
    if not all(isinstance(x, Variable) for x in outputs):
        raise TypeError("The outputs must be variables, built from the inputs.")
    if not all(isinstance(x, Variable) and x.op.name == "input" for x in inputs):
        raise TypeError("The inputs must be a list of variables made by scalar, vector or matrix.")
    given = {x.op for x in inputs}
    if len(given) < len(inputs):
        raise ValueError("An input is listed twice: keep it once.")
    copies = clone([*inputs, *outputs])
    for node in copies:
        if node.op.name == "input" and node.op not in given:
            raise ValueError(f"The input {node.label} is missing: add it to the list of inputs.")
    return copies


class Signature:
    """The shapes that a graph's inputs may have."""

    def __init__(self, inputs: list[Variable], nodes: list[Variable]) -> None:
        self._inputs, self._rules, self._checked = inputs, _shape_rules(nodes), set[tuple]()
        self._by_value = any(type(term) is tuple and term[1] is None for rule in self._rules for term in rule)

    def arrays(self, arguments: Sequence[ArrayLike]) -> list[np.ndarray]:
        """The arguments of a call, if they fit."""
        if len(arguments) != len(self._inputs):
            names = ", ".join(x.label for x in self._inputs)
            raise TypeError(f"This function takes the inputs ({names}), but got {len(arguments)}.")
        arrays = [np.asarray(each, dtype=float) for each in arguments]
        shapes = tuple([each.shape for each in arrays])
        if shapes not in self._checked or self._by_value:
            self._check_shapes(arrays)
            self._checked.add(shapes)
        return arrays

    def _check_shapes(self, arrays: list[np.ndarray]) -> None:
        known: dict[object, tuple] = {}
        for x, array in zip(self._inputs, arrays):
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


def _shape_rules(nodes: list[Variable]) -> dict[Length, str]:
    """Each set of lengths that must be equal, with the first place that needs it."""
    rules: dict[Length, str] = {}
    for node in nodes:
        sets = list(node.lengths)
        if node.op.name == "dot":
            x, y = node.inputs
            sets.append((x.lengths[-1] or frozenset([1])) | (y.lengths[0] or frozenset([1])))
        rules |= {length: node.text(2) for length in sets if length not in rules}
    return rules
