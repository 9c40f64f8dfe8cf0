"""Copy course files into a student's folder, again and again, without ever overwriting their work.

A manifest in the folder holds the hash of each file as the course last wrote it. A file that still has
that hash is ours to upgrade. Any other file is the student's, and a new version goes beside it.
"""

import hashlib
import itertools
import json
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from course_lib._plumbing import atomic

MANIFEST = ".course-files.json"
_VERSION = 1


@dataclass(frozen=True)
class Copied:
    """What `copy_files` did. Names are relative to the folder."""

    added: list[str]
    upgraded: list[str]
    beside: dict[str, str]  # a file that the student changed -> where its new version went

    def summary(self) -> list[str]:
        """Lines to show the student; none if nothing happened."""
        counts = (("Copied", self.added), ("Upgraded", self.upgraded))
        lines = [f"{verb} {len(names)} file{'s' * (len(names) > 1)}." for verb, names in counts if names]
        return lines + [f"Kept your {name}; the new version is {new}." for name, new in self.beside.items()]


def copy_files(files: Mapping[str, bytes], folder: Path, keep: Collection[str] = ()) -> Copied:
    """Put `files`, a mapping from relative path to content, in `folder`. Nothing is ever deleted.

    A name in `keep` is never upgraded in place, even if it is unchanged. A script is made executable.
    """
    for name in files:
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
            raise ValueError(f"{name} would lie outside {folder}; give a path relative to it.")
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; name a folder for the course.")
    folder.mkdir(parents=True, exist_ok=True)
    before = _read_manifest(folder / MANIFEST)
    hashes, copied = dict(before), Copied([], [], {})
    try:
        for name, content in sorted(files.items()):
            path, new = folder / name, _hash(content)
            if not os.path.lexists(path):
                _write(path, content)
                copied.added.append(name)
            elif new not in (before.get(name), present := _hash_of(path)):
                if name in before and present == before[name] and name not in keep:
                    _write(path, content)
                    copied.upgraded.append(name)
                else:
                    copied.beside[name] = _write_beside(path, content).relative_to(folder).as_posix()
            hashes[name] = new
    finally:
        if hashes != before:
            _write(folder / MANIFEST, json.dumps({"version": _VERSION, "files": hashes}, indent=1).encode())
    return copied


def unchanged(folder: Path) -> list[str]:
    """The files inside `folder` that are still as the course wrote them."""
    hashes = _read_manifest(folder / MANIFEST)
    inside = (name for name in hashes if (folder / name).resolve().is_relative_to(folder.resolve()))
    return [name for name in inside if _hash_of(folder / name) == hashes[name]]


def _read_manifest(path: Path) -> dict[str, str]:
    """The recorded hashes. Without a readable manifest every file counts as the student's."""
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["version"] <= _VERSION:
            return dict(manifest["files"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}
    raise ValueError(
        f"{path.parent} was written by a newer course; upgrade the course or use another folder."
    )


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _hash_of(path: Path) -> str | None:
    """A link or a folder has no hash: the course never writes one, so it is the student's."""
    return _hash(path.read_bytes()) if path.is_file() and not path.is_symlink() else None


def _write_beside(path: Path, content: bytes) -> Path:
    """Write name.new.ipynb, or name.new2.ipynb if that holds something else, and so on."""
    tags = itertools.chain(["new"], (f"new{number}" for number in itertools.count(2)))
    paths = (path.with_name(f"{path.stem}.{tag}{path.suffix}") for tag in tags)
    free = next(each for each in paths if not os.path.lexists(each) or _hash_of(each) == _hash(content))
    _write(free, content)
    return free


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.write(path, content, executable=content.startswith(b"#!"))
