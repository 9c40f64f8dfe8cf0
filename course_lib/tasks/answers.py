"""Reading a student's answer: is it blank, short of a `return` or in another form, and where did it fail?"""

import dis
import functools
import inspect
import linecache
import re
import sysconfig
import traceback
from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, ValuesView
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any, get_args

import numpy as np
from scipy import sparse

from course_lib.comm import Deadlock, RankError

Place = tuple[FrameType, int]  # a call that is under way, and the line that it has reached
NO_RETURN = "Your function returned None. Is a `return` missing?"
_NOT_THEIRS = (str(Path(__file__).parents[1]), sysconfig.get_path("stdlib"), "<frozen ", "<class ")
_OUR_FRAME = re.compile(rf'\n  File "{re.escape(_NOT_THEIRS[0])}.*(\n    .*)*')  # in a traceback


def _blank() -> None:
    raise NotImplementedError


def untouched(answer: object) -> bool:
    """Whether `answer` is as the notebook gave it: None, or a function that only raises."""
    code = getattr(answer, "__code__", answer)
    if not isinstance(code, CodeType):
        return answer is None or answer is ...
    # Lines below the `raise` compile to nothing, but leave their names behind.
    starred = (code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)).bit_count()
    no_locals = code.co_nlocals == code.co_argcount + code.co_kwonlyargcount + starred
    return no_locals and (code.co_code, code.co_names) == (_blank.__code__.co_code, _blank.__code__.co_names)


def missing_return(answer: object, check: Callable[..., object]) -> str:
    """A line for an `answer` that can only return None, unless `check` takes a `Callable[..., None]`."""
    hints = inspect.get_annotations(check)
    if not isinstance(answer, FunctionType) or inspect.isgeneratorfunction(answer):
        return ""
    if any(get_args(hint)[-1:] == (None,) for name, hint in hints.items() if name != "return"):
        return ""
    returns = [  # for each, the instruction that supplies its value
        before if step.opname == "RETURN_VALUE" and not step.is_jump_target else step
        for before, step in pairwise(dis.get_instructions(answer))
        if step.opname in ("RETURN_VALUE", "RETURN_CONST")
    ]
    if returns and all(step.opname.endswith("_CONST") and step.argval is None for step in returns):
        return f"`{answer.__name__}` has no `return` with a value, so its result is None.\n"
    return ""


def plain(value: Any) -> Any:
    """`value` as checks expect it: a dense array, a list, a number, or a function that returns those."""
    if isinstance(value, FunctionType):
        return functools.wraps(value)(lambda *args, **options: plain(value(*args, **options)))
    if sparse.issparse(value):
        return value.toarray()
    if isinstance(value, np.ndarray):
        return np.asarray(value) if value.ndim else value[()]
    if isinstance(value, Iterator | KeysView | ValuesView | ItemsView | range):
        return [each for each in value]  # unlike list(value), this can be stopped
    if type(value) is tuple:
        return tuple(map(plain, value))
    return float(value) if isinstance(value, Decimal) else value


def theirs(places: Iterable[Place]) -> list[Place]:
    """Those of `places` that are in the student's own code."""
    return [
        (frame, line)
        for frame, line in places
        if not (file := frame.f_code.co_filename).startswith(_NOT_THEIRS)
        and "-packages" not in file
        and not file.endswith(".pyx")
    ]


def where(place: Place) -> str:
    """Such as "line 3, in relay: `x += 1`"."""
    frame, line = place
    code = frame.f_code
    line = line or max(n or 0 for start, _, n in code.co_lines() if start <= frame.f_lasti)  # a jump has none
    source = linecache.getline(code.co_filename, line).strip()
    return f"line {line}, in {code.co_name}" + f": `{source:.100}`" * bool(source)


def without_our_frames(text: str) -> str:
    """A traceback, less the calls inside this library."""
    return _OUR_FRAME.sub("", text)


def blank_reached(error: BaseException) -> Place | None:
    """The student's `raise NotImplementedError` that `error` comes from, here or on a simulated rank."""
    error = getattr(error, "original", None) or error
    if type(error) is not NotImplementedError or error.args:
        return None
    return next(iter(theirs(list(traceback.walk_tb(error.__traceback__))[-1:])), None)


def explain(error: BaseException) -> str:
    """What `error` says, with the student's line that raised it."""
    if place := blank_reached(error):
        return f"A blank is still there, at {where(place)}. Replace that line with your code."
    if isinstance(error, Deadlock | RankError):
        return without_our_frames(str(error))
    text = f"{type(error).__name__}: {error!s:.1000}"
    if places := theirs(traceback.walk_tb(error.__traceback__)):
        return f"{text} ({where(places[-1])})"
    if "NoneType" in text:
        return NO_RETURN
    return f"{text} (are the arguments and the result of the kind that the question asks for?)"
