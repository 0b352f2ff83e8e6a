"""From DATA to a corpus: tokens, categories, held-out parts, and a tally of what was dropped."""

import logging
import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from catgan.data.corpus import Corpus, Sentence, Split, TransferTest
from catgan.data.names import name_key
from catgan.data.oracle import PREFIX, Oracle
from catgan.data.public.building import cached
from catgan.data.puzzles import Puzzle, is_puzzle
from catgan.data.reading import MAX_CATEGORIES, Reading
from catgan.data.segmenting import choose_tokenizer, segmenter
from catgan.data.sources import Source, read_source, split_files
from catgan.data.tables import read_lines
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError, one_of

HELD_OUT_SHARE = 0.1
MAX_HELD_OUT = 2000
"""Rows a category in a part that is taken from the training text."""

Documents = dict[str, list[list[Sentence]]]
"""Category to rows, each as its sentences."""
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loaded:
    corpus: Corpus
    rows: dict[str, int]
    """Usable training rows of each category, before any are held out."""
    dropped: Counter[str]
    """By reason."""
    columns: dict[str, object]


def load_corpus(
    data: str | Path, reading: Reading | None = None, tokenizer: Tokenizer | None = None
) -> Corpus:
    """Read any form of DATA. `tokenizer` splits raw text as an existing model would."""
    loaded = load(data, reading or Reading(), tokenizer)
    for reason, count in loaded.dropped.items():
        logger.warning("Dropped %s %s.", f"{count:,}", reason)
    return loaded.corpus


def load(data: str | Path, reading: Reading, known: Tokenizer | None = None) -> Loaded:
    if str(data).lower().startswith(PREFIX):
        return _made(Corpus.of_oracle(Oracle.at(str(data))), Counter())
    if is_puzzle(data):
        puzzle, text = Puzzle.at(str(data))
        loaded = load(text, reading, known)
        return _made(loaded.corpus.scrambled(puzzle), loaded.dropped)
    source, dropped = read_source(data, reading), Counter[str]()
    names = _categories(source, reading)
    tokenizer = choose_tokenizer([text for text, _ in source.splits["train"]], reading, known)
    segment = segmenter(tokenizer, reading.max_length)
    splits: dict[str, Documents] = {}
    for split in ("train", "valid", "test"):
        splits[split] = {name: [] for name in sorted(set(names.values()), key=_natural)}
        for text, label in source.splits.pop(split, []):
            found = segment(text)
            kept = [sentence for sentence in found if len(sentence) <= reading.max_length]
            if not found:
                dropped["rows with no text"] += bool(label) and label != source.name
            elif not label:
                dropped["rows with no label"] += 1
            elif label not in names:
                reason = f"under {reading.min_rows}" if reading.min_rows else "no"
                dropped[f"rows of a category with {reason} training rows"] += 1
            else:
                if len(kept) < len(found):
                    reason = f"sentences of more than {reading.max_length} tokens"
                    dropped[reason] += len(found) - len(kept)
                if kept:
                    splits[split][names[label]].append(kept)
    rows = {name: len(documents) for name, documents in splits["train"].items()}
    _complete(splits, source, +dropped)
    train, valid, test = (
        {name: [s for document in documents for s in document] for name, documents in split.items()}
        for split in splits.values()
    )
    corpus = Corpus(source.name, train, valid, test, tokenizer, (source.address, *reading.flags()))
    return Loaded(corpus, rows, +dropped, source.columns)


def _made(corpus: Corpus, dropped: Counter[str]) -> Loaded:
    return Loaded(corpus, {name: len(rows) for name, rows in corpus.train.items()}, dropped, {})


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
        raise CatGANError(f"{source.name} has no category with {enough} of labelled text.")
    labels = {label for rows in source.splits.values() for _, label in rows} | set(counts)
    return {label: spellings[key] for label in labels if (key := name_key(label)) in spellings}


def _natural(name: str) -> tuple[int, str]:
    """Numbers in their order, then names in theirs."""
    return (len(name), name) if name.isdigit() else (10**9, name.casefold())


def _complete(splits: dict[str, Documents], source: Source, dropped: Counter[str]) -> None:
    """Make the parts that a category lacks from whole rows, so no document is in two of them."""
    train, small = splits["train"], []
    for name in train:
        for part in ("valid", "test"):
            if not splits[part][name] and len(train[name]) > 1:
                train[name], splits[part][name] = _hold_out(train[name])
        if not (train[name] and splits["valid"][name]):
            small.append(name)
    if small:
        why = "".join(f" Dropped {count:,} {reason}." for reason, count in dropped.items())
        cure = " Add rows, or leave such categories out with --min-rows 2." * (len(train) > 1)
        raise CatGANError(
            f"{source.name} has too little text in {_some(small)}: a category needs at least two "
            f"rows, one to train on and one to validate on.{why}{cure}"
        )


def _some(names: list[str]) -> str:
    rest = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(repr(name[:40]) for name in names[:5]) + rest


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
    `published/SYSTEM/STYLE.txt`.
    """
    split = one_of("split", split, ("test", "valid"))
    path = cached(data) or Path(data).expanduser()
    found = split_files(path) if path.is_dir() else {}
    if split not in found or (found["train"] and not (path / "references").is_dir()):
        return TransferTest.of(load_corpus(data, reading, tokenizer), split)
    files = {file.stem: file for file in found[split]}
    sources = {style: list(filter(None, _tokens(read_lines(f)))) for style, f in files.items()}

    def parallel(folder: Path) -> Split:
        rewrites = {}
        for style, file in files.items():
            rewrites[style] = rows = _tokens(read_lines(folder / file.name))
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


def _tokens(lines: Iterable[str]) -> list[Sentence]:
    return [line.split() for line in lines]
