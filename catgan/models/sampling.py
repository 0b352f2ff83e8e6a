"""Drawing sentences from a generator. The page, the commands and the metrics all call `draw`."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.data.vocabulary import END, PAD, START
from catgan.models.brood import Brood
from catgan.models.openings import draw_sharing
from catgan.models.writer import LinearWriter, Writer
from catgan.seeds import derive

_NOISE = 24_000_000
"""Random numbers in one batch. The more sentences it has, the more openings they share."""
_BULK = 1024
"""Fewer sentences share too few openings, and a server that tried would need more memory."""

Choose = Callable[[int, Tensor, Tensor], Tensor]
"""(position, unfinished rows, their logits) to their next tokens."""


@dataclass(frozen=True)
class Drawn:
    ids: Tensor
    """(sentences, max_length + 1): the words, the end mark, then padding."""
    logprobs: Tensor
    """Of each id under the distribution it was drawn from; zero for padding."""
    top_ids: Tensor
    """(sentences, max_length + 1, alternatives): the likeliest tokens at each position."""
    top_probabilities: Tensor


def gumbel(uniform: Tensor) -> Tensor:
    """g = -log(-log U), overwriting U."""
    return uniform.clamp_(min=1e-20).log_().neg_().log_().neg_()


def relax(perturbed: Tensor, tau: float) -> Tensor:
    """Eq. 8, given o + g. A larger τ is sharper; the likeliest word is Eq. 7's whatever τ is."""
    return (tau * perturbed).softmax(-1)


@torch.no_grad()
def unroll(
    generator: Writer | Brood, categories: Tensor, max_length: int, choose: Choose
) -> Tensor:
    """Feed each chosen token back until every sentence ends; finished rows leave the batch.

    A sentence has at least one word, and is ended after `max_length`.
    """
    if isinstance(generator, Brood) or generator.device.type != "cpu":
        return _in_lockstep(generator, categories, max_length, choose)
    ids = categories.new_full((len(categories), max_length + 1), PAD)
    rows = torch.arange(len(categories), device=categories.device)
    tokens, memory = torch.full_like(rows, START), generator.initial(len(rows))
    for position in range(max_length):
        memory = generator.step(memory, tokens, categories[rows])
        logits = generator.logits(memory).float()
        if position == 0:
            logits[:, END] = -1e4
        tokens = choose(position, rows, logits)
        ids[rows, position] = tokens
        going = tokens != END
        rows, tokens, memory = rows[going], tokens[going], memory[going]
        if not len(rows):
            break
    ids[rows, max_length] = END
    return ids


def _in_lockstep(
    generator: Writer | Brood, categories: Tensor, max_length: int, choose: Choose
) -> Tensor:
    """`unroll` for a GPU. Finished rows stay in the batch, so it never waits for the device."""
    rows = torch.arange(len(categories), device=categories.device)
    tokens, memory = torch.full_like(rows, START), generator.initial(len(rows))
    ended, columns = torch.zeros_like(rows, dtype=torch.bool), []
    for position in range(max_length):
        memory, logits = generator.advance(memory, tokens, categories)
        if position == 0:
            logits[:, END] = -1e4
        tokens = choose(position, rows, logits.float()).masked_fill(ended, PAD)
        ended = ended | (tokens == END)
        columns.append(tokens)
    return torch.stack([*columns, torch.where(ended, PAD, END)], 1)


def noise_shape(count: int, max_length: int, vocabulary: int) -> tuple[int, int, int, int]:
    """Of the Gumbel noise that `draw` needs."""
    return count, max_length, 2, math.isqrt(vocabulary - 1) + 1


def sentence_noise(keys: Sequence[object], max_length: int, vocabulary: int) -> Tensor:
    """Gumbel noise for one sentence a key. A sentence's noise depends on its key alone."""
    uniform = np.empty(noise_shape(len(keys), max_length, vocabulary), np.float32)
    for row, key in zip(uniform, keys, strict=True):
        np.random.default_rng(derive(key)).random(out=row, dtype=np.float32)
    return gumbel(torch.from_numpy(uniform))


