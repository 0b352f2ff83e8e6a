"""The synthetic benchmark's figures: a generator against the oracle whose text it learned."""

from catgan.data.batches import Encoded
from catgan.data.corpus import Corpus
from catgan.evaluation.measure import draw_samples, oracle_terms, score_text
from catgan.metrics.diversity import unique
from catgan.metrics.figures import Terms, merged
from catgan.metrics.intervals import Estimate
from catgan.metrics.likelihood import nll
from catgan.models.generator_model import GeneratorModel

Estimates = dict[str, Estimate]


def benchmark(model: GeneratorModel, corpus: Corpus, seed: int = 0) -> tuple[Estimates, Estimates]:
    """The model's figures, from as many samples as a category has training sequences, and the
    oracle's NLL on its own test sequences."""
    network, k = model.network, len(corpus.categories)
    count = len(corpus.train[corpus.categories[0]]) // k
    drawn = draw_samples(network, model.vocabulary, k, corpus.max_length, count, 1.0, seed)
    terms: Terms = {
        **oracle_terms(corpus.oracle, drawn.sentences, drawn.scored),
        "nll_gen": list(map(nll, score_text(network, Encoded.of(corpus.test, model.vocabulary)))),
        "nll_div": list(map(nll, drawn.scored)),
        "unique": list(map(unique, drawn.sentences)),
    }
    own = oracle_terms(corpus.oracle, list(corpus.test.values()))
    return merged(terms, 200, seed), merged(own, 200, seed)
