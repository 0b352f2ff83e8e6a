"""What training would see of a corpus, and what is likely to go wrong with it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from catgan.data.corpus import sentences
from catgan.data.files.rows import ColumnError
from catgan.data.preparing import Loaded
from catgan.data.vocabulary import LIMIT, Vocabulary
from catgan.errors import CatGANError, Message, Option

_FEW_SENTENCES, _FEW_ROWS, _LOPSIDED, _MANY_UNKNOWN, _MANY_DUPLICATES = 1000, 20, 20, 0.15, 0.3


def inspect(loaded: Loaded) -> dict[str, Any]:
    """The record that `catgan inspect --json` prints."""
    corpus = loaded.corpus
    vocabulary, train = Vocabulary.build(corpus.counts, LIMIT), sentences(corpus.train)
    held_out = sentences(corpus.valid) + sentences(corpus.test)
    lengths = np.fromiter(map(len, train), int, len(train))
    different = {hash(tuple(row)) for row in train}
    unknown = [token not in vocabulary for row in held_out for token in row]
    report: dict[str, Any] = {
        "name": corpus.name,
        "categories": loaded.rows,
        "sentences": {
            split: {name: len(rows) for name, rows in getattr(corpus, split).items()}
            for split in ("train", "valid", "test")
        },
        "lengths": {
            "min": int(lengths.min()),
            "median": float(np.median(lengths)),
            "mean": round(float(lengths.mean()), 2),
            "max": int(lengths.max()),
        },
        "vocabulary": len(vocabulary.words),
        "different_tokens": len(corpus.counts),
        "unknown_rate": round(sum(unknown) / len(unknown), 4),
        "duplicates": len(train) - len(different),
        "held_out_in_training": sum(hash(tuple(row)) in different for row in held_out),
        "dropped": dict(loaded.dropped),
        "columns": _columns(loaded),
        **account(loaded),
        "tokens": _kind_of_tokens(loaded),
        "tokenizer": asdict(corpus.tokenizer),
    }
    return report | warnings_as_json([*loaded.account.notes, *_warnings(report, len(train))])


def warnings_as_json(warnings: Sequence[str | Message]) -> dict[str, Any]:
    """The fields that hold the warnings in the records of `inspect`, `train` and `augment`."""
    parts = [Message(warning).as_json() for warning in warnings]
    return {"warnings": list(map(str, warnings)), "warning_parts": parts}


def failure(error: CatGANError | OSError) -> dict[str, Any]:
    """The record that `catgan inspect --json` prints when DATA cannot be read."""
    message = error.message if isinstance(error, CatGANError) else Message(str(error))
    columns = error.columns if isinstance(error, ColumnError) else []
    return {"error": str(message), "error_parts": message.as_json(), "columns": {"all": columns}}


def account(loaded: Loaded) -> dict[str, Any]:
    """Each file's role, and where its rows went."""
    tally = loaded.account
    return {
        "files": list(map(asdict, tally.files)),
        "unread": tally.unread,
        "rows": {"read": tally.read, "used": tally.used, "dropped": dict(tally.dropped)},
        "masked_rows": tally.masked,
    }


def _columns(loaded: Loaded) -> dict[str, Any]:
    """The columns of the training table, and those chosen. Empty for plain lines."""
    files = [file for file in loaded.account.files if file.text_column]
    if not loaded.account.columns:
        return {}
    file = next((file for file in reversed(files) if file.split == "train"), files[0])
    return {"all": loaded.account.columns, "text": file.text_column, "label": file.label_column}


def _kind_of_tokens(loaded: Loaded) -> str:
    tokenizer = loaded.corpus.split_by
    if tokenizer is None:
        return "spaces"
    return "characters" if tokenizer.characters else "words"


def _warnings(report: dict[str, Any], sentence_count: int) -> Iterator[Message]:
    rows = report["categories"]
    rarest, commonest = min(rows, key=rows.get), max(rows, key=rows.get)
    if sentence_count < _FEW_SENTENCES:
        yield Message(
            f"With {sentence_count:,} training sentences, a new model will mostly recite or garble "
            "them. For English, adapt a pretrained one with ",
            Option("preset", "pretrained"),
            ".",
        )
    if rows[rarest] < _FEW_ROWS:
        yield Message(
            f"{rarest!r} has only {rows[rarest]} rows, too few to learn or measure it well."
        )
    if rows[commonest] >= _LOPSIDED * rows[rarest]:
        yield Message(
            f"{commonest!r} has {rows[commonest] // rows[rarest]} times the rows of {rarest!r}, "
            "whose samples will borrow its words."
        )
    if (unknown := report["unknown_rate"]) > _MANY_UNKNOWN:
        yield Message(f"{unknown:.0%} of held-out tokens are not in the training text.")
    if (repeats := report["duplicates"] / sentence_count) > _MANY_DUPLICATES:
        yield Message(f"{repeats:.0%} of training sentences are repeats, which a model will copy.")
