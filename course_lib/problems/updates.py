"""A problem that is solved by many small updates to one shared array."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True, eq=False, repr=False)
class UpdateProblem:
    """`update(u, w, data)` applies update number u to the array `w`, in place.

    Parameter j is `w[j]`: a number, or a row of numbers. An update may read and write only the parameters in
    its row of `access`, may not change `data`, and may not draw from a shared random generator.
    """

    access: sparse.csr_array  # updates x parameters; any SciPy sparse format is converted
    start: np.ndarray  # the parameters before any update
    update: Callable[..., None]  # plain Python, or Numba's @njit to run without the GIL
    data: object = ()  # for a compiled update, a tuple of arrays and numbers
    loss: Callable[[np.ndarray], float] | None = None
    cost: np.ndarray | None = None  # of each update, for the scheduler; by default what it touches

    def __post_init__(self) -> None:
        access, start = sparse.csr_array(self.access), np.array(self.start, dtype=float, order="C")
        if access.ndim != 2 or start.ndim == 0 or access.shape[1] != len(start):
            raise ValueError(
                f"access has shape {access.shape} and start has shape {start.shape}: "
                "give access a row for each update and a column for each start[j]."
            )
        if not callable(self.update):
            raise TypeError(f"update must be a function of (u, w, data), not {self.update!r}.")
        start.flags.writeable = False
        object.__setattr__(self, "access", access)
        object.__setattr__(self, "start", start)

    def __repr__(self) -> str:
        return f"<UpdateProblem: {self.access.shape[0]:,} updates, {self.access.shape[1]:,} parameters>"
