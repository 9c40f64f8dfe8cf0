"""Put the site in its folder. A manifest lists the site's own files, and no other is changed."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from course_lib._plumbing import atomic

MANIFEST = ".course-site.json"
_VERSION = 1


def own_files(folder: Path) -> set[str]:
    """The files of the last build. A folder with no manifest must be empty, or a new git repository."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; name a new folder for the site.")
    if not (folder / MANIFEST).exists():
        if folder.exists() and any(path.name != ".git" for path in folder.iterdir()):
            raise ValueError(
                f"{folder} holds other files; name a new folder, or one that `course site` built."
            )
        return set()
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        names = manifest["files"]
        if manifest["version"] == _VERSION and isinstance(names, list) and not _outside(names, folder):
            return set(names)
    except (ValueError, KeyError, TypeError):
        pass
    raise ValueError(f"{folder / MANIFEST} is damaged or from a newer course; build into a new folder.")


def publish(files: Mapping[str, bytes], folder: Path) -> None:
    """Write `files`, a mapping from relative path to content, and delete what is left of the last build."""
    before = own_files(folder)
    taken = [name for name in sorted(files.keys() - before) if os.path.lexists(folder / name)]
    if taken := taken or _outside(files, folder):
        raise ValueError(f"{folder / taken[0]} is not the site's own file; move it away and build again.")
    folder.mkdir(parents=True, exist_ok=True)
    _record(before | files.keys(), folder)  # first, so that an interrupted build can be run again
    for name, content in files.items():
        path = folder / name
        if not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            atomic.write(path, content)
    for name in before - files.keys():
        (folder / name).unlink(missing_ok=True)
    _record(files, folder)


def _outside(names: Iterable[str], folder: Path) -> list[str]:
    """The names that lead out of `folder`, by `..` or through a link."""
    return [name for name in names if not (folder / name).parent.resolve().is_relative_to(folder.resolve())]


def _record(names: Iterable[str], folder: Path) -> None:
    manifest = {"version": _VERSION, "files": sorted(names)}
    atomic.write(folder / MANIFEST, json.dumps(manifest, indent=1).encode())
