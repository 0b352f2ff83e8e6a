"""The synthetic benchmark's figures: a generator against the oracle whose text it learned."""

from catgan.data.corpus import Corpus
from catgan.evaluation.measure import oracle_terms, samples_of, scores_of
from catgan.metrics.diversity import unique
from catgan.metrics.figures import Terms, merged
from catgan.metrics.intervals import Estimates
from catgan.metrics.likelihood import nll
from catgan.models.text_generator import Sampling, TextGenerator


def benchmark(model: TextGenerator, corpus: Corpus, seed: int = 0) -> tuple[Estimates, Estimates]:
    """The model's figures, from as many samples as a category has training sequences, and the
    oracle's NLL on its own test sequences."""
    count = len(corpus.train[corpus.categories[0]]) // len(corpus.categories)
    drawn = samples_of(model, count, Sampling(1.0, seed))
    terms: Terms = {
        **oracle_terms(corpus.oracle, drawn.sentences, drawn.scored),
        "nll_gen": list(map(nll, scores_of(model, corpus.test))),
        "nll_div": list(map(nll, drawn.scored)),
        "unique": list(map(unique, drawn.sentences)),
    }
    oracle_on_itself = oracle_terms(corpus.oracle, list(corpus.test.values()))
    return merged(terms, 200, seed), merged(oracle_on_itself, 200, seed)
