"""The style-conditioned autoencoder with no adversary: Shen et al.'s reconstruction loss alone.

It is the pre-training and the control for `aligned` and `cross-aligned`, which subclass its phase.
"""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.data.batches import Encoded
from catgan.data.vocabulary import END
from catgan.methods.base import Check, Method, Task
from catgan.methods.common.checks import check_transfer
from catgan.methods.common.supervised import Schedule, Supervised, only_phase
from catgan.models.decoding.gumbel_softmax import gumbel
from catgan.models.generators.output_loss import shortlist, summed_cross_entropy
from catgan.models.rewriters.autoencoder import (
    Autoencoder,
    AutoencoderSettings,
    Relaxation,
    add_noise,
)
from catgan.models.rewriters.word_vectors import word_vectors
from catgan.settings import Count, CountOrZero, Positive, Share, Weight, settings

Network = TypeVar("Network", bound=Autoencoder)


@settings
class ReconstructionSettings:
    vocabulary: Count = 6000
    check_samples: Count = 500
    autoencoder: AutoencoderSettings = AutoencoderSettings()
    hidden_words: Share = 0.1
    """Departure: the share of the encoder's words that it sees as unknown."""
    shuffle: CountOrZero = 1
    """The encoder's words move by at most this many places."""
    word_vectors: Share = 0
    """Departure: how much of the embedding starts from the words' neighbours, not from noise."""
    embedding_rate: Weight = 1
    """The embedding learns at this share of the rate. At 0 it stays as it started."""
    reconstruction: Schedule = Schedule(
        epochs=3, batch=128, weight_decay=0.01, clip=10, shortlist=200, checks=6
    )


@settings
class AlignmentSettings(ReconstructionSettings):
    alignment: Schedule = Schedule(
        epochs=2,
        batch=128,
        rate=1.5e-3,
        momentum=0.5,
        weight_decay=0.01,
        clip=30,
        shortlist=200,
        checks=12,
    )
    fooling_weight: Weight = 4.0
    """ρ: the weight of the loss of fooling the discriminators."""
    fooling_gate: Positive = 1.2
    """That loss counts only while every discriminator's is under this. Departure, for `aligned`."""


class Reconstruction(Supervised):
    """The autoencoder learns to write each sentence again from a noisy copy of it."""

    name = "reconstruction"
    pretraining = True
    network: Autoencoder

    def __init__(
        self, network: Autoencoder, task: Task, settings: ReconstructionSettings, schedule: Schedule
    ) -> None:
        super().__init__(network, task, schedule)
        self.settings = settings

    def step(self, step: int, progress: float) -> dict[str, Any]:
        if self.settings.embedding_rate == 1:
            return super().step(step, progress)
        table = self.network.words.weight.data
        before = table.clone()
        record = super().step(step, progress)
        table.lerp_(before, 1 - self.settings.embedding_rate)
        return record

    def noisy(self, ids: Tensor) -> Tensor:
        return add_noise(ids, self.settings.hidden_words, self.settings.shuffle)

    def decoder_loss(self, z: Tensor, batch: Encoded) -> tuple[Tensor, Tensor]:
        """The loss of writing the batch from z, in nats a sentence, and the decoder's states."""
        network = self.network
        states = network.teacher_forced(network.first_state(z, batch.categories), batch.ids)
        scored = batch.ids >= END
        styles = batch.categories[:, None].expand_as(scored)
        layer = network.output_layer(states[:, 1:][scored], styles[scored])
        return summed_cross_entropy(*layer, batch.ids[scored], self.shortlist) / len(batch), states

    def relaxation(self, batch: Encoded, steps: int, gamma: float) -> Relaxation:
        """Departure: soft words come from a sample of the vocabulary, unless `shortlist` is 0."""
        size = len(self.network.word_bias)
        words, _ = shortlist(batch.ids.flatten(), size, self.schedule.shortlist or size)
        noise = gumbel(torch.rand(len(batch) + steps, len(words), device=words.device))
        return Relaxation(words, noise, gamma)

    def reconstruct(self, batch: Encoded) -> tuple[Tensor, Tensor, Tensor]:
        """The loss in nats a sentence, the content z, and the teacher-forced states."""
        z = self.network.encode(self.noisy(batch.ids), batch.categories)
        nats, states = self.decoder_loss(z, batch)
        return nats, z, states

    def loss(self, batch: Encoded) -> Tensor:
        with self.fast():
            return self.reconstruct(batch)[0]

    @torch.no_grad()
    def check(self) -> Check:
        network, nats = self.network.eval(), 0.0
        for batch in self.task.valid_batches():
            ids, styles = batch.ids, batch.categories
            first = network.first_state(network.encode(ids, styles), styles)
            states = network.teacher_forced(first, ids)[:, 1:]
            logits = F.linear(*network.output_layer(states, styles[:, None]))
            nats += F.cross_entropy(logits[ids >= END], ids[ids >= END], reduction="sum").item()

        def rewrite(text: Encoded) -> list[list[int]]:
            styles, length = text.categories, self.task.corpus.max_length
            return network.decode(network.encode(text.ids, styles), 1 - styles, length, 1).tolist()

        figures = check_transfer(rewrite, self.task, self.settings.check_samples)
        loss = nats / len(self.task.valid)
        return Check({"reconstruction": loss, **figures}, self._samples(), loss)

    def _samples(self) -> dict[str, list[list[str]]]:
        """A sample of each style, from two sentences' mean z, so that the log quotes neither."""
        network, valid, task = self.network, self.task.valid, self.task
        samples = {}
        for target, name in enumerate(task.corpus.categories):
            text = valid[(valid.categories != target).nonzero()[:2, 0]]
            z = network.encode(text.ids, text.categories).mean(0, keepdim=True)
            ids = network.decode(z, 1 - text.categories[:1], task.corpus.max_length)
            samples[name] = [task.vocabulary.decode(ids[0].tolist())]
        return samples


