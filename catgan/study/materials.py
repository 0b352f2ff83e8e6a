"""From the names on a command line to what a study is drawn from: models and sentences."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from catgan.data.loading import load_corpus, load_transfer_test
from catgan.data.reading import ENCODING, Reading
from catgan.errors import CatGANError, whole_number
from catgan.models.catalogue import Catalogue, find, open_generator, open_model
from catgan.models.decoding.truncation import NONE, Truncation
from catgan.models.text_generator import TextGenerator, check_temperature
from catgan.models.transfer_model import TransferModel
from catgan.seeds import MAX_SEED
from catgan.settings import parse
from catgan.study import create
from catgan.study.design import SIDES, Question

Models = Mapping[str, TextGenerator | TransferModel]


class Amount(NamedTuple):
    each: int
    temperature: float
    seed: int
    truncation: Truncation = NONE

    @classmethod
    def of(
        cls, each: int, temperature: float, seed: int, truncation: Truncation = NONE
    ) -> "Amount":
        return cls(
            whole_number("The number of samples", each, 1, create.MAX_PER_CATEGORY),
            check_temperature(temperature),
            whole_number("The seed", seed, 0, MAX_SEED),
            truncation,
        )


def models(addresses: Sequence[str]) -> Models:
    """Under the names that the page would give them."""
    checkpoints = list(map(find, addresses))
    catalogue = Catalogue(checkpoints)
    return {str(catalogue.name_of(c.folder)): open_model(c, "cpu") for c in checkpoints}


def held_out(data: str, reading: Reading, rated: Models, amount: Amount) -> create.Texts:
    """Test sentences, written out as the models' are, so that spelling does not mark them."""
    known = next((model.manifest.tokenizer for model in rated.values()), None)
    if known is None:
        corpus = load_corpus(data, reading)
        split = corpus.test if all(corpus.test.values()) else corpus.valid
        return create.pick(split, corpus.tokenizer, amount.each, amount.seed)
    test = load_transfer_test(data, "test", reading, known)
    return create.pick(test.sources, known, amount.each, amount.seed)


def sources(address: str, reading: Reading, rated: Models, amount: Amount) -> create.Texts:
    """Sentences to rewrite: a generator's samples if `address` names one, or else DATA's."""
    if not any(isinstance(model, TransferModel) for model in rated.values()):
        raise CatGANError("--sources is for transfer models, and none is given.")
    try:
        checkpoint = find(address)
    except CatGANError:
        return held_out(address, reading, rated, amount)
    return create.sampled("sources", open_generator(checkpoint, "cpu"), *amount)


def _text(path: Path, encoding: str = ENCODING) -> str:
    Reading(encoding=encoding).check_encoding()
    try:
        found = path.read_text(encoding).strip()
    except UnicodeError:
        raise CatGANError(f"{path.name} is not in {encoding}. Name its --encoding.") from None
    if not found:
        raise CatGANError(f"{path.name} is empty.")
    return found


def consent(given: str, encoding: str = ENCODING) -> str:
    """A file's name, or the text itself. One word is no consent text, so it must be a file."""
    with suppress(OSError):  # A text can be too long to be a name.
        if Path(given).is_file():
            return _text(Path(given), encoding)
    if given.isascii() and len(given.split()) == 1:
        raise CatGANError(f"There is no file {given[:200]!r} with a consent text.")
    return given.strip()


def questions(path: Path, pairwise: bool, encoding: str = ENCODING) -> list[Question]:
    """A JSON list of questions. In an A/B study they need no anchors."""
    form = 'a JSON list such as [{"key": ..., "prompt": ..., "anchors": [...]}]'
    try:
        found = json.loads(_text(path, encoding))
    except json.JSONDecodeError as error:
        raise CatGANError(f"{path.name} must hold {form}: {error}.") from None
    if not (found and isinstance(found, list) and all(isinstance(one, dict) for one in found)):
        raise CatGANError(f"{path.name} must hold {form}.")
    return [parse(Question, {"anchors": SIDES if pairwise else ()} | one) for one in found]
