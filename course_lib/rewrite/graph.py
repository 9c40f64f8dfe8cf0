"""Expressions as graphs. A `Variable` is one node: an op, its inputs, and the type of its result."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from course_lib.rewrite._support.operands import Index, frozen_array, index_order, refuse_matrix
from course_lib.rewrite.ops import ARITHMETIC, ELEMENTWISE, LOGIC, Op

Operand: TypeAlias = "Variable | ArrayLike"
Client: TypeAlias = "tuple[Variable | None, int]"  # (node, i) has it as its i-th input; None is the caller

# What is known of one axis: all the things that its length must equal. Each is a number, or (an input's op,
# one of its axes), or (a scalar input's op, None). The empty set is length 1, and only such axes broadcast.
Length = frozenset[int | tuple[Op, int | None]]
Lengths = tuple[Length, ...]
ONE: Length = frozenset()
_SIGNS = ("add", "sub", "mul", "div", "pow", "floordiv", "mod")


def _operator(name: str) -> Callable[["Variable", Operand], "Variable"]:
    return lambda x, y: elementwise(name, x, y)


def _reflected(name: str) -> Callable[["Variable", Operand], "Variable"]:
    return lambda x, y: elementwise(name, y, x)


class Variable:
    """`_support/operators.py` adds ==, NumPy's functions, and advice on what a variable cannot do."""

    __slots__ = ("op", "inputs", "dtype", "lengths", "value", "graph", "clients")

    def __init__(
        self,
        op: Op,
        inputs: Iterable["Variable"],
        dtype: type,
        lengths: Lengths,
        value: np.ndarray | None = None,
    ):
        self.op, self.inputs, self.dtype, self.lengths = op, list(inputs), dtype, lengths
        self.value: Any = value  # of a constant
        self.graph: Any = None  # the FunctionGraph that it is live in
        self.clients: dict[Client, None] = {}  # who uses it there

    @property
    def ndim(self) -> int:
        return len(self.lengths)

    @property
    def type(self) -> tuple[str, tuple[bool, ...]]:
        """Its dtype, and which axes broadcast. A rewrite must keep both."""
        return self.dtype.__name__, tuple([not length for length in self.lengths])

    @property
    def shape(self) -> tuple["Variable", ...]:
        return tuple(apply(Op("shape", axis), self) for axis in range(self.ndim))

    @property
    def T(self) -> "Variable":
        return apply(Op("dimshuffle", tuple(reversed(range(self.ndim)))), self)

    @property
    def size(self) -> "Variable":
        return math.prod(self.shape, start=constant(1))

    def __getitem__(self, key: Index) -> "Variable":
        return apply(Op("dimshuffle", index_order(key, self.ndim)), self)

    __add__, __sub__, __mul__, __truediv__, __pow__, __floordiv__, __mod__ = map(_operator, _SIGNS)
    __radd__, __rsub__, __rmul__, __rtruediv__, __rpow__, __rfloordiv__, __rmod__ = map(_reflected, _SIGNS)
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("lt", "le", "gt", "ge"))

    def __neg__(self) -> "Variable":
        return elementwise("neg", self)

    def __matmul__(self, other: Operand) -> "Variable":
        return apply(Op("dot"), as_float(self), as_float(other))

    def __rmatmul__(self, other: Operand) -> "Variable":
        return as_float(other) @ self

    def __repr__(self) -> str:
        return self.text(depth=3)

    @property
    def label(self) -> str:
        """A word or two for this node alone."""
        name, detail = self.op
        if name == "input":
            return detail.name
        if name == "constant":
            return f"{self.value.item():g}" if self.value.size == 1 else f"array{self.value.shape}"
        if name in ELEMENTWISE and detail is not None:
            return f"{name}[overwrites {detail}]"
        if name in ("dimshuffle", "sum"):
            return f"{name}[{','.join('+' if axis is None else str(axis) for axis in detail)}]"
        return f"shape[{detail}]" if name == "shape" else name

    def text(self, depth: int) -> str:
        inside = ", ".join(each.text(depth - 1) for each in self.inputs) if depth > 0 else "…"
        return f"{self.label}({inside})" if self.inputs else self.label


def constant(value: ArrayLike) -> Variable:
    array = frozen_array(value)
    lengths = tuple(ONE if n == 1 else frozenset([n]) for n in array.shape)
    return Variable(Op("constant"), (), bool if array.dtype == bool else float, lengths, array)


def as_variable(x: Operand) -> Variable:
    return x if isinstance(x, Variable) else constant(x)


