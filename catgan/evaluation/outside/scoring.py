"""Every figure that needs no weights, for another system's samples or rewrites."""

import logging
from pathlib import Path

from catgan.data.corpus import Corpus, TransferTest, digest_of, sentences
from catgan.data.loading import load_corpus
from catgan.data.reading import Reading
from catgan.errors import CatGANError
from catgan.evaluation.outside.outputs import Outputs, Rewrites
from catgan.evaluation.outside.saved import System
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.references import References
from catgan.evaluation.results import Evaluation
from catgan.evaluation.transfer.bootstrap import Scorer
from catgan.evaluation.transfer.results import fullest
from catgan.models.catalogue import Catalogue
from catgan.storage.judge import Judge

logger = logging.getLogger(__name__)


def score_samples(
    name: str,
    outputs: Outputs,
    corpus: Corpus,
    samples: int,
    seed: int,
    split: str,
    measures: Measures | None,
) -> System:
    used, k = outputs.at_most(samples), len(corpus.categories)
    references = References(corpus, split, used.count // k, seed, None, measures)
    warnings = references.warnings
    if used.count < outputs.count:
        warnings.append(f"The first {used.count:,} of {outputs.count:,} are scored. -n takes more.")
    elif used.count < samples - k:
        warnings.append(
            f"Distinct-4 and Self-BLEU flatter {used.count:,} samples beside the usual "
            f"{samples:,}. catgan compare draws as many from a model."
        )
    for warning in warnings:
        logger.warning(warning)
    evaluation = Evaluation(
        weights="",
        conditions=references.conditions(corpus.max_length),
        warnings=warnings,
        real=references.real(),
        sweep=[references.result(list(own.values()), t) for t, own in used.by_temperature.items()],
    )
    return System(name=name, text=corpus.digest, outputs=used, evaluation=evaluation)


def score_rewrites(
    name: str,
    rewrites: Rewrites,
    test: TransferTest,
    judge: Judge,
    seed: int,
    measures: Measures | None,
    systems: bool,
) -> System:
    """On as many of the test's sentences as it rewrote."""
    part = test.only(rewrites.places)
    if (count := len(sentences(part.sources))) < (whole := len(sentences(test.sources))):
        logger.warning(
            "The file rewrites %d of the %d sentences, and is scored on those.", count, whole
        )
    evaluation = Scorer(part, judge, measures, seed).evaluation(
        rewrites.at(rewrites.places), systems
    )
    return System(name=name, text=digest_of(test.sources), outputs=rewrites, evaluation=evaluation)


def judge_for(test: TransferTest, data: str | Path, reading: Reading) -> Judge:
    """A test with no training text borrows the judge of the first model that has its styles."""
    try:
        return Judge.fit(load_corpus(data, reading))
    except CatGANError:
        styles = {name.casefold() for name in test.sources}
    catalogue = Catalogue()
    for name in catalogue.names("transfer"):
        judge = catalogue.checkpoints[name].judge
        if judge and {name.casefold() for name in judge.categories} == styles:
            return judge
    raise CatGANError(
        f"{test.name} has no training text to fit a judge on, and no model has its styles."
    )


def where_shown(system: System) -> str:
    """The page sets it only beside models that were measured on the same text."""
    catalogue, evaluation = Catalogue(), system.evaluation
    if isinstance(evaluation, Evaluation):
        tab, texts = (
            "Compare",
            [catalogue.checkpoints[n].manifest.corpus_digest for n in catalogue.names()],
        )
        shown = system.text in texts
    else:
        stored = filter(
            None, (fullest(catalogue.checkpoints[n]) for n in catalogue.names("transfer"))
        )
        tab, texts = "Transfer", [found.conditions.sources_digest for found in stored]
        shown = evaluation.conditions.sources_digest in texts
    if shown:
        return f"It is on the page's {tab} tab."
    return "No model was measured on just this text, so it is not on the page."
