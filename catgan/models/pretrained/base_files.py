"""A base's files: which of them are needed, whether they are intact, and their download."""

import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

import safetensors

from catgan.errors import CatGANError
from catgan.storage import files

CONFIG, _WEIGHTS, _INDEX = "config.json", "model.safetensors", "model.safetensors.index.json"
_TOKENIZERS = ("tokenizer.json", "tokenizer.model")
_TOKENIZER_SETTINGS = ("tokenizer_config.json", "special_tokens_map.json")
_NEEDED = (CONFIG, _WEIGHTS, _INDEX, "model-*.safetensors", *_TOKENIZERS, *_TOKENIZER_SETTINGS)
USUAL = (CONFIG, _WEIGHTS, "tokenizer.json", *_TOKENIZER_SETTINGS)

Progress = Callable[[int, int], None]
"""Called with the bytes of a file that have arrived, and the file's size."""


def is_needed(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in _NEEDED)


def is_complete(folder: Path) -> bool:
    """Whether the folder has a configuration, a tokenizer and all the weights in safetensors."""
    weights = {_WEIGHTS}
    if (folder / _INDEX).is_file():
        try:
            with files.reading(folder / _INDEX):
                weights = set(files.read_json(folder / _INDEX)["weight_map"].values())
        except CatGANError:
            return False
    return (
        all(name.endswith(".safetensors") for name in weights)
        and all((folder / name).is_file() for name in (CONFIG, *weights))
        and any((folder / name).is_file() for name in _TOKENIZERS)
    )


def damaged(folder: Path) -> list[str]:
    """The names of the needed files that are not intact. It reads every byte of a cached base."""
    needed = (path for path in folder.glob("*") if is_needed(path.name))
    return sorted(path.name for path in needed if not _is_intact(path))


def _is_intact(path: Path) -> bool:
    """The Hub's cache links each file to a blob that is named by its checksum.

    Any other file has no checksum, so it counts as intact if its format can be read.
    """
    checksum = path.readlink().name if path.is_symlink() else ""
    try:
        if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", checksum):
            return files.has_checksum(path, checksum)
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        elif path.suffix == ".safetensors":
            safetensors.safe_open(path, framework="pt")
    except (OSError, ValueError, safetensors.SafetensorError):
        return False
    return True


def download(
    repo: str, revision: str | None, progress: Progress | None, again: Collection[str] = ()
) -> Path:
    """Download what the Hub's cache lacks, and the files named in `again`. Return their folder.

    Files come one at a time in this thread, because Ctrl-C would have to wait for a pool.
    """
    from catgan import hub  # noqa: PLC0415 - slow to import

    api, bar = hub.client(), hub.reporting(progress) if progress else None
    action = f"download the base model {repo}"
    if again:
        action = f"replace the damaged {', '.join(again)} of the base model {repo}"
    with hub.explained(action):
        listing = api.model_info(repo, revision=revision).siblings or []
        names = [file.rfilename for file in listing if is_needed(file.rfilename)]
        # The configuration comes last, so that a folder that has it has everything.
        for name in [*(name for name in names if name != CONFIG), CONFIG]:
            path = api.hf_hub_download(
                repo, name, revision=revision, tqdm_class=bar, force_download=name in again
            )
    folder = Path(path).parent
    _remove_partial_downloads(folder.parents[1] / "blobs")
    return folder


def _remove_partial_downloads(blobs: Path) -> None:
    """A killed process leaves `CHECKSUM.ID.incomplete`, which no later download continues."""
    for partial in blobs.glob("*.incomplete"):
        if (blobs / partial.name.partition(".")[0]).exists():  # Else it may be under way.
            with suppress(OSError):
                partial.unlink()
