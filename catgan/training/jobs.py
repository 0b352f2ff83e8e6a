"""Training in a process of its own, for the page. A job is a `catgan train` command in a folder."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from catgan import paths
from catgan.errors import CatGANError, one_of
from catgan.models.store import files

FORMAT, VERSION = "catgan-job", 1
_JOB, _OUTPUT, _TEXT = "job.json", "output.txt", "text"


def _catgan(*arguments: object) -> dict[str, Any]:
    """The arguments of `subprocess` that run this very package, even from a checkout."""
    search = os.pathsep.join(filter(None, [str(paths.PACKAGE.parent), os.getenv("PYTHONPATH")]))
    return {
        "args": [sys.executable, "-m", "catgan", *map(str, arguments)],
        "env": os.environ | {"PYTHONPATH": search, "PYTHONUTF8": "1"},
        "stdin": subprocess.DEVNULL,
    }


def inspect(file: Path, flags: Sequence[str]) -> dict[str, Any]:
    """What `catgan inspect --json` prints, or else `error` and perhaps `columns`."""
    done = subprocess.run(**_catgan("inspect", file, *flags, "--json"), capture_output=True)
    if done.stdout.strip():
        return json.loads(done.stdout)
    lines = done.stderr.decode().splitlines() or ["The file could not be read."]
    return {"error": lines[-1].removeprefix("Error: ")}


class Jobs:
    """One job runs at a time. Stopping loses at most the half minute since its last save."""

    def __init__(self) -> None:
        self._running: tuple[str, subprocess.Popen[bytes]] | None = None
        self._lock = threading.RLock()

    def names(self) -> list[str]:
        """Newest first."""
        root = paths.user_models()
        found = sorted(root.glob(f"*/*/{_JOB}"), key=lambda path: -path.stat().st_mtime)
        return [path.parent.relative_to(root).as_posix() for path in found]

    def folder(self, name: object) -> Path:
        return paths.user_models() / one_of("run", name, self.names())

    @property
    def running(self) -> str | None:
        running = self._running
        return running[0] if running and running[1].poll() is None else None

    def start(self, file: Path, method: str, flags: Sequence[str]) -> str:
        """Keep a copy of the file beside the run, so that it can be resumed after a restart."""
        with self._lock:
            self._check_idle()
            stem = re.sub(r"[^\w-]+", "-", file.stem).strip("-")[:40] or "text"
            names = (f"{stem}{f'-{n}' * (n > 1)}/{method}" for n in count(1))
            name = next(name for name in names if not (paths.user_models() / name).exists())
            folder, kept = paths.user_models() / name, f"{_TEXT}/{stem}{file.suffix.lower()}"
            (folder / _TEXT).mkdir(parents=True)
            shutil.copyfile(file, folder / kept)
            job = {"file": kept, "flags": [f"--method={method}", *flags]}
            files.write_json(folder / _JOB, {"format": FORMAT, "version": VERSION, **job})
            self.resume(name)
            return name

    def resume(self, name: object) -> None:
        with self._lock:
            self._check_idle()
            name = one_of("run", name, self.names())
            folder = self.folder(name)
            job = files.read_json(folder / _JOB)
            files.check_format(folder / _JOB, job, FORMAT, VERSION)
            threads = f"--threads={max(1, (os.cpu_count() or 1) - 1)}"  # One core is the page's.
            command = _catgan(
                "train", folder / job["file"], "--out", folder, threads, *job["flags"]
            )
            with (folder / _OUTPUT).open("wb") as output:
                self._running = name, subprocess.Popen(**command, stdout=output, stderr=output)

    def stop(self) -> None:
        with self._lock:
            if self._running:
                self._running[1].terminate()
                self._running[1].wait()

    def _check_idle(self) -> None:
        if self.running:
            raise CatGANError(f"{self.running} is still training. Stop it, or let it finish.")

    def status(self, name: str) -> tuple[str, str]:
        """`running`, `finished`, `failed` or `stopped`, and the progress line or the error."""
        running, path = self.running == name, self.folder(name) / _OUTPUT
        lines = path.read_text("utf-8", "replace").splitlines() if path.exists() else []
        if running:
            bars = [line for line in lines if re.match(r"[\w-]+: +\d+%\|", line)]
            return "running", re.sub(r"\|.*\|", ",", bars[-1]) if bars else "reading the text"
        if lines and lines[-1].startswith("Open it in the page"):
            return "finished", ""
        if lines and re.match(r"[\w.]*Error\b", lines[-1]):
            return "failed", lines[-1].removeprefix("Error: ")
        return "stopped", ""
