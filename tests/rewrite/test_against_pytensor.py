"""Values and gradients of random graphs, before and after rewriting, against PyTensor's."""

import numpy as np
import pytest

from course_lib import rewrite as rw
from course_staff.bench.rewrite import pytensor_in_python, to_pytensor

pytestmark = pytest.mark.slow


def outcome(compiled, values):
    try:
        return compiled(*values)
    except AssertionError:
        return None


def test_values_gradients_and_asserts_agree_with_pytensor():
    compared = fired = 0
    with pytensor_in_python() as pytensor:
        mode = pytensor.compile.Mode(linker="py", optimizer=None)
        for seed in range(150):
            inputs, output, values = rw.random_graph(seed, size=4 + seed % 12)
            cost = rw.sum(rw.sin(output))  # so that each element has a slope of its own
            given, (same, same_cost) = to_pytensor(inputs, [output, cost])
            slopes = pytensor.grad(same_cost, given, disconnected_inputs="ignore")
            theirs = pytensor.function(given, [same, *slopes], mode=mode, on_unused_input="ignore")
            expected = outcome(theirs, values)
            fired += expected is None
            for rewrite in (False, True):
                found = outcome(rw.function(inputs, [output, *rw.grad(cost, inputs)], rewrite), values)
                case = f"seed {seed}, rewrite={rewrite}:\n{rw.dump(output)}"
                assert (found is None) == (expected is None), case
                if expected is None:
                    continue
                # Where the cost is NaN or infinite it has no gradient, and rewriting may cure a NaN.
                for ours, right in zip(found, expected if np.isfinite(expected[0]).all() else expected[:1]):
                    finite = np.isfinite(right)
                    assert ours.shape == right.shape, case
                    np.testing.assert_allclose(ours[finite], right[finite], 1e-7, 1e-9, err_msg=case)
            compared += expected is not None and any(np.nan_to_num(g).any() for g in expected[1:])
    assert compared > 75 and fired > 0
