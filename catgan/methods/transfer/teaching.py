"""The first phase of `rewrite`: a teacher flips sentences, and a probe of style checks them."""

import json
import math
from functools import cached_property
from random import Random
from typing import Any, NamedTuple

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from catgan.data.text.user_text import ENGLISH
from catgan.methods.base import Check, Phase, Task
from catgan.methods.transfer.rewrite_examples import SENTIMENTS, Pair, sentiment_pairs
from catgan.methods.transfer.teacher import Teacher
from catgan.metrics.transfer import words_kept
from catgan.models.pretrained import base
from catgan.models.rewriters.student import TrainableStudent
from catgan.seeds import derive
from catgan.settings import Count, Positive, Share, Weight, settings

_TRIAL_PAIRS, _SENTIMENT_ABOVE = 40, 0.85
"""The styles count as sentiments if the probe, tried on `_TRIAL_PAIRS` of our pairs, puts more
than `_SENTIMENT_ABOVE` of them in the same order."""


@settings
class TeachingSettings:
    teacher: str = base.INSTRUCTED
    steps: Count = 32
    batch: Count = 96
    """How many sentences the teacher flips in a step."""
    shots: Count = 8
    """How many example pairs the teacher is shown. They are drawn anew in each step."""
    invented_share: Share = 0.3
    """The share of the steps in which the teacher invents the sentences that it flips."""
    probe_sentences: Count = 200
    """The probe learns from this many sentences of each style in each text."""
    probe_c: Positive = 0.005
    """The inverse of the strength of the probe's regularisation."""


@settings
class FilterSettings:
    """The tests that a flip must pass for the student to learn from it."""

    margin: Weight = 1.0
    """The probe's least logit for the old style in the source, and the new style in the flip."""
    words_kept: Share = 0.4
    extra_nats: Weight = 0.6
    """A flip may be this much less likely than its source, for each token."""


class Flip(NamedTuple):
    """The teacher's rewrite of a sentence into the other style, with what the filter needs."""

    source: str
    text: str
    target: int
    margin: float
    """The lesser of the source's logit for its style, and the flip's for the target."""
    extra_nats: float

    @property
    def pair(self) -> Pair:
        return (self.source, self.text) if self.target else (self.text, self.source)

    def passes(self, limits: FilterSettings) -> bool:
        source, text = ENGLISH.tokenize(self.source), ENGLISH.tokenize(self.text)
        return (
            self.margin >= limits.margin
            and self.extra_nats <= limits.extra_nats
            and min(words_kept(source, text), words_kept(text, source)) >= limits.words_kept
        )