class Alignment(Reconstruction):
    """Reconstruction, plus ρ times the losses of fooling discriminators that train alongside.

    They read the autoencoder's own states and learn from its forward pass. They draw no samples, so
    they need no `DiscriminatorTrainer`.
    """

    pretraining = False
    time_share = 1.5
    settings: AlignmentSettings

    def __init__(
        self, network: Autoencoder, task: Task, settings: AlignmentSettings, critics: nn.Module
    ) -> None:
        super().__init__(network, task, settings, settings.alignment)
        self.critics = critics.to(task.device)
        # A collapse is a fall from the first check, which means nothing without pre-training.
        self.keeps = "healthy" if settings.reconstruction.epochs else "last"
        self.critic_optimiser = self.adam(critics.parameters())
        self.parts = {**self.parts, "critics": critics, "critics optimiser": self.critic_optimiser}

    @abstractmethod
    def adversarial(self, batch: Encoded, z: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        """Each discriminator's loss, and the sum of the losses of fooling them."""

    def loss(self, batch: Encoded) -> Tensor:
        if batch.categories.min() == batch.categories.max():
            return super().loss(batch)
        with self.fast():
            reconstruction, z, states = self.reconstruct(batch)
            critic_losses, fooling = self.adversarial(batch, z, states)
        critic_losses.sum().backward(inputs=list(self.critics.parameters()), retain_graph=True)
        if critic_losses.max() >= self.settings.fooling_gate:
            return reconstruction
        return reconstruction + self.settings.fooling_weight * fooling

    def step(self, step: int, progress: float) -> dict[str, float]:
        """The critics step last, since the autoencoder's gradient passes through their weights."""
        self.critic_optimiser.zero_grad()
        record = super().step(step, progress)
        self.critic_optimiser.step()
        return record


def discriminator_loss(real: Tensor, fake: Tensor) -> Tensor:
    """A discriminator's loss on its logits: 2 ln 2 when it cannot tell the two apart."""
    return -(F.logsigmoid(real.float()).mean() + F.logsigmoid(-fake.float()).mean())


def new_network(kind: type[Network], task: Task, settings: ReconstructionSettings) -> Network:
    """A new network of this kind, with the word vectors and limits that the settings ask for."""
    network = kind(settings.autoencoder, len(task.vocabulary))
    if settings.word_vectors:
        vectors = word_vectors(task.train, *network.words.weight.shape)
        network.words.weight.data.lerp_(0.2 * vectors, settings.word_vectors)
    if settings.autoencoder.own_words:
        network.foreign.copy_(task.train.uses(len(task.vocabulary)).T == 0)
    return network.to(task.device)


def pretraining(task: Task, settings: ReconstructionSettings) -> Reconstruction:
    network = new_network(Autoencoder, task, settings)
    return Reconstruction(network, task, settings, settings.reconstruction)


PAPER_SCHEDULE = Schedule(
    epochs=20,
    min_steps=0,
    rate=5e-4,
    one_cycle=False,
    momentum=0.5,
    weight_decay=0,
    clip=30,
    bfloat16=False,
    shortlist=0,
)
PAPER_SIZES: dict[str, Any] = {
    "vocabulary": 10_000,
    "autoencoder": AutoencoderSettings(
        embedding=100, style=200, content=500, tied_output=False, dropout=0.5
    ),
    "hidden_words": 0,
    "shuffle": 0,
}
PAPER_ALIGNMENT: dict[str, Any] = PAPER_SIZES | {
    "reconstruction": replace(PAPER_SCHEDULE, epochs=0),
    "alignment": PAPER_SCHEDULE,
    "fooling_weight": 1,
}
_PAPER = ReconstructionSettings(**PAPER_SIZES, reconstruction=PAPER_SCHEDULE)
PRESETS = {"compact": ReconstructionSettings(), "paper": _PAPER}
METHOD = Method("autoencoder", PRESETS, only_phase(pretraining))
