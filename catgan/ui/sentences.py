"""Samples as cards, one for each category, with every word tinted by its probability."""

import json
import math
from collections.abc import Sequence
from html import escape

from catgan.data.render import pieces, word
from catgan.data.vocabulary import END, RESERVED
from catgan.models.generator_model import Explained, GeneratorModel, Sample, Shares
from catgan.ui import markup
from catgan.ui.colours import category_colour

ALTERNATIVES = 5
_TINTS = ((0.3, "30% or more"), (0.03, "3–30%"), (0.003, "0.3–3%"), (0.0, "under 0.3%"))

LEGEND = (
    '<p class="legend">Chance of the word: '
    + " ".join(f'<span class="tint-{i}">{label}</span>' for i, (_, label) in enumerate(_TINTS))
    + " · Hover or tap a word for its alternatives.</p>"
)

Badge = tuple[str, str, str]
"""Its kind, label and explanation."""
_COPIED = ("copied", "training sentence", "This sentence is in the training text, word for word.")


def token_label(token: str) -> str:
    return "(the end)" if token == RESERVED[END] else word(token)


def drawn(
    model: GeneratorModel, count: int, temperature: float, seed: int, prefix: str = ""
) -> list[Explained]:
    return list(model.stream(None, count, temperature, seed, prefix, ALTERNATIVES, pooled=True))


def sample_cards(model: GeneratorModel, found: Sequence[Explained], given: int = 0) -> str:
    """`given` is the number of opening tokens that the visitor typed."""
    badges = _badges(model, [one.sample for one in found])
    return markup.cards(
        markup.card(
            markup.readable(name),
            category_colour(index),
            (
                f'<span class="sentence">{_words(model, one, given)}</span>{badge}'
                for one, badge in zip(found, badges, strict=True)
                if one.sample["category"] == name
            ),
        )
        for index, name in enumerate(model.categories)
    )


def bars(shares: Shares, colour: str) -> str:
    """Horizontal bars on a scale of 0 to 100%, with one more for all the other words."""
    rows = [(token_label(token), share, colour) for token, share in shares]
    rows.append(("all others", max(0.0, 1 - sum(share for _, share in shares)), "#8a8f98"))
    cells = "".join(
        f'<span class="name">{escape(label)}</span>'
        f'<span class="track"><i style="width:{share:.2%};background:{fill}"></i></span>'
        f'<span class="value">{escape(markup.percent(share))}</span>'
        for label, share, fill in rows
    )
    return f'<div class="bars">{cells}</div>'


def _words(model: GeneratorModel, one: Explained, given: int) -> str:
    tokens, html = one.sample["tokens"], []
    for index, (space, text) in enumerate(pieces(tokens, model.manifest.tokenizer)):
        chance = math.exp(one.sample["logprobs"][index])
        tint = next(level for level, (floor, _) in enumerate(_TINTS) if chance >= floor)
        shares = dict(one.alternatives[index]) | {tokens[index]: chance}
        choices = [
            [token_label(token), round(share, 4), markup.percent(share), token == tokens[index]]
            for token, share in shares.items()
        ]
        html.append(
            f'{space}<span class="word {"given" if index < given else f"tint-{tint}"}" '
            f'data-choices="{escape(json.dumps(choices))}">{escape(text)}</span>'
        )
    return "".join(html)


def _badges(model: GeneratorModel, samples: Sequence[Sample]) -> list[str]:
    badges: list[list[Badge]] = [[_COPIED] if sample["copied"] else [] for sample in samples]
    judge = model.checkpoint.judge
    if judge and len(judge.categories) > 1:
        chances = judge.probabilities([sample["tokens"] for sample in samples]).tolist()
        for own, sample, row in zip(badges, samples, chances, strict=True):
            if sample["category"] in judge.categories:
                verdict = judge.categories[row.index(max(row))]
                own.append(_verdict(verdict, max(row), sample["category"]))
    html = (
        "".join(f'<span class="badge {kind}">{markup.term(*rest)}</span>' for kind, *rest in own)
        for own in badges
    )
    return [f'<span class="badges">{own}</span>' for own in html]


def _verdict(verdict: str, chance: float, asked: str) -> Badge:
    kind, mark = ("agrees", "✓") if verdict == asked else ("disagrees", "✗")
    name = verdict.replace("_", " ")
    explanation = (
        f"The judge, a separate classifier trained on real text, reads this as {name} "
        f"({chance:.0%}). It had no part in writing it."
    )
    return kind, f"{mark} {name}", explanation
