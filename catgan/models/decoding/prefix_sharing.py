"""Sampling in bulk on a CPU: sentences that have opened alike share one pass of the generator."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.data.vocabulary import END, PAD, START
from catgan.models.decoding.choice import Chooser
from catgan.models.generators.base import LinearOutputGenerator

_ROWS = 128
"""Openings whose logits exist at once; this many stay in the processor's cache."""


def _tempered_output(
    generator: LinearOutputGenerator, width: int
) -> Callable[[Tensor, Tensor], Tensor]:
    """(memories, their temperatures) to logits ÷ T, with impossible words added up to `width`.

    The bias is one more column of the weights, so that a single product writes the result.
    """
    _, weight, bias = generator.output_layer(generator.initial(1))
    layer, words = weight.new_empty(width, weight.shape[1] + 1), len(bias)
    layer[:words, :-1], layer[:words, -1] = weight, bias
    layer[words:, :-1], layer[words:, -1] = 0, -1e4

    def logits(memory: Tensor, temperatures: Tensor) -> Tensor:
        features = F.pad(generator.output_layer(memory)[0], (0, 1), value=1) / temperatures[:, None]
        return F.linear(features, layer).float()

    return logits


@torch.no_grad()
def unroll_sharing(
    generator: LinearOutputGenerator, categories: Tensor, temperatures: Tensor, chooser: Chooser
) -> Tensor:
    """`sampling.unroll`, with one state for each different opening."""
    count, max_length, _, side = chooser.noise.shape
    width = side * side
    output, ids = _tempered_output(generator, width), torch.full((count, max_length + 1), PAD)

    # `rows` are the unfinished sentences, in order of `opening`, which indexes the other tensors.
    asked = torch.stack([categories.float(), temperatures], 1)
    asked, opening = asked.unique(dim=0, return_inverse=True)
    opening, rows = opening.sort()
    tokens, memory = torch.full((len(asked),), START), generator.initial(len(asked))
    for position in range(max_length):
        memory = generator.step(memory, tokens, asked[:, 0].long())
        sizes = (opening // _ROWS).bincount().tolist()
        pieces = (memory.split(_ROWS), asked[:, 1].split(_ROWS), rows.split(sizes))
        for *states, own, at in zip(*pieces, (opening % _ROWS).split(sizes), strict=True):
            logits = output(*states)
            if position == 0:
                logits[:, END] = -1e4
            ids[own, position] = chooser.choose(position, own, logits, at)
        going = ids[rows, position] != END
        rows, opening = rows[going], opening[going]
        if not len(rows):
            break
        keys, order = (opening * width + ids[rows, position]).sort()
        keys, opening = keys.unique_consecutive(return_inverse=True)
        rows, tokens, parents = rows[order], keys % width, keys // width
        memory, asked = memory[parents], asked[parents]
    ids[rows, max_length] = END
    return ids


def draw_sharing(
    generator: LinearOutputGenerator,
    categories: Tensor,
    noise: Tensor,
    temperatures: Tensor,
    prefix: Sequence[int],
    alternatives: int,
) -> tuple[Tensor, ...]:
    """The fields of a `Drawn`, for a batch of any size."""
    chooser = Chooser(noise, prefix, alternatives)
    ids = unroll_sharing(generator, categories, temperatures, chooser)
    return tuple(vars(chooser.drawn(ids)).values())
