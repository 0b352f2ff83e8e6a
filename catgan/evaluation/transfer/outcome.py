"""Whether a rewrite worked, and if not then why.

A rewrite has worked if it has the target style, as a whole and in each clause, and is still a
sensible sentence about the same thing. Only the pretrained rewriter's base reads well enough to
say so. The small models' classifiers pass more nonsense than sense, so they give no tick.
"""

from typing import Literal, NamedTuple

from catgan.data.text.user_text import ENGLISH, clauses
from catgan.metrics.transfer import words_kept
from catgan.models.transfer_model import TransferModel

CLEAR = 0.85
"""A logit nearer zero than this, a chance of 30 to 70%, is no clear opinion."""
_LEFT, _LEFT_UNCHANGED = 2.0, 0.5
"""A clause is left in the old style with this logit for it, or the lesser if it is unchanged."""
_LEAST_KEPT = 0.4
"""The share of the source's words below which a rewrite is about something else."""

Kind = Literal[
    "flipped",
    "sense unchecked",
    "unreadable",
    "nothing to flip",
    "unchanged",
    "not flipped",
    "clause left",
    "strayed",
    "unclear",
]


class Outcome(NamedTuple):
    kind: Kind
    margin: float = 0.0
    """The rewrite's logit of the target style."""
    clause: str = ""
    """The one that is left."""


class Assessor:
    """Judges rewrites of one text into the target style, with the classifier of `reader`."""

    def __init__(self, reader: TransferModel, source: str, target: int | None = None) -> None:
        """With no `target`, it is the style that the text does not have."""
        self.reader, self.source = reader, source
        (self.source_logit,) = reader.style_logits([source])
        self.target = int(self.source_logit <= 0) if target is None else target
        self._sign = 2 * self.target - 1
        self.nothing_to_flip = self._sign * self.source_logit >= CLEAR

    def outcome(self, writer: TransferModel, rewrite: str) -> Outcome:
        before, after = ENGLISH.tokenize(self.source), ENGLISH.tokenize(rewrite)
        if not self.reader.can_read(self.source):
            return Outcome("unreadable")
        if self.nothing_to_flip:
            return Outcome("nothing to flip")
        if after == before:
            return Outcome("unchanged")
        parts = clauses(rewrite)
        logits = self.reader.style_logits([rewrite, *parts] if len(parts) > 1 else [rewrite])
        margin, *clause_margins = (self._sign * logit for logit in logits)
        if margin <= -CLEAR:
            return Outcome("not flipped", margin)
        unchanged = {clause.casefold() for clause in clauses(self.source)}
        for clause, clause_margin in zip(parts, clause_margins, strict=False):
            if clause_margin < -(_LEFT_UNCHANGED if clause.casefold() in unchanged else _LEFT):
                return Outcome("clause left", margin, clause)
        if words_kept(before, after) < _LEAST_KEPT or self._strays(writer, rewrite):
            return Outcome("strayed", margin)
        if margin < CLEAR:
            return Outcome("unclear", margin)
        return Outcome("flipped" if self.reader.checks_sense else "sense unchecked", margin)

    def _strays(self, writer: TransferModel, rewrite: str) -> bool:
        """Whether the reader finds the rewrite unfaithful. It is never asked about its own."""
        if not self.reader.checks_sense or writer is self.reader:
            return False
        return not self.reader.is_faithful(self.source, rewrite, self.target)
