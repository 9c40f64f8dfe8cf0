"""The checks on what the cost model, the collectives, the Beneš network and the benchmarks are given."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral

import numpy as np

from course_lib._plumbing.arguments import non_negative, whole_number


def costs(t: float, u: float, handshake: float, eager_limit: float, segments: Sequence[tuple]) -> None:
    non_negative("latency", t)
    non_negative("per_byte", u)
    non_negative("handshake", handshake)
    if eager_limit != math.inf:
        non_negative("eager_limit", eager_limit)
    for segment in segments:
        for value in segment:
            non_negative("Each number in segments", value)
    if list(segments) != sorted(segments):
        raise ValueError("segments must be in order of rising size.")


def links(given: object, network: type) -> None:
    for pair, link in given.items() if isinstance(given, Mapping) else ():
        if not (isinstance(pair, tuple) and len(pair) == 2 and isinstance(link, network)):
            raise ValueError(f"links must look like {{(0, 1): Network(...)}}, not {pair!r}: {link!r}.")


def root(rank: int, p: int) -> None:
    if not 0 <= rank < p:
        raise ValueError(f"root must be a rank from 0 to {p - 1}, not {rank}.")


def counts(lengths: Sequence[int] | None, total: int, p: int) -> None:
    if lengths is not None and (len(lengths) != p or sum(lengths) != total or min(lengths) < 0):
        raise ValueError(f"counts must be {p} lengths that add up to {total}.")


def power_of_two(p: int) -> None:
    if p & (p - 1):
        raise ValueError(f"This algorithm needs a power of two ranks, not {p}: use a ring or a tree.")


def equal_blocks(length: int, p: int) -> None:
    if length % p:
        raise ValueError(f"x must hold one equal block for each of {p} ranks; its length is {length}.")


def permutation(dest: Sequence[int] | str) -> list[int]:
    """Check that `dest`, a list or text such as "2 0 1", names each rank once. Rank r sends to `dest[r]`."""
    if isinstance(dest, str):
        words = dest.strip("[]() ").replace(",", " ").split()
        if not all(word.isdecimal() for word in words):
            raise ValueError(f"Type ranks with spaces between them, such as 2 0 3 1, not {dest!r}.")
        dest = [int(word) for word in words]
    if not len(dest):
        raise ValueError("Give one destination for each rank, such as 2 0 3 1.")
    seen = set[int]()
    for rank in dest:
        if not isinstance(rank, Integral) or not 0 <= rank < len(dest):
            raise ValueError(f"With {len(dest)} ranks, use the numbers 0 to {len(dest) - 1}, not {rank!r}.")
        if rank in seen:
            raise ValueError(f"Rank {rank} would receive twice; name each rank exactly once.")
        seen.add(rank)
    return [int(rank) for rank in dest]


def routable(dest: Sequence[int]) -> list[int]:
    dest = permutation(dest)
    if len(dest) < 2 or len(dest).bit_count() != 1:
        raise ValueError(f"A Beneš network needs 2, 4, 8, 16, ... ranks, not {len(dest)}.")
    return dest


def sizes(sizes: Iterable[int] | np.ndarray) -> list[int]:
    if isinstance(sizes, str) or not np.iterable(sizes):
        raise ValueError(f"sizes must be a list of numbers of bytes, such as [8, 1024], not {sizes!r}.")
    sizes = [whole_number("Each size", size, least=0) for size in sizes]
    if not sizes or sizes != sorted(set(sizes)) or sizes[-1] >= 2**31:
        raise ValueError("sizes must hold at least one size, in rising order, each once and below 2 GiB.")
    return sizes


def times(given: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    try:
        times = np.array(given)
    except ValueError:  # rows of unequal length
        times = np.empty(0)
    if times.ndim != 2 or len(times) != len(sizes) or not times.size or times.dtype.kind not in "fiu":
        raise ValueError("times must be a table of numbers with a row per size and a column per repeat.")
    times = times.astype(float)
    for row, column in np.argwhere(~(np.isfinite(times) & (times > 0))):
        raise ValueError(f"times must be finite and above 0, not {times[row, column]} at {sizes[row]} bytes.")
    return times


def kinds(record: object, kind: type, words: str, *names: str) -> None:
    for name in names:
        if not isinstance(getattr(record, name), kind):
            raise ValueError(f"{name} must be {words}, not {getattr(record, name)!r}.")


def pair(pair: Iterable[int], ranks: int) -> tuple[int, int]:
    ends = sorted({whole_number("Each of pair", end, least=0) for end in pair}) if np.iterable(pair) else []
    if len(ends) != 2:
        raise ValueError(f"pair must be two different ranks, such as (0, 3), not {pair!r}.")
    if ranks > 2 and ends != [0, 1]:
        raise ValueError("Idle ranks wait only beside the pair (0, 1); leave out ranks or pair.")
    return ends[0], ends[1]


def algorithm(given: object, built_in: Sequence[str]) -> None:
    if not callable(given) and given not in built_in:
        names = ", ".join(built_in)
        raise ValueError(f"algorithm must be a function of (comm, x) or one of {names}, not {given!r}.")


def doubles(sizes: list[int], step: int) -> None:
    for size in sizes:
        if size % step:
            raise ValueError(f"This collective moves doubles, so use multiples of {step} bytes, not {size}.")


def points(B: np.ndarray, y: np.ndarray) -> None:
    if B.ndim != 1 or B.shape != y.shape or len(set(B)) < 2:
        raise ValueError("A line needs at least two different sizes, and one time for each.")
    if not (np.isfinite([B, y]).all() and (B >= 0).all() and (y > 0).all()):
        raise ValueError("Sizes must be at least 0, times above 0, and all of them finite.")
