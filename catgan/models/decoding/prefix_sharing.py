"""Sampling in bulk on a CPU: sentences that have opened alike share one pass of the generator.

For 5,000 sentences of Yelp, this is 2.3 times as fast as `sampling.unroll`.
"""

from collections.abc import Callable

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
    conditions = torch.stack([categories.float(), temperatures], 1)
    conditions, opening = conditions.unique(dim=0, return_inverse=True)
    opening, rows = opening.sort()
    tokens, memory = torch.full((len(conditions),), START), generator.initial(len(conditions))
    for position in range(max_length):
        memory = generator.step(memory, tokens, conditions[:, 0].long())
        sizes = (opening // _ROWS).bincount().tolist()
        memories, divisors = memory.split(_ROWS), conditions[:, 1].split(_ROWS)
        blocks = zip(rows.split(sizes), (opening % _ROWS).split(sizes), strict=True)
        for block, (block_rows, logit_rows) in enumerate(blocks):
            logits = output(memories[block], divisors[block])
            if position == 0:
                logits[:, END] = -1e4
            ids[block_rows, position] = chooser.choose(position, block_rows, logits, logit_rows)
        going = ids[rows, position] != END
        rows, opening = rows[going], opening[going]
        if not len(rows):
            break
        keys, order = (opening * width + ids[rows, position]).sort()
        keys, opening = keys.unique_consecutive(return_inverse=True)
        rows, tokens, parents = rows[order], keys % width, keys // width
        memory, conditions = memory[parents], conditions[parents]
    ids[rows, max_length] = END
    return ids
