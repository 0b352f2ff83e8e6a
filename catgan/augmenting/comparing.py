"""Comparing classifiers on the same test rows, and the one recommendation that follows."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from catgan.augmenting.examples import Labels
from catgan.augmenting.report import BASELINE, SETUPS, WITH_NEW_ROWS, interval
from catgan.metrics.intervals import Estimate, Floats, accuracy_gain, verdict

_Z_98 = 2.326
"""Three setups can each lead by chance. With 98% intervals, any does under one time in twenty."""
_NEGLIGIBLE = 1.0
"""A gain in macro-F1 of fewer points than this is not worth having."""
_MORE_ROWS = "More real rows to test on, above all of rare categories, would narrow the intervals."
_BY_FOLDS = "each tested without the sentences that may come from it"
_BY_HELD_OUT = "from your own test or validation part"


@dataclass(frozen=True)
class Usefulness:
    """Each figure is in %, and is given for each of `SETUPS`."""

    rows: int
    method: str
    """Where the test rows came from, in words."""
    tested: dict[str, int]
    """The test rows of each category that has any."""
    accuracy: dict[str, float]
    macro_f1: dict[str, float]
    recall: dict[str, dict[str, float]]
    gain: dict[str, Estimate]
    """In accuracy, over `BASELINE`, with 95% intervals. Those of macro-F1 are 98% intervals."""
    macro_f1_gain: dict[str, Estimate]
    """Over `BASELINE`."""
    new_rows_gain: dict[str, Estimate]
    """In macro-F1, for each of `WITH_NEW_ROWS`, over the same classifier without them."""
    recommended: str | None
    """The setup to use, or None if the data cannot tell."""
    use_new_rows: bool | None
    """None if the data cannot tell."""
    verdict: str

    @classmethod
    def of(
        cls,
        truth: Labels,
        predicted: Mapping[str, Labels],
        cross_validated: bool,
        has_new_rows: bool = True,
    ) -> "Usefulness":
        """Compare the labels that each of `SETUPS` gave the same rows."""

        def f1_gain(name: str, baseline: str) -> Estimate:
            return macro_f1_gain(truth, predicted[name], predicted[baseline], cross_validated)

        tested = dict(sorted(Counter(truth.tolist()).items()))
        correct = {name: predicted[name] == truth for name in SETUPS}
        others = [name for name in SETUPS if name != BASELINE]
        gains = {name: f1_gain(name, BASELINE) for name in others}
        new_rows = {name: f1_gain(name, without) for name, without in WITH_NEW_ROWS.items()}
        if not has_new_rows:
            new_rows = dict.fromkeys(new_rows, Estimate.around(0.0, 0.0))
        return cls(
            len(truth),
            _BY_FOLDS if cross_validated else _BY_HELD_OUT,
            tested,
            {name: float(100 * correct[name].mean()) for name in SETUPS},
            {name: macro_f1(truth, predicted[name]) for name in SETUPS},
            {
                name: {label: float(100 * right[truth == label].mean()) for label in tested}
                for name, right in correct.items()
            },
            {
                name: accuracy_gain(correct[name], correct[BASELINE], cross_validated)
                for name in others
            },
            gains,
            new_rows,
            *_recommend(gains, new_rows),
        )


def _recommend(
    gains: Mapping[str, Estimate], new_rows: Mapping[str, Estimate]
) -> tuple[str | None, bool | None, str]:
    """The best setup that is clearly ahead of the baseline, whether to use the new rows, and why.

    The new rows are an option only if they clearly help at least one of the classifiers.
    """
    options = ["embeddings"]
    if any(verdict(gain) == "ahead" for gain in new_rows.values()):
        options += WITH_NEW_ROWS
    ahead = [name for name in options if verdict(gains[name]) == "ahead"]
    if not ahead:
        return _without_a_lead(gains, new_rows)
    best = max(ahead, key=lambda name: gains[name].value)
    advice = (
        f"Use {SETUPS[best].in_words}. That gains {interval(gains[best])} points of macro-F1 "
        f"over {SETUPS[BASELINE].in_words}."
    )
    gain = new_rows.get(best, new_rows["embeddings_augmented"])
    if best in WITH_NEW_ROWS:
        if verdict(gain) == "ahead":
            return best, True, advice
        doubt = f"The new rows clearly help TF-IDF, but the {gain.value:+.1f} that they add here"
        return best, True, f"{advice} {doubt} could be chance."
    if gain.high < _NEGLIGIBLE:
        return best, False, f"{advice} Leave out the new rows, which do not help it."
    doubt = "The data cannot tell whether the new rows would add to that."
    return best, None, f"{advice} {doubt} {_MORE_ROWS}"


def _without_a_lead(
    gains: Mapping[str, Estimate], new_rows: Mapping[str, Estimate]
) -> tuple[str | None, bool | None, str]:
    """What can be said when no setup is clearly ahead of the baseline."""
    rivals = (gains["embeddings"], gains["embeddings_augmented"], new_rows["augmented"])
    if all(gain.high < _NEGLIGIBLE for gain in rivals):
        advice = f"Use {SETUPS[BASELINE].in_words}. Neither embeddings nor the new rows improve it."
        return BASELINE, False, advice
    if all(gain.high < _NEGLIGIBLE for gain in new_rows.values()):
        advice = "Leave out the new rows, which help neither classifier."
        return None, False, f"{advice} The data cannot tell which classifier is better."
    advice = "The data cannot tell which of these is best."
    return None, None, f"{advice} {_MORE_ROWS}"


def macro_f1(truth: Labels, predicted: Labels) -> float:
    """The mean F1, in %, of the categories that have test rows."""
    return _weighted_f1(truth, predicted, np.ones(len(truth)))[0]


def macro_f1_gain(
    truth: Labels, predicted: Labels, baseline: Labels, cross_validated: bool
) -> Estimate:
    """How many points of macro-F1 one classifier gains over another on the same rows.

    The interval is the delta method's. As in `accuracy_gain`, a little weight is added to each
    kind of disagreement, here in each category, and cross-validation doubles the variance.
    """
    counts: dict[tuple[str, str, str], float] = dict(
        Counter(zip(truth.tolist(), predicted.tolist(), baseline.tolist(), strict=True))
    )
    for label in sorted(set(truth.tolist())):
        counts[label, label, ""] = counts[label, "", label] = 0.5
    (actual, first, second), weights = np.array(list(counts)).T, np.array(list(counts.values()))
    first_f1, first_slopes = _weighted_f1(actual, first, weights)
    second_f1, second_slopes = _weighted_f1(actual, second, weights)
    variance = weights @ (first_slopes - second_slopes) ** 2 * (2 if cross_validated else 1)
    padded = Estimate.around(first_f1 - second_f1, _Z_98 * math.sqrt(variance))
    gain = macro_f1(truth, predicted) - macro_f1(truth, baseline)
    return Estimate(gain, min(padded.low, gain), max(padded.high, gain))


def _weighted_f1(truth: Labels, predicted: Labels, weights: Floats) -> tuple[float, Floats]:
    """Macro-F1 in % with a weight on each row, and its derivative by each weight."""
    categories = np.unique(truth)
    actual, given = truth[:, None] == categories, predicted[:, None] == categories
    hits, mentions = 200.0 * (actual & given), actual + given.astype(float)  # [rows, categories]
    f1 = weights @ hits / (weights @ mentions)
    return float(f1.mean()), ((hits - f1 * mentions) / (weights @ mentions)).mean(1)
