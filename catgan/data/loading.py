"""From DATA to a corpus: tokens, categories, held-out parts, and a tally of what was dropped."""

import logging
import random
from collections import Counter
from collections.abc import Mapping, Sized
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from catgan.data.corpus import Corpus, Sentence, Split, TransferTest
from catgan.data.files.layout import layout_of
from catgan.data.files.table import ColumnError, listed
from catgan.data.names import name_key
from catgan.data.oracle import PREFIX, Oracle
from catgan.data.public.building import cached
from catgan.data.puzzles import Puzzle, is_puzzle
from catgan.data.reading import MAX_CATEGORIES, MAX_LENGTH, Reading
from catgan.data.segmenting import choose_tokenizer, earlier_rules, length_limit, segmenter
from catgan.data.sources import FileAccount, Row, Source, read_source
from catgan.data.tables import read_lines
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError, one_of

HELD_OUT_SHARE = 0.1
MAX_HELD_OUT = 2000
"""Rows a category in a part that is taken from the training text."""
_MANY_LONG = 0.1

Documents = dict[str, list[list[Sentence]]]
"""Category to rows, each as its sentences."""
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Account:
    """Where every row went: `read` is `used` and `dropped` together."""

    files: list[FileAccount] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    read: int = 0
    used: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Loaded:
    corpus: Corpus
    rows: dict[str, int]
    """Usable training rows of each category, before any are held out."""
    dropped: Counter[str]
    """Rows by reason, and the sentences that are too long."""
    columns: dict[str, object]
    account: Account = field(default_factory=Account)


def load_corpus(
    data: str | Path, reading: Reading | None = None, tokenizer: Tokenizer | None = None
) -> Corpus:
    """Read any form of DATA. `tokenizer` splits raw text as an existing model would."""
    loaded = load(data, reading or Reading(), tokenizer)
    for reason, count in loaded.dropped.items():
        logger.warning("Dropped %s %s.", f"{count:,}", reason)
    for note in loaded.account.notes:
        logger.warning(note)
    return replace(loaded.corpus, origin=(data, reading or Reading()))


def load(data: str | Path, reading: Reading, known: Tokenizer | None = None) -> Loaded:
    if str(data).lower().startswith(PREFIX):
        corpus = Corpus.of_oracle(Oracle.at(str(data)))
        return Loaded(corpus, _sizes(corpus.train), Counter(), {})
    if is_puzzle(data):
        puzzle, text = Puzzle.at(str(data))
        # A puzzle moves tokens about, so they cannot carry their spacing.
        loaded = load(text, reading, known or earlier_rules(reading))
        corpus = loaded.corpus.scrambled(puzzle)
        return Loaded(corpus, _sizes(corpus.train), loaded.dropped, {}, loaded.account)
    source = read_source(data, reading)
    try:
        return _from_source(source, reading, known)
    except CatGANError as error:
        columns = cast(list[str], source.columns.get("all", []))
        raise ColumnError(" ".join([str(error), *source.notes[:3]]), columns) from None


