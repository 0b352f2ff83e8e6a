"""Which candidates are kept: finished, new, and plainly of their category."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Indel
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from catgan.augmenting.examples import Candidate, Examples, Labels, Vectors, words_of
from catgan.metrics.intervals import Floats

UNFINISHED = "unfinished or too short"
_NEAR = 0.8
"""Two sentences are near copies if this share of their words is common to both, in order."""
_NEAR_NEGATED = 0.7
"""The same for a sentence and its negation, once the words that negate are taken out."""
_ODDS = 2.5
"""A candidate's label must be this many times as likely as any other."""
_NEGATION = re.compile(
    r"not?|nt|never|cannot|nothing|nobody|none|neither|nor|hardly|"
    r"(do|does|did|is|are|was|were|has|have|had|ca|wo|ai|could|would|should|must|need)nt"
)
_FUNCTION_WORD = re.compile(
    r"an?|the|do|does|did|is|s|am|are|was|were|has|have|had|can?|will|wo|could|would|should|"
    r"at|all|any|anymore|longer|ever|really|very|it|its|that|true|i|im"
)


class NoveltyFilter:
    """Finds the candidates that repeat or negate a real row, or repeat an earlier candidate."""

    def __init__(self, examples: Examples) -> None:
        given = list(map(words_of, examples.texts))
        self.categories = examples.categories
        self.shortest = min(3, int(np.median(list(map(len, given)))))
        self.given = list(map(_spelled, given))
        self.test_rows, self.admitted = list[str](), list[str]()
        self.gists = defaultdict[tuple[str, bool], list[str]](list)
        for words, label in zip(given, examples.labels, strict=True):
            self.gists[label, _is_negated(words)].append(_gist(words))

    def forbid(self, test_texts: Iterable[str]) -> None:
        self.test_rows += (_spelled(words_of(text)) for text in test_texts)

    def screen(self, candidate: Candidate) -> Candidate:
        """The candidate with its flaw, if it has one."""
        return candidate._replace(flaw=candidate.flaw or self._flaw(candidate))

    def _flaw(self, candidate: Candidate) -> str:
        words = words_of(candidate.text)
        spelled, opposites = _spelled(words), self.gists[candidate.label, not _is_negated(words)]
        if candidate.label not in self.categories:
            return "with a label that is none of your categories"
        if len(words) < self.shortest or "\ufffd" in candidate.text:
            return UNFINISHED
        if spelled not in self.given and _near(_gist(words), opposites, _NEAR_NEGATED):
            return "negations of your rows"
        if _near(spelled, self.given):
            return "copies or near copies of your rows"
        if _near(spelled, self.test_rows):
            return "copies or near copies of test rows"
        if _near(spelled, self.admitted):
            return "duplicates or near duplicates"
        self.admitted.append(spelled)
        return ""


def _is_negated(words: Iterable[str]) -> bool:
    return sum(bool(_NEGATION.fullmatch(word)) for word in words) % 2 == 1


def _gist(words: Iterable[str]) -> str:
    """The stems of a sentence's content words, which are the same in its negation."""
    return _spelled(
        re.sub(r"(ing|ed|es|s|e)$", "", word)
        for word in words
        if not (_NEGATION.fullmatch(word) or _FUNCTION_WORD.fullmatch(word))
    )


def _spelled(words: Iterable[str]) -> str:
    """Encode each word as one character. rapidfuzz compares strings far faster than lists."""
    return "".join(chr(zlib.crc32(word.encode(errors="replace")) % 0x110000) for word in words)


def _near(spelled: str, others: Sequence[str], share: float = _NEAR) -> bool:
    scorer = Indel.normalized_similarity
    return bool(spelled and process.extractOne(spelled, others, scorer=scorer, score_cutoff=share))


class LabelCheck:
    """Judges a label by how near the text is to each category's mean embedding.

    Nearness becomes a probability at the temperature that best fits the real rows, each judged
    without itself. Every category counts alike, so a rare one is at no disadvantage.
    """

    def __init__(self, vectors: Vectors, labels: Labels) -> None:
        names, indices, self.sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self.columns = {name: column for column, name in enumerate(names)}
        members = indices[:, None] == np.arange(len(names))
        self.sums = members.T.astype(float) @ vectors
        scores = self._scores(vectors)
        others, other_sizes = self.sums[indices] - vectors, self.sizes[indices] - 1
        scores[members] = (vectors * _direction(others, other_sizes)).sum(1)
        # As in Platt scaling, soft targets keep the temperature finite where no row is misjudged.
        targets = (members * len(labels) + 1 / len(names)) / self.sizes[indices, None]
        fit = minimize_scalar(
            lambda log_scale: -(targets * log_softmax(scores * np.exp(log_scale), 1)).sum(),
            bounds=(-3, 12),
        )
        self.scale = float(np.exp(fit.x))

    def _scores(self, vectors: Vectors) -> Floats:
        return vectors @ _direction(self.sums, self.sizes).T

    def odds(self, candidates: Sequence[Candidate], vectors: Vectors) -> tuple[Floats, Floats]:
        """The probability of each candidate's label (NaN if unknown), and of its best rival."""
        probabilities = softmax(self._scores(vectors) * self.scale, 1)
        columns = np.array([self.columns.get(row.label, -1) for row in candidates], int)
        labelled = columns[:, None] == np.arange(len(self.columns))
        confidence = np.where(columns < 0, np.nan, (probabilities * labelled).sum(1))
        return confidence, (probabilities * ~labelled).max(1)

    def select(
        self, candidates: Sequence[Candidate], vectors: Vectors, wanted: Mapping[str, int]
    ) -> list[Candidate]:
        """Keep the first `wanted` of each category that pass, and give every other a flaw."""
        judged, counts = [], Counter[str]()
        for row, confidence, rival in zip(candidates, *self.odds(candidates, vectors), strict=True):
            if row.flaw:
                judged.append(row)
            elif confidence < rival:
                judged.append(row._replace(flaw="of another category"))
            elif confidence < _ODDS * rival:
                judged.append(row._replace(flaw="of no clear category"))
            elif counts[row.label] >= wanted[row.label]:
                judged.append(row._replace(flaw="more than were asked for"))
            else:
                counts[row.label] += 1
                judged.append(row)
        return judged


def _direction(sums: Floats, sizes: NDArray[np.intp]) -> Floats:
    """The means of groups of unit vectors, each divided by an unbiased estimate of its length.

    The mean of a few rows is lengthened by their noise. The dot products of different rows are not.
    """
    squared_lengths = ((sums**2).sum(1) - sizes) / (sizes * (sizes - 1))
    return sums / (sizes * np.sqrt(np.maximum(squared_lengths, 1e-3)))[:, None]
