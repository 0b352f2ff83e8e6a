"""Reading what the options of `catgan study create` name: models, corpora and files."""

import json
import random
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from catgan.data.loading import load_corpus, load_transfer_test
from catgan.data.reading import Reading
from catgan.data.text.detokenize import render
from catgan.errors import CatGANError, Option
from catgan.models.catalogue import Catalogue
from catgan.models.opening import open_generator, open_model
from catgan.models.text_generator import SamplingOptions
from catgan.models.transfer_model import TransferModel
from catgan.seeds import derive
from catgan.settings import parse
from catgan.storage.finding import find
from catgan.study.create import REAL, Models, Texts, sampled
from catgan.study.design import SIDES, Question


def open_models(addresses: Sequence[str]) -> Models:
    """The models, under the names that the page would give them."""
    checkpoints = list(map(find, addresses))
    catalogue = Catalogue(checkpoints)
    return {str(catalogue.name_of(c.folder)): open_model(c, "cpu") for c in checkpoints}


def held_out(data: str, reading: Reading, models: Models, count: int, seed: int) -> Texts:
    """Random sentences that the models did not train on, written out just as theirs are."""
    if manifests := [model.manifest for model in models.values()]:
        tokenizer, digests = manifests[0].tokenizer, [m.corpus_digest for m in manifests]
        split = load_transfer_test(data, "test", reading, tokenizer, digests).sources
    else:
        corpus = load_corpus(data, reading)
        tokenizer = corpus.tokenizer
        split = corpus.test if all(corpus.test.values()) else corpus.valid
    rng = random.Random(derive(seed, REAL))
    return {
        category: [render(row, tokenizer) for row in rng.sample(rows, min(count, len(rows)))]
        for category, rows in split.items()
    }


def sources(
    address: str, reading: Reading, models: Models, count: int, sampling: SamplingOptions
) -> Texts:
    """Sentences to rewrite: a generator's samples if `address` names one, or else a corpus's."""
    if not any(isinstance(model, TransferModel) for model in models.values()):
        raise CatGANError(Option("sources"), " is for transfer models, and none is given.")
    try:
        checkpoint = find(address)
    except CatGANError:
        return held_out(address, reading, models, count, sampling.seed or 0)
    return sampled("sources", open_generator(checkpoint, "cpu"), count, sampling)


def _read_text(path: Path, encoding: str) -> str:
    try:
        text = path.read_text(encoding).strip()
    except UnicodeError:
        raise CatGANError(
            f"{path.name} is not in {encoding}. Name its ", Option("encoding"), "."
        ) from None
    if not text:
        raise CatGANError(f"{path.name} is empty.")
    return text


def consent(given: str, encoding: str) -> str:
    """`given` is a file's name, or the text itself. A single word is taken for a file's name."""
    with suppress(OSError):  # A text can be too long to be a name.
        if Path(given).is_file():
            return _read_text(Path(given), encoding)
    if given.isascii() and len(given.split()) == 1:
        raise CatGANError(f"There is no file {given[:200]!r} with a consent text.")
    return given.strip()


def questions(path: Path, pairwise: bool, encoding: str) -> list[Question]:
    """Read a JSON list of questions. In an A/B study they need no anchors."""
    form = 'a JSON list such as [{"key": ..., "prompt": ..., "anchors": [...]}]'
    try:
        entries = json.loads(_read_text(path, encoding))
    except json.JSONDecodeError as error:
        raise CatGANError(f"{path.name} must hold {form}: {error}.") from None
    if not (entries and isinstance(entries, list) and all(isinstance(e, dict) for e in entries)):
        raise CatGANError(f"{path.name} must hold {form}.")
    return [parse(Question, {"anchors": SIDES if pairwise else ()} | entry) for entry in entries]


def wording(pairs: Sequence[str]) -> dict[str, str]:
    by_category = {}
    for pair in pairs:
        category, _, words = pair.partition("=")
        if not words.strip():
            raise CatGANError(
                Option("wording"), f" takes CATEGORY=WORDS, as in 0=negative, not {pair[:60]!r}."
            )
        by_category[category.strip()] = words.strip()
    return by_category