def _from_source(source: Source, reading: Reading, known: Tokenizer | None) -> Loaded:
    names = _categories(source, reading)
    tokenizer = choose_tokenizer([text for text, _ in source.splits["train"]], reading, known)
    limit = length_limit(tokenizer, reading.max_length)
    segment, dropped = segmenter(tokenizer, limit), source.dropped.copy()
    splits: dict[str, Documents] = {}
    long_rows = long_sentences = 0
    for split in ("train", "valid", "test"):
        splits[split] = {name: [] for name in sorted(set(names.values()), key=_natural)}
        for text, label in source.splits.pop(split, []):
            if not (found := segment(text)):
                dropped["rows with no text"] += 1
            elif not label:
                dropped["rows with no label"] += 1
            elif label not in names:
                reason = f"under {reading.min_rows}" if reading.min_rows else "no"
                dropped[f"rows of a category with {reason} training rows"] += 1
            else:
                kept = [sentence for sentence in found if len(sentence) <= limit]
                long_sentences += len(found) - len(kept)
                long_rows += not kept
                if kept:
                    splits[split][names[label]].append(kept)
    rows = _sizes(splits["train"])
    used = sum(sum(_sizes(split).values()) for split in splits.values())
    by_row = dropped + Counter({f"rows with no sentence of at most {limit} tokens": long_rows})
    dropped += Counter({f"sentences of more than {limit} tokens": long_sentences})
    notes = list(source.notes)
    if twins := [
        name for name in rows if name[-1] in ".,;" and name_key(name[:-1]) in map(name_key, rows)
    ]:
        notes.append(f"The labels {twins[0]!r} and {twins[0][:-1]!r} were read as two categories.")
    if long_rows > _MANY_LONG * used and limit < MAX_LENGTH:
        notes.append(f"{long_rows:,} rows are too long. To keep more of them, raise --max-length.")
    if reading.no_hold_out and _validate_on_training(splits):
        notes.append("Nothing is held out, so figures are measured on training text and flatter.")
    elif not reading.no_hold_out:
        _hold_out_parts(splits)
    _check_enough(splits, source.name, dropped)
    train, valid, test = (
        {name: [s for document in documents for s in document] for name, documents in split.items()}
        for split in splits.values()
    )
    corpus = Corpus(source.name, train, valid, test, tokenizer, (source.address, *reading.flags()))
    read = sum(file.rows for file in source.files)
    account = Account(source.files, source.unread, read, used, dict(by_row), notes)
    return Loaded(corpus, rows, dropped, source.columns, account)


def load_rows(data: str | Path, reading: Reading) -> tuple[dict[str, list[Row]], list[str]]:
    """Each split's labelled rows as they were typed, with none held out; and notes on reading."""
    source = read_source(data, reading)
    names, dropped = _categories(source, reading), source.dropped.copy()
    splits = {
        split: [
            (" ".join(text.split()), names[label])
            for text, label in rows
            if text.strip() and label in names
        ]
        for split, rows in source.splits.items()
    }
    dropped["rows with no text or no category"] = len(source.splits["train"]) - len(splits["train"])
    return splits, [*source.notes, *(f"Dropped {n:,} {why}." for why, n in dropped.items() if n)]


def _sizes(split: Mapping[str, Sized]) -> dict[str, int]:
    return {name: len(rows) for name, rows in split.items()}


def _categories(source: Source, reading: Reading) -> dict[str, str]:
    """Each label's category, under its commonest spelling."""
    counts = Counter(dict.fromkeys(source.declared, 0))
    counts.update(label for text, label in source.splits["train"] if text and label)
    totals, spellings = Counter[str](), dict[str, str]()
    for label, count in counts.most_common():
        key = name_key(label)
        totals[key] += count
        spellings.setdefault(key, key if label.upper() == label.lower() else label)
    spellings = {k: name for k, name in spellings.items() if totals[k] >= reading.min_rows}
    if len(spellings) > MAX_CATEGORIES:
        raise CatGANError(
            f"{source.name} has {len(spellings):,} categories, and the limit is {MAX_CATEGORIES}. "
            "Choose another --label-column, or drop the rare ones with --min-rows."
        )
    if not spellings:
        enough = f"at least {reading.min_rows} rows" if reading.min_rows else "any row"
        cure = " Choose another --label-column, or use --no-labels." * bool(source.splits["train"])
        if source.splits["train"] and not any(text for text, _ in source.splits["train"]):
            cure = " Choose another --text-column."
        cure = " Lower --min-rows." if totals else cure
        raise CatGANError(f"{source.name} has no category with {enough} of labelled text.{cure}")
    labels = {label for rows in source.splits.values() for _, label in rows} | set(counts)
    return {label: spellings[key] for label in labels if (key := name_key(label)) in spellings}


