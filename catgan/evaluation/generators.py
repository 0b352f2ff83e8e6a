"""Evaluating a generator on a corpus, at one temperature or over a sweep."""

from collections.abc import Sequence
from dataclasses import replace

from tqdm import tqdm

from catgan.data.corpus import Corpus, Split, sentences
from catgan.errors import CatGANError, whole_number
from catgan.evaluation.measure import oracle_terms, samples_of, scores_of, surprise_terms
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.references import EXAMPLES, TRAINING_SENTENCES, References, sample_of
from catgan.evaluation.results import Evaluation
from catgan.metrics.likelihood import nll, nll_paper
from catgan.models.decoding.truncation import NONE, Truncation
from catgan.models.pretrained_model import PretrainedModel
from catgan.models.text_generator import SamplingOptions, TextGenerator, check_temperature

SWEEP = (0.3, 0.4, 0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 1.0, 1.1, 1.2, 1.3, 1.4, 1.5)
MAX_SAMPLES = 50_000
MAX_UNKNOWN = 0.3


def evaluate(
    model: TextGenerator,
    corpus: Corpus,
    temperatures: Sequence[float] = (1.0,),
    samples: int = 2000,
    seed: int = 0,
    split: str = "test",
    progress: bool = False,
    truncation: Truncation = NONE,
    measures: Measures | None = None,
    drafts: int | None = None,
    classifier_of: TextGenerator | None = None,
) -> Evaluation:
    """Measure `samples` sentences, split evenly over the categories, against held-out text.

    Each is the best of `drafts`, by default the model's own number. With `classifier_of`, which is
    a `catgan-lm`, a plain classifier chooses among as many drafts as that model writes.
    """
    if classifier_of:
        if not isinstance(model, PretrainedModel):
            raise CatGANError("Only a pretrained model can write drafts for a classifier.")
        model = model.with_classifier_of(classifier_of)
    sampling = SamplingOptions(seed=seed, truncation=truncation, drafts=drafts)
    drafts = model.drafts_for(sampling)
    names, max_length = model.manifest.learned, model.manifest.max_length
    temperatures = sorted({check_temperature(temperature) for temperature in temperatures})
    if not temperatures:
        raise CatGANError("Give at least one temperature.")
    count, corpus = per_category(samples, len(names)), in_model_order(corpus, names)
    warnings = _mismatch_warnings(model, corpus)
    corpus = replace(corpus, split_by=model.manifest.tokenizer)
    references = References(corpus, split, count, seed, model.checkpoint.judge, measures)
    unknown = _unknown_share(model, references.held_out)
    if unknown > MAX_UNKNOWN and corpus.digest != model.manifest.corpus_digest:
        raise CatGANError(
            f"The data's tokens do not fit this model: it does not know {unknown:.0%} of them. "
            f"It was trained on {model.manifest.corpus}."
        )

    training = sample_of(corpus.train, TRAINING_SENTENCES, references.seed)
    likelihood_terms = {
        "nll_gen": list(map(nll, scores_of(model, references.held_out))),
        "nll_gen_paper": [nll_paper(scored, max_length) for scored in scores_of(model, training)],
    }
    sweep, sentences_drawn = [], []
    quiet = not progress or len(temperatures) == 1
    for temperature in tqdm(temperatures, "temperatures", disable=quiet):
        drawn = samples_of(model, count, replace(sampling, temperature=temperature))
        terms = likelihood_terms | surprise_terms(drawn, max_length)
        terms |= oracle_terms(corpus.oracle, drawn.sentences, drawn.scored)
        examples = {
            name: [sample.text(corpus.tokenizer) for sample in rows[:EXAMPLES]]
            for name, rows in zip(names, drawn.written, strict=True)
        }
        result = references.result(drawn.sentences, temperature, terms)
        sweep.append(replace(result, examples=examples))
        sentences_drawn.append(drawn.sentences)
    evaluation = references.evaluation(sweep, sentences_drawn, warnings, max_length)
    conditions = replace(
        evaluation.conditions, unknown_share=round(unknown, 4), truncation=truncation
    )
    if drafts > 1:
        conditions = replace(
            conditions, drafts=drafts, chooser="classifier" if classifier_of else "discriminator"
        )
    return replace(evaluation, weights=model.checkpoint.weights_digest, conditions=conditions)


def per_category(samples: int, categories: int) -> int:
    """How many of `samples` each category gets. Self-BLEU needs at least two."""
    return whole_number("The number of samples", samples, 2 * categories, MAX_SAMPLES) // categories


def in_model_order(corpus: Corpus, names: Sequence[str]) -> Corpus:
    """The corpus with its categories spelled and ordered as `names`, which are a model's."""
    spellings = {name.casefold(): name for name in corpus.categories}
    if set(spellings) != {name.casefold() for name in names}:
        raise CatGANError(
            f"The data's categories ({', '.join(corpus.categories)}) are not the model's "
            f"({', '.join(names)})."
        )
    train, valid, test = (
        {name: split[spellings[name.casefold()]] for name in names}
        for split in (corpus.train, corpus.valid, corpus.test)
    )
    return replace(corpus, train=train, valid=valid, test=test)


def _mismatch_warnings(model: TextGenerator, corpus: Corpus) -> list[str]:
    if corpus.digest == model.manifest.corpus_digest:
        return []
    judged_by = "the model's own training text" if model.checkpoint.judge else "this text"
    warnings = [
        f"This is not the text that the model was trained on ({model.manifest.corpus}). "
        f"The judge and the copy check refer to {judged_by}."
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
