"""The user's rows, dealt into folds so that each can be tested by sentences that never saw it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from catgan.data.sources import Row
from catgan.errors import CatGANError, Option

MIN_ROWS, MAX_ROWS, MAX_CATEGORIES = 5, 20_000, 100
FOLDS = 10
TEST_FOLD = FOLDS
"""Separate test rows count as one more fold."""
_WORD = re.compile(r"\w+")

Labels = NDArray[np.str_]
Vectors = NDArray[np.float32]
"""Sentence embeddings of length one, a row for each text."""


def words_of(text: str) -> tuple[str, ...]:
    """The lower-case words of a text. Texts with the same words count as the same."""
    return tuple(_WORD.findall(text.casefold().replace("'", "").replace("’", "")))


class Candidate(NamedTuple):
    text: str
    label: str
    seen: frozenset[int] = frozenset()
    """The folds of the rows that it may have been written from. It is not tested on those."""
    flaw: str = ""
    """The reason to drop it, if there is one."""


@dataclass(frozen=True)
class Examples:
    categories: list[str]
    texts: list[str]
    labels: Labels
    folds: NDArray[np.int64]
    too_small: dict[str, int]
    """The categories that were left out, with their numbers of different rows."""

    @classmethod
    def of(cls, rows: Sequence[Row], seed: int) -> "Examples":
        """Drop repeated rows and tiny categories, and spread each category over the folds."""
        if len(rows) > MAX_ROWS:
            raise CatGANError(
                f"The limit here is {MAX_ROWS:,} rows, and there are {len(rows):,}. "
                "Take a sample with ",
                Option("max_rows"),
                ", which limits each file.",
            )
        different = {words_of(text): (text, label) for text, label in reversed(rows)}
        different.pop((), None)
        counts = Counter(dict.fromkeys(sorted({label for _, label in rows}), 0))
        counts.update(label for _, label in different.values())
        names = [name for name, count in counts.items() if count >= MIN_ROWS]
        if not names:
            raise CatGANError(
                f"There are too few rows. A category needs at least {MIN_ROWS} different ones, and "
                f"the largest has {max(counts.values(), default=0)}."
            )
        if len(names) > MAX_CATEGORIES:
            raise CatGANError(f"The limit here is {MAX_CATEGORIES} categories, not {len(names)}.")
        kept = sorted(row for row in different.values() if counts[row[1]] >= MIN_ROWS)
        Random(seed).shuffle(kept)
        kept.sort(key=lambda row: names.index(row[1]))
        labels = np.array([label for _, label in kept])
        small = {name: count for name, count in counts.items() if count < MIN_ROWS}
        return cls(names, [text for text, _ in kept], labels, np.arange(len(kept)) % FOLDS, small)

    @property
    def sizes(self) -> dict[str, int]:
        return dict(Counter(self.labels.tolist()))