def _natural(name: str) -> tuple[int, str]:
    """Numbers in their order, then names in theirs."""
    return (len(name), name) if name.isdigit() else (10**9, name.casefold())


def _hold_out_parts(splits: dict[str, Documents]) -> None:
    """Make the parts that a category lacks from whole rows, so no document is in two of them."""
    train = splits["train"]
    for name in train:
        for part in ("valid", "test"):
            if not splits[part][name] and len(train[name]) > 1:
                train[name], splits[part][name] = _hold_out(train[name])


def _validate_on_training(splits: dict[str, Documents]) -> bool:
    """Training needs validation text. Returns whether any category had to borrow it."""
    lacking = [name for name, rows in splits["train"].items() if rows and not splits["valid"][name]]
    for name in lacking:
        splits["valid"][name] = _hold_out(splits["train"][name])[1]
    return bool(lacking)


def _check_enough(splits: dict[str, Documents], name: str, dropped: Counter[str]) -> None:
    train = splits["train"]
    if small := [key for key in train if not (train[key] and splits["valid"][key])]:
        why = "".join(f" Dropped {count:,} {reason}." for reason, count in dropped.items())
        cure = " Add rows, or leave such categories out with --min-rows 2."
        if len(small) == len(train):
            cure = " Choose another --label-column." * (len(train) > 1)
        raise CatGANError(
            f"{name} has too little text in {listed(small)}: a category needs at least two "
            f"rows, one to train on and one to validate on.{why}{cure}"
        )


def _hold_out(rows: list[list[Sentence]]) -> tuple[list[list[Sentence]], list[list[Sentence]]]:
    count = max(1, min(MAX_HELD_OUT, round(len(rows) * HELD_OUT_SHARE)))
    held = set(random.Random(0).sample(range(len(rows)), count))
    return [row for i, row in enumerate(rows) if i not in held], [rows[i] for i in sorted(held)]


def load_transfer_test(
    data: str | Path,
    split: str = "test",
    reading: Reading | None = None,
    tokenizer: Tokenizer | None = None,
) -> TransferTest:
    """A corpus's held-out text, or a folder that has `SPLIT/STYLE.txt` and no training text.

    Such a folder's test split may come with `references/N/STYLE.txt` and
    `published/SYSTEM/STYLE.txt`. If its sentences are as people write them, all are split alike.
    """
    split = one_of("split", split, ("test", "valid"))
    path = cached(data) or Path(data).expanduser()
    parts = layout_of(path).parts if path.is_dir() else []
    files = {
        part.category or part.files[0].stem: part.files[0] for part in parts if part.split == split
    }
    trains = any(part.split == "train" for part in parts)
    if not files or (trains and not (path / "references").is_dir()):
        return TransferTest.of(load_corpus(data, reading, tokenizer), split)
    lines = {style: list(read_lines(file)) for style, file in files.items()}
    every = [line for own in lines.values() for line in own]
    splitter = choose_tokenizer(every, reading or Reading(), tokenizer or Tokenizer())
    tokens = splitter.tokenize if splitter else str.split
    sources = {style: list(filter(None, map(tokens, own))) for style, own in lines.items()}

    def parallel(folder: Path) -> Split:
        rewrites = {}
        for style, file in files.items():
            rewrites[style] = rows = list(map(tokens, read_lines(folder / file.name)))
            while len(rows) > len(sources[style]) and not rows[-1]:
                rows.pop()
            if len(rows) != len(sources[style]):
                raise CatGANError(
                    f"{folder / file.name} has {len(rows)} lines, and must match the "
                    f"{len(sources[style])} sentences of {file} line for line."
                )
        return rewrites

    references, systems = (
        {f.name: parallel(f) for f in sorted(path.glob(f"{name}/*/")) if split == "test"}
        for name in ("references", "published")
    )
    return TransferTest(path.resolve().name, split, sources, list(references.values()), systems)
