"""Expressions as graphs. A `Variable` is one node: an op, its inputs, and the type of its result."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Number
from typing import Any, NoReturn

import numpy as np

from course_lib.rewrite.ops import ARITHMETIC, ELEMENTWISE, LOGIC, Op

# What is known of one axis: all the things that its length must equal. Each is a number, or (an input's op,
# one of its axes), or (a scalar input's op, None). The empty set is length 1, and only such axes broadcast.
Length = frozenset[Any]
Lengths = tuple[Length, ...]
ONE: Length = frozenset()
_SIGNS = ("add", "sub", "mul", "div", "pow", "floordiv", "mod")
_NO_VALUE = "A variable has no value until its function is called"


def _operator(name: str) -> Any:
    return lambda x, y: elementwise(name, x, y)


def _reflected(name: str) -> Any:
    return lambda x, y: elementwise(name, y, x)


def _equality(name: str) -> Any:
    def compare(x: "Variable", y: object) -> object:
        if isinstance(y, Variable) or isinstance(y, tuple) and any(isinstance(each, Variable) for each in y):
            return Comparison(name, x, y)
        numeric = isinstance(y, Number | list | tuple | range) or hasattr(y, "__array__")
        return elementwise(name, x, y) if numeric else NotImplemented

    return compare


def _as_numpy(function: Any) -> Any:
    return lambda *arguments, **options: function(*arguments, **options)


def _refused(advice: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise TypeError(f"{_NO_VALUE}: {advice}.")

    return refuse


class Variable:
    __slots__ = ("op", "inputs", "dtype", "lengths", "value", "graph", "clients")

    def __init__(self, op: Op, inputs: Iterable[Any], dtype: type, lengths: Lengths, value: Any = None):
        self.op, self.inputs, self.dtype, self.lengths = op, list(inputs), dtype, lengths
        self.value = value  # of a constant
        self.graph: Any = None  # the FunctionGraph that it is live in
        self.clients: dict[tuple[Any, int], None] = {}  # there: (node, i) if it is that node's i-th input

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

    def __getitem__(self, key: Any) -> "Variable":
        key, axes = key if isinstance(key, tuple) else (key,), iter(range(self.ndim))
        if sum(each is not None for each in key) > self.ndim or any(
            each is not None and (type(each) is not slice or each != slice(None)) for each in key
        ):
            raise TypeError(
                "An index may only add axes, with : and None, as in v[None, :]. "
                "To pick elements, write v @ [0, 1, 0] or rw.switch(v > 0, v, 0)."
            )
        return apply(Op("dimshuffle", (*[None if each is None else next(axes) for each in key], *axes)), self)

    __add__, __sub__, __mul__, __truediv__, __pow__, __floordiv__, __mod__ = map(_operator, _SIGNS)
    __radd__, __rsub__, __rmul__, __rtruediv__, __rpow__, __rfloordiv__, __rmod__ = map(_reflected, _SIGNS)
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("lt", "le", "gt", "ge"))
    __eq__, __ne__ = map(_equality, ("eq", "ne"))
    __hash__ = object.__hash__

    def __neg__(self) -> "Variable":
        return elementwise("neg", self)

    def __matmul__(self, other: Any) -> "Variable":
        return apply(Op("dot"), as_float(self), as_float(other))

    def __rmatmul__(self, other: Any) -> "Variable":
        return as_float(other) @ self

    # The rarer operators and methods mean what NumPy's functions do, and those come to `numpy_calls`.
    __abs__, __pos__, __invert__, __round__ = map(_as_numpy, (np.abs, np.positive, np.invert, np.round))
    __and__, __or__, __xor__ = map(_as_numpy, (np.bitwise_and, np.bitwise_or, np.bitwise_xor))
    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__
    __divmod__, __lshift__, __rshift__ = map(_as_numpy, (np.divmod, np.left_shift, np.right_shift))
    __rlshift__, __rrshift__ = __lshift__, __rshift__  # refused, in either order
    sum, dot, mean, max, min, reshape = map(_as_numpy, (np.sum, np.dot, np.mean, np.max, np.min, np.reshape))

    def __rdivmod__(self, other: object) -> tuple["Variable", ...]:
        return divmod(as_variable(other), self)

    def __array_ufunc__(self, function: np.ufunc, method: str, *arguments: object, **options: object) -> Any:
        from course_lib.rewrite._support.numpy_calls import call  # which is built on this file

        return call(function, method, arguments, options)

    def __array_function__(self, function: Any, _types: object, arguments: tuple, options: dict) -> Any:
        return self.__array_ufunc__(function, "__call__", *arguments, **options)

    __bool__ = _refused(
        "use switch in place of `if`, maximum and minimum for max and min, (a < x) & (x < b) for a < x < b, "
        "& | ~ for and, or, not, and `is` to tell nodes apart"
    )
    __float__ = __index__ = __trunc__ = _refused("write rw.exp(x) for math.exp(x), or call rw.function first")
    __len__ = __iter__ = __contains__ = _refused("write x.shape[0] or rw.sum(x), or [x] for a list of one")
    __setitem__ = __delitem__ = _refused("write x = rw.switch(condition, new, x) to change elements")
    __array__ = _refused(
        "write x + y or sum([x, y]) for an array of variables, and S.toarray() for a sparse S"
    )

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


class Comparison(Variable):
    """`x == y` or `x != y` for two variables. In an expression it compares their elements.

    A list asks the same to find a node, among others or among pairs (node, i), so its truth is whether they
    are one node. That must be quick, so the fields of a variable are filled in only when one is read.
    """

    __slots__ = ("question", "answered")

    def __init__(self, name: str, x: Variable, y: object) -> None:
        self.question, self.answered = (name, x, y), False

    def __bool__(self) -> bool:  # type: ignore[override]
        (name, x, y), self.answered = self.question, True
        return x is y if name == "eq" else x is not y

    def __getattr__(self, field: str) -> object:
        if field in Variable.__slots__:
            if self.answered:  # this is what is left of x == y == z, or of x == y and z
                super().__bool__()
            node = elementwise(*self.question)
            super().__init__(node.op, node.inputs, node.dtype, node.lengths)
        return object.__getattribute__(self, field)


def constant(value: Any) -> Variable:
    array = np.array(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"Expected a variable, a number or an array of numbers, not {value!r}.")
    if np.ma.is_masked(value):
        raise TypeError("A graph has no masked arrays: write a.filled(0), or choose with rw.switch.")
    dtype = bool if array.dtype == bool else float
    array = array.astype(dtype)
    array.flags.writeable = False
    lengths = tuple(ONE if n == 1 else frozenset([n]) for n in array.shape)
    return Variable(Op("constant"), (), dtype, lengths, array)


def as_variable(x: Any) -> Variable:
    return x if isinstance(x, Variable) else constant(x)


def as_float(x: Any) -> Variable:
    x = as_variable(x)
    return x if x.dtype is float else apply(Op("float"), x)


def with_axes(x: Variable, ndim: int) -> Variable:
    """`x` with new axes in front, as NumPy adds them when it broadcasts."""
    return x if x.ndim == ndim else apply(Op("dimshuffle", (*[None] * (ndim - x.ndim), *range(x.ndim))), x)


def elementwise(name: str, *operands: Any) -> Variable:
    if name == "mul" and np.matrix in map(type, operands):
        raise TypeError("For an np.matrix A, * is the matrix product: write A @ x, or np.asarray(A) * x.")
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
