"""What may stand beside a variable in an expression: its constants and its indices."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

Index = slice | None | tuple[slice | None, ...]


def frozen_array(value: ArrayLike) -> np.ndarray:
    """A read-only copy, of bools or floats."""
    array = np.array(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"Expected a variable, a number or an array of numbers, not {value!r}.")
    if np.ma.is_masked(value):
        raise TypeError("A graph has no masked arrays: write a.filled(0), or choose with rw.switch.")
    array = array.astype(bool if array.dtype == bool else float)
    array.flags.writeable = False
    return array


def refuse_matrix(factors: Iterable[object]) -> None:
    if np.matrix in map(type, factors):
        raise TypeError("For an np.matrix A, * is the matrix product: write A @ x, or np.asarray(A) * x.")


def index_order(key: Index, ndim: int) -> tuple[int | None, ...]:
    """The order of the dimshuffle that an index such as [None, :] stands for."""
    key, axes = key if isinstance(key, tuple) else (key,), iter(range(ndim))
    if sum(each is not None for each in key) > ndim or any(
        each is not None and (type(each) is not slice or each != slice(None)) for each in key
    ):
        raise TypeError(
            "An index may only add axes, with : and None, as in v[None, :]. "
            "To pick elements, write v @ [0, 1, 0] or rw.switch(v > 0, v, 0)."
        )
    return (*[None if each is None else next(axes) for each in key], *axes)
