"""SGD against one machine, and matrix form against the simulator and real MPI."""

import csv
from copy import copy
from functools import partial

import networkx as nx
import numpy as np
import pytest

from course_lib import topology
from course_lib.comm import Cluster, Network, simulate
from course_lib.decentralized import Diverged, combine, matcha, mixing, train_sgd
from course_lib.decentralized._training import observer
from course_lib.decentralized.sgd import batches
from course_lib.problems import Classification, NeuralRegression, diabetes, digits
from course_lib.problems.data import split_rows

X = np.random.default_rng(0).normal(size=(42, 3))
PROBLEM = Classification(X, X.argmax(axis=1), (4,), l2=0.01)
GRAPH = nx.Graph([("c", 7), (7, (0, 1)), ((0, 1), "c"), ("c", "leaf")])
RING = nx.cycle_graph(4)
NETWORK = Network(1e-3, 1e-6, handshake=1e-4, eager_limit=100)


def directed(k):
    rng = np.random.default_rng(k)
    return sum(weight * np.eye(4)[rng.permutation(4)] for weight in (0.5, 0.3, 0.2))


SCHEMES = {
    "allreduce": mixing.allreduce(4),
    "local": mixing.local(4, 3),
    "vanilla": mixing.vanilla(GRAPH),
    "periodic": mixing.periodic(GRAPH, 0.5),
    "matcha": mixing.sampled(GRAPH, matcha.plan(GRAPH, 0.5), seed=3),
    "tuned": mixing.sampled(GRAPH, matcha.plan(GRAPH, 0.5, method="tuned")),
    "fixed": mixing.fixed(topology.metropolis(GRAPH)),
    "directed": mixing.varying(directed),
    "identity": mixing.varying([np.eye(4), directed(1)]),
}


def program(scheme, **options):
    return partial(train_sgd, PROBLEM, scheme, 20, 0.3, 4, "sorted", 5, every=7, **options)


def assert_same_as_matrix_form(scheme, results):
    joined, expected = combine(PROBLEM, results), program(scheme, keep_path=True)()
    for name in ("steps", "path", "weights", "loss", "accuracy", "disagreement", "nbytes", "time"):
        np.testing.assert_allclose(getattr(joined, name), getattr(expected, name), atol=1e-12)


@pytest.mark.parametrize("scheme", SCHEMES.values(), ids=SCHEMES)
def test_strict_simulator_gives_the_same_iterates_and_bytes(scheme):
    run = simulate(program(scheme), 4, strict=True)
    assert_same_as_matrix_form(scheme, run.results)
    assert run.nbytes == run.results[0].nbytes[-1] > 0


@pytest.mark.slow
@pytest.mark.mpi
def test_real_mpi_gives_the_same_iterates():
    with Cluster(ranks=4) as cluster:
        for scheme in SCHEMES.values():
            train = program(scheme)
            assert_same_as_matrix_form(scheme, cluster.run(lambda comm, f=train: f(comm), timeout=90).results)


def test_each_active_matching_is_one_exchange_with_the_plans_weights():
    plan, rng = matcha.plan(GRAPH, 0.5), np.random.default_rng(3)
    nodes, expected = list(GRAPH), []
    for round in SCHEMES["matcha"].first(20):
        active = matcha.sample(plan, rng)
        np.testing.assert_allclose(round.W, matcha.mixing_matrix(GRAPH, plan, active), atol=1e-14)
        expected += [{u, v} for j in active for u, v in plan.matchings[j] if "c" in (u, v)]
    messages = simulate(program(SCHEMES["matcha"]), 4).messages
    assert [{"c", nodes[message.dest]} for message in messages if message.source == 0] == expected


def test_periodic_has_the_promised_rho():
    mean = np.mean([round.W.T @ round.W for round in mixing.periodic(GRAPH, 0.3).first(4000)], axis=0)
    assert np.linalg.norm(mean - 1 / 4, 2) == pytest.approx(matcha.periodic_rho(GRAPH, 0.3), abs=0.02)


@pytest.mark.parametrize(
    ("scheme", "links"),
    [
        (mixing.allreduce(4), None),
        (mixing.allreduce(2), None),
        (mixing.allreduce(1), None),
        (mixing.local(3, 3), None),
        (mixing.periodic(RING, 0.5), None),
        (mixing.sampled(RING, matcha.plan(RING, 0.5)), None),
        (mixing.vanilla(RING), {(0, 1): Network(0.1), (2, 3): Network(0.1)}),
    ],
)
@pytest.mark.parametrize("straggler", [1, 5])
def test_modelled_time_is_the_simulators_when_ranks_stay_in_step(scheme, links, straggler):
    network = Network(1e-3, 1e-6, links=links) if links else NETWORK
    computing = np.full((20, scheme.agents), 0.01)
    computing[::4] *= straggler
    run = simulate(program(scheme, network=network, compute_time=computing), scheme.agents, network=network)
    assert run.results[0].time[-1] == pytest.approx(run.time)


def test_ranks_out_of_step_finish_before_the_model():
    path, network = nx.path_graph(6), Network(1e-3, 0, links={(0, 1): Network(0.01, 0)})
    computing = np.random.default_rng(0).exponential(0.01, (20, 6))
    train = program(mixing.sampled(path, matcha.plan(path, 0.5)), network=network, compute_time=computing)
    assert simulate(train, 6, network=network, strict=True).time < train().time[-1]


