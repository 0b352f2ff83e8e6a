"""Finding, fetching and loading a base: JSON and safetensors only, so none of its code runs."""

import atexit
import hashlib
import importlib
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer

from catgan.errors import CatGANError
from catgan.models.pretrained import base_files
from catgan.models.pretrained.base_files import CONFIG, Progress
from catgan.models.pretrained.output_layer import check_logits
from catgan.settings import parse, settings
from catgan.storage import files
from catgan.storage.adapter import ADAPTER_CONFIG
from catgan.storage.checkpoint import MANIFEST, Checkpoint

SMALL = "HuggingFaceTB/SmolLM2-135M"
T5 = "google/flan-t5-base"
READER = "sentence-transformers/all-MiniLM-L6-v2"
MEDIUM = "HuggingFaceTB/SmolLM2-360M"
INSTRUCTED = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_PINNED = {
    SMALL: "93efa2f097d58c2a74874c7e644dbc9b0cee75a2",
    MEDIUM: "f8027fd0eaeea54caa13c31d31b9fdc459c38b49",
    INSTRUCTED: "31b70e2e869a7173562077fd711b654946d38674",
    T5: "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    READER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
MEGABYTES = {SMALL: 270, MEDIUM: 720, INSTRUCTED: 3400, T5: 990, READER: 90}
_UNSAFE_SETTINGS = {"transformers_weights", "attn_implementation", "quantization_config"}
"""Settings by which a model could have transformers read a pickle, or fetch kernels to run."""
_SAFELY = {"trust_remote_code": False, "local_files_only": True}

LOADING = threading.RLock()
"""Held while a base is being loaded or prepared.

One thread loads at a time, because transformers patches its own classes meanwhile. The process
also waits for the lock before it exits, since ending a thread inside torch would abort it.
"""
atexit.register(LOADING.acquire)


class Kind(NamedTuple):
    """A kind of base model."""

    loader: str
    """The class of transformers that loads it."""
    name: str
    fits: Callable[[Any], bool]
    """Whether a configuration is of this kind."""


CAUSAL = Kind("AutoModelForCausalLM", "causal language model", lambda c: not c.is_encoder_decoder)
SEQ2SEQ = Kind("AutoModelForSeq2SeqLM", "T5 model", lambda c: c.model_type in ("t5", "mt5"))
ENCODER = Kind("AutoModel", "text encoder", lambda c: not c.is_encoder_decoder)


@settings
class Base:
    """Which pretrained model an adapter, a teacher or a reader is built on."""

    name: str
    """A repository on the Hub, or a folder's absolute path."""
    revision: str | None = None
    fingerprint: str | None = None
    """A hash of the weights and the tokenizer that an adapter was trained on."""

    @classmethod
    def named(cls, text: str) -> "Base":
        """`USER/NAME`, `USER/NAME@REVISION` or a folder."""
        folder = Path(text).expanduser()
        if folder.is_dir() or folder.is_absolute() or text.startswith("."):
            return cls(name=str(folder.resolve()))
        name, _, revision = text.removeprefix("hf://").partition("@")
        return cls(name=name, revision=revision or _PINNED.get(name))

    @property
    def on_hub(self) -> bool:
        return not Path(self.name).is_absolute()

    def folder(self) -> Path | None:
        """The folder on this machine that has all its files, found without the network."""
        folder = self._local_folder() or self._cached_folder()
        return folder if folder and base_files.is_complete(folder) else None

    def ensure_present(self, progress: Progress | None = None) -> Path:
        """Return the base's folder, and download the base first if this machine lacks it."""
        if folder := self.folder():
            return folder
        folder = self._local_folder() or base_files.download(self.name, self.revision, progress)
        if not base_files.is_complete(folder):
            raise CatGANError(
                f"The base model {self.name} needs a {CONFIG}, a tokenizer and weights in "
                f"safetensors, and {folder} lacks one of them. Pickled weights are never loaded."
            )
        return folder

    def fetch(self, progress: Progress | None = None) -> Path:
        """`ensure_present`, and check every file. Download damaged ones of the cache again."""
        cached = None if self._local_folder() else self._cached_folder()
        if cached and (damaged := base_files.damaged(cached)):
            base_files.download(self.name, self.revision, progress, again=damaged)
        folder = self.ensure_present(progress)
        if damaged := base_files.damaged(folder):
            raise CatGANError(
                f"The base model {self.name} has a damaged {', '.join(damaged)} in {folder}. "
                "Replace it with a good copy."
            )
        return folder

    def file_names(self) -> list[str]:
        """The files that loading reads: those on this machine, or else the usual ones."""
        folder = self.folder()
        names = [path.name for path in folder.iterdir()] if folder else base_files.USUAL
        return sorted(filter(base_files.is_needed, names))

    def _local_folder(self) -> Path | None:
        """The folder that the user gave for the base, as its name or within `CATGAN_BASES`."""
        if bases := os.getenv("CATGAN_BASES"):
            folder = Path(bases).expanduser() / Path(self.name).name
            if folder.is_dir():
                return folder
        return None if self.on_hub else Path(self.name)

    def _cached_folder(self) -> Path | None:
        from huggingface_hub import try_to_load_from_cache  # noqa: PLC0415 - slow to import

        try:
            config = try_to_load_from_cache(self.name, CONFIG, revision=self.revision)
        except ValueError:
            return None
        return Path(config).parent if isinstance(config, str) else None

    def check(self, loaded: "Base") -> None:
        """Refuse a loaded base that is not the one that this records."""
        if self.fingerprint not in (None, loaded.fingerprint):
            raise CatGANError(
                f"The base model in {self.folder()} does not fit this adapter, which was trained "
                f"on {self}: their weights or tokenizers differ."
            )

    def __str__(self) -> str:
        return f"{self.name}@{self.revision[:7]}" if self.revision else self.name


def base_of(checkpoint: Checkpoint) -> Base | None:
    """The base that a model was trained on, or None if the model is no adapter."""
    recorded = checkpoint.manifest.training.get("base")
    with files.reading(checkpoint.folder / MANIFEST):
        return parse(Base, recorded) if recorded else None


def required_base(checkpoint: Checkpoint) -> Base:
    """`base_of`, for a model that must be an adapter."""
    if base := base_of(checkpoint):
        return base
    raise CatGANError(f"{checkpoint.folder} holds no adapter.")


def load_tokenizer(folder: Path) -> Tokenizer:
    """A base's tokenizer, which neither pads nor cuts a text, and reads a typed "</s>" as text."""
    transformers: Any = importlib.import_module("transformers")  # It takes seconds.
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_SAFELY).backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True
    return tokenizer


