"""An LSTM trained by likelihood: the pre-training of SeqGAN, RankGAN and CSGAN."""

from dataclasses import replace

from catgan.methods import mle
from catgan.methods.base import Method, Task
from catgan.methods.common.supervised import Schedule, only_phase
from catgan.methods.mle import Likelihood, LikelihoodSettings
from catgan.models.generators.lstm import LSTMGenerator, LSTMSettings
from catgan.settings import settings

SCHEDULE = Schedule(rate=0.015)
"""An LSTM learns best at a higher rate than the relational memory."""


@settings
class LSTMLikelihoodSettings(LikelihoodSettings):
    generator: LSTMSettings = LSTMSettings()
    likelihood: Schedule = SCHEDULE


def pretraining(task: Task, settings: LSTMLikelihoodSettings) -> Likelihood:
    generator = LSTMGenerator(settings.generator, len(task.vocabulary), len(task.categories))
    return Likelihood(generator.to(task.device), task, settings)


PAPER = LSTMLikelihoodSettings(
    generator=LSTMSettings(embedding=32, hidden=32, tied_output=False, dropout=0, word_dropout=0),
    likelihood=replace(mle.PAPER.likelihood, epochs=120),
)
METHOD = Method(
    "lstm", {"compact": LSTMLikelihoodSettings(), "paper": PAPER}, only_phase(pretraining)
)
