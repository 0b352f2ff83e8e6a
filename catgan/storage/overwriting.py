"""Writing a command's result to a path that the user chose, without replacing their own work.

A CSV file cannot say who wrote it. So each result leaves a receipt in the data folder: an empty
file named by a hash of the result's subject and its bytes. A file may be replaced only if it has
a receipt for the same subject, which also protects a result that the user has edited since.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from catgan import paths
from catgan.errors import CatGANError, Option
from catgan.storage.files import write_atomically


@dataclass(frozen=True)
class OutputFile:
    """A file that a command is going to write."""

    path: Path
    subject: str
    """The command and what it works on, such as `study export ID`."""
    force: bool = False
    """Whether to replace the file whatever it holds."""

    def check(self) -> None:
        """Raise unless the file can be written without loss. Call this before the work starts."""
        if self.path.is_dir():
            raise CatGANError(f"{self.path} is a folder. Give the name of a file.")
        if not self.path.exists():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            probe = self.path.resolve()
            probe.touch()
            probe.unlink()
        elif self.path.stat().st_size and not (self.force or self._receipt().exists()):
            raise CatGANError(
                f"{self.path} already exists, and is not an unchanged earlier result of this "
                "command on the same input. Choose another name, or replace it with ",
                Option("force"),
                ".",
            )

    def write(self, content: bytes) -> None:
        """Replace the file in one step. It is checked again, as it may have changed meanwhile."""
        self.check()
        write_atomically(self.path, content)
        # With a read-only data folder there is no receipt, and the next run asks for `force`.
        with suppress(OSError):
            receipt = self._receipt()
            receipt.parent.mkdir(parents=True, exist_ok=True)
            receipt.touch()

    def _receipt(self) -> Path:
        with self.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(self.subject.encode(errors="surrogateescape"))
        return paths.home() / "receipts" / digest.hexdigest()
