"""Which candidates are kept: finished, new, and plainly of their category."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Indel
from sklearn.linear_model import LogisticRegression

from catgan.augmenting.examples import Candidate, Examples, words_of

NEAR = 0.8
"""Two sentences are near copies if this share of their words is common to both, in order."""
_DOUBTFUL = 58
"""A candidate must be clearer than this percentage of the real rows that are labelled rightly."""

Vectors = NDArray[np.float32]


class NoveltyFilter:
    """Admits finished sentences that repeat neither the user's rows nor one admitted before."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.given, self.kept = list(map(words_of, texts)), list[tuple[str, ...]]()
        self.shortest = min(3, int(np.median(list(map(len, self.given)))))
        self.dropped = Counter[str]()

    def admits(self, candidate: Candidate) -> bool:
        words = words_of(candidate.text)
        if not candidate.finished or len(words) < self.shortest or "\ufffd" in candidate.text:
            self.dropped["unfinished or too short"] += 1
        elif _near(words, self.given):
            self.dropped["copies or near copies of your rows"] += 1
        elif _near(words, self.kept):
            self.dropped["duplicates or near duplicates"] += 1
        else:
            self.kept.append(words)
            return True
        return False


def _near(words: tuple[str, ...], others: Sequence[tuple[str, ...]]) -> bool:
    scorer = Indel.normalized_similarity
    return process.extractOne(words, others, scorer=scorer, score_cutoff=NEAR) is not None


def _classifier(vectors: Vectors, labels: NDArray[np.int64]) -> LogisticRegression:
    return LogisticRegression(C=10, max_iter=500, class_weight="balanced").fit(vectors, labels)


def _margins(model: LogisticRegression, vectors: Vectors, labels: NDArray[np.int64]) -> Vectors:
    """How far each row's own label is ahead of the best other one."""
    scores, rows = model.predict_log_proba(vectors), np.arange(len(labels))
    labelled = scores[rows, labels]
    scores[rows, labels] = -np.inf
    return labelled - scores.max(1)


class LabelCheck:
    """Checks candidates' labels with a classifier on the embeddings of the examples in `used`."""

    def __init__(self, examples: Examples, vectors: Vectors, used: NDArray[np.bool]) -> None:
        vectors, labels = vectors[used], examples.labels[used]
        self.model, self.least_margin = None, 0.0
        if len(examples.categories) > 1:
            self.model, margins = _classifier(vectors, labels), np.zeros(len(labels))
            for part in (np.arange(len(labels)) % 4 == index for index in range(4)):
                others = _classifier(vectors[~part], labels[~part])
                margins[part] = _margins(others, vectors[part], labels[part])
            self.least_margin = float(np.percentile([0, *margins[margins > 0]], _DOUBTFUL))

    def select(
        self, candidates: Sequence[Candidate], vectors: Vectors, per_category: int
    ) -> tuple[list[Candidate], Counter[str]]:
        """Keep the first `per_category` of each category that pass. Count the rest by reason."""
        labels = np.array([candidate.category for candidate in candidates], dtype=np.int64)
        checked = self.model is not None and len(labels)
        margins = _margins(self.model, vectors, labels) if checked else np.ones(len(labels))
        kept, counts, dropped = [], Counter[int](), Counter[str]()
        for candidate, margin in zip(candidates, margins, strict=True):
            if margin <= 0:
                dropped["of another category"] += 1
            elif margin < self.least_margin:
                dropped["of no clear category"] += 1
            elif counts[candidate.category] >= per_category:
                dropped["more than were asked for"] += 1
            else:
                counts[candidate.category] += 1
                kept.append(candidate)
        return kept, dropped
