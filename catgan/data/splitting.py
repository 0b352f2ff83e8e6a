"""Making the validation and test parts that a corpus lacks, out of its training rows."""

import random
from collections import Counter
from itertools import chain
from typing import NamedTuple, TypeVar

from catgan.data.corpus import Sentence

T = TypeVar("T")
HELD_OUT_SHARE = 0.1
MAX_HELD_OUT = 2000
"""The most different rows of a category in a part that is made."""


class Document(NamedTuple):
    """The sentences of one row."""

    typed: list[Sentence]
    masked: list[Sentence]
    """Without addresses and long numbers. This is what a model is trained on."""


Documents = dict[str, list[Document]]
"""By category."""
Splits = dict[str, Documents]
Key = tuple[int, ...]
"""A hash for each sentence of a row, which is equal for text that differs only in letter case."""


def hold_out(splits: Splits) -> list[str]:
    """Move training rows to the parts that a category lacks, with equal text all on one side.

    Returns the categories for which that is impossible, as they have too little different text.
    """
    training = splits["train"]
    lacking = {
        category: [part for part in ("valid", "test") if not splits[part][category]]
        for category in training
    }
    if not any(lacking.values()):
        return []
    keys = {category: [_key(row) for row in rows] for category, rows in training.items()}
    different = set(chain.from_iterable(keys.values()))
    uses = Counter(sentence for key in different for sentence in set(key))
    original = {key for key in different if any(uses[sentence] == 1 for sentence in key)}
    part_of: dict[Key, str] = {}  # shared by the categories, since a text may have two labels
    for category in sorted(training, key=lambda category: bool(lacking[category])):
        _assign(Counter(keys[category]), lacking[category], original, part_of)
    overlapping = []
    for category, rows in training.items():
        parts = [part_of[key] for key in keys[category]]
        if "train" in parts and ("valid" in parts or "valid" not in lacking[category]):
            training[category] = []
            for row, part in zip(rows, parts, strict=True):
                splits[part][category].append(row)
        elif len(rows) > 1:
            _hold_out_rows(splits, category)
            overlapping.append(category)
    return overlapping + _return_shared_sentences(splits, lacking, overlapping)


def _key(row: Document) -> Key:
    return tuple(hash(" ".join(sentence).casefold()) for sentence in row.masked)


def _assign(
    copies: Counter[Key], parts: list[str], original: set[Key], part_of: dict[Key, str]
) -> None:
    """Put each text of one category in `part_of`, unless it is there. `copies` counts their rows.

    Texts are held out if possible from the `original` ones, with a sentence that no other has.
    """
    for part in parts:
        remaining = [key for key in copies if part_of.get(key, "train") == "train"]
        free = [key for key in remaining if key not in part_of]
        taken = sum(part_of.get(key) == part for key in copies)
        wanted = _held_out_count(len(remaining) + taken) - taken
        if len(remaining) < 2 or not free or wanted < 1:
            continue
        free = [key for key in free if key in original] or free
        # A text with more copies than the whole part should have would be nearly all of it.
        most = max(_held_out_count(copies.total()), min(copies[key] for key in free))
        free = [key for key in free if copies[key] <= most]
        part_of |= dict.fromkeys(_divide(free, min(wanted, len(free)))[1], part)
    for key in copies:
        part_of.setdefault(key, "train")


def _return_shared_sentences(
    splits: Splits, made: dict[str, list[str]], overlapping: list[str]
) -> list[str]:
    """Move back to training each held-out sentence that a training row has too, as `Thanks!`.

    Returns the categories in which that would leave a part empty, and which stay as they are.
    """
    training = splits["train"]
    seen = {sentence for rows in training.values() for row in rows for sentence in _key(row)}
    stuck = []
    for category, parts in made.items():
        for part in parts if category not in overlapping else ():
            held, returned = [], []
            for row in splits[part][category]:
                shared, rest = _divide_sentences(row, seen)
                held += [rest] if rest.typed else []
                returned += [shared] if shared.typed else []
            if held:
                splits[part][category] = held
                training[category] += returned
            elif returned and category not in stuck:
                stuck.append(category)
    return stuck


def _divide_sentences(row: Document, seen: set[int]) -> tuple[Document, Document]:
    """The sentences of a row whose masked form was `seen`, and the others."""
    # Masking can change where a row is cut into sentences. Such a row is divided masked.
    typed = row.typed if len(row.typed) == len(row.masked) else row.masked
    shared, rest = Document([], []), Document([], [])
    for as_typed, as_masked, key in zip(typed, row.masked, _key(row), strict=True):
        side = shared if key in seen else rest
        side.typed.append(as_typed)
        side.masked.append(as_masked)
    return shared, rest if shared.typed else row


def hold_out_by_row(splits: Splits) -> None:
    """The split of earlier releases, which takes no notice of equal rows."""
    for category in splits["train"]:
        _hold_out_rows(splits, category)


def _hold_out_rows(splits: Splits, category: str) -> None:
    for part in ("valid", "test"):
        rows = splits["train"][category]
        if not splits[part][category] and len(rows) > 1:
            divided = _divide(rows, _held_out_count(len(rows)))
            splits["train"][category], splits[part][category] = divided


def validate_on_training(splits: Splits) -> bool:
    """Copy some training rows to each category with no validation part. Returns whether any did."""
    training, valid = splits["train"], splits["valid"]
    lacking = [category for category, rows in training.items() if rows and not valid[category]]
    for category in lacking:
        valid[category] = _divide(training[category], _held_out_count(len(training[category])))[1]
    return bool(lacking)


def _held_out_count(rows: int) -> int:
    return max(1, min(MAX_HELD_OUT, round(rows * HELD_OUT_SHARE)))


def _divide(items: list[T], count: int) -> tuple[list[T], list[T]]:
    """The rest, and `count` items drawn at random, the same every time. Both keep their order."""
    drawn = set(random.Random(0).sample(range(len(items)), count))
    return [item for i, item in enumerate(items) if i not in drawn], [
        items[i] for i in sorted(drawn)
    ]
