"""Real and generated batches for the CNN discriminator of CatGAN and RelGAN, and their logits.

Every batch has the same number of sentences for each category, one category after another.
"""

from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from catgan.data.vocabulary import PAD
from catgan.errors import CatGANError
from catgan.methods.base import Task
from catgan.methods.catgan.gumbel import roll_out
from catgan.methods.common.batches import RealText, new_seed
from catgan.models.decoding.gumbel_softmax import relax, sentence_noise
from catgan.models.decoding.sampling import draw
from catgan.models.discriminators.cnn import Discriminator, DiscriminatorSettings
from catgan.models.generators.relational_memory import RelationalGenerator
from catgan.seeds import derive

_READ_AT_ONCE = 128
"""Sentences whose discriminator features are held at once."""
_WRITTEN_AT_ONCE = 256
"""Sentences whose noise and soft tokens are held at once."""


class Fakes(NamedTuple):
    ids: Tensor
    embedded: Tensor
    """As the discriminator reads them."""
    token_nats: Tensor
    """-log p of each of `ids[ids != PAD]`."""


@lru_cache(1)
def _noise(seed: int, count: int, max_length: int, vocabulary: int) -> Tensor:
    """The latest result is kept, because every child is judged on the same noise."""
    return sentence_noise([(seed, row) for row in range(count)], max_length, vocabulary)


class CNNBatches(RealText):
    def __init__(
        self,
        generator: RelationalGenerator,
        settings: DiscriminatorSettings,
        task: Task,
        hard_tokens: bool,
    ) -> None:
        """Without `hard_tokens`, the discriminator reads the soft tokens of Eq. 8."""
        super().__init__(task)
        self.generator, self.hard_tokens = generator, hard_tokens
        self.cnn = Discriminator(settings, len(task.vocabulary), self.k).to(task.device)

    def check_embeddings(self, group: str) -> None:
        """Refuse settings under which `warm_embedding` would fail."""
        if self.cnn.words.embedding_dim != self.generator.words.embedding_dim:
            raise CatGANError(
                f"{group}.warm_embedding needs both networks to have one embedding size: "
                "generator.embedding = discriminator.representations × representation_size."
            )

    def warm_embedding(self) -> None:
        """Copy the generator's word embedding into the discriminator."""
        self.cnn.words.load_state_dict(self.generator.words.state_dict())

    def held_out_scores(self, count: int, tau: float) -> tuple[Tensor, Tensor]:
        """The mean logits of `count` held-out sentences, and as many samples, of each category."""
        self.cnn.eval()
        real = self.logits(self.cnn.embed(self.real(count, held_out=True)))
        fake = self.logits(self.fakes(count, tau, new_seed()).embedded)
        return real.mean(2), fake.mean(2)

    def fakes(self, count: int, tau: float, seed: int) -> Fakes:
        """Sample from the generator. The same seed gives any generator the same noise.

        The result has a gradient for the discriminator's embedding, and none for the generator.
        """
        blocks = [self._block(categories, tau, key) for categories, key in self.blocks(count, seed)]
        return Fakes(*map(torch.cat, zip(*blocks, strict=True)))

    def blocks(self, count: int, seed: int) -> list[tuple[Tensor, int]]:
        """The categories of each block of a batch, and the seed of its noise."""
        blocks = self.categories(count).split(_WRITTEN_AT_ONCE)
        return [(categories, derive(seed, index)) for index, categories in enumerate(blocks)]

    def _block(self, categories: Tensor, tau: float, seed: int) -> Fakes:
        if self.hard_tokens:
            noise = _noise(seed, len(categories), self.max_length, len(self.task.vocabulary))
            drawn = draw(self.generator, categories, noise)
            return Fakes(drawn.ids, self.cnn.embed(drawn.ids), -drawn.logprobs[drawn.ids != PAD])
        rollout = roll_out(self.generator, categories, self.max_length, seed)
        embedded = self.cnn.embed(rollout.ids, relax(rollout.perturbed, tau))
        return Fakes(rollout.ids, embedded, rollout.token_nats)

    def logits(self, embedded: Tensor) -> Tensor:
        """The CNN's logits for an embedded batch: (categories, sentences, representations)."""
        categories = self.categories(len(embedded) // self.k)
        size = _READ_AT_ONCE if embedded.device.type == "cpu" else 8 * _READ_AT_ONCE
        blocks = zip(embedded.split(size), categories.split(size), strict=True)
        return torch.cat([self.cnn(*block) for block in blocks]).unflatten(0, (self.k, -1))