def as_float(x: Operand) -> Variable:
    x = as_variable(x)
    return x if x.dtype is float else apply(Op("float"), x)


def with_axes(x: Variable, ndim: int) -> Variable:
    """`x` with new axes in front, as NumPy adds them when it broadcasts."""
    return x if x.ndim == ndim else apply(Op("dimshuffle", (*[None] * (ndim - x.ndim), *range(x.ndim))), x)


def elementwise(name: str, *operands: Operand) -> Variable:
    if name == "mul":
        refuse_matrix(operands)
    inputs = [as_variable(x) for x in operands]
    if name in ARITHMETIC or name == "switch":  # True + True is 2
        first = 1 if name == "switch" else 0  # a condition stays as it is
        inputs[first:] = map(as_float, inputs[first:])
    ndim = max([x.ndim for x in inputs])
    return apply(Op(name), *[with_axes(x, ndim) for x in inputs])


def apply(op: Op, *inputs: Variable) -> Variable:
    """A new node, with its type worked out from its inputs'."""
    (name, detail), x = op, inputs[0]
    dtype, lengths = x.dtype, x.lengths
    if name in ELEMENTWISE:
        dtype = bool if name in LOGIC else inputs[1].dtype if name == "fill" else float
        for other in inputs[1:]:
            lengths = tuple([a if b <= a else a | b for a, b in zip(lengths, other.lengths, strict=True)])
    elif name == "dimshuffle":
        lengths = tuple([ONE if axis is None else lengths[axis] for axis in detail])
    elif name == "sum":
        lengths = tuple(length for axis, length in enumerate(lengths) if axis not in detail)
    elif name == "shape":
        dtype, lengths = float, ()
    elif name == "alloc":
        lengths = tuple(own | length_of(n) for own, n in zip(lengths, inputs[1:]))
    elif name == "dot":
        if not {x.ndim, inputs[1].ndim} <= {1, 2}:
            raise ValueError(
                f"dot takes vectors and matrices, not {x.ndim} and {inputs[1].ndim} axes: use * for scalars."
            )
        lengths = lengths[:-1] + inputs[1].lengths[1:]
    return Variable(op, inputs, dtype, lengths)


def length_of(n: Variable) -> Length:
    """What is known of an axis whose length is the scalar `n`."""
    if n.ndim == 0 and n.op.name == "constant" and n.value >= 0 and n.value % 1 == 0:
        return frozenset([int(n.value)])
    if n.ndim == 0 and n.op.name == "input":
        return frozenset([(n.op, None)])
    if n.op.name == "shape":
        return n.inputs[0].lengths[n.op.detail] or frozenset([1])
    raise ValueError(f"A length must be a whole number, a scalar input or some x.shape[i], not {n}.")


def toposort(
    outputs: Iterable[Variable], after: Mapping[Variable, Iterable[Variable]] | None = None
) -> list[Variable]:
    """Every node that `outputs` need, each after its inputs and those in `after[node]`. No recursion."""
    order, done = [], {}  # done[node] is False while we are still visiting what it needs
    stack = [(node, False) for node in reversed(list(outputs))]
    while stack:
        node, ready = stack.pop()
        if ready:
            done[node] = True
            order.append(node)
        elif node not in done:
            done[node] = False
            stack.append((node, True))
            needs = [*node.inputs, *after.get(node, ())] if after else node.inputs
            stack += [(each, False) for each in reversed(needs)]
        elif not done[node]:
            raise ValueError(f"{node.label} would have to run before itself: the graph has a cycle.")
    return order


def clone(outputs: Sequence[Variable]) -> dict[Variable, Variable]:
    """A copy of every node that `outputs` need, in order."""
    copies: dict[Variable, Variable] = {}
    for node in toposort(outputs):
        inputs = [copies[x] for x in node.inputs]
        copies[node] = Variable(node.op, inputs, node.dtype, node.lengths, node.value)
    return copies


def dump(outputs: Variable | Sequence[Variable]) -> str:
    """The graph as text, a line for each operation."""
    outputs = [outputs] if isinstance(outputs, Variable) else outputs
    names, lines = dict[Variable, str](), list[str]()
    for node in toposort(outputs):
        names[node] = f"t{len(lines)}" if node.inputs else node.label
        if node.inputs:
            lines.append(f"{names[node]} = {node.label}({', '.join(names[x] for x in node.inputs)})")
    return "\n".join([*lines, f"return {', '.join(names[x] for x in outputs)}"])
