"""The checkpoint format: a folder of JSON and safetensors files. Loading one runs no code."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TypeVar

import torch
from pydantic import Field
from torch import Tensor, nn

from catgan.data.text.tokens import Tokenizer
from catgan.data.vocabulary import Vocabulary
from catgan.device import choose_device
from catgan.errors import CatGANError
from catgan.settings import Count, T, parse, settings
from catgan.storage import files
from catgan.storage.adapter import ADAPTER_CONFIG, ADAPTER_WEIGHTS, Adapter, read_adapter
from catgan.storage.judge import Judge

FORMAT, VERSION = "catgan-checkpoint", 4
"""Version 1 lacks the tokeniser's `reversible`, which is then false. From version 3, an adapter's
weights may hold `begins_text`, which an earlier reader would silently ignore. From version 4, an
adapter has peft's two files in place of `WEIGHTS`."""
MANIFEST = "model.json"
WEIGHTS = "weights.safetensors"
DISCRIMINATOR = "discriminator.safetensors"
"""Optional: the discriminator, from the training step at which the weights were saved."""
VOCABULARY = "vocabulary.json"
LOG = "log.jsonl"
EVALUATION = "evaluation.json"
WEIGHT_FILES = (WEIGHTS, ADAPTER_CONFIG, ADAPTER_WEIGHTS)
MODEL_FILES = (*WEIGHT_FILES, DISCRIMINATOR, VOCABULARY, LOG, EVALUATION, MANIFEST)
"""The manifest is last, so that a copy counts as a model only once it is whole."""
JUDGES = "judge-*.safetensors"
PRETRAINED = "pretrained"
"""The preset that trains an adapter on a pretrained language model."""

FileName = Annotated[str, Field(pattern=r"^[^./\\][^/\\]*$")]
Network = TypeVar("Network", bound=nn.Module)


def model_name(method: str, preset: str) -> str:
    """The part of a model's name after the slash, such as `catgan-lm`."""
    return f"{method.removesuffix('-lm')}-lm" if preset == PRETRAINED else method


@settings
class Manifest:
    """What a model is and how it was made."""

    kind: str
    method: FileName
    architecture: str
    corpus: FileName
    corpus_digest: FileName
    categories: list[str]
    max_length: Count
    tokenizer: Tokenizer
    preset: str
    settings: dict[str, Any]
    seed: int
    command: str
    training: dict[str, Any]
    """Facts about the run: `hardware`, `sentences`, `from` (the starting model), `problem` and
    `phases`. A puzzle's model also has `puzzle`, and an adapter has `base`."""
    rehearsed: list[str] = field(default_factory=list)
    """The categories that fine-tuning kept from a model of other text. They come last."""

    @property
    def name(self) -> str:
        return model_name(self.method, self.preset)

    @property
    def learned(self) -> list[str]:
        """The categories of the model's corpus, which the judge and the evaluation cover."""
        return self.categories[: len(self.categories) - len(self.rehearsed)]

    @property
    def solves_puzzle(self) -> bool:
        return "puzzle" in self.training and self.architecture.endswith("autoencoder")

    @property
    def is_adapter(self) -> bool:
        return "base" in self.training

    @property
    def judge_file(self) -> str:
        return f"judge-{self.corpus_digest}.safetensors"

    def save(self, folder: Path) -> None:
        files.write_record(folder / MANIFEST, FORMAT, VERSION, self)


