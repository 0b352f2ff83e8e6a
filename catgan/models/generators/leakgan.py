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


class Trajectory(NamedTuple):
    """The leaked features and the manager's goals along some sentences, after each token t."""

    features: Tensor
    """(sentences, width + 1, features): f_t."""
    block_goals: Tensor
    """(sentences, width, features): h_j of t's block, the sum of the block before's goals g."""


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
        self.discriminator = TextCNN(settings.discriminator, vocabulary, 2)
        features = self.discriminator.size
        self.manager = Manager(features, settings.manager_hidden)
        self.words = nn.Embedding(vocabulary, settings.embedding)
        self.categories = (
            nn.Embedding(categories, settings.category_embedding) if categories > 1 else None
        )
        category_size = settings.category_embedding if categories > 1 else 0
        self.core = Recurrence(settings.embedding + category_size, settings.hidden)
        self.to_worker = nn.Linear(features, settings.goal_size, bias=False)
        outputs = settings.embedding if settings.narrow_output else vocabulary
        self.readout = nn.Linear(settings.hidden * settings.goal_size, outputs, bias=False)
        untied = settings.narrow_output and not settings.tied_output
        self.table = nn.Linear(settings.embedding, vocabulary, bias=False) if untied else None
        for table in filter(None, (self.words, self.categories)):
            nn.init.normal_(table.weight, std=0.1)
        self._columns = [
            settings.goal_size,  # w
            2 * settings.hidden,  # the worker's state
            2 * settings.manager_hidden,  # the manager's state
            features,  # the leaked features f
            features,  # the sum of the block's goals
            self.discriminator.widest,  # the last tokens
            1,  # the number of tokens read
        ]
        """The width of each part of a memory."""

    def worker_parameters(self) -> list[nn.Parameter]:
        others = ("manager.", "discriminator.")
        return [p for name, p in self.named_parameters() if not name.startswith(others)]

    def _inputs(self, tokens: Tensor, categories: Tensor) -> Tensor:
        words = F.dropout(self.words(tokens), self.settings.dropout, self.training)
        if self.categories is None:
            return words
        return torch.cat([words, self.categories(categories)], -1)

    def _goal_embedding(self, block_goals: Tensor) -> Tensor:
        """w = unit(W h). No gradient passes on to the manager."""
        return F.normalize(self.to_worker(block_goals.detach()).float(), dim=-1)

    def initial(self, count: int) -> Tensor:
        memory = self.word_bias.new_zeros(count, sum(self._columns))
        memory.split(self._columns, 1)[4].copy_(self.manager.first.detach())
        return memory

    def step(self, memory: Tensor, tokens: Tensor, categories: Tensor) -> Tensor:
        columns = memory.split(self._columns, 1)
        goal_embedding, worker, manager, leaked, goals, window, read = columns
        written = (tokens != START)[:, None]
        window = torch.cat([window[:, 1:], tokens[:, None] * written], 1)
        leaked = leaked.maximum(self.discriminator.responses(window.long()) * written)
        manager = self.manager.core.step(manager, leaked)
        opens = read % self.settings.block == 0
        goal_embedding = torch.where(opens, self._goal_embedding(goals), goal_embedding)
        goals = goals * ~opens + self.manager.goal(manager.chunk(2, 1)[0])
        worker = self.core.step(worker, self._inputs(tokens, categories))
        return torch.cat([goal_embedding, worker, manager, leaked, goals, window, read + 1], 1)

    def trajectory(self, ids: Tensor) -> Trajectory:
        (count, width), block = ids.shape, self.settings.block
        with torch.no_grad():
            responses = F.pad(self.discriminator.along(ids).float(), (0, 0, 1, 0))
            for t in range(width):  # `cummax` also finds indices, and takes several times as long.
                responses[:, t + 1] = responses[:, t + 1].maximum(responses[:, t])
        goals = self.manager.goal(self.manager.core.read(responses[:, :-1]))
        sums = F.pad(goals, (0, 0, 0, -width % block)).unflatten(1, (-1, block)).sum(2)
        block_goals = torch.cat([self.manager.first.expand(count, 1, -1), sums[:, :-1]], 1)
        return Trajectory(responses, block_goals.repeat_interleave(block, 1)[:, :width])

    def memories_along(self, trajectory: Trajectory, ids: Tensor, categories: Tensor) -> Tensor:
        """`memories`, for sentences whose trajectory is already known."""
        inputs = self._inputs(self.previous(ids), categories[:, None].expand_as(ids))
        goal_embeddings = self._goal_embedding(trajectory.block_goals)
        return torch.cat([goal_embeddings, self.core.read(inputs)], 2)[ids != PAD]

    def memories(self, ids: Tensor, categories: Tensor) -> Tensor:
        return self.memories_along(self.trajectory(ids), ids, categories)

    def features(self, memory: Tensor) -> tuple[Tensor, Tensor]:
        """O_t w is linear in the outer product of w and the worker's output."""
        settings = self.settings
        output = F.dropout(
            memory[:, settings.goal_size :][:, : settings.hidden], settings.dropout, self.training
        )
        product = (memory[:, : settings.goal_size, None] * output[:, None]).flatten(1)
        if not settings.narrow_output:
            return product, self.readout.weight
        return self.readout(product), (self.words if self.table is None else self.table).weight
