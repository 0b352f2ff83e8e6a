"""The store's copy in a private Hub dataset, for machines whose disk does not last.

A file of records is named by its content and never changed. Sending a record twice is harmless, so
whatever fails is simply tried again. Small files are merged as they pile up, and a file that holds
a forgotten rater is replaced by one that does not.
"""

import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from huggingface_hub import (
    CommitOperationAdd,
    CommitOperationDelete,
    DatasetCard,
    HfApi,
    RepoFile,
    get_token,
)
from huggingface_hub.errors import RemoteEntryNotFoundError

from catgan import hub
from catgan.errors import CatGANError
from catgan.study import packs
from catgan.study.store import OF_A_RATER, Record, Store

VARIABLE = "CATGAN_MIRROR"
INTERVAL = 40.0
"""Seconds between commits: 90 an hour, where the Hub allows about 128."""
SMALL_FILES = 50
"""Small files are merged once there are this many."""
_MERGED_AT_ONCE, _DOWNLOADS_AT_ONCE, _BATCH = 500, 32, 20_000
_RETRY_SECONDS, _CLOSING_SECONDS = 5.0, 20.0
_RESTORED = "restored/"
"""Stored among the names of mirrored files, once this disk has held the whole mirror."""
_CARD = "README.md"
_NEW_CARD = (
    "---\nviewer: false\n---\nThe studies and ratings of a CatGAN Explorer. Keep them private.\n"
)
_VIEWER_REFS = "refs/convert/"
"""Where the Hub's dataset viewer keeps its own copies of a dataset."""
logger = logging.getLogger(__name__)


class Status(NamedTuple):
    level: str
    """`fine` or `warning`."""
    text: str