def test_unequal_allreduce_blocks_finish_barely_before_the_model():
    network = Network(2e-6, 1e-6)  # bytes are dear, so the ring is chosen
    run = simulate(program(mixing.allreduce(5), network=network), 5, network=network)
    assert run.time < run.results[0].time[-1] <= run.time + 20 * 8 * 8e-6  # a float in each of 8 turns


def test_allreduce_is_one_machine_with_all_the_batches():
    held, w = split_rows(PROBLEM.y, 6, "sorted", 2), PROBLEM.initial_weights(2)
    for k, drawn in zip(range(150), batches([7] * 6, 4, seed=2)):
        w = w - PROBLEM.gradient(w, np.concatenate([own[rows] for own, rows in zip(held, drawn)])) / (2 + k)
    run = train_sgd(PROBLEM, mixing.allreduce(6), 150, lambda k: 1 / (2 + k), 4, "sorted", 2)
    np.testing.assert_allclose(run.weights, np.tile(w, (6, 1)), atol=1e-12)


def test_full_batches_reach_the_ridge_solution():
    y = X @ [1, 2, 3] + 1
    run, A = (
        train_sgd(NeuralRegression(X, y, ()), mixing.allreduce(5), 200, 0.005, None),
        np.c_[X, np.ones(42)],
    )
    np.testing.assert_allclose(run.weights[0], np.linalg.solve(A.T @ A + np.eye(4), A.T @ y))


def test_defaults_learn_digits_from_skewed_shares():
    X, y, *test = digits()
    graph = nx.barbell_graph(4, 0)
    run = train_sgd(
        Classification(X, y, test=test), mixing.sampled(graph, matcha.plan(graph)), split="sorted"
    )
    assert run.accuracy[-1] > 0.9


def test_a_regression_in_its_own_units_trains_at_the_default_rate():
    X = np.random.default_rng(0).uniform(0, [200, 0.01], size=(300, 2))
    y = 3000 * X[:, 0] - 2e7 * X[:, 1]
    problem = NeuralRegression(X, y)
    w = train_sgd(problem, mixing.vanilla(RING)).weights.mean(axis=0)
    assert np.std(problem.predict(w, X) - y) < 0.2 * np.std(y)


def test_divergence_names_its_cause():
    with pytest.raises(Diverged, match="allreduce diverged by step .* learning_rate below 0.5"):
        train_sgd(NeuralRegression(*diabetes()), mixing.allreduce(4), learning_rate=0.5)
    with pytest.raises(Diverged, match="smaller mixing weights"):
        train_sgd(PROBLEM, mixing.fixed(np.eye(4) - topology.laplacian(RING)))


def test_a_run_that_diverges_keeps_its_sound_measurements():
    with pytest.raises(Diverged, match="by step 6 ") as caught:
        train_sgd(PROBLEM, SCHEMES["vanilla"], 9, lambda k: 1e6 if k == 5 else 0.1, every=2)
    assert caught.value.history.steps.tolist() == [0, 2, 4]


def test_the_stopwatch_stands_still_while_the_loss_is_measured(monkeypatch):
    problem, now = copy(PROBLEM), [0.0]

    def tick(seconds):
        now[0] += seconds
        return 0.1

    problem.loss = lambda w: tick(1000)
    monkeypatch.setattr(observer, "perf_counter", lambda: now[0])
    run = train_sgd(problem, SCHEMES["vanilla"], 7, lambda k: tick(1), every=3, progress=True)
    assert run.seconds.tolist() == run.steps.tolist() == [0, 3, 6, 7]


def test_only_rank_0_shows_progress_on_stdout(capsys):
    program(SCHEMES["vanilla"], progress=True)()
    out, err = capsys.readouterr()
    assert "20/20" in out and not err
    output = simulate(program(SCHEMES["vanilla"], progress=True), 4, echo=False).output
    assert "20/20" in output[0] and not any(output[1:])


def test_csv_holds_the_run_and_keeps_other_files(tmp_path):
    run, other, file = program(SCHEMES["matcha"])(), program(SCHEMES["local"])(), tmp_path / "run.csv"
    run.to_csv(file)
    program(SCHEMES["matcha"])().to_csv(file)  # running a cell twice is harmless
    with pytest.raises(FileExistsError, match="overwrite=True"):
        other.to_csv(file)
    lines = file.read_text().splitlines()
    assert lines[0] == "format,scheme,agents,steps,loss,accuracy,disagreement,nbytes,time"
    for name in lines[0].split(",")[3:]:
        assert [float(row[name]) for row in csv.DictReader(lines)] == getattr(run, name).tolist()
    other.to_csv(file, overwrite=True)
    assert "local" in file.read_text()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: train_sgd(PROBLEM, GRAPH), "mixing.vanilla"),
        (lambda: train_sgd(X, SCHEMES["local"]), "Classification"),
        (lambda: train_sgd(PROBLEM, SCHEMES["local"], learning_rate=-1), "learning_rate"),
        (lambda: train_sgd(PROBLEM, SCHEMES["local"], batch_size=0), "batch_size"),
        (lambda: train_sgd(PROBLEM, SCHEMES["local"], compute_time=[1, 2]), "4 of them"),
        (lambda: mixing.sampled(RING, matcha.plan(GRAPH)), "another graph"),
        (lambda: mixing.fixed([[1, 0], [1, 0]]), "column 0"),
        (lambda: mixing.varying([np.eye(2), np.eye(3)]).first(2), "3 rows at step 1"),
        (lambda: combine(PROBLEM, simulate(program(SCHEMES["local"]), 4).results[:3]), "every rank"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()
