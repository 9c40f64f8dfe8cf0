"""Each rank draws what a process of its own would, by whatever name it reaches the global generators."""

import ast
import functools
import pickle
import random
import subprocess
import sys
from random import gauss, getrandbits, getstate, seed, setstate, uniform
from random import random as unit

import networkx as nx
import numpy as np
import pytest
from numpy.random import get_state, rand, randn, set_bit_generator, set_state
from numpy.random import seed as numpy_seed
from scipy.stats import norm
from sklearn.utils import shuffle

from course_lib.comm import Cluster, compute, simulate, simulate_script
from course_lib.comm._real.environment import find_mpiexec, local_environment

frozen = norm(3, 2)
DRAWS = {
    "random.random": lambda: random.random(),
    "random, by name": lambda: unit(),
    "getrandbits": lambda: getrandbits(64),
    "uniform": lambda: uniform(0, 1),
    "gauss, which keeps a spare": lambda: gauss(0, 1),
    "a default": lambda draw=random.expovariate: draw(1),
    "np.random.rand": lambda: np.random.rand(),
    "rand": lambda: rand(),
    "randn, which keeps a spare": lambda: randn(),
    "a partial": functools.partial(np.random.uniform, 0, 1),
    "the bit generator": lambda: np.random.Generator(np.random.get_bit_generator()).random(),
    "scipy": lambda: float(norm.rvs()),
    "scipy, frozen": lambda: float(frozen.rvs()),
    "networkx": lambda: tuple(nx.gnp_random_graph(9, 0.5).edges),
    "scikit-learn": lambda: tuple(shuffle(list(range(20)))),
}


class Alone:
    """Stands for a rank in a process of its own."""

    def __init__(self, rank):
        self.rank, self.Barrier = rank, int


def alone(program, *args):
    bits, results = np.random.get_bit_generator(), []
    for rank in range(3):
        results.append(program(Alone(rank), *args))
        set_bit_generator(bits)
    return results


def unseeded(comm, draw):
    return [(comm.Barrier(), draw())[1] for _ in range(3)]


def seeded(comm, draw):
    seed(comm.rank)
    numpy_seed(comm.rank)
    return unseeded(comm, draw)


@pytest.fixture(params=["copied with the program", "in a module that the ranks share"])
def reach(request, monkeypatch):
    """Makes a function into an argument that ranks get a copy of, or into one that they look up."""

    def in_a_module(function):
        monkeypatch.setattr(functools, name := f"students_{id(function)}", function, raising=False)
        return lambda *args: getattr(functools, name)(*args)

    return in_a_module if "module" in request.param else lambda function: function


@pytest.mark.parametrize("name", DRAWS)
def test_seeded_ranks(name, reach):
    assert simulate(reach(seeded), 3, (reach(DRAWS[name]),)).results == alone(seeded, DRAWS[name])


@pytest.mark.parametrize("name", DRAWS)
def test_unseeded_ranks_differ_and_runs_repeat(name, reach):
    first, second = (simulate(unseeded, 3, (reach(DRAWS[name]),)).results for _ in range(2))
    assert len({value for values in first for value in values}) == 9
    assert first == second


@pytest.mark.parametrize("name", ["random.random", "uniform", "rand", "scipy"])
def test_an_unseeded_ranks_numbers_do_not_depend_on_who_draws_first(name):
    def program(comm, late):
        compute(1 if comm.rank == late else 0)
        return DRAWS[name]()

    assert simulate(program, 2, (0,)).results == simulate(program, 2, (1,)).results


def test_one_rank_seeds_after_all_have_drawn(reach):
    def program(comm):
        unit()
        comm.Barrier()
        if comm.rank == 1:
            seed(7)
        comm.Barrier()
        return unit()

    results = simulate(reach(program), 3).results
    assert results[1] == random.Random(7).random() and len(set(results)) == 3


