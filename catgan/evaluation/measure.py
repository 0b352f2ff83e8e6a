"""Drawing samples from a network and turning them into the terms of every figure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from catgan.data.batches import Encoded, trim
from catgan.data.corpus import Sentence
from catgan.data.vocabulary import END, Vocabulary
from catgan.metrics.figures import Terms, text_terms
from catgan.metrics.intervals import Ratio
from catgan.metrics.likelihood import Scored, nll, nll_paper
from catgan.models.generator import Generator
from catgan.models.judge import Judge
from catgan.models.sampling import draw_category


@dataclass(frozen=True)
class Samples:
    """One entry a category."""

    sentences: list[list[Sentence]]
    scored: list[Scored]


def draw_samples(
    generator: Generator,
    vocabulary: Vocabulary,
    max_length: int,
    count: int,
    temperature: float,
    seed: int,
) -> Samples:
    """`count` samples a category: the very ones that `catgan sample` prints for this seed."""
    sentences, scored = [], []
    for category in range(generator.categories.num_embeddings):
        batches = list(draw_category(generator, category, count, max_length, temperature, seed))
        ids = torch.cat([batch.ids for batch in batches])
        nats = -torch.cat([batch.logprobs for batch in batches]).sum(1)
        sentences.append([vocabulary.decode(row) for row in ids.tolist()])
        scored.append(Scored(nats.double().cpu().numpy(), (ids >= END).sum(1).cpu().numpy()))
    return Samples(sentences, scored)


@torch.no_grad()
def score_text(generator: Generator, text: Encoded) -> list[Scored]:
    """How likely the generator finds real text, for each category. Unknown words are not scored."""
    text = text.to(generator.device)
    nats = torch.zeros(len(text), device=generator.device)
    for rows in text.by_length(256):
        nats[rows] = generator.token_nll(trim(text.ids[rows]), text.categories[rows]).sum(1)
    tokens = (text.ids >= END).sum(1)
    groups = (text.categories == index for index in range(generator.categories.num_embeddings))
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


def sample_terms(
    samples: Samples, references: Sequence[Sequence[Sentence]], judge: Judge, max_length: int
) -> Terms:
    return {
        **text_terms(samples.sentences, references),
        "nll_div": [nll(scored) for scored in samples.scored],
        "nll_div_paper": [nll_paper(scored, max_length) for scored in samples.scored],
        **judge_terms(judge, samples.sentences),
    }
