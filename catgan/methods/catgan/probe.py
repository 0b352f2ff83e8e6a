"""A discriminator that reads, in training: a linear probe on a frozen pretrained encoder.

Encoding text is the slow step, so each batch of samples is used three times: to rank the children
of the parent that wrote it, to train the next children, and then to train the probe.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from catgan.methods.catgan.discriminator import RelativisticDiscriminator
from catgan.methods.catgan.evolution import Individual, Offspring, f_obj
from catgan.methods.catgan.generators import Sentences, SpellingGenerator, in_blocks
from catgan.methods.catgan.losses import relative
from catgan.methods.catgan.settings import ProbeEvolutionSettings
from catgan.methods.common.adversarial import ReplayBuffer, descend, new_seed
from catgan.models.discriminators.probe import Probe
from catgan.models.pretrained.reader import TextEncoder

_STEP_SENTENCES = 256
"""Real sentences in a step of the probe, and as many fakes. Their features are already known."""


class LatestSamples(nn.Module):
    """The latest batch of samples and their features, as buffers so that a run can save them."""

    tokens: Tensor
    features: Tensor

    def __init__(self, count: int, max_tokens: int, size: int) -> None:
        super().__init__()
        self.register_buffer("tokens", torch.full((count, max_tokens), -1))
        self.register_buffer("features", torch.zeros(count, size))

    @property
    def sentences(self) -> Sentences:
        return [[token for token in row if token >= 0] for row in self.tokens.tolist()]

    def replace(self, sentences: Sentences, features: Tensor) -> None:
        rows = [row + [-1] * (self.tokens.shape[1] - len(row)) for row in sentences]
        self.tokens.copy_(torch.tensor(rows))
        self.features.copy_(features)


class ProbeDiscriminator(RelativisticDiscriminator):
    """Trains the probe. A batch holds the frozen reader's features of each sentence."""

    generator: SpellingGenerator
    settings: ProbeEvolutionSettings

    def __init__(self, generator: SpellingGenerator, settings: ProbeEvolutionSettings) -> None:
        generator.task.require_real_text()
        device, k = generator.task.device, generator.text.k
        self.reader = TextEncoder(
            settings.reader, device, settings.reader_blocks, settings.bfloat16
        )
        self.probe = Probe(self.reader.size, k).to(device)
        optimiser = torch.optim.Adam(self.probe.parameters(), settings.discriminator_rate)
        super().__init__(generator, self.probe, optimiser, settings)
        self.batch = settings.per_category(settings.batch, k)
        self.fitness_batch = min(self.batch, settings.per_category(settings.fitness_samples, k))
        capacity, size = max(self.batch, settings.recent_samples // k), self.reader.size
        self.replay = ReplayBuffer(k, capacity, size).to(device)
        self.latest = LatestSamples(k * self.batch, self.text.max_length + 1, size).to(device)
        self.parts |= {"recent samples": self.replay, "latest sample": self.latest}

    @cached_property
    def real(self) -> Tensor:
        """(categories, sentences, features)."""
        return self._read_real(self.settings.real_sentences, held_out=False)

    @cached_property
    def held_out(self) -> Tensor:
        return self._read_real(self.settings.real_sentences // 10, held_out=True)

    def _read_real(self, count: int, held_out: bool) -> Tensor:
        with torch.random.fork_rng():
            torch.manual_seed(self.task.seed)
            texts = self.generator.real_texts(max(2, count // self.k), held_out)
        return self.reader.features(texts).unflatten(0, (self.k, -1))

    def real_batch(self, count: int) -> Tensor:
        return self.real[:, torch.randint(self.real.shape[1], (count,))]

    def sample(self, count: int) -> tuple[Sentences, Tensor]:
        """`count` fresh samples of each category, and their features."""
        sentences = self.generator.sample(self.text.categories(count), new_seed())
        return sentences, self.reader.features(self.generator.texts(sentences))

    def start(self) -> None:
        self.probe.standardise(self.real.flatten(0, 1))

    def start_evolution(self) -> None:
        self.latest.replace(*self.sample(self.batch))

    def logits(self, batch: Tensor) -> Tensor:
        features = batch.reshape(-1, self.reader.size)
        categories = self.text.categories(len(features) // self.k)
        return self.probe(features, categories).view(self.k, -1, 1)

    def mismatched(self, real: Tensor) -> Tensor:
        count = real.shape[1]
        wrong = (torch.arange(self.k)[:, None] + torch.randint(1, self.k, (count,))) % self.k
        return real[wrong, torch.arange(count)]

    def held_out_scores(self) -> tuple[Tensor, Tensor]:
        return self.logits(self.held_out)[..., 0], self.logits(self.sample(self.batch)[1])[..., 0]

    def train_on_samples(self) -> float:
        self.replay.add(self.sample(self.batch)[1])
        losses = [self._step() for _ in range(2 * self.settings.discriminator_steps)]
        return losses[-1]

    def train_against(self, survivors: Sequence[Individual], taus: Sequence[float]) -> float:
        """Departure: the fakes are the samples of the survivors' latest ancestors."""
        return self._step()

    def _step(self) -> float:
        count, probe = max(8, _STEP_SENTENCES // self.k), self.probe
        loss, total = self.losses(self.real_batch(count), self.replay.batch(count))
        squared_norm = probe.shared.square().sum() + probe.categories.square().sum() / self.k
        descend(self.optimiser, total + self.settings.ridge * (self.k + 1) * squared_norm)
        return loss.item()

    def fitnesses(self, offspring: Offspring) -> list[tuple[float, float]]:
        """Departure: all are judged on one fresh batch of the parent's, by importance weights."""
        self.replay.add(self.latest.features)
        self.generator.load(offspring.parent.weights)
        sentences, features = self.sample(self.batch)
        self.latest.replace(sentences, features)
        return self._weighted_fitnesses(offspring.children, sentences, self.latest.features)

    @torch.no_grad()
    def _weighted_fitnesses(
        self, children: Sequence[Individual], sentences: Sentences, features: Tensor
    ) -> list[tuple[float, float]]:
        """Each child's F_temp and NLL_div, estimated from each category's first sentences.

        The parent that wrote the sentences must be loaded.
        """
        generator = self.generator
        chosen = torch.arange(len(sentences)).view(self.k, -1)[:, : self.fitness_batch].flatten()
        sentences = [sentences[index] for index in chosen]
        forward = generator.forward_pass(sentences, self.text.categories(self.fitness_batch))
        fooling = relative(self.logits(features[chosen])[..., 0], self.logits(self.real)[..., 0])
        tokens, rows = generator.flattened(sentences)

        def token_figures(states: Tensor, tokens: Tensor) -> Tensor:
            logprobs = generator.logprobs(states)
            entropy = -logprobs.exp().mul_(logprobs).sum(1, keepdim=True)
            return torch.cat([logprobs.gather(1, tokens[:, None]), entropy], 1)

        def sentence_logprobs_and_entropy() -> tuple[Tensor, float]:
            logprobs, entropy = in_blocks(token_figures, forward(), tokens).T
            sums = logprobs.new_zeros(len(sentences)).index_add_(0, rows, logprobs)
            return sums, entropy.mean().item()

        parent_logprobs, _ = sentence_logprobs_and_entropy()
        fitnesses = []
        for child in children:
            generator.load(child.weights)
            logprobs, nll_div = sentence_logprobs_and_entropy()
            weights = (logprobs - parent_logprobs).view_as(fooling).softmax(1)
            fitnesses.append(((weights * fooling.sigmoid()).sum(1).mean().item(), nll_div))
        return fitnesses

    def review(
        self, step: int, offspring: Offspring, finalists: list[int], winner: int
    ) -> dict[str, Any]:
        """Now and then: the finalists' fitness on fresh samples, and whether the same one wins."""
        every = self.settings.review_every
        if not every or step % every or len(finalists) < 2:
            return {}
        self.generator.load(offspring.parent.weights)
        fresh = self.sample(self.fitness_batch)
        fitnesses = self._weighted_fitnesses([offspring.children[i] for i in finalists], *fresh)
        scores = [f_obj(*fitness, self.settings.diversity_weight) for fitness in fitnesses]
        wins_again = finalists[scores.index(max(scores))] == winner
        return {"judged_again": fitnesses, "wins_again": wins_again}