def gumbel_max(probabilities: Tensor, noise: Tensor) -> Tensor:
    """Eq. 7 in two rounds: a block of the vocabulary by its total probability, then a word in it.

    The distribution is that of one round over all words, for 2√V random numbers instead of V.
    Unlike inverse-CDF sampling, a small change of temperature rarely changes the word.
    """
    side = noise.shape[-1]
    blocks = F.pad(probabilities, (0, side * side - probabilities.shape[1])).view(-1, side, side)
    block = (blocks.sum(2).log() + noise[:, 0]).argmax(1)
    inside = blocks[torch.arange(len(blocks), device=blocks.device), block]
    return block * side + (inside.log() + noise[:, 1]).argmax(1)


def draw(
    generator: Writer | Brood,
    categories: Tensor,
    noise: Tensor,
    temperature: float | Tensor = 1.0,
    prefix: Sequence[int] = (),
    alternatives: int = 0,
) -> Drawn:
    """Sample one sentence for each category index, with noise from `sentence_noise`.

    `temperature` is the sampling temperature T, for all or for each, which divides the logits. It
    is not the training temperature τ of Eq. 8, which has no effect on the word drawn.
    """
    device, max_length = generator.device, noise.shape[1]
    noise = noise.to(device)
    divisors = torch.as_tensor(temperature, device=device).expand(len(categories))[:, None]
    if isinstance(generator, LinearWriter) and device.type == "cpu" and len(categories) >= _BULK:
        options = (noise, divisors[:, 0].float(), prefix, alternatives)
        return Drawn(*draw_sharing(generator, categories, *options))
    logprobs = torch.zeros(len(categories), max_length + 1, device=device)
    top_probabilities = torch.zeros(*logprobs.shape, alternatives, device=device)
    top_ids = torch.zeros_like(top_probabilities, dtype=torch.long)

    def choose(position: int, rows: Tensor, logits: Tensor) -> Tensor:
        probabilities = logits.div_(divisors[rows]).softmax(1)
        if position < len(prefix):
            tokens = torch.full_like(rows, prefix[position])
            logprobs[rows, position] = logits.log_softmax(1)[:, prefix[position]]
        else:
            tokens = gumbel_max(probabilities, noise[rows, position])
            logprobs[rows, position] = probabilities.gather(1, tokens[:, None])[:, 0].log()
        if alternatives:
            top = probabilities.topk(alternatives)
            top_probabilities[rows, position], top_ids[rows, position] = top.values, top.indices
        return tokens

    ids = unroll(generator, categories.to(device), max_length, choose)
    padding = ids == PAD
    top = (values.masked_fill_(padding[..., None], 0) for values in (top_ids, top_probabilities))
    return Drawn(ids, logprobs.masked_fill_(padding, 0), *top)


def draw_categories(
    generator: Writer,
    categories: Sequence[int],
    count: int,
    max_length: int,
    temperature: float,
    seed: int,
    prefix: Sequence[int] = (),
    alternatives: int = 0,
    drawing: Callable[..., Drawn] = draw,
) -> Iterator[Drawn]:
    """The first `count` sentences of each category's endless list for this seed, in batches."""
    keys = ((seed, category, index) for category in categories for index in range(count))
    vocabulary = generator.vocabulary_size
    # Without shared openings, all of a batch's logits exist at once.
    most = 8192 if isinstance(generator, LinearWriter) else 256
    size = min(most, math.ceil(_NOISE / math.prod(noise_shape(1, max_length, vocabulary))))
    while batch := list(islice(keys, size)):
        noise = sentence_noise(batch, max_length, vocabulary)
        asked = torch.tensor([category for _, category, _ in batch])
        yield drawing(generator, asked, noise, temperature, prefix, alternatives)
