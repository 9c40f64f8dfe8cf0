"""Local rewrites. Each looks at one node, and returns a better one that gives the same value, or None.

Where it goes `unnoticed`, "the same" lets a NaN become a number, and a zero change its sign. A rewrite may
instead return {node: replacement} for a later node.
"""

from functools import cache

from course_lib.rewrite.graph import Variable, apply, constant, elementwise, length_of
from course_lib.rewrite.ops import ELEMENTWISE, Op
from course_lib.rewrite.tensor import assert_, eq, fill, switch


def is_number(x: Variable, number: float) -> bool:
    """Whether `x` is that one constant number, broadcast."""
    return x.value is not None and not any(x.lengths) and x.value.item() == number


def sole_client(x: Variable) -> Variable | None:
    """The node that uses `x`, if just one does and `x` is not an output."""
    users = {user for user, _ in x.clients} if len(x.clients) <= 3 else ()
    return next(iter(users)) if len(users) == 1 else None


def unnoticed(node: Variable) -> bool:
    """Whether `node` may lose a NaN or the sign of a zero, because no divisor or condition can tell."""
    return node.graph is None or not node.graph.notices(node)


def fold_constants(node: Variable) -> Variable | None:
    """Compute now what depends on no input. An alloc stays small, and a failing assert waits for the call."""
    if node.inputs[0].value is None or any(x.value is None for x in node.inputs) or node.op.name == "alloc":
        return None
    try:
        folded = constant(node.op.perform(*[x.value for x in node.inputs]))
    except (AssertionError, ValueError):
        return None
    folded.lengths = node.lengths
    return folded


def algebra(node: Variable) -> Variable | None:
    """x + 0, x − 0, x·1, x / 1, x¹, x², x·0, x − x, −(−x), x + (−y), and a switch on a constant."""
    name, x, y = node.op.name, node.inputs[0], node.inputs[-1]
    if name in ("add", "mul") and (x.value is not None or name == "add" and x.op.name == "neg"):
        x, y = y, x
    if name in ("mul", "div", "pow") and is_number(y, 1):
        return x
    if name in ("add", "sub") and is_number(y, 0) and unnoticed(node):  # −0 + 0 is 0
        return x
    if (name == "mul" and is_number(y, 0) or name == "sub" and x is y) and unnoticed(node):
        return fill(x, 0.0)
    if name == "pow" and is_number(y, 2):
        return x * x
    if name == "neg" and x.op.name == "neg":
        return x.inputs[0]
    if name == "add" and y.op.name == "neg":
        return x - y.inputs[0]
    if name == "switch" and x.value is not None and not any(x.lengths):
        return fill(y, node.inputs[1]) if x.value.item() else fill(node.inputs[1], y)
    return None


# Dimshuffles move towards the inputs, where they meet and cancel.


def _shuffled(x: Variable, order: tuple) -> Variable:
    """dimshuffle(x), with two shuffles made one, and one that does nothing left out."""
    if x.op.name == "dimshuffle":
        x, order = x.inputs[0], _compose(x.op.detail, order)
    return x if order == tuple(range(x.ndim)) else apply(Op("dimshuffle", order), x)


def _compose(first: tuple, second: tuple) -> tuple:
    return tuple(None if axis is None else first[axis] for axis in second)


def lift_stepwise(node: Variable) -> Variable | None:
    """shuffle(f(x, y)) → f(shuffle(x), shuffle(y)), and shuffle(shuffle(x)) → shuffle(x)."""
    if node.op.name != "dimshuffle":
        return None
    x, order = node.inputs[0], node.op.detail
    if x.op.name == "dimshuffle" or order == tuple(range(x.ndim)):
        return _shuffled(x, order)
    if x.op.name in ELEMENTWISE and sole_client(x) is node:  # if others use f, we would compute it twice
        return apply(x.op, *[apply(node.op, each) for each in x.inputs])
    return None


def lift_recursive(node: Variable) -> Variable | None:
    """The same, all the way in one rewrite, and through a shared node once. It uses no Python stack."""
    if node.op.name != "dimshuffle":
        return None
    if not node.inputs[0].inputs or node.op.detail == tuple(range(node.inputs[0].ndim)):
        return lift_stepwise(node)
    if _feeds_one_shuffle(node):
        return None
    orders, wishes, region = {node: tuple(range(node.ndim))}, dict[Variable, list](), [node]
    for x in region:  # which grows: a node joins once all its clients have, and all want the same order
        for each in x.inputs:
            wish = wishes.setdefault(each, [])
            wish.append(orders[x] if x.op.name in ELEMENTWISE else _compose(x.op.detail, orders[x]))
            movable = each.op.name in ELEMENTWISE or each.op.name == "dimshuffle"
            if movable and len(wish) == len(each.clients) and len(set(wish)) == 1:
                orders[each] = wish[0]
                region.append(each)
    if len(region) == 1:
        return lift_stepwise(node)
    lifted, shuffled = dict[Variable, Variable](), cache(_shuffled)
    for x in reversed(region):
        if x.op.name in ELEMENTWISE:
            lifted[x] = apply(x.op, *[lifted[i] if i in lifted else shuffled(i, orders[x]) for i in x.inputs])
        else:
            lifted[x] = lifted[x.inputs[0]] if x.inputs[0] in lifted else shuffled(x, orders[x])
    return lifted[node]


