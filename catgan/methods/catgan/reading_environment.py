"""A discriminator that can read, in training: a probe on a frozen pretrained encoder."""

from functools import cached_property

import torch
from torch import Tensor, nn

from catgan.methods.catgan.losses import discriminator_loss
from catgan.methods.catgan.players import Lines, Player
from catgan.methods.catgan.settings import ReadingSettings
from catgan.methods.common.batches import new_seed
from catgan.models.discriminators.probe import Probe
from catgan.models.pretrained.reader import Reader

_STEP_SENTENCES = 256
"""Of each side. Their features are known, so a step costs next to nothing."""


class Recent(nn.Module):
    """The features of the latest samples of each category, newest first."""

    features: Tensor
    count: Tensor

    def __init__(self, categories: int, each: int, size: int) -> None:
        super().__init__()
        self.register_buffer("features", torch.zeros(categories, each, size))
        self.register_buffer("count", torch.zeros((), dtype=torch.long))

    def add(self, features: Tensor) -> None:
        new, room = features.unflatten(0, (len(self.features), -1)), self.features.shape[1]
        self.features.copy_(torch.cat([new, self.features], 1)[:, :room])
        self.count.add_(new.shape[1]).clamp_(max=room)


class Sample(nn.Module):
    """Sentences that have been read, and that the discriminator has yet to learn from."""

    tokens: Tensor
    features: Tensor

    def __init__(self, count: int, longest: int, size: int) -> None:
        super().__init__()
        self.register_buffer("tokens", torch.full((count, longest), -1))
        self.register_buffer("features", torch.zeros(count, size))

    @property
    def lines(self) -> Lines:
        return [[token for token in row if token >= 0] for row in self.tokens.tolist()]

    def replace(self, lines: Lines, features: Tensor) -> None:
        rows = [line + [-1] * (self.tokens.shape[1] - len(line)) for line in lines]
        self.tokens.copy_(torch.tensor(rows))
        self.features.copy_(features)


class ReadingEnvironment:
    def __init__(self, player: Player, settings: ReadingSettings) -> None:
        self.player, self.settings, task = player, settings, player.task
        self.reader = Reader(
            settings.reader, task.device, settings.reader_blocks, settings.bfloat16
        )
        self.k = len(task.corpus.categories)
        self.probe = Probe(self.reader.size, self.k).to(task.device)
        self.batch = settings.per_category(settings.batch, self.k)
        each = max(self.batch, settings.recent_samples // self.k)
        self.recent = Recent(self.k, each, self.reader.size).to(task.device)
        self.latest = Sample(self.k * self.batch, player.longest, self.reader.size).to(task.device)
        rate = settings.discriminator_rate
        self.optimiser = torch.optim.Adam(self.probe.parameters(), rate)
        self.parts: dict[str, nn.Module | torch.optim.Optimizer] = {
            "discriminator": self.probe,
            "its optimiser": self.optimiser,
            "recent samples": self.recent,
            "latest sample": self.latest,
        }

    def _read_real(self, count: int, held_out: bool) -> Tensor:
        with torch.random.fork_rng():
            torch.manual_seed(self.player.task.seed)
            texts = self.player.real(max(2, count // self.k), held_out)
        return self.reader.features(texts).unflatten(0, (self.k, -1))

    @cached_property
    def real(self) -> Tensor:
        """(categories, sentences, features)."""
        return self._read_real(self.settings.real_sentences, held_out=False)

    @cached_property
    def held_out(self) -> Tensor:
        return self._read_real(self.settings.real_sentences // 10, held_out=True)

    def start(self) -> None:
        self.probe.standardise(self.real.flatten(0, 1))

    def logits(self, features: Tensor) -> Tensor:
        """(categories, sentences, 1), as the losses take them."""
        features = features.reshape(-1, self.reader.size)
        categories = self.player.categories(len(features) // self.k)
        return self.probe(features, categories).view(self.k, -1, 1)

    def real_batch(self, count: int) -> Tensor:
        return self.real[:, torch.randint(self.real.shape[1], (count,))]

    def step(self) -> float:
        """One step on Eq. 1, against the generator's latest samples."""
        s, count = self.settings, max(8, _STEP_SENTENCES // self.k)
        features = self.real_batch(count)
        fakes = self.recent.features[:, torch.randint(int(self.recent.count), (count,))]
        real = self.logits(features)
        loss = total = discriminator_loss(real, self.logits(fakes))
        if s.mismatch_weight and self.k > 1:
            wrong = (torch.arange(self.k)[:, None] + torch.randint(1, self.k, (count,))) % self.k
            others = self.logits(features[wrong, torch.arange(count)])
            total = loss + s.mismatch_weight * discriminator_loss(real, others)
        size = self.probe.shared.square().sum() + self.probe.categories.square().sum() / self.k
        self.optimiser.zero_grad()
        (total + s.ridge * (self.k + 1) * size).backward()
        self.optimiser.step()
        return loss.item()

    def sample(self, count: int) -> tuple[Lines, Tensor]:
        """`count` fresh sentences of each category, and their features."""
        lines = self.player.write(self.player.categories(count), new_seed())
        return lines, self.reader.features(self.player.texts(lines))

    def warm_up_step(self) -> float:
        self.recent.add(self.sample(self.batch)[1])
        return [self.step() for _ in range(self.settings.discriminator_steps * 2)][-1]

    @torch.no_grad()
    def warm_up_accuracy(self) -> float:
        """How often a held-out sentence looks more real than a fresh sample of its category."""
        real, fake = self.logits(self.held_out), self.logits(self.sample(self.batch)[1])
        return (real > fake.transpose(1, 2)).float().mean().item()
