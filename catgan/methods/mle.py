"""Likelihood training: CatGAN's pre-training, and the control for every adversarial method."""

from torch import Tensor

from catgan.data.batches import Encoded
from catgan.data.vocabulary import LIMIT
from catgan.evaluation.measure import draw_samples, score_text
from catgan.methods.base import Check, Method, Task
from catgan.methods.common.checks import check_samples
from catgan.methods.common.supervised import Schedule, Supervised, only_phase
from catgan.models.generators.base import GeneratorNetwork
from catgan.models.generators.relational_memory import GeneratorSettings, RelationalGenerator
from catgan.settings import Count, settings


@settings
class LikelihoodSettings:
    vocabulary: Count = LIMIT
    check_samples: Count = 1000
    likelihood: Schedule = Schedule()


@settings
class MLESettings(LikelihoodSettings):
    generator: GeneratorSettings = GeneratorSettings()


class Likelihood(Supervised):
    """Teacher forcing: minimises the generator's NLL on the training text."""

    name = "likelihood"
    pretraining = True

    def __init__(
        self, generator: GeneratorNetwork, task: Task, settings: LikelihoodSettings
    ) -> None:
        super().__init__(generator, task, settings.likelihood)
        self.generator, self.settings = generator, settings

    def loss(self, batch: Encoded) -> Tensor:
        with self.fast():
            asked = self.generator.with_noise(batch.categories)
            nats = self.generator.summed_nll(batch.ids, asked, self.shortlist)
        # Batches are sorted by length, so dividing by their own token count would give the tokens
        # of short sentences more weight, and the samples would come out short.
        return nats / (self.schedule.batch * self.task.mean_length)

    def check(self) -> Check:
        """Sample at T = 1 with the same noise at every check, so that changes are the model's."""
        generator, task, k = self.generator.eval(), self.task, len(self.task.corpus.categories)
        count, length = max(2, self.settings.check_samples // k), task.corpus.max_length
        samples = draw_samples(generator, task.vocabulary, k, length, count, 1.0, task.seed)
        return check_samples(samples, score_text(generator, task.valid), task)


def pretraining(task: Task, settings: MLESettings) -> Likelihood:
    generator = RelationalGenerator(settings.generator, len(task.vocabulary), len(task.categories))
    return Likelihood(generator.to(task.device), task, settings)


PAPER = MLESettings(
    generator=GeneratorSettings(
        head_size=512,
        one_category_head_size=256,
        embedding=32,
        tied_output=False,
        tied_mlp=True,
        dropout=0,
        word_dropout=0,
    ),
    likelihood=Schedule(
        epochs=150,
        min_steps=0,
        rate=0.01,
        one_cycle=False,
        weight_decay=0,
        clip=5,
        bfloat16=False,
        shortlist=0,
        patience=0,
    ),
)

METHOD = Method(
    "relational-memory", {"compact": MLESettings(), "paper": PAPER}, only_phase(pretraining)
)
