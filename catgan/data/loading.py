"""Loading DATA as a corpus, as rows, or as a test for transfer models."""

import logging
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from catgan.data.corpus import Corpus, Split, TransferTest
from catgan.data.earlier_releases import load_by_earlier_rules
from catgan.data.files.layout import parts_of
from catgan.data.labels import categories_by_label
from catgan.data.locating import corpus_name, read_source
from catgan.data.oracle import PREFIX, Oracle
from catgan.data.preparing import Loaded, prepare, sizes
from catgan.data.public.building import cached
from catgan.data.puzzles import Puzzle, is_puzzle
from catgan.data.reading import Reading
from catgan.data.segmenting import choose_tokenizer, irreversible_tokenizer
from catgan.data.sources import Row
from catgan.data.tables import read_lines
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError, one_of

logger = logging.getLogger(__name__)


def load_corpus(
    data: str | Path,
    reading: Reading | None = None,
    tokenizer: Tokenizer | None = None,
    digests: Collection[str] = (),
) -> Corpus:
    """Read any form of DATA, and log what was dropped and any notes.

    For use with a stored model or scored system, give its `tokenizer` and the `digests` of its
    text. If DATA is that text, it is then split just as it was, even by an earlier release.
    """
    reading = reading or Reading()
    loaded = load(data, reading, tokenizer, lambda _: digests)
    for reason, count in loaded.dropped.items():
        logger.warning("Dropped %s %s.", f"{count:,}", reason)
    for note in loaded.account.notes:
        logger.warning(str(note))
    return replace(loaded.corpus, origin=(data, reading))


def as_trained_on(corpus: Corpus, tokenizer: Tokenizer | None, digests: Collection[str]) -> Corpus:
    """A loaded corpus, read again by earlier rules if only those give one of `digests`."""
    if corpus.origin and digests and not corpus.has_digest(digests):
        with suppress(CatGANError):
            again = load(*corpus.origin, tokenizer, lambda _: digests).corpus
            if again.has_digest(digests):
                return again
    return corpus


def load(
    data: str | Path,
    reading: Reading,
    known: Tokenizer | None = None,
    stored_digests: Callable[[str], Collection[str]] = lambda name: (),
) -> Loaded:
    """Read any form of DATA, with an account of every row. `known` is a model's tokeniser.

    `stored_digests` gives, for the corpus's name, the digests of the text of stored runs, models
    or scores. If only the rules of an earlier release give such a text, those rules are used.
    """
    if str(data).lower().startswith(PREFIX):
        corpus = Corpus.of_oracle(Oracle.at(str(data)))
        return Loaded(corpus, sizes(corpus.train))
    puzzle = None
    if is_puzzle(data):
        puzzle, data = Puzzle.at(str(data))
        # A puzzle moves tokens about, so they cannot carry their spacing.
        known = known or irreversible_tokenizer(reading)

    source = None
    try:
        source = read_source(data, reading)
        loaded = prepare(source, reading, known, puzzle)
    except CatGANError:
        digests = stored_digests(source.name if source else corpus_name(Path(data)))
        if earlier := load_by_earlier_rules(data, reading, source, known, puzzle, digests):
            return earlier
        raise
    digests = stored_digests(loaded.corpus.name)
    if not digests or loaded.corpus.has_digest(digests):
        return loaded
    return load_by_earlier_rules(data, reading, source, known, puzzle, digests) or loaded


def load_rows(data: str | Path, reading: Reading) -> tuple[dict[str, list[Row]], list[str]]:
    """Each split's labelled rows as they were typed, with none held out; and notes on reading."""
    source = read_source(data, reading)
    categories, dropped = categories_by_label(source, reading), source.account.dropped
    splits = {
        split: [
            (" ".join(text.split()), categories[label])
            for text, label in rows
            if text.strip() and label in categories
        ]
        for split, rows in source.splits.items()
    }
    dropped["rows with no text or no category"] = len(source.splits["train"]) - len(splits["train"])
    losses = [f"Dropped {count:,} {reason}." for reason, count in dropped.items() if count]
    return splits, [*map(str, source.account.notes), *losses]


def load_transfer_test(
    data: str | Path,
    split: str = "test",
    reading: Reading | None = None,
    tokenizer: Tokenizer | None = None,
    digests: Collection[str] = (),
) -> TransferTest:
    """A corpus's held-out text, or a folder that has `SPLIT/STYLE.txt` and no training text.

    Such a folder's test split may come with `references/N/STYLE.txt` and
    `published/SYSTEM/STYLE.txt`. If its sentences are as people write them, all are split alike.
    `tokenizer` and `digests` are as for `load_corpus`.
    """
    split, reading = one_of("split", split, ("test", "valid")), reading or Reading()
    path = cached(data) or Path(data).expanduser()
    parts = parts_of(path) if path.is_dir() else []
    files = {
        part.category or part.files[0].stem: part.files[0] for part in parts if part.split == split
    }
    has_training_text = any(part.split == "train" for part in parts)
    if not files or (has_training_text and not (path / "references").is_dir()):
        return TransferTest.of(load_corpus(data, reading, tokenizer, digests), split)
    lines = {style: read_lines(file, reading.encoding) for style, file in files.items()}
    all_lines = [line for texts in lines.values() for line in texts]
    splitter = choose_tokenizer(all_lines, reading, tokenizer or Tokenizer())
    tokenize = splitter.tokenize if splitter else str.split
    sources = {style: list(filter(None, map(tokenize, texts))) for style, texts in lines.items()}

    def rewrites_in(folder: Path) -> Split:
        rewrites = {}
        for style, file in files.items():
            rows = list(map(tokenize, read_lines(folder / file.name, reading.encoding)))
            while len(rows) > len(sources[style]) and not rows[-1]:
                rows.pop()
            if len(rows) != len(sources[style]):
                raise CatGANError(
                    f"{folder / file.name} has {len(rows)} lines, and must match the "
                    f"{len(sources[style])} sentences of {file} line for line."
                )
            rewrites[style] = rows
        return rewrites

    references, systems = (
        {f.name: rewrites_in(f) for f in sorted(path.glob(f"{name}/*/")) if split == "test"}
        for name in ("references", "published")
    )
    return TransferTest(path.resolve().name, split, sources, list(references.values()), systems)
