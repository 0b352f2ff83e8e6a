"""CatGAN Explorer: text generation by category, with small models that were really trained."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from catgan.errors import CatGANError

if TYPE_CHECKING:
    from catgan.api import augment, evaluate, load_corpus, train
    from catgan.models.text_generator import TextGenerator
    from catgan.models.transfer_model import TransferModel

__all__ = ["CatGANError", "augment", "evaluate", "load", "load_corpus", "train"]
__version__ = "0.1.0"


def load(model: str | Path, device: str = "auto") -> "TextGenerator | TransferModel":
    """Load a shipped model by name, such as `yelp/catgan`, or a checkpoint folder."""
    from catgan.models.opening import open_model  # noqa: PLC0415 - torch is slow to import
    from catgan.storage.finding import find  # noqa: PLC0415 - torch is slow to import

    return open_model(find(model), device)


def __getattr__(name: str) -> object:
    """Training's imports take seconds, so they wait until one of these is asked for."""
    if name not in __all__:
        raise AttributeError(f"module 'catgan' has no attribute {name!r}")
    return getattr(importlib.import_module("catgan.api"), name)
