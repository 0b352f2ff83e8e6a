"""Sampling in bulk on a CPU: sentences that have opened alike share one pass of the generator."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.data.vocabulary import END, PAD, START
from catgan.models.writer import LinearWriter

_ROWS = 128
"""Openings whose logits exist at once; this many stay in the processor's cache."""


def _tempered_output(generator: LinearWriter, width: int) -> Callable[[Tensor, Tensor], Tensor]:
    """(memories, their temperatures) to logits ÷ T, with impossible words added up to `width`.

    The bias is one more column of the weights, so that a single product writes the result.
    """
    _, weight, bias = generator.output_layer(generator.initial(1))
    layer, words = weight.new_empty(width, weight.shape[1] + 1), len(bias)
    layer[:words, :-1], layer[:words, -1] = weight, bias
    layer[words:, :-1], layer[words:, -1] = 0, -1e4
    # oneDNN writes a wide product half as fast again, but is slow to start on a few rows.
    wide = torch.backends.mkldnn.is_available() and not torch.is_autocast_enabled("cpu")

    def logits(memory: Tensor, temperatures: Tensor) -> Tensor:
        features = F.pad(generator.output_layer(memory)[0], (0, 1), value=1) / temperatures[:, None]
        if wide and len(features) == _ROWS:
            return F.linear(features.to_mkldnn(), layer).to_dense()
        return F.linear(features, layer).float()

    return logits


@torch.no_grad()
def draw_sharing(
    generator: LinearWriter,
    categories: Tensor,
    noise: Tensor,
    temperatures: Tensor,
    prefix: Sequence[int],
    alternatives: int,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The fields of `sampling.Drawn`, by the two rounds of `sampling.gumbel_max`."""
    count, max_length, _, side = noise.shape
    output = _tempered_output(generator, side * side)
    ids, logprobs = torch.full((count, max_length + 1), PAD), torch.zeros(count, max_length + 1)
    top_probabilities = torch.zeros(*ids.shape, alternatives)
    top_ids = top_probabilities.long()
    # `rows` are the unfinished sentences, in order of `opening`, which indexes the other tensors.
    asked = torch.stack([categories.float(), temperatures], 1)
    asked, opening = asked.unique(dim=0, return_inverse=True)
    categories, temperatures = asked[:, 0].long(), asked[:, 1]
    opening, rows = opening.sort()
    tokens, memory = torch.full_like(categories, START), generator.initial(len(asked))
    for position in range(max_length):
        memory = generator.step(memory, tokens, categories)
        sizes = (opening // _ROWS).bincount().tolist()
        pieces = (memory.split(_ROWS), temperatures.split(_ROWS), rows.split(sizes))
        for *states, own, at in zip(*pieces, (opening % _ROWS).split(sizes), strict=True):
            logits = output(*states)
            if position == 0:
                logits[:, END] = -1e4
            probabilities = logits.softmax(1)
            if position < len(prefix):
                ids[own, position] = prefix[position]
                logprobs[own, position] = logits.log_softmax(1)[at, prefix[position]]
            else:
                blocks, g = probabilities.view(-1, side, side), noise[own, position]
                block = (blocks.sum(2).log_()[at] + g[:, 0]).argmax(1)
                inside = blocks[at, block].log_()
                word = (inside + g[:, 1]).argmax(1, keepdim=True)
                ids[own, position] = block * side + word[:, 0]
                logprobs[own, position] = inside.gather(1, word)[:, 0]
            if alternatives:
                values, words = probabilities.topk(alternatives)
                top_probabilities[own, position], top_ids[own, position] = values[at], words[at]
        going = ids[rows, position] != END
        rows, opening = rows[going], opening[going]
        if not len(rows):
            break
        keys, order = (opening * side * side + ids[rows, position]).sort()
        keys, opening = keys.unique_consecutive(return_inverse=True)
        rows, tokens, parents = rows[order], keys % (side * side), keys // (side * side)
        memory, categories, temperatures = (
            memory[parents],
            categories[parents],
            temperatures[parents],
        )
    ids[rows, max_length] = END
    return ids, logprobs, top_ids, top_probabilities
