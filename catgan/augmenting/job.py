"""`catgan augment` as a background job of the page."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from catgan import paths
from catgan.errors import CatGANError
from catgan.training.process import THREADS, Job, free_path, safe_name


class AugmentJob(Job):
    def __init__(
        self, upload: Path, flags: Sequence[str], files: Mapping[str, Path] | None = None
    ) -> None:
        """The new rows and their details go to new files in `augmented`, in the data folder.

        `files` has the uploads for the options `candidates` and `test`.
        """
        self.upload, self.files = upload, files or {}
        folder = paths.home() / "augmented"
        self.out = free_path(folder, f"{safe_name(upload)[0]}-new", ".csv")
        self.details = free_path(folder, f"{self.out.stem}-details", ".csv")
        self._scratch = tempfile.TemporaryDirectory()
        arguments = ["augment", self._copy(upload, "data"), "--out", self.out, THREADS, *flags]
        arguments += ["--details", self.details]
        for option, file in self.files.items():
            arguments += [f"--{option}", self._copy(file, option)]
        log = Path(self._scratch.name, "log")
        # In place of a bar, tqdm writes each task's name and counts, separated by tabs.
        super().__init__(arguments, log, TQDM_BAR_FORMAT="{desc}\t{n}\t{total}")

    def _copy(self, upload: Path, role: str) -> Path:
        """Copy an upload for the command to read, since it is deleted when its page is left."""
        copy = Path(self._scratch.name, role, "".join(safe_name(upload)))
        try:
            copy.parent.mkdir()
            return shutil.copyfile(upload, copy)
        except OSError as error:
            raise CatGANError(f"Could not write {copy}: {error.strerror}.") from None

    def run(self) -> None:
        super().run()
        self._scratch.cleanup()

    def progress(self) -> tuple[int, int]:
        """The sentences that it has kept, and how many it wants. Zeros while it gets ready."""
        with suppress(FileNotFoundError):
            for line in reversed(self.output.read_bytes().splitlines()):
                match line.split(b"\t"):
                    case [b"Writing", kept, wanted] if wanted.isdigit():
                        return int(kept), int(wanted)
        return 0, 0
