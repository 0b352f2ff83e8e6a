"""What the transfer models' recurrent networks share: reversing, and beam search."""

from collections.abc import Callable

import torch
from torch import Tensor

from catgan.data.vocabulary import END, PAD, START

Step = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
"""(tokens, states) to (the next token's log-probabilities, the next states)."""


def reverse(values: Tensor, lengths: Tensor) -> Tensor:
    """Reverse the first `lengths` positions of each row, leaving its padding where it is."""
    positions = torch.arange(values.shape[1], device=values.device)
    index = torch.where(positions < lengths[:, None], lengths[:, None] - 1 - positions, positions)
    return values[torch.arange(len(values), device=values.device)[:, None], index]


@torch.no_grad()
def beam_search(step: Step, states: Tensor, beam: int, max_length: int) -> tuple[Tensor, Tensor]:
    """The likeliest sequences from each state, best first, and their log-probabilities.

    The shapes are (states, beam, at most max_length + 1) and (states, beam). Every sequence is
    closed by the end mark and then padded.
    """
    count, device = len(states), states.device
    states = states.repeat_interleave(beam, 0)
    ids = torch.full((count * beam, 1), START, device=device)
    scores = torch.full((count, beam), -torch.inf, device=device)
    scores[:, 0] = 0
    offsets = torch.arange(count, device=device)[:, None] * beam
    for position in range(max_length + 1):
        going = (ids[:, -1] != END) & (ids[:, -1] != PAD) & scores.flatten().isfinite()
        if not going.any():
            break
        logprobs, states[going] = step(ids[going, -1], states[going])
        if position == max_length:
            logprobs[:, END + 1 :] = -torch.inf
        # A finished sequence has one continuation: padding, at no cost.
        gains = torch.full((count * beam, beam), -torch.inf, device=device)
        tokens = torch.full_like(gains, PAD, dtype=torch.long)
        gains[:, 0] = 0
        width = min(beam, logprobs.shape[1])
        gains[going, :width], tokens[going, :width] = logprobs.topk(width)
        scores, best = (scores.view(-1, 1) + gains).view(count, -1).topk(beam)
        parents = (offsets + best // beam).flatten()
        chosen = tokens.view(count, -1).gather(1, best).view(-1, 1)
        ids, states = torch.cat([ids[parents], chosen], 1), states[parents]
    return ids[:, 1:].unflatten(0, (count, beam)), scores
