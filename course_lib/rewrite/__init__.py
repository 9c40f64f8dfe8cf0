"""A small Theano: build an expression, differentiate it, rewrite it, and compile it to NumPy calls.

Read the files in this order: ops, graph, tensor, gradient (reverse mode is `backward`) and compiler; then
function_graph, rewrites, merge, optimiser and inplace. The design follows Theano's optimiser, whose successor
is PyTensor.
"""

# ruff: noqa: I001
from course_lib.rewrite import merge, rewrites
from course_lib.rewrite._support.checker import check_rewrite, random_graph
from course_lib.rewrite._support.operators import add_methods
from course_lib.rewrite._support.profile import Profile
from course_lib.rewrite._support.stepping import Step, steps
from course_lib.rewrite.compiler import Function, function
from course_lib.rewrite.function_graph import FunctionGraph, Rejected
from course_lib.rewrite.gradient import grad
from course_lib.rewrite.graph import Variable, constant, dump, toposort
from course_lib.rewrite.inplace import make_inplace
from course_lib.rewrite.model import GraphProblem
from course_lib.rewrite.optimiser import FINAL, LOCAL, RewriteLoop, everywhere, optimise
from course_lib.rewrite.tensor import (
    abs, alloc, assert_, cos, dimshuffle, dot, eq, exp, fill, log, matrix, maximum, minimum, scalar, sigmoid,
    sin, sqrt, sum, switch, tanh, vector,
)  # fmt: skip

add_methods()

__all__ = [
    "FINAL", "LOCAL", "Function", "FunctionGraph", "GraphProblem", "Profile", "Rejected", "RewriteLoop",
    "Step", "Variable", "abs", "alloc", "assert_", "check_rewrite", "constant", "cos", "dimshuffle", "dot",
    "dump", "eq", "everywhere", "exp", "fill", "function", "grad", "log", "make_inplace", "matrix", "maximum",
    "merge", "minimum", "optimise", "random_graph", "rewrites", "scalar", "sigmoid", "sin", "sqrt", "steps",
    "sum", "switch", "tanh", "toposort", "vector",
]  # fmt: skip
