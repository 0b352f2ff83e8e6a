"""Whether the new sentences help a simple classifier, on rows that had no part in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from catgan.augmenting.examples import Candidate, Examples
from catgan.augmenting.filters import LabelCheck, Vectors
from catgan.augmenting.report import CLASSIFIERS
from catgan.metrics.intervals import Z_99, Estimate, accuracy_gain, verdict

MIN_TESTED = 20
_BY_FOLDS = "each tested without the sentences that saw it"
_BY_HELD_OUT = "from your own test or validation part"

Correct = NDArray[np.bool]
"""Whether a classifier labelled each test row rightly."""


class HeldOut(NamedTuple):
    """Rows to test the classifiers on."""

    texts: list[str]
    labels: NDArray[np.int64]
    vectors: Vectors
    fold: int | None
    """The fold of the examples that they are, or None for a separate test set. That fold is left
    out of training, with every candidate whose writer saw one of its rows."""


@dataclass(frozen=True)
class Usefulness:
    rows: int
    method: str
    """Where the test rows came from, in words."""
    accuracy: dict[str, float]
    """In %, for each of `CLASSIFIERS`."""
    gain: dict[str, Estimate]
    """In points over `original`, with a 95% interval over the paired rows."""
    verdict: str

    @classmethod
    def of(cls, correct: Mapping[str, Correct], cross_validated: bool) -> "Usefulness":
        """Compare the results of `CLASSIFIERS` on the same rows."""

        def gain(name: str, baseline: str = "original") -> Estimate:
            return accuracy_gain(correct[name], correct[baseline], cross_validated)

        def beats(name: str, baseline: str) -> bool:
            return verdict(gain(name, baseline)) == "ahead"

        rows = len(correct["original"])
        conclusions = [_gain_in_words(gain("augmented"), rows)]
        # Chance has a try at each of three claims. A 99% interval here keeps their sum under 5%.
        swaps = accuracy_gain(correct["word_swaps"], correct["original"], cross_validated, Z_99)
        if verdict(swaps) == "ahead" and not beats("augmented", "word_swaps"):
            conclusions.append("Merely swapping words helps, and is not clearly worse.")
        if beats("embeddings", "original") and beats("embeddings", "augmented"):
            conclusions.append(
                "A classifier on sentence embeddings does better with no new text, so prefer "
                "that if you can run one."
            )
        return cls(
            rows=rows,
            method=_BY_FOLDS if cross_validated else _BY_HELD_OUT,
            accuracy={name: float(100 * correct[name].mean()) for name in CLASSIFIERS},
            gain={name: gain(name) for name in CLASSIFIERS if name != "original"},
            verdict=" ".join(conclusions),
        )


def _gain_in_words(gain: Estimate, rows: int) -> str:
    if verdict(gain) == "ahead":
        return f"The new sentences help: the classifier gains {gain.value:.1f} points."
    if gain.value > 0:
        return (
            f"No clear gain: the classifier is {gain.value:.1f} points better with the new "
            f"sentences, which on {rows:,} rows could be chance."
        )
    no_help = "The new sentences did not help this classifier."
    if gain.high < 1:
        return no_help
    return f"{no_help} A gain of up to {gain.high:.1f} points could hide in {rows:,} rows."


def _tf_idf(texts: Sequence[str], labels: Sequence[int], new: Sequence[str]) -> NDArray[np.int64]:
    """The labels that a regression on words and word pairs gives `new`."""
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+")
    regression = LogisticRegression(C=10, max_iter=500, class_weight="balanced")
    return make_pipeline(words, regression).fit(texts, labels).predict(new)


def _word_swapped(text: str, rng: Random) -> str:
    """Two words change places, and a tenth are dropped (after Wei and Zou 2019)."""
    words = text.split()
    first, second = rng.randrange(len(words)), rng.randrange(len(words))
    words[first], words[second] = words[second], words[first]
    return " ".join([word for word in words if rng.random() > 0.1] or words)


def measure(
    examples: Examples,
    example_vectors: Vectors,
    candidates: Sequence[Candidate],
    candidate_vectors: Vectors,
    per_category: int,
    tests: Sequence[HeldOut],
) -> Usefulness | None:
    """Train and test each of `CLASSIFIERS`. None if there are too few test rows or categories.

    The candidates are selected afresh for each fold, so that its rows have no part in the choice.
    """
    if sum(len(test.texts) for test in tests) < MIN_TESTED or len(examples.categories) < 2:
        return None
    correct, rng = {name: list[bool]() for name in CLASSIFIERS}, Random(0)
    for test in (test for test in tests if test.texts):
        training = examples.folds != test.fold
        texts, labels = np.array(examples.texts, object)[training], examples.labels[training]
        check = LabelCheck(examples, example_vectors, training)
        eligible = [test.fold not in candidate.seen for candidate in candidates]
        offered = list(compress(candidates, eligible))
        kept, _ = check.select(offered, candidate_vectors[eligible], per_category)
        new_texts, new_labels = [row.text for row in kept], [row.category for row in kept]
        swapped = [_word_swapped(rng.choice(texts[labels == label]), rng) for label in new_labels]
        assert check.model is not None
        predictions = {
            "original": _tf_idf(list(texts), list(labels), test.texts),
            "augmented": _tf_idf([*texts, *new_texts], [*labels, *new_labels], test.texts),
            "word_swaps": _tf_idf([*texts, *swapped], [*labels, *new_labels], test.texts),
            "embeddings": check.model.predict(test.vectors),
        }
        for name, predicted in predictions.items():
            correct[name] += (predicted == test.labels).tolist()
    return Usefulness.of(
        {name: np.array(flags) for name, flags in correct.items()},
        cross_validated=tests[0].fold is not None,
    )
