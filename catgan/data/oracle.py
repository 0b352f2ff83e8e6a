"""SeqGAN's oracle: frozen random LSTMs, whose samples stand in for real text."""

import re
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn

from catgan.errors import CatGANError, whole_number
from catgan.seeds import MAX_SEED, derive

PREFIX = "oracle:"
_SIZE = 32
_ROWS = 100
"""Sequences whose logits exist at once."""


class RandomLSTM(nn.Module):
    """Every weight is drawn from N(0, 1). It starts from a zero state, reading token 0."""

    def __init__(self, vocabulary: int, seed: int) -> None:
        super().__init__()
        with torch.random.fork_rng(devices=[]):
            self.words = nn.Embedding(vocabulary, _SIZE)
            self.core = nn.LSTMCell(_SIZE, _SIZE)
            self.output = nn.Linear(_SIZE, vocabulary)
        rng = torch.Generator().manual_seed(seed)
        for weight in self.requires_grad_(False).parameters():
            weight.normal_(generator=rng)
        self.core.bias_hh.zero_()  # Two biases would double the variance.

    def sample(self, count: int, length: int, seed: int) -> Tensor:
        """(count, length) ids. Double precision keeps them the same on every processor."""
        rng, blocks, exact = torch.Generator().manual_seed(seed), [], deepcopy(self).double()
        for uniform in torch.rand(count, length, generator=rng).split(_ROWS):
            tokens, state = [torch.zeros(len(uniform), dtype=torch.long)], None
            for chance in uniform.T:
                state = exact.core(exact.words(tokens[-1]), state)
                totals = exact.output(state[0]).softmax(1).cumsum_(1)
                tokens.append(torch.searchsorted(totals, chance[:, None] * totals[:, -1:])[:, 0])
            blocks.append(torch.stack(tokens[1:], 1))
        return torch.cat(blocks)

    def nats(self, sequences: Tensor) -> Tensor:
        """-log p of each token."""
        blocks = []
        for block in sequences.split(_ROWS):
            previous, state, columns = torch.zeros_like(block[:, 0]), None, []
            for tokens in block.T:
                state = self.core(self.words(previous), state)
                logits = self.output(state[0])
                columns.append(nn.functional.cross_entropy(logits, tokens, reduction="none"))
                previous = tokens
            blocks.append(torch.stack(columns, 1))
        return torch.cat(blocks)


@dataclass(frozen=True)
class Oracle:
    """One independent LSTM a category. Its words are the numbers below `vocabulary`."""

    categories: int = 1
    length: int = 20
    seed: int = 0
    sequences: int = 10_000
    """For training, in each category."""
    vocabulary: int = 5000

    @classmethod
    def at(cls, address: str) -> "Oracle":
        """From `oracle:CATEGORIES,LENGTH[,SEED[,SEQUENCES[,VOCABULARY]]]`."""
        values = address[len(PREFIX) :].replace(" ", "")
        if not re.fullmatch(r"\d{1,10}(,\d{1,10}){1,4}", values):
            raise CatGANError(
                f"{address[:60]!r} is no oracle. Write oracle:CATEGORIES,LENGTH, as in "
                "oracle:2,20, and then, if you wish, its seed, sequences and vocabulary."
            )
        return cls(*map(int, values.split(",")))

    def __post_init__(self) -> None:
        whole_number("An oracle's categories", self.categories, 1, 10)
        whole_number("An oracle's length", self.length, 2, 100)
        whole_number("An oracle's seed", self.seed, 0, MAX_SEED)
        whole_number("An oracle's training sequences", self.sequences, 20, 100_000)
        whole_number("An oracle's vocabulary", self.vocabulary, 2, 20_000)

    @property
    def name(self) -> str:
        return f"oracle-{self.categories}x{self.length}"

    @property
    def address(self) -> str:
        values = (self.categories, self.length, self.seed, self.sequences, self.vocabulary)
        return PREFIX + ",".join(map(str, values))

    @property
    def words(self) -> list[str]:
        return list(map(str, range(self.vocabulary)))

    @cached_property
    def networks(self) -> list[RandomLSTM]:
        seeds = (derive("oracle", self.seed, index) for index in range(self.categories))
        return [RandomLSTM(self.vocabulary, seed) for seed in seeds]

    def split(self, name: str, count: int) -> dict[str, list[list[str]]]:
        """`count` sequences of each category. Splits of different names are independent."""
        words, split = self.words, {}
        for index, network in enumerate(self.networks):
            rows = network.sample(count, self.length, derive(name, self.seed, index)).tolist()
            split[f"oracle {index + 1}"] = [[words[token] for token in row] for row in rows]
        return split

    def nats(self, category: int, sentences: list[list[str]]) -> Tensor:
        """-log p of each sentence under that category's LSTM."""
        try:
            ids = torch.tensor([list(map(int, row)) for row in sentences])
            return self.networks[category].nats(ids).sum(1)
        except (ValueError, IndexError):
            raise CatGANError(
                f"This model was not trained on an oracle like {self.address}."
            ) from None
