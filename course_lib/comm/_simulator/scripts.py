"""What each rank of a script owns: `__main__`, `sys.argv`, and the modules that lie beside the script."""

import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from course_lib.comm._simulator.state import Rank


class Script:
    """Swaps these as ranks take turns. It is also an import hook, which only notes the names to swap."""

    def __init__(self, path: Path, argv: Sequence[str]) -> None:
        self.path, self.folder, self.argv = path, path.resolve().parent, [str(path), *argv]
        self.names = {"__main__", *filter(self._is_beside, list(sys.modules))}
        self.held: dict[Rank | None, tuple[dict[str, ModuleType], list[str]]] = {}
        self.owner: Rank | None = None  # None is the caller

    def _is_beside(self, name: str) -> bool:
        """Whether this module, which the caller has imported, comes from the script's folder."""
        top = name.partition(".")[0]
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""
        return top != "course_lib" and file.startswith(
            (f"{self.folder / top}.", f"{self.folder / top}{os.sep}")
        )

    def _will_be_beside(self, name: str) -> bool:
        """Whether this module, which a rank is about to import, comes from the script's folder."""
        if package := name.rpartition(".")[0]:
            return package in self.names
        if (found := PathFinder.find_spec(name, [str(self.folder)])) is None:
            return False
        # A folder without __init__.py gives way to an installed package of the same name.
        return bool(found.origin) or not getattr(PathFinder.find_spec(name), "origin", None)

    def find_spec(self, name: str, *_: object) -> None:
        if self._will_be_beside(name):
            self.names.add(name)

    def enter(self, rank: Rank | None) -> None:
        self.held[self.owner] = {n: sys.modules.pop(n) for n in self.names if n in sys.modules}, sys.argv
        if rank not in self.held:
            main = ModuleType("__main__")
            main.__file__ = str(self.path)
            self.held[rank] = {"__main__": main}, list(self.argv)
        modules, sys.argv = self.held[rank]
        sys.modules.update(modules)
        self.owner = rank

    @contextmanager
    def running(self) -> Iterator[None]:
        """Afterwards no rank's module is left, so that the next run reads an edited file afresh."""
        before, sys.path = sys.path, [str(self.folder), *sys.path]
        importlib.invalidate_caches()
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            self.enter(None)
            sys.meta_path.remove(self)
            sys.path = before


def is_own(name: str) -> bool:
    """Whether each rank has its own copy of this module."""
    return name == "__main__" or any(
        isinstance(hook, Script) and name in hook.names for hook in sys.meta_path
    )
