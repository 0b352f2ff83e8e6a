"""What training would see of a corpus, and what is likely to go wrong with it."""

from dataclasses import asdict
from typing import Any

import numpy as np

from catgan.data.corpus import sentences
from catgan.data.loading import Loaded
from catgan.data.vocabulary import LIMIT, Vocabulary

_FEW_SENTENCES, _FEW_ROWS, _LOPSIDED, _MANY_UNKNOWN, _MANY_DUPLICATES = 1000, 20, 20, 0.15, 0.3


def inspect(loaded: Loaded) -> dict[str, Any]:
    corpus = loaded.corpus
    vocabulary, train = Vocabulary.build(corpus.counts, LIMIT), sentences(corpus.train)
    held_out = sentences(corpus.valid) + sentences(corpus.test)
    lengths = np.fromiter(map(len, train), int, len(train))
    different = {hash(tuple(row)) for row in train}
    unknown = [token not in vocabulary for row in held_out for token in row]
    found: dict[str, Any] = {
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
        "columns": loaded.columns,
        **account(loaded),
        "tokens": _kind(loaded),
        "tokenizer": asdict(corpus.tokenizer),
    }
    return found | {"warnings": loaded.account.notes + _warnings(found, len(train))}


def account(loaded: Loaded) -> dict[str, Any]:
    """Each file's role, and where its rows went."""
    found = asdict(loaded.account)
    rows = {key: found[key] for key in ("read", "used", "dropped")}
    return {"files": found["files"], "unread": found["unread"], "rows": rows}


def _kind(loaded: Loaded) -> str:
    chosen = loaded.corpus.split_by
    return "spaces" if chosen is None else "characters" if chosen.characters else "words"


def _warnings(found: dict[str, Any], count: int) -> list[str]:
    rows = found["categories"]
    rarest, commonest = min(rows, key=rows.get), max(rows, key=rows.get)
    checks = {
        f"With {count:,} training sentences, a new model will mostly recite or garble them. "
        "For English, adapt a pretrained one with --preset pretrained.": count < _FEW_SENTENCES,
        f"{rarest!r} has only {rows[rarest]} rows, too few to learn or measure it well.": (
            rows[rarest] < _FEW_ROWS
        ),
        f"{commonest!r} has {rows[commonest] // rows[rarest]} times the rows of {rarest!r}, whose "
        "samples will borrow its words.": rows[commonest] >= _LOPSIDED * rows[rarest],
        f"{found['unknown_rate']:.0%} of held-out tokens are not in the training text.": (
            found["unknown_rate"] > _MANY_UNKNOWN
        ),
        f"{found['duplicates'] / count:.0%} of training sentences are repeats, which a model "
        "will copy.": found["duplicates"] > _MANY_DUPLICATES * count,
    }
    return [warning for warning, applies in checks.items() if applies]
