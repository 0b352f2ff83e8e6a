"""`catgan augment` in a process of its own, for the page. It outlives a reload."""

import re
import shutil
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from catgan import paths
from catgan.errors import CatGANError
from catgan.training.jobs import command_line, page_threads, printed_record, safe_name

_PROGRESS = re.compile(rb"Writing:[^\r\n]* (\d+)/(\d+) ")


class AugmentJob:
    def __init__(self, file: Path, flags: Sequence[str]) -> None:
        """The new rows go to the folder `augmented` in the user's data folder."""
        (stem, suffix), folder = safe_name(file), paths.home() / "augmented"
        names = (folder / f"{stem}-new{f'-{n}' * (n > 1)}.csv" for n in count(1))
        self.out = next(name for name in names if not name.exists())
        self.record: dict[str, Any] | None = None
        """Once it has ended: what `--json` printed, or an `error`."""
        self._scratch = tempfile.TemporaryDirectory()
        copy, self._log = Path(self._scratch.name, stem + suffix), Path(self._scratch.name, ".log")
        try:
            shutil.copyfile(file, copy)
        except OSError as error:
            raise CatGANError(f"Could not write {copy}: {error.strerror}.") from None
        words = ("augment", copy, "--out", self.out, page_threads(), *flags, "--json")
        with self._log.open("wb") as log:
            self._child = subprocess.Popen(
                **command_line(*words), stdout=subprocess.PIPE, stderr=log
            )
        self._stopped, self._waiter = False, threading.Thread(target=self._wait, daemon=True)
        self._waiter.start()
        weakref.finalize(self, self._child.terminate)

    def _wait(self) -> None:
        printed, code = self._child.communicate()[0], self._child.returncode
        why = "It was stopped." if self._stopped else f"It ended with exit code {code}."
        self.record = printed_record(printed) or {"error": why}
        self._scratch.cleanup()

    def progress(self) -> tuple[int, int]:
        """The sentences that it has kept, and how many it wants. Zeros while it gets ready."""
        try:
            done, total = [(0, 0), *_PROGRESS.findall(self._log.read_bytes())][-1]
        except FileNotFoundError:
            return 0, 0
        return int(done), int(total)

    def stop(self) -> None:
        self._stopped = True
        self._child.terminate()
        self._waiter.join()
