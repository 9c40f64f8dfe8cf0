"""A schedule: which core runs which update, and when."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

Batches = Iterable[Iterable[Iterable[int]]]  # a schedule written by hand, as `batches[b][core]`


@dataclass(frozen=True, eq=False, repr=False)
class Schedule:
    """`batches[b][core]` holds the updates that one core runs between two barriers.

    Underneath are flat, read-only arrays, which a compiled executor can take as they are.
    Components are numbered across all batches, by their first appearance in `order`.
    """

    batch_size: int  # updates in each batch; the last may have fewer
    order: np.ndarray  # the serial order with the same result; it does not depend on the cores
    updates: np.ndarray  # `order`, regrouped by batch and then by core
    starts: np.ndarray  # with i = b * cores + core, a share is updates[starts[i] : starts[i + 1]]
    labels: np.ndarray  # labels[i] is the component of update order[i]
    component_starts: np.ndarray  # batch b has components component_starts[b] up to component_starts[b + 1]
    component_sizes: np.ndarray  # updates in each component
    component_costs: np.ndarray  # their total cost
    component_cores: np.ndarray  # the core that runs each component
    loads: np.ndarray  # loads[b, core] is the cost of that core's share of batch b

    def __post_init__(self) -> None:
        for field in vars(self).values():
            if isinstance(field, np.ndarray):
                field.flags.writeable = False

    @property
    def cores(self) -> int:
        return self.loads.shape[1]

    @cached_property
    def batches(self) -> list[list[np.ndarray]]:
        """For each batch and core, the update numbers in the order they run."""
        shares = np.split(self.updates, self.starts[1:-1])
        return [shares[b * self.cores : (b + 1) * self.cores] for b in range(len(self.loads))]

    @property
    def speed_up(self) -> float:
        """Serial cost over parallel cost, where each batch lasts as long as its busiest core.

        This is the best that a run of this schedule can reach: barriers and scheduling count as free.
        """
        parallel = self.loads.max(axis=1).sum()
        return float(self.loads.sum() / parallel) if parallel else 1.0

    @property
    def best_speed_up(self) -> float:
        """A bound on `speed_up` for any way to share out these components, since none may be split."""
        if not self.loads.any():
            return 1.0
        heaviest = np.maximum.reduceat(self.component_costs, self.component_starts[:-1])
        return float(self.loads.sum() / np.maximum(heaviest, self.loads.mean(axis=1)).sum())

    @property
    def imbalance(self) -> float:
        """The busiest cores' cost over the average core's: 1 if no core waits, `cores` if only one works."""
        return self.cores / self.speed_up if self.loads.any() else 1.0

    def __repr__(self) -> str:
        return (
            f"Schedule(updates={len(self.order)}, batches={len(self.loads)}, cores={self.cores}, "
            f"largest_component={self.component_sizes.max(initial=0)}, speed_up={self.speed_up:.2f})"
        )
