"""Monte Carlo search: finishing every prefix of a batch several times, in one pass over time."""

from collections.abc import Callable

import torch
from torch import Tensor

from catgan.data.batches import trim
from catgan.data.vocabulary import END, PAD, START
from catgan.models.generators.base import GeneratorNetwork

_ROWS = 256
"""How many rows of logits, or of discriminator features, are held at once."""
_BLOCK = 64
"""The words in a block of the vocabulary, for `sample_words`."""

Score = Callable[[Tensor, Tensor], Tensor]
"""From sentences and their categories to a number, or a row of numbers, for each sentence."""


def _pick(weights: Tensor) -> Tensor:
    """Draw a column from each row, with a chance in proportion to its weight."""
    totals = weights.cumsum(1, dtype=torch.float32)
    thresholds = (1 - torch.rand_like(totals[:, :1])) * totals[:, -1:]
    return torch.searchsorted(totals, thresholds)


def sample_words(probabilities: Tensor) -> Tensor:
    """Draw a word from each row: first a block of the vocabulary, then a word in it, for speed."""
    words = probabilities.shape[1]
    whole, rest = probabilities.split([words - words % _BLOCK, words % _BLOCK], 1)
    blocks = torch.cat(
        [whole.unflatten(1, (words // _BLOCK, _BLOCK)).sum(2), rest.sum(1)[:, None]], 1
    )
    inside = _BLOCK * _pick(blocks) + torch.arange(_BLOCK, device=blocks.device)
    weights = probabilities.gather(1, inside.clamp(max=words - 1)) * (inside < words)
    return inside.gather(1, _pick(weights))[:, 0]


def _next_tokens(policy: GeneratorNetwork, memory: Tensor) -> Tensor:
    blocks = memory.split(_ROWS if memory.device.type == "cpu" else 32 * _ROWS)
    return torch.cat([sample_words(policy.logits(block).softmax(1)) for block in blocks])


@torch.no_grad()
def complete(
    policy: GeneratorNetwork, ids: Tensor, asked: Tensor, rows: Tensor, kept: Tensor
) -> Tensor:
    """For each i, the first `kept[i]` words of `ids[rows[i]]`, at least one, and a fresh ending.

    The policy reads each sentence once. A completion branches off with a copy of that memory.
    """
    width = ids.shape[1]
    completed = ids[rows].masked_fill(torch.arange(width, device=ids.device) >= kept[:, None], PAD)
    trunk = policy.step(policy.initial(len(ids)), torch.full_like(asked, START), asked)
    unfinished, memory = rows[:0], trunk[:0]
    for position in range(1, width - 1):
        trunk = policy.step(trunk, ids[:, position - 1], asked)
        if len(unfinished):
            memory = policy.step(
                memory, completed[unfinished, position - 1], asked[rows[unfinished]]
            )
        (new,) = (kept == position).nonzero(as_tuple=True)
        unfinished, order = torch.cat([unfinished, new]).sort()
        memory = torch.cat([memory, trunk[rows[new]]])[order]
        if len(unfinished):
            completed[unfinished, position] = tokens = _next_tokens(policy, memory)
            unfinished, memory = unfinished[tokens != END], memory[tokens != END]
        elif position >= kept.max():
            break
    completed[completed[:, -2] > END, -1] = END
    return completed


@torch.no_grad()
def scored(score: Score, ids: Tensor, categories: Tensor) -> Tensor:
    """`score` for many sentences, in blocks of like length."""
    order = (ids != PAD).sum(1).argsort(stable=True)
    scores = torch.cat([score(trim(ids[rows]), categories[rows]) for rows in order.split(_ROWS)])
    return scores[order.argsort()]


def rollout_scores(
    policy: GeneratorNetwork,
    ids: Tensor,
    asked: Tensor,
    score: Score,
    rollouts: int,
    every: int = 1,
) -> Tensor:
    """(rollouts, sentences, positions, ...): the score of a completion of each prefix.

    Position t is for the first t + 1 tokens. From a sentence's last token on, each entry is the
    score of the sentence itself. Only prefixes whose length is a multiple of `every` are completed,
    and the others also get the sentence's score.
    """
    whole_scores = scored(score, ids, asked)
    scores = whole_scores[None, :, None].repeat(
        rollouts, 1, ids.shape[1], *[1] * (whole_scores.dim() - 1)
    )
    lengths = torch.arange(1, ids.shape[1] + 1, device=ids.device)
    open_ended = (ids > END) & (lengths % every == 0) & (lengths < ids.shape[1] - 1)
    rows, places, repeats = open_ended[..., None].expand(-1, -1, rollouts).nonzero(as_tuple=True)
    if len(rows):
        completed = complete(policy, ids, asked, rows, places + 1)
        scores[repeats, rows, places] = scored(score, completed, asked[rows])
    return scores