def load(base: Base, kind: Kind = CAUSAL, float32: bool = False) -> tuple[Any, Tokenizer, Base]:
    """The frozen model, its tokenizer, and exactly which base they are.

    The model is in bfloat16 if it was stored so, unless `float32`. Otherwise it is in float32.
    """
    folder = base.ensure_present()
    with files.reading(folder / CONFIG):
        config = dict(files.read_json(folder / CONFIG))
    unsafe = sorted(_UNSAFE_SETTINGS & set(config))
    if unsafe or (folder / ADAPTER_CONFIG).exists():
        raise CatGANError(
            f"{base.name} is not a plain model: it has {', '.join(unsafe) or 'an adapter'}."
        )
    with LOADING:
        model, tokenizer = _from_pretrained(folder, base.name, kind)
        if kind is CAUSAL:
            check_logits(model, base.name)
        if not float32 and (config.get("dtype") or config.get("torch_dtype")) == "bfloat16":
            for parameter in model.parameters():  # Buffers stay: rotary angles need float32.
                parameter.data = parameter.data.bfloat16()
            model.config.dtype = torch.bfloat16
        fingerprint = _fingerprint(model, tokenizer)
    revision = folder.name if folder.parent.name == "snapshots" and base.on_hub else base.revision
    model.name_or_path, model.revision = base.name, revision  # For an adapter's configuration.
    return model, tokenizer, Base(name=base.name, revision=revision, fingerprint=fingerprint)


def _from_pretrained(folder: Path, name: str, kind: Kind) -> tuple[Any, Tokenizer]:
    """Always in float32: transformers sets the default type of every thread while it loads."""
    transformers: Any = importlib.import_module("transformers")  # It takes seconds.
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()  # What matters in its report is checked below.
    try:
        model, report = getattr(transformers, kind.loader).from_pretrained(
            folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **_SAFELY
        )
        tokenizer = load_tokenizer(folder)
    except Exception as error:  # A foreign folder fails in any number of ways.
        reason = str(error).split("\n")[0]
        if "custom code" in reason:
            reason = "It needs code of its own, which is never run."
        elif damaged := base_files.damaged(folder):
            reason = f"Its {', '.join(damaged)} is damaged. Run: catgan fetch"
        raise CatGANError(f"Could not load {name} as a {kind.name}. {reason}") from None
    if report["missing_keys"] or not kind.fits(model.config):
        raise CatGANError(f"{name} is not a whole {kind.name}.")
    return model.requires_grad_(False).eval(), tokenizer


def blocks(model: Any) -> torch.nn.ModuleList:
    """A Transformer's blocks, whatever its architecture calls them."""
    lists = (module for module in model.modules() if isinstance(module, torch.nn.ModuleList))
    return next(stack for stack in lists if len(stack) == model.config.num_hidden_layers)


def _fingerprint(model: torch.nn.Module, tokenizer: Tokenizer) -> str:
    """A hash of the vocabulary and of each tensor's first numbers, the same in any precision."""
    digest = hashlib.sha256(repr(sorted(tokenizer.get_vocab().items())).encode())
    for _, tensor in sorted(model.named_parameters()):
        digest.update(tensor.flatten()[:256].bfloat16().float().numpy().tobytes())
    return digest.hexdigest()[:12]
