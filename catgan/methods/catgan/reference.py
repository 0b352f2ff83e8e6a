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
from torch.nn.utils import clip_grad_norm_

from catgan.data.vocabulary import END, PAD, START
from catgan.methods.catgan import fitness
from catgan.methods.catgan.cnn import CNNDiscriminator
from catgan.methods.catgan.gumbel import rollout_noise
from catgan.methods.catgan.losses import OBJECTIVES, cat_rs, discriminator_loss
from catgan.methods.catgan.method import CatGAN
from catgan.methods.catgan.mutation import mutations_at
from catgan.methods.catgan.selection import Child, select
from catgan.methods.common.batches import new_seed
from catgan.models.decoding.gumbel_softmax import hard_token, relax
from catgan.models.generators.relational_memory import RelationalGenerator

Lineage = tuple[RelationalGenerator, torch.optim.Adam]


class ReferenceEvolution:
    """One parent. It takes over the networks of `phase`."""

    def __init__(self, phase: CatGAN) -> None:
        trainer = phase.discriminator
        assert isinstance(trainer, CNNDiscriminator)
        self.batches, self.settings = trainer.batches, phase.settings
        self.discriminator, self.discriminator_optimiser = trainer.cnn, trainer.optimiser
        self.words = phase.generator.vocabulary_size
        optimiser = torch.optim.Adam(phase.generator.parameters(), self.settings.generator_rate)
        self.parent: Lineage = (phase.generator.eval(), optimiser)

    def step(self, progress: float) -> tuple[list[Child], int]:
        """The children, and which of them survived."""
        settings, batches = self.settings, self.batches
        self.discriminator.eval()
        real, seed = batches.real(settings.batch), new_seed()
        order = torch.randperm(settings.batch * batches.k)
        judged, judged_seed = batches.real(settings.fitness_samples), new_seed()
        objectives = OBJECTIVES | {"CatRS": partial(cat_rs, order=order)}
        children, lineages = [], []
        for name, direction, tau in mutations_at(progress, settings):
            generator, optimiser = lineage = copy.deepcopy(self.parent)
            soft, _ = self.write(generator, batches.categories(settings.batch), tau, seed)
            self.descend(
                objectives[name](self.score(self.one_hot(real)), self.score(soft)), lineage
            )
            f_temp, nll_div = self.fitness(generator, tau, judged, judged_seed)
            f_obj = fitness.f_obj(f_temp, nll_div, settings.diversity_weight)
            children.append(Child(0, name, direction, tau, f_temp, nll_div, f_obj))
            lineages.append((generator, optimiser))
        (survivor,) = select(children, 1)[1]
        self.parent, tau = lineages[survivor], children[survivor].tau
        self.discriminator.train()
        for _ in range(settings.discriminator_steps):
            fakes, _ = self.sample(self.parent[0], settings.batch, tau, new_seed())
            real = self.one_hot(batches.real(settings.batch))
            loss = discriminator_loss(self.score(real), self.score(fakes))
            self.descend(loss, (self.discriminator, self.discriminator_optimiser))
        return children, survivor

    def descend(self, loss: Tensor, learner: tuple[torch.nn.Module, torch.optim.Adam]) -> None:
        network, optimiser = learner
        optimiser.zero_grad()
        loss.backward(inputs=list(network.parameters()))
        clip_grad_norm_(network.parameters(), self.settings.clip)
        optimiser.step()

    def one_hot(self, ids: Tensor) -> Tensor:
        return F.one_hot(ids, self.words).float()

    def score(self, rows: Tensor) -> Tensor:
        categories = self.batches.categories(len(rows) // self.batches.k)
        size = self.settings.batch * self.batches.k
        logits = [
            self.discriminator.plain(batch @ self.discriminator.words.weight, asked)
            for batch, asked in zip(rows.split(size), categories.split(size), strict=True)
        ]
        return torch.cat(logits).unflatten(0, (self.batches.k, -1))

    def write(
        self, generator: RelationalGenerator, categories: Tensor, tau: float, seed: int
    ) -> tuple[Tensor, Tensor]:
        """Eq. 8's rows, and -log p of each token that is not padding."""
        tokens, memory = torch.full_like(categories, START), generator.initial(len(categories))
        ended, rows, nats = torch.zeros_like(categories, dtype=torch.bool), [], []
        noise = rollout_noise(generator, len(categories), self.batches.max_length, seed)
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
        self, generator: RelationalGenerator, count: int, tau: float, seed: int
    ) -> tuple[Tensor, Tensor]:
        blocks = self.batches.blocks(count, seed)
        rows, nats = zip(*(self.write(generator, c, tau, key) for c, key in blocks), strict=True)
        return torch.cat(rows), torch.cat(nats)

    @torch.no_grad()
    def fitness(
        self, generator: RelationalGenerator, tau: float, real: Tensor, seed: int
    ) -> tuple[float, float]:
        soft, nats = self.sample(generator, self.settings.fitness_samples, tau, seed)
        f_temp = fitness.f_temp(self.score(self.one_hot(real)), self.score(soft))
        return f_temp.item(), fitness.nll_div(nats).item()