@pytest.mark.parametrize(("save", "load", "draw"), [(getstate, setstate, unit), (get_state, set_state, rand)])
def test_an_unseeded_state_can_be_saved_and_gone_back_to(save, load, draw, reach):
    def program(comm):
        state = save()
        first = unseeded(comm, draw)
        load(state)
        return first, unseeded(comm, draw)

    results = simulate(reach(program), 3).results
    assert all(first == again for first, again in results)
    assert len({first[0] for first, _ in results}) == 3


def with_a_spare(comm):
    python, numpy = random.Random(comm.rank), np.random.RandomState(comm.rank)
    python.gauss(), numpy.randn()
    setstate(python.getstate())
    set_state(numpy.get_state())
    return unseeded(comm, lambda: (gauss(), randn()))


def with_another_bit_generator(comm):
    set_bit_generator([np.random.PCG64, np.random.Philox, np.random.MT19937][comm.rank](5))
    return unseeded(comm, randn)


@pytest.mark.parametrize("program", [with_a_spare, with_another_bit_generator])
def test_other_ways_to_set_a_generator(program, reach):
    assert simulate(reach(program), 3).results == alone(program)


def test_a_generator_in_a_message_is_a_copy():
    def program(comm):
        numpy_seed(comm.rank)
        return comm.bcast(norm(0, 1)).rvs(), randn()

    first = [np.random.RandomState(rank).randn(2) for rank in range(2)]
    assert simulate(program, 2).results[1] == (first[0][0], first[1][0])


@pytest.mark.parametrize("bits", [np.random.MT19937, np.random.PCG64])
def test_the_callers_generators_are_untouched(bits, reach):
    def snapshot():
        names = random.random, random.getrandbits, np.random.get_bit_generator(), type(seed.__self__)
        return names, getstate(), pickle.dumps(get_state(legacy=False))

    usual = np.random.get_bit_generator()
    set_bit_generator(bits(1))
    try:
        gauss(), randn()
        before = snapshot()
        for program in (seeded, unseeded):
            simulate(reach(program), 2, (lambda: (gauss(), randn()),))
            assert snapshot() == before
    finally:
        set_bit_generator(usual)


def test_a_rank_can_simulate():
    def program(comm):
        return seeded(comm, lambda: (unit(), simulate(seeded, 2, (rand,)).results, rand()))

    assert simulate(program, 3).results == alone(program)


@pytest.mark.mpi
@pytest.mark.slow
def test_a_script_prints_what_it_does_under_mpiexec(tmp_path):
    (tmp_path / "darts.py").write_text(
        "from random import gauss, random\nfrom numpy.random import randn\n"
        "def throw(draw=random): return draw(), gauss(0, 1), randn()\n"
    )
    (script := tmp_path / "script.py").write_text(
        "from random import seed\nimport numpy, darts\nfrom scipy.stats import expon\n"
        "from mpi4py.MPI import COMM_WORLD as comm\n"
        "seed(comm.rank)\nnumpy.random.seed(10 + comm.rank)\n"
        "found = [comm.allgather((darts.throw(), float(expon.rvs()))) for _ in range(3)]\n"
        "if comm.rank == 0: print(found)\n"
    )
    command = [find_mpiexec(), "-n", "3", sys.executable, script]
    real = subprocess.check_output(command, env=local_environment(3), text=True, timeout=120)
    assert len({values for step in ast.literal_eval(real) for values in step}) == 9
    for _ in range(2):  # the second time, `darts` has been imported already
        assert simulate_script(script, 3).output[0] == real


@pytest.mark.mpi
@pytest.mark.slow
def test_real_ranks_use_their_own_generators():
    def everything():
        return [draw() for draw in DRAWS.values()]

    with Cluster(3) as cluster:
        assert cluster.run(seeded, (everything,), timeout=120).results == alone(seeded, everything)
        cluster.run(lambda comm: (seed(0), numpy_seed(0)))
        for values in zip(*cluster.run(lambda comm: everything()).results):
            assert len(set(values)) == 3
