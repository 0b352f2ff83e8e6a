"""Likelihood training of an adapter on a pretrained language model: `mle`'s preset `pretrained`."""

import math
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor

from catgan.data.batches import Encoded, pad
from catgan.data.corpus import labels, sentences
from catgan.data.vocabulary import END, LIMIT, RESERVED
from catgan.evaluation.measure import Samples
from catgan.methods.base import Check, Method, Plan, Task
from catgan.methods.common.checks import check_samples
from catgan.methods.common.supervised import Schedule, Supervised
from catgan.metrics.likelihood import Scored
from catgan.models.decoding.subword_batch import BatchOptions, SubwordBatch
from catgan.models.generators.pretrained import ARCHITECTURE
from catgan.models.pretrained import base
from catgan.models.pretrained.adapter import AdapterSettings, TrainableGenerator
from catgan.models.pretrained.subwords import Subwords, as_written
from catgan.settings import Count, settings
from catgan.storage.checkpoint import PRETRAINED

_SPARE_LENGTH = 1.25
"""A sample is cut off this much beyond the longest training sentence."""


@settings
class PretrainedSettings:
    base: str = base.SMALL
    """`USER/NAME` on the Hub, with or without `@REVISION`, or a folder."""
    vocabulary: Count = LIMIT
    """The corpus's words that are listed with the model. It writes others too."""
    check_samples: Count = 20
    check_sentences: Count = 100
    max_steps: Count = 1000
    """A large corpus gets fewer epochs, down to this many steps."""
    adapter: AdapterSettings = AdapterSettings()
    likelihood: Schedule = Schedule(
        epochs=3,
        min_steps=40,
        batch=16,
        rate=1.5e-3,
        weight_decay=0.01,
        clip=3,  # Any lower, and batches of long sentences would count for less.
        shortlist=0,
        checks=4,
    )


class AdapterLikelihood(Supervised):
    name = "likelihood"
    pretraining = True

    def __init__(
        self, generator: TrainableGenerator, text: Encoded, task: Task, settings: PretrainedSettings
    ) -> None:
        super().__init__(generator.adapter, task, settings.likelihood, text)
        self.generator, self.settings = generator, settings
        self.limit(settings.max_steps)
        self.batch_tokens = self.schedule.batch * float(text.lengths.float().mean())

    def loss(self, batch: Encoded) -> Tensor:
        rows = [[i - len(RESERVED) for i in row if i > END] for row in batch.ids.tolist()]
        return self.generator.nats(batch.categories, rows).sum() / self.batch_tokens

    def check(self) -> Check:
        task, categories = self.task, range(len(self.task.corpus.categories))
        count = max(2, self.settings.check_samples // len(categories))
        keys = [(task.seed, category, index) for category in categories for index in range(count)]
        samples = SubwordBatch(BatchOptions(self.generator), keys, [1.0] * len(keys)).finished()
        scores = self.generator.sentence_nll(task.corpus.valid, self.settings.check_sentences)
        valid = [Scored(nats.double().numpy(), words.numpy()) for nats, words in scores]
        return check_samples(Samples.of([samples], count), valid, task)


def likelihood(
    task: Task, settings: PretrainedSettings
) -> tuple[AdapterLikelihood, dict[str, Any]]:
    """Load the base and give it a new adapter. Returns the phase, and the `facts` of its plan."""
    task.require_real_text()
    corpus = task.corpus
    model, tokenizer, identity = base.load(base.Base.named(settings.base))
    subwords = Subwords(tokenizer)
    rows = subwords.encode(as_written(row, corpus.tokenizer) for row in sentences(corpus.train))
    max_subwords = math.ceil(_SPARE_LENGTH * (max(map(len, rows)) + 1))
    generator = TrainableGenerator(
        model.to(task.device),
        subwords,
        corpus.categories,
        corpus.tokenizer,
        torch.tensor(subwords.writable(rows, settings.adapter.closed_below)),
        max_subwords,
        settings.adapter,
        settings.likelihood.bfloat16,
    )
    # `Encoded` has its own padding and end marks, so the base's tokens move up past them.
    ids = pad([[index + len(RESERVED) for index in row] for row in rows])
    text = Encoded(ids, torch.tensor(labels(corpus.train)))
    phase = AdapterLikelihood(generator, text, task, settings)
    return phase, {"base": asdict(identity), "max_subwords": max_subwords}


def plan(task: Task, settings: PretrainedSettings) -> Plan:
    phase, facts = likelihood(task, settings)
    return Plan(phase.network, [phase], facts=facts)


METHOD = Method(ARCHITECTURE, {PRETRAINED: PretrainedSettings()}, plan)
