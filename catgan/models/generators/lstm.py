"""The LSTM generators of SeqGAN, RankGAN, CSGAN and SentiGAN."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.data.vocabulary import PAD
from catgan.models.generators.base import GeneratorNetwork, LinearOutputGenerator, NetworkSettings
from catgan.settings import Count, CountOrZero, settings

_DRAWS = 1024
"""Latent vectors come from a table of this many: the prior's mean, then draws from the prior."""


@settings
class LSTMSettings(NetworkSettings):
    embedding: Count = 128
    hidden: Count = 320
    category_embedding: Count = 32
    """Joined to every input, if there are several categories."""
    latent: CountOrZero = 0
    """The size of a noise vector z joined to every input. Outside training, z is its mean, 0."""
    tied_output: bool = True
    """Departure: the output layer reuses the word embedding."""


class Recurrence(nn.LSTM):
    """One layer. A sentence is read in one call, and a single step without that call's set-up."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__(inputs, hidden, batch_first=True)
        nn.init.ones_(self.get_parameter("bias_hh_l0")[hidden : 2 * hidden])  # Forget little.

    def read(self, inputs: Tensor) -> Tensor:
        # cuDNN gives gradients only in training mode, which changes nothing else in this layer.
        return self.train(torch.is_grad_enabled())(inputs)[0]

    def step(self, state: Tensor, inputs: Tensor) -> Tensor:
        """A state is the output h joined to the cell c."""
        output, cell = state.chunk(2, 1)
        from_input, from_output, input_bias, output_bias = self.parameters()
        gates = F.linear(inputs, from_input, input_bias) + F.linear(
            output, from_output, output_bias
        )
        write, keep, proposal, show = gates.float().chunk(4, 1)
        cell = keep.sigmoid() * cell + write.sigmoid() * proposal.tanh()
        return torch.cat([show.sigmoid() * cell.tanh(), cell], 1)


class LSTMGenerator(LinearOutputGenerator):
    settings: LSTMSettings
    draws: Tensor

    def __init__(self, settings: LSTMSettings, vocabulary: int, categories: int) -> None:
        super().__init__(settings, vocabulary)
        self.k = categories
        self.words = nn.Embedding(vocabulary, settings.embedding)
        self.categories = (
            nn.Embedding(categories, settings.category_embedding) if categories > 1 else None
        )
        category_size = settings.category_embedding if categories > 1 else 0
        self.core = Recurrence(
            settings.embedding + category_size + settings.latent, settings.hidden
        )
        outputs = settings.embedding if settings.tied_output else vocabulary
        self.readout = nn.Linear(settings.hidden, outputs, bias=settings.tied_output)
        for table in filter(None, (self.words, self.categories)):
            nn.init.normal_(table.weight, std=0.1)
        draws = torch.randn(_DRAWS - 1, settings.latent, generator=torch.Generator().manual_seed(0))
        self.register_buffer("draws", F.pad(draws, (0, 0, 1, 0)), persistent=False)

    def with_noise(self, categories: Tensor) -> Tensor:
        """Category c with the latent vector of row j is asked for as c + k j."""
        if not self.settings.latent:
            return categories
        return categories + self.k * torch.randint_like(categories, 1, _DRAWS)

    def _inputs(self, tokens: Tensor, asked: Tensor) -> Tensor:
        parts = [F.dropout(self.words(tokens), self.settings.dropout, self.training)]
        if self.categories is not None:
            parts.append(self.categories(asked % self.k))
        return torch.cat([*parts, self.draws[asked // self.k]], -1)

    def initial(self, count: int) -> Tensor:
        return self.word_bias.new_zeros(count, 2 * self.settings.hidden)

    def step(self, memory: Tensor, tokens: Tensor, categories: Tensor) -> Tensor:
        return self.core.step(memory, self._inputs(tokens, categories))

    def memories(self, ids: Tensor, categories: Tensor) -> Tensor:
        inputs = self._inputs(self.previous(ids), categories[:, None].expand_as(ids))
        return self.core.read(inputs)[ids != PAD]

    def features(self, memory: Tensor) -> tuple[Tensor, Tensor]:
        settings = self.settings
        output = F.dropout(memory[..., : settings.hidden], settings.dropout, self.training)
        if settings.tied_output:
            return self.readout(output), self.words.weight
        return output, self.readout.weight


class SeparateLSTMs(GeneratorNetwork):
    """One generator for each category, sharing nothing. A memory ends with its category."""

    settings: LSTMSettings

    def __init__(self, settings: LSTMSettings, vocabulary: int, categories: int) -> None:
        super().__init__(settings, vocabulary)
        self.members = [LSTMGenerator(settings, vocabulary, 1) for _ in range(categories)]
        self.generators = nn.ModuleList(self.members)

    def _by_category(
        self, row_categories: Tensor, compute: Callable[[LSTMGenerator, Tensor], Tensor]
    ) -> Tensor:
        """Call `compute(generator, mask of its rows)` for each category, keeping the row order."""
        results = [
            compute(self.members[k], row_categories == k) for k in row_categories.unique().tolist()
        ]
        joined = torch.cat(results) if len(results) > 1 else results[0]
        if (row_categories.diff() >= 0).all():
            return joined
        return joined.index_select(0, row_categories.argsort(stable=True).argsort())

    def initial(self, count: int) -> Tensor:
        return F.pad(self.members[0].initial(count), (0, 1))

    def step(self, memory: Tensor, tokens: Tensor, categories: Tensor) -> Tensor:
        def compute(member: LSTMGenerator, rows: Tensor) -> Tensor:
            return member.step(memory[rows, :-1], tokens[rows], 0 * categories[rows])

        return torch.cat([self._by_category(categories, compute), categories[:, None].float()], 1)

    def memories(self, ids: Tensor, categories: Tensor) -> Tensor:
        sentences = (ids != PAD).nonzero()[:, 0]

        def compute(member: LSTMGenerator, tokens: Tensor) -> Tensor:
            rows = sentences[tokens].unique()
            return member.memories(ids[rows], 0 * categories[rows])

        row_categories = categories[sentences]
        return torch.cat(
            [self._by_category(row_categories, compute), row_categories[:, None].float()], 1
        )

    def logits(self, memory: Tensor) -> Tensor:
        return self._by_category(
            memory[:, -1].long(), lambda member, rows: member.logits(memory[rows])
        )

    def summed_nll(self, ids: Tensor, categories: Tensor, common: int = 0) -> Tensor:
        groups = ((self.members[k], categories == k) for k in categories.unique().tolist())
        sums = [
            member.summed_nll(ids[rows], 0 * categories[rows], common) for member, rows in groups
        ]
        return torch.stack(sums).sum()
