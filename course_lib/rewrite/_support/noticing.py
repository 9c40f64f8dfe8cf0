"""Where it matters that x + 0 is not always x, nor x·0 always 0.

Such rules can change the sign of a zero, and make a number of a NaN. Most clients only pass that on. But
1 / −0 is −∞, and NaN < 1 is false, so a divisor, a power's base or a condition can change a finite value.
"""

from collections.abc import Iterable

from course_lib.rewrite.graph import Variable
from course_lib.rewrite.ops import LOGIC

SIGN, NAN = 1, 2  # the two changes, as bits


def spread(noticed: dict[Variable, int], nodes: Iterable[Variable]) -> dict[Variable, int]:
    """Add to `noticed` the changes that `nodes` would notice in their inputs, in those nodes' inputs, ..."""
    stack = list(nodes)
    while stack:
        node = stack.pop()
        for i, x in enumerate(node.inputs):
            if more := _in_input(node, i, noticed.get(node, 0)) & ~noticed.get(x, 0):
                noticed[x] = noticed.get(x, 0) | more
                stack.append(x)
    return noticed


def _in_input(node: Variable, i: int, in_result: int) -> int:
    name = node.op.name
    if name in LOGIC or (name, i) == ("switch", 0) or name == "assert" and i:
        return NAN
    if (name, i) in (("div", 1), ("floordiv", 1), ("pow", 0)):
        return in_result | SIGN
    if name in ("abs", "exp", "log", "cos", "sigmoid") or name == "mul" and node.inputs[0] is node.inputs[1]:
        return in_result & NAN  # the same result for 0 and −0
    return 0 if (name, i) in (("shape", 0), ("fill", 0)) else in_result
