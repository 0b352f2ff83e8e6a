"""A discriminator that reads whole sentences: two linear heads on a frozen language model."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from catgan.models.discriminators.probe import Standardising
from catgan.models.pretrained import base
from catgan.models.pretrained.serving import SharedBase, running
from catgan.models.pretrained.subwords import batches_by_length
from catgan.settings import Fraction, Weight, settings

_BATCH_SIZE, _MAX_TOKENS = 12, 256
"""Small batches of sentences of like length waste little on padding."""
_LEAST_CHANCE = 1e-9


@settings
class ReadingSettings:
    layers: Fraction = 0.625
    """The lower share of the base's blocks that reads a sentence."""
    category_weight: Weight = 2.0
    """A draft's score is log P(real), plus this many times log P(its category)."""


class Verdict(NamedTuple):
    """What the discriminator makes of one sentence."""

    real: float
    """The probability that a person wrote it."""
    category: float
    """The probability that it is of the category that was asked for."""


class SentenceReader:
    """The lower blocks of a shared base, with no adapter. It is not told a sentence's category."""

    def __init__(self, shared: SharedBase, layers: float) -> None:
        body = shared.model.base_model
        weights = [*base.blocks(body), *body.parameters(), *shared.layers.values()]
        self._body = copy.deepcopy(body, memo={id(part): part for part in weights})
        blocks = base.blocks(self._body)
        del blocks[max(1, round(layers * len(blocks))) :]
        self._subwords, self.device = shared.subwords, shared.model.device
        self.size: int = 2 * body.config.hidden_size

    @torch.no_grad()
    def features(self, texts: Sequence[str]) -> Tensor:
        """Each text's mean state, beside the state at the line break that ends it."""
        subwords, different = self._subwords, list(dict.fromkeys(texts))
        opening = [*subwords.beginning, subwords.end]  # The first token is an attention sink.
        lines = [
            torch.tensor([*opening, *row[:_MAX_TOKENS], subwords.end])
            for row in subwords.encode(different)
        ]
        by_text = {}
        for rows in batches_by_length(lines, _BATCH_SIZE):
            # No token sees those after it, so padding at the end needs no mask.
            ids = pad_sequence([lines[row] for row in rows], batch_first=True).to(self.device)
            with running({}):
                states = self._body(input_ids=ids, use_cache=False).last_hidden_state
            for row, padded in zip(rows, states, strict=True):
                line = padded[len(opening) : len(lines[row])]
                by_text[different[row]] = torch.cat([line.mean(0), line[-1]])
        return torch.stack([by_text[text] for text in texts])


class Heads(Standardising):
    """Linear layers that tell real text from samples, and name its category."""

    def __init__(self, size: int, categories: int) -> None:
        super().__init__(size)
        self.real, self.category = nn.Linear(size, 1), nn.Linear(size, categories)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def standardised(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.scale

    def forward(self, features: Tensor, categories: Tensor) -> tuple[Tensor, Tensor]:
        """Each sentence's logit of being real, and its log-probability of being of its category."""
        features = self.standardised(features)
        by_category = self.category(features).log_softmax(1)
        return self.real(features)[:, 0], by_category[torch.arange(len(features)), categories]


@dataclass(frozen=True)
class ReadingDiscriminator:
    reader: SentenceReader
    heads: Heads
    categories: Sequence[str]
    category_weight: float
    real_weight: float = 1.0
    """At 0 it ranks drafts as a plain classifier would, for that head has seen only real text."""

    @torch.no_grad()
    def verdicts(self, texts: Sequence[str], categories: Sequence[str]) -> list[Verdict]:
        """A verdict on each text, as a sentence of the category that is named beside it."""
        indices = torch.tensor([self.categories.index(name) for name in categories])
        real, category = self.heads(self.reader.features(texts), indices)
        return list(map(Verdict, real.sigmoid().tolist(), category.double().exp().tolist()))

    def score(self, verdict: Verdict) -> float:
        """What drafts are ranked by. The best that is possible is 0."""
        real, category = (math.log(max(chance, _LEAST_CHANCE)) for chance in verdict)
        return self.real_weight * real + self.category_weight * category

    def best(self, verdicts: Sequence[Verdict], copied: Sequence[bool | None]) -> int:
        """Which of one sentence's drafts to keep. Copies of training text are passed over."""
        merits = [(not is_copy, self.score(v)) for v, is_copy in zip(verdicts, copied, strict=True)]
        return merits.index(max(merits))
