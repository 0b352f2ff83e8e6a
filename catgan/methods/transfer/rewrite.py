"""`rewrite`, our pretrained transfer model: a small student of a larger language model.

The teacher flips real and invented sentences (`teaching.py`). The student then learns both
directions of the flips that pass a filter, and of the example pairs.
"""

from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import torch
from torch import Tensor

from catgan.data.batches import Encoded
from catgan.data.vocabulary import LIMIT
from catgan.errors import CatGANError, Option
from catgan.methods.base import Check, Method, Plan, Task
from catgan.methods.common.checks import check_transfer
from catgan.methods.common.supervised import Descent, Schedule
from catgan.methods.transfer.rewrite_examples import (
    Pair,
    further_sentences,
    read_pairs,
    written_sentences,
)
from catgan.methods.transfer.teaching import FilterSettings, Lessons, Teaching, TeachingSettings
from catgan.models.pretrained import base
from catgan.models.pretrained.adapter import LoraSettings
from catgan.models.pretrained.subwords import as_written
from catgan.models.rewriters.student import ARCHITECTURE, TrainableStudent
from catgan.seeds import derive
from catgan.settings import Count, Share, settings

_POOL = 16
"""Batches are cut from this many batches' worth of pairs, sorted by length."""
_HELD_OUT = 16
"""The most flips that are kept back for the checks."""
_MOST_REPEATS = 8
"""The student sees an example pair at most this often in each direction, if it has flips too."""
_JOINED_SHARE, _LOWER_CASE_SHARE, _NO_STOP_SHARE = 0.3, 0.1, 0.15
_JOINED_LENGTH = 200
"""Two examples are joined only if their four sentences have fewer characters than this."""


@settings
class RewriteSettings:
    base: str = base.MEDIUM
    """The student: `USER/NAME` on the Hub, with or without `@REVISION`, or a folder."""
    pairs: str = ""
    """A table of example pairs, with a column named after each style."""
    also: str = ""
    """More text of the same two styles, in any form that DATA takes."""
    vocabulary: Count = LIMIT
    """How many of the corpus's words are stored with the model. It can write others too."""
    check_samples: Count = 16
    max_steps: Count = 400
    example_share: Share = 0.35
    """At most this share of what the student sees are example pairs. The rest are flips."""
    teaching: TeachingSettings = TeachingSettings()
    filter: FilterSettings = FilterSettings()
    adapter: LoraSettings = LoraSettings(rank=16, alpha=32)
    learning: Schedule = Schedule(
        epochs=4,
        min_steps=200,
        batch=16,
        rate=1e-3,
        weight_decay=0.01,
        shortlist=0,
        checks=4,
        patience=0,
    )


class Example(NamedTuple):
    source: str
    rewrite: str
    target: int


