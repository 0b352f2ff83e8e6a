"""Making the validation and test parts that a corpus lacks, out of its training rows."""

import random
from collections import Counter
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


Splits = dict[str, dict[str, list[Document]]]
"""By split, and then by category."""
Key = tuple[int, ...]
"""A hash for each sentence of a row, which is equal for text that differs only in letter case."""


def hold_out(splits: Splits) -> list[str]:
    """Move training rows to the parts that a category lacks, with equal text all on one side.

    Returns the categories that have too little different text for that, and are split by row.
    """
    training = splits["train"]
    lacking = {name: [p for p in ("valid", "test") if not splits[p][name]] for name in training}
    if not any(lacking.values()):
        return []
    keys = {category: list(map(_key, rows)) for category, rows in training.items()}
    uses = Counter(sentence for key in set().union(*keys.values()) for sentence in set(key))
    part_of: dict[Key, str] = {}  # shared by the categories, since a text may have two labels
    for category in sorted(training, key=lambda category: bool(lacking[category])):
        for part in lacking[category]:
            part_of |= dict.fromkeys(
                _choose_held_out(Counter(keys[category]), part, part_of, uses), part
            )
        part_of |= {key: "train" for key in keys[category] if key not in part_of}
    seen = {sentence for key, part in part_of.items() if part == "train" for sentence in key}
    overlapping = []
    for category, rows in training.items():
        parts = [part_of[key] for key in keys[category]]
        if "train" in parts and ("valid" in parts or "valid" not in lacking[category]):
            training[category] = [row for row, p in zip(rows, parts, strict=True) if p == "train"]
            for row, part in zip(rows, parts, strict=True):
                # A sentence that training has too, such as "Thanks!", stays there.
                for sentence in _sentences_of(row) if part != "train" else ():
                    side = "train" if _key(sentence)[0] in seen else part
                    splits[side][category].append(sentence)
        elif len(rows) > 1:
            hold_out_by_row(splits, category)
            overlapping.append(category)
    return overlapping


def _key(row: Document) -> Key:
    return tuple(hash(" ".join(sentence).casefold()) for sentence in row.masked)


def _choose_held_out(
    copies: Counter[Key], part: str, part_of: dict[Key, str], uses: Counter[int]
) -> list[Key]:
    """Choose a category's texts to move to `part`. Each has a sentence that no other text has.

    `copies` counts the rows of each text, and `uses` the texts that have each sentence.
    """
    taken = sum(part_of.get(key) == part for key in copies)
    remaining = [key for key in copies if part_of.get(key, "train") == "train"]
    free = [key for key in remaining if key not in part_of and 1 in map(uses.get, key)]
    wanted = _held_out_count(len(remaining) + taken) - taken
    if len(remaining) < 2 or not free or wanted < 1:
        return []
    # A text with more copies than the whole part should have would be nearly all of it.
    most = max(_held_out_count(copies.total()), min(copies[key] for key in free))
    free = [key for key in free if copies[key] <= most]
    return _divide(free, min(wanted, len(free)))[1]


def _sentences_of(row: Document) -> list[Document]:
    """A document for each sentence. If masking changed their number, only masked ones are kept."""
    typed = row.typed if len(row.typed) == len(row.masked) else row.masked
    return [Document([a], [b]) for a, b in zip(typed, row.masked, strict=True)]


def hold_out_by_row(splits: Splits, category: str) -> None:
    """Hold out random rows, even if equal rows stay in training, as earlier releases did."""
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
    rest = [item for index, item in enumerate(items) if index not in drawn]
    return rest, [items[index] for index in sorted(drawn)]
