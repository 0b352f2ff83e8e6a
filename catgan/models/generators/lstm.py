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
        s, self.k = settings, categories
        self.words = nn.Embedding(vocabulary, s.embedding)
        self.categories = nn.Embedding(categories, s.category_embedding) if categories > 1 else None
        told = s.category_embedding * (categories > 1)
        self.core = Recurrence(s.embedding + told + s.latent, s.hidden)
        outputs = s.embedding if s.tied_output else vocabulary
        self.readout = nn.Linear(s.hidden, outputs, bias=s.tied_output)
        for table in filter(None, (self.words, self.categories)):
            nn.init.normal_(table.weight, std=0.1)
        draws = torch.randn(_DRAWS - 1, s.latent, generator=torch.Generator().manual_seed(0))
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
        s = self.settings
        output = F.dropout(memory[..., : s.hidden], s.dropout, self.training)
        if s.tied_output:
            return self.readout(output), self.words.weight
        return output, self.readout.weight


class SeparateLSTMs(GeneratorNetwork):
    """One generator for each category, sharing nothing. A memory's last column says whose it is."""

    settings: LSTMSettings

    def __init__(self, settings: LSTMSettings, vocabulary: int, categories: int) -> None:
        super().__init__(settings, vocabulary)
        self.members = [LSTMGenerator(settings, vocabulary, 1) for _ in range(categories)]
        self.generators = nn.ModuleList(self.members)

    def _by_owner(
        self, owners: Tensor, answer: Callable[[LSTMGenerator, Tensor], Tensor]
    ) -> Tensor:
        """Each owner's `answer` for its rows, in the order of `owners`."""
        answers = [answer(self.members[k], owners == k) for k in owners.unique().tolist()]
        joined = torch.cat(answers) if len(answers) > 1 else answers[0]
        if (owners.diff() >= 0).all():
            return joined
        return joined.index_select(0, owners.argsort(stable=True).argsort())

    def initial(self, count: int) -> Tensor:
        return F.pad(self.members[0].initial(count), (0, 1))

    def step(self, memory: Tensor, tokens: Tensor, categories: Tensor) -> Tensor:
        def own(member: LSTMGenerator, rows: Tensor) -> Tensor:
            return member.step(memory[rows, :-1], tokens[rows], 0 * categories[rows])

        return torch.cat([self._by_owner(categories, own), categories[:, None].float()], 1)

    def memories(self, ids: Tensor, categories: Tensor) -> Tensor:
        sentences = (ids != PAD).nonzero()[:, 0]

        def own(member: LSTMGenerator, tokens: Tensor) -> Tensor:
            rows = sentences[tokens].unique()
            return member.memories(ids[rows], 0 * categories[rows])

        owners = categories[sentences]
        return torch.cat([self._by_owner(owners, own), owners[:, None].float()], 1)

    def logits(self, memory: Tensor) -> Tensor:
        return self._by_owner(
            memory[:, -1].long(), lambda member, rows: member.logits(memory[rows])
        )

    def summed_nll(self, ids: Tensor, categories: Tensor, common: int = 0) -> Tensor:
        groups = ((self.members[k], categories == k) for k in categories.unique().tolist())
        sums = [
            member.summed_nll(ids[rows], 0 * categories[rows], common) for member, rows in groups
        ]
        return torch.stack(sums).sum()
