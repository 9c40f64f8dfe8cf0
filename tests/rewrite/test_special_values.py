"""Rewriting keeps every result that is not NaN, also on the way through −0, infinities and NaN."""

import operator

import numpy as np
import pytest

from course_lib import rewrite as rw
from course_lib.rewrite import rewrites

s, x, y, M = INPUTS = [rw.scalar("s"), rw.vector("x"), rw.vector("y"), rw.matrix("M")]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, np.inf, -np.inf, np.nan]
LOOSE = [  # each is a pattern that some rewrite looks for
    lambda a, b: a + 0, lambda a, b: a - -0.0, lambda a, b: a * 0, lambda a, b: -0.0 * a, lambda a, b: a - a,
    lambda a, b: a + -b, lambda a, b: a**2, lambda a, b: a**1 / 1, lambda a, b: -rw.switch(a > 0, b, 0),
    lambda a, b: rw.switch(a > 0, 0, a) * b, lambda a, b: rw.switch(b, a, -0.0) / b,
    lambda a, b: rw.switch(a > 0, rw.switch(b > 0, a, -0.0), 0), lambda a, b: rw.switch(1, a, b),
    lambda a, b: a ** rw.fill(b, 0.5), lambda a, b: rw.fill(a, -0.0) * b, lambda a, b: (a * b).T,
    lambda a, b: rw.assert_(rw.switch(a > 0, a, 0), s != 2) * b, lambda a, b: rw.alloc(-0.0, x.shape[0]) + a,
]  # fmt: skip
NOTICING = [
    lambda a, b: rw.tanh(1 / a), lambda a, b: rw.sigmoid(b / a), lambda a, b: rw.tanh(a**-1),
    lambda a, b: rw.tanh(a**b), lambda a, b: rw.tanh(b // a), lambda a, b: (a == a) * 1.0,
    lambda a, b: rw.switch(a, 1, 2), lambda a, b: rw.switch(a < b, 1, b), lambda a, b: rw.assert_(b, a != 0),
]  # fmt: skip
PASSING = [
    operator.add, operator.sub, operator.mul, operator.mod, rw.maximum, rw.minimum, rw.fill,
    *[lambda a, b, f=f: f(a) for f in (rw.sqrt, rw.exp, rw.log, rw.sin, rw.cos, abs, np.sign, rw.sum)],
    lambda a, b: a @ b if a.ndim and b.ndim else a * a,
]  # fmt: skip


def outcome(f, values):
    try:
        return f(*values)
    except AssertionError:
        return None


def compare(seed):
    rng, pool = np.random.default_rng(seed), [rw.constant(0.0), rw.constant(-0.0), *INPUTS]
    for ways in [LOOSE, PASSING, NOTICING, LOOSE, PASSING, NOTICING]:
        if rng.random() < 0.7:
            a, b = (pool[-1] if rng.random() < p else pool[rng.integers(len(pool))] for p in (0.7, 0.2))
            pool.append(ways[rng.integers(len(ways))](a, b))
    outputs = [pool[-1], rw.grad(rw.sum(pool[-1]), INPUTS[seed % 4])]
    stepwise = [rewrites.lift_stepwise, rewrites.sink_stepwise] * (seed % 2)
    plain = rw.function(INPUTS, outputs, rewrite=False)
    better = rw.function(
        INPUTS, outputs, local=[*stepwise, *rw.LOCAL], inplace=("order", "batch", "retry")[seed % 3]
    )
    for n in (1, 3, 3, 17):
        values = [rng.choice(SPECIAL[: rng.integers(4, 10)], size=(n,) * each.ndim) for each in INPUTS]
        before, after = outcome(plain, values), outcome(better, values)
        case = f"seed {seed}, length {n}:\n{rw.dump(outputs)}"
        assert (before is None) == (after is None), case
        for old, new in zip(before or [], after or []):
            assert (old.shape, old.dtype) == (new.shape, new.dtype), case
            assert (np.isclose(old, new, 1e-9, 1e-9) | np.isnan(old)).all(), case


def test_random_graphs_keep_their_results_and_asserts():
    for seed in range(250):
        compare(seed)


@pytest.mark.parametrize("noticing", NOTICING)
def test_every_pattern_under_everything_that_notices(noticing):
    values = [0.0, *[each.ravel() for each in np.meshgrid(SPECIAL, SPECIAL)]]
    for loose in LOOSE:
        graph = noticing(loose(x, y), y)
        old, new = (outcome(rw.function([s, x, y], graph, flag), values) for flag in (False, True))
        assert (old is None) == (new is None), graph
        assert old is None or (np.isclose(old, new) | np.isnan(old)).all(), graph


def test_the_bump_function():
    bump = rw.exp(1 / -rw.switch(x > 0, x, 0))
    np.testing.assert_allclose(rw.function([x], bump)([-1, 2]), [0, np.exp(-0.5)])


def test_a_nan_is_still_cured_where_the_divisor_cannot_tell():
    g = rw.grad(rw.sum(rw.switch(x > 0, rw.sqrt(x), 0)), x)
    for length in (rw.sqrt(rw.sum(g**2)), rw.sum(abs(g))):
        np.testing.assert_array_equal(rw.function([x], g / length)([-1, 4]), [0, 1])


def test_a_divisor_that_a_rewrite_brings_in_notices_too():
    def invert(node):  # the stand-in sin(a) becomes 1 / a, on a new node that `algebra` would simplify
        return 1 / (node.inputs[0] + 0) if node.op.name == "sin" else None

    assert rw.function([s, x], [s + 0, rw.sin(x)], local=[*rw.LOCAL, invert])(0, [-0.0])[1] == np.inf
