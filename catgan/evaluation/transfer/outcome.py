"""Whether one rewrite worked, by one classifier, and if not then why."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from catgan.data.text.negation import NEGATIVES
from catgan.data.text.user_text import clauses
from catgan.models.rewriters.verdicts import ENGLISH, Verdicts, written
from catgan.models.transfer_model import TransferModel

CLEAR = 0.85
"""A logit nearer zero than this, a chance of 30 to 70%, is no clear opinion."""


class Outcome(NamedTuple):
    kind: Literal["flipped", "unchanged", "unknown word", "clause left", "not flipped", "unclear"]
    margin: float
    """The rewrite's logit of the target style."""
    culprit: str = ""
    """The word or clause at fault."""


def outcomes(
    reader: TransferModel, source: str, target: int, rewrites: Sequence[tuple[TransferModel, str]]
) -> list[Outcome]:
    """Of what each model wrote, by `reader`'s classifier."""
    before, rows = ENGLISH.tokenize(source), [ENGLISH.tokenize(text) for _, text in rewrites]
    names = {word.lower() for word in source.split()[1:] if word[0].isupper()}
    verdicts, found = Verdicts(reader.style_logits, target).of(rows), []
    for (model, _), after, (margin, left) in zip(rewrites, rows, verdicts, strict=True):
        stayed = [before[span] for span in clauses(before) if _stayed(before[span], before, after)]
        wrong = [after[span] for span, _ in left] or (stayed if margin <= 0 else [])
        unknown = _unknown(model, [clause for clause in wrong if clause in stayed], names)
        if after == before:
            found.append(Outcome("unchanged", margin))
        elif unknown:
            found.append(Outcome("unknown word", margin, unknown))
        elif left and (margin > 0 or len(left) < len(clauses(after))):
            found.append(Outcome("clause left", margin, written(wrong[0])))
        elif margin <= 0:
            found.append(Outcome("not flipped", margin))
        else:
            unread = _unknown(reader, stayed, names)
            found.append(
                Outcome("unclear" if unread or margin < CLEAR else "flipped", margin, unread)
            )
    return found


def _stayed(clause: list[str], before: list[str], after: list[str]) -> bool:
    """Whether all its words are still there, with no new negation to turn them round."""
    rest, negations = iter(after), [sum(w in NEGATIVES for w in row) for row in (before, after)]
    return all(word in rest for word in clause) and negations[1] <= negations[0]


def _unknown(model: TransferModel, found: list[list[str]], names: set[str]) -> str:
    words = (word.lower() for clause in found for word in model.unknown_words(written(clause)))
    return next((w for w in words if not any(name.startswith(w) for name in names)), "")
