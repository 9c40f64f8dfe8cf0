"""What a program may touch. Simulated ranks live in one process, where real ones would share nothing.

This stops the shortcuts that come to mind, and says why. It is not a sandbox.
"""

import contextlib
import dis
import importlib
import io
import pickle
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType

from course_lib.comm import MPI, Program, compute
from course_lib.comm._shipping.copies import pack
from course_lib.comm._shipping.pickling import Pickler
from course_lib.homework.checking import Forbidden

Owner = ModuleType | type | FunctionType  # what a rank could set an attribute on
ALLOWED = (
    "numpy", "scipy", "networkx", "math", "cmath", "random", "statistics", "itertools", "functools",
    "operator", "collections", "heapq", "bisect", "copy", "dataclasses", "enum", "typing", "contextlib",
    "time", "course_lib.topology", "course_lib.decentralized", "course_lib.homework.contest.baseline",
)  # fmt: skip
# What copying a function or a class brings with it.
_CARRIERS = (
    "builtins",
    "cloudpickle",
    "copyreg",
    "types",
    "abc",
    "thread",
    "course_lib.comm._shipping.pickling",
)
_INSIDE = "looks inside the simulator or the referee"
_PRIVATE = "starts with an underscore, so it is private. If it is your own, rename it"
_FILES = "uses a file, which all ranks would share"
_BUILT_IN = {"open": _FILES} | dict.fromkeys(
    ("getattr", "setattr", "delattr", "vars", "eval", "exec", "compile", "__import__", "__builtins__"),
    "reaches things by a name that cannot be checked",
)
_ATTRIBUTES = {
    **dict.fromkeys(("save", "savez", "savetxt", "loadtxt", "fromfile", "tofile", "memmap"), _FILES),
    **dict.fromkeys(("current_rank", "sys", "attrgetter", "methodcaller", "f_back", "f_globals"), _INSIDE),
    **dict.fromkeys(("Probe", "Iprobe", "probe", "iprobe"), "sees a message early: use Irecv and Test"),
}
_HARMLESS = ("__init__", "__post_init__", "__name__", "__qualname__", "__class__", "_replace", "_asdict")


@contextlib.contextmanager
def inspect_program(program: Program, given: Sequence[object]) -> Iterator[Callable[[], None]]:
    """Read `program` and all that it uses, and yield a check to call as it runs. Both raise `Forbidden`.

    `given` lists the classes of what it is passed, which the ranks share too.
    """
    try:
        reader = _Reader(given)
        reader.dump(pickle.loads(pack(program, (None,)))[0])
    except TypeError as error:
        raise TypeError(str(error).replace("program(comm, *args)", "program(comm, job)")) from None
    # A rank could leave a value for the others on a module, or on a class or function inside one.
    places = [(owner, name) for owner in reader.shared() for name in reader.assigned]
    before = [vars(owner).get(name, places) for owner, name in places]

    def changed() -> list[tuple[Owner, str, object]]:
        return [
            (o, name, old) for (o, name), old in zip(places, before) if vars(o).get(name, places) is not old
        ]

    def check_sharing() -> None:
        for owner, name, _ in changed():
            raise Forbidden(
                f"Your program sets {owner.__name__}.{name}, which all ranks share. Send a message instead."
            )

    try:
        yield check_sharing
    finally:
        for owner, name, old in changed():
            delattr(owner, name) if old is places else setattr(owner, name, old)


class _Reader(Pickler):
    """Copying a program visits everything that it can reach: its helpers, their globals and their modules."""

    def __init__(self, given: Sequence[object]) -> None:
        super().__init__(io.BytesIO())
        self.given = [*given, compute, MPI, MPI.Comm, MPI.Request, MPI.Status, MPI.Op]
        self.imported = self.given.copy()
        self.attributes: set[str] = set()
        self.assigned: set[str] = set()

    def reducer_override(self, obj: object) -> object:
        how = super().reducer_override(obj)
        if isinstance(obj, CodeType):
            self.read(obj)
        elif any(obj is each for each in self.given):
            pass
        elif isinstance(obj, ModuleType):
            self.admit(obj, obj.__name__, (*ALLOWED, "thread"))  # a dataclass brings _thread with it
        elif how is NotImplemented and isinstance(obj, type | FunctionType | BuiltinFunctionType):
            self.admit(obj, obj.__module__ or "builtins", ALLOWED + _CARRIERS)
        return how

    def admit(self, obj: object, module: str, allowed: tuple[str, ...]) -> None:
        if not any(f"{module.lstrip('_')}.".startswith(f"{each}.") for each in allowed):
            raise Forbidden(
                f"Your program uses {module}. Besides your notebook's own code, it may use MPI and compute, "
                f"imported in a cell, and {', '.join(ALLOWED[:-1])}."
            )
        self.imported.append(obj)

    def read(self, code: CodeType) -> None:
        file = code.co_filename
        standard = file.startswith(sysconfig.get_path("stdlib")) and "-packages" not in file
        if standard or (file == "<string>" and code.co_name.startswith("__")):
            return  # a method that dataclass or namedtuple supplied
        for step in dis.get_instructions(code):
            name, why = step.argval, None
            if step.opname == "IMPORT_NAME":
                self.admit(None, name, ALLOWED)
                self.imported += [importlib.import_module(name), sys.modules[name.partition(".")[0]]]
            elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                why = _BUILT_IN.get(name)
            elif step.opcode in dis.hasname and step.opname.endswith(("_ATTR", "_METHOD", "_FROM")):
                private = name.startswith("_") and name not in _HARMLESS
                why = _PRIVATE if private else _ATTRIBUTES.get(name)
                (self.assigned if step.opname == "STORE_ATTR" else self.attributes).add(name)
            if why:
                raise Forbidden(f"Your function {code.co_name} uses `{name}`, which {why}.")

    def shared(self) -> list[Owner]:
        """The imported modules, classes and functions that the program's dotted names could lead to."""
        found, todo = {}, list(self.imported)
        while todo:
            owner = todo.pop()
            if isinstance(owner, Owner) and id(owner) not in found:
                found[id(owner)] = owner
                todo += [vars(owner).get(name) for name in self.attributes]
        return list(found.values())
