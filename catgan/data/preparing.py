"""From labelled rows to a corpus: tokens, categories, held-out parts, and a tally of every row."""

from collections import Counter
from collections.abc import Mapping, Sized
from dataclasses import dataclass, field

from catgan.data import splitting
from catgan.data.corpus import Corpus, Sentence
from catgan.data.files.problems import ColumnError, Note
from catgan.data.files.table import listed
from catgan.data.labels import natural_order
from catgan.data.names import name_key
from catgan.data.reading import MAX_LENGTH, Reading
from catgan.data.segmenting import choose_tokenizer, length_limit, segmenter
from catgan.data.sources import FileAccount, Source
from catgan.data.splitting import Document, Splits
from catgan.data.text.masking import masked
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError, Message, Option

_MANY_LONG = 0.1
"""Overlong rows get a note when they are more than this share of the rows that are used."""


@dataclass(frozen=True)
class Account:
    """Where every row went: `read` is `used` and `dropped` together."""

    files: list[FileAccount] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    read: int = 0
    used: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    notes: list[Message] = field(default_factory=list)
    masked: int = 0
    """Training rows from which an address or a long number was taken out."""


@dataclass(frozen=True)
class Loaded:
    corpus: Corpus
    rows: dict[str, int]
    """Usable training rows of each category, before any are held out."""
    dropped: Counter[str]
    """Rows by reason, and the sentences that are too long."""
    columns: dict[str, object]
    account: Account = field(default_factory=Account)


def sizes(split: Mapping[str, Sized]) -> dict[str, int]:
    return {category: len(rows) for category, rows in split.items()}


def prepare(source: Source, reading: Reading, known: Tokenizer | None) -> Loaded:
    """Make the corpus of a source. `known` is the tokeniser of a model that will read it."""
    try:
        return _prepare(source, reading, known)
    except CatGANError as error:
        notes = (Message(" ", note) for note in source.notes[:3])
        raise ColumnError(error.message, *notes, columns=source.column_names) from None


def _prepare(source: Source, reading: Reading, known: Tokenizer | None) -> Loaded:
    tokenizer = choose_tokenizer([text for text, _ in source.splits["train"]], reading, known)
    limit = length_limit(tokenizer, reading.max_length)
    splits, dropped, long_rows, long_sentences = _documents(source, reading, tokenizer)
    rows = sizes(splits["train"])
    used = sum(sum(sizes(split).values()) for split in splits.values())
    dropped_rows = dropped + Counter(
        {f"rows with no sentence of at most {limit} tokens": long_rows}
    )
    dropped += Counter({f"sentences of more than {limit} tokens": long_sentences})
    notes = [*source.notes, *_notes_on_twins(list(rows))]
    if long_rows > _MANY_LONG * used and limit < MAX_LENGTH:
        advice = Message("To keep more of them, raise ", Option("max_length"), ".")
        notes.append(Note(f"{long_rows:,} rows are too long.", advice))
    notes += _make_missing_parts(splits, reading, source.public)
    _check_enough(splits, source.name, dropped)
    training = splits["train"]
    train = {name: [s for row in rows for s in row.masked] for name, rows in training.items()}
    valid, test = (
        {name: [s for row in rows for s in row.typed] for name, rows in splits[part].items()}
        for part in ("valid", "test")
    )
    corpus = Corpus(source.name, train, valid, test, tokenizer, (source.address, *reading.flags()))
    read = sum(file.rows for file in source.files)
    changed = sum(row.masked != row.typed for rows in training.values() for row in rows)
    account = Account(source.files, source.unread, read, used, dict(dropped_rows), notes, changed)
    return Loaded(corpus, rows, dropped, source.columns, account)


def _documents(
    source: Source, reading: Reading, tokenizer: Tokenizer | None
) -> tuple[Splits, Counter[str], int, int]:
    """The usable rows; then counts of the others by reason, of long rows and of long sentences."""
    categories = source.categories(reading)
    limit = length_limit(tokenizer, reading.max_length)
    segment, dropped = segmenter(tokenizer, limit), source.dropped.copy()
    masks = not (reading.keep_addresses or reading.earlier_rules or source.public)
    too_few = f"under {reading.min_rows}" if reading.min_rows else "no"
    splits: Splits = {}
    long_rows = long_sentences = 0
    for split in ("train", "valid", "test"):
        splits[split] = {name: [] for name in sorted(set(categories.values()), key=natural_order)}
        for text, label in source.splits.get(split, []):
            if not (sentences := segment(text)):
                dropped["rows with no text"] += 1
            elif not label:
                dropped["rows with no label"] += 1
            elif label not in categories:
                dropped[f"rows of a category with {too_few} training rows"] += 1
            else:
                typed = safe = _at_most(sentences, limit)
                long_sentences += len(sentences) - len(typed)
                if masks and split == "train" and (safe_text := masked(text)) != text:
                    safe = _at_most(segment(safe_text), limit)
                if typed and safe:
                    splits[split][categories[label]].append(Document(typed, safe))
                else:
                    long_rows += 1
    return splits, dropped, long_rows, long_sentences


def _at_most(sentences: list[Sentence], limit: int) -> list[Sentence]:
    """The sentences of up to `limit` tokens. The list is copied only if one has to go."""
    if max(map(len, sentences)) <= limit:
        return sentences
    return [sentence for sentence in sentences if len(sentence) <= limit]


def _notes_on_twins(categories: list[str]) -> list[Note]:
    """A note on the first two categories that differ only by a mark at the end."""
    keys = set(map(name_key, categories))
    twins = [name for name in categories if name[-1] in ".,;" and name_key(name[:-1]) in keys]
    return [
        Note(f"The labels {name!r} and {name[:-1]!r} were read as two categories.")
        for name in twins[:1]
    ]


def _make_missing_parts(splits: Splits, reading: Reading, public: bool) -> list[Note]:
    """Fill in the validation and test parts. Returns a note if they share text with training."""
    if reading.no_hold_out:
        if splitting.validate_on_training(splits):
            return [
                Note("Nothing is held out, so figures are measured on training text and flatter.")
            ]
    elif reading.earlier_rules or public:  # The shipped models and their figures rest on this.
        splitting.hold_out_by_row(splits)
    elif overlapping := splitting.hold_out(splits):
        return [
            Note(
                f"There is too little different text in {listed(overlapping)} to hold any out, so "
                "figures there are measured on training text and flatter."
            )
        ]
    return []


def _check_enough(splits: Splits, name: str, dropped: Counter[str]) -> None:
    training, valid = splits["train"], splits["valid"]
    small = [category for category in training if not (training[category] and valid[category])]
    if not small:
        return
    advice = Message()
    if len(small) < len(training):
        advice = Message(
            " Add rows, or leave such categories out with ", Option("min_rows", 2), "."
        )
    elif len(training) > 1:
        advice = Message(" Choose another ", Option("label_column"), ".")
    reasons = "".join(f" Dropped {count:,} {reason}." for reason, count in dropped.items())
    raise CatGANError(
        f"{name} has too little text in {listed(small)}: a category needs at least two "
        f"rows, one to train on and one to validate on.{reasons}",
        advice,
    )
