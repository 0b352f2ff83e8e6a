"""Where CatGAN's generator meets its discriminator: real and generated batches, and their logits.

Every batch has the same number of sentences for each category, one category after another.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from catgan.data.batches import Encoded
from catgan.data.vocabulary import PAD, UNKNOWN
from catgan.methods.base import Task
from catgan.methods.relaxation import roll_out
from catgan.models.discriminator import Discriminator
from catgan.models.generator import Generator
from catgan.models.sampling import draw, relax, sentence_noise
from catgan.seeds import derive

_BLOCK = 128
"""Sentences whose soft tokens or discriminator features are held at once."""


class Fakes(NamedTuple):
    embedded: Tensor
    """As the discriminator reads them."""
    nll_div: Tensor
    """Eq. 12, in nats a token."""


def _noise(seed: int, count: int, max_length: int, vocabulary: int) -> Tensor:
    return sentence_noise([(seed, row) for row in range(count)], max_length, vocabulary)


class Arena:
    def __init__(
        self, generator: Generator, discriminator: Discriminator, task: Task, hard_tokens: bool
    ) -> None:
        self.generator, self.discriminator, self.task = generator, discriminator, task
        self.hard_tokens = hard_tokens
        self.k, self.max_length = len(task.corpus.categories), task.corpus.max_length
        self._train, self._valid = self._pools(task.train), self._pools(task.valid)

    def _pools(self, text: Encoded) -> list[Tensor]:
        """Each category's sentences. An unknown word would give a real sentence away."""
        width = self.max_length + 1
        ids = torch.nn.functional.pad(text.ids, (0, width - text.ids.shape[1]), value=PAD)
        fair = (text.lengths <= width) & (ids != UNKNOWN).all(1)
        groups = (text.categories == category for category in range(self.k))
        return [ids[rows & fair] if (rows & fair).any() else ids[rows] for rows in groups]

    def categories(self, count: int) -> Tensor:
        return torch.arange(self.k, device=self.task.device).repeat_interleave(count)

    def real(self, count: int, held_out: bool = False) -> Tensor:
        pools = self._valid if held_out else self._train
        return torch.cat([pool[torch.randint(len(pool), (count,))] for pool in pools])

    def fakes(self, count: int, tau: float, seed: int) -> Fakes:
        """Sample from the generator. The same seed gives any generator the same noise.

        The result has a gradient for the discriminator's embedding, and none for the generator.
        """
        embedded, nats, tokens = [], [], []
        for block, categories in enumerate(self.categories(count).split(_BLOCK)):
            key = derive(seed, block)
            if self.hard_tokens:
                noise = _noise(key, len(categories), self.max_length, len(self.task.vocabulary))
                drawn = draw(self.generator, categories, noise)
                ids, soft = drawn.ids, None
                nats.append(-drawn.logprobs.sum())
            else:
                rollout = roll_out(self.generator, categories, self.max_length, key)
                ids, soft = rollout.ids, relax(rollout.perturbed, tau)
                nats.append(rollout.nats)
            embedded.append(self.discriminator.embed(ids, soft))
            tokens.append((ids != PAD).sum())
        return Fakes(torch.cat(embedded), torch.stack(nats).sum() / torch.stack(tokens).sum())

    def logits(self, embedded: Tensor, categories: Tensor | None = None) -> Tensor:
        """(categories, sentences, representations)."""
        if categories is None:
            categories = self.categories(len(embedded) // self.k)
        blocks = zip(embedded.split(_BLOCK), categories.split(_BLOCK), strict=True)
        return torch.cat([self.discriminator(*block) for block in blocks]).unflatten(
            0, (self.k, -1)
        )
