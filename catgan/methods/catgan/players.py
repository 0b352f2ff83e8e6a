"""Either kind of generator, as CatGAN needs it when its discriminator reads plain text."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.data.batches import pad
from catgan.data.text.tokens import NUMBER
from catgan.data.vocabulary import END, PAD
from catgan.methods.base import Check, Task
from catgan.methods.common.batches import RealText
from catgan.methods.mle import Likelihood
from catgan.methods.mle_lm import AdapterLikelihood
from catgan.models.decoding.gumbel_softmax import sentence_noise
from catgan.models.decoding.sampling import draw
from catgan.models.decoding.subword_batch import Manner, SubwordBatch
from catgan.models.generators.relational_memory import RelationalGenerator
from catgan.models.pretrained import base
from catgan.models.pretrained.subwords import as_written

Lines = list[list[int]]
"""Sentences as columns of the generator's output, each with its end."""
_STOPS = frozenset(".!?。！？")
_LIKE_LENGTH = 20
"""Sentences that are padded together."""


class Player(ABC):
    """Batches have equally many sentences of each category, one category after another."""

    task: Task
    weights: list[nn.Parameter]
    """Those that evolve."""
    longest: int
    """The most tokens in a line."""
    spellings: Sequence[str]
    """Of each column, with any space before it."""

    @property
    @abstractmethod
    def head(self) -> tuple[Tensor, Tensor | None]:
        """The output layer's weight and bias. They do not evolve: a rare word gets too few verdicts
        to learn from, and Adam would blow their noise up.
        """

    @property
    def endings(self) -> list[int]:
        """The end mark, and the punctuation that it usually follows."""
        return [i for i, one in enumerate(self.spellings) if set(one.strip()) <= _STOPS]

    def spelled(self, lines: Lines) -> list[list[str]]:
        return [[self.spellings[column] for column in line] for line in lines]

    def texts(self, lines: Lines) -> list[str]:
        return list(map("".join, self.spelled(lines)))

    def categories(self, count: int) -> Tensor:
        k = len(self.task.corpus.categories)
        return torch.arange(k, device=self.task.device).repeat_interleave(count)

    def tokens(self, line: list[int]) -> list[str]:
        """In the corpus's words."""
        return self.task.corpus.tokenizer.tokenize(self.texts([line])[0])

    def logprobs(self, states: Tensor) -> Tensor:
        weight, bias = self.head
        return F.linear(states.to(weight.dtype), weight, bias).float().log_softmax(1)

    def grad_states(self, grad_logits: Tensor) -> Tensor:
        return (grad_logits.to(self.head[0].dtype) @ self.head[0]).float()

    @abstractmethod
    def write(self, categories: Tensor, seed: int) -> Lines:
        """The same seed gives any weights the same noise."""

    @abstractmethod
    def real(self, count: int, held_out: bool = False) -> list[str]:
        """Spelled as its own sentences are, so that nothing but the text gives them away."""

    @abstractmethod
    def scorer(self, lines: Lines, categories: Tensor) -> Callable[[], Tensor]:
        """Gives the output layer's input before every token, under the weights of the time."""

    @abstractmethod
    def check(self) -> Check: ...


