"""What sampling, measuring and training need from any network that writes word by word."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.data.batches import Encoded, trim
from catgan.data.vocabulary import END, PAD, START, UNKNOWN
from catgan.models.generators.output_loss import ROWS, summed_cross_entropy, without_marks
from catgan.settings import Share, settings


@settings
class NetworkSettings:
    dropout: Share = 0.2
    word_dropout: Share = 0.02
    """The share of input words hidden as unknown during likelihood training."""
    endless: bool = False
    """It never chooses to end, so every sentence has the maximum length, as an oracle's does."""


class GeneratorNetwork(nn.Module, ABC):
    """A recurrent generator. Its state between tokens is its memory: one row for each sentence."""

    def __init__(self, settings: NetworkSettings, vocabulary: int) -> None:
        super().__init__()
        self.settings, self.vocabulary_size = settings, vocabulary

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @abstractmethod
    def initial(self, count: int) -> Tensor: ...

    @abstractmethod
    def step(self, memory: Tensor, tokens: Tensor, categories: Tensor) -> Tensor:
        """Read one token a row and return the next memory."""

    @abstractmethod
    def memories(self, ids: Tensor, categories: Tensor) -> Tensor:
        """What `logits` needs to predict each token of `ids[ids != PAD]`, in that order."""

    @abstractmethod
    def logits(self, memory: Tensor) -> Tensor:
        """The output o_t."""

    @abstractmethod
    def summed_nll(self, ids: Tensor, categories: Tensor, common: int = 0) -> Tensor:
        """`token_nll(...).sum()`, with a faster backward pass; with `common`, an estimate of it."""

    def advance(self, memory: Tensor, tokens: Tensor, categories: Tensor) -> tuple[Tensor, Tensor]:
        """`step` and its `logits`."""
        memory = self.step(memory, tokens, categories)
        return memory, self.logits(memory)

    def with_noise(self, categories: Tensor) -> Tensor:
        """The `categories` to pass in training. A network with a latent vector adds one."""
        return categories

    def scored(self, ids: Tensor) -> Tensor:
        """Which tokens have a likelihood: the known words, and the end mark if it is a choice."""
        return ids > END if self.settings.endless else ids >= END

    def previous(self, ids: Tensor) -> Tensor:
        """The token that is read before each of `ids`."""
        previous = F.pad(ids[:, :-1], (1, 0), value=START)
        if not (self.training and self.settings.word_dropout):
            return previous
        hidden = torch.rand(ids.shape, device=ids.device) < self.settings.word_dropout
        return previous.masked_fill(hidden & (previous != START), UNKNOWN)

    def token_nll(self, ids: Tensor, categories: Tensor) -> Tensor:
        """-log p of each token, shaped like `ids`; zero where it is not `scored`."""
        present, targets = ids != PAD, ids.masked_fill(~self.scored(ids), UNKNOWN)
        pieces = (self.memories(ids, categories).split(ROWS), targets[present].split(ROWS))
        losses = [
            F.cross_entropy(self.logits(memory), wanted, ignore_index=UNKNOWN, reduction="none")
            for memory, wanted in zip(*pieces, strict=True)
        ]
        return torch.zeros(ids.shape, device=ids.device).masked_scatter(present, torch.cat(losses))

    @torch.no_grad()
    def sentence_nll(self, text: Encoded) -> list[tuple[Tensor, Tensor]]:
        """For each category: -log p of each sentence, and its `scored` tokens' count."""
        text, nats = text.to(self.device), torch.zeros(len(text), device=self.device)
        for rows in text.by_length(256):
            nats[rows] = self.token_nll(trim(text.ids[rows]), text.categories[rows]).sum(1)
        tokens = self.scored(text.ids).sum(1)
        groups = (text.categories == index for index in range(int(text.categories.max()) + 1))
        return [(nats[rows].cpu(), tokens[rows].cpu()) for rows in groups]

    def word_vectors(self) -> Tensor:
        """(vocabulary, any size): what it has learned of each word, for a discriminator's start."""
        tables = (m.weight for name, m in self.named_modules() if name.split(".")[-1] == "words")
        return torch.cat(list(tables), 1).detach()


class LinearOutputGenerator(GeneratorNetwork):
    """A generator whose logits all come from one linear layer."""

    def __init__(self, settings: NetworkSettings, vocabulary: int) -> None:
        super().__init__(settings, vocabulary)
        self.word_bias = nn.Parameter(torch.zeros(vocabulary))

    @abstractmethod
    def features(self, memory: Tensor) -> tuple[Tensor, Tensor]:
        """The output layer's input and weight."""

    def output_layer(self, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Its input, weight and bias."""
        return *self.features(memory), without_marks(self.word_bias, self.settings.endless)

    def logits(self, memory: Tensor) -> Tensor:
        return F.linear(*self.output_layer(memory))

    def summed_nll(self, ids: Tensor, categories: Tensor, common: int = 0) -> Tensor:
        return self.summed_nll_from(self.memories(ids, categories), ids, common)

    def summed_nll_from(self, memories: Tensor, ids: Tensor, common: int = 0) -> Tensor:
        targets = ids[ids != PAD]
        known = self.scored(targets)
        return summed_cross_entropy(*self.output_layer(memories[known]), targets[known], common)
