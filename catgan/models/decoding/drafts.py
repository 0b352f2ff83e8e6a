"""Departure from the paper: the discriminator keeps the best of several drafts of each sentence.

This follows discriminator rejection sampling (Azadi et al. 2019) and SelfGAN (Scialom et al. 2021).
"""

from collections.abc import Sequence

import torch

from catgan.models.decoding.subword_batch import BatchOptions, SubwordBatch
from catgan.models.discriminators.reading import ReadingDiscriminator
from catgan.models.text_generator import DecodedSentence, Draft, SentenceKey
from catgan.storage.judge import Judge


class DraftedBatch:
    """Writes all the drafts together, and chooses among them in a last step.

    A sentence's first draft is what its seed gives with no drafts, and stands for it until then.
    """

    def __init__(
        self,
        options: BatchOptions,
        keys: Sequence[SentenceKey],
        temperatures: Sequence[float],
        drafts: int,
        discriminator: ReadingDiscriminator,
        judge: Judge | None = None,
    ) -> None:
        """With a `judge`, drafts that are training sentences are passed over."""
        self._keys, self._count, self._tokenizer = keys, drafts, options.generator.tokenizer
        self._discriminator, self._judge = discriminator, judge
        self.drafting = SubwordBatch(
            options,
            [(*key, draft) if draft else key for key in keys for draft in range(drafts)],
            [temperature for temperature in temperatures for _ in range(drafts)],
        )
        """Its rows are the first sentence's drafts, then the second's, and so on."""
        self.rows = torch.arange(len(keys))
        self._kept: dict[int, int] = {}
        """For each finished sentence, the row of `drafting` that was chosen."""
        self._drafts: dict[int, list[Draft]] = {}

    def step(self) -> None:
        if len(self.drafting.rows):
            self.drafting.step()
        elif len(self.rows):
            self._choose(self.rows.tolist())
            self.rows = self.rows[:0]

    def abandon(self, rows: range) -> None:
        self.drafting.abandon(range(rows.start * self._count, rows.stop * self._count))
        self.rows = self.rows[(self.rows < rows.start) | (self.rows >= rows.stop)]

    def finished(self) -> list[DecodedSentence]:
        while len(self.rows):
            self.step()
        return self.written(range(len(self._keys)))

    def written(self, rows: range, explained: bool = True) -> list[DecodedSentence]:
        sentences = []
        for row in rows:
            best = self._kept.get(row, row * self._count)
            (sentence,) = self.drafting.written(range(best, best + 1), explained)
            sentences.append(sentence._replace(drafts=self._drafts.get(row, ())))
        return sentences

    def _choose(self, rows: list[int]) -> None:
        count, discriminator = self._count, self._discriminator
        groups = [range(row * count, (row + 1) * count) for row in rows]
        drafts = [draft for group in groups for draft in self.drafting.written(group, False)]
        texts = [draft.text(self._tokenizer) for draft in drafts]
        asked = [discriminator.categories[self._keys[row][1]] for row in rows for _ in range(count)]
        verdicts = discriminator.verdicts(texts, asked)
        copied: Sequence[bool | None] = [None] * len(drafts)
        if self._judge:
            copied = self._judge.copied([draft.tokens for draft in drafts])
        for index, (row, group) in enumerate(zip(rows, groups, strict=True)):
            part = slice(index * count, (index + 1) * count)
            best = discriminator.best(verdicts[part], copied[part])
            chosen = [place == best for place in range(count)]
            self._drafts[row] = list(map(Draft, texts[part], verdicts[part], copied[part], chosen))
            self._kept[row] = group[best]
