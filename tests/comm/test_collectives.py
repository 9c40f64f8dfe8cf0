"""Each algorithm against NumPy for its answer, and against the published formula for its time."""

from functools import reduce
from math import ceil, log2

import numpy as np
import pytest

from course_lib.comm import Network, RankError, collectives, simulate

T, U = 3e-6, 2e-9


def compose(f, g):
    """Affine maps (a, b), one after the other: associative, and not commutative."""
    return np.array([f[0] * g[0], f[1] * g[0] + g[1]])


def run(name, data, **options):
    algorithm = getattr(collectives, name)

    def program(comm):
        x = data[comm.rank].copy()
        result = algorithm(comm, x, **options)
        assert np.array_equal(x, data[comm.rank])
        return result

    return simulate(program, ranks=len(data), strict=True).results


def numbers(p, length):
    return np.random.default_rng(p).integers(1, 5, (p, length)).astype(float)


@pytest.mark.parametrize("p", [1, 2, 3, 5, 6, 8, 11])
def test_rooted_collectives_for_every_root(p):
    data, pairs = numbers(p, 13), numbers(p, 2)
    counts = np.random.default_rng(0).multinomial(13, [1 / p] * p).tolist()
    for root in range(p):
        for name in ("bcast_linear", "bcast_tree", "bcast_scatter_allgather"):
            np.testing.assert_array_equal(run(name, data, root=root), [data[root]] * p)
        for name in ("reduce_linear", "reduce_tree"):
            results = run(name, pairs, op=compose, root=root)
            np.testing.assert_array_equal(results.pop(root), reduce(compose, pairs))
            assert results == [None] * (p - 1)
        np.testing.assert_array_equal(np.concatenate(run("scatter_tree", data, root=root)), data[root])
        uneven = run("scatter_tree", data, root=root, counts=counts)
        assert [len(block) for block in uneven] == counts
        np.testing.assert_array_equal(np.concatenate(uneven), data[root])
        np.testing.assert_array_equal(run("gather_tree", data, root=root)[root], data.ravel())


@pytest.mark.parametrize("p", [1, 2, 3, 4, 7, 8, 16])
@pytest.mark.parametrize("length", [1, 13])
def test_unrooted_collectives(p, length):
    data, square, pairs = numbers(p, length), numbers(p, p * length), numbers(p, 2)
    cube = p & (p - 1) == 0
    for name in ["allgather_ring"] + cube * ["allgather_doubling"]:
        np.testing.assert_array_equal(run(name, data), [data.ravel()] * p)
    for name in ["allreduce_ring"] + cube * ["allreduce_rabenseifner"]:
        np.testing.assert_array_equal(run(name, data), [data.sum(0)] * p)
    for name in ["allreduce_reduce_bcast"] + cube * ["allreduce_doubling"]:
        np.testing.assert_array_equal(run(name, pairs, op=compose), [reduce(compose, pairs)] * p)
    for name in ["alltoall_pairwise"] + cube * ["alltoall_hypercube"]:
        np.testing.assert_array_equal(
            run(name, square), square.reshape(p, p, -1).swapaxes(0, 1).reshape(p, -1)
        )
    prefixes = [reduce(compose, pairs[: i + 1]) for i in range(p)]
    np.testing.assert_array_equal(run("scan_doubling", pairs, op=compose), prefixes)


@pytest.mark.parametrize("p", [2, 4, 16])
def test_rabenseifner_combines_the_ranks_in_order(p):
    def first_not_zero(a, b):  # associative and element by element, but not commutative
        return np.where(a != 0, a, b)

    rng = np.random.default_rng(p)
    data = rng.random((p, 200)) * (rng.random((p, 200)) < 2 / p)
    results = run("allreduce_rabenseifner", data, op=first_not_zero)
    np.testing.assert_array_equal(results, [reduce(first_not_zero, data)] * p)


def test_rabenseifner_sends_its_largest_message_to_its_nearest_partner():
    done = simulate(lambda comm: collectives.allreduce_rabenseifner(comm, np.ones(8)), 8)
    sent = [(message.dest, message.nbytes) for message in done.messages if message.source == 5]
    assert sent == [(4, 32), (7, 16), (1, 8), (1, 8), (7, 16), (4, 32)]


