"""The page's training runs. Each is a folder with a `catgan train` command and its text."""

import shutil
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from catgan import paths
from catgan.errors import CatGANError, Message, one_of
from catgan.storage import files
from catgan.storage.checkpoint import EVALUATION, LOG, MANIFEST, Checkpoint, read_log
from catgan.training.process import THREADS, Job, free_path, safe_name

FORMAT, VERSION = "catgan-job", 1
EXIT_FORMAT, EXIT_VERSION = "catgan-job-exit", 2
_JOB, _EXIT, _OUTPUT = "job.json", "exit.json", "output.txt"


class Jobs:
    """One run trains at a time. Stopping loses at most the half minute since its last save."""

    def __init__(self) -> None:
        self._latest: _TrainingJob | None = None
        self._lock = threading.RLock()

    def names(self) -> list[str]:
        """The runs in the user's model folder, newest first."""
        stored = paths.user_models().glob(f"*/*/{_JOB}")
        return [_name(path.parent) for path in sorted(stored, key=lambda p: -p.stat().st_mtime)]

    def folder(self, name: object) -> Path:
        return paths.user_models() / one_of("run", name, self.names())

    @property
    def running(self) -> str | None:
        job = self._latest
        return _name(job.folder) if job and job.is_alive() else None

    def start(self, file: Path, method: str, flags: Sequence[str]) -> str:
        """Train in a new folder, and return the run's name. A copy of the file lets it resume."""
        stem, suffix = safe_name(file)
        if (paths.CHECKPOINTS / stem.lower()).exists():  # It is the name of a shipped corpus.
            stem = f"my-{stem}"
        with self._lock:
            self._check_idle()
            folder = free_path(paths.user_models(), stem, f"/{method}")
            copy = f"text/{stem}{suffix}"
            job = {"file": copy, "flags": [f"--method={method}", *flags]}
            try:
                (folder / copy).parent.mkdir(parents=True)
                shutil.copyfile(file, folder / copy)
                files.write_json(folder / _JOB, {"format": FORMAT, "version": VERSION, **job})
            except OSError as error:
                shutil.rmtree(folder, ignore_errors=True)
                raise CatGANError(f"Could not write {folder / copy}: {error.strerror}.") from None
            self._latest = _TrainingJob(folder)
        return _name(folder)

    def resume(self, name: object) -> None:
        with self._lock:
            self._check_idle()
            self._latest = _TrainingJob(self.folder(name))

    def stop(self) -> None:
        with self._lock:
            if self._latest:
                self._latest.stop()

    def remove(self, name: object) -> None:
        """Delete a run's folder, with its model and its copy of the text."""
        with self._lock:
            folder = self.folder(name)
            if self.running == _name(folder):
                raise CatGANError(f"{self.running} is still training. Stop it first.")
            shutil.rmtree(folder)
            if not any(folder.parent.iterdir()):
                folder.parent.rmdir()

    def _check_idle(self) -> None:
        if self.running:
            raise CatGANError(f"{self.running} is still training. Stop it, or let it finish.")

    def status(self, name: str) -> tuple[str, Message]:
        """`running`, `finished`, `failed` or `stopped`, and its progress, warnings or error."""
        folder, latest = self.folder(name), self._latest
        job = latest if latest and latest.folder == folder else None
        if job and job.is_alive():
            last = next((entry for entry in reversed(read_log(folder)) if "step" in entry), None)
            doing = f"{last['phase']} step {last['step']:,}" if last else "getting ready"
            return "running", Message(f"{doing}, {time.monotonic() - job.began:.0f} s so far")
        if ending := (job and job.ending) or _stored_ending(folder):
            return "failed" if ending["code"] else "finished", Message.from_json(ending["message"])
        # No exit was recorded: the run is from an earlier release, or it outlived the page.
        if problems := [entry for entry in read_log(folder) if entry["event"] == "problem"]:
            return "failed", Message(problems[-1]["message"])
        return "finished" if _is_evaluated(folder) else "stopped", Message()


class _TrainingJob(Job):
    """Runs the command that a folder holds, and stores there how it ended."""

    ending: dict[str, Any] | None = None

    def __init__(self, folder: Path) -> None:
        self.folder, self.crash_advice = folder, f" See {folder / _OUTPUT}."
        job = files.read_json(folder / _JOB)
        files.check_format(folder / _JOB, job, FORMAT, VERSION)
        if (ending := _stored_ending(folder)) and ending["code"]:
            (folder / _EXIT).unlink()
        arguments = ["train", folder / job["file"], "--out", folder, THREADS, *job["flags"]]
        super().__init__(arguments, folder / _OUTPUT)

    def run(self) -> None:
        super().run()
        record, code = self.record or {}, self.process.returncode
        if code and self.stopped:
            return
        warnings = [part for parts in record.get("warning_parts", []) for part in (" ", *parts)]
        message = record["error_parts"] if code else warnings[1:]
        self.ending = {"code": code, "message": message, "log_bytes": _log_bytes(self.folder)}
        header = {"format": EXIT_FORMAT, "version": EXIT_VERSION}
        with suppress(OSError):  # A full disk may be why it ended.
            files.write_json(self.folder / _EXIT, header | self.ending)


def _name(folder: Path) -> str:
    return f"{folder.parent.name}/{folder.name}"


def _log_bytes(folder: Path) -> int:
    return (folder / LOG).stat().st_size if (folder / LOG).exists() else 0


def _stored_ending(folder: Path) -> dict[str, Any] | None:
    """How the run last ended, unless it has trained on since."""
    if not (folder / _EXIT).exists():
        return None
    ending = files.read_json(folder / _EXIT)
    files.check_format(folder / _EXIT, ending, EXIT_FORMAT, EXIT_VERSION)
    if ending["version"] == 1:  # Its message is plain text, and not a list of parts.
        ending["message"] = [ending["message"]]
    return ending if ending["log_bytes"] == _log_bytes(folder) else None


def _is_evaluated(folder: Path) -> bool:
    if not ((folder / MANIFEST).exists() and (folder / EVALUATION).exists()):
        return False
    checkpoint = Checkpoint.open(folder)
    measured = {result["weights"] for result in files.read_json(folder / EVALUATION)["evaluations"]}
    phases = checkpoint.manifest.training["phases"].values()
    return checkpoint.weights_digest in measured and all(phase["ended"] for phase in phases)
