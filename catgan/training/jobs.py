"""Training in a process of its own, for the page. A job is a `catgan train` command in a folder."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from catgan import paths
from catgan.errors import CatGANError, one_of
from catgan.storage import files
from catgan.storage.checkpoint import EVALUATION, LOG, MANIFEST, Checkpoint, read_log

FORMAT, VERSION = "catgan-job", 1
EXIT_FORMAT = "catgan-job-exit"
_JOB, _EXIT, _OUTPUT, _TEXT = "job.json", "exit.json", "output.txt", "text"


def command_line(*arguments: object) -> dict[str, Any]:
    """The arguments of `subprocess` that run this very package, even from a checkout."""
    search = os.pathsep.join(filter(None, [str(paths.PACKAGE.parent), os.getenv("PYTHONPATH")]))
    return {
        "args": [sys.executable, "-m", "catgan", *map(str, arguments)],
        "env": os.environ | {"PYTHONPATH": search, "PYTHONUTF8": "1"},
        "stdin": subprocess.DEVNULL,
    }


def page_threads() -> str:
    """The flag that leaves one core to the page."""
    return f"--threads={max(1, (os.cpu_count() or 1) - 1)}"


def printed_record(printed: bytes) -> dict[str, Any]:
    """What a command printed under `--json`. It is empty if the command was cut short."""
    return json.loads(printed) if printed.rstrip().endswith(b"}") else {}


def safe_name(file: Path) -> tuple[str, str]:
    """An upload's name as a plain stem, and the ending that says how to read it."""
    endings = re.fullmatch(r"(.+?)((?:\.\w+)?(?:\.gz)?)", file.name, re.IGNORECASE | re.DOTALL)
    stem, suffix = endings.groups() if endings else ("", "")
    return re.sub(r"[^\w-]+", "-", stem).strip("-")[:40] or "text", suffix.lower()


def inspect(file: Path, flags: Sequence[str]) -> dict[str, Any]:
    """What `catgan inspect --json` prints, or else `error` and perhaps `columns`."""
    done = subprocess.run(**command_line("inspect", file, *flags, "--json"), capture_output=True)
    unexplained = f"The file could not be read (exit code {done.returncode})."
    return printed_record(done.stdout) or {"error": unexplained}


class Jobs:
    """One job runs at a time. Stopping loses at most the half minute since its last save."""

    def __init__(self) -> None:
        self._running: _Process | None = None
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
        return running.job if running and running.is_alive() else None

    def start(self, file: Path, method: str, flags: Sequence[str]) -> str:
        """Keep a copy of the file beside the run, so that it can be resumed after a restart."""
        with self._lock:
            self._check_idle()
            stem, suffix = safe_name(file)
            names = (f"{stem}{f'-{n}' * (n > 1)}/{method}" for n in count(1))
            name = next(name for name in names if not (paths.user_models() / name).exists())
            folder, kept = paths.user_models() / name, f"{_TEXT}/{stem}{suffix}"
            job = {"file": kept, "flags": [f"--method={method}", *flags]}
            try:
                (folder / _TEXT).mkdir(parents=True)
                shutil.copyfile(file, folder / kept)
                files.write_json(folder / _JOB, {"format": FORMAT, "version": VERSION, **job})
            except OSError as error:
                shutil.rmtree(folder, ignore_errors=True)
                raise CatGANError(f"Could not write {folder / kept}: {error.strerror}.") from None
            self.resume(name)
            return name

    def resume(self, name: object) -> None:
        with self._lock:
            self._check_idle()
            name = one_of("run", name, self.names())
            folder = self.folder(name)
            job = files.read_json(folder / _JOB)
            files.check_format(folder / _JOB, job, FORMAT, VERSION)
            words = ("train", folder / job["file"], "--out", folder, page_threads(), *job["flags"])
            self._running = _Process(name, folder, command_line(*words, "--json"))
            self._running.start()

    def stop(self) -> None:
        with self._lock:
            if self._running:
                self._running.stop()

    def remove(self, name: object) -> None:
        """Delete a run, with its model and its copy of the text."""
        with self._lock:
            folder = self.folder(name)
            if self.running == one_of("run", name, self.names()):
                raise CatGANError(f"{self.running} is still training. Stop it first.")
            shutil.rmtree(folder)
            if not any(folder.parent.iterdir()):
                folder.parent.rmdir()

    def _check_idle(self) -> None:
        if self.running:
            raise CatGANError(f"{self.running} is still training. Stop it, or let it finish.")

    def status(self, name: str) -> tuple[str, str]:
        """`running`, `finished`, `failed` or `stopped`, and its progress, warnings or error."""
        folder, latest = self.folder(name), self._running
        own = latest if latest and latest.job == name else None
        if own and own.is_alive():
            last = next((entry for entry in reversed(read_log(folder)) if "step" in entry), None)
            doing = f"{last['phase']} step {last['step']:,}" if last else "getting ready"
            return "running", f"{doing}, {time.monotonic() - own.began:.0f} s so far"
        if ended := (own and own.ended) or _ending(folder):
            return "failed" if ended["code"] else "finished", ended["message"]
        # No exit was recorded: the run is from an earlier release, or it outlived the page.
        if problems := [entry for entry in read_log(folder) if entry["event"] == "problem"]:
            return "failed", problems[-1]["message"]
        return "finished" if _is_evaluated(folder) else "stopped", ""


class _Process(threading.Thread):
    """Waits for a command, and records how it ended."""

    def __init__(self, job: str, folder: Path, command: dict[str, Any]) -> None:
        super().__init__(daemon=True)
        self.job, self.folder, self.began, self.stopped = job, folder, time.monotonic(), False
        self.ended: dict[str, Any] | None = None
        if (ended := _ending(folder)) and ended["code"]:
            (folder / _EXIT).unlink()
        with (folder / _OUTPUT).open("wb") as output:
            self.child = subprocess.Popen(**command, stdout=subprocess.PIPE, stderr=output)

    def stop(self) -> None:
        self.stopped = True
        self.child.terminate()
        self.join()

    def run(self) -> None:
        printed, code = self.child.communicate()[0], self.child.returncode
        if code and self.stopped:
            return
        record = printed_record(printed)
        unexplained = f"It ended with exit code {code}. See {self.folder / _OUTPUT}."
        message = record.get("error", unexplained) if code else " ".join(record.get("warnings", []))
        ended = {"code": code, "message": message, "log_bytes": _log_bytes(self.folder)}
        self.ended = ended
        with suppress(OSError):  # A full disk may be the very reason.
            files.write_json(self.folder / _EXIT, {"format": EXIT_FORMAT, "version": 1, **ended})


def _log_bytes(folder: Path) -> int:
    return (folder / LOG).stat().st_size if (folder / LOG).exists() else 0


def _ending(folder: Path) -> dict[str, Any] | None:
    """How the run last ended, unless it has trained on since."""
    if not (folder / _EXIT).exists():
        return None
    ended = files.read_json(folder / _EXIT)
    files.check_format(folder / _EXIT, ended, EXIT_FORMAT, 1)
    return ended if ended["log_bytes"] == _log_bytes(folder) else None


def _is_evaluated(folder: Path) -> bool:
    if not ((folder / MANIFEST).exists() and (folder / EVALUATION).exists()):
        return False
    checkpoint = Checkpoint.open(folder)
    measured = {found["weights"] for found in files.read_json(folder / EVALUATION)["evaluations"]}
    phases = checkpoint.manifest.training["phases"].values()
    return checkpoint.weights_digest in measured and all(phase["ended"] for phase in phases)
