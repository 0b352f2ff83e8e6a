"""Rollouts that keep their Gumbel noise, so that gradients reach the generator through Eq. 8."""

from dataclasses import dataclass

import torch
from torch import Tensor

from catgan.data.vocabulary import END, PAD, Vocabulary
from catgan.models.generator import Generator
from catgan.models.sampling import gumbel, unroll


@dataclass(frozen=True)
class Rollout:
    ids: Tensor
    """(sentences, max_length + 1): Eq. 7's tokens, the end mark, then padding."""
    perturbed: Tensor
    """(tokens, vocabulary): o + g for each of `ids[ids != PAD]`."""
    nats: Tensor
    """-log p of all the tokens together."""


def roll_out(generator: Generator, categories: Tensor, max_length: int, seed: int) -> Rollout:
    """Eq. 7. Generators given the same seed meet the same noise at each row and position."""
    device, vocabulary = generator.device, generator.words.num_embeddings
    rng = torch.Generator(device).manual_seed(seed)
    places, perturbed, nats = [], [], []

    def choose(position: int, rows: Tensor, logits: Tensor) -> Tensor:
        uniform = torch.rand(len(categories), vocabulary, generator=rng, device=device)
        noisy = gumbel(uniform[rows]).add_(logits)
        tokens = noisy.argmax(1)
        places.append(rows * (max_length + 1) + position)
        perturbed.append(noisy)
        nats.append(-logits.log_softmax(1).gather(1, tokens[:, None]).sum())
        return tokens

    ids = unroll(generator, categories, max_length, choose)
    # The end mark that closes a sentence of full length is certain.
    (full,) = (ids[:, max_length] != PAD).nonzero(as_tuple=True)
    certain = torch.full((len(full), vocabulary), -1e4, device=device)
    certain[:, END] = 0
    order = torch.cat([*places, full * (max_length + 1) + max_length]).argsort()
    return Rollout(ids, torch.cat([*perturbed, certain])[order], torch.stack(nats).sum())


def differentiable(generator: Generator, rollout: Rollout, categories: Tensor) -> Tensor:
    """The rollout's o + g again, now as a function of the generator's weights."""
    logits = generator.logits(generator.memories(rollout.ids, categories))
    return logits - logits.detach() + rollout.perturbed


def endings(vocabulary: Vocabulary) -> list[int]:
    """The end mark, and the punctuation that it usually follows."""
    return [END, *vocabulary.encode([mark for mark in ".!?。！？" if mark in vocabulary])]


def neutral_about(marks: Tensor, pull: Tensor, tokens: Tensor) -> Tensor:
    """`pull`, a gradient for each token's row of Eq. 8, with no wish to add or remove `marks`.

    Eq. 8's gradient rates a change of token as if the rest of the sentence stayed. That is furthest
    from true of a full stop, and left alone it makes the sentences shorter at every step.
    """
    pull = pull.clone()
    pull[:, marks] = pull.gather(1, tokens[:, None])
    return pull.masked_fill_(torch.isin(tokens, marks)[:, None], 0)
