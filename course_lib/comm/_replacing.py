"""Giving a name another value for a while. `unittest.mock.patch` would import asyncio into every run."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def replaced(namespace: dict, name: str, value: object) -> Iterator[None]:
    was_there, before = name in namespace, namespace.get(name)
    namespace[name] = value
    try:
        yield
    finally:
        if was_there:
            namespace[name] = before
        else:
            namespace.pop(name, None)
