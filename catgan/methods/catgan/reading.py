"""Training the discriminator that reads whole sentences, against an adapter's samples."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.data.corpus import Split, labels, sentences
from catgan.evaluation.references import sample_of
from catgan.methods.catgan.losses import relative
from catgan.methods.common.adversarial import (
    DiscriminatorTrainer,
    RealText,
    ReplayBuffer,
    descend,
    new_seed,
)
from catgan.methods.mle_lm import AdapterLikelihood
from catgan.models.decoding.subword_batch import BatchOptions, SubwordBatch
from catgan.models.discriminators.reading import Heads, ReadingDiscriminator, SentenceReader
from catgan.models.pretrained import base
from catgan.models.pretrained.serving import ServedGenerator, shared_base
from catgan.models.pretrained.subwords import as_written

_FAKE_TEMPERATURE = 1.1
"""Fakes are hot and untruncated, so that the discriminator learns to catch nonsense. Against
truncated ones it would learn to catch blandness, and would then prefer the wildest draft."""
_CHECKED_SENTENCES = 100


class ReadingTrainer(DiscriminatorTrainer):
    """Departure: in place of Eq. 1, each head is a logistic regression, so gives a probability.

    One tells real text from the latest samples. The other tells real text's categories apart.
    """

    def __init__(self, likelihood: AdapterLikelihood, settings: Any) -> None:
        """`settings` are a `CooperativeSettings`."""
        task, shape, self.likelihood = likelihood.task, settings.discriminator, likelihood
        self.shared = shared_base(base.Base.named(settings.base), task.device)
        self.reader = SentenceReader(self.shared, shape.layers)
        self.heads = Heads(self.reader.size, len(task.categories)).to(task.device)
        self.discriminator = ReadingDiscriminator(
            self.reader, self.heads, task.categories, shape.category_weight
        )
        optimiser = torch.optim.Adam(self.heads.parameters(), settings.evolution.discriminator_rate)
        super().__init__(self.heads, optimiser, RealText(task), settings.evolution)
        self.fakes = ReplayBuffer(1, self.settings.recent_samples, self.reader.size).to(task.device)
        self.parts["recent samples"] = self.fakes

    @cached_property
    def real(self) -> tuple[Tensor, Tensor]:
        """The features of some training sentences, and their categories."""
        return self._read(self.task.corpus.train, self.settings.real_sentences)

    def _read(self, split: Split, count: int) -> tuple[Tensor, Tensor]:
        chosen = sample_of(split, max(2, count // self.k), self.task.seed)
        texts = [as_written(row, self.task.corpus.tokenizer) for row in sentences(chosen)]
        return self.reader.features(texts), torch.tensor(labels(chosen), device=self.task.device)

    def writer(self) -> ServedGenerator:
        """The generator as it is now, in the form that serves it, which samples much faster."""
        trained = self.likelihood.generator
        return ServedGenerator(
            self.shared,
            trained.adapter.state_dict(),
            self.likelihood.settings.adapter,
            trained.categories,
            trained.tokenizer,
            trained.max_subwords,
        )

    def sample(self, count: int, seed: int) -> tuple[list[str], Tensor, float]:
        """`count` fakes by the generator as it is, their categories, and their NLL_div (Eq. 12)."""
        keys = [(seed, (seed + row) % self.k, row) for row in range(count)]
        batch = SubwordBatch(BatchOptions(self.writer()), keys, [_FAKE_TEMPERATURE] * count)
        samples = batch.finished()
        nll_div = sum(sample.nats for sample in samples) / sum(sample.scored for sample in samples)
        texts = [sample.text(self.task.corpus.tokenizer) for sample in samples]
        return texts, torch.tensor([category for _, category, _ in keys]), nll_div

    @torch.no_grad()
    def f_temp(self, features: Tensor, categories: Tensor) -> float:
        """Eq. 13. Departure: a sample counts as far as it is of its category."""
        real, _ = self.heads(*self.real)
        fake, category = self.heads(features, categories)
        return (relative(fake, real).sigmoid() * category.exp()).mean().item()

    def start(self) -> None:
        """The real text is read in the first step, where the time budget counts it."""

    def train_on_samples(self) -> float:
        texts, _, _ = self.sample(self.settings.warm_up_samples, new_seed())
        return self.train_against([self.reader.features(texts)])

    def train_against(self, fakes: Sequence[Tensor]) -> float:
        """Remember these batches of features, and go on fitting both heads. Returns the loss."""
        heads, (real, categories) = self.heads, self.real
        heads.standardise(real)
        self.fakes.add(torch.cat(list(fakes)).unique(dim=0))
        real = heads.standardised(real)
        fake = heads.standardised(self.fakes.features[0, : int(self.fakes.count)])
        balance = 1 / categories.bincount()
        for _ in range(self.settings.discriminator_steps):
            loss = (F.softplus(-heads.real(real)).mean() + F.softplus(heads.real(fake)).mean()) / 2
            category_loss = F.cross_entropy(heads.category(real), categories, balance)
            penalty = heads.real.weight.square().sum() + heads.category.weight.square().sum()
            descend(self.optimiser, loss + category_loss + self.settings.ridge * penalty)
        return loss.item()

    def held_out_scores(self) -> tuple[Tensor, Tensor]:
        texts, categories, _ = self.sample(_CHECKED_SENTENCES, new_seed())
        real, _ = self.heads(*self._read(self.task.corpus.valid, _CHECKED_SENTENCES))
        fake, _ = self.heads(self.reader.features(texts), categories)
        return real[None], fake[None]
