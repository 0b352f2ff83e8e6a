"""Making a Hub repository hold a folder's files, in commits of a size that the Hub can take."""

import logging
import time
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoFile

from catgan import hub
from catgan.errors import CatGANError, Option
from catgan.storage.files import has_checksum

FILES_A_COMMIT, BYTES_A_COMMIT = 100, 50_000_000
_TRIES, _PAUSE, _LONGEST_PAUSE = 3, 2.0, 300.0
Operation = CommitOperationAdd | CommitOperationDelete
logger = logging.getLogger(__name__)


def files_of(api: HfApi, repo: str, kind: str) -> dict[str, RepoFile]:
    """The repository's files by path, apart from the `.gitattributes` that the Hub adds."""
    listed = api.list_repo_tree(repo, recursive=True, repo_type=kind)
    files = (entry for entry in listed if isinstance(entry, RepoFile))
    return {file.path: file for file in files if file.path != ".gitattributes"}


def is_public(api: HfApi, repo: str, kind: str) -> bool:
    """Whether the repository exists and everyone can read it."""
    return api.repo_exists(repo, repo_type=kind) and not api.repo_info(repo, repo_type=kind).private


def not_ours(repo: str) -> CatGANError:
    """The refusal to upload to a repository in which someone's own files could be lost."""
    return CatGANError(
        f"{repo} holds files that this command did not write, or that have been edited since. "
        "Nothing was uploaded. Choose another name, or upload over them with ",
        Option("force"),
        ".",
    )


def upload(
    api: HfApi, folder: Path, repo: str, kind: str, ours: tuple[str, ...], first: str
) -> None:
    """Upload the folder, and delete the files that it lacks and that match a pattern in `ours`.

    The file named `first` goes in the first commit. Each try sends only what still differs,
    because a commit that seemed to fail may have landed.
    """
    for tries in range(1, _TRIES + 1):
        try:
            with hub.explained(f"upload to {repo}"):
                for batch in _batches(_changes(api, folder, repo, kind, ours, first)):
                    message = "Upload by CatGAN Explorer"
                    api.create_commit(repo, batch, repo_type=kind, commit_message=message)
            return
        except hub.HubError as error:
            is_temporary = error.status in (None, 408, 429) or (error.status or 0) >= 500
            if tries == _TRIES or not is_temporary or error.retry_after > _LONGEST_PAUSE:
                raise
            pause = max(_PAUSE, error.retry_after)
            logger.warning("%s Trying again in %.0f s.", error, pause)
            time.sleep(pause)


def _changes(
    api: HfApi, folder: Path, repo: str, kind: str, ours: tuple[str, ...], first: str
) -> list[Operation]:
    """The top folder's files come after the rest, so a new Space starts only once it is whole."""
    local = {p.relative_to(folder).as_posix(): p for p in sorted(folder.rglob("*")) if p.is_file()}
    remote = files_of(api, repo, kind)
    checksums = {n: file.lfs.sha256 if file.lfs else file.blob_id for n, file in remote.items()}
    changed = [n for n, path in local.items() if not has_checksum(path, checksums.get(n, ""))]
    stale = [n for n in remote if n not in local and any(fnmatch(n, pattern) for pattern in ours)]
    changed.sort(key=lambda name: (name != first, "/" not in name, name == "app.py"))
    return [
        *(CommitOperationAdd(name, local[name]) for name in changed),
        *(CommitOperationDelete(name) for name in stale),
    ]


def _batches(operations: list[Operation]) -> Iterator[list[Operation]]:
    batch, size = list[Operation](), 0
    for operation in operations:
        added = operation.upload_info.size if isinstance(operation, CommitOperationAdd) else 0
        if batch and (len(batch) == FILES_A_COMMIT or size + added > BYTES_A_COMMIT):
            yield batch
            batch, size = [], 0
        batch.append(operation)
        size += added
    if batch:
        yield batch
