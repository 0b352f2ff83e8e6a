"""Drawing samples from a network and turning them into the terms of every figure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from catgan.data.batches import Encoded, trim
from catgan.data.corpus import Sentence
from catgan.data.oracle import Oracle
from catgan.data.vocabulary import Vocabulary
from catgan.metrics.figures import Terms, text_terms
from catgan.metrics.intervals import Ratio
from catgan.metrics.likelihood import Scored, nll, nll_paper
from catgan.models.judge import Judge
from catgan.models.sampling import draw_categories
from catgan.models.writer import Writer


@dataclass(frozen=True)
class Samples:
    """One entry a category."""

    sentences: list[list[Sentence]]
    scored: list[Scored]


def draw_samples(
    generator: Writer,
    vocabulary: Vocabulary,
    categories: int,
    max_length: int,
    count: int,
    temperature: float,
    seed: int,
) -> Samples:
    """`count` samples of each of the first categories: those that `catgan sample` prints."""
    drawn = list(
        draw_categories(generator, range(categories), count, max_length, temperature, seed)
    )
    ids = torch.cat([batch.ids for batch in drawn]).cpu().split(count)
    nats = torch.cat([-batch.logprobs.sum(1) for batch in drawn]).double().cpu().split(count)
    return Samples(
        [[vocabulary.decode(row) for row in rows.tolist()] for rows in ids],
        [
            Scored(n.numpy(), generator.scored(rows).sum(1).numpy())
            for n, rows in zip(nats, ids, strict=True)
        ],
    )


@torch.no_grad()
def score_text(generator: Writer, text: Encoded) -> list[Scored]:
    """How likely the generator finds real text, for each category. Unknown words are not scored."""
    text = text.to(generator.device)
    nats = torch.zeros(len(text), device=generator.device)
    for rows in text.by_length(256):
        nats[rows] = generator.token_nll(trim(text.ids[rows]), text.categories[rows]).sum(1)
    tokens = generator.scored(text.ids).sum(1)
    groups = (text.categories == index for index in range(int(text.categories.max()) + 1))
    return [
        Scored(nats[rows].double().cpu().numpy(), tokens[rows].cpu().numpy()) for rows in groups
    ]


def judge_terms(judge: Judge, groups: Sequence[Sequence[Sentence]]) -> Terms:
    """`copied`, and `accuracy` where there is more than one category to tell apart."""
    terms = {"copied": [Ratio.of(judge.copied(rows)) for rows in groups]}
    if len(groups) > 1:
        terms["accuracy"] = [
            Ratio.of(np.equal(judge.probabilities(rows).argmax(1), index))
            for index, rows in enumerate(groups)
        ]
    return terms


def oracle_terms(
    oracle: Oracle | None, groups: Sequence[list[Sentence]], own: Sequence[Scored] = ()
) -> Terms:
    """If the text is an oracle's: `nll_oracle`, and `kl_oracle` given their writer's `own` scores.

    Each category's LSTM scores that category's samples.
    """
    if not oracle:
        return {}
    nats = [oracle.nats(index, rows).numpy() for index, rows in enumerate(groups)]
    terms = {"nll_oracle": [Ratio.of(theirs, oracle.length) for theirs in nats]}
    if own:
        pairs = zip(nats, own, strict=True)
        terms["kl_oracle"] = [Ratio.of(theirs - ours.nats, oracle.length) for theirs, ours in pairs]
    return terms


def sample_terms(
    samples: Samples, references: Sequence[Sequence[Sentence]], judge: Judge, max_length: int
) -> Terms:
    return {
        **text_terms(samples.sentences, references),
        "nll_div": [nll(scored) for scored in samples.scored],
        "nll_div_paper": [nll_paper(scored, max_length) for scored in samples.scored],
        **judge_terms(judge, samples.sentences),
    }
