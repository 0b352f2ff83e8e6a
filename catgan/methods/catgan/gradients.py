"""The ways in which the discriminator's verdict becomes a gradient for each of a parent's children.

The children share one forward pass through the generator, and differ only in what is sent back.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.data.vocabulary import END, PAD
from catgan.methods.catgan.cnn import CNNDiscriminator
from catgan.methods.catgan.evolution import Mutation
from catgan.methods.catgan.generators import Sentences, in_blocks
from catgan.methods.catgan.gumbel import Rollout, endings, neutral_about, perturbed_given, roll_out
from catgan.methods.catgan.losses import OBJECTIVES, cat_rs, real_baselines
from catgan.methods.catgan.probe import ProbeDiscriminator
from catgan.methods.common.adversarial import new_seed
from catgan.models.decoding.gumbel_softmax import relax

Gradients = Iterator[tuple[Tensor, float]]
"""For each mutation, its loss's gradient with respect to the generator's output, and the loss."""


class Variation(NamedTuple):
    """A parent's forward pass, and what each of its children sends back through it."""

    output: Tensor
    """The logits for each token, or the input of an output layer that does not evolve."""
    gradients: Gradients
    shared: Tensor | float = 0.0
    """A gradient with respect to the weights, which is added to every child's."""


class Gradient(ABC):
    parts: Mapping[str, nn.Module] = {}
    """What a run must save in order to resume."""

    def start(self) -> None:  # noqa: B027 - optional hook
        """Called once, before the first iteration."""

    @abstractmethod
    def variation(self, mutations: Sequence[Mutation]) -> Variation:
        """Run the parent, whose weights are loaded, and score its output for every mutation."""


class GumbelThroughCNN(Gradient):
    """The paper's gradient: from the CNN's input back through the soft tokens of Eq. 8."""

    def __init__(self, discriminator: CNNDiscriminator) -> None:
        self.discriminator, self.settings = discriminator, discriminator.settings
        task = discriminator.task
        self.endings = torch.tensor(endings(task.vocabulary), device=task.device)

    def variation(self, mutations: Sequence[Mutation]) -> Variation:
        discriminator, text = self.discriminator, self.discriminator.text
        cnn, network = discriminator.network.eval(), discriminator.generator.network
        categories, ids = text.categories(discriminator.batch), text.real(discriminator.batch)
        with torch.no_grad(), discriminator.fast():
            real = discriminator.logits(cnn.embed(ids))
            rollout = roll_out(network, categories, text.max_length, new_seed())
        likelihood: Tensor | float = 0.0
        if weight := self.settings.likelihood_weight:
            with discriminator.fast():
                nll = network.summed_nll(ids, categories) / (ids >= END).sum()
            likelihood = discriminator.generator.flat_gradient(weight * (text.k + 1) * nll)
        with discriminator.fast():
            logits = network.logits(network.memories(rollout.ids, categories))
        return Variation(logits, self._gradients(real, rollout, mutations), likelihood)

    def _gradients(
        self, real: Tensor, rollout: Rollout, mutations: Sequence[Mutation]
    ) -> Gradients:
        hard = self.settings.straight_through
        order = torch.randperm(len(rollout.ids))
        soft = {tau: relax(rollout.perturbed, tau) for tau in {tau for _, _, tau in mutations}}
        latest: dict[str, tuple[Tensor, float]] = {}
        for objective, _, tau in mutations:
            # Hard tokens are the same at every τ, so one pass of the discriminator serves all.
            if not hard or objective not in latest:
                rows = None if hard else soft[tau]
                latest = {objective: self._grad_soft(objective, real, rollout.ids, rows, order)}
            grad_soft, loss = latest[objective]
            grad = soft[tau] * grad_soft
            grad.addcmul_(soft[tau], grad.sum(1, keepdim=True), value=-1)  # through the softmax
            yield grad.mul_(tau), loss

    def _grad_soft(
        self, objective: str, real: Tensor, ids: Tensor, soft: Tensor | None, order: Tensor
    ) -> tuple[Tensor, float]:
        """The objective's gradient with respect to each token's row of Eq. 8, and its value."""
        cnn, fast = self.discriminator.network, self.discriminator.fast
        function = partial(cat_rs, order=order) if objective == "CatRS" else OBJECTIVES[objective]
        with torch.no_grad(), fast():
            embedded = cnn.embed(ids, soft)
        with fast():
            loss = function(real, self.discriminator.logits(embedded.requires_grad_()))
        (grad_embedded,) = torch.autograd.grad(loss, embedded)
        with torch.no_grad(), fast():
            grad = grad_embedded[ids != PAD] @ cnn.words.weight.T
        if self.settings.neutral_endings:
            grad = neutral_about(self.endings, grad, ids[ids != PAD])
        return grad.float(), loss.item()