class Mirror:
    """No mirror: ratings are as safe as the disk."""

    @property
    def ready(self) -> bool:
        """Whether the store has the earlier ratings, so that raters can be let in."""
        return True

    def start(self) -> None:
        pass

    def close(self) -> None:
        pass

    def holds(self, study: str, rater: str, until: float) -> bool:
        """Whether the rater's work up to that time is backed up, or never will be."""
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
        self.refused = False
        """Whether the Hub will not take our ratings, as in a copy of someone else's Space."""
        self.retry_after = 0.0
        self._restored = _RESTORED in store.mirrored_files(self.repo)
        self._has_pulled = self._erasure_due = self._viewer_is_off = False
        self._sizes: dict[str, int] = {}
        """The size of each file of records in the last listing."""
        self._unreadable: set[str] = set()
        self._stopping = threading.Event()

    @property
    def ready(self) -> bool:
        return self._restored or self.refused

    def start(self) -> None:
        """Restore, and then keep backing up, in the background."""
        threading.Thread(target=self._run, name="mirror", daemon=True).start()

    def close(self) -> None:
        """Send what is waiting. This takes a thread of its own, as the usual one may be stuck."""
        self._stopping.set()
        last = threading.Thread(target=self._flush, daemon=True)
        last.start()
        last.join(_CLOSING_SECONDS)

    def holds(self, study: str, rater: str, until: float) -> bool:
        return self.refused or self.store.is_mirrored(self.repo, study, rater, until)

    def status(self) -> Status:
        if self.refused:
            return Status(
                "warning",
                "Ratings made here may not last: this server cannot write to its backup.",
            )
        if not self.ready:
            return Status("warning", "Earlier ratings are being restored from the backup.")
        if self.problem:
            return Status(
                "warning",
                "The backup cannot be reached just now. Ratings are saved on this server, and "
                "will be copied when it is back.",
            )
        return Status("fine", "Ratings are backed up to a private dataset within a minute.")

    def _run(self) -> None:
        while not self._stopping.is_set():
            self.sync()
            pause = self.interval if self.ready else min(self.interval, _RETRY_SECONDS)
            self._stopping.wait(max(pause, self.retry_after))

    def _flush(self) -> None:
        try:
            while waiting := self.store.waiting(self.repo, _BATCH):
                self.push(waiting)
        except (CatGANError, OSError) as error:
            logger.error("Some ratings are not in the mirror. %s", error)

    def sync(self) -> None:
        """Pull, push, and tidy up. Pulling comes first, in case a rater has been forgotten."""
        self.retry_after = 0
        error = self._attempt(self._exchange)
        # An outage does not undo a refusal, or codes that were shown would be taken back.
        self.refused = _is_lasting(error) or (self.refused and error is not None)
        if error and str(error) != self.problem:
            logger.warning("The ratings mirror failed, and will be tried again. %s", error)
        self.problem = str(error) if error else None
        if error is None:
            self._tidy()

    def _tidy(self) -> None:
        if error := self._attempt(self.erase if self._erasure_due else self.compact):
            logger.warning("The ratings mirror could not be tidied. %s", error)
            self._erasure_due &= not _is_lasting(error)

    def _attempt(self, step: Callable[[], None]) -> Exception | None:
        """Run a step, and return its error if it fails."""
        try:
            step()
        except Exception as error:  # The thread must outlive whatever the Hub sends back.
            self.retry_after = error.retry_after if isinstance(error, hub.HubError) else 0
            return error
        return None

    def _exchange(self) -> None:
        if not self._has_pulled:
            with hub.explained(f"create the dataset {self.repo}"):
                self._create()
        self.pull()
        self.push(self.store.waiting(self.repo, _BATCH))

    def pull(self) -> None:
        """Add the records of every file that the store has not seen."""
        with hub.explained(f"read the ratings in {self.repo}"):
            # A file that is gone by its turn was merged into one that the next listing shows.
            while True:
                listed = self._list()
                with suppress(RemoteEntryNotFoundError):
                    self._restore(sorted(set(listed) - self.store.mirrored_files(self.repo)))
                    break
                if self._list() == listed:
                    raise hub.HubError(f"The Hub lists files of {self.repo} that it does not have.")
        if not self._restored:
            self.store.add([], self.repo, [_RESTORED])
        self._has_pulled = self._restored = True

    def _list(self) -> dict[str, int]:
        tree = self.api.list_repo_tree(self.repo, recursive=True, repo_type="dataset")
        ours = (f for f in tree if isinstance(f, RepoFile) and f.path.startswith(packs.FOLDER))
        self._sizes = {file.path: file.size for file in ours}
        return self._sizes

    def _restore(self, names: Sequence[str]) -> None:
        """Store the files' records, many files at a time, as each write waits for the disk."""
        files, records = list[str](), list[Record]()
        for name, unpacked in self._read(names):
            files.append(name)
            records += unpacked
            if len(records) >= _BATCH:
                self._erasure_due |= self.store.add(records, self.repo, files)
                files, records = [], []
        if files:
            self._erasure_due |= self.store.add(records, self.repo, files)

    def _read(self, names: Iterable[str]) -> Iterator[tuple[str, list[Record]]]:
        """Yield each file's records. One that is damaged, or from a later release, is skipped."""

        def read(name: str) -> list[Record] | None:
            return packs.unpack(name, hub.download(self.api, self.repo, name))

        names = [name for name in names if name not in self._unreadable]
        with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
            for name, records in zip(names, pool.map(read, names), strict=True):
                if records is None:
                    self._unreadable.add(name)
                else:
                    yield name, records

    def _upload(self, name: str, content: bytes, message: str) -> None:
        self.api.upload_file(
            path_or_fileobj=content,
            path_in_repo=name,
            repo_id=self.repo,
            repo_type="dataset",
            commit_message=message,
        )

    def push(self, records: Sequence[Record]) -> None:
        if not records:
            return
        with hub.explained(f"write to the dataset {self.repo}"):
            self.ensure_private()
            for pack in packs.pack(records):
                self._upload(pack.name, pack.content, f"Add {len(pack.records)} records")
                erased = self.store.add(pack.records, self.repo, [pack.name])
                self._erasure_due |= erased or any(r.kind == "forget" for r in pack.records)

    def publish(self, study: str) -> None:
        """Send a study, its state, and the owner's decisions on raters whom the mirror knows.

        Nothing is sent about people who rated on this computer, except that they are forgotten.
        """
        records = [
            r for kind in ("study", "state", "forget") for r in self.store.records(kind, study)
        ]
        for decision in self.store.records("exclude", study):
            rounds = self.store.records("round", study, decision.rater)
            if any(self.repo in self.store.mirrors(dealt.id) for dealt in rounds):
                records.append(decision)
        self.push(records)

    def compact(self) -> None:
        """Merge the small files of the last listing, so that a restore takes few requests."""
        readable = (name for name in self._sizes if name not in self._unreadable)
        small = [name for name in readable if self._sizes[name] < packs.SMALL]
        if len(small) >= SMALL_FILES:
            with hub.explained(f"merge the files of {self.repo}"):
                self._rewrite(dict(self._read(small[:_MERGED_AT_ONCE])))

    def erase(self) -> None:
        """Take forgotten raters out of every file, and drop the history and the viewer's copies."""
        is_forgotten, api = self._forgotten(), self.api
        with hub.explained(f"erase ratings from {self.repo}"):
            self.ensure_private()
            files = self._read(self._list())
            tainted = [(name, rows) for name, rows in files if any(map(is_forgotten, rows))]
            for start in range(0, len(tainted), _MERGED_AT_ONCE):
                self._rewrite(dict(tainted[start : start + _MERGED_AT_ONCE]))
            # The Hub keeps large files apart from the history. They are listed before the tree is,
            # so that one which arrives meanwhile is not taken for a leftover.
            large = list(api.list_lfs_files(self.repo, repo_type="dataset"))
            api.super_squash_history(self.repo, repo_type="dataset")
            with suppress(RemoteEntryNotFoundError):
                for copy in api.list_repo_refs(self.repo, repo_type="dataset").converts:
                    api.delete_branch(self.repo, branch=copy.ref, repo_type="dataset")
            present = self._list()
            leftovers = [
                file
                for file in large
                if (file.ref or "").startswith(_VIEWER_REFS)
                or (file.filename.startswith(packs.FOLDER) and file.filename not in present)
            ]
            api.permanently_delete_lfs_files(self.repo, leftovers, repo_type="dataset")
        self._erasure_due = False

    def _forgotten(self) -> Callable[[Record], bool]:
        raters = {(record.study, record.rater) for record in self.store.records("forget")}
        return lambda record: record.kind in OF_A_RATER and (record.study, record.rater) in raters

    def _rewrite(self, files: dict[str, list[Record]]) -> None:
        """Replace files by as few as hold their records, in one commit."""
        is_forgotten = self._forgotten()
        kept = {r.id: r for records in files.values() for r in records if not is_forgotten(r)}
        oldest_first = sorted(kept.values(), key=lambda record: (record.at, record.id))
        merged = {pack.name: pack.content for pack in packs.pack(oldest_first)}
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(name, content) for name, content in merged.items()),
            *(CommitOperationDelete(name) for name in files if name not in merged),
        ]
        self.ensure_private()
        message = f"Rewrite {len(files)} files"
        self.api.create_commit(self.repo, operations, repo_type="dataset", commit_message=message)

    def _create(self) -> None:
        if not self.api.repo_exists(self.repo, repo_type="dataset"):
            self.api.create_repo(self.repo, repo_type="dataset", private=True, exist_ok=True)

    def ensure_private(self) -> None:
        """Create the dataset if need be, and refuse a public one. Every upload calls this first."""
        self._create()
        dataset = self.api.dataset_info(self.repo)
        if not dataset.private:
            raise hub.HubError(
                f"The dataset {self.repo} is public, so no ratings are written to it. "
                "Make it private in its settings.",
                403,
            )
        if not self._viewer_is_off:
            self._turn_off_viewer(any(file.rfilename == _CARD for file in dataset.siblings or ()))
            self._viewer_is_off = True

    def _turn_off_viewer(self, has_card: bool) -> None:
        """Turn off the Hub's viewer, whose copy of the ratings would outlive an erasure."""
        text = hub.download(self.api, self.repo, _CARD).decode() if has_card else _NEW_CARD
        card = DatasetCard(text)
        if has_card and card.data.get("viewer") is False:
            return
        card.data["viewer"] = False
        self._upload(_CARD, str(card).encode(), "Turn off the dataset viewer")


def _is_lasting(error: Exception | None) -> bool:
    return isinstance(error, hub.HubError) and error.lasting


def from_environment(store: Store) -> Mirror:
    repo = os.environ.get(VARIABLE)
    if repo and not get_token():
        logger.warning("%s is set, but there is no HF_TOKEN, so nothing is backed up.", VARIABLE)
    return HubMirror(store, repo) if repo and get_token() else Mirror()
