"""The store's copy in a private Hub dataset, for machines whose disk does not last.

Each commit adds one file of records, named by its content and never changed. Sending a record
twice is harmless, so whatever fails is simply tried again.
"""

import hashlib
import json
import logging
import os
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import HfApi, get_token

from catgan import hub
from catgan.errors import CatGANError
from catgan.models.store import files
from catgan.study.store import Record, Store

FORMAT, VERSION = "catgan-ratings", 1
VARIABLE = "CATGAN_MIRROR"
INTERVAL = 40.0
"""Seconds between commits: 90 an hour, where the Hub allows about 128."""
_PULL_INTERVAL = 600.0
_BATCH = 20_000
logger = logging.getLogger(__name__)


class Status(NamedTuple):
    level: str
    """`fine` or `warning`."""
    text: str


class Mirror:
    """No mirror: ratings are as safe as the disk."""

    def start(self, patience: float = 5.0) -> None:
        pass

    def close(self, patience: float = 20.0) -> None:
        pass

    def holds(self, study: str, rater: str) -> bool:
        return True

    def status(self) -> Status:
        if os.environ.get("SPACE_ID"):
            return Status(
                "warning",
                "Ratings made here will not last: this Space has no backup, and its disk is wiped "
                "at every restart.",
            )
        return Status("fine", "Ratings are stored on the computer that serves this page.")


class HubMirror(Mirror):
    def __init__(
        self, store: Store, repo: str, api: HfApi | None = None, interval: float = INTERVAL
    ) -> None:
        self.store, self.repo, self.interval = store, hub.check_repo(repo), interval
        self.api = api or hub.client()
        self.problem: str | None = None
        self.pulled_at: float | None = None
        self._stopping, self._tried = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="mirror", daemon=True)

    def start(self, patience: float = 5.0) -> None:
        """Restore in the background, and wait a little for it."""
        self._thread.start()
        self._tried.wait(patience)

    def close(self, patience: float = 20.0) -> None:
        """Send what is waiting. This takes a thread of its own, as the usual one may be stuck."""
        self._stopping.set()
        last = threading.Thread(target=self._flush, daemon=True)
        last.start()
        last.join(patience)

    def holds(self, study: str, rater: str) -> bool:
        return self.store.is_mirrored(self.repo, study, rater)

    def status(self) -> Status:
        if self.problem:
            return Status(
                "warning",
                "The backup cannot be reached just now. Ratings are saved on this server, and "
                "will be copied when it is back.",
            )
        if self.pulled_at is None:
            return Status("warning", "Earlier ratings are being restored from the backup.")
        return Status("fine", "Ratings are backed up to a private dataset within a minute.")

    def _run(self) -> None:
        while not self._stopping.is_set():
            self.sync()
            self._tried.set()
            self._stopping.wait(self.interval)

    def _flush(self) -> None:
        try:
            while waiting := self.store.waiting(self.repo, _BATCH):
                self.push(waiting)
        except (CatGANError, OSError) as error:
            logger.error("Some ratings are not in the mirror. %s", error)

    def sync(self) -> None:
        """Pull if that is due, and make at most one commit. Neither's failure stops the other."""
        problems = []
        for step in (self._pull_if_due, lambda: self.push(self.store.waiting(self.repo, _BATCH))):
            try:
                step()
            except Exception as error:  # This thread must outlive whatever the Hub sends back.
                problems.append(str(error))
        if problems and problems[0] != self.problem:
            logger.warning("The ratings mirror failed, and will be tried again. %s", problems[0])
        self.problem = problems[0] if problems else None

    def _pull_if_due(self) -> None:
        if self.pulled_at is None or time.monotonic() - self.pulled_at > _PULL_INTERVAL:
            self.pull()

    def pull(self) -> None:
        """Add the records of every file that the store has not seen."""
        with hub.explained(f"read the ratings in {self.repo}"):
            names = set(self.api.list_repo_files(self.repo, repo_type="dataset"))
            names -= self.store.mirrored_files(self.repo)
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(self._restore, sorted(n for n in names if n.startswith("records/"))))
        self.pulled_at = time.monotonic()

    def _restore(self, name: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = self.api.hf_hub_download(self.repo, name, repo_type="dataset", local_dir=folder)
            try:
                content = files.read_json(Path(path))
                files.check_format(Path(name), content, FORMAT, VERSION)
                with files.reading(Path(name)):
                    records = [Record(**values) for values in content["records"]]
            except CatGANError as error:
                logger.warning("Skipping %s in the mirror: %s", name, error)
                return
        self.store.add(records, self.repo, name)

    def push(self, records: Sequence[Record]) -> None:
        if not records:
            return
        values = {"format": FORMAT, "version": VERSION, "records": [r._asdict() for r in records]}
        content, day = json.dumps(values).encode(), datetime.fromtimestamp(records[-1].at, UTC)
        name = f"records/{day:%Y-%m-%d}/{hashlib.sha256(content).hexdigest()[:20]}.json"
        with hub.explained(f"write to the dataset {self.repo}"):
            self.ensure_private()
            self.api.upload_file(
                path_or_fileobj=content,
                path_in_repo=name,
                repo_id=self.repo,
                repo_type="dataset",
                commit_message=f"Add {len(records)} records",
            )
        self.store.add(records, self.repo, name)

    def publish(self, study: str) -> None:
        """Send a study and its state, and none of the ratings that were made here."""
        self.push([*self.store.records("study", study), *self.store.records("state", study)])

    def ensure_private(self) -> None:
        if not self.api.repo_exists(self.repo, repo_type="dataset"):
            self.api.create_repo(self.repo, repo_type="dataset", private=True, exist_ok=True)
        if not self.api.dataset_info(self.repo).private:
            raise CatGANError(
                f"The dataset {self.repo} is public, so no ratings are written to it. "
                "Make it private in its settings."
            )


def from_environment(store: Store) -> Mirror:
    repo = os.environ.get(VARIABLE)
    if repo and not get_token():
        logger.warning("%s is set, but there is no HF_TOKEN, so nothing is backed up.", VARIABLE)
    return HubMirror(store, repo) if repo and get_token() else Mirror()
