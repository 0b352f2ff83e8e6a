"""The step from logits to a token, which every decoding loop shares."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from catgan.data.vocabulary import PAD
from catgan.models.decoding.gumbel_softmax import gumbel_max
from catgan.models.decoding.truncation import Truncation


@dataclass(frozen=True)
class Drawn:
    """A batch of sampled sentences."""

    ids: Tensor
    """(sentences, max_length + 1): the words, the end mark, then padding."""
    logprobs: Tensor
    """Each id's log-probability under the distribution it was drawn from; zero for padding."""
    top_ids: Tensor
    """(sentences, max_length + 1, alternatives): the likeliest tokens at each position."""
    top_probabilities: Tensor


class Chooser:
    """Chooses the tokens of one batch, and records their probabilities."""

    def __init__(
        self, noise: Tensor, prefix: Sequence[int], alternatives: int, truncation: Truncation
    ) -> None:
        self.noise, self.prefix, self.alternatives = noise, prefix, alternatives
        self.truncation = truncation
        self.logprobs = noise.new_zeros(len(noise), noise.shape[1] + 1)
        self.top_probabilities = noise.new_zeros(*self.logprobs.shape, alternatives)
        self.top_ids = self.top_probabilities.long()

    def choose(self, position: int, rows: Tensor, tempered: Tensor, logit_rows: Tensor) -> Tensor:
        """The next token of the sentences `rows`, whose logits ÷ T are `tempered[logit_rows]`."""
        probabilities = self.truncation.apply(tempered.softmax(1))
        if position < len(self.prefix):  # A given word keeps its chance, however small.
            tokens = torch.full_like(rows, self.prefix[position])
            self.logprobs[rows, position] = tempered.log_softmax(1)[logit_rows, tokens]
        else:
            tokens = gumbel_max(probabilities, self.noise[rows, position], logit_rows)
            self.logprobs[rows, position] = probabilities[logit_rows, tokens].log()
        if self.alternatives:
            shares, ids = probabilities.topk(self.alternatives)
            self.top_probabilities[rows, position] = shares[logit_rows]
            self.top_ids[rows, position] = ids[logit_rows]
        return tokens

    def drawn(self, ids: Tensor) -> Drawn:
        padding = ids == PAD
        top = (
            t.masked_fill_(padding[..., None], 0) for t in (self.top_ids, self.top_probabilities)
        )
        return Drawn(ids, self.logprobs.masked_fill_(padding, 0), *top)
