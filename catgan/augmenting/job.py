"""`catgan augment` as a background job of the page."""

import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from catgan import paths
from catgan.errors import CatGANError
from catgan.training.process import THREADS, Job, free_path, safe_name


class AugmentJob(Job):
    def __init__(self, upload: Path, flags: Sequence[str]) -> None:
        """The new rows go to a new file in `augmented`, in the user's data folder."""
        stem, suffix = safe_name(upload)
        self.upload, self.out = upload, free_path(paths.home() / "augmented", f"{stem}-new", ".csv")
        self._scratch = tempfile.TemporaryDirectory()
        copy = Path(self._scratch.name, stem + suffix)
        try:
            shutil.copyfile(upload, copy)
        except OSError as error:
            raise CatGANError(f"Could not write {copy}: {error.strerror}.") from None
        arguments = ["augment", copy, "--out", self.out, THREADS, *flags]
        # In place of a bar, tqdm writes each task's name and counts, separated by tabs.
        super().__init__(arguments, copy.with_name(".log"), TQDM_BAR_FORMAT="{desc}\t{n}\t{total}")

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
