"""One commit that makes a Hub repository hold a folder's files."""

from fnmatch import fnmatch
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi


def upload(api: HfApi, folder: Path, repo: str, kind: str, ours: tuple[str, ...]) -> None:
    """Files of the repository that match a pattern in `ours`, and are not in `folder`, go."""
    local = {p.relative_to(folder).as_posix(): p for p in sorted(folder.rglob("*")) if p.is_file()}
    stale = [
        name
        for name in api.list_repo_files(repo, repo_type=kind)
        if name not in local and any(fnmatch(name, pattern) for pattern in ours)
    ]
    operations: list[CommitOperationAdd | CommitOperationDelete] = [
        *(CommitOperationDelete(name) for name in stale),
        *(CommitOperationAdd(name, path) for name, path in local.items()),
    ]
    api.create_commit(repo, operations, repo_type=kind, commit_message="Upload by CatGAN Explorer")
