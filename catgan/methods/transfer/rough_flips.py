"""Rough flips of real sentences, made by rule, for `rewrite` to undo.

The flip is the input and the real sentence is the answer, as in back-translation. So the rules may
be clumsy: the model learns to read what they write, and never to write it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise
from random import Random
from typing import NamedTuple

from catgan.data.corpus import Sentence, Split, sentences
from catgan.data.text.english import FORMS_OF_BE, form_before
from catgan.data.text.negation import DETERMINERS, NEGATIVES, Negation
from catgan.data.text.user_text import clauses, is_word
from catgan.methods.transfer.opposites import Counts, Opposites

_NEGATED = 0.25
"""The least share of each style's examples that has a negation."""
_BY_RARITY = 0.27
_ONLY_NEGATING, _NEGATE_INSTEAD, _LEAVE_ONE = 0.14, 0.12, 0.12
_JOINED, _ONE_CLAUSE, _NO_STOP, _SET_PHRASES = 0.1, 0.06, 0.1, 0.35
"""Shares of the examples."""
_TRIES, _SHORTEST_NEUTRAL = 200, 5
_BEFORE_ADJECTIVE = DETERMINERS | {"with", "for"}
_LINKING = frozenset({*FORMS_OF_BE, "very", "so", "really", "and"})


class Pair(NamedTuple):
    flip: Sentence
    real: Sentence
    style: int | None
    """That of `real`, or None if they differ by a negation and the task is only that."""
    neutral: bool = False
    """Whether `flip` only lacks the words that carry the style."""


def _negated(tokens: Sequence[str]) -> bool:
    return not NEGATIVES.isdisjoint(tokens)


