"""A discriminator that reads with the pre-trained generator, and judges a few tokens at a time."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.data.vocabulary import PAD
from catgan.models.generators.relational_memory import RelationalGenerator
from catgan.settings import Count, Weight, settings


@settings
class WindowSettings:
    width: Count = 3
    """Tokens in a window."""
    opening: Weight = 1.5
    """The surprise, in nats, that a window counts for each place before the sentence starts."""
    category_limit: Weight = 0.1
    """The most that a word's fit to the category adds to a logit. More trades quality for it."""


class Windows(NamedTuple):
    """One row for each token of `ids[ids != PAD]`, and the window that ends with it."""

    logits: Tensor
    categories: Tensor
    tokens: Tensor
    logprobs: Tensor
    """(tokens, vocabulary): what the reader expected in that token's place."""


class WindowNetwork(nn.Module):
    """Its features are a frozen reader's log-probabilities and word embeddings.

    It learns how much surprise counts, and which words belong to which category.
    A window's logit is linear in its last token's features, so one product scores every other
    word that could have stood there.
    """

    def __init__(self, settings: WindowSettings, generator: RelationalGenerator) -> None:
        super().__init__()
        self.settings = settings
        self.reader = copy.deepcopy(generator).requires_grad_(False).eval()
        # One weight for all of a window's places. Given one each, the last takes most, and the
        # generator then learns no more than a lower temperature would give it.
        self.scale = nn.Parameter(torch.tensor(0.3))
        shape = (generator.categories.num_embeddings, generator.words.embedding_dim)
        self.directions = nn.Parameter(torch.zeros(shape))

    def category_fit(self) -> Tensor:
        """(categories, vocabulary): how much more a word suits one category than the rest."""
        fit = (self.directions - self.directions.mean(0)) @ self.reader.words.weight.T
        return self.settings.category_limit * fit.tanh()

    def forward(self, ids: Tensor, categories: Tensor) -> Windows:
        present = ids != PAD
        tokens, asked = ids[present], categories[:, None].expand_as(ids)[present]
        with torch.no_grad():
            expected = self.reader.eval().logits(self.reader.memories(ids, categories))
            logprobs = expected.log_softmax(1, dtype=torch.float32)

        likely = logprobs.gather(1, tokens[:, None])[:, 0] + self.settings.opening
        terms = self.scale * likely + self.category_fit()[asked, tokens]
        rows, width = terms.new_zeros(ids.shape).masked_scatter(present, terms), self.settings.width
        logits = F.pad(rows, (width - 1, 0)).unfold(1, width, 1).sum(2)[present]
        return Windows(logits, asked, tokens, logprobs)

    @torch.no_grad()
    def alternatives(self, windows: Windows) -> Tensor:
        """(tokens, vocabulary): each window's logit, had it ended with each other word."""
        last = (
            self.category_fit().float()[windows.categories].addcmul_(windows.logprobs, self.scale)
        )
        return last.add_(windows.logits[:, None] - last.gather(1, windows.tokens[:, None]))
