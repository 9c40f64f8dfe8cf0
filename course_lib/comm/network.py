"""The cost model: a message of B bytes takes t + uB seconds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from course_lib.comm import _guards


@dataclass(frozen=True)
class Network:
    """A network in which each rank sends one message and receives one at a time.

    latency      t, in seconds.
    per_byte     u, in seconds per byte.
    eager_limit  A message of up to this many bytes leaves at once. A larger one waits for its receive.
    handshake    Extra seconds for a message that waits for its receive.
    segments     Other lines for larger messages: (from this many bytes, t, u), in rising order.
    links        Pairs of ranks that differ from the rest: {(a, b): Network}, or a function of (a, b) that
                 returns a Network or None. A pair holds both ways, unless (b, a) is given too.
    """

    latency: float = 1e-6
    per_byte: float = 1e-9
    eager_limit: float = 4096
    handshake: float = 0.0
    segments: tuple[tuple[int, float, float], ...] = ()
    links: "Mapping[tuple[int, int], Network] | Callable[[int, int], Network | None] | None" = None

    def __post_init__(self) -> None:
        _guards.costs(self.latency, self.per_byte, self.handshake, self.eager_limit, self.segments)
        _guards.links(self.links, Network)

    def time(self, nbytes: float, synchronous: bool = False) -> float:
        """Seconds for one message: t + uB, and the handshake if it waits for its receive."""
        t, u = self.latency, self.per_byte
        for smallest, latency, per_byte in self.segments:
            if nbytes >= smallest:
                t, u = latency, per_byte
        return t + u * nbytes + (self.handshake if synchronous or nbytes > self.eager_limit else 0.0)

    def link(self, source: int, dest: int) -> "Network":
        """The costs of going from `source` to `dest`."""
        if self.links is None:
            return self
        if callable(self.links):
            return self.links(source, dest) or self
        return self.links.get((source, dest)) or self.links.get((dest, source)) or self