class RoughFlips:
    def __init__(self, text: Split, counts: Counts, opposites: Opposites) -> None:
        pairs = Counter(chain.from_iterable(map(pairwise, sentences(text))))
        self.negation = Negation(counts.all, lambda first, second: pairs[first, second])
        self.counts, self.opposites = counts, opposites

    def weights(self, rows: Sequence[Sentence], style: int) -> list[float]:
        """Running totals. Rare markers, several at once, and negations have most to teach."""
        styles, weights = self.opposites.styles, []
        for row in rows:
            markers = [self.counts.all[word] for word in row if styles.get(word) == style]
            weight = sum(count**-_BY_RARITY for count in markers) + 0.2 * _negated(row)
            weights.append(weight if not self._mixed(row, style) else 0)
        negated = list(map(_negated, rows))
        own = sum(weight for weight, flag in zip(weights, negated, strict=True) if flag)
        boost = max(1, _NEGATED / (1 - _NEGATED) * (sum(weights) - own) / own) if own else 1
        return list(accumulate(w * boost**flag for w, flag in zip(weights, negated, strict=True)))

    def _mixed(self, row: Sentence, style: int) -> bool:
        """Such an answer would teach the model to leave a clause in the old style."""
        return any(
            self.opposites.styles.get(word) == 1 - style and not _negated(row[span.start : place])
            for span in clauses(row)
            for place, word in enumerate(row[span], span.start)
        )

    def draw(
        self, rows: Sequence[Sentence], totals: Sequence[float], style: int, rng: Random
    ) -> Pair | None:
        for _ in range(_TRIES if totals and totals[-1] else 0):
            real, other = rng.choices(rows, cum_weights=totals, k=2)
            if rng.random() < _JOINED and len(real) + len(other) <= 20:
                joiner = rng.choice([["and"], [",", "and"], [","]])
                real = [*_without_stop(real), *joiner, *other]
            elif rng.random() < _ONE_CLAUSE:
                real = real[rng.choice(clauses(real))]
            elif rng.random() < _NO_STOP:
                real = _without_stop(real)
            only_negating = rng.random() < _ONLY_NEGATING + 0.1 * _negated(real)
            flip = self._toggled(real, rng) if only_negating else self.flipped(real, style, rng)
            if flip != real and any(map(is_word, flip)):
                return Pair(flip, real, None if only_negating else style)
        return None

    def draw_neutral(
        self, rows: Sequence[Sentence], totals: Sequence[float], style: int, rng: Random
    ) -> Pair | None:
        without = rng.choice([self._without_clause, self._without_words])
        for _ in range(_TRIES if totals and totals[-1] else 0):
            (real,) = rng.choices(rows, cum_weights=totals)
            rest = without(real)
            plain = not (_negated(real) or any(word in self.opposites.styles for word in rest))
            if plain and rest != real and sum(map(is_word, rest)) >= _SHORTEST_NEUTRAL:
                return Pair(rest, real, style, neutral=True)
        return None

    def draw_negating(
        self, rows: Sequence[Sentence], totals: Sequence[float], style: int, rng: Random
    ) -> Pair | None:
        """Here the real sentence is the input. Few real ones negate "a waste of time", but that is
        its only flip, so a set phrase is flipped by rule. Any other is only negated, when asked.
        """
        set_phrase = rng.random() < _SET_PHRASES
        for _ in range(_TRIES if totals and totals[-1] else 0):
            (real,) = rng.choices(
                rows, cum_weights=totals if set_phrase or rng.random() < 0.5 else None
            )
            if _negated(real) or (set_phrase and not self._is_set_phrase(real, style, rng)):
                continue
            if negated := self.negation.surely_added(real, rng):
                return Pair(real, negated, 1 - style if set_phrase else None)
        return None

    def _is_set_phrase(self, real: Sentence, style: int, rng: Random) -> bool:
        """Its one marker often has this neighbour, which its opposites hardly ever have."""
        places = [i for i, word in enumerate(real) if self.opposites.styles.get(word) == style]
        if len(places) != 1 or len(clauses(real)) > 1:
            return False
        before, marker, after = ["", *real, ""][places[0] : places[0] + 3]
        pairs, often = self.negation.pairs, max(3, 0.08 * self.counts.all[marker])
        others = [self.opposites.of(marker, rng) for _ in range(3)]
        sides = (
            (before, pairs(before, marker), sum(pairs(before, other) for other in others)),
            (after, pairs(marker, after), sum(pairs(other, after) for other in others)),
        )
        return before not in _LINKING and any(
            word.isalpha() and word not in ("a", "an") and own >= often and 20 * theirs < own
            for word, own, theirs in sides
        )

    def _without_clause(self, real: Sentence) -> Sentence:
        spans = clauses(real)
        return real if len(spans) < 2 else real[: spans[-2].stop] + real[spans[-1].stop :]

    def _without_words(self, real: Sentence) -> Sentence:
        """Markers that only qualify: adverbs, and adjectives before their nouns."""
        ends, kept = {span.stop - 1 for span in clauses(real)}, list[str]()
        for place, word in enumerate(real):
            before = real[place - 1] if place else ""
            qualifies = word.endswith("ly") or (before in _BEFORE_ADJECTIVE and place not in ends)
            if not (word in self.opposites.styles and qualifies and before not in _LINKING):
                kept.append(word)
        return _with_articles(kept)

    def _toggled(self, real: Sentence, rng: Random) -> Sentence:
        spans = [span for span in clauses(real) if _negated(real[span])]
        if spans:
            span = spans[0]
            return [
                *real[: span.start],
                *self.negation.removed(real[span], rng),
                *real[span.stop :],
            ]
        return real if rng.random() < 0.6 else self.negation.added(real, rng) or real

    def flipped(self, real: Sentence, style: int, rng: Random) -> Sentence:
        spans = clauses(real)
        flips = [self._clause(real[span], style, rng) for span in spans]
        changed = [i for i, span in enumerate(spans) if flips[i] != real[span]]
        spared = rng.choice(changed) if len(changed) > 1 and rng.random() < _LEAVE_ONE else None
        flip = list(real)
        for index, span in reversed(list(enumerate(spans))):
            flip[span] = real[span] if index == spared else flips[index]
        if spared is not None and len(spans) == 2 and rng.random() < 0.6:
            flip = ["but" if word == "and" else word for word in flip]
        return flip

    def _clause(self, clause: Sentence, style: int, rng: Random) -> Sentence:
        markers = [word for word in clause if self.opposites.styles.get(word) == style]
        if _negated(clause):
            clause = self.negation.removed(clause, rng)
        elif self._negates(clause, markers, rng) and (negated := self.negation.added(clause, rng)):
            return negated
        return _with_articles(list(self._swapped(clause, style, rng)))

    def _negates(self, clause: Sentence, markers: list[str], rng: Random) -> bool:
        """A stressed clause with no marker, such as "will definitely return", has no other flip."""
        stressed = not {"definitely", "highly", "always"}.isdisjoint(clause)
        return len(markers) < 2 and rng.random() < 0.5 * stressed + _NEGATE_INSTEAD * len(markers)

    def _swapped(self, clause: Sentence, style: int, rng: Random) -> Iterator[str]:
        styles, own_too = self.opposites.styles, (self.counts.leaning("too") > 0) == style
        for word, after in pairwise([*clause, ""]):
            if styles.get(word) == style:
                yield self.opposites.of(word, rng)
            elif styles.get(after) == style and word == "too":
                yield "very"
            elif styles.get(after) == style and word == "very" and not own_too:
                yield "too" if rng.random() < 0.1 else word
            else:
                yield word


def _without_stop(tokens: Sentence) -> Sentence:
    return tokens[: max(i for i, token in enumerate(tokens) if is_word(token)) + 1]


def _with_articles(tokens: Sentence) -> Sentence:
    """With "a" or "an" as the next word wants."""
    pairs = pairwise([*tokens, "."])
    return [form_before(word, after) if word in ("a", "an") else word for word, after in pairs]