@dataclass(frozen=True)
class Checkpoint:
    """A model's folder. Only the manifest is read until something else is asked for."""

    folder: Path
    manifest: Manifest
    repo: str | None = None
    """The Hub repository that the model was downloaded from, if any."""

    @classmethod
    def open(cls, folder: Path) -> "Checkpoint":
        manifest = files.read_record(folder / MANIFEST, FORMAT, VERSION, Manifest)
        if manifest.preset == "fluent":  # Release 441ba45 stored this method as a preset.
            manifest = replace(manifest, method="fluent", preset="compact")
        return cls(folder, manifest)

    def settings(self, group: str, cls: type[T]) -> T:
        """One group of the settings that the model was trained with."""
        with files.reading(self.folder / MANIFEST):
            return parse(cls, self.manifest.settings[group])

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The words of the training text. A published adapter has no such list, and gets none."""
        if self.manifest.is_adapter and not (self.folder / VOCABULARY).exists():
            return Vocabulary([])
        with files.reading(self.folder / VOCABULARY):
            return Vocabulary(files.read_json(self.folder / VOCABULARY))

    @property
    def judge_path(self) -> Path | None:
        """The judge is in the model's folder, or beside it where a corpus's models share it."""
        folder = self.folder.resolve()
        places = (place / self.manifest.judge_file for place in (folder, folder.parent))
        return next((path for path in places if path.is_file()), None)

    @cached_property
    def judge(self) -> Judge | None:
        path = self.judge_path
        return Judge.load(path) if path else None

    @property
    def weights_path(self) -> Path:
        return weights_path(self.folder)

    def weights(self) -> dict[str, Tensor]:
        return _read_weights(self.weights_path)

    @cached_property
    def weights_digest(self) -> str:
        with files.reading(self.weights_path):
            return hashlib.sha256(self.weights_path.read_bytes()).hexdigest()[:12]

    @property
    def has_discriminator(self) -> bool:
        return (self.folder / DISCRIMINATOR).is_file()

    def log(self) -> list[dict[str, Any]]:
        return read_log(self.folder)

    def copy(self, folder: Path, judge_folder: Path | None = None) -> None:
        """Copy the whole model and its judge, but not the state for resuming its run."""
        folder.mkdir(parents=True, exist_ok=True)
        for name in MODEL_FILES:
            if (self.folder / name).exists():
                shutil.copyfile(self.folder / name, folder / name)
            else:  # A file of that name belongs to the model that is being replaced.
                (folder / name).unlink(missing_ok=True)
        judge = (judge_folder or folder) / self.manifest.judge_file
        if self.judge_path and not judge.exists():
            shutil.copyfile(self.judge_path, judge)


def read_log(folder: Path) -> list[dict[str, Any]]:
    """The training log. A last line that a running or killed job left unfinished is skipped."""
    path = folder / LOG
    if not path.exists():
        return []
    with files.reading(path):
        return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]


def log_lines(entries: Iterable[Mapping[str, Any]]) -> bytes:
    """The entries as the training log holds them."""
    lines = (json.dumps(entry, ensure_ascii=False, separators=(",", ":")) for entry in entries)
    return "".join(f"{line}\n" for line in lines).encode()


def weights_path(folder: Path) -> Path:
    return folder / (ADAPTER_WEIGHTS if (folder / ADAPTER_WEIGHTS).exists() else WEIGHTS)


def _read_weights(path: Path) -> dict[str, Tensor]:
    return read_adapter(path) if path.name == ADAPTER_WEIGHTS else files.read_tensors(path)[0]


def save_weights(folder: Path, network: nn.Module, name: str = WEIGHTS) -> None:
    """Weights are stored in float16, which halves the files and moves no figure we report."""
    weights = {key: tensor.half() for key, tensor in network.state_dict().items()}
    if not all(torch.isfinite(tensor).all() for tensor in weights.values()):
        raise FloatingPointError("a weight is not finite")
    if isinstance(network, Adapter):
        network.write(folder, weights)
        (folder / WEIGHTS).unlink(missing_ok=True)  # A resumed run may have begun in version 3.
    else:
        files.write_tensors(folder / name, weights)


def load_network(
    checkpoint: Checkpoint, build: Callable[[], Network], device: str, name: str = WEIGHTS
) -> Network:
    """Build the network that the settings describe, and load its weights for inference."""
    with files.reading(checkpoint.folder / MANIFEST), torch.random.fork_rng(devices=[]):
        network = build()
    load_weights(checkpoint.folder, network, name)
    return network.requires_grad_(False).eval().to(choose_device(device))


def load_weights(folder: Path, network: nn.Module, name: str = WEIGHTS) -> None:
    weights = _read_weights(weights_path(folder) if name == WEIGHTS else folder / name)
    try:
        network.load_state_dict(weights)
    except RuntimeError:
        raise CatGANError(
            f"The weights in {folder} do not fit the network that its settings describe."
        ) from None
