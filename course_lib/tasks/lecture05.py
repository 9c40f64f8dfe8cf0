"""Lecture 05: the checks for its tasks, and its folder of measurements."""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from course_lib.comm import Network, collectives, measure
from course_lib.tasks.feedback import Wrong, number, recognise, task

EXAMPLE = Path(__file__).with_name("two-core-virtual-machine.json")


def save_new(folder: str | Path, name: str, measurements: Sequence[measure.Measurement]) -> Path:
    """Save as name.json, or as name-2.json and so on if that holds something else."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    suffixes = itertools.chain([""], (f"-{copy}" for copy in itertools.count(2)))
    while True:
        try:
            return measure.save(Path(folder, f"{name}{next(suffixes)}.json"), measurements)
        except (FileExistsError, IsADirectoryError):
            continue


def load_folder(folder: str | Path) -> dict[str, list[measure.Measurement]]:
    """Each JSON file's measurements, by its name. A file that cannot be read is reported and left out."""
    files = {}
    for path in sorted(Path(folder).glob("*.json")):
        try:
            files[path.stem] = measure.load(path)
        except (OSError, ValueError) as problem:
            print(f"Left out: {problem}")
    return files


@task
def summarise(answer: Callable[[np.ndarray], float]) -> str:
    by_hand = np.array([[2.0, 5, 2], [4, 3, 90]])
    for seconds in (by_hand, np.array([[7.0, 1, 2, 60, 3], [1, 9, 4, 2, 1], [2, 2, 1, 3, 8]])):
        got, slowest = number(answer(seconds.copy())), seconds.max(axis=0)
        if not np.isclose(got, np.median(slowest)):
            hints = {
                slowest.mean(): "One interrupted batch drags a mean up: use the median.",
                np.median(seconds.max(axis=1)): "Ranks are the rows, so take the maximum along axis 0.",
                seconds.max(): "That is the worst batch. Report the median of the batches.",
            }
            hint = hints.get(got, "Take each batch's slowest rank first, and then the median.")
            raise Wrong(f"For {seconds.tolist()} you give {got:g}, not {np.median(slowest):g}. {hint}")
    return "A batch ends with its slowest rank, and the median ignores a rare interruption."


@task
def ring_time(microseconds: float) -> str:
    microseconds = number(microseconds)
    network, p, n = Network(latency=2, per_byte=(102 - 2) / 1e6), 8, 8_000_000
    expected = collectives.cost("allreduce_ring", p, n).time(network)
    mistakes = {
        expected / 2: "That is one lap of the ring. It takes one to add up, and another to share the sums.",
        2 * (p - 1) * network.time(n): "Each message carries one block of n/p bytes, not the whole vector.",
        2 * p * network.time(n / p): "A lap has p − 1 rounds: a rank has its own block already.",
        expected / 1e6: "That is in seconds. Give microseconds.",
    }
    if np.isclose(microseconds, expected, rtol=0.005):
        return f"{2 * (p - 1)} rounds of {network.time(n / p):g} µs: the ping-pong had timed this very block."
    hint = "Count the ring's rounds, find the bytes in one message, and price each round at t + uB."
    raise recognise(microseconds, mistakes, hint, rtol=0.005)
