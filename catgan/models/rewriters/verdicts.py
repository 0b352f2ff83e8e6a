"""Whether a text has a target style, as a whole and in each of its clauses."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from catgan.data.text.tokens import Tokenizer
from catgan.data.text.user_text import clauses
from catgan.models.pretrained.subwords import as_written

ENGLISH = Tokenizer()
"""Splits ordinary text, whatever a corpus's conventions."""
LEFT = 3.0
"""A clause counts as left in the old style if its logit for that style is above this."""

Classifier = Callable[[Sequence[str]], list[float]]
"""From texts to their logits of the second style."""


class Verdict(NamedTuple):
    margin: float
    """The logit of the target style."""
    left: list[tuple[slice, float]]
    """The clauses that still have the old style, with their margins, the worst first."""


def written(words: Sequence[str]) -> str:
    return as_written(list(words), ENGLISH)


class Verdicts:
    """It remembers every text that it has judged, so it is made anew for each request."""

    def __init__(self, classifier: Classifier, target: int, left: float = LEFT) -> None:
        self.classifier, self.target, self.left = classifier, target, left
        self._margins: dict[str, float] = {}

    def margins(self, rows: Iterable[Sequence[str]]) -> list[float]:
        texts, sign = list(map(written, rows)), 2 * self.target - 1
        if new := [text for text in dict.fromkeys(texts) if text not in self._margins]:
            self._margins |= {t: sign * x for t, x in zip(new, self.classifier(new), strict=True)}
        return [self._margins[text] for text in texts]

    def of(self, rows: Sequence[Sequence[str]]) -> list[Verdict]:
        cuts = [spans if len(spans := clauses(row)) > 1 else [] for row in rows]
        pieces = [row[span] for row, spans in zip(rows, cuts, strict=True) for span in spans]
        margins = self.margins([*rows, *pieces])
        of_clauses, found = iter(margins[len(rows) :]), []
        for margin, spans in zip(margins, cuts, strict=False):
            own = sorted(zip(spans, of_clauses, strict=False), key=lambda pair: pair[1])
            found.append(Verdict(margin, [pair for pair in own if pair[1] < -self.left]))
        return found
