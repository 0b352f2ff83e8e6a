"""Controlled generation (Hu et al. 2017): a VAE whose decoder answers to a style classifier.

Each step updates the classifier; the decoder, by the VAE's loss and two losses on a sentence that
it writes softly; and the encoder, by the VAE's loss alone.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.data.batches import Encoded
from catgan.data.vocabulary import END, PAD
from catgan.methods.base import Check, Method, Plan, Task
from catgan.methods.common.supervised import Schedule, Supervised
from catgan.methods.transfer import autoencoder, vae
from catgan.methods.transfer.vae import Variational, VariationalSettings
from catgan.models.discriminators.text_cnn import CNNSettings, TextCNN
from catgan.models.rewriters.autoencoder import AutoencoderSettings
from catgan.models.rewriters.variational import VARIATIONAL, VariationalAutoencoder
from catgan.settings import Positive, Weight, settings


@settings
class ControlSettings(VariationalSettings):
    classifier: CNNSettings = CNNSettings(widths=(1, 2, 3))
    classification: Schedule = Schedule(epochs=0.7, batch=128, weight_decay=0.01, checks=1)
    control: Schedule = Schedule(
        epochs=0.4, batch=128, rate=1e-3, weight_decay=0.01, clip=30, shortlist=200, checks=4
    )
    attribute_weight: Weight = 2.0
    """λ_c: the classifier should find the style that was asked for."""
    content_weight: Weight = 0.1
    """λ_z: the encoder should find z again. The loss is half the squared error of its μ."""
    generated_weight: Weight = 0.0
    """λ_u: the classifier also learns from generated text. At 0 it stays as it was pre-trained."""
    entropy_weight: Weight = 0.1
    """β: the weight of the entropy of the classifier's predictions on generated text."""
    tau_start: Positive = 0.5
    tau_target: Positive = 0.25
    from_prior: bool = False
    """The soft sentence's z and style are drawn from their priors. Departure, if false: they are a
    real sentence's z and the other style, as in use."""
    straight_through: bool = True
    """Departure: words are drawn with Gumbel noise and read whole; only their gradient is soft."""


class SoftSentences(NamedTuple):
    """For each z and style, a sentence with a distribution over words at each position."""

    z: Tensor
    styles: Tensor
    ids: Tensor
    """Each sentence's likeliest words, up to the end mark."""
    probabilities: Tensor
    words: Tensor
    """What the columns of `probabilities` stand for."""

    def embedded(self, table: nn.Embedding) -> Tensor:
        """The expected embedding at each position. The end mark and padding get their own."""
        soft = self.probabilities @ table.weight[self.words].detach()
        return torch.where((self.ids > END)[..., None], soft, table(self.ids).detach())


@contextmanager
def frozen(module: nn.Module) -> Iterator[None]:
    """Within this context, gradients pass through the module but do not reach its weights."""
    module.requires_grad_(False)
    try:
        yield
    finally:
        module.requires_grad_(True)


class Classification(Supervised):
    """The style classifier's pre-training, on labelled sentences."""

    name = "classifier"
    time_share = 0.2

    def __init__(self, classifier: TextCNN, task: Task, schedule: Schedule) -> None:
        super().__init__(classifier, task, schedule)
        self.keeps, self.parts = "nothing", {**self.parts, "classifier": classifier}

    def loss(self, batch: Encoded) -> Tensor:
        with self.fast():
            return F.cross_entropy(self.network(batch.ids), batch.categories)

    @torch.no_grad()
    def check(self) -> Check:
        network, batches = self.network.eval(), self.task.valid_batches()
        right = torch.cat([network(batch.ids).argmax(1) == batch.categories for batch in batches])
        return Check({"classifier_accuracy": right.float().mean().item()})


