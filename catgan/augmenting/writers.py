"""Where candidate sentences come from: a base that is shown examples, or a trained model.

A writer's `write` gives `BATCH` sentences of a category, which differ from turn to turn. Its
`has_seen` says whether it was trained on each of some texts.
"""

import math
import re
from collections.abc import Sequence
from itertools import chain
from random import Random

import numpy as np
import torch

from catgan.augmenting.examples import Candidate, Examples
from catgan.augmenting.filters import UNFINISHED
from catgan.data.names import name_key
from catgan.data.text.tokens import Tokenizer
from catgan.device import choose_device
from catgan.errors import CatGANError
from catgan.models.decoding.subword_batch import BatchOptions, SubwordBatch
from catgan.models.decoding.truncation import Truncation
from catgan.models.pretrained.adapter import WRITABLE, AdapterSettings
from catgan.models.pretrained.base import Base
from catgan.models.pretrained.serving import ServedGenerator, shared_base
from catgan.models.text_generator import SamplingOptions, TextGenerator
from catgan.seeds import derive

BATCH = 48
"""How many sentences are written at a time."""
TEMPERATURE, TRUNCATION = 1.0, Truncation(min_p=0.03)
_PROMPTS = 4
"""The number of prompts in a batch. Reading one costs as much as writing several sentences."""
_SHOWN, _PROMPT_TOKENS, _LONGEST = 6, 160, 48
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+")


class FewShotWriter:
    """The untrained base continues a list of a category's rows."""

    def __init__(self, examples: Examples, base: str, seed: int, device: str) -> None:
        shared = shared_base(Base.named(base), choose_device(device))
        self.examples, self.seed, self.subwords = examples, seed, shared.subwords
        self.rows = list(map(self._opening, examples.texts))
        longest = math.ceil(1.5 * np.percentile(list(map(len, self.rows)), 90)) + 2
        writable = torch.zeros(shared.subwords.tokenizer.get_vocab_size())
        writable[shared.subwords.writable(self.rows, 0)] = 1
        self.generator = ServedGenerator(
            shared, {WRITABLE: writable}, AdapterSettings(), [""], Tokenizer(), longest
        )

    def _opening(self, text: str) -> list[int]:
        """The token ids of as many of a row's first sentences as fit in a prompt's line."""
        first, *others = self.subwords.encode(_SENTENCE_END.split(text[: 10 * _LONGEST]))
        while others and len(first) + len(others[0]) <= _LONGEST:
            first += others.pop(0)
        return first[:_LONGEST]

    def _prompt(self, category: int, rng: Random) -> tuple[list[int], frozenset[int]]:
        """A prompt, and the few folds that its rows are from. The other folds can then test."""
        examples, label = self.examples, self.examples.categories[category]
        places = np.flatnonzero(examples.labels == label).tolist()
        order = rng.sample(range(examples.folds.max() + 1), examples.folds.max() + 1)
        rng.shuffle(places)
        places.sort(key=lambda place: order[examples.folds[place]])
        chosen = places[: min(_SHOWN, len(places) * 2 // 3)]
        while len(chosen) > 2 and sum(len(self.rows[p]) for p in chosen) > _PROMPT_TOKENS:
            chosen.pop()
        rng.shuffle(chosen)
        name, end = label.replace("_", " ")[:60], self.subwords.end
        title, bullet = self.subwords.encode([f'Examples of "{name}":', "-"])
        lines = chain.from_iterable([end, *bullet, *self.rows[place]] for place in chosen)
        return [end, *title, *lines, end, *bullet], frozenset(examples.folds[chosen].tolist())

    def write(self, category: int, turn: int) -> list[Candidate]:
        seed, generator = derive(self.seed, category, turn), self.generator
        rng = Random(seed)
        prompts, seen = zip(*(self._prompt(category, rng) for _ in range(_PROMPTS)), strict=True)
        width, end = max(map(len, prompts)), self.subwords.end
        padded = ([end] * (width - len(row)) + row for row in prompts)
        generator.prompts = torch.tensor([self.subwords.beginning + row for row in padded])
        keys = [(seed, row % _PROMPTS, row) for row in range(BATCH)]
        batch = SubwordBatch(
            BatchOptions(generator, truncation=TRUNCATION), keys, [TEMPERATURE] * BATCH
        )
        batch.finished()
        return [
            Candidate(
                "".join(self.subwords.spell(generator.writable[line].tolist())).strip(),
                self.examples.categories[category],
                seen[prompt],
                flaw="" if line[-1] == generator.end else UNFINISHED,
            )
            for line, (_, prompt, _) in zip(batch.columns(), keys, strict=True)
        ]

    def has_seen(self, texts: Sequence[str]) -> list[bool]:
        return [False] * len(texts)


class ModelWriter:
    """A trained generator with the same categories writes the sentences."""

    def __init__(self, examples: Examples, model: TextGenerator, seed: int) -> None:
        spellings = {name_key(name): name for name in model.categories}
        if lacking := [name for name in examples.categories if name_key(name) not in spellings]:
            raise CatGANError(
                f"The model has no category {lacking[0]!r}. It has: {', '.join(model.categories)}."
            )
        self.model, self.seed, self.labels = model, seed, examples.categories
        self.names = [spellings[name_key(name)] for name in examples.categories]

    def write(self, category: int, turn: int) -> list[Candidate]:
        sampling = SamplingOptions(
            TEMPERATURE, derive(self.seed, turn) % 2**31, truncation=TRUNCATION
        )
        drawn = self.model.generate(self.names[category], BATCH, sampling)
        return [Candidate(sentence.sample["text"], self.labels[category]) for sentence in drawn]

    def has_seen(self, texts: Sequence[str]) -> list[bool]:
        """Whether any sentence of each text was trained on. True if the model has no record."""
        judge, split = self.model.checkpoint.judge, self.model.manifest.tokenizer.tokenize
        return [
            not judge or any(judge.copied(list(map(split, [text, *_SENTENCE_END.split(text)]))))
            for text in texts
        ]


Writer = FewShotWriter | ModelWriter
