"""How the `rewrite` model works: the adapter proposes, and the untuned base says what has flipped.

Most sentences take the first proposal. For the rest, the proposals are ranked, and then the clause
that is most in the old style is rewritten or negated on its own. Words of the new style are added
only where that has not been enough.
"""

import math
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from catgan.data.text.negation import NEGATIVES
from catgan.data.text.tokens import NUMBER
from catgan.data.text.user_text import is_word
from catgan.models.pretrained.seq2seq import Seq2Seq
from catgan.models.rewriters.verdicts import ENGLISH, Verdict, Verdicts, written
from catgan.settings import Count, CountOrZero, Weight, settings

ARCHITECTURE = "pretrained-rewriter"
NEGATE = "Negate: {text}"
FLIP = "Make it {style}: {text}"
ADD = "Add {style}: {text}"
Words = tuple[str, ...]


@settings
class RewriteSearchSettings:
    """Margins are logits of the target style, and weights are in nats of the adapter's."""

    beams: Count = 4
    rounds: CountOrZero = 3
    """After the first."""
    sure: Weight = 3.0
    """A rewrite with this margin, and no clause left, is taken at once."""
    enough: Weight = 2.0
    """With this margin, and no clause left, no further round is tried."""
    left: Weight = 2.2
    """A clause counts as left if its margin is this far below zero."""
    style: Weight = 4.0
    leftover: Weight = 1.5
    change: Weight = 0.5
    """For each word that is added or removed."""


@dataclass(frozen=True)
class Draft:
    words: Words
    """Tokens, in the letter case that the base should read."""
    origins: tuple[int | None, ...]
    """Each one's position in the source; None for a new one."""
    cost: float = field(default=0.0, compare=False)

    @classmethod
    def of(cls, words: Iterable[str]) -> "Draft":
        words = tuple(words)
        return cls(words, tuple(range(len(words))))


def _is_kept(word: str) -> bool:
    """Names and numbers."""
    return word != word.lower() or word == NUMBER or any(map(str.isdigit, word))


def _stutters(tokens: Sequence[str]) -> int:
    """Words that come again at once, as in "dull and dull"."""
    return sum(is_word(word) and word in tokens[i + 1 : i + 3] for i, word in enumerate(tokens))


class Ask(NamedTuple):
    owner: int
    draft: Draft
    span: slice
    prompt: str


