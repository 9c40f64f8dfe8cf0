"""From the text that a student types to a computation graph. The text is parsed, and never run."""

import ast
import difflib
import inspect
import math
import operator
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from course_lib import rewrite as rw
from course_lib.rewrite.graph import Variable, elementwise

MOST_LETTERS, MOST_NODES, MOST_ELEMENTS = 400, 50, 10_000
OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne",
}  # fmt: skip
METHODS: dict[type, Callable[..., Variable]] = {
    ast.MatMult: operator.matmul, ast.BitAnd: operator.and_, ast.BitOr: operator.or_,
    ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: operator.invert,
}  # fmt: skip
FUNCTIONS: dict[str, Callable[..., Variable]] = {
    name: getattr(rw, name)
    for name in (
        "abs", "alloc", "assert_", "cos", "dimshuffle", "dot", "eq", "exp", "fill", "log", "maximum",
        "minimum", "sigmoid", "sin", "sqrt", "sum", "switch", "tanh",
    )
}  # fmt: skip
ADVICE: dict[type, str] = {
    ast.BinOp: "write a power as x**2",
    ast.IfExp: "write switch(condition, a, b)",
    ast.BoolOp: "join conditions with & and |",
    ast.Compare: "compare two things at a time, as in (0 < x) & (x < 1)",
    ast.Tuple: "give one expression, and write decimals with a point",
}
PRINTED = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "\xa0": " ", "²": "**2", "³": "**3"})


@dataclass(frozen=True)
class Parsed:
    output: Variable
    given: dict[Variable, np.ndarray]  # the inputs that it uses, and their values


def read(text: str, values: str) -> Parsed:
    """The graph of `text`, such as "e = w*x - y; e*e", at `values`, such as "w=2, x=[1, 3], y=4"."""
    arrays = read_values(values)
    inputs = {name: (rw.scalar, rw.vector, rw.matrix)[a.ndim](name) for name, a in arrays.items()}
    names, output = dict(inputs), None
    statements = _parse(text, "The expression").body
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name(name)], value):
                output = names[name] = _build(value, names)
            case ast.Expr(value) if statement is statements[-1]:
                output = _build(value, names)
            case _:
                raise ValueError(f"{_quote(statement)} must be the last part, or a naming such as e = w*x.")
    if output is None:
        raise ValueError("Type an expression, such as tanh(w*x).")
    if len(nodes := rw.toposort([output])) > MOST_NODES:
        raise ValueError(f"This expression has {len(nodes)} nodes, and the board takes {MOST_NODES}.")
    given = {inputs[name]: array for name, array in arrays.items() if inputs[name] in nodes}
    if not given:
        raise ValueError("The expression uses none of the inputs. Their values belong under Inputs.")
    _check_sizes(nodes, given)
    try:
        rw.function(list(given), output, rewrite=False)(*given.values())
    except AssertionError as failure:
        raise ValueError(f"{failure} Change the inputs so that it holds.") from None
    return Parsed(output, given)


def read_values(text: str) -> dict[str, np.ndarray]:
    wrong = ValueError("Write the inputs as w=2, v=[1, 2], M=[[1, 2], [3, 4]], with a point in decimals.")
    try:
        (statement,) = _parse(f"f({text.replace(';', ',')})", "The list of inputs").body
    except ValueError as mistake:
        raise mistake if len(text) + 3 > MOST_LETTERS else wrong from None
    match statement:
        case ast.Expr(ast.Call(ast.Name(), [], keywords)) if all(each.arg for each in keywords):
            arrays = {str(each.arg): _numbers(each.value).astype(float) for each in keywords}
            if len(arrays) < len(keywords):
                raise ValueError("An input is given two values. Keep one.")
            return arrays
    raise wrong


def _parse(text: str, what: str) -> ast.Module:
    if len(text) > MOST_LETTERS:
        raise ValueError(f"{what} is longer than the {MOST_LETTERS} characters that the board takes.")
    text = text.translate(PRINTED).strip()
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except SyntaxError as error:
        near = text[max((error.offset or 1) - 4, 0) :][:14]
        advice = " A product needs its *, as in 2*x." * error.msg.startswith(("invalid syn", "invalid dec"))
        raise ValueError(f"{what} cannot be read near “{near}”: {error.msg.split('.')[0]}.{advice}") from None


