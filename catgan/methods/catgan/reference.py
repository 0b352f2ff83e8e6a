"""The paper's iteration written the obvious way: what the fast one is timed and tested against.

Each child is a copy of the generator and its optimiser, trained and judged in turn. Tokens reach
the discriminator as one-hot rows, and every sentence is computed to the full length. It takes its
random numbers in the same order as `method.CatGAN`, and has none of its departures.
"""

import copy
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.data.vocabulary import END, PAD, START
from catgan.methods.catgan.cnn import CNNDiscriminator
from catgan.methods.catgan.evolution import Child, f_obj, f_temp, mutations_at, select
from catgan.methods.catgan.gumbel import rollout_noise
from catgan.methods.catgan.losses import OBJECTIVES, cat_rs, discriminator_loss
from catgan.methods.catgan.method import CatGAN
from catgan.methods.common.adversarial import descend, new_seed
from catgan.models.decoding.gumbel_softmax import hard_token, relax
from catgan.models.generators.base import GeneratorNetwork


class ReferenceEvolution:
    """Evolution with one parent, which trains the networks of `phase` in its place."""

    def __init__(self, phase: CatGAN) -> None:
        assert isinstance(phase.discriminator, CNNDiscriminator)
        self.trainer, self.settings = phase.discriminator, phase.settings
        self.discriminator, self.text = self.trainer.network, self.trainer.text
        self.words = phase.generator.vocabulary_size
        optimiser = torch.optim.Adam(phase.generator.parameters(), self.settings.generator_rate)
        self.parent = (phase.generator.eval(), optimiser)

    def step(self, progress: float) -> tuple[list[Child], int]:
        """The children, and which of them survived."""
        settings, text = self.settings, self.text
        self.discriminator.eval()
        real, seed = text.real(settings.batch), new_seed()
        order = torch.randperm(settings.batch * text.k)
        judged, judged_seed = text.real(settings.fitness_samples), new_seed()
        objectives = OBJECTIVES | {"CatRS": partial(cat_rs, order=order)}
        children, lineages = [], []
        for name, direction, tau in mutations_at(progress, settings):
            generator, optimiser = copy.deepcopy(self.parent)
            soft, _ = self.write(generator, text.categories(settings.batch), tau, seed)
            loss = objectives[name](self.score(self.one_hot(real)), self.score(soft))
            descend(optimiser, loss, settings.clip)
            quality, diversity = self.fitness(generator, tau, judged, judged_seed)
            fitness = f_obj(quality, diversity, settings.diversity_weight)
            children.append(Child(0, name, direction, tau, quality, diversity, fitness))
            lineages.append((generator, optimiser))
        (survivor,) = select(children, 1)[1]
        self.parent, tau = lineages[survivor], children[survivor].tau
        self.discriminator.train()
        for _ in range(settings.discriminator_steps):
            fakes, _ = self.sample(self.parent[0], settings.batch, tau, new_seed())
            real = self.one_hot(text.real(settings.batch))
            loss = discriminator_loss(self.score(real), self.score(fakes))
            descend(self.trainer.optimiser, loss, settings.clip)
        return children, survivor

    def one_hot(self, ids: Tensor) -> Tensor:
        return F.one_hot(ids, self.words).float()

    def score(self, rows: Tensor) -> Tensor:
        categories = self.text.categories(len(rows) // self.text.k)
        size = self.settings.batch * self.text.k
        logits = [
            self.discriminator.plain(batch @ self.discriminator.words.weight, asked)
            for batch, asked in zip(rows.split(size), categories.split(size), strict=True)
        ]
        return torch.cat(logits).unflatten(0, (self.text.k, -1))

    def write(
        self, generator: GeneratorNetwork, categories: Tensor, tau: float, seed: int
    ) -> tuple[Tensor, Tensor]:
        """Eq. 8's rows, and -log p of each token that is not padding."""
        tokens, memory = torch.full_like(categories, START), generator.initial(len(categories))
        ended, rows, nats = torch.zeros_like(categories, dtype=torch.bool), [], []
        noise = rollout_noise(generator, len(categories), self.text.max_length, seed)
        for position, g in enumerate(noise):
            memory, logits = generator.advance(memory, tokens, categories)
            if position == 0:
                logits = logits.index_fill(1, tokens.new_tensor([END]), -1e4)
            tokens, soft = hard_token(logits + g), relax(logits + g, tau)
            rows.append(torch.where(ended[:, None], self.one_hot(tokens.new_tensor(PAD)), soft))
            nats.append(F.cross_entropy(logits, tokens, reduction="none")[~ended])
            ended = ended | (tokens == END)
        rows.append(self.one_hot(torch.where(ended, PAD, END)))
        nats.append(logits.new_zeros(int((~ended).sum())))
        return torch.stack(rows, 1), torch.cat(nats)

    @torch.no_grad()
    def sample(
        self, generator: GeneratorNetwork, count: int, tau: float, seed: int
    ) -> tuple[Tensor, Tensor]:
        blocks = self.trainer.blocks(count, seed)
        rows, nats = zip(*(self.write(generator, c, tau, key) for c, key in blocks), strict=True)
        return torch.cat(rows), torch.cat(nats)

    @torch.no_grad()
    def fitness(
        self, generator: GeneratorNetwork, tau: float, real: Tensor, seed: int
    ) -> tuple[float, float]:
        soft, nats = self.sample(generator, self.settings.fitness_samples, tau, seed)
        quality = f_temp(self.score(self.one_hot(real)), self.score(soft))
        return quality.item(), nats.mean().item()
