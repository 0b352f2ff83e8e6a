"""Finding models on disk or on the Hub, and copying one among the shipped ones."""

import filecmp
import logging
from dataclasses import replace
from pathlib import Path

from catgan import paths
from catgan.errors import CatGANError, Option
from catgan.storage.checkpoint import JUDGES, MANIFEST, MODEL_FILES, Checkpoint
from catgan.storage.index import ModelIndex

logger = logging.getLogger(__name__)


def corpus_of(name: str) -> str:
    return name.split("/", maxsplit=1)[0]


def method_of(name: str) -> str:
    return name.rpartition("/")[2]


def scan(root: Path, pattern: str = "*/*") -> dict[str, Checkpoint]:
    """The models in the folders that match `pattern`, by their paths under `root`."""
    checkpoints = {}
    for path in sorted(root.glob(f"{pattern}/{MANIFEST}")):
        try:
            checkpoint = Checkpoint.open(path.parent)
            checkpoints[path.parent.relative_to(root).as_posix()] = checkpoint
        except CatGANError as error:
            logger.warning("Skipping a model: %s", error)
    return checkpoints


def find(model: str | Path) -> Checkpoint:
    """Open a checkpoint folder, `hf://user/repo`, or a name that `catgan list` prints."""
    if str(model).startswith("hf:"):
        return _download(model)
    folder = Path(model).expanduser()
    if (folder / MANIFEST).is_file():
        return Checkpoint.open(folder)
    index, typed = ModelIndex(scan(paths.CHECKPOINTS), ()), folder.as_posix()
    index.checkpoints, _ = index.scanned(users_models())
    name = index.resolve(typed)
    if name not in index.checkpoints:
        raise CatGANError(
            f"{str(model)!r} is neither a known model nor a folder with a {MANIFEST}. "
            f"The known models are: {', '.join(index.checkpoints)}."
        )
    if name.lower() != typed.strip().lower():
        raise CatGANError(f"There is no model {typed}. Did you mean {name}?")
    return index.checkpoints[name]


def _download(address: str | Path) -> Checkpoint:
    """The model at `hf://USER/REPO`. Only the files of the checkpoint format are fetched."""
    from catgan import hub  # noqa: PLC0415 - slow to import, and seldom needed

    repo = hub.repo_of(address) or hub.check_repo(str(address))
    with hub.explained(f"download the model {repo}"):
        snapshot = hub.client().snapshot_download(repo, allow_patterns=[*MODEL_FILES, JUDGES])
    folder = Path(str(snapshot))
    if not (folder / MANIFEST).is_file():
        raise CatGANError(f"{repo} is not a CatGAN Explorer model: it has no {MANIFEST}.")
    return replace(Checkpoint.open(folder), repo=repo)


def ship(checkpoint: Checkpoint, root: Path, force: bool = False) -> Path:
    """Copy a model, without its resume state, to `root/CORPUS/METHOD`. Its judge goes beside it.

    Unless `force`, this loses no file, and does not mix models of two texts under one corpus.
    """
    manifest = checkpoint.manifest
    target = root / manifest.corpus / manifest.name
    if target.resolve() == checkpoint.folder.resolve():
        raise CatGANError(f"The model is already in {target}.")
    if not force:
        for name in MODEL_FILES:
            old, new = target / name, checkpoint.folder / name
            if old.exists() and not (new.exists() and filecmp.cmp(old, new, shallow=False)):
                advice = "Ship to another folder, or replace the model with "
                raise CatGANError(f"{target} holds another {name}. {advice}", Option("force"), ".")
        neighbours = scan(target.parent, "*").values()
        if any(other.manifest.corpus_digest != manifest.corpus_digest for other in neighbours):
            raise CatGANError(
                f"The models in {target.parent} were trained on other text of the same name. "
                "Ship to another folder, or put this one beside them with ",
                Option("force"),
                ".",
            )
    checkpoint.copy(target, target.parent)
    return target


def users_models() -> list[Checkpoint]:
    """The models in the user's data folder."""
    root = paths.user_models()
    return [*scan(root, "*").values(), *scan(root).values()]
