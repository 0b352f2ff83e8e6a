"""Starting from a trained model. On other text that is fine-tuning, which extends the model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from catgan import paths
from catgan.data.corpus import Corpus, Split
from catgan.data.text.masking import masked
from catgan.data.vocabulary import Vocabulary
from catgan.errors import CatGANError, Option
from catgan.methods.base import Method, Task
from catgan.methods.registry import METHODS
from catgan.models.opening import open_generator
from catgan.settings import flatten
from catgan.storage.checkpoint import Checkpoint
from catgan.storage.finding import scan
from catgan.training.state import stored_identity

MASKS_START = "masking of the starting model"
"""In a run's identity. Runs of 441ba45 and 5b227f5 lack it, and resume without that masking."""
_FINE_TUNING = {"likelihood.rate": 0.002, "generator.dropout": 0.2}
_REHEARSED = (100, 2000)
"""The least and the most sentences for each category that is kept."""


def as_begun(folder: Path, start: Checkpoint) -> Checkpoint:
    """The model that the run in `folder` began from, if another has since taken its name."""
    if start.folder.parent.parent != paths.CHECKPOINTS or not (identity := stored_identity(folder)):
        return start
    digest = identity.get("starting model")
    shipped = scan(start.folder.parent, "*").values()
    return next((model for model in shipped if model.weights_digest == digest), start)


def inherited(start: Checkpoint, method: Method, kind: str, tuning: bool) -> dict[str, Any]:
    """The settings that give the starting model's network its shape.

    `kind` is the kind of model that the method trains, and `tuning` says that the run fine-tunes
    on other text. Raises if the method cannot start from this model.
    """
    manifest = start.manifest
    if manifest.architecture != (method.starts_from or method.architecture):
        raise CatGANError(f"This method cannot start from a {manifest.name} model.")
    if kind != "generator" and (tuning or manifest.rehearsed):
        raise CatGANError(
            "Only generators can be fine-tuned. A transfer model can start only from a model "
            "that was trained on the same text and no other."
        )
    if tuning and manifest.is_adapter:
        raise CatGANError(
            "An adapter cannot be fine-tuned on other text. Train a new one, without ",
            Option("from"),
            ".",
        )
    if tuning and manifest.architecture != "relational-memory":
        methods = ", ".join(name for name, entry in METHODS.items() if entry.fine_tunes)
        raise CatGANError(
            f"A {manifest.method} model cannot be fine-tuned on other text. Start from a model "
            f"that one of these methods trained: {methods}."
        )
    shape = ("vocabulary", "generator.", "autoencoder.", "base", "adapter.")
    settings = {
        key: value for key, value in flatten(manifest.settings).items() if key.startswith(shape)
    }
    if tuning and len(manifest.categories) == 1 and settings["generator.one_category_head_size"]:
        settings["generator.head_size"] = settings["generator.one_category_head_size"]
    return settings | _FINE_TUNING if tuning else settings


def carried_over(
    start: Checkpoint, corpus: Corpus, vocabulary: Vocabulary, seed: int, folder: Path
) -> tuple[Vocabulary, Split]:
    """The vocabulary and the rehearsal text of a run in `folder`, given the corpus's `vocabulary`.

    Fine-tuning adds the starting model's words to the corpus's, but not its addresses and long
    numbers, which a model may have if it is old or was trained with `keep_addresses`.
    """
    identity = stored_identity(folder)
    masking = identity is None or MASKS_START in identity
    rehearsal = _rehearsal(start, corpus, seed, masking)
    if start.manifest.corpus_digest == corpus.digest:
        return start.vocabulary, rehearsal
    words = [word for word in start.vocabulary.words if not masking or masked(word) == word]
    return Vocabulary(list(dict.fromkeys([*vocabulary.words, *words]))), rehearsal


def _rehearsal(start: Checkpoint, corpus: Corpus, seed: int, masking: bool) -> Split:
    """The model's own samples of the categories that the corpus lacks."""
    present = {name.casefold() for name in corpus.categories}
    kept = [name for name in start.manifest.categories if name.casefold() not in present]
    if not kept:
        return {}
    least, most = _REHEARSED
    count = min(most, max(least, sum(map(len, corpus.train.values())) // (2 * len(kept))))
    model = open_generator(start, "cpu")

    def tokens(sample: Mapping[str, Any]) -> list[str]:
        text = masked(sample["text"]) if masking else sample["text"]
        return sample["tokens"] if text == sample["text"] else corpus.tokenizer.tokenize(text)

    return {name: list(map(tokens, model.sample(name, count, 1.0, seed))) for name in kept}


def transplant(start: Checkpoint, generator: nn.Module, task: Task) -> None:
    """Fill a larger generator. A new word starts as a rare one, a new category as the average."""
    weights = start.weights()
    words = (start.vocabulary.tokens, task.vocabulary.tokens)
    tables = dict.fromkeys(["words.weight", "word_bias"], words)
    if not start.manifest.settings["generator"]["tied_output"]:
        tables["readout.weight"] = words
    categories = [tuple(map(str.casefold, c)) for c in (start.manifest.categories, task.categories)]
    tables["categories.weight"] = (categories[0], categories[1])
    for name, (old, new) in tables.items():
        table = weights[name].float()
        typical = table if name == "categories.weight" else table[len(table) // 2 :]
        weights[name] = _rearranged(table, old, new, typical.mean(0))
    try:
        generator.load_state_dict(weights)
    except RuntimeError:
        raise CatGANError("Fine-tuning cannot change the size of the generator.") from None


def _rearranged(table: Tensor, old: Sequence[str], new: Sequence[str], typical: Tensor) -> Tensor:
    """A row for each `new` name: the one that `table` has for it, or a noisy copy of `typical`."""
    places = {name: index for index, name in enumerate(old)}
    rows = torch.tensor([places.get(name, -1) for name in new])
    result = typical + 0.05 * torch.randn(len(new), *typical.shape)
    result[rows >= 0] = table[rows[rows >= 0]]
    return result