def _feeds_one_shuffle(node: Variable) -> bool:
    """Whether a shuffle just ahead will be lifted through here anyway. Lifting both would repeat the work."""
    ahead, ends = [node], set()
    for x in ahead:
        if len(ahead) + len(x.clients) > 30:
            return False
        for user, _ in x.clients:
            if user is None or user.op.name not in ELEMENTWISE:
                ends.add(user)
            elif not any([user is each for each in ahead]):
                ahead.append(user)
    end = ends.pop()
    return not ends and end is not None and end.op.name == "dimshuffle"


# Fills move towards the outputs, until something else gives the shape.


def _covers(x: Variable, model: Variable) -> bool:
    """Whether computing `x` already gives, and checks, the shape of `model`."""
    return all(wanted <= known for wanted, known in zip(model.lengths, x.lengths))


def drop_fill(node: Variable) -> Variable | None:
    """fill(a, b) → b, if b is known to have the shape of a."""
    return node.inputs[1] if node.op.name == "fill" and _covers(node.inputs[1], node.inputs[0]) else None


def _takes_fills(node: Variable) -> bool:
    return node.op.name in ELEMENTWISE and node.op.name != "fill"


def sink_stepwise(node: Variable) -> Variable | None:
    """f(fill(a, b), c) → fill(a, f(b, c))."""
    for x in node.inputs if _takes_fills(node) else ():
        if x.op.name == "fill":
            model, value = x.inputs
            return fill(model, apply(node.op, *[value if each is x else each for each in node.inputs]))
    return None


def sink_recursive(node: Variable) -> dict[Variable, Variable] | None:
    """The same, on through every client that is the only one, in one rewrite."""
    if not _takes_fills(node) or all([x.op.name != "fill" for x in node.inputs]):
        return None
    models, bare = dict[Variable, None](), dict[Variable, Variable]()
    while True:
        for x in node.inputs:
            while x.op.name == "fill":
                models[x.inputs[0]] = None
                x = x.inputs[1]
        bare[node] = new = apply(node.op, *[bare.get(x, _unfilled(x)) for x in node.inputs])
        client = sole_client(node)
        if client is None or not _takes_fills(client) or all(_covers(new, model) for model in models):
            break
        node = client
    for model in models:
        new = fill(model, new)
    return {node: new}


def _unfilled(x: Variable) -> Variable:
    while x.op.name == "fill":
        x = x.inputs[1]
    return x


def remove_alloc(node: Variable) -> Variable | None:
    """f(alloc(v, n), y) → f(v, assert(y, len(y) = n)): broadcasting does the alloc's work without a copy."""
    for x in node.inputs if node.op.name in ELEMENTWISE else ():
        if x.op.name == "alloc":
            inputs = [x.inputs[0] if each is x else each for each in node.inputs]
            for axis, n in enumerate(x.inputs[1:]):
                i = next((i for i, each in enumerate(inputs) if each.lengths[axis]), None)
                if i is None:
                    break  # only the alloc gives this axis its length
                if not length_of(n) <= inputs[i].lengths[axis]:
                    message = f"Axis {axis} does not have the length {n} of an alloc."
                    inputs[i] = assert_(inputs[i], eq(inputs[i].shape[axis], n), message=message)
            else:
                return apply(node.op, *inputs)
    return None


# A switch with a zero branch is a mask. Multiplying after masking can give 0·NaN, so we mask last.


def _zero_branch(x: Variable) -> int:
    """Which input of the switch `x` is the constant zero: 1, 2, or 0 for neither."""
    return next((i for i in (1, 2) if is_number(x.inputs[i], 0)), 0) if x.op.name == "switch" else 0


def _factors(node: Variable) -> range:
    """The inputs in which a zero makes the result zero."""
    return range({"mul": 2, "div": 1, "neg": 1}.get(node.op.name, 0))


def multiply_into_switch(node: Variable) -> Variable | None:
    """switch(c, 0, x)·y → switch(c, 0, x·y), and likewise switch(…) / y and −switch(…)."""
    for i in _factors(node):
        if (zero := _zero_branch(mask := node.inputs[i])) and unnoticed(node):
            inputs = list(mask.inputs)
            inputs[3 - zero] = apply(node.op, *node.inputs[:i], inputs[3 - zero], *node.inputs[i + 1 :])
            return apply(mask.op, *inputs)
    return None


def join_switches(node: Variable) -> Variable | None:
    """switch(a, switch(b, x, 0), 0) → switch(a and b, x, 0), so that products need not dig through both."""
    if not (zero := _zero_branch(node)) or not _zero_branch(inner := node.inputs[3 - zero]):
        return None
    if not unnoticed(node):  # one of the two zeros may be −0
        return None
    keeps = [
        each.inputs[0] if _zero_branch(each) == 2 else elementwise("not", each.inputs[0])
        for each in (node, inner)
    ]
    return switch(elementwise("and", *keeps), inner.inputs[3 - _zero_branch(inner)], node.inputs[zero])


def move_assert_outward(node: Variable) -> Variable | None:
    """assert(switch(…), a)·y → assert(switch(…)·y, a), so that the product can reach the switch."""
    for i in _factors(node):
        guard = inner = node.inputs[i]
        while inner.op.name in ("assert", "fill"):
            inner = inner.inputs[1 if inner.op.name == "fill" else 0]
        if guard.op.name == "assert" and _zero_branch(inner):
            product = apply(node.op, *node.inputs[:i], guard.inputs[0], *node.inputs[i + 1 :])
            return apply(guard.op, product, *guard.inputs[1:])
    return None


def drop_true_assert(node: Variable) -> Variable | None:
    """An assert whose conditions are all constant and true does nothing."""
    holds = node.op.name == "assert" and all(x.value is not None and x.value.all() for x in node.inputs[1:])
    return node.inputs[0] if holds else None