def test_hypercubic_algorithms_say_what_they_need():
    with pytest.raises(RankError, match="power of two ranks, not 6"):
        run("allreduce_doubling", numbers(6, 2))


FORMULAS = {
    "bcast_linear": lambda p, n: (p - 1) * (T + U * n),
    "reduce_linear": lambda p, n: (p - 1) * (T + U * n),
    "bcast_tree": lambda p, n: log2(p) * (T + U * n),
    "reduce_tree": lambda p, n: log2(p) * (T + U * n),
    "bcast_scatter_allgather": lambda p, n: (log2(p) + p - 1) * T + 2 * U * n * (p - 1) / p,
    "scatter_tree": lambda p, n: log2(p) * T + U * n * (p - 1) / p,
    "gather_tree": lambda p, n: log2(p) * T + U * n * (p - 1) / p,
    "allgather_ring": lambda p, n: (p - 1) * T + U * n * (p - 1) / p,
    "allgather_doubling": lambda p, n: log2(p) * T + U * n * (p - 1) / p,
    "allreduce_reduce_bcast": lambda p, n: 2 * log2(p) * (T + U * n),
    "allreduce_doubling": lambda p, n: log2(p) * (T + U * n),
    "allreduce_ring": lambda p, n: 2 * (p - 1) * T + 2 * U * n * (p - 1) / p,
    "allreduce_rabenseifner": lambda p, n: 2 * log2(p) * T + 2 * U * n * (p - 1) / p,
    "alltoall_pairwise": lambda p, n: (p - 1) * (T + U * n / p),
    "alltoall_hypercube": lambda p, n: log2(p) * (T + U * n / 2),
    "scan_doubling": lambda p, n: log2(p) * (T + U * n),
}


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("eager_limit", [0, 600, float("inf")])
def test_the_clock_equals_the_formula(name, eager_limit):
    network, algorithm = Network(T, U, eager_limit), getattr(collectives, name)
    rooted = name.startswith(("bcast", "reduce", "scatter", "gather"))
    for p in (1, 2, 8, 32):
        x = np.ones(256 // p if name.startswith(("gather", "allgather")) else 256)
        for options in [{"root": 0}, {"root": p * 5 // 8}] if rooted else [{}]:
            time = simulate(lambda comm, x, o: algorithm(comm, x, **o), p, (x, options), network).time
            assert time == pytest.approx(FORMULAS[name](p, 2048), rel=1e-12)
            assert collectives.cost(algorithm, p, 2048).time(network) == pytest.approx(time, rel=1e-12)


def test_every_round_of_rabenseifner_costs_the_same_on_a_ring_of_cables():
    network = Network(links=lambda a, b: Network(T, U * min((a - b) % 16, (b - a) % 16)))
    time = simulate(lambda comm: collectives.allreduce_rabenseifner(comm, np.ones(256)), 16, (), network).time
    assert time == pytest.approx(2 * 4 * (T + U * 2048 / 2), rel=1e-12)


@pytest.mark.parametrize(("other", "blocks"), [(1, 8), (2, 4), (4, 2), (3, 0), (5, 0), (6, 0), (7, 0)])
def test_a_slow_link_hurts_rabenseifner_less_the_further_it_reaches(other, blocks):
    network, x = Network(T, U, links={(0, other): Network(T, 10 * U)}), np.ones(2**13)  # too long to be eager
    time = simulate(lambda comm: collectives.allreduce_rabenseifner(comm, x), 8, (), network).time
    assert time == pytest.approx(6 * T + (14 + 9 * blocks) * U * x.nbytes / 8, rel=1e-12)


@pytest.mark.parametrize("p", [2, 3, 5, 8, 13])
def test_the_barrier_takes_log_p_rounds_and_holds_everyone(p):
    from course_lib.comm import compute

    assert simulate(collectives.barrier_dissemination, p, (), Network(T, U)).time == pytest.approx(
        ceil(log2(p)) * T
    )

    def late(comm):
        compute(1.0 if comm.rank == 1 else 0.0)
        collectives.barrier_dissemination(comm)

    assert min(simulate(late, p).finish) > 1.0
