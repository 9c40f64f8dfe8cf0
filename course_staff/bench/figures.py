"""A measured figure against its target, and timing two things side by side."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    target: float | None = None  # None for a figure that is only reported
    at_least: bool = False  # whether the target is a floor; otherwise it is a ceiling

    @property
    def met(self) -> bool:
        if self.target is None:
            return True
        return bool(self.value >= self.target if self.at_least else self.value <= self.target)

    def __str__(self) -> str:
        if self.target is None:
            return f"{'':7} {self.name}: {self.value:.4g}"
        bound = f"at {'least' if self.at_least else 'most'} {self.target:g}"
        return f"{'met' if self.met else 'NOT MET':7} {self.name}: {self.value:.4g} (target: {bound})"


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    """How long one call of `work` takes."""
    start = clock()
    work()
    return clock() - start


def time_ratio(
    work: Callable[[], object],
    baseline: Callable[[], object],
    repeats: int = 7,
    clock: Callable[[], float] = time.perf_counter,
) -> float:
    """The median of work's time over baseline's. They take turns after a warm-up, under the same load."""
    work(), baseline()
    return statistics.median(seconds(work, clock) / seconds(baseline, clock) for _ in range(repeats))


def peak_megabytes(code: str, timeout: float = 900) -> float:
    """The peak resident memory of a fresh Python that runs `code`, without any processes that it starts."""
    code += "\nimport resource; print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    # A child inherits its parent's peak on Linux, so a small go-between starts it.
    between = "import subprocess, sys; subprocess.run([sys.executable, '-c', sys.argv[1]], check=True)"
    peak = int(subprocess.check_output([sys.executable, "-c", between, code], timeout=timeout).split()[-1])
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e6
