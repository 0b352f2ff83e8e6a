"""Downloading a model that `catgan push` put on the Hub."""

from dataclasses import replace
from pathlib import Path

from catgan.errors import CatGANError
from catgan.storage.checkpoint import JUDGES, MANIFEST, MODEL_FILES, Checkpoint


def download(address: str | Path) -> Checkpoint:
    """The model at `hf://USER/REPO`. Only the files of the checkpoint format are fetched."""
    from catgan import hub  # noqa: PLC0415 - slow to import, and seldom needed

    repo = hub.repo_of(address) or hub.check_repo(str(address))
    with hub.explained(f"download the model {repo}"):
        snapshot = hub.client().snapshot_download(repo, allow_patterns=[*MODEL_FILES, JUDGES])
    folder = Path(str(snapshot))
    if not (folder / MANIFEST).is_file():
        raise CatGANError(f"{repo} is not a CatGAN Explorer model: it has no {MANIFEST}.")
    return replace(Checkpoint.open(folder), repo=repo)
