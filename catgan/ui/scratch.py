"""The Your text tab's temporary files: each browser tab's upload, and each run's model as a zip."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from catgan.errors import CatGANError
from catgan.storage.checkpoint import Checkpoint


class Scratch:
    """Each file is deleted when it is replaced, and at the latest when the page ends."""

    def __init__(self, cache: str) -> None:
        """`cache` is Gradio's folder, from which it serves a file without copying it."""
        self._cache, self._lock = Path(cache).resolve(), threading.RLock()
        self._uploads: dict[tuple[str | None, str], Path] = {}
        """By the session, and by the field that the file was put in."""
        weakref.finalize(self, _delete, self._uploads.values())

    def uploaded(self, upload: Any) -> Path:
        """The file that the value of a `gr.File` stands for, which is Gradio's own copy."""
        file = Path(upload["path"]).resolve()
        if not (file.is_relative_to(self._cache) and file.is_file()):
            raise CatGANError("That upload is gone. Upload the file again.")
        return file

    def replace(self, session: str | None, upload: Any, field: str = "data") -> None:
        """Note a session's upload, and delete its previous one unless another session has that."""
        with self._lock:
            before = set(self._uploads.values())
            if upload:
                self._uploads[session, field] = self.uploaded(upload)
            else:
                self._uploads.pop((session, field), None)
            _delete(before - set(self._uploads.values()))

    def forget(self, session: str | None) -> None:
        """Delete the uploads of a session that has ended."""
        with self._lock:
            for field in [field for owner, field in self._uploads if owner == session]:
                self.replace(session, None, field)

    @cached_property
    def _zips(self) -> tempfile.TemporaryDirectory[str]:
        self._cache.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(dir=self._cache)

    def _zip(self, name: str) -> Path:
        return Path(self._zips.name, f"{name.replace('/', '-')}.zip")

    def archive(self, name: str, folder: Path) -> str:
        """The path of a zip of the run's model, which is made again only if the run changed."""
        with self._lock:
            path = self._zip(name)
            if not path.exists() or path.stat().st_mtime <= folder.stat().st_mtime:
                with tempfile.TemporaryDirectory() as copy:
                    Checkpoint.open(folder).copy(Path(copy))
                    shutil.make_archive(str(path.with_suffix("")), "zip", copy)
            return str(path)

    def discard_archive(self, name: str) -> None:
        self._zip(name).unlink(missing_ok=True)


def _delete(uploads: Iterable[Path]) -> None:
    for upload in uploads:
        with suppress(OSError):
            upload.unlink()
            upload.parent.rmdir()
