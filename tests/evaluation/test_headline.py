import pytest

from catgan.evaluation.headline import headline, leads, plain_verdict
from catgan.evaluation.results import Conditions, Evaluation, Figures, Result
from catgan.metrics.intervals import Estimate


def result(temperature, **values):
    known = Figures.of({key: Estimate(v, v - 0.005, v + 0.005) for key, v in values.items()})
    return Result(**vars(known), temperature=temperature, categories={})


def evaluation(samples=2000, at=(0.7, 0.9), **values):
    """Level curves, so that the diversity's own noise adds nothing."""
    conditions = Conditions(
        **{"corpus": "c", "split": "test", "references": {}, "references_digest": "", "seed": 0},
        **{"resamples": 0, "max_length": 1, "unknown_share": 0, "real_text": "", "convention": ""},
        samples=samples,
    )
    sweep = [result(x, distinct4=x, **values) for x in at]
    real = result(None, perplexity=100)
    return Evaluation(weights="", conditions=conditions, warnings=[], real=real, sweep=sweep)


CONTROLS = {
    "plain": evaluation(bleu4=0.60, detector_auc=0.75, perplexity=60),
    "cut": evaluation(bleu4=0.67, detector_auc=0.80, perplexity=120),
}


def said(quality, **values):
    return headline("Ours", evaluation(**values), CONTROLS, quality, "distinct4", None)


def test_each_measure_meets_the_control_that_is_best_on_it():
    assert said("bleu4", bleu4=0.70, detector_auc=0.78) == (
        "At equal diversity (Distinct-4 of 0.80), Ours is ahead of cut: BLEU-4 0.700 against "
        "0.670, with a margin of 0.007. "
        "But it is behind on Detector AUC (0.780 against 0.750 for plain)."
    )


@pytest.mark.parametrize(
    ("quality", "values", "words"),
    [
        ("bleu4", {"bleu4": 0.65}, "is behind cut"),
        ("bleu4", {"bleu4": 0.675}, "is within the noise of cut"),
        ("detector_auc", {"detector_auc": 0.7}, "is ahead of plain"),
        (
            "detector_auc",
            {"detector_auc": 0.7, "bleu4": 0.67},
            "No other measure shows a clear gap",
        ),
        ("perplexity", {"perplexity": 90}, "is ahead of cut"),
        ("perplexity", {"perplexity": 50}, "is behind cut"),
        ("bleu4", {"bleu4": 0.9, "at": (0.75,)}, "(Distinct-4 of 0.75), Ours is ahead of cut"),
        ("bleu4", {"bleu4": 0.9, "at": (0.95,)}, "not measured at a common Distinct-4"),
        ("bleu4", {"bleu4": 0.9, "samples": 100}, "another number of samples"),
        ("mauve", {"bleu4": 0.9}, "has no MAUVE"),
    ],
)
def test_the_verdict(quality, values, words):
    assert words in said(quality, **values)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"accuracy": 0.95, "detector_auc": 0.7}, "Ours beats it at keeping to the category."),
        ({"accuracy": 0.9, "detector_auc": 0.8}, "Ours loses to it at passing as real text."),
        (
            {"accuracy": 0.8, "detector_auc": 0.6},
            "real text, but loses at keeping to the category.",
        ),
        ({"accuracy": 0.905}, "neither clearly better nor worse"),
        ({"accuracy": 0.99, "samples": 100}, "not measured alike"),
        ({"accuracy": 0.99, "at": [0.9]}, "not measured alike"),
    ],
)
def test_the_plain_verdict(values, words):
    ours = evaluation(**{"at": [1.0]} | values)
    theirs = evaluation(at=[1.0], accuracy=0.9, detector_auc=0.7)
    assert words in plain_verdict("Ours", "it", leads(ours, theirs))
