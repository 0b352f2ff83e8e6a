"""Reading what the options of `catgan study create` name: models, corpora and files."""

import json
import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from catgan.data.corpus import Split
from catgan.data.files.archives import check_file, text_lines
from catgan.data.files.problems import explained
from catgan.data.loading import load_corpus, load_transfer_test
from catgan.data.reading import Reading
from catgan.data.tables import utf8_first
from catgan.data.text.detokenize import render
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError, Option
from catgan.models.catalogue import Catalogue
from catgan.models.opening import open_generator, open_model
from catgan.models.text_generator import SamplingOptions
from catgan.models.transfer_model import TransferModel
from catgan.seeds import derive
from catgan.settings import parse
from catgan.storage.finding import find
from catgan.study.create import REAL, Models, Texts, sampled
from catgan.study.design import SIDES, Item, Question
from catgan.study.sheets import read_sentences


def outside(path: Path, encoding: str) -> list[Item]:
    return utf8_first(lambda tried: read_sentences(path, tried), encoding)


def open_models(addresses: Sequence[str]) -> Models:
    """The models, under the names that the page would give them."""
    checkpoints = list(map(find, addresses))
    catalogue = Catalogue(checkpoints)
    return {str(catalogue.name_of(c.folder)): open_model(c, "cpu") for c in checkpoints}


def held_out(data: str, reading: Reading, models: Models, count: int, seed: int) -> Texts:
    """Random sentences that the models did not train on, written out just as theirs are."""
    tokenizer, split = utf8_first(
        lambda tried: _unseen_split(data, replace(reading, encoding=tried), models),
        reading.encoding,
    )
    rng = random.Random(derive(seed, REAL))
    return {
        category: [render(row, tokenizer) for row in rng.sample(rows, min(count, len(rows)))]
        for category, rows in split.items()
    }


def _unseen_split(data: str, reading: Reading, models: Models) -> tuple[Tokenizer, Split]:
    if manifests := [model.manifest for model in models.values()]:
        tokenizer, digests = manifests[0].tokenizer, [m.corpus_digest for m in manifests]
        return tokenizer, load_transfer_test(data, "test", reading, tokenizer, digests).sources
    corpus = load_corpus(data, reading)
    return corpus.tokenizer, corpus.held_out()[1]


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
    def read(tried: str) -> str:
        with explained(path.name):
            return "".join(text_lines(path, tried)).strip()

    check_file(path)
    text = utf8_first(read, encoding)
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
