"""Evaluating a generator on a corpus, at one temperature or over a sweep."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace

from tqdm import tqdm

from catgan.data.corpus import Corpus, Sentence, Split, digest_of, sentences
from catgan.data.text.detokenize import render
from catgan.errors import CatGANError, one_of, whole_number
from catgan.evaluation.measure import (
    judge_terms,
    oracle_terms,
    sample_terms,
    samples_of,
    scores_of,
)
from catgan.evaluation.results import Conditions, Evaluation, Figures, Result
from catgan.metrics.figures import Terms, of_category, overall, text_terms
from catgan.metrics.likelihood import nll, nll_paper
from catgan.models.store.judge import Judge
from catgan.models.text_generator import Sampling, TextGenerator, check_temperature
from catgan.seeds import MAX_SEED

SWEEP = (0.3, 0.4, 0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 1.0, 1.1, 1.2, 1.3, 1.4, 1.5)
MAX_SAMPLES = 50_000
MAX_UNKNOWN = 0.3
RESAMPLES = 500
EXAMPLES = 4
TRAINING_SENTENCES = 5000
"""A category, for NLL_gen in the paper's convention."""
CONVENTION = (
    "Lower-cased tokens, nothing filtered. BLEU: NLTK's sentence BLEU, smoothing method 1, "
    "harmonic mean over categories. NLL: nats a token, end mark counted; NLL_gen at T = 1. "
    "*_paper: divided by the maximum length, harmonic mean over categories, NLL_gen on up to "
    f"{TRAINING_SENTENCES:,} training sentences a category."
)
logger = logging.getLogger(__name__)


def evaluate(
    model: TextGenerator,
    corpus: Corpus,
    temperatures: Sequence[float] = (1.0,),
    samples: int = 2000,
    seed: int = 0,
    split: str = "test",
    progress: bool = False,
) -> Evaluation:
    """Measure `samples` sentences, split evenly over the categories, against held-out text."""
    names, max_length = model.manifest.learned, model.manifest.max_length
    temperatures = sorted({check_temperature(temperature) for temperature in temperatures})
    if not temperatures:
        raise CatGANError("Give at least one temperature.")
    count = whole_number("The number of samples", samples, 2 * len(names), MAX_SAMPLES) // len(
        names
    )
    seed = whole_number("The seed", seed, 0, MAX_SEED)
    split = one_of("split", split, ("test", "valid"))
    corpus = in_model_order(corpus, names)
    warnings = _misfits(model, corpus)
    if split == "test" and not all(corpus.test.values()):
        split = "valid"
        warnings.append("The data lacks test text, so its validation text is used.")
    held_out: Split = corpus.test if split == "test" else corpus.valid
    unknown = _unknown_share(model, held_out)
    if unknown > MAX_UNKNOWN and corpus.digest != model.manifest.corpus_digest:
        raise CatGANError(
            f"The data's tokens do not fit this model: it does not know {unknown:.0%} of them. "
            f"It was trained on {model.manifest.corpus}."
        )
    for warning in warnings:
        logger.warning(warning)

    references = list(held_out.values())
    judge = model.checkpoint.judge or Judge.fit(corpus)
    training = _some(corpus.train, TRAINING_SENTENCES, seed)
    coverage = {
        "nll_gen": list(map(nll, scores_of(model, held_out))),
        "nll_gen_paper": [nll_paper(scored, max_length) for scored in scores_of(model, training)],
    }
    sweep = []
    for temperature in tqdm(temperatures, "temperatures", disable=not progress):
        drawn = samples_of(model, count, Sampling(temperature, seed))
        terms = sample_terms(drawn, references, judge, max_length) | coverage
        terms |= oracle_terms(corpus.oracle, drawn.sentences, drawn.scored)
        examples = {
            name: [render(row, model.manifest.tokenizer) for row in rows[:EXAMPLES]]
            for name, rows in zip(names, drawn.sentences, strict=True)
        }
        sweep.append(_result(terms, drawn.sentences, names, seed, temperature, examples))

    # Distinct-4 depends on how many sentences there are, so real text must match the samples.
    enough = split == "test" and min(map(len, corpus.valid.values())) >= count
    real = list(_some(corpus.valid if enough else corpus.train, count, seed).values())
    real_terms = text_terms(real, references) | judge_terms(judge, references)
    real_terms |= oracle_terms(corpus.oracle, references)
    conditions = Conditions(
        corpus=corpus.name,
        split=split,
        references={name: len(rows) for name, rows in held_out.items()},
        references_digest=digest_of(held_out),
        samples=count * len(names),
        seed=seed,
        resamples=RESAMPLES,
        max_length=max_length,
        unknown_share=round(unknown, 4),
        real_text=f"{sum(map(len, real)):,} {'validation' if enough else 'training'} sentences; "
        f"copied and accuracy on the {split} text",
        convention=CONVENTION,
    )
    return Evaluation(
        weights=model.checkpoint.weights_digest,
        conditions=conditions,
        warnings=warnings,
        real=_result(real_terms, real, names, seed, None, {}),
        sweep=sweep,
    )


def _result(
    terms: Terms,
    rows: Sequence[Sequence[Sentence]],
    names: Sequence[str],
    seed: int,
    temperature: float | None,
    examples: dict[str, list[str]],
) -> Result:
    merged = Figures.of(overall(terms, rows, RESAMPLES, seed))
    return Result(
        figures=merged.figures,
        intervals=merged.intervals,
        temperature=temperature,
        categories={
            name: Figures.of(of_category(terms, index, RESAMPLES, seed))
            for index, name in enumerate(names)
        },
        examples=examples,
    )


def in_model_order(corpus: Corpus, names: Sequence[str]) -> Corpus:
    theirs = {name.casefold(): name for name in corpus.categories}
    if set(theirs) != {name.casefold() for name in names}:
        raise CatGANError(
            f"The data's categories ({', '.join(corpus.categories)}) are not the model's "
            f"({', '.join(names)})."
        )
    train, valid, test = (
        {name: split[theirs[name.casefold()]] for name in names}
        for split in (corpus.train, corpus.valid, corpus.test)
    )
    return replace(corpus, train=train, valid=valid, test=test)


def _misfits(model: TextGenerator, corpus: Corpus) -> list[str]:
    if corpus.digest == model.manifest.corpus_digest:
        return []
    warnings = [
        f"This is not the text that the model was trained on ({model.manifest.corpus}). "
        "The judge and the copy check still refer to the model's own training text."
    ]
    if corpus.tokenizer != model.manifest.tokenizer:
        warnings.append(
            "The data's tokens follow other conventions than the model's (letter case, "
            "contractions, punctuation or numbers), which lowers BLEU."
        )
    return warnings


def _unknown_share(model: TextGenerator, split: Split) -> float:
    unknown = [model.spelling(token) != token for row in sentences(split) for token in row]
    return sum(unknown) / len(unknown)


def _some(split: Split, count: int, seed: int) -> Split:
    rng = random.Random(seed)
    return {name: rng.sample(rows, min(count, len(rows))) for name, rows in split.items()}
