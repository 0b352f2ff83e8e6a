"""`rewrite`, our pretrained transfer model: an adapter that learns to undo rough flips."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from random import Random
from typing import Any

import torch
from torch import Tensor

from catgan.data.batches import Encoded
from catgan.data.vocabulary import LIMIT
from catgan.errors import CatGANError
from catgan.methods.base import Check, Method, Plan, Task
from catgan.methods.common.checks import check_transfer
from catgan.methods.common.supervised import Descent, Schedule
from catgan.methods.transfer.rewrite_examples import Examples
from catgan.methods.transfer.rough_flips import Pair
from catgan.models.pretrained import base
from catgan.models.pretrained.adapter import LoraSettings
from catgan.models.pretrained.seq2seq import TrainableSeq2Seq
from catgan.models.pretrained.subwords import as_written
from catgan.models.rewriters.rewrite_search import (
    ADD,
    ARCHITECTURE,
    FLIP,
    NEGATE,
    Draft,
    RewriteSearch,
    RewriteSearchSettings,
)
from catgan.models.rewriters.verdicts import ENGLISH, written
from catgan.seeds import derive
from catgan.settings import Count, Share, settings

RESTORING, ADDING = "restoring", "adding"
_SECOND_SHARE = 0.3
"""Of the first phase's steps and time."""
_POOL = 12
"""Batches are cut from this many batches' worth of pairs, sorted by length."""


@settings
class RewriteSettings:
    base: str = base.REWRITER
    """A T5 model: `USER/NAME` on the Hub, with or without `@REVISION`, or a folder."""
    also: str = ""
    """More text of the same two styles, in any form that DATA takes."""
    also_share: Share = 0.25
    vocabulary: Count = LIMIT
    """The corpus's words that are listed with the model. It writes others too."""
    asked_words: Count = 3500
    """The base is asked the style of this many words."""
    trust_above: Share = 0.8
    """A base that names fewer of the training sentences' styles has its verdict fitted to them."""
    check_samples: Count = 16
    check_pairs: Count = 64
    max_steps: Count = 500
    adapter: LoraSettings = LoraSettings(rank=8, alpha=16)
    restoring: Schedule = Schedule(
        epochs=4, min_steps=60, batch=16, rate=2e-3, weight_decay=0.01, shortlist=0, checks=4
    )
    special_share: Share = 0.55
    """In the second phase, this share of the pairs teaches adding words, or negating."""
    adding: Schedule = Schedule(
        epochs=1, min_steps=20, batch=16, rate=1e-3, weight_decay=0.01, shortlist=0, checks=1
    )
    search: RewriteSearchSettings = RewriteSearchSettings()


class Restoring(Descent):
    """The adapter learns to give back the real sentence."""

    def __init__(
        self, name: str, network: TrainableSeq2Seq, examples: Examples, settings: RewriteSettings
    ) -> None:
        self.name, self.first = name, name == RESTORING
        schedule = settings.restoring if self.first else settings.adding
        super().__init__(network.adapter, examples.task, schedule)
        self.rewriter, self.examples, self.settings = network, examples, settings
        self.special = 0.0 if self.first else settings.special_share
        self.time_share = 1.0 if self.first else _SECOND_SHARE
        self.limit(math.ceil(self.time_share * settings.max_steps))
        self.parts = {**self.parts, "styles of words": examples}
        self._pool: tuple[int, list[list[Pair]]] = (-1, [])

    def start(self) -> None:
        if self.first:
            self.examples.consult(self.settings.trust_above)

    def step(self, step: int, progress: float) -> dict[str, Any]:
        pool, index = divmod(step - 1, _POOL)
        if pool != self._pool[0]:
            size, seed = self.schedule.batch, derive(self.task.seed, pool) + (not self.first)
            pairs = self.examples.pairs(_POOL * size, self.special, seed)
            lengths = [len(row) for row in self.rewriter.ids([written(p.real) for p in pairs])]
            pairs = [pairs[i] for i in sorted(range(len(pairs)), key=lengths.__getitem__)]
            batches = [pairs[start : start + size] for start in range(0, len(pairs), size)]
            self._pool = pool, Random(seed).sample(batches, len(batches))
        batches = self._pool[1]
        return self.descend(self.nats(batches[index % len(batches)]).mean(), progress)

    def nats(self, pairs: Sequence[Pair]) -> Tensor:
        names = self.rewriter.styles
        prompts = [
            NEGATE.format(text=written(flip))
            if style is None
            else (ADD if neutral else FLIP).format(style=names[style], text=written(flip))
            for flip, _, style, neutral in pairs
        ]
        return self.rewriter.nats(prompts, [written(pair.real) for pair in pairs])

    @cached_property
    def _held_out(self) -> list[Pair]:
        return self.examples.held_out(self.settings.check_pairs, self.special)

    @torch.no_grad()
    def check(self) -> Check:
        loss = self.nats(self._held_out).mean().item()
        figures = check_transfer(self._rewritten, self.task, self.settings.check_samples)
        return Check({"restoring": loss, **figures}, loss=loss)

    def _rewritten(self, text: Encoded) -> list[list[int]]:
        vocabulary, tokenizer, found = self.task.vocabulary, self.task.corpus.tokenizer, []
        for ids, style in zip(text.ids.tolist(), text.categories.tolist(), strict=True):
            source = Draft.of(ENGLISH.tokenize(as_written(vocabulary.decode(ids), tokenizer)))
            search = RewriteSearch(self.rewriter, vocabulary, self.settings.search, 1 - style)
            rewrite = written(search.rewrite([source])[0].words)
            found.append(vocabulary.encode(tokenizer.tokenize(rewrite)))
        return found


def plan(task: Task, settings: RewriteSettings) -> Plan:
    if task.corpus.oracle or task.corpus.puzzle:
        raise CatGANError("A pretrained model needs real text, and this corpus is synthetic.")
    model, tokenizer, found = base.load(base.Base.named(settings.base), base.SEQ2SEQ)
    shape = settings.adapter, settings.restoring.bfloat16
    network = TrainableSeq2Seq(model.to(task.device), tokenizer, task.categories, *shape)
    examples = Examples(network, task, settings.also, settings.also_share, settings.asked_words)
    phases = [Restoring(name, network, examples, settings) for name in (RESTORING, ADDING)]
    return Plan(network.adapter, list(phases), facts={"base": asdict(found)})


METHOD = Method({"compact": RewriteSettings()}, plan, "transfer", ARCHITECTURE, ARCHITECTURE)