def _quote(node: ast.AST) -> str:
    return f"“{ast.unparse(node)[:60]}”"


def _numbers(node: ast.expr) -> np.ndarray:
    try:
        array = np.array(ast.literal_eval(node))
    except (ValueError, TypeError):
        array = np.array(None)
    if array.dtype.kind not in "biuf" or array.ndim > 2 or not array.size or not np.isfinite(array).all():
        raise ValueError(f"{_quote(node)} is not a number, a vector or a matrix with rows of one length.")
    return array if array.dtype == bool else array.astype(float)


def _build(node: ast.expr, names: dict[str, Variable]) -> Variable:
    def build(part: ast.expr) -> Variable:
        return _build(part, names)

    try:
        match node:
            case ast.Name(name) if name in names:
                return names[name]
            case ast.Name(name) if name in FUNCTIONS:
                raise ValueError(f"{name} is a function: write {name}(x).")
            case ast.Name(name):
                raise ValueError(f"{name} has no value. If it is an input, add {name}=1 under Inputs.")
            case ast.Constant() | ast.List() | ast.UnaryOp(ast.USub(), ast.Constant()):
                return rw.constant(_numbers(node))
            case ast.UnaryOp(prefix, x) if type(prefix) in METHODS:
                return METHODS[type(prefix)](build(x))
            case ast.BinOp(x, sign, y) | ast.Compare(x, [sign], [y]) if type(sign) in OPERATORS:
                return elementwise(OPERATORS[type(sign)], build(x), build(y))
            case ast.BinOp(x, sign, y) if type(sign) in METHODS:
                return METHODS[type(sign)](build(x), build(y))
            case ast.Attribute(x, "T"):
                return build(x).T
            case ast.Subscript(ast.Attribute(x, "shape"), ast.Constant(int(axis))):
                return build(x).shape[axis]
            case ast.Subscript(x, index):
                parts = index.elts if isinstance(index, ast.Tuple) else [index]
                key = [{":": slice(None), "None": None}.get(ast.unparse(each), slice(0)) for each in parts]
                return build(x)[tuple(key)]
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("rw" | "np"), name), arguments, keywords):
                function = _function(name)
                plain = 1 if name in ("sum", "dimshuffle") else len(arguments)  # the rest are axes
                given = [*map(build, arguments[:plain]), *map(_axes, arguments[plain:])]
                options = {str(each.arg): _axes(each.value) for each in keywords}
                inspect.signature(function).bind(*given, **options)
                return function(*given, **options)
    except (TypeError, IndexError) as error:
        raise ValueError(f"In {_quote(node)}: {str(error).rstrip('.')}.") from None
    advice = ADVICE.get(type(node), f"use + - * / ** @, comparisons, .T, and {', '.join(FUNCTIONS)}")
    raise ValueError(f"{_quote(node)} is not an operation of the course: {advice}.")


def _function(name: str) -> Callable[..., Variable]:
    if name not in FUNCTIONS:
        close = difflib.get_close_matches(name, FUNCTIONS, 1)
        advice = f"Did you mean {close[0]}?" if close else f"There are {', '.join(FUNCTIONS)}."
        raise ValueError(f"There is no function {name}. {advice}")
    return FUNCTIONS[name]


def _axes(node: ast.expr) -> object:
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise TypeError(f"{_quote(node)} must be the number of an axis") from None


def _check_sizes(nodes: list[Variable], given: dict[Variable, np.ndarray]) -> None:
    """Before anything is computed, since `alloc(0, 1e9)` is quick to type."""
    known: dict[object, float] = {}
    for x, array in given.items():
        known |= {(x.op, axis): n for axis, n in enumerate(array.shape)} | {(x.op, None): abs(array).max()}
    for node in nodes:
        lengths = [max([1, *(n if isinstance(n, int) else known[n] for n in axis)]) for axis in node.lengths]
        if math.prod(lengths) > MOST_ELEMENTS:
            raise ValueError(f"{node.label} would hold more than the board's {MOST_ELEMENTS:,} numbers.")
