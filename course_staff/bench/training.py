"""What a step of SGD in matrix form costs beyond its gradients."""

import time
from itertools import islice

import networkx as nx
import numpy as np

from course_lib.decentralized import matcha, mixing, train_sgd
from course_lib.decentralized.sgd import batches
from course_lib.problems import Classification, digits
from course_staff.bench.figures import Figure, time_ratio


def figures() -> list[Figure]:
    name = "MATCHA step in matrix form / its gradients alone"
    return [
        Figure(f"{name} (16 agents, 32 hidden units, batches of 32)", _overhead(16, (32,), 32), 1.3),
        Figure(f"{name} (8 agents, softmax regression, batches of 16)", _overhead(8, (), 16)),
    ]


def _overhead(agents: int, hidden: tuple[int, ...], batch_size: int, steps: int = 400) -> float:
    """A whole run, measured only at its ends, against the same number of gradients on ready-drawn batches."""
    X, y, *_ = digits()
    problem, graph = Classification(X, y, hidden), nx.barbell_graph(agents // 2, 0)
    scheme = mixing.sampled(graph, matcha.plan(graph, 0.5))
    shares, w = problem.share(agents), np.tile(problem.initial_weights(), (agents, 1))
    drawn = list(islice(batches(shares.counts, batch_size), steps))

    def train() -> None:
        train_sgd(problem, scheme, steps, 0.1, batch_size, every=steps, progress=False)

    def gradients() -> None:
        for rows in drawn:
            shares.gradients(w, rows)

    return time_ratio(train, gradients, clock=time.process_time)
