"""MPI's named values. `standin` has each pickle as its name."""

import copy
import operator
from collections.abc import Callable, Sequence
from typing import NoReturn

import numpy as np


class MPIError(RuntimeError):
    """A program broke one of MPI's rules. It is `MPI.Exception`."""


class Unsupported(AttributeError):
    """A program used a part of MPI that the simulator does not have."""

    def __init__(self, call: str) -> None:
        super().__init__(f"The simulator does not support {call}. Run this program on real MPI with Cluster.")


class Partial:
    """An MPI class of which we have only a part."""


def name_the_call(error: BaseException) -> BaseException:
    """`error`, or an `Unsupported` if it came from asking a `Partial` for something that it lacks."""
    if type(error) is AttributeError:
        owner = error.obj if isinstance(error.obj, type) else type(error.obj)
        if issubclass(owner, Partial):
            return Unsupported(f"MPI.{owner.__name__}.{error.name}").with_traceback(error.__traceback__)
    return error


class Named:
    name: str

    def __repr__(self) -> str:
        return f"MPI.{self.name}"


class Integer(Named, int):
    def __new__(cls, name: str, value: int) -> "Integer":
        self = int.__new__(cls, value)
        self.name = name
        return self


class Marker(Named):
    def __init__(self, name: str) -> None:
        self.name = name

    def __bool__(self) -> bool:
        return not self.name.endswith("_NULL")

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"MPI.{vars(self).get('name')} has no {name}: compare with it before you use it."
        )


IN_PLACE, COMM_NULL = Marker("IN_PLACE"), Marker("COMM_NULL")
UNDEFINED = Integer("UNDEFINED", -32766)


class Datatype(Named, Partial):
    def __init__(self, name: str, dtype: str) -> None:
        self.name, self.dtype = name, np.dtype(dtype, align=True)
        self.size = self.dtype.itemsize

    def Get_size(self) -> int:
        return self.size


_CODES = {
    "BYTE": "B", "CHAR": "B", "SIGNED_CHAR": "b", "UNSIGNED_CHAR": "B", "BOOL": "?", "C_BOOL": "?",
    "SHORT": "h", "INT": "i", "LONG": "l", "LONG_LONG": "q", "INTEGER": "i",
    "UNSIGNED_SHORT": "H", "UNSIGNED": "I", "UNSIGNED_INT": "I", "UNSIGNED_LONG": "L",
    "UNSIGNED_LONG_LONG": "Q", "FLOAT": "f", "DOUBLE": "d", "LONG_DOUBLE": "g", "REAL": "f",
    "DOUBLE_PRECISION": "d", "COMPLEX": "F", "DOUBLE_COMPLEX": "D", "C_FLOAT_COMPLEX": "F",
    "C_DOUBLE_COMPLEX": "D", "DOUBLE_INT": "d,i", "FLOAT_INT": "f,i", "INT_INT": "i,i", "TWOINT": "i,i",
    **{f"{sign}INT{bits}_T": f"{sign}int{bits}".lower() for sign in ("", "U") for bits in (8, 16, 32, 64)},
}  # fmt: skip
DATATYPES = {name: Datatype(name, code) for name, code in _CODES.items()}


class Op(Named, Partial):
    """A reduction operator, with one rule for Python objects and one for the elements of arrays."""

    def __init__(self, name: str, on_objects: Callable, on_arrays: Callable, commutes: bool = True) -> None:
        self.name, self.is_commutative = name, commutes
        self.on_objects, self.on_arrays = on_objects, on_arrays

    def __call__(self, x: object, y: object) -> object:
        return self.on_objects(x, y)

    @classmethod
    def Create(cls, function: Callable, commute: bool = False) -> "Op":
        def on_arrays(x: np.ndarray, y: np.ndarray) -> np.ndarray:
            y = copy.copy(y)  # `function` leaves its result in its second argument
            datatype = next(each for each in DATATYPES.values() if each.dtype == x.dtype)
            function(x.view("B").data, y.view("B").data, datatype)
            return y

        return cls("Op.Create(...)", lambda x, y: function(x, y, None), on_arrays, commute)

    def Free(self) -> None:
        """There is nothing to release."""


def _located(name: str, beats: Callable) -> Op:
    """MAXLOC or MINLOC, on (value, place) pairs. A tie goes to the lower place."""

    def on_objects(x: Sequence, y: Sequence) -> tuple:
        return tuple(y if beats(y[0], x[0]) or (y[0] == x[0] and y[1] < x[1]) else x)

    def on_arrays(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if x.dtype.names is None:
            raise MPIError(f"MPI.{name} needs (value, place) pairs: pass a type such as MPI.DOUBLE_INT.")
        return np.array([on_objects(a, b) for a, b in zip(x, y)], dtype=x.dtype)

    return Op(name, on_objects, on_arrays)


SUM = Op("SUM", operator.add, np.add)
OPERATORS = {
    op.name: op
    for op in (
        SUM,
        Op("PROD", operator.mul, np.multiply),
        Op("MAX", max, np.maximum),
        Op("MIN", min, np.minimum),
        Op("LAND", lambda x, y: x and y, np.logical_and),
        Op("LOR", lambda x, y: x or y, np.logical_or),
        Op("LXOR", lambda x, y: bool(x) != bool(y), np.logical_xor),
        Op("BAND", operator.and_, np.bitwise_and),
        Op("BOR", operator.or_, np.bitwise_or),
        Op("BXOR", operator.xor, np.bitwise_xor),
        _located("MAXLOC", operator.gt),
        _located("MINLOC", operator.lt),
    )
}
