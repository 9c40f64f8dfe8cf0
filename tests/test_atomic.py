import errno
import os

import pytest

from course_lib._plumbing import atomic


def fail(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    atomic.write(tmp_path / "marks", b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        atomic.write(tmp_path / "marks", b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"marks": b"old"}


@pytest.mark.parametrize("links", [True, False])
def test_a_taken_name_is_replaced_only_with_overwrite(tmp_path, monkeypatch, links):
    if not links:
        monkeypatch.setattr(os, "link", fail)
    path = tmp_path / "marks"
    atomic.write(path, b"first", overwrite=False)
    with pytest.raises(FileExistsError):
        atomic.write(path, b"second", overwrite=False)
    assert path.read_bytes() == b"first"
    atomic.write(path, b"third")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"third"]
