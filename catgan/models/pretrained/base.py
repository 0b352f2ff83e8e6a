"""Finding, fetching and loading a base: JSON and safetensors only, so none of its code runs."""

import hashlib
import importlib
import os
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer

from catgan.errors import CatGANError
from catgan.settings import parse, settings
from catgan.storage import files
from catgan.storage.checkpoint import MANIFEST, Checkpoint

DEFAULT = "HuggingFaceTB/SmolLM2-135M"
REWRITER = "google/flan-t5-base"
READER = "sentence-transformers/all-MiniLM-L6-v2"
MEDIUM = "HuggingFaceTB/SmolLM2-360M"
INSTRUCTED = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_PINNED = {
    DEFAULT: "93efa2f097d58c2a74874c7e644dbc9b0cee75a2",
    MEDIUM: "f8027fd0eaeea54caa13c31d31b9fdc459c38b49",
    INSTRUCTED: "31b70e2e869a7173562077fd711b654946d38674",
    REWRITER: "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    READER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
MEGABYTES = {DEFAULT: 270, MEDIUM: 720, INSTRUCTED: 3400, REWRITER: 990, READER: 90}
_CONFIG, _WEIGHTS, _INDEX = "config.json", "model.safetensors", "model.safetensors.index.json"
_TOKENIZERS = ("tokenizer.json", "tokenizer.model")
_FILES = [
    *(_WEIGHTS, _INDEX, "model-*.safetensors"),
    *(*_TOKENIZERS, "tokenizer_config.json", "special_tokens_map.json"),
]
_USUAL = [_CONFIG, _WEIGHTS, "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"]
_NEVER = {"transformers_weights", "attn_implementation", "quantization_config"}
"""Settings by which a model could have transformers read a pickle, or fetch kernels to run."""


class Kind(NamedTuple):
    """Of base: what transformers loads it with, and what it must be."""

    loader: str
    name: str
    fits: Callable[[Any], bool]
    """Given its configuration."""


CAUSAL = Kind(
    "AutoModelForCausalLM", "causal language model", lambda c: getattr(c, "is_decoder", True)
)
SEQ2SEQ = Kind("AutoModelForSeq2SeqLM", "T5 model", lambda c: c.model_type in ("t5", "mt5"))
ENCODER = Kind("AutoModel", "text encoder", lambda c: not c.is_encoder_decoder)
Progress = Callable[[int, int], None]
"""Told the bytes so far of a file, and its size."""


@settings
class Base:
    name: str
    """A repository on the Hub, or a folder's absolute path."""
    revision: str | None = None
    fingerprint: str | None = None
    """Of the weights and the tokenizer that an adapter was trained on."""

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
        """Where all of it is on this machine, found without the network."""
        if own := self._own_folder():
            return own if _is_whole(own) else None
        from huggingface_hub import try_to_load_from_cache  # noqa: PLC0415 - slow to import

        try:
            config = try_to_load_from_cache(self.name, _CONFIG, revision=self.revision)
        except ValueError:
            return None
        folder = Path(config).parent if isinstance(config, str) else None
        return folder if folder and _is_whole(folder) else None

    def fetch(self, progress: Progress | None = None) -> Path:
        """`folder`, after a download with a progress bar if need be."""
        if found := self.folder():
            return found
        if not (folder := self._own_folder()):
            from catgan import hub  # noqa: PLC0415 - slow to import

            with hub.explained(f"download the base model {self.name}"):
                folder = self._download(hub.client(), progress and hub.reporting(progress))
        if not _is_whole(folder):
            raise CatGANError(
                f"The base model {self.name} needs a {_CONFIG}, a tokenizer and weights in "
                f"safetensors, and {folder} lacks one of them. Pickled weights are never loaded."
            )
        return folder

    def file_names(self) -> list[str]:
        """Those that loading reads: as they are on this machine, or else as is usual."""
        folder = self.folder()
        names = [path.name for path in folder.iterdir()] if folder else _USUAL
        return sorted(name for name in names if name == _CONFIG or _is_needed(name))

    def _download(self, api: Any, bar: type | None) -> Path:
        """A file at a time in this thread, as Ctrl-C would have to wait for a pool of others."""
        listed = api.model_info(self.name, revision=self.revision).siblings or []
        for name in filter(_is_needed, (one.rfilename for one in listed)):
            api.hf_hub_download(self.name, name, revision=self.revision, tqdm_class=bar)
        # It comes last, so that a folder that has it has everything.
        return Path(api.hf_hub_download(self.name, _CONFIG, revision=self.revision)).parent

    def _own_folder(self) -> Path | None:
        """`CATGAN_BASES` holds folders named like the bases that they stand in for."""
        if bases := os.getenv("CATGAN_BASES"):
            folder = Path(bases).expanduser() / Path(self.name).name
            if folder.is_dir():
                return folder
        return None if self.on_hub else Path(self.name)

    def check(self, found: "Base") -> None:
        if self.fingerprint not in (None, found.fingerprint):
            raise CatGANError(
                f"The base model in {self.folder()} does not fit this adapter, which was trained "
                f"on {self}: their weights or tokenizers differ."
            )

    def __str__(self) -> str:
        return f"{self.name}@{self.revision[:7]}" if self.revision else self.name


def base_of(checkpoint: Checkpoint) -> Base | None:
    """None unless the model is an adapter."""
    recorded = checkpoint.manifest.training.get("base")
    with files.reading(checkpoint.folder / MANIFEST):
        return parse(Base, recorded) if recorded else None


def _is_needed(name: str) -> bool:
    return any(fnmatch(name, kind) for kind in _FILES)


def _is_whole(folder: Path) -> bool:
    weights = {_WEIGHTS}
    if (folder / _INDEX).is_file():
        with files.reading(folder / _INDEX):
            weights = set(files.read_json(folder / _INDEX)["weight_map"].values())
    return (
        all(name.endswith(".safetensors") for name in weights)
        and all((folder / name).is_file() for name in (_CONFIG, *weights))
        and any((folder / name).is_file() for name in _TOKENIZERS)
    )


def load(base: Base, kind: Kind = CAUSAL) -> tuple[Any, Tokenizer, Base]:
    """The frozen model in its stored precision, its tokenizer, and exactly which base they are."""
    folder = base.fetch()
    with files.reading(folder / _CONFIG):
        asked = _NEVER & set(files.read_json(folder / _CONFIG))
    if asked or (folder / "adapter_config.json").exists():
        raise CatGANError(
            f"{base.name} is not a plain model: it has {', '.join(sorted(asked)) or 'an adapter'}."
        )
    transformers: Any = importlib.import_module("transformers")  # It takes seconds.
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()  # What matters in its report is checked below.
    safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    try:
        model, report = getattr(transformers, kind.loader).from_pretrained(
            folder, use_safetensors=True, dtype="auto", output_loading_info=True, **safely
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **safely).backend_tokenizer
    except Exception as error:  # A foreign folder fails in any number of ways.
        said = str(error).split("\n")[0]
        reason = "It needs code of its own, which is never run." if "custom code" in said else said
        raise CatGANError(f"Could not load {base.name} as a {kind.name}. {reason}") from None
    if report["missing_keys"] or not kind.fits(model.config):
        raise CatGANError(f"{base.name} is not a whole {kind.name}.")
    model.requires_grad_(False).eval()
    revision = folder.name if folder.parent.name == "snapshots" and base.on_hub else base.revision
    found = Base(name=base.name, revision=revision, fingerprint=_fingerprint(model, tokenizer))
    return model, tokenizer, found


def blocks(model: Any) -> torch.nn.ModuleList:
    """A Transformer's blocks, whatever its architecture calls them."""
    lists = (module for module in model.modules() if isinstance(module, torch.nn.ModuleList))
    return next(one for one in lists if len(one) == model.config.num_hidden_layers)


def _fingerprint(model: torch.nn.Module, tokenizer: Tokenizer) -> str:
    """Some numbers from each tensor tell a model from its fine-tuned twin, whatever its dtype."""
    digest = hashlib.sha256(repr(sorted(tokenizer.get_vocab().items())).encode())
    for _, tensor in sorted(model.named_parameters()):
        digest.update(tensor.flatten()[:256].bfloat16().float().numpy().tobytes())
    return digest.hexdigest()[:12]