class Learning(Descent):
    """The student learns the pairs by likelihood."""

    name = "learning"

    def __init__(self, teaching: Teaching, settings: RewriteSettings) -> None:
        super().__init__(teaching.student.adapter, teaching.task, settings.learning)
        self.teaching, self.student, self.lessons = teaching, teaching.student, teaching.lessons
        self.settings = settings
        self.limit(settings.max_steps)

    def start(self) -> None:
        self.teaching.release_teacher()  # It takes gigabytes.

    @cached_property
    def _pairs(self) -> tuple[list[Pair], list[Pair], list[Pair]]:
        """The example pairs, the flips that pass the filter, and some more of those held out."""
        passed = (flip for flip in self.lessons.flips if flip.passes(self.settings.filter))
        flips = list(dict.fromkeys(flip.pair for flip in passed))
        if not flips and not self.lessons.examples:
            raise CatGANError(
                "The teacher could not turn one of these styles into the other, so there is "
                "nothing to learn from. Train in a new folder, and show it about eight example "
                "pairs, in a table with a column for each style: ",
                Option("set", "pairs=FILE"),
            )
        Random(self.task.seed).shuffle(flips)
        held_out = min(_HELD_OUT, len(flips) // 10)
        return self.lessons.examples, flips[held_out:], flips[:held_out]

    @cached_property
    def _batches(self) -> list[list[Example]]:
        """One batch for each step. Pairs of similar length go together, which saves padding."""
        rng, size = Random(self.task.seed), self.schedule.batch
        pairs, flips, _ = self._pairs
        total = self.steps * size
        share = round(self.settings.example_share * total)
        count = min(share, _MOST_REPEATS * 2 * len(pairs)) if flips else total
        examples = _drawn(pairs, count, rng) + _drawn(flips, total - count, rng)
        rng.shuffle(examples)
        examples = [_varied(example, examples, rng) for example in examples]
        batches = []
        for start in range(0, total, _POOL * size):
            pool = sorted(examples[start : start + _POOL * size], key=_length)
            of_pool = [pool[first : first + size] for first in range(0, len(pool), size)]
            batches += rng.sample(of_pool, len(of_pool))
        return batches

    def _loss(self, examples: list[Example]) -> Tensor:
        sources, rewrites, targets = zip(*examples, strict=True)
        return self.student.nats(sources, rewrites, targets).mean()

    def step(self, step: int, progress: float) -> dict[str, Any]:
        return self.descend(self._loss(self._batches[step - 1]), progress)

    @torch.no_grad()
    def check(self) -> Check:
        """With too few flips to hold any out, the loss is that of the first batch."""
        held_out = _both_ways(self._pairs[2]) or self._batches[0]
        loss = self._loss(held_out).item()
        figures = check_transfer(self._rewritten, self.task, self.settings.check_samples)
        return Check({"rewriting": loss, **figures}, loss=loss)

    def _rewritten(self, text: Encoded) -> list[list[int]]:
        vocabulary, tokenizer = self.task.vocabulary, self.task.corpus.tokenizer
        sources = [as_written(vocabulary.decode(ids), tokenizer) for ids in text.ids.tolist()]
        rewrites = self.student.rewrite(sources, (1 - text.categories).tolist())
        texts = (rewrite or source for rewrite, source in zip(rewrites, sources, strict=True))
        return [vocabulary.encode(tokenizer.tokenize(text)) for text in texts]


def _length(example: Example) -> int:
    return len(example.source) + len(example.rewrite)


def _both_ways(pairs: list[Pair]) -> list[Example]:
    return [Example(pair[1 - target], pair[target], target) for pair in pairs for target in (0, 1)]


def _drawn(pairs: list[Pair], count: int, rng: Random) -> list[Example]:
    """`count` examples, with none repeated before all have been used."""
    examples, drawn = _both_ways(pairs), list[Example]()
    while len(drawn) < count:
        drawn += rng.sample(examples, len(examples))
    return drawn[:count]


def _varied(example: Example, others: list[Example], rng: Random) -> Example:
    """The example, at times with a second clause, in lower case or with no stop, as people type."""
    texts, other = [example.source, example.rewrite], rng.choice(others)
    fits = other.target == example.target and _length(example) + _length(other) < _JOINED_LENGTH
    if fits and rng.random() < _JOINED_SHARE:
        joint = rng.choice([", and ", " and ", ", "])
        clauses = zip(texts, [other.source, other.rewrite], strict=True)
        texts = [first.rstrip(".!") + joint + _uncapitalised(second) for first, second in clauses]
    if rng.random() < _LOWER_CASE_SHARE:
        texts = [text.lower() for text in texts]
    if rng.random() < _NO_STOP_SHARE:
        texts = [text.rstrip(".") for text in texts]
    return Example(texts[0], texts[1], example.target)


def _uncapitalised(text: str) -> str:
    return text if text.startswith(("I ", "I'")) else text[0].lower() + text[1:]


def plan(task: Task, settings: RewriteSettings) -> Plan:
    task.require_real_text()
    corpus, styles = task.corpus, task.categories
    texts = [written_sentences(corpus, corpus.train)]
    if settings.also:
        texts.append(further_sentences(settings.also, styles))
    pairs = read_pairs(Path(settings.pairs).expanduser(), tuple(styles)) if settings.pairs else []
    model, tokenizer, loaded = base.load(base.Base.named(settings.base))
    student = TrainableStudent(
        model.to(task.device), tokenizer, styles, settings.adapter, settings.learning.bfloat16
    )
    teaching = Teaching(student, Lessons(pairs), texts, task, settings.teaching, settings.filter)
    # With this digest, a run is not resumed after its pairs or its further text have changed.
    facts = {"base": asdict(loaded), "examples": f"{derive(pairs, texts[1:]):016x}"}
    return Plan(student.adapter, [teaching, Learning(teaching, settings)], facts=facts)


METHOD = Method(ARCHITECTURE, {"compact": RewriteSettings()}, plan)