class Control(Variational):
    """The VAE trains on, while its decoder also learns to convince the classifier."""

    name = "control"
    pretraining = False
    settings: ControlSettings

    def __init__(
        self,
        network: VariationalAutoencoder,
        classifier: TextCNN,
        task: Task,
        settings: ControlSettings,
    ) -> None:
        super().__init__(network, task, settings, settings.control)
        self.classifier, self.tau = classifier, settings.tau_start
        self.keeps, self.classifier_optimiser = "healthy", self.adam(classifier.parameters())
        self.parts = {**self.parts, "classifier's second optimiser": self.classifier_optimiser}

    def write(self, batch: Encoded, z: Tensor) -> SoftSentences:
        """Decode each z softly in the other style, or else a z and a style from the priors."""
        network, settings, styles = self.network, self.settings, 1 - batch.categories
        width = min(batch.ids.shape[1] + 2, self.task.corpus.max_length + 1)
        if settings.from_prior:
            z, styles = torch.randn_like(z), torch.randint_like(styles, 2)
            width = self.task.corpus.max_length + 1
        relaxation = self.relaxation(batch, width, self.tau)
        if settings.straight_through:
            relaxation = relaxation._replace(hard=True)
        else:
            relaxation.noise.zero_()
        first = network.first_state(z.detach(), styles)
        probabilities = network.soft_words(first, styles, width, relaxation)
        ids = relaxation.words[probabilities.argmax(2)]
        ids[:, -1] = END
        ids.masked_fill_((ids == END).cumsum(1) > (ids == END), PAD)
        return SoftSentences(z.detach(), styles, ids, probabilities, relaxation.words)

    def constraints(self, soft: SoftSentences) -> tuple[Tensor, Tensor]:
        """The attribute loss and the content loss. Only the decoder learns from them."""
        with frozen(self.classifier.eval()), frozen(self.network):
            logits = self.classifier(soft.ids, soft.embedded(self.classifier.embedding))
            embedded = soft.embedded(self.network.words)
            mean, _ = self.network.posterior(soft.ids, soft.styles, embedded)
        return F.cross_entropy(logits, soft.styles), (mean - soft.z).square().sum(1).mean() / 2

    def classifier_loss(self, batch: Encoded, soft: SoftSentences) -> Tensor:
        settings, classifier = self.settings, self.classifier.train()
        logprobs = classifier(soft.ids).log_softmax(1)
        entropy = -(logprobs.exp() * logprobs).sum(1).mean()
        generated = F.nll_loss(logprobs, soft.styles) + settings.entropy_weight * entropy
        labelled = F.cross_entropy(classifier(batch.ids), batch.categories)
        return labelled + settings.generated_weight * generated

    def loss(self, batch: Encoded) -> Tensor:
        settings = self.settings
        with self.fast():
            bound, mean = self.bound(batch)
            soft = self.write(batch, mean)
        # Autocast reuses a weight that it has cast, gradient and all, until it is left.
        with self.fast():
            attribute, content = self.constraints(soft)
        if settings.generated_weight:
            self.classifier_loss(batch, soft).backward()
        return bound + settings.attribute_weight * attribute + settings.content_weight * content

    def step(self, step: int, progress: float) -> dict[str, Any]:
        settings = self.settings
        self.tau = settings.tau_start * (settings.tau_target / settings.tau_start) ** progress
        self.classifier_optimiser.zero_grad()
        record = super().step(step, progress)
        self.classifier_optimiser.step()
        return record


def plan(task: Task, settings: ControlSettings) -> Plan:
    first = vae.pretraining(task, settings)
    classifier = TextCNN(settings.classifier, len(task.vocabulary), 2).to(task.device)
    second = Classification(classifier, task, settings.classification)
    return Plan(first.network, [first, second, Control(first.network, classifier, task, settings)])


_SCHEDULE = replace(autoencoder.PAPER_SCHEDULE, epochs=10, rate=1e-3, momentum=0.9)
_PAPER = ControlSettings(
    vocabulary=10_000,
    autoencoder=AutoencoderSettings(embedding=300, style=2, content=298, tied_output=False),
    hidden_words=0,
    shuffle=0,
    kl_weight=1,
    reconstruction=_SCHEDULE,
    classifier=CNNSettings(embedding=300, widths=(3, 4, 5), filters=(100,), dropout=0.5),
    classification=replace(_SCHEDULE, epochs=0),
    control=_SCHEDULE,
    attribute_weight=0.1,
    generated_weight=0.1,
    tau_start=1,
    tau_target=0.01,
    from_prior=True,
    straight_through=False,
)
METHOD = Method(VARIATIONAL, {"compact": ControlSettings(), "paper": _PAPER}, plan)
