"""Samples as cards, one for each category, with every word tinted by its probability."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup

from catgan.data.text.detokenize import pieces, word
from catgan.data.vocabulary import END, RESERVED
from catgan.models.decoding.truncation import NONE, Truncation
from catgan.models.text_generator import (
    Draft,
    Explained,
    Sample,
    Sampling,
    Shares,
    TextGenerator,
    Written,
)
from catgan.ui.views import markup
from catgan.ui.views.colours import category_colour

ALTERNATIVES = 5
_TINTS = ((0.3, "30% or more"), (0.03, "3–30%"), (0.003, "0.3–3%"), (0.0, "under 0.3%"))

HTML = markup.macros("sentences")
LEGEND = str(HTML.legend(_TINTS))

Badge = tuple[str, str, str]
"""Its kind, label and explanation."""
_COPIED = ("copied", "training sentence", "This sentence is in the training text, word for word.")
_CUT = ("copied", "cut short", "The model reached its length limit before it ended this sentence.")
_ENDINGS = frozenset(".!?。！？")


def token_label(token: str) -> str:
    return "(the end)" if token == RESERVED[END] else word(token)


@dataclass(frozen=True)
class Writing:
    """Cards that fill up as a slow model writes."""

    model: TextGenerator
    draft: Draft
    count: int
    given: int
    below: Callable[[Sequence[Explained]], str]

    def _found(self, written: Sequence[Written]) -> list[Explained]:
        names = (name for name in self.model.categories for _ in range(self.count))
        return list(self.model.explain(written, names))

    def so_far(self) -> str:
        if not (written := self.draft.so_far()):
            return ""
        cards = sample_cards(self.model, self._found(written), self.given, finished=False)
        return str(HTML.writing(Markup(cards + self.below([]))))

    def result(self) -> str:
        found = self._found(self.draft.result())
        return sample_cards(self.model, found, self.given) + self.below(found)


def begin(
    model: TextGenerator,
    count: int,
    how: Sampling,
    below: Callable[[Sequence[Explained]], str] = lambda _: "",
) -> str | Writing:
    """Cards of `count` sentences. `below` follows their legend, and is told them once they end."""
    how = replace(how, alternatives=ALTERNATIVES, pooled=True)
    given = len(model.opening(how.prefix))

    def under(found: Sequence[Explained]) -> str:
        return LEGEND + truncation_note(how.truncation) + below(found)

    if draft := model.begin(count, how):
        return Writing(model, draft, count, given, under)
    found = drawn(model, count, how.temperature, how.seed or 0, how.prefix, how.truncation)
    return sample_cards(model, found, given) + under(found)


def finish(begun: str | Writing) -> str:
    return begun.result() if isinstance(begun, Writing) else begun


def drawn(
    model: TextGenerator,
    count: int,
    temperature: float,
    seed: int,
    prefix: str = "",
    truncation: Truncation = NONE,
) -> list[Explained]:
    how = Sampling(temperature, seed, prefix, ALTERNATIVES, pooled=True, truncation=truncation)
    return list(model.generate(None, count, how))


def truncation_note(truncation: Truncation) -> str:
    """Nothing if every word keeps its chance."""
    meanings = {
        "top_p": "only the likeliest words that together have {:g}% of the chance are drawn",
        "min_p": "a word with under {:g}% of the likeliest one's chance is never drawn",
        "epsilon": "a word with under a {:g}% chance is never drawn",
    }
    said = "; ".join(meanings[rule].format(100 * value) for rule, value in truncation.rules.items())
    return markup.note(f"With {truncation}, {said}.") if said else ""


def sample_cards(
    model: TextGenerator, found: Sequence[Explained], given: int = 0, finished: bool = True
) -> str:
    """`given` is the number of opening tokens that the visitor typed."""
    badges = _badges(model, [one.sample for one in found]) if finished else [[]] * len(found)
    rows: dict[str, list[str]] = {name: [] for name in model.categories}
    for one, own in zip(found, badges, strict=True):
        rows[one.sample["category"]].append(HTML.sample(_words(model, one, given), own))
    cards = (
        markup.parts.card(markup.readable(name), category_colour(index), rows[name])
        for index, name in enumerate(rows)
    )
    return str(markup.parts.cards(cards))


def bars(shares: Shares, colour: str) -> str:
    """Horizontal bars on a scale of 0 to 100%, with one more for all the other words."""
    rows = [(token_label(token), share, colour) for token, share in shares]
    rows.append(("all others", max(0.0, 1 - sum(share for _, share in shares)), "#8a8f98"))
    return str(HTML.bars(rows))


def _words(model: TextGenerator, one: Explained, given: int) -> Iterator[tuple[str, ...]]:
    tokens = one.sample["tokens"]
    for index, (space, text) in enumerate(one.pieces or pieces(tokens, model.manifest.tokenizer)):
        chance = math.exp(one.sample["logprobs"][index])
        tint = next(level for level, (floor, _) in enumerate(_TINTS) if chance >= floor)
        own = text if one.pieces else tokens[index]
        shares = dict(one.alternatives[index]) | {own: chance} if one.alternatives else {}
        choices = [
            [token_label(token), round(share, 4), markup.percent(share), token == own]
            for token, share in shares.items()
        ]
        yield space, text, "given" if index < given else f"tint-{tint}", json.dumps(choices)


def _badges(model: TextGenerator, samples: Sequence[Sample]) -> list[list[Badge]]:
    badges: list[list[Badge]] = [[_COPIED] if sample["copied"] else [] for sample in samples]
    for own, sample in zip(badges, samples, strict=True):
        tokens = sample["tokens"]
        if len(tokens) >= model.manifest.max_length and tokens[-1][-1:] not in _ENDINGS:
            own.append(_CUT)
    judge = model.checkpoint.judge
    if judge and len(judge.categories) > 1:
        chances = judge.probabilities([sample["tokens"] for sample in samples]).tolist()
        for own, sample, row in zip(badges, samples, chances, strict=True):
            if sample["category"] in judge.categories:
                verdict = judge.categories[row.index(max(row))]
                own.append(_verdict(verdict, max(row), sample["category"]))
    return badges


def _verdict(verdict: str, chance: float, asked: str) -> Badge:
    kind, mark = ("agrees", "✓") if verdict == asked else ("disagrees", "✗")
    name = verdict.replace("_", " ")
    explanation = (
        f"The judge, a separate classifier trained on real text, reads this as {name} "
        f"({chance:.0%}). It had no part in writing it."
    )
    return kind, f"{mark} {name}", explanation