class ProbeGradient(Gradient):
    """Learns from the probe's latest samples, with a KL penalty for leaving the first generator."""

    def __init__(self, discriminator: ProbeDiscriminator) -> None:
        self.discriminator, self.generator = discriminator, discriminator.generator
        self.categories = discriminator.text.categories(discriminator.batch)
        origin = nn.Module()
        origin.register_buffer("weights", torch.zeros_like(self.generator.flat_weights()))
        self.parts, self.first_weights = {"origin": origin}, origin.get_buffer("weights")

    @abstractmethod
    def adversarial(
        self, sentences: Sentences, states: Tensor, mutations: Sequence[Mutation]
    ) -> Gradients:
        """The objectives' gradients with respect to `states`, the output layer's input."""

    def start(self) -> None:
        self.first_weights.copy_(self.generator.flat_weights())

    def variation(self, mutations: Sequence[Mutation]) -> Variation:
        generator, discriminator = self.generator, self.discriminator
        parent, sentences = generator.flat_weights(), discriminator.latest.sentences
        forward = generator.forward_pass(sentences, self.categories)
        with torch.no_grad():
            generator.load(self.first_weights)
            first_states = forward()
            generator.load(parent)
        states = forward()
        penalty = in_blocks(self._grad_divergence, states, first_states)
        penalty *= discriminator.settings.anchor_weight * (discriminator.k + 1) / len(sentences)
        gradients = self.adversarial(sentences, states, mutations)
        return Variation(states, ((grad.add_(penalty), loss) for grad, loss in gradients))

    def _grad_divergence(self, states: Tensor, first_states: Tensor) -> Tensor:
        """The gradient of each token's KL divergence from the first generator."""
        logprobs = self.generator.logprobs(states)
        log_ratios, probabilities = logprobs - self.generator.logprobs(first_states), logprobs.exp()
        divergence = (probabilities * log_ratios).sum(1, keepdim=True)
        return self.generator.grad_states(log_ratios.sub_(divergence).mul_(probabilities))


class GumbelThroughReader(ProbeGradient):
    """Straight through: the reader reads hard tokens, and Eq. 8 carries the gradient."""

    def __init__(self, discriminator: ProbeDiscriminator) -> None:
        super().__init__(discriminator)
        self.embeddings = discriminator.reader.table(self.generator.spellings)
        """The reader's embedding of each of the generator's tokens."""
        self.endings = torch.tensor(self.generator.endings, device=self.generator.task.device)

    def adversarial(
        self, sentences: Sentences, states: Tensor, mutations: Sequence[Mutation]
    ) -> Gradients:
        generator, discriminator = self.generator, self.discriminator
        tokens, rows = generator.flattened(sentences)
        directions = discriminator.probe.directions(self.categories).detach()
        features, slopes = discriminator.reader.slopes(generator.spelled(sentences), directions)
        with torch.no_grad():
            real = discriminator.logits(discriminator.real_batch(discriminator.batch))
            fake = discriminator.logits(features)
        taus = list(dict.fromkeys(tau for _, _, tau in mutations))

        def grad_verdict(states: Tensor, slopes: Tensor, tokens: Tensor) -> Tensor:
            """For each τ, the gradient of a sentence's logit with respect to each token's state."""
            grad_soft = (slopes.to(self.embeddings.dtype) @ self.embeddings.T).float()
            grad_soft = neutral_about(self.endings, grad_soft, tokens)
            perturbed, gradients = perturbed_given(generator.logprobs(states), tokens), []
            for tau in taus:
                soft = relax(perturbed, tau)
                centred = grad_soft - (soft * grad_soft).sum(1, keepdim=True)
                gradients.append(tau * generator.grad_states(soft.mul_(centred)))
            return torch.stack(gradients, 1)

        by_tau = in_blocks(grad_verdict, states, slopes, tokens)
        for objective, _, tau in mutations:
            loss = OBJECTIVES[objective](real, fake.requires_grad_())
            (grad_fake,) = torch.autograd.grad(loss, fake)
            yield by_tau[:, taus.index(tau)] * grad_fake.flatten()[rows, None], loss.item()


class ScoreFunction(ProbeGradient):
    """REINFORCE: a sample's cost is its own part of the objective, less its category's mean.

    No soft token is read, so τ sharpens the discriminator's verdict instead.
    """

    def adversarial(
        self, sentences: Sentences, states: Tensor, mutations: Sequence[Mutation]
    ) -> Gradients:
        generator, discriminator, k = self.generator, self.discriminator, self.discriminator.k
        tokens, rows = generator.flattened(sentences)
        with torch.no_grad():
            real = discriminator.logits(discriminator.real_batch(discriminator.batch))[..., 0]
            fake = discriminator.logits(discriminator.latest.features).flatten()

        def expected_output_row(states: Tensor) -> Tensor:
            return generator.grad_states(generator.logprobs(states).exp_())

        grad_logprob = generator.output_layer[0][tokens] - in_blocks(expected_output_row, states)
        baselines = {name: real_baselines(name, real, self.categories) for name in OBJECTIVES}
        for objective, _, tau in mutations:
            in_category, pooled = (
                F.softplus(tau * (baseline - fake)) / tau for baseline in baselines[objective]
            )
            costs = ((k * in_category + pooled) / len(sentences)).view(k, -1)
            advantages = (costs - costs.mean(1, keepdim=True)).flatten()
            yield grad_logprob * advantages[rows, None], costs.sum().item()
