"""Writing a whole file or none, even if the disk fills up or the program is stopped."""

import os
import secrets
from pathlib import Path


def write(path: Path, content: bytes, *, overwrite: bool = True, executable: bool = False) -> None:
    """Fill a draft beside `path`, then rename it. Without `overwrite`, a taken name is a FileExistsError."""
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    file = draft.open("xb")
    try:
        with file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if executable:
            mode = draft.stat().st_mode
            draft.chmod(mode | (mode & 0o444) >> 2)  # whoever may read it may run it
        if overwrite:
            draft.replace(path)
        else:
            _create(path, draft)
    finally:
        draft.unlink(missing_ok=True)


def _create(path: Path, draft: Path) -> None:
    try:
        os.link(draft, path)  # unlike a rename, it fails if the name is taken
    except OSError:  # taken, or a file system without links, as on a memory stick
        path.touch(exist_ok=False)
        draft.replace(path)
