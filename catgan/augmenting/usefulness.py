"""Whether the new sentences help a simple classifier, on rows that had no part in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from catgan.augmenting.examples import Candidate, Examples
from catgan.augmenting.filters import LabelCheck, Vectors
from catgan.augmenting.report import OPTIONS
from catgan.metrics.intervals import Estimate, Ratio, estimate

MIN_TESTED = 20


class Trial(NamedTuple):
    """Rows to test on, and which of the examples may be learned from."""

    texts: list[str]
    labels: NDArray[np.int64]
    vectors: Vectors
    fold: int
    """The examples of this fold are left out, with every candidate that saw one."""


@dataclass(frozen=True)
class Usefulness:
    rows: int
    method: str
    accuracy: dict[str, float]
    """In %, for each of `OPTIONS`."""
    gain: dict[str, Estimate]
    """In points over `original`, with a 95% interval over the paired rows."""

    @property
    def verdict(self) -> str:
        gain, ours = self.gain["augmented"], self.accuracy["augmented"]
        if gain.low > 0:
            said = f"The new sentences help: the classifier gains {gain.value:.1f} points."
        elif gain.value > 0:
            said = (
                f"No clear gain: the classifier is {gain.value:.1f} points better with the new "
                f"sentences, which on {self.rows:,} rows could be chance."
            )
        else:
            said = "The new sentences did not help this classifier."
            hidden = f" A gain of up to {gain.high:.1f} points could hide in {self.rows:,} rows."
            said += hidden * (gain.high >= 1)
        if ours <= self.accuracy["word_swaps"] > self.accuracy["original"]:
            said += " Merely swapping words does at least as well."
        if self.accuracy["embeddings"] > ours:
            said += (
                " A classifier on sentence embeddings does better with no new text, so prefer "
                "that if you can run one."
            )
        return said


def tf_idf(texts: Sequence[str], labels: Sequence[int], new: Sequence[str]) -> NDArray[np.int64]:
    """The labels that a regression on words and word pairs gives `new`."""
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+")
    regression = LogisticRegression(C=10, max_iter=500, class_weight="balanced")
    return make_pipeline(words, regression).fit(texts, labels).predict(new)


def word_swapped(text: str, rng: Random) -> str:
    """Two words change places, and a tenth are dropped (after Wei and Zou 2019)."""
    words = text.split()
    first, second = rng.randrange(len(words)), rng.randrange(len(words))
    words[first], words[second] = words[second], words[first]
    return " ".join([word for word in words if rng.random() > 0.1] or words)


def measure(
    examples: Examples,
    vectors: Vectors,
    candidates: tuple[list[Candidate], Vectors],
    each: int,
    trials: Sequence[Trial],
    method: str,
) -> Usefulness | None:
    """Every trial checks the labels afresh, without its own rows."""
    count = sum(len(trial.texts) for trial in trials)
    if count < MIN_TESTED or len(examples.categories) < 2:
        return None
    right, rng = {key: list[bool]() for key in OPTIONS}, Random(0)
    for trial in (trial for trial in trials if trial.texts):
        used, fair = examples.folds != trial.fold, [trial.fold not in c.seen for c in candidates[0]]
        check = LabelCheck(examples, vectors, used)
        offered = [candidate for candidate, ok in zip(candidates[0], fair, strict=True) if ok]
        new, _ = check.select(offered, candidates[1][fair], each)
        texts, labels = np.array(examples.texts, object)[used], examples.labels[used]
        more = [*labels, *(candidate.category for candidate in new)]
        swapped = [word_swapped(rng.choice(texts[labels == c.category]), rng) for c in new]
        assert check.model is not None
        answers = {
            "original": tf_idf(list(texts), list(labels), trial.texts),
            "augmented": tf_idf([*texts, *(c.text for c in new)], more, trial.texts),
            "word_swaps": tf_idf([*texts, *swapped], more, trial.texts),
            "embeddings": check.model.predict(trial.vectors),
        }
        for key, answer in answers.items():
            right[key] += (answer == trial.labels).tolist()
    points = {key: 100 * np.array(own, float) for key, own in right.items()}
    return Usefulness(
        count,
        method,
        {key: float(own.mean()) for key, own in points.items()},
        {k: estimate([Ratio.of(points[k] - points["original"])]) for k in list(OPTIONS)[1:]},
    )
