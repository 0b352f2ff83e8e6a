"""Drawing samples, and computing each sentence's contribution (its term) to every figure."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from torch import Tensor

from catgan.data.batches import Encoded
from catgan.data.corpus import Sentence, Split
from catgan.data.oracle import Oracle
from catgan.data.vocabulary import Vocabulary
from catgan.metrics.diversity import blanks
from catgan.metrics.figures import Terms, text_terms
from catgan.metrics.intervals import Ratio
from catgan.metrics.likelihood import Scored, nll, nll_paper
from catgan.models.decoding.sampling import draw_categories
from catgan.models.generator_model import written
from catgan.models.generators.base import GeneratorNetwork
from catgan.models.text_generator import DecodedSentence, SamplingOptions, TextGenerator
from catgan.storage.judge import Judge

Groups = Sequence[Sequence[Sentence]]
"""The sentences of each category."""
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Samples:
    """Drawn sentences. Each list has one entry for each category."""

    sentences: list[list[Sentence]]
    scored: list[Scored]
    written: list[list[DecodedSentence]] = field(default_factory=list)

    @classmethod
    def of(cls, batches: Iterable[list[DecodedSentence]], count: int) -> "Samples":
        samples = list(chain.from_iterable(batches))
        groups = [samples[start : start + count] for start in range(0, len(samples), count)]
        return cls(
            [[sample.tokens for sample in group] for group in groups],
            [
                Scored(*np.array([(sample.nats, sample.scored) for sample in group]).T)
                for group in groups
            ],
            groups,
        )


def samples_of(model: TextGenerator, count: int, sampling: SamplingOptions) -> Samples:
    """`count` samples of each category that the model learned, as `catgan sample` draws them."""
    return Samples.of(model.write(range(len(model.manifest.learned)), count, sampling), count)


def scores_of(model: TextGenerator, text: Split) -> list[Scored]:
    """The negative log-likelihood that the model gives each category's sentences."""
    return _as_scored(model.score(text))


def draw_samples(
    generator: GeneratorNetwork,
    vocabulary: Vocabulary,
    categories: int,
    max_length: int,
    count: int,
    temperature: float,
    seed: int,
) -> Samples:
    """`samples_of`, for a network that is still in training."""
    drawn = draw_categories(generator, range(categories), count, max_length, temperature, seed)
    return Samples.of((written(batch, generator, vocabulary) for batch in drawn), count)


def score_text(generator: GeneratorNetwork, text: Encoded) -> list[Scored]:
    """`scores_of`, for a network that is still in training. Unknown words are not scored."""
    return _as_scored(generator.sentence_nll(text))


def _as_scored(scores: Iterable[tuple[Tensor, Tensor]]) -> list[Scored]:
    return [Scored(nats.double().numpy(), tokens.numpy()) for nats, tokens in scores]


def warn_of_blanks(rows: Sequence[Sentence], what: str) -> list[str]:
    """If any of `rows` are blank, log a warning that counts them. Returns what was logged."""
    count = blanks(rows).sum()
    if not count:
        return []
    warning = f"{count:,} of the {len(rows):,} {what} are blank, and count as failures."
    logger.warning(warning)
    return [warning]


def judge_terms(judge: Judge, groups: Groups) -> Terms:
    """`copied`, and `accuracy` where there is more than one category. A blank is never right."""
    terms = {"copied": [Ratio.of(judge.copied(rows)) for rows in groups]}
    if len(groups) > 1:
        terms["accuracy"] = [
            Ratio.of((judge.probabilities(rows).argmax(1) == index) & ~blanks(rows))
            for index, rows in enumerate(groups)
        ]
    return terms


def oracle_terms(
    oracle: Oracle | None, groups: Sequence[list[Sentence]], generator_scores: Sequence[Scored] = ()
) -> Terms:
    """For an oracle's text: `nll_oracle`, and `kl_oracle` given `generator_scores`.

    Each category's LSTM scores that category's samples.
    """
    if not oracle:
        return {}
    nats = [oracle.nats(index, rows).numpy() for index, rows in enumerate(groups)]
    terms = {"nll_oracle": [Ratio.of(theirs, oracle.length) for theirs in nats]}
    if generator_scores:
        pairs = zip(nats, generator_scores, strict=True)
        terms["kl_oracle"] = [Ratio.of(theirs - ours.nats, oracle.length) for theirs, ours in pairs]
    return terms


def surprise_terms(samples: Samples, max_length: int) -> Terms:
    """NLL_div, in our convention and in the paper's."""
    return {
        "nll_div": [nll(scored) for scored in samples.scored],
        "nll_div_paper": [nll_paper(scored, max_length) for scored in samples.scored],
    }


def sample_terms(samples: Samples, references: Groups, judge: Judge, max_length: int) -> Terms:
    """The terms of the figures that are logged during training."""
    return {
        **text_terms(samples.sentences, references),
        **surprise_terms(samples, max_length),
        **judge_terms(judge, samples.sentences),
    }
