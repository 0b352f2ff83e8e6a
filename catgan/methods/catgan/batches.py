"""Where CatGAN's generator meets its discriminator: real and generated batches, and their logits.

Every batch has the same number of sentences for each category, one category after another.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from catgan.data.vocabulary import PAD
from catgan.errors import CatGANError
from catgan.methods.base import Task
from catgan.methods.catgan import fitness
from catgan.methods.catgan.gumbel import roll_out
from catgan.methods.common.batches import RealText, new_seed
from catgan.models.decoding.gumbel_softmax import relax, sentence_noise
from catgan.models.decoding.sampling import draw
from catgan.models.discriminators.cnn import Discriminator
from catgan.models.generators.relational_memory import RelationalGenerator
from catgan.models.generators.stacked import StackedGenerators
from catgan.seeds import derive

_BLOCK = 128
"""Sentences whose discriminator features are held at once."""
_ROLLOUTS = 256
"""Sentences whose noise and soft tokens are held at once."""

Block = tuple[Tensor, Tensor]
"""Embedded sentences, and -log p of each of their tokens."""


class Fakes(NamedTuple):
    embedded: Tensor
    """As the discriminator reads them."""
    nll_div: Tensor


def joined(blocks: Sequence[Block]) -> Fakes:
    embedded, nats = map(torch.cat, zip(*blocks, strict=True))
    return Fakes(embedded, fitness.nll_div(nats))


@lru_cache(1)
def _noise(seed: int, count: int, max_length: int, vocabulary: int) -> Tensor:
    return sentence_noise([(seed, row) for row in range(count)], max_length, vocabulary)


class AdversarialBatches(RealText):
    def __init__(
        self,
        generator: RelationalGenerator,
        discriminator: Discriminator,
        task: Task,
        hard_tokens: bool,
    ) -> None:
        super().__init__(task)
        self.generator, self.discriminator, self.hard_tokens = generator, discriminator, hard_tokens
        self.written: list[tuple[Tensor, Tensor]] = []
        """For each generator of the latest block: the categories asked for, and its sentences."""

    def check_embeddings(self, group: str) -> None:
        """Refuse settings under which `warm_embedding` would fail."""
        if self.discriminator.words.embedding_dim != self.generator.words.embedding_dim:
            raise CatGANError(
                f"{group}.warm_embedding needs both networks to have one embedding size: "
                "generator.embedding = discriminator.representations × representation_size."
            )

    def warm_embedding(self) -> None:
        self.discriminator.words.load_state_dict(self.generator.words.state_dict())

    @torch.no_grad()
    def accuracy(self, count: int, tau: float) -> float:
        """How often a held-out sentence looks more real than a sample of its category."""
        self.discriminator.eval()
        real = self.logits(self.discriminator.embed(self.real(count, held_out=True))).mean(2)
        fake = self.logits(self.fakes(count, tau, new_seed()).embedded).mean(2)
        return (real[:, :, None] > fake[:, None, :]).float().mean().item()

    def fakes(self, count: int, tau: float, seed: int) -> Fakes:
        """Sample from the generator. The same seed gives any generator the same noise.

        The result has a gradient for the discriminator's embedding, and none for the generator.
        """
        return self.fakes_by(self.generator, count, [tau], seed)[0]

    def fakes_by(
        self,
        generators: RelationalGenerator | StackedGenerators,
        count: int,
        taus: Sequence[float],
        seed: int,
    ) -> list[Fakes]:
        """`fakes` for each of some stacked generators, which have one τ each."""
        blocks = [
            self.block(generators, categories, taus, key)
            for categories, key in self.blocks(count, seed)
        ]
        return [joined(own) for own in zip(*blocks, strict=True)]

    def blocks(self, count: int, seed: int) -> list[tuple[Tensor, int]]:
        """The categories of each block of a batch, and the seed of its noise."""
        blocks = self.categories(count).split(_ROLLOUTS)
        return [(categories, derive(seed, index)) for index, categories in enumerate(blocks)]

    def block(
        self,
        generators: RelationalGenerator | StackedGenerators,
        categories: Tensor,
        taus: Sequence[float],
        seed: int,
    ) -> list[Block]:
        members, asked = len(taus), categories.repeat(len(taus))
        if self.hard_tokens:
            noise = _noise(seed, len(categories), self.max_length, len(self.task.vocabulary))
            drawn = draw(generators, asked, noise.repeat(members, 1, 1, 1))
            ids, nats = drawn.ids, -drawn.logprobs[drawn.ids != PAD]
        else:
            rollout = roll_out(generators, asked, self.max_length, seed)
            ids, nats = rollout.ids, rollout.token_nats
        self.written = [(categories, own) for own in ids.chunk(members)]
        sizes = (ids != PAD).view(members, -1).sum(1).tolist()
        soft: Sequence[Tensor | None] = [None] * members
        if not self.hard_tokens:
            soft = list(map(relax, rollout.perturbed.split(sizes), taus))
        embedded = map(self.discriminator.embed, ids.chunk(members), soft)
        return list(zip(embedded, nats.split(sizes), strict=True))

    def logits(self, embedded: Tensor, categories: Tensor | None = None) -> Tensor:
        """(categories, sentences, representations)."""
        if categories is None:
            categories = self.categories(len(embedded) // self.k)
        size = _BLOCK if embedded.device.type == "cpu" else 8 * _BLOCK
        blocks = zip(embedded.split(size), categories.split(size), strict=True)
        return torch.cat([self.discriminator(*block) for block in blocks]).unflatten(
            0, (self.k, -1)
        )
