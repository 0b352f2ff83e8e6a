"""One word on its way through CatGAN's generator, and sentences through its discriminator."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from catgan.data.batches import pad
from catgan.data.vocabulary import END
from catgan.errors import CatGANError, number, one_of, whole_number
from catgan.models.decoding.gumbel_softmax import gumbel, relax
from catgan.models.decoding.sampling import draw_categories
from catgan.models.discriminators.cnn import Discriminator, DiscriminatorSettings
from catgan.models.generator_model import GeneratorModel
from catgan.models.generators.relational_memory import RelationalGenerator
from catgan.seeds import MAX_SEED
from catgan.storage.checkpoint import DISCRIMINATOR, Checkpoint, load_network

REFERENCE_SAMPLES = 128
"""A category's generated sentences, whose mean logit a score is relative to."""


class Candidate(NamedTuple):
    token: str
    chance: float
    log_chance: float
    noise: float
    soft: float
    """Its share of the soft token."""


class Step(NamedTuple):
    """How the generator chose one word."""

    embedding: list[float]
    """The category's embedding."""
    opening: list[str]
    memories: list[list[float]]
    """Before the first word, and after each word of the opening."""
    likeliest: list[Candidate]
    leading: list[Candidate]
    """By log chance plus noise. The first is the word drawn."""
    sentence: list[str]
    """The opening, the word drawn, and how the generator goes on."""


class CatGANTrace:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.model, self.manifest = GeneratorModel(checkpoint, "cpu"), checkpoint.manifest
        self.vocabulary, self.categories = self.model.vocabulary, self.model.categories
        shape = checkpoint.settings("discriminator", DiscriminatorSettings)
        build = partial(Discriminator, shape, len(self.vocabulary), len(self.categories))
        self.discriminator = load_network(checkpoint, build, "cpu", DISCRIMINATOR)
        self._typical = torch.stack(
            [
                self._logits(self.samples(index, REFERENCE_SAMPLES, 0), index).mean()
                for index in range(len(self.categories))
            ]
        )

    def samples(
        self, category: int, count: int, seed: int, opening: Sequence[str] = ()
    ) -> list[list[str]]:
        """Samples at T = 1, which is how the discriminator met them in training."""
        prefix, limit = self.vocabulary.encode(opening), self.manifest.max_length
        batches = draw_categories(
            self.model.network, [category], count, limit, 1.0, seed, prefix=prefix
        )
        return [self.vocabulary.decode(ids) for drawn in batches for ids in drawn.ids.tolist()]

    @torch.no_grad()
    def step(self, category: str, prefix: str, tau: float, seed: int, count: int) -> Step:
        """Trace the word after `prefix`. The noise is that of `TextGenerator.soft_token`."""
        index = self.categories.index(one_of("category", category, self.categories))
        seed, network = whole_number("The seed", seed, 0, MAX_SEED), self.model.network
        assert isinstance(network, RelationalGenerator)
        opening = self.model.opening(prefix)
        ids = torch.tensor([[*self.vocabulary.encode(opening), END]])
        memories = network.memories(ids, torch.tensor([index]))
        logs = network.logits(memories[-1:])[0].log_softmax(0)
        noise = gumbel(torch.rand(logs.shape, generator=torch.Generator().manual_seed(seed)))
        soft = relax(logs + noise, number("τ", tau, 0.1, 1000))
        columns = torch.stack([logs.exp(), logs, noise, soft], 1)
        likeliest, leading = (
            [Candidate(self.vocabulary.tokens[i], *columns[i].tolist()) for i in top.tolist()]
            for top in (by.topk(min(count, len(by) - END)).indices for by in (logs, logs + noise))
        )
        ended = leading[0].token == self.vocabulary.tokens[END]
        sentence = opening if ended else [*opening, leading[0].token]
        if not ended and len(sentence) < self.manifest.max_length:
            (sentence,) = self.samples(index, 1, seed, sentence)
        embedding = network.categories.weight[index].tolist()
        return Step(embedding, opening, memories.tolist(), likeliest, leading, sentence)

    def read(self, text: str) -> list[str]:
        """A typed sentence as tokens. Unknown ones stay as they were typed."""
        tokens = [self.model.spelling(t) or t for t in self.manifest.tokenizer.tokenize(text)]
        if len(tokens) > self.manifest.max_length:
            raise CatGANError(
                f"The discriminator reads at most {self.manifest.max_length} words and marks, "
                f"and this sentence has {len(tokens)}. Shorten it."
            )
        return tokens

    def scores(self, sentences: Sequence[Sequence[str]]) -> list[list[float]]:
        """For each sentence and category, σ(its logit - the mean logit of generated sentences)."""
        logits = torch.stack([self._logits(sentences, i) for i in range(len(self.categories))], 1)
        return (logits - self._typical).sigmoid().tolist()

    @torch.no_grad()
    def _logits(self, sentences: Sequence[Sequence[str]], category: int) -> Tensor:
        width = self.manifest.max_length + 1
        ids = pad([self.vocabulary.encode(tokens) for tokens in sentences], width)
        asked = torch.full((len(ids),), category)
        return self.discriminator(self.discriminator.embed(ids), asked).mean(1)
