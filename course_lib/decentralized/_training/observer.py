"""The one loop that watches every algorithm: its stopwatch, its test of divergence and its record."""

import sys
from collections import deque
from collections.abc import Iterator
from itertools import islice
from time import perf_counter

import numpy as np

from course_lib._plumbing.arguments import whole_number
from course_lib.decentralized._training import measures
from course_lib.decentralized._training.agents import Agents
from course_lib.decentralized._training.history import Diverged, History
from course_lib.decentralized._training.methods import Method

Iterate = np.ndarray | tuple[np.ndarray, np.ndarray]  # w, or from NEXT (w, ŵ)


class Observer:
    """Measures the agents at the start, after every `every` steps, and at the end. It sends no message."""

    def __init__(self, agents: Agents, method: Method, every: int, keep_path: bool) -> None:
        self.agents, self.method, self.every = agents, method, whole_number("every", every)
        self.keep_path = keep_path or agents.comm is not None
        self.by_sgd = agents.clocks is not None
        self.k, self.seconds, self.w = 0, 0.0, agents.start
        self.best = self.w if method.tau else None  # NEXT's ŵ
        self.rows: list[measures.Row] = []
        self.path: deque[np.ndarray] = deque(maxlen=None if self.keep_path else 1)
        self.recent = deque([self.w], maxlen=4 if method.tau else 0)  # to see whether NEXT oscillates
        self._measure()
        self.began = perf_counter()

    def follow(self, iterates: Iterator[Iterate], steps: int, progress: bool | None = False) -> History:
        """The record of the first `steps` iterates. `progress` is as in `train_sgd`."""
        from tqdm import tqdm

        quiet, name = progress is False or self.agents.numbers[0] > 0, self.agents.scheme.name
        bar = tqdm(desc=name, total=steps, file=sys.stdout, disable=quiet, delay=0 if progress else 3)
        with bar, np.errstate(over="ignore", invalid="ignore"):  # overflow is reported by name
            self.began = perf_counter()
            for iterate in islice(iterates, steps):
                self.see(iterate)
                if not quiet and (self.k % self.every == 0 or self.k == steps):
                    bar.set_postfix_str(f"loss {self._measure()['cost']:.4g}", refresh=False)
                    bar.update(self.k - bar.n)
                    self.began = perf_counter()
            return self.finish()

    def see(self, iterate: Iterate) -> None:
        """Take note of one step. The stopwatch stands still meanwhile."""
        self.seconds += perf_counter() - self.began
        self.k += 1
        self.w, self.best = iterate if isinstance(iterate, tuple) else (iterate, None)
        self.recent.append(self.w)
        # All but SGD hand their weights to solvers, which must not be given an overflow.
        if self.k % self.every == 0 or not (self.by_sgd or np.vdot(self.w, self.w) < 1e30):
            self._measure()
        self.began = perf_counter()

    def finish(self) -> History:
        self._measure()
        if self.recent and self.k >= 20:  # a sound run may rise for its first few steps
            self._stop_at(
                measures.oscillation(self.agents, self.rows[0]["cost"], self.recent, self.method.l1)
            )
        return self._history()

    def _measure(self) -> measures.Row:
        """The row of the latest step, which is measured only once."""
        if self.rows and self.rows[-1]["steps"] == self.k:
            return self.rows[-1]
        agents, w, by_sgd = self.agents, self.w, self.by_sgd
        if not np.isfinite(w).all() and self.rows:
            self._stop_at("it overflowed")
        row = measures.measure(agents.problem, w, self.method.l1, by_sgd)
        if self.rows:
            self._stop_at(measures.blow_up(self.rows[0]["cost"], row, w, "loss" if by_sgd else "cost"))
        if self.method.separate:
            row |= measures.mean_of_each(agents.problem, w)
        if agents.partial_view:
            row["disagreement"] = np.nan
        if agents.clocks:
            row["time"] = agents.clocks.read()
        if self.best is not None:
            row["sparsity"] = 1 - np.count_nonzero(self.best) / self.best.size
        self.rows.append(row | {"steps": self.k, "nbytes": agents.nbytes, "seconds": self.seconds})
        self.path.append(w)
        self.minimisers = self.best
        return self.rows[-1]

    def _stop_at(self, symptom: str | None) -> None:
        if symptom:
            method = self.method
            error = Diverged(f"{method.name} diverged by step {self.k} ({symptom}): {method.advice(self.k)}.")
            error.history = self._history()
            raise error

    def _history(self) -> History:
        return History(
            weights=self.path[-1],
            step=float(self.method.step.last),
            tau=self.method.tau.last if self.method.tau else 0.0,
            path=np.array(self.path) if self.keep_path else None,
            minimisers=self.minimisers,
            scheme=self.agents.scheme.name,
            agents=self.agents.p,
            **measures.columns(self.rows),
        )
