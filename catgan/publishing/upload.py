"""Making a Hub repository hold a folder's files, in commits of a size that the Hub can take."""

import hashlib
import logging
import time
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoFile

from catgan import hub

FILES_A_COMMIT, BYTES_A_COMMIT = 100, 50_000_000
_TRIES, _PAUSE, _LONGEST_PAUSE = 3, 2.0, 300.0
Operation = CommitOperationAdd | CommitOperationDelete
logger = logging.getLogger(__name__)


def upload(api: HfApi, folder: Path, repo: str, kind: str, ours: tuple[str, ...]) -> None:
    """Files of the repository that match a pattern in `ours`, and are not in `folder`, go.

    Each try sends only what still differs, because a commit that seemed to fail may have landed.
    """
    for tries in range(1, _TRIES + 1):
        try:
            with hub.explained(f"upload to {repo}"):
                for batch in _batches(_changes(api, folder, repo, kind, ours)):
                    message = "Upload by CatGAN Explorer"
                    api.create_commit(repo, batch, repo_type=kind, commit_message=message)
            return
        except hub.HubError as error:
            passing = error.status in (None, 408, 429) or (error.status or 0) >= 500
            if tries == _TRIES or not passing or error.retry_after > _LONGEST_PAUSE:
                raise
            pause = max(_PAUSE, error.retry_after)
            logger.warning("%s Trying again in %.0f s.", error, pause)
            time.sleep(pause)


def _changes(
    api: HfApi, folder: Path, repo: str, kind: str, ours: tuple[str, ...]
) -> list[Operation]:
    """The top folder's files come after the rest, so a new Space starts only once it is whole."""
    local = {p.relative_to(folder).as_posix(): p for p in sorted(folder.rglob("*")) if p.is_file()}
    listed = api.list_repo_tree(repo, recursive=True, repo_type=kind)
    remote = {file.path: file for file in listed if isinstance(file, RepoFile)}
    changed = [n for n, path in local.items() if n not in remote or _differs(path, remote[n])]
    stale = [n for n in remote if n not in local and any(fnmatch(n, pattern) for pattern in ours)]
    changed.sort(key=lambda name: ("/" not in name, name == "app.py"))
    return [
        *(CommitOperationAdd(name, local[name]) for name in changed),
        *(CommitOperationDelete(name) for name in stale),
    ]


def _differs(path: Path, remote: RepoFile) -> bool:
    content = path.read_bytes()
    if remote.lfs:
        return hashlib.sha256(content).hexdigest() != remote.lfs.sha256
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest() != remote.blob_id


def _batches(operations: list[Operation]) -> Iterator[list[Operation]]:
    batch, size = list[Operation](), 0
    for operation in operations:
        more = operation.upload_info.size if isinstance(operation, CommitOperationAdd) else 0
        if batch and (len(batch) == FILES_A_COMMIT or size + more > BYTES_A_COMMIT):
            yield batch
            batch, size = [], 0
        batch.append(operation)
        size += more
    if batch:
        yield batch
