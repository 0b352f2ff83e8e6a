"""Making a study from the options of `catgan study create`, which name models and files."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from catgan.data.loading import load_corpus, load_transfer_test
from catgan.data.reading import Reading
from catgan.errors import CatGANError, Option, whole_number
from catgan.models.catalogue import Catalogue, find, open_generator, open_model
from catgan.models.decoding.truncation import Truncation
from catgan.models.text_generator import TextGenerator, check_temperature
from catgan.models.transfer_model import TransferModel
from catgan.seeds import MAX_SEED
from catgan.settings import parse
from catgan.study import create, sheets
from catgan.study.design import SIDES, Question, Study

Models = Mapping[str, TextGenerator | TransferModel]


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """The options of `catgan study create` that decide what the study holds."""

    name: str
    models: Sequence[str]
    count: int
    temperature: float
    seed: int
    truncation: Truncation
    raters: int
    reading: Reading
    real: str | None
    sources: str | None
    outside: Path | None
    instructions: str | None
    pairwise: bool
    questions: Path | None
    consent: str
    wording: Sequence[str]

    def __post_init__(self) -> None:
        whole_number("The number of samples", self.count, 1, create.MAX_PER_CATEGORY)
        check_temperature(self.temperature)
        whole_number("The seed", self.seed, 0, MAX_SEED)
        self.reading.check_encoding()


def make_study(options: StudyOptions) -> Study:
    """Read the files, open the models and draw the items. Nothing is stored."""
    encoding = options.reading.encoding
    questions = options.questions and _questions(options.questions, options.pairwise, encoding)
    consent, wording = _consent(options.consent, encoding), _wording(options.wording)
    outside = sheets.read_sentences(options.outside, encoding) if options.outside else ()
    models = _open_models(options.models)
    return create.create(
        options.name,
        models,
        count=options.count,
        temperature=options.temperature,
        seed=options.seed,
        truncation=options.truncation,
        raters=options.raters,
        real=_held_out(options.real, models, options) if options.real else None,
        sources=_sources(options.sources, models, options) if options.sources else None,
        outside=outside,
        instructions=options.instructions,
        pairwise=options.pairwise,
        questions=questions or (),
        consent=consent,
        wording=wording,
    )


def _open_models(addresses: Sequence[str]) -> Models:
    """The models, under the names that the page would give them."""
    checkpoints = list(map(find, addresses))
    catalogue = Catalogue(checkpoints)
    return {str(catalogue.name_of(c.folder)): open_model(c, "cpu") for c in checkpoints}


def _held_out(data: str, models: Models, options: StudyOptions) -> create.Texts:
    """Test sentences, written out as the models' are, so that spelling does not mark them."""
    tokenizer = next((model.manifest.tokenizer for model in models.values()), None)
    if tokenizer is None:
        corpus = load_corpus(data, options.reading)
        split = corpus.test if all(corpus.test.values()) else corpus.valid
        return create.pick(split, corpus.tokenizer, options.count, options.seed)
    test = load_transfer_test(data, "test", options.reading, tokenizer)
    return create.pick(test.sources, tokenizer, options.count, options.seed)


def _sources(address: str, models: Models, options: StudyOptions) -> create.Texts:
    """Sentences to rewrite: a generator's samples if `address` names one, or else a corpus's."""
    if not any(isinstance(model, TransferModel) for model in models.values()):
        raise CatGANError(Option("sources"), " is for transfer models, and none is given.")
    try:
        checkpoint = find(address)
    except CatGANError:
        return _held_out(address, models, options)
    generator = open_generator(checkpoint, "cpu")
    return create.sampled(
        "sources", generator, options.count, options.temperature, options.seed, options.truncation
    )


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


def _consent(given: str, encoding: str) -> str:
    """`given` is a file's name, or the text itself. A single word is taken for a file's name."""
    with suppress(OSError):  # A text can be too long to be a name.
        if Path(given).is_file():
            return _read_text(Path(given), encoding)
    if given.isascii() and len(given.split()) == 1:
        raise CatGANError(f"There is no file {given[:200]!r} with a consent text.")
    return given.strip()


def _questions(path: Path, pairwise: bool, encoding: str) -> list[Question]:
    """Read a JSON list of questions. In an A/B study they need no anchors."""
    form = 'a JSON list such as [{"key": ..., "prompt": ..., "anchors": [...]}]'
    try:
        entries = json.loads(_read_text(path, encoding))
    except json.JSONDecodeError as error:
        raise CatGANError(f"{path.name} must hold {form}: {error}.") from None
    if not (entries and isinstance(entries, list) and all(isinstance(e, dict) for e in entries)):
        raise CatGANError(f"{path.name} must hold {form}.")
    return [parse(Question, {"anchors": SIDES if pairwise else ()} | entry) for entry in entries]


def _wording(pairs: Sequence[str]) -> dict[str, str]:
    wording = {}
    for pair in pairs:
        category, _, words = pair.partition("=")
        if not words.strip():
            raise CatGANError(
                Option("wording"), f" takes CATEGORY=WORDS, as in 0=negative, not {pair[:60]!r}."
            )
        wording[category.strip()] = words.strip()
    return wording
