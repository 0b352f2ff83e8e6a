"""Choosing the truncation rule that serves a control best, without using the test text."""

import logging
from contextlib import suppress
from dataclasses import replace

from catgan.data.corpus import Corpus
from catgan.errors import CatGANError
from catgan.evaluation import equal_diversity
from catgan.evaluation.references import sample_of
from catgan.models.decoding.truncation import Truncation
from catgan.models.text_generator import TextGenerator

CANDIDATES = [
    *(Truncation(min_p=value) for value in (0.03, 0.06, 0.12)),
    *(Truncation(top_p=value) for value in (0.7, 0.85)),
    *(Truncation(epsilon=value) for value in (0.003, 0.006, 0.012, 0.024)),
]

logger = logging.getLogger(__name__)


def choose_rule(
    model: TextGenerator, corpus: Corpus, samples: int = 2000, seed: int = 0
) -> Truncation:
    """The candidate with the best BLEU-4 at the first level of distinct-4, in one draw."""
    # BLEU against few references rewards other things than against many, so the validation text
    # is topped up from the training text to the size of the test.
    spare = sample_of(corpus.train, max(map(len, corpus.test.values())), seed)
    valid = {
        name: rows + spare[name][: max(0, len(corpus.test[name]) - len(rows))]
        for name, rows in corpus.valid.items()
    }
    corpus = replace(corpus, valid=valid)
    level, scores = equal_diversity.LEVELS[0], {}
    references = equal_diversity.references_for(
        {"The model": model}, corpus, "valid", samples, seed
    )
    for rule in CANDIDATES:
        with suppress(CatGANError):  # It cuts so much that no temperature is diverse enough.
            draw = equal_diversity.Sampler(str(rule), model, references, rule).draws(
                [level], [seed]
            )
            scores[rule] = draw["bleu4"].item()
            logger.info("With %s, BLEU-4 is %.3f.", rule, scores[rule])
    if not scores:
        raise CatGANError(f"Under no truncation rule does the model reach a distinct-4 of {level}.")
    return max(scores, key=scores.__getitem__)
