"""The short evaluation that follows training, so that a new model has its curves on the page."""

from catgan.data.corpus import Corpus, TransferTest
from catgan.evaluation import generators, report, results
from catgan.evaluation.transfer import results as transfer_results
from catgan.evaluation.transfer import scoring
from catgan.models.text_generator import TextGenerator
from catgan.models.transfer_model import TransferModel

TEMPERATURES = (0.3, 0.5, 0.7, 0.85, 1.0, 1.2, 1.5)
SAMPLES, REWRITES = 1000, 200
_IF_SLOW = (0.7, 0.85, 1.0), 200


def evaluate(model: TextGenerator | TransferModel, corpus: Corpus) -> str:
    """Store the result with the model, and return it as a table."""
    if isinstance(model, TextGenerator):
        temperatures, samples = _IF_SLOW if model.slow else (TEMPERATURES, SAMPLES)
        samples = max(samples, 2 * len(corpus.categories))
        found = generators.evaluate(model, corpus, temperatures, samples, progress=True)
        results.store(model.checkpoint, found)
        return report.sweep_table(found)
    test = TransferTest.of(corpus).at_most(REWRITES, 0)
    scored = scoring.evaluate(model, test, progress=True)
    transfer_results.store(model.checkpoint, scored)
    return report.transfer_text(scored)
