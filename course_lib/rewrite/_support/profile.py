"""Where the optimiser's time goes."""

import gc
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class Pass:
    before: int  # operations in the graph
    after: int = 0
    uses: Counter[str] = field(default_factory=Counter)
    growth: Counter[str] = field(default_factory=Counter)  # operations that each rewrite added, less removed
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))  # tries included


@dataclass(repr=False)
class Profile:
    passes: list[Pass] = field(default_factory=list)
    rejected: dict[str, None] = field(default_factory=dict)  # the reasons, each once

    @property
    def uses(self) -> Counter[str]:
        return sum((each.uses for each in self.passes), Counter())

    def __repr__(self) -> str:
        lines = []
        for number, each in enumerate(self.passes, 1):
            ms = defaultdict(float, {name: 1e3 * seconds for name, seconds in each.seconds.items()})
            lines.append(f"pass {number}: {each.before} → {each.after} nodes in {sum(ms.values()):.2f} ms")
            for name, uses in each.uses.most_common():
                lines.append(f"  {name:24}{uses:6} uses {each.growth[name]:+6} nodes {ms[name]:8.2f} ms")
        return "\n".join([*lines, *(f"rejected: {reason}" for reason in list(self.rejected)[:10])])


@contextmanager
def without_collector() -> Iterator[None]:
    """Python's cycle collector would walk the whole graph again and again as it grows."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
