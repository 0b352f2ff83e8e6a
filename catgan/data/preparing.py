"""From labelled rows to a corpus: tokens, categories, held-out parts, and a tally of every row."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sized
from copy import deepcopy
from dataclasses import dataclass, field

from catgan.data import splitting
from catgan.data.corpus import Corpus, Split
from catgan.data.files.rows import ColumnError, listed
from catgan.data.labels import categories_by_label
from catgan.data.names import name_key
from catgan.data.puzzles import Puzzle
from catgan.data.reading import MAX_LENGTH, Reading
from catgan.data.segmenting import choose_tokenizer, length_limit, segmenter
from catgan.data.sources import Account, Source
from catgan.data.splitting import Document, Splits
from catgan.data.text.masking import masked
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError, Message, Option

_MANY_LONG = 0.1
"""Overlong rows get a note when they are more than this share of the rows that are used."""


@dataclass(frozen=True)
class Loaded:
    """A corpus, with the account of how it was read."""

    corpus: Corpus
    rows: dict[str, int]
    """Usable training rows of each category, before any are held out."""
    account: Account = field(default_factory=Account)
    dropped: Counter[str] = field(default_factory=Counter)
    """As in the account, but overlong text is counted in sentences and not in rows."""


def sizes(split: Mapping[str, Sized]) -> dict[str, int]:
    return {category: len(rows) for category, rows in split.items()}


def prepare(
    source: Source, reading: Reading, known: Tokenizer | None, puzzle: Puzzle | None
) -> Loaded:
    """Make the corpus of a source. `known` is the tokeniser of a model that will read it."""
    account = deepcopy(source.account)
    tokenizer = choose_tokenizer([text for text, _ in source.splits["train"]], reading, known)
    try:
        splits, dropped = _documents(source, reading, tokenizer, account)
        rows = sizes(splits["train"])
        account.notes += [
            *_note_on_similar_labels(rows),
            *_make_missing_parts(splits, source, reading),
        ]
        _check_enough(splits, source.name, dropped)
    except CatGANError as error:
        notes = (Message(" ", note) for note in source.account.notes[:3])
        raise ColumnError(error.message, *notes, columns=account.columns) from None
    account.masked = sum(r.masked != r.typed for rows in splits["train"].values() for r in rows)

    def text_of(part: str) -> Split:
        return {
            category: [s for row in rows for s in (row.masked if part == "train" else row.typed)]
            for category, rows in splits[part].items()
        }

    train, valid, test = map(text_of, splits)
    corpus = Corpus(source.name, train, valid, test, tokenizer, (source.address, *reading.flags()))
    if puzzle:
        corpus = corpus.scrambled(puzzle)
        rows, account.columns = sizes(corpus.train), []
    return Loaded(corpus, rows, account, dropped)


def _documents(
    source: Source, reading: Reading, tokenizer: Tokenizer | None, account: Account
) -> tuple[Splits, Counter[str]]:
    """The usable rows as sentences, and `Loaded.dropped`. Every row is counted in `account`."""
    categories = categories_by_label(source, reading)
    names = sorted(set(categories.values()), key=_natural_order)
    splits: Splits = {part: {name: [] for name in names} for part in ("train", "valid", "test")}
    limit = length_limit(tokenizer, reading.max_length)
    segment = segmenter(tokenizer, limit)
    masks = not (reading.keep_addresses or reading.earlier_rules or source.public)
    too_few = f"under {reading.min_rows}" if reading.min_rows else "no"
    long_rows = long_sentences = 0
    for split, rows in source.splits.items():
        for text, label in rows:
            if not (sentences := segment(text)):
                account.dropped["rows with no text"] += 1
            elif not label:
                account.dropped["rows with no label"] += 1
            elif label not in categories:
                account.dropped[f"rows of a category with {too_few} training rows"] += 1
            else:
                typed = safe = [sentence for sentence in sentences if len(sentence) <= limit]
                long_sentences += len(sentences) - len(typed)
                if masks and split == "train" and (safe_text := masked(text)) != text:
                    safe = [sentence for sentence in segment(safe_text) if len(sentence) <= limit]
                if typed and safe:
                    splits[split][categories[label]].append(Document(typed, safe))
                    account.used += 1
                else:
                    long_rows += 1
    dropped = account.dropped + Counter({f"sentences of more than {limit} tokens": long_sentences})
    account.dropped += Counter({f"rows with no sentence of at most {limit} tokens": long_rows})
    if long_rows > _MANY_LONG * account.used and limit < MAX_LENGTH:
        fact = f"{long_rows:,} rows are too long."
        account.notes += [Message(fact, " To keep more of them, raise ", Option("max_length"), ".")]
    return splits, dropped


def _natural_order(category: str) -> tuple[int, str]:
    """A sort key: numbers in their order, then names in theirs."""
    return (len(category), category) if category.isdigit() else (10**9, category.casefold())


def _note_on_similar_labels(categories: Mapping[str, int]) -> Iterator[Message]:
    """A note on the first two categories that differ only by a mark at the end."""
    keys = set(map(name_key, categories))
    twins = [name for name in categories if name[-1] in ".,;" and name_key(name[:-1]) in keys]
    for name in twins[:1]:
        yield Message(f"The labels {name!r} and {name[:-1]!r} were read as two categories.")


def _make_missing_parts(splits: Splits, source: Source, reading: Reading) -> list[Message]:
    """Fill in the validation and test parts. Returns a note if they share text with training."""
    consequence = "so figures are measured on training text and flatter."
    if reading.no_hold_out:
        if splitting.validate_on_training(splits):
            return [Message(f"Nothing is held out, {consequence}")]
    elif reading.earlier_rules or source.public:  # The shipped models' figures rest on this.
        for category in splits["train"]:
            splitting.hold_out_by_row(splits, category)
    elif overlapping := splitting.hold_out(splits):
        fact = f"There is too little different text in {listed(overlapping)} to hold any out"
        return [Message(f"{fact}, {consequence}")]
    return []


def _check_enough(splits: Splits, name: str, dropped: Counter[str]) -> None:
    """Refuse a corpus in which a category has no training text or no validation text."""
    training, valid = splits["train"], splits["valid"]
    small = [category for category in training if not (training[category] and valid[category])]
    if not small:
        return
    advice = Message()
    if len(small) < len(training):
        advice = Message(" Add rows, or leave those out with ", Option("min_rows", 2), ".")
    elif len(training) > 1:
        advice = Message(" Choose another ", Option("label_column"), ".")
    reasons = "".join(f" Dropped {count:,} {reason}." for reason, count in dropped.items())
    raise CatGANError(
        f"{name} has too little text in {listed(small)}: a category needs at least two "
        f"rows, one to train on and one to validate on.{reasons}",
        advice,
    )
