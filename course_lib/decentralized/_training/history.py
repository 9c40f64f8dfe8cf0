"""What a training run leaves behind."""

import csv
import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

_NOT_GIVEN: Any = None


class Diverged(ArithmeticError):
    """Training blew up. The message says at which step, and what to change."""

    history: "History | None" = None  # from `train_next`: the run up to its last sound measurement


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """The final iterates, and arrays with one entry for the start and one for each measurement."""

    weights: np.ndarray  # agents x parameters, after the last step
    cost: np.ndarray  # U at the mean of the agents' weights, with the ℓ1 term if there is one
    stationarity: np.ndarray  # |∇U| there, or with ℓ1 the length of a proximal step; zero at a minimum
    disagreement: np.ndarray  # the agents' root mean square distance from that mean
    seconds: np.ndarray  # computing time so far, for all agents in one process, without these measurements
    step: float  # γ in the last step
    tau: float  # τ in the last step
    path: np.ndarray | None = None  # if kept: measurements x agents x parameters
    steps: np.ndarray = _NOT_GIVEN  # steps taken so far; by default 0, 1, 2, ...
    nbytes: np.ndarray = _NOT_GIVEN  # sent so far, by all agents together
    test_error: np.ndarray = _NOT_GIVEN  # at the mean of the weights; NaN if the problem has no test set
    sparsity: np.ndarray = _NOT_GIVEN  # the share of exact zeros in the surrogates' minimisers ŵ_i
    minimisers: np.ndarray | None = None  # the last ŵ_i. A pruned weight is 0 here, and w_i only nears it.

    def __post_init__(self) -> None:
        zeros = np.zeros(len(self.cost), dtype=int)
        defaults = np.arange(len(zeros)), zeros, zeros * np.nan, zeros * 0.0
        for name, default in zip(("steps", "nbytes", "test_error", "sparsity"), defaults):
            if getattr(self, name) is _NOT_GIVEN:
                object.__setattr__(self, name, default)

    def __repr__(self) -> str:
        return (
            f"<History: {len(self.weights)} agents, {self.steps[-1]} steps, cost {self.cost[-1]:.6g}, "
            f"stationarity {self.stationarity[-1]:.2g}, disagreement {self.disagreement[-1]:.2g}>"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Training:
    """A run of SGD: the final iterates, and arrays with an entry for the start and each measurement."""

    scheme: str
    agents: int
    steps: np.ndarray  # steps taken so far
    loss: np.ndarray  # U at the mean of the agents' weights
    accuracy: np.ndarray  # there, from 0 to 1; NaN if the problem has no classes
    disagreement: np.ndarray  # the agents' root mean square distance from that mean
    nbytes: np.ndarray  # sent so far, by all agents together
    time: np.ndarray  # modelled seconds so far
    seconds: np.ndarray  # real seconds so far, without the time taken to measure
    weights: np.ndarray  # agents x parameters, after the last step
    path: np.ndarray | None = None  # if kept: measurements x agents x parameters

    def __repr__(self) -> str:
        accuracy = "" if np.isnan(self.accuracy[-1]) else f"accuracy {self.accuracy[-1]:.1%}, "
        return (
            f"<Training: {self.scheme}, {self.agents} agents, {self.steps[-1]} steps, "
            f"loss {self.loss[-1]:.4g}, {accuracy}{self.time[-1]:.3g} s modelled>"
        )

    def to_csv(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write a row per measurement. A file that holds anything else is replaced only with `overwrite`."""
        columns = ("loss", "accuracy", "disagreement", "nbytes", "time")
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["format", "scheme", "agents", "steps", *columns])
        for row in zip(self.steps.tolist(), *(getattr(self, name).tolist() for name in columns)):
            writer.writerow([1, self.scheme, self.agents, *("" if np.isnan(x) else x for x in row)])
        file, content = Path(path).expanduser(), text.getvalue().encode()
        if file.is_dir():
            raise IsADirectoryError(f"{file} is a folder; name a file, such as {file / 'run.csv'}.")
        if not file.parent.is_dir():
            raise FileNotFoundError(f"There is no folder {file.parent}; create it first.")
        try:
            with file.open("wb" if overwrite else "xb") as opened:
                opened.write(content)
        except FileExistsError:
            if file.read_bytes() != content:
                raise FileExistsError(
                    f"{file} exists; choose another name, or pass overwrite=True."
                ) from None
