"""What `timing` measures, and the versioned JSON file that holds it. It names no user, host or path."""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np

from course_lib._plumbing.arguments import non_negative, whole_number
from course_lib.comm import Network, measure
from course_lib.comm.measure import Machine, Measurement
from course_lib.comm.measure import _files as files

TWO_HOSTS = Path(__file__).with_name("two-hosts-training.json")  # from `course bench hosts`
_FORMAT, _VERSION = "course-timed-training", 1


@dataclass(frozen=True)
class Calibration:
    """All that the cost model needs to know of a cluster and a problem."""

    hosts: tuple[int, ...]  # which computer each rank is on, counted from 0
    within: Measurement | None  # a ping-pong between two ranks of one host, if any has two
    between: Measurement | None  # and between two hosts, if there are two
    compute_time: float  # seconds for a step without messages, while all ranks take one
    batch_size: int | None

    def __post_init__(self) -> None:
        if not isinstance(self.hosts, tuple | list) or len(self.hosts) < 2:
            raise ValueError("hosts must list the computer of each of at least two ranks.")
        object.__setattr__(self, "hosts", tuple(whole_number("Each host", h, least=0) for h in self.hosts))
        computers = len(set(self.hosts))
        for name, needed in [("within", computers < len(self.hosts)), ("between", computers > 1)]:
            link = getattr(self, name)
            if (link is not None) != needed or (needed and len(link.sizes) < 2):
                raise ValueError(f"{name} must be {'a ping-pong of two sizes or more' if needed else None}.")
        non_negative("compute_time", self.compute_time)
        if self.batch_size is not None:
            whole_number("batch_size", self.batch_size)

    @property
    def network(self) -> Network:
        """The fitted model. Each pair of ranks on different hosts has a link like the one that was timed."""
        near, *far = (measure.fit(link) for link in (self.within, self.between) if link)
        if not far:
            return near
        pairs = combinations(range(len(self.hosts)), 2)
        return replace(near, links={(a, b): far[0] for a, b in pairs if self.hosts[a] != self.hosts[b]})

    @property
    def machine(self) -> Machine:
        timed = next(link for link in (self.between, self.within) if link)
        return replace(timed.machine, hosts=len(set(self.hosts)))


@dataclass(frozen=True, eq=False, repr=False)
class TimedRun:
    """A run of SGD on real ranks: arrays with an entry for the start and for each measurement."""

    label: str
    steps: np.ndarray  # steps taken so far
    loss: np.ndarray  # at the mean of the ranks' weights
    accuracy: np.ndarray  # there, from 0 to 1; NaN if the problem has no classes
    nbytes: np.ndarray  # sent so far, by all ranks together
    predicted: np.ndarray  # the model's seconds so far
    times: np.ndarray  # real seconds so far on the slowest rank; a column for each repeat

    def __post_init__(self) -> None:
        if not isinstance(self.label, str):
            raise ValueError(f"label must be text, not {self.label!r}.")
        for name in ("steps", "loss", "accuracy", "nbytes", "predicted", "times"):
            try:
                values = np.array(getattr(self, name), dtype=float)
            except (TypeError, ValueError, OverflowError):
                values = np.empty(0)
            if values.ndim != 1 + (name == "times") or not values.size or len(values) != len(self.steps):
                raise ValueError(f"{name} must hold numbers, with an entry for each of the steps.")
            if name not in ("loss", "accuracy") and not ((values >= 0) & (values < 2**63)).all():
                raise ValueError(f"{name} must be finite and at least 0.")
            object.__setattr__(self, name, values.astype(int) if name in ("steps", "nbytes") else values)

    @property
    def measured(self) -> np.ndarray:
        """Real seconds so far: the median of the repeats."""
        return np.median(self.times, axis=1)

    def __repr__(self) -> str:
        return (
            f"<TimedRun: {self.label}, {self.steps[-1]} steps, loss {self.loss[-1]:.4g}, "
            f"{self.measured[-1]:.3g} s measured, {self.predicted[-1]:.3g} s predicted>"
        )


def save(
    path: str | os.PathLike, calibration: Calibration, runs: Iterable[TimedRun], overwrite: bool = False
) -> Path:
    """Write a whole file or none. One that holds something else is replaced only with overwrite=True."""
    items = list(runs) if isinstance(runs, Iterable) else [runs]
    if not (isinstance(calibration, Calibration) and items and all(isinstance(r, TimedRun) for r in items)):
        raise TypeError("Pass what calibrate returned, and then a list of at least one run from train.")
    entries = [  # JSON has no NaN
        asdict(run) | {name: _or_null(getattr(run, name)) for name in ("loss", "accuracy")} for run in items
    ]
    document = {"format": _FORMAT, "version": _VERSION, "calibration": asdict(calibration), "runs": entries}
    return files.write_json(path, document, overwrite)


def _or_null(values: np.ndarray) -> list[float | None]:
    return [value if np.isfinite(value) else None for value in values.tolist()]


def load(path: str | os.PathLike) -> tuple[Calibration, list[TimedRun]]:
    """The calibration and the runs in a file that `save` wrote."""
    document = files.read_json(path, _FORMAT, _VERSION, "runs", "timing.save")
    try:
        values = files.fields_from(Calibration, document.get("calibration"))
        for name in ("within", "between"):
            if values[name] is not None:
                values[name] = files.measurement_from(values[name])
        return Calibration(**values), [TimedRun(**files.fields_from(TimedRun, r)) for r in document["runs"]]
    except ValueError as error:
        raise ValueError(f"{path} is damaged ({str(error).rstrip('.')}); copy or save it again.") from None
