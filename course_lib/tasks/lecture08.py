"""Checks for the tasks of lecture 08."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from course_lib.tasks.feedback import Wrong, array, number, task


@task
def relu_backward(backward: Callable[..., np.ndarray]) -> str:
    inputs = np.array([[0.5, -1.0, 2.0], [-0.3, 1.5, 0.2]])
    V, slope = np.array([[1.0, -1.0], [2.0, 0.5], [-1.0, 3.0]]), np.array([[-0.5, 0.5], [0.2, -0.2]])

    def loss(inputs: np.ndarray) -> float:  # its derivative in the scores is `slope`
        return np.sum(np.maximum(inputs, 0) @ V * slope)

    nudges = 1e-4 * np.eye(inputs.size).reshape(-1, *inputs.shape)
    expected = np.reshape([(loss(inputs + e) - loss(inputs - e)) / 2e-4 for e in nudges], inputs.shape)
    A = np.maximum(inputs, 0)
    answer = array(backward(A.copy(), V.copy(), slope.copy()), A.shape, "a slope for each entry of A")
    if not np.allclose(answer, expected):
        image, unit = np.argwhere(~np.isclose(answer, expected))[0]
        raise Wrong(
            f"For image {image}, unit {unit} has the value {A[image, unit]:g}. You give a slope of "
            f"{answer[image, unit]:.3g}, and finite differences give {expected[image, unit]:.3g}. "
            "Go back through V, then multiply by ReLU's derivative: 1 where the unit is positive, else 0."
        )
    return "It agrees with finite differences. A unit that is off passes nothing back."


@task
def expected_step(mean: Callable[..., float]) -> str:
    for p, chance, usual, pause in ((1, 0.1, 1.0, 10.0), (2, 0.1, 1.0, 10.0), (7, 0.3, 2.0, 5.0)):
        expected = sum(
            math.prod(chance if paused else 1 - chance for paused in ranks) * (usual + pause * max(ranks))
            for ranks in itertools.product((False, True), repeat=p)
        )
        answer = number(mean(p, chance, usual, pause))
        if not math.isclose(answer, expected, rel_tol=1e-6):
            hint = "The pause comes on top of the usual time."
            if p > 1:
                hint = "Two pauses at once cost no more than one. What is the chance that nobody pauses?"
            raise Wrong(
                f"For p = {p}, chance = {chance}, usual = {usual} and pause = {pause} you give {answer:.4g}, "
                f"but listing every outcome gives {expected:.4g}. {hint}"
            )
    return (
        f"If each of 256 ranks pauses in 1% of steps, {mean(256, 0.01, 0.0, 1.0):.0%} of steps are held up."
    )


@task
def shortest_period(period: Callable[..., int]) -> str:
    for computing, allreduce, share in ((1.0, 4.5, 0.5), (2.0, 7.0, 0.25), (1.0, 4.0, 0.5), (8.0, 1.0, 0.5)):
        expected = next(H for H in itertools.count(1) if allreduce / (H * computing + allreduce) <= share)
        answer = number(period(computing, allreduce, share))
        if answer != expected:
            raise Wrong(
                f"For computing = {computing}, allreduce = {allreduce}, share = {share} you give {answer:g}, "
                f"but the shortest period is {expected}. The whole time includes the allreduce itself, "
                "and a period is a whole number of steps: round up."
            )
    return "The period grows in proportion to allreduce / computing. Beyond it, little is left to save."
