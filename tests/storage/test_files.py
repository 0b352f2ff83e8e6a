"""A file that another process has open, which Windows neither replaces nor always lets be read."""

import errno
from pathlib import Path

import pytest

from catgan.storage import files


@pytest.fixture
def busy(monkeypatch):
    """`busy(method, times)` makes that method of every path fail so many times, as on Windows."""
    monkeypatch.setattr(files, "_WAITS", 3)
    monkeypatch.setattr(files, "_WAIT_SECONDS", 0)

    def fail(method, times):
        original, failures = getattr(Path, method), [errno.EACCES] * times

        def refusing(*arguments):
            if failures:
                raise PermissionError(failures.pop(), "Access is denied")
            return original(*arguments)

        monkeypatch.setattr(Path, method, refusing)

    return fail


def test_writing_and_reading_wait_for_a_busy_file(tmp_path, busy):
    busy("replace", 3)
    busy("read_bytes", 3)
    files.write_json(tmp_path / "a.json", [1])
    assert files.read_json(tmp_path / "a.json") == [1]


def test_a_file_that_stays_busy_is_named_and_kept(tmp_path, busy):
    files.write_json(tmp_path / "a.json", [1])
    busy("replace", 4)
    with pytest.raises(PermissionError, match=r"Access is denied.*a\.json'"):
        files.write_json(tmp_path / "a.json", [2])
    assert [files.read_json(path) for path in tmp_path.iterdir()] == [[1]]
