"""Sentences as padded id tensors, and the orders in which training reads them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from catgan.data.corpus import Split, labels, sentences
from catgan.data.vocabulary import END, PAD, Vocabulary

_POOL = 50
"""Batches are cut from this many batches' worth of sentences, sorted by length."""


def pad(rows: Sequence[Sequence[int]], width: int = 1) -> Tensor:
    """Each row, then the end mark, then padding: at least `width` columns."""
    ids = np.full((len(rows), max([width, *(len(row) + 1 for row in rows)])), PAD, dtype=np.int64)
    for target, row in zip(ids, rows, strict=True):
        target[: len(row)] = row
        target[len(row)] = END
    return torch.from_numpy(ids)


def trim(ids: Tensor) -> Tensor:
    """Drop the columns that hold only padding."""
    return ids[:, : int((ids != PAD).sum(1).max())]


@dataclass(frozen=True)
class Encoded:
    """Padded sentences, each with the index of its category."""

    ids: Tensor  # (sentences, width)
    categories: Tensor  # (sentences,)

    @classmethod
    def of(cls, split: Split, vocabulary: Vocabulary) -> "Encoded":
        rows = [vocabulary.encode(sentence) for sentence in sentences(split)]
        return cls(pad(rows), torch.tensor(labels(split), dtype=torch.long))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Tensor) -> "Encoded":
        return Encoded(self.ids[rows], self.categories[rows])

    def batch(self, rows: Tensor) -> "Encoded":
        """These rows, without the columns that hold only padding."""
        return Encoded(trim(self.ids[rows]), self.categories[rows])

    def to(self, device: torch.device) -> "Encoded":
        return Encoded(self.ids.to(device), self.categories.to(device))

    @property
    def lengths(self) -> Tensor:
        """Tokens in each sentence, the end mark included."""
        return (self.ids != PAD).sum(1)

    def uses(self, vocabulary: int) -> Tensor:
        """(categories, vocabulary): how often each category's text has each token."""
        groups = (self.ids[self.categories == category] for category in self.categories.unique())
        return torch.stack([ids.flatten().bincount(minlength=vocabulary) for ids in groups])

    def by_length(self, size: int) -> Iterator[Tensor]:
        """Row numbers of batches that cover every sentence once, with little padding."""
        yield from self.lengths.argsort(stable=True).split(size)

    def shuffled(self, size: int, seed: int) -> list[Tensor]:
        """Row numbers of one epoch's batches: each of similar lengths, in random order."""
        rng = torch.Generator().manual_seed(seed)
        lengths = self.lengths.cpu()
        batches = [
            batch
            for pool in torch.randperm(len(self), generator=rng).split(size * _POOL)
            for batch in pool[lengths[pool].argsort(stable=True)].split(size)
        ]
        return [batches[i] for i in torch.randperm(len(batches), generator=rng).tolist()]