class RewriteSearch:
    """It serves one batch, as its `verdicts` do."""

    def __init__(
        self, network: Seq2Seq, words: Container[str], settings: RewriteSearchSettings, target: int
    ) -> None:
        """A new word must be among `words`, or be one token of the base's."""
        self.network, self.words, self.settings, self.target = network, words, settings, target
        self.verdicts = Verdicts(network.logits, target, settings.left)

    def done(self, verdict: Verdict) -> bool:
        return verdict.margin >= self.settings.sure and not verdict.left

    def _score(self, draft: Draft, verdict: Verdict) -> float:
        s = self.settings
        doubt = math.log1p(math.exp(min(s.sure - verdict.margin, 50)))
        return -draft.cost - s.style * doubt + s.leftover * sum(m for _, m in verdict.left)

    def rewrite(self, sources: Sequence[Draft]) -> list[Draft]:
        """Every source is changed, unless the adapter proposes nothing that may stand."""
        best, scores = list(sources), [-math.inf] * len(sources)
        verdicts = [Verdict(-math.inf, [])] * len(sources)
        asks = [Ask(i, draft, slice(None), FLIP) for i, draft in enumerate(sources)]
        asked = set[tuple[int, Draft, int | None, str]]()
        for number in range(1 + self.settings.rounds):
            if not asks:
                break
            asked |= {(ask.owner, ask.draft, ask.span.start, ask.prompt) for ask in asks}
            waiting = self._proposals(asks)
            for count in (1, None):  # Judging takes time, so the likeliest goes first, alone.
                turn = [(i, draft) for i, drafts in waiting.items() for draft in drafts[:count]]
                judged = self.verdicts.of([draft.words for _, draft in turn])
                for (i, draft), verdict in zip(turn, judged, strict=True):
                    if (score := self._score(draft, verdict)) > scores[i]:
                        best[i], scores[i], verdicts[i] = draft, score, verdict
                waiting = {
                    i: [draft for draft in drafts[1:] if -draft.cost > scores[i]]
                    for i, drafts in waiting.items()
                    if not self.done(verdicts[i])
                }
            asks = [
                ask
                for i in waiting
                for ask in self._next(i, sources[i], best[i], verdicts[i], number)
                if (i, ask.draft, ask.span.start, ask.prompt) not in asked
            ]
        return best

    def _next(
        self, owner: int, source: Draft, best: Draft, verdict: Verdict, number: int
    ) -> list[Ask]:
        """After round `number`, which has not flipped it."""
        whole = slice(None)
        if verdict.left:
            worst = [Ask(owner, best, verdict.left[0][0], prompt) for prompt in (FLIP, NEGATE)]
            return worst + [Ask(owner, best, whole, FLIP)] * (len(verdict.left) > 1)
        if verdict.margin > self.settings.enough:
            return []
        if number:
            return [Ask(owner, draft, whole, ADD) for draft in dict.fromkeys([source, best])]
        return [Ask(owner, source, whole, NEGATE), Ask(owner, best, whole, FLIP)]

    def _proposals(self, asks: Sequence[Ask]) -> dict[int, list[Draft]]:
        """For each owner, the cheapest first."""
        style = self.network.styles[self.target]
        prompts = [a.prompt.format(style=style, text=written(a.draft.words[a.span])) for a in asks]
        found: dict[int, list[Draft]] = {ask.owner: [] for ask in asks}
        for ask, answers in zip(
            asks, self.network.write(prompts, self.settings.beams), strict=True
        ):
            edits = (self._edited(ask.draft, ask.span, *answer) for answer in answers)
            found[ask.owner] += filter(None, edits)
        return {
            owner: list(dict.fromkeys(sorted(drafts, key=lambda draft: draft.cost)))
            for owner, drafts in found.items()
        }

    def _is_made_up(self, word: str) -> bool:
        return is_word(word) and word not in self.words and len(self.network.ids([word])[0]) > 2

    def _edited(self, draft: Draft, span: slice, text: str, logprob: float) -> Draft | None:
        """The draft with `text` in place of a span, or None if that is no rewrite we allow."""
        start, end, _ = span.indices(len(draft.words))
        new, old = ENGLISH.tokenize(text), ENGLISH.tokenize(written(draft.words[span]))
        if len(old) != end - start:
            old = [word.lower() for word in draft.words[span]]
        while new and not is_word(new[-1]):  # The marks at the end stay as they are.
            new.pop()
        while old and not is_word(old[-1]):
            old.pop()
        words, removed, added = list[str](), list[str](), list[str]()
        origins: list[int | None] = []
        for kind, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            own = slice(start + a, start + b)
            words += draft.words[own] if kind == "equal" else new[c:d]
            origins += draft.origins[own] if kind == "equal" else [None] * (d - c)
            if kind != "equal":
                removed, added = [*removed, *draft.words[own]], added + new[c:d]
        changed = [word for word in removed + added if is_word(word)]
        if not (new and changed) or any(map(_is_kept, changed)):
            return None
        if any(map(self._is_made_up, added)) or _stutters(new) > _stutters(old):
            return None
        rest = start + len(old)
        cost = self.settings.change * sum(word not in NEGATIVES for word in changed) - logprob
        return Draft(
            (*draft.words[:start], *words, *draft.words[rest:]),
            (*draft.origins[:start], *origins, *draft.origins[rest:]),
            draft.cost + cost,
        )