class SmallPlayer(Player):
    def __init__(self, likelihood: Likelihood) -> None:
        generator = likelihood.generator.eval()
        assert isinstance(generator, RelationalGenerator)
        self.generator, self.task, self._check = generator, likelihood.task, likelihood
        self._real = RealText(self.task)
        frozen = {generator.words.weight, generator.word_bias, self._output_layer()[0]}
        self.weights = [weight for weight in generator.parameters() if weight not in frozen]
        words = ("7" if word == NUMBER else word for word in self.task.vocabulary.words)
        self.longest = self.task.corpus.max_length + 1
        space = "" if self.task.corpus.tokenizer.characters else " "
        self.spellings = [*[""] * (END + 1), *(space + word for word in words)]

    def _output_layer(self) -> tuple[Tensor, Tensor]:
        return self.generator.output_layer(self.generator.initial(0))[1:]

    @property
    def head(self) -> tuple[Tensor, Tensor | None]:
        weight, bias = self._output_layer()
        return weight.detach(), bias.detach()

    def tokens(self, line: list[int]) -> list[str]:
        return self.task.vocabulary.decode(line)

    def _lines(self, ids: Tensor) -> Lines:
        return [[index for index in row if index != PAD] for row in ids.tolist()]

    def write(self, categories: Tensor, seed: int) -> Lines:
        keys = [(seed, row) for row in range(len(categories))]
        noise = sentence_noise(keys, self.task.corpus.max_length, len(self.spellings))
        return self._lines(draw(self.generator.eval(), categories, noise).ids)

    def real(self, count: int, held_out: bool = False) -> list[str]:
        return self.texts(self._lines(self._real.real(count, held_out)))

    def scorer(self, lines: Lines, categories: Tensor) -> Callable[[], Tensor]:
        ids, generator = pad([line[:-1] for line in lines]).to(self.task.device), self.generator
        return lambda: generator.features(generator.eval().memories(ids, categories))[0]

    def check(self) -> Check:
        return self._check.check()


class AdapterPlayer(Player):
    """Only the adapter's last `blocks` evolve, so all children share one pass through the rest."""

    def __init__(self, likelihood: AdapterLikelihood, blocks: int) -> None:
        self.generator, self.task, self._check = likelihood.generator, likelihood.task, likelihood
        stack, self.spellings = base.blocks(self.generator.model), self.generator.spellings
        self.longest = self.generator.max_subwords
        self._lower, own = list(stack[:-blocks]), set(self.generator.adapter.parameters())
        self.weights = [weight for weight in stack[-blocks:].parameters() if weight in own]

    @property
    def head(self) -> tuple[Tensor, Tensor | None]:
        return self.generator.head

    def write(self, categories: Tensor, seed: int) -> Lines:
        keys = [(seed, category, row) for row, category in enumerate(categories.tolist())]
        batch = SubwordBatch(Manner(self.generator), keys, [1.0] * len(keys))
        batch.finished()
        return batch.columns()

    def real(self, count: int, held_out: bool = False) -> list[str]:
        corpus, rng = self.task.corpus, Random(int(torch.randint(2**62, ())))
        groups = (corpus.valid if held_out else corpus.train).values()
        rows = (row for group in groups for row in rng.choices(group, k=count))
        return [f" {as_written(row, corpus.tokenizer)}\n" for row in rows]

    def scorer(self, lines: Lines, categories: Tensor) -> Callable[[], Tensor]:
        lengths = torch.tensor(list(map(len, lines)))
        order = lengths.argsort(stable=True)
        parts = [
            self._scorer([lines[row] for row in rows], categories[rows])
            for rows in order.split(_LIKE_LENGTH)
        ]
        places = order.repeat_interleave(lengths[order]).argsort(stable=True)
        return lambda: torch.cat([part() for part in parts])[places]

    def _scorer(self, lines: Lines, categories: Tensor) -> Callable[[], Tensor]:
        generator = self.generator
        ids = nn.utils.rnn.pad_sequence([generator.writable[line] for line in lines], True, -1)
        fed = torch.cat([generator.prompts[categories.cpu()], ids[:, :-1].clamp(min=0)], 1)
        remembered = [_Remembered(block.forward) for block in self._lower]

        def score() -> Tensor:
            try:
                for block, forward in zip(self._lower, remembered, strict=True):
                    block.forward = forward
                states = generator.states(fed.to(generator.device))
            finally:
                for block in self._lower:
                    del block.forward
            return states[:, -ids.shape[1] :][ids >= 0]

        return score

    def check(self) -> Check:
        return self._check.check()


class _Remembered:
    """A block's forward pass, which runs only the first time."""

    def __init__(self, forward: Callable[..., Any]) -> None:
        self.forward, self.output = forward, None

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if self.output is None:
            with torch.no_grad():
                self.output = self.forward(*arguments, **options)
        return self.output
