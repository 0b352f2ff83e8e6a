"""The page's one kind of background work: a `catgan` command in a process of its own."""

import json
import os
import re
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from catgan import paths
from catgan.data.reading import Reading

THREADS = f"--threads={max(1, (os.cpu_count() or 1) - 1)}"
"""Leaves one core to the page."""


def command_line(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "catgan", *map(str, arguments), "--json"]


class Job(threading.Thread):
    """Starts a command and waits for it. The command ends with the page at the latest."""

    record: dict[str, Any] | None = None
    """Once the command has ended: what it printed, or else `error` and `error_parts`."""
    crash_advice = ""
    stopped = False

    def __init__(self, arguments: Sequence[object], output: Path, **variables: str) -> None:
        """The command's standard error goes to `output`. `variables` join its environment."""
        super().__init__(daemon=True)
        self.output, self.began = output, time.monotonic()
        # The command must import this very package, even if that is only a checkout.
        search = filter(None, [str(paths.PACKAGE.parent), os.getenv("PYTHONPATH")])
        variables |= {"PYTHONPATH": os.pathsep.join(search), "PYTHONUTF8": "1"}
        with output.open("wb") as stderr:
            self.process = subprocess.Popen(
                command_line(*arguments),
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=stderr,
            )
        weakref.finalize(self, self.process.terminate)
        self.start()

    def run(self) -> None:
        printed, code = self.process.communicate()[0], self.process.returncode
        record = json.loads(printed) if printed.rstrip().endswith(b"}") else {}
        if code and "error" not in record:
            crash = f"It ended with exit code {code}.{self.crash_advice}"
            reason = "It was stopped." if self.stopped else crash
            record = {"error": reason, "error_parts": [reason]}
        self.record = record

    def stop(self) -> None:
        self.stopped = True
        self.process.terminate()
        self.join()


@lru_cache(16)
def inspect(upload: Path, reading: Reading) -> dict[str, Any]:
    """The record of `catgan inspect`. It can be cached: an upload's path has its content's hash."""
    job = Job(["inspect", upload, *reading.flags()], Path(os.devnull))
    job.join()
    return job.record or {}


def safe_name(file: Path) -> tuple[str, str]:
    """An upload's name as a plain stem, and the ending that says how to read it."""
    endings = re.fullmatch(r"(.+?)((?:\.\w+)?(?:\.gz)?)", file.name, re.IGNORECASE | re.DOTALL)
    stem, suffix = endings.groups() if endings else ("", "")
    return re.sub(r"[^\w-]+", "-", stem).strip("-")[:40] or "text", suffix.lower()


def free_path(folder: Path, stem: str, ending: str) -> Path:
    """The first of `STEM`, `STEM-2` and so on that, with `ending`, does not exist in `folder`."""
    path, number = folder / f"{stem}{ending}", 1
    while os.path.lexists(path):
        number += 1
        path = folder / f"{stem}-{number}{ending}"
    return path
