"""Drawing sentences from a generator. The page, the commands and the metrics all call `draw`."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import torch
from torch import Tensor

from catgan.data.vocabulary import END, PAD, START
from catgan.models.decoding.choice import Chooser, Drawn
from catgan.models.decoding.gumbel_softmax import noise_shape, sentence_noise
from catgan.models.decoding.prefix_sharing import unroll_sharing
from catgan.models.decoding.truncation import NONE, Truncation
from catgan.models.generators.base import GeneratorNetwork, LinearOutputGenerator

_BATCH_NOISE = 24_000_000
"""Random numbers in one batch. The more sentences it has, the more openings they share."""
_BULK = 1024
"""The batch size from which sharing openings pays for its time and memory."""

Choose = Callable[[int, Tensor, Tensor], Tensor]
"""(position, unfinished rows, their logits) to their next tokens."""


@torch.no_grad()
def unroll(
    generator: GeneratorNetwork, categories: Tensor, max_length: int, choose: Choose
) -> Tensor:
    """Feed each chosen token back until every sentence ends; finished rows leave the batch.

    A sentence has at least one word, and is ended after `max_length`.
    """
    if generator.device.type != "cpu":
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
    generator: GeneratorNetwork, categories: Tensor, max_length: int, choose: Choose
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


def draw(
    generator: GeneratorNetwork,
    categories: Tensor,
    noise: Tensor,
    temperature: float | Tensor = 1.0,
    prefix: Sequence[int] = (),
    alternatives: int = 0,
    truncation: Truncation = NONE,
) -> Drawn:
    """Sample one sentence for each category index, with noise from `sentence_noise`.

    `temperature` is the sampling temperature T, for all or for each, which divides the logits. It
    is not the training temperature τ of Eq. 8, which has no effect on the word drawn.
    """
    device, max_length = generator.device, noise.shape[1]
    chooser = Chooser(noise.to(device), prefix, alternatives, truncation)
    divisors = torch.as_tensor(temperature, device=device).expand(len(categories))
    bulk = device.type == "cpu" and len(categories) >= _BULK
    if bulk and isinstance(generator, LinearOutputGenerator):
        return chooser.drawn(unroll_sharing(generator, categories, divisors.float(), chooser))

    def choose(position: int, rows: Tensor, logits: Tensor) -> Tensor:
        logit_rows = torch.arange(len(rows), device=device)
        return chooser.choose(position, rows, logits.div_(divisors[rows, None]), logit_rows)

    return chooser.drawn(unroll(generator, categories.to(device), max_length, choose))


def draw_categories(
    generator: GeneratorNetwork,
    categories: Sequence[int],
    count: int,
    max_length: int,
    temperature: float,
    seed: int,
    prefix: Sequence[int] = (),
    alternatives: int = 0,
    truncation: Truncation = NONE,
) -> Iterator[Drawn]:
    """The first `count` sentences of each category that this seed gives, in batches."""
    keys = ((seed, category, index) for category in categories for index in range(count))
    vocabulary = generator.vocabulary_size
    # Without shared openings, all of a batch's logits exist at once.
    largest = 8192 if isinstance(generator, LinearOutputGenerator) else 256
    size = min(largest, math.ceil(_BATCH_NOISE / math.prod(noise_shape(1, max_length, vocabulary))))
    while batch := list(islice(keys, size)):
        noise = sentence_noise(batch, max_length, vocabulary)
        row_categories = torch.tensor([category for _, category, _ in batch])
        yield draw(generator, row_categories, noise, temperature, prefix, alternatives, truncation)
