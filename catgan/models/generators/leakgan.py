"""LeakGAN's generator: a manager sets goals from the discriminator's features, for a worker."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.data.vocabulary import PAD, START
from catgan.models.discriminators.text_cnn import CNNSettings, TextCNN
from catgan.models.generators.base import LinearOutputGenerator, NetworkSettings
from catgan.models.generators.lstm import Recurrence
from catgan.settings import Count, settings


@settings
class LeakSettings(NetworkSettings):
    embedding: Count = 128
    hidden: Count = 256
    manager_hidden: Count = 64
    category_embedding: Count = 32
    """Joined to the worker's input, if there are several categories."""
    block: Count = 4
    """c: the tokens that one goal lasts for."""
    goal_size: Count = 4
    """The size of w, the goal as the worker sees it."""
    narrow_output: bool = True
    """Departure: O_t has the embedding's rank. In full it would hold most of the weights."""
    tied_output: bool = True
    """Departure: a narrow output layer reuses the word embedding."""
    discriminator: CNNSettings = CNNSettings(embedding=32, filters=(32,), dropout=0)


class Course(NamedTuple):
    """What was leaked and wanted along some sentences. Index t is the state after t tokens."""

    features: Tensor
    """(sentences, width + 1, features): f_t."""
    goals: Tensor
    """(sentences, width, features): g_t, of length 1."""
    in_force: Tensor
    """(sentences, width, features): h_j of the block that t is in."""


class Manager(nn.Module):
    def __init__(self, features: int, hidden: int) -> None:
        super().__init__()
        self.core, self.to_goal = Recurrence(features, hidden), nn.Linear(hidden, features)
        self.first = nn.Parameter(F.normalize(torch.rand(features), dim=0))

    def goal(self, output: Tensor) -> Tensor:
        return F.normalize(self.to_goal(output).float(), dim=-1)


class LeakGenerator(LinearOutputGenerator):
    """It holds its discriminator, without whose features it cannot write."""

    settings: LeakSettings

    def __init__(self, settings: LeakSettings, vocabulary: int, categories: int) -> None:
        super().__init__(settings, vocabulary)
        s = settings
        self.discriminator = TextCNN(s.discriminator, vocabulary, 2)
        features = self.discriminator.size
        self.manager = Manager(features, s.manager_hidden)
        self.words = nn.Embedding(vocabulary, s.embedding)
        self.categories = nn.Embedding(categories, s.category_embedding) if categories > 1 else None
        self.core = Recurrence(s.embedding + s.category_embedding * (categories > 1), s.hidden)
        self.to_worker = nn.Linear(features, s.goal_size, bias=False)
        outputs = s.embedding if s.narrow_output else vocabulary
        self.readout = nn.Linear(s.hidden * s.goal_size, outputs, bias=False)
        own_table = s.narrow_output and not s.tied_output
        self.table = nn.Linear(s.embedding, vocabulary, bias=False) if own_table else None
        for table in filter(None, (self.words, self.categories)):
            nn.init.normal_(table.weight, std=0.1)
        # w, the worker's and the manager's states, f, the block's goals, the last tokens, and t.
        states = [2 * s.hidden, 2 * s.manager_hidden]
        self._columns = [s.goal_size, *states, features, features, self.discriminator.widest, 1]

    def worker_parameters(self) -> list[nn.Parameter]:
        others = ("manager.", "discriminator.")
        return [p for name, p in self.named_parameters() if not name.startswith(others)]

    def _inputs(self, tokens: Tensor, categories: Tensor) -> Tensor:
        words = F.dropout(self.words(tokens), self.settings.dropout, self.training)
        if self.categories is None:
            return words
        return torch.cat([words, self.categories(categories)], -1)

    def _order(self, in_force: Tensor) -> Tensor:
        """w = unit(W h). No gradient passes on to the manager."""
        return F.normalize(self.to_worker(in_force.detach()).float(), dim=-1)

    def initial(self, count: int) -> Tensor:
        memory = self.word_bias.new_zeros(count, sum(self._columns))
        memory.split(self._columns, 1)[4].copy_(self.manager.first.detach())
        return memory

    def step(self, memory: Tensor, tokens: Tensor, categories: Tensor) -> Tensor:
        order, worker, manager, leaked, goals, window, read = memory.split(self._columns, 1)
        written = (tokens != START)[:, None]
        window = torch.cat([window[:, 1:], tokens[:, None] * written], 1)
        leaked = leaked.maximum(self.discriminator.responses(window.long()) * written)
        manager = self.manager.core.step(manager, leaked)
        opens = read % self.settings.block == 0
        order = torch.where(opens, self._order(goals), order)
        goals = goals * ~opens + self.manager.goal(manager.chunk(2, 1)[0])
        worker = self.core.step(worker, self._inputs(tokens, categories))
        return torch.cat([order, worker, manager, leaked, goals, window, read + 1], 1)

    def course(self, ids: Tensor) -> Course:
        (count, width), block = ids.shape, self.settings.block
        with torch.no_grad():
            responses = F.pad(self.discriminator.along(ids).float(), (0, 0, 1, 0))
            for t in range(width):  # `cummax` also finds indices, and takes several times as long.
                responses[:, t + 1] = responses[:, t + 1].maximum(responses[:, t])
        goals = self.manager.goal(self.manager.core.read(responses[:, :-1]))
        sums = F.pad(goals, (0, 0, 0, -width % block)).unflatten(1, (-1, block)).sum(2)
        in_force = torch.cat([self.manager.first.expand(count, 1, -1), sums[:, :-1]], 1)
        return Course(responses, goals, in_force.repeat_interleave(block, 1)[:, :width])

    def following(self, course: Course, ids: Tensor, categories: Tensor) -> Tensor:
        """`memories`, given the sentences' course."""
        inputs = self._inputs(self.previous(ids), categories[:, None].expand_as(ids))
        return torch.cat([self._order(course.in_force), self.core.read(inputs)], 2)[ids != PAD]

    def memories(self, ids: Tensor, categories: Tensor) -> Tensor:
        return self.following(self.course(ids), ids, categories)

    def features(self, memory: Tensor) -> tuple[Tensor, Tensor]:
        """O_t w is linear in the outer product of w and the worker's output."""
        s = self.settings
        output = F.dropout(memory[:, s.goal_size :][:, : s.hidden], s.dropout, self.training)
        product = (memory[:, : s.goal_size, None] * output[:, None]).flatten(1)
        if not s.narrow_output:
            return product, self.readout.weight
        return self.readout(product), (self.words if self.table is None else self.table).weight
