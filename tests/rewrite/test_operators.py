"""Each of Python's operators and NumPy's functions on a variable is right, or says what to write instead."""

import copy
import math
import operator
import pickle
import re

import numpy as np
import pytest
import scipy.special
from numpy.testing.overrides import get_overridable_numpy_array_functions

from course_lib import rewrite as rw
from course_lib.rewrite._support.numpy_calls import BUILT, INSTEAD

s, x, y, M = INPUTS = [rw.scalar("s"), rw.vector("x"), rw.vector("y"), rw.matrix("M")]
VALUES = [np.float64(1.3), np.array([0.7, 2.3, -1.6]), np.array([1.9, 0.43, 0.9])]
VALUES.append(np.random.default_rng(0).uniform(0.2, 2, size=(3, 3)))
ADVICE = re.compile("[Ww]rite|use ")
BINARY = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "matmul",
    "lt",
    "le",
    "gt",
    "ge",
    "eq",
    "ne",
]


def assert_same_as_numpy(build, values=VALUES, slopes=True):
    """`build(s, x, y, M)` on variables has the value and the slopes that it has on arrays."""

    def on_arrays(h):
        with np.errstate(all="ignore"):
            return np.array(build(*[value + h * step for value, step in zip(values, steps)]))

    steps = [np.random.default_rng(i).normal(size=value.shape) for i, value in enumerate(values)]
    built, expected = build(*INPUTS), on_arrays(0)
    if isinstance(built, int):
        assert built == expected
        return
    found = np.array(rw.function(INPUTS, built)(*values))
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected)
    if slopes and isinstance(built, rw.Variable) and np.isfinite(expected).all():
        gradient = rw.function(INPUTS, rw.grad(rw.sum(built), INPUTS))(*values)
        measured = (on_arrays(1e-7).sum() - on_arrays(-1e-7).sum()) / 2e-7
        assert sum(map(np.vdot, gradient, steps)) == pytest.approx(measured, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("name", [*BINARY, "divmod"])
def test_binary_operators_with_anything_on_either_side(name):
    f = getattr(operator, name, divmod)
    assert_same_as_numpy(lambda s, x, y, M: f(M, y))
    numbers = [] if name == "matmul" else [2, True, np.float32(1.5), np.int64(3), np.array(0.37)]
    for other in [*numbers, [1, 2, 3], np.array([1.5, 2, 3]), VALUES[3]]:
        assert_same_as_numpy(lambda s, x, y, M, other=other: f(y, other))
        assert_same_as_numpy(lambda s, x, y, M, other=other: f(other, y))


@pytest.mark.parametrize("name", BINARY[:8])
def test_an_operator_in_place_makes_a_new_variable_and_cannot_change_an_array(name):
    in_place = getattr(operator, f"i{name}")
    assert rw.dump(in_place(x, y)) == rw.dump(getattr(operator, name)(x, y)) and not x.inputs
    with pytest.raises(TypeError, match=r"write a = a \+ x"):
        in_place(np.ones((3, 3)), M)


@pytest.mark.parametrize(
    "build",
    [
        lambda s, x, y, M: abs(+x) * -y + sum([x, y]) * math.prod([s, x]),
        lambda s, x, y, M: ((x > 0) & (y > 0.5) | ~(M < 1)) * x,
        lambda s, x, y, M: ((x > 0) ^ (y > 0.5)) * y + (True & (x > 0)) + (np.eye(3, dtype=bool) | (x > 1)),
        lambda s, x, y, M: np.where(x > 1, M, s) + np.sum(M, axis=1) + np.sum(a=x) + np.dot(2, x),
        lambda s, x, y, M: M.dot(x) + M.sum(0) + x.sum() + np.dot(np.arange(3), M),
    ],
)
def test_other_operators_and_methods(build):
    assert_same_as_numpy(build)


def test_equality_compares_elements():
    values = [VALUES[0], np.array([0.0, 2, np.nan]), np.array([-0.0, 3, np.nan]), np.eye(3)]
    for build in (
        lambda s, x, y, M: x == y,
        lambda s, x, y, M: x != x,
        lambda s, x, y, M: (x == y) == (y != M),
        lambda s, x, y, M: np.where(x != 0, 1 / x, 0),
        lambda s, x, y, M: (x != y) * s + ((x == y) | (x == 2)),
    ):
        assert_same_as_numpy(build, values, slopes=False)
    for again in (copy.deepcopy, lambda graph: pickle.loads(pickle.dumps(graph))):
        assert rw.dump(again(x == y)) == "t0 = eq(x, y)\nreturn t0"


def test_lists_dicts_and_rewrites_still_tell_nodes_apart():
    twin = rw.vector("x")
    nodes = [None, "x", twin, (x, 0), x]
    assert x in nodes and y not in nodes and nodes.index(x) == 4 and nodes.count(twin) == 1
    assert {x: 1, twin: 2}[twin] == 2 and [x, y] == [x, y] != [twin, y]
    assert x == x and x != twin and not (x == twin or x != x)


REFUSED = """
    bool(x); not x; x and y; x or y; 0 < x < 1; 1 if x == 0 else 2; x != 0 and y; x in [0, 1]; max(x, y)
    (x == y == M) * 1; (x == y and x > 0) * 1; (x != y or x > 0) * 1; sorted([x, y]); x > 0 & y; ~x; x ^ y
    len(x); list(x); sum(x); max(x); any(x); 1 in x; reversed(x); x[0]; x[1:]; x[x > 0]; x[...]; x[y:]
    operator.setitem(x, 0, 1); operator.delitem(x, 0); float(s); int(s); complex(s); range(s); round(x)
    round(x, 1); x << 1; 1 << x; x >> y; 1 >> x; math.exp(s); math.floor(s); math.trunc(s); math.isnan(s)
    np.array([x, y]); np.asarray(x); np.array(x, dtype=object); np.float64(s); np.ones(3)[x]; np.sum([x, y])
    rw.sum([x, y]); x + [s, s]; x == [s, s]; np.add.reduce(x); np.multiply.outer(x, y); np.add.accumulate(x)
    np.add.at(np.ones(3), 0, s); np.exp(x, out=np.ones(3)); np.exp(x, y); np.exp(x, where=False); np.where(x)
    np.add(x, y, dtype=int); np.sum(x, keepdims=True); np.transpose(M, (0, 1)); np.dot(x, y, np.ones(3))
    min(x, 0); np.stack([x, y]); np.vectorize(abs)(x); x.mean(); x.max(); x.reshape(3, 1); np.ma.ones(3) * x
    np.ma.masked_less([1, 2], 2) * x; x * np.ma.masked_less([1, 2], 2); np.eye(3).view(np.matrix) * x
"""


@pytest.mark.parametrize("code", re.split(r"; |\n +", REFUSED.strip()))
def test_a_refusal_says_what_to_write(code):
    with pytest.raises(TypeError, match=ADVICE):
        eval(code)


def test_all_of_numpy():
    ufuncs = [f for each in (np, scipy.special) for f in vars(each).values() if isinstance(f, np.ufunc)]
    public = {id(f) for each in (np, np.linalg, np.fft) for f in vars(each).values()}
    functions = [f for f in get_overridable_numpy_array_functions() if id(f) in public]
    functions = [f for f in functions if not re.search("^from|txt", f.__name__)]  # they read bytes or files
    worked = set()
    for f in dict.fromkeys([*ufuncs, *functions]):
        for chosen in [(1,), (3,), (1, 2), (3, 2), (3, 3), (0, 1), (1, 2, 3)]:
            if isinstance(f, np.ufunc) and len(chosen) != f.nin:
                continue

            def build(*given, f=f, chosen=chosen):
                return f(*[given[i] for i in chosen])

            try:
                build(*INPUTS)
            except (TypeError, ValueError) as fault:
                # NumPy loops over the argument of np.roots and a few others, and replaces our message.
                if not ADVICE.search(str(fault)) and "not return an iterable" not in str(fault):
                    # Then the call must be wrong for arrays too.
                    with pytest.raises((TypeError, ValueError)):
                        build(*VALUES)
            else:
                assert_same_as_numpy(build)
                worked.add(f)
    assert set(BUILT) - worked == {np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert}
    assert len(functions) > 200


@pytest.mark.parametrize("name", INSTEAD)
def test_the_advice_is_right(name):
    whole = "shift" in name
    a, b = np.array([7, 0, -3]) if whole else np.array([0.7, 0, 2.2]), np.array([1, 0, 2])
    more = {"clip": (0.5, 2), "reshape": ((-1, 1),)}.get(name, (b,) * ("y" in INSTEAD[name]))
    f = getattr(np, name, np.linalg.norm)
    with pytest.raises(TypeError, match=re.escape(INSTEAD[name])):
        f(x, *more)
    advised = eval(INSTEAD[name], {"rw": rw, "x": x, "y": y, "low": 0.5, "high": 2})
    np.testing.assert_allclose(rw.function([x, y], advised)(a, b), f(a, *more))
