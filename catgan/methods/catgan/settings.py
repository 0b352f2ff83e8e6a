"""CatGAN's settings and presets. The defaults are `compact`; `PAPER` undoes every departure."""

from typing import Literal

from catgan.methods import mle
from catgan.models.discriminators.cnn import DiscriminatorSettings
from catgan.models.pretrained import base
from catgan.settings import Count, CountOrZero, Positive, Weight, settings


@settings
class EvolutionSettings:
    """What holds for any generator, discriminator and gradient."""

    iterations: Count = 120
    parents: Count = 1
    temperature_mutation: bool = True
    """Off: only f(n), the paper's "w/o T". With both mutations off, "w/o H"."""
    objective_mutation: bool = True
    """Off: only CatRa, the paper's "w/o O"."""
    diversity_weight: Weight = 0.001
    """λ of Eq. 14."""
    tau_start: Positive = 2.0
    tau_target: Positive = 8.0
    tau_stride: Count = 20
    """The mutated temperatures are f(n ± stride). At 1 they differ too little to matter."""
    batch: Count = 32
    """Sentences a category."""
    fitness_samples: Count = 32
    """Sentences a category."""
    max_categories: CountOrZero = 2
    """More categories than this share the same total batch and fitness samples. 0: no limit."""
    generator_rate: Positive = 1e-4
    one_cycle: bool = False
    """The generator's rate warms up, then falls along a cosine."""
    discriminator_rate: Positive = 5e-4
    discriminator_steps: Count = 2
    clip: Positive = 5.0
    bfloat16: bool = True
    checks: Count = 6
    mismatch_weight: Weight = 0.5
    """Departure: real sentences under a wrong category count as fakes, with this weight."""
    discriminator_warm_up: CountOrZero = 300
    """Departure: steps that the discriminator takes before the first iteration."""

    def per_category(self, count: int, categories: int) -> int:
        """`count` sentences a category, or fewer if there are more than `max_categories`."""
        if not self.max_categories or categories <= self.max_categories:
            return count
        return max(min(count, 2), count * self.max_categories // categories)


@settings
class CNNEvolutionSettings(EvolutionSettings):
    straight_through: bool = True
    """Departure: the discriminator reads hard tokens, and Eq. 8 carries only the gradient."""
    neutral_endings: bool = True
    """Departure: the adversarial gradient neither favours nor opposes ending a sentence."""
    likelihood_weight: Weight = 2.0
    """Departure: NLL on the real batch, added for each of the objective's k + 1 terms."""
    warm_embedding: bool = True
    """Departure: the discriminator's embedding starts as a copy of the generator's."""


@settings
class CatGANSettings(mle.MLESettings):
    discriminator: DiscriminatorSettings = DiscriminatorSettings()
    evolution: CNNEvolutionSettings = CNNEvolutionSettings()


@settings
class ProbeEvolutionSettings(EvolutionSettings):
    """Departure: the discriminator is a probe on a frozen pretrained encoder."""

    reader: str = base.SMALL
    """A text encoder or language model on the Hub, or a folder. Only training needs it."""
    reader_blocks: CountOrZero = 16
    """Only this many of its first blocks are used. 0: all."""
    gradient: Literal["gumbel", "score"] = "score"
    """Departure, if `score`: the score function's gradient, in place of Eq. 8's."""
    anchor_weight: Weight = 0.1
    """Departure: the generator's loss includes its KL divergence from the one it started as."""
    real_sentences: Count = 6000
    recent_samples: Count = 3000
    """The discriminator's fakes are drawn from this many of the latest samples."""
    ridge: Weight = 0.1
    """The weight of the probe's squared norm in its loss."""
    review_every: CountOrZero = 5
    """This often, the finalists are judged again on fresh noise, for the log."""
    random_survivor: bool = False
    """A control: fitness is ignored."""
    iterations: Count = 60
    tau_start: Positive = 1.0
    tau_target: Positive = 2.0
    tau_stride: Count = 60
    batch: Count = 128
    fitness_samples: Count = 128
    generator_rate: Positive = 1e-3
    one_cycle: bool = True
    discriminator_rate: Positive = 2e-3
    discriminator_steps: Count = 16
    discriminator_warm_up: Count = 8
    mismatch_weight: Weight = 0.0
    checks: Count = 2


@settings
class ReaderCatGANSettings(mle.MLESettings):
    evolution: ProbeEvolutionSettings = ProbeEvolutionSettings()


PAPER = CatGANSettings(
    generator=mle.PAPER.generator,
    likelihood=mle.PAPER.likelihood,
    discriminator=DiscriminatorSettings(
        representations=64,
        representation_size=1,
        filters=300,
        tied_highway=True,
        told_category=False,
    ),
    evolution=CNNEvolutionSettings(
        iterations=2000,
        tau_start=1,
        tau_target=100,
        tau_stride=1,
        batch=64,
        fitness_samples=512,
        max_categories=0,
        discriminator_rate=1e-4,
        discriminator_steps=3,
        bfloat16=False,
        checks=100,
        straight_through=False,
        neutral_endings=False,
        likelihood_weight=0,
        mismatch_weight=0,
        discriminator_warm_up=0,
        warm_embedding=False,
    ),
)
