"""What is drawn on a ConflictBoard, what follows from it, and the edits that make one drawing of another."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from string import ascii_lowercase

import numpy as np
from scipy import sparse

from course_lib import cyclades
from course_lib._plumbing.arguments import whole_number
from course_lib.cyclades._runtime.inputs import Access, access_pattern
from course_lib.viz.cyclades.conflicts import NOTHING, parse

MOST, MOST_CORES = 20, 8  # the first limits the updates, and the parameters too


@dataclass(frozen=True)
class Pattern:
    names: list[str]
    touches: list[list[int]]  # for each update, the numbers of its parameters, rising
    cores: int = 2
    batch_size: int | None = None  # None is one batch of all the updates, however many there come to be
    seed: int = 0

    def __post_init__(self) -> None:
        _check_size(len(self.touches), len(self.names))
        if not 1 <= self.cores <= MOST_CORES:
            raise ValueError(f"A board has 1 to {MOST_CORES} cores, not {self.cores}.")

    @cached_property
    def access(self) -> sparse.csr_array:
        return sparse.csr_array([[float(j in row) for j in range(len(self.names))] for row in self.touches])

    @cached_property
    def schedule(self) -> cyclades.Schedule:
        return cyclades.schedule(self.access, self.cores, self.batch_size or MOST, self.seed)

    @cached_property
    def conflicts(self) -> dict[tuple[int, int], list[int]]:
        """For each two updates that conflict, the parameters that they share."""
        pairs = combinations(enumerate(self.touches), 2)
        return {(u, v): shared for (u, a), (v, b) in pairs if (shared := [j for j in a if j in b])}

    @cached_property
    def degrees(self) -> list[int]:
        return [sum(u in pair for pair in self.conflicts) for u in range(len(self.touches))]

    @cached_property
    def components(self) -> list[list[int]]:
        """Those of the whole conflict graph."""
        return sorted(map(sorted, batch_components(cyclades.schedule(self.access, 1, MOST), 0)))

    @property
    def words(self) -> str:
        """The pattern as it is typed, or "" if a parameter's name is not a letter."""
        words = ("".join(self.names[j] for j in row) or NOTHING for row in self.touches)
        return " ".join(words) if set(self.names) <= set(ascii_lowercase) else ""

    def named(self, parameters: Iterable[int]) -> str:
        return ", ".join(self.names[j] for j in parameters) or "nothing"

    def toggled(self, u: int, j: int) -> "Pattern":
        rows = [sorted({*row} ^ {j}) if v == u else row for v, row in enumerate(self.touches)]
        return replace(self, touches=rows)

    def with_update(self) -> "Pattern":
        return replace(self, touches=[*self.touches, []])

    def with_parameter(self, *touched_by: int) -> "Pattern":
        name = next(letter for letter in ascii_lowercase if letter not in self.names)
        rows = [[*row, len(self.names)] if u in touched_by else row for u, row in enumerate(self.touches)]
        return replace(self, names=[*self.names, name], touches=rows)

    def without_update(self, u: int) -> "Pattern":
        return replace(self, touches=self.touches[:u] + self.touches[u + 1 :])

    def without_parameter(self, j: int) -> "Pattern":
        rows = [[k - (k > j) for k in row if k != j] for row in self.touches]
        return replace(self, names=self.names[:j] + self.names[j + 1 :], touches=rows)

    def scheduled(self, cores: int, batch_size: int | None) -> "Pattern":
        batch_size = None if batch_size is None else whole_number("batch_size", batch_size)
        return replace(self, cores=whole_number("cores", cores), batch_size=batch_size)

    def holding(self, given: str | Access, names: Iterable[object] | None = None) -> "Pattern":
        """Other updates on the same cores. A matrix that is as wide as this one keeps its names."""
        matrix, usual = parse(given) if isinstance(given, str) else (access_pattern(given), self.names)
        _check_size(*matrix.shape)
        width = matrix.shape[1]
        usual = usual if len(usual) == width else list(ascii_lowercase[:width])
        labels = usual if names is None else [str(name) for name in names]
        if len(labels) != width or len(set(labels)) != width:
            raise ValueError(f"Give {width} different names, one for each column, not {labels!r:.200}.")
        rows = [row.tolist() for row in np.split(matrix.indices, matrix.indptr[1:-1])]
        return replace(self, names=labels, touches=rows)


def batch(schedule: cyclades.Schedule, b: int) -> list[int]:
    """The updates of batch b, in the sampled order."""
    return schedule.order[b * schedule.batch_size : (b + 1) * schedule.batch_size].tolist()


def batch_components(schedule: cyclades.Schedule, b: int) -> list[list[int]]:
    labels = range(*schedule.component_starts[b : b + 2])
    return [schedule.order[schedule.labels == label].tolist() for label in labels]


def _check_size(updates: int, parameters: int) -> None:
    if not (1 <= updates <= MOST and 1 <= parameters <= MOST):
        advice = " For more, call max_degree and schedule in course_lib.cyclades, which draw nothing."
        raise ValueError(
            f"A board holds 1 to {MOST} updates and 1 to {MOST} parameters, not {updates:,} and "
            f"{parameters:,}.{advice * (max(updates, parameters) > MOST)}"
        )
