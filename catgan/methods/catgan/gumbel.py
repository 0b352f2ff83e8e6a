"""Rollouts that keep their Gumbel noise, so that gradients reach the generator through Eq. 8.

Eq. 7 and 8 themselves, which sampling shares, are in `models/decoding/gumbel_softmax.py`.
"""

from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from catgan.data.vocabulary import END, PAD, Vocabulary
from catgan.models.decoding.gumbel_softmax import gumbel, hard_token
from catgan.models.decoding.sampling import unroll
from catgan.models.generators.base import GeneratorNetwork


@dataclass(frozen=True)
class Rollout:
    ids: Tensor
    """(sentences, max_length + 1): Eq. 7's tokens, the end mark, then padding."""
    perturbed: Tensor
    """(tokens, vocabulary): o + g for each of `ids[ids != PAD]`."""
    token_nats: Tensor
    """-log p of each of `ids[ids != PAD]`."""


@lru_cache(1)
def _noise(seed: int, shape: tuple[int, int, int], device: torch.device) -> Tensor:
    rng = torch.Generator(device).manual_seed(seed)
    return gumbel(torch.rand(shape, generator=rng, device=device))


def rollout_noise(generator: GeneratorNetwork, count: int, max_length: int, seed: int) -> Tensor:
    """Eq. 7's g: (max_length, count, vocabulary). The last is kept for the next child."""
    return _noise(seed, (max_length, count, generator.vocabulary_size), generator.device)


def roll_out(
    generator: GeneratorNetwork, categories: Tensor, max_length: int, seed: int
) -> Rollout:
    """Eq. 7. Generators given the same seed meet the same noise at each row and position."""
    noise = rollout_noise(generator, len(categories), max_length, seed)
    places, perturbed, nats = [], [], []

    def choose(position: int, rows: Tensor, logits: Tensor) -> Tensor:
        noisy = noise[position].index_select(0, rows).add_(logits)
        tokens = hard_token(noisy)
        places.append(rows * (max_length + 1) + position)
        perturbed.append(noisy)
        nats.append(-logits.log_softmax(1).gather(1, tokens[:, None])[:, 0])
        return tokens

    ids = unroll(generator, categories, max_length, choose)
    # The end mark that closes a sentence of full length is certain.
    (full,) = (ids[:, max_length] != PAD).nonzero(as_tuple=True)
    certain = torch.full((len(full), noise.shape[2]), -1e4, device=ids.device)
    certain[:, END] = 0
    visited, order = torch.cat([*places, full * (max_length + 1) + max_length]).sort()
    order = order[ids.flatten()[visited] != PAD]
    token_nats = torch.cat([*nats, certain[:, END]])[order]
    perturbed[:] = [torch.cat([*perturbed, certain])]  # Frees the pieces before the next copy.
    return Rollout(ids, perturbed[0][order], token_nats)


def differentiable(generator: GeneratorNetwork, rollout: Rollout, categories: Tensor) -> Tensor:
    """The rollout's o + g again, now as a function of the generator's weights."""
    logits = generator.logits(generator.memories(rollout.ids, categories))
    return logits - logits.detach() + rollout.perturbed


def perturbed_given(logprobs: Tensor, tokens: Tensor) -> Tensor:
    """A draw of Eq. 7's o + g, given that these tokens won (Maddison et al. 2014)."""
    free = logprobs + gumbel(torch.rand_like(logprobs))
    winning = gumbel(torch.rand_like(logprobs[:, :1]))
    return torch.logaddexp(-free, -winning).neg_().scatter_(1, tokens[:, None], winning)


def endings(vocabulary: Vocabulary) -> list[int]:
    """The end mark, and the punctuation that it usually follows."""
    return [END, *vocabulary.encode([mark for mark in ".!?。！？" if mark in vocabulary])]


def neutral_about(marks: Tensor, grad_soft: Tensor, tokens: Tensor) -> Tensor:
    """`grad_soft`, a gradient for each token's row of Eq. 8, made indifferent to `marks`.

    Eq. 8's gradient rates a change of token as if the rest of the sentence stayed. That is furthest
    from true of a full stop, and left alone it makes the sentences shorter at every step.
    """
    grad_soft = grad_soft.clone()
    grad_soft[:, marks] = grad_soft.gather(1, tokens[:, None])
    return grad_soft.masked_fill_(torch.isin(tokens, marks)[:, None], 0)