class Lessons(nn.Module):
    """What the student will learn from. It is a module so that a run saves and restores it."""

    def __init__(self, examples: list[Pair]) -> None:
        super().__init__()
        self.examples, self.flips = examples, list[Flip]()

    def get_extra_state(self) -> Tensor:
        content = json.dumps([self.examples, self.flips]).encode()
        return torch.frombuffer(bytearray(content), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        examples, flips = json.loads(state.numpy().tobytes())
        self.examples = [(first, second) for first, second in examples]
        self.flips = [Flip(*flip) for flip in flips]


class Teaching(Phase):
    """Each step has the teacher flip a batch of sentences, and adds them to the `Lessons`."""

    name = "teaching"
    keeps = "nothing"
    time_share = 1.0

    def __init__(
        self,
        student: TrainableStudent,
        lessons: Lessons,
        texts: list[list[list[str]]],
        task: Task,
        settings: TeachingSettings,
        limits: FilterSettings,
    ) -> None:
        """`texts` has the sentences of each style, for each corpus."""
        self.student, self.lessons, self.texts = student, lessons, texts
        self.task, self.settings, self.limits = task, settings, limits
        sentences = sum(len(of_style) for text in texts for of_style in text)
        self.steps = min(settings.steps, 2 * math.ceil(sentences / settings.batch))
        self.check_every = max(1, self.steps // 8)
        self.parts = {"lessons": lessons}

    @cached_property
    def teacher(self) -> Teacher:
        return Teacher(self.settings.teacher, self.task.device)

    def release_teacher(self) -> None:
        vars(self).pop("teacher", None)

    def start(self) -> None:
        """Fit the probe. If the user gave no pairs and the styles are sentiments, use ours."""
        # A download in the first step would use up the time that this phase is given.
        base.Base.named(self.settings.teacher).ensure_present()
        rng, count = Random(self.task.seed), self.settings.probe_sentences
        rows = [
            (sentence, style)
            for text in self.texts
            for style, sentences in enumerate(text)
            for sentence in rng.sample(sentences, min(count, len(sentences)))
        ]
        features = self.student.read([sentence for sentence, _ in rows]).features
        styles = [style for _, style in rows]
        self._fit_probe(features, styles)
        self.lessons.examples = self.lessons.examples or self._fitting_sentiment_pairs()
        pairs = rng.sample(self.lessons.examples, min(2 * count, len(self.lessons.examples)))
        more = self.student.read([text for pair in pairs for text in pair]).features
        self._fit_probe(torch.cat([features, more]), styles + [0, 1] * len(pairs))

    def _fit_probe(self, features: Tensor, styles: list[int]) -> None:
        mean, spread = features.mean(0), features.std(0) + 1e-3
        fitted = LogisticRegression(C=self.settings.probe_c, max_iter=1000, class_weight="balanced")
        fitted.fit(((features - mean) / spread).numpy(), styles)
        weights = torch.tensor(fitted.coef_[0]).float() / spread
        bias = float(fitted.intercept_[0]) - weights @ mean
        self.student.probe.copy_(torch.cat([weights, bias[None]]))

    def _fitting_sentiment_pairs(self) -> list[Pair]:
        """Our pairs in the styles' order, or none if the styles are not sentiments by any name."""
        pairs = sentiment_pairs()
        negative, positive = (
            self._logits(list(side)) for side in zip(*pairs[:_TRIAL_PAIRS], strict=True)
        )
        in_order = float((positive > negative).float().mean())
        if max(in_order, 1 - in_order) <= _SENTIMENT_ABOVE:
            return []
        return pairs if in_order > 0.5 else [(second, first) for first, second in pairs]

    def _logits(self, texts: list[str]) -> Tensor:
        return torch.tensor(self.student.style_logits(texts))

    def step(self, step: int, progress: float) -> dict[str, Any]:
        """The loss is the share of the step's flips that the filter rejects."""
        rng, target = Random(derive(self.task.seed, self.name, step)), step % 2
        sources = self._sources(1 - target, (step - 1) // 2, rng)
        # Without pairs of these styles, pairs of sentiment at least show what a rewrite is.
        examples = self.lessons.examples or sentiment_pairs()
        shots = rng.sample(examples, min(self.settings.shots, len(examples)))
        names = self.student.styles if self.lessons.examples else SENTIMENTS
        answers = self.teacher.flip(sources, target, self.student.styles, shots, names)
        pairs = [(s, text) for s, text in zip(sources, answers, strict=True) if text and text != s]
        readings = self.student.read([text for pair in pairs for text in pair], fluency=True)
        logits = self.student.probed(readings.features).view(len(pairs), 2) * (2 * target - 1)
        margins = torch.minimum(-logits[:, 0], logits[:, 1]).tolist()
        extra_nats = readings.nats.view(len(pairs), 2).diff()[:, 0].tolist()
        measured = zip(pairs, margins, extra_nats, strict=True)
        flips = [Flip(*pair, target, margin, extra) for pair, margin, extra in measured]
        self.lessons.flips += flips
        return {"loss": 1 - sum(flip.passes(self.limits) for flip in flips) / len(sources)}

    def _sources(self, style: int, round_number: int, rng: Random) -> list[str]:
        """A step's sentences: invented, or real ones of like length that clearly have the style."""
        share, size = self.settings.invented_share, self.settings.batch
        examples = [pair[style] for pair in self.lessons.examples]
        if examples and int((round_number + 1) * share) > int(round_number * share):
            beginnings = [" ".join(text.split()[:2]) for text in rng.choices(examples, k=size)]
            shown = rng.sample(examples, min(self.settings.shots, len(examples)))
            if invented := self.teacher.invent(self.student.styles[style], shown, beginnings):
                return list(dict.fromkeys(invented))
        drawn = [  # Twice as many from the corpus as from any further text.
            sentence
            for sentences, weight in zip(self.texts, (4, 2), strict=False)
            for sentence in rng.sample(sentences[style], min(weight * size, len(sentences[style])))
        ]
        start = rng.randint(0, max(0, len(drawn) - 2 * size))
        similar = sorted(drawn, key=len)[start : start + 2 * size]
        clearest = self._logits(similar).argsort(descending=style == 1, stable=True)[:size]
        return [similar[index] for index in clearest]

    def check(self) -> Check:
        kept = sum(flip.passes(self.limits) for flip in self.lessons.flips)
        return Check({"flips": len(self.lessons.flips), "passed": kept})
