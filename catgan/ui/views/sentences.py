"""Samples as cards, one for each category, with every word tinted by its probability."""

import json
import math
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from itertools import compress

from markupsafe import Markup

from catgan.data.text.detokenize import pieces, word
from catgan.data.text.tokens import NUMBER
from catgan.data.vocabulary import END, RESERVED
from catgan.models.decoding.truncation import Truncation
from catgan.models.text_generator import (
    Draft,
    ExplainedSample,
    Sample,
    SamplingOptions,
    Shares,
    TextGenerator,
)
from catgan.serving.service import WITHHELD, Service
from catgan.storage.judge import Judge
from catgan.ui.views import markup
from catgan.ui.views.colours import NEUTRAL, category_colour
from catgan.ui.views.markup import parts

_ALTERNATIVES = 5
_TINTS = ((0.3, "30% or more"), (0.03, "3–30%"), (0.003, "0.3–3%"), (0.0, "under 0.3%"))

HTML = markup.macros("sentences")
_LEGEND = HTML.legend(_TINTS)
_JUDGED = parts.note("✓ and ✗ are the opinion of a separate, simple classifier, which can err.")

Badge = tuple[str, str, str]
"""A badge's CSS class, label and explanation."""
Footer = Callable[[Sequence[Sample]], str]
"""Makes the HTML below the cards from the samples that are shown: none, until they end."""
_COPIED = ("copied", "training sentence", "This sentence is in the training text, word for word.")
_CUT = ("copied", "cut short", "The model reached its length limit before it ended this sentence.")
_FIRST_DRAFT = ("copied", "first draft", "The discriminator has yet to choose among the drafts.")
_ENDINGS = frozenset(".!?。！？")


def token_label(token: str) -> str:
    return {RESERVED[END]: "(the end)", NUMBER: "(a number)"}.get(token) or word(token)


class Cards:
    """The cards of `count` sentences a category, which fill up as the model writes them."""

    def __init__(
        self,
        service: Service,
        model: TextGenerator,
        count: int,
        options: SamplingOptions,
        footer: Footer = lambda _: "",
    ) -> None:
        self._service, self._model, self._footer = service, model, footer
        self._typed_tokens = len(model.opening(options.prefix))
        self.job = service.sample(model, None, count, replace(options, alternatives=_ALTERNATIVES))

    def now_or_live(self) -> "str | Cards":
        """The finished HTML, unless the model is slow enough to be worth watching."""
        return self if self._model.slow and not self.job.done() else self.result()

    def so_far(self) -> str:
        sentences = self.job.so_far()
        return HTML.writing(self._html(sentences, finished=False)) if sentences else ""

    def result(self) -> str:
        return self._html(self.job.samples(), finished=True)

    def _html(self, sentences: Sequence[ExplainedSample], finished: bool) -> Markup:
        model, samples = self._model, [sentence.sample for sentence in sentences]
        withheld = self._service.withheld([sample["text"] for sample in samples])
        alternatives = {
            token for sentence in sentences for place in sentence.alternatives for token, _ in place
        }
        withheld_words = self._service.withheld_words(list(alternatives))
        if finished:
            badges = _badges(model, samples)
        else:
            chooses = model.drafts_for(self.job.options) > 1
            badges = [[_FIRST_DRAFT] if chooses and not s.drafts else [] for s in sentences]
        drafts = [draft.text for sentence in sentences for draft in sentence.drafts if finished]
        withheld_drafts = set(compress(drafts, self._service.withheld(drafts)))
        rows: dict[str, list[str]] = {name: [] for name in model.categories}
        shown = []
        for sentence, its_badges, is_withheld in zip(sentences, badges, withheld, strict=True):
            if is_withheld:
                row = HTML.withheld(WITHHELD)
            else:
                words = _words(model, sentence, self._typed_tokens, withheld_words)
                row = HTML.sample(words, its_badges)
                if finished and sentence.drafts:
                    row += _turned_down(sentence, withheld_drafts, len(model.categories) > 1)
                shown.append(sentence.sample)
            rows[sentence.sample["category"]].append(row)
        cards = (
            parts.card(markup.readable(name), category_colour(index), rows[name])
            for index, name in enumerate(rows)
        )
        notes = _LEGEND + (_JUDGED if _judge_of(model) else "")
        notes += _truncation_note(self.job.options.truncation)
        return parts.cards(cards) + notes + self._footer(shown if finished else [])


def _truncation_note(truncation: Truncation) -> str:
    """A note that explains the truncation, or nothing if every word keeps its chance."""
    meanings = {
        "top_p": "only the likeliest words that together have {:g}% of the chance are drawn",
        "min_p": "a word with under {:g}% of the likeliest one's chance is never drawn",
        "epsilon": "a word with under a {:g}% chance is never drawn",
    }
    said = "; ".join(meanings[rule].format(100 * value) for rule, value in truncation.rules.items())
    return parts.note(f"With {truncation}, {said}.") if said else ""


def bars(shares: Shares, colour: str) -> Markup:
    """Horizontal bars on a scale of 0 to 100%, with one more for all the other words."""
    rows = [(token_label(token), share, colour) for token, share in shares]
    rows.append(("all others", max(0.0, 1 - sum(share for _, share in shares)), NEUTRAL))
    return HTML.bars(rows)


def _words(
    model: TextGenerator,
    sentence: ExplainedSample,
    typed_tokens: int,
    withheld_words: Container[str],
) -> Iterator[tuple[str, ...]]:
    """For each word: the space before it, its text, its CSS class, and its alternatives in JSON."""
    tokens = sentence.sample["tokens"]
    spelled = sentence.pieces or pieces(tokens, model.manifest.tokenizer)
    for index, (space, text) in enumerate(spelled):
        chance = math.exp(sentence.sample["logprobs"][index])
        tint = next(level for level, (floor, _) in enumerate(_TINTS) if chance >= floor)
        chosen = text if sentence.pieces else tokens[index]
        shares = {}
        if sentence.alternatives:
            shares = dict(sentence.alternatives[index]) | {chosen: chance}
        choices = [
            [token_label(token), round(share, 4), markup.percent(share), token == chosen]
            for token, share in shares.items()
            if token == chosen or token not in withheld_words
        ]
        yield space, text, "given" if index < typed_tokens else f"tint-{tint}", json.dumps(choices)


def _turned_down(sentence: ExplainedSample, withheld: Container[str], has_category: bool) -> Markup:
    """The sentence's other drafts, folded, each with the discriminator's verdict."""
    kept = next(draft for draft in sentence.drafts if draft.chosen)
    category = sentence.sample["category"].replace("_", " ") if has_category else ""
    rows = [
        HTML.withheld(WITHHELD)
        if draft.text in withheld
        else HTML.draft(draft, _why_turned_down(draft, kept, category), category)
        for draft in sentence.drafts
        if not draft.chosen
    ]
    return HTML.turned_down(rows, kept, category)


def _why_turned_down(draft: Draft, kept: Draft, category: str) -> str:
    """Where a draft fell furthest short of the kept one. A model's only `category` is empty."""
    if draft.text == kept.text:
        return "The same sentence"
    if draft.copied and not kept.copied:
        return "A copy of a training sentence"
    lost, won = draft.verdict, kept.verdict
    if category and lost.category * won.real < lost.real * won.category:
        return f"Less clearly {category}"
    return "Less like real text"


def _judge_of(model: TextGenerator) -> Judge | None:
    """The model's judge, if it has categories to tell apart."""
    judge = model.checkpoint.judge
    return judge if judge and len(judge.categories) > 1 else None


def _badges(model: TextGenerator, samples: Sequence[Sample]) -> list[list[Badge]]:
    badges: list[list[Badge]] = [[_COPIED] if sample["copied"] else [] for sample in samples]
    for its_badges, sample in zip(badges, samples, strict=True):
        tokens = sample["tokens"]
        if len(tokens) >= model.manifest.max_length and tokens[-1][-1:] not in _ENDINGS:
            its_badges.append(_CUT)
    if judge := _judge_of(model):
        chances = judge.probabilities([sample["tokens"] for sample in samples]).tolist()
        for its_badges, sample, row in zip(badges, samples, chances, strict=True):
            if sample["category"] in judge.categories:
                verdict = judge.categories[row.index(max(row))]
                its_badges.append(_verdict(verdict, max(row), sample["category"]))
    return badges


def _verdict(verdict: str, chance: float, asked: str) -> Badge:
    kind, mark = ("agrees", "✓") if verdict == asked else ("disagrees", "✗")
    name = verdict.replace("_", " ")
    explanation = (
        f"The judge, a separate classifier trained on real text, reads this as {name} "
        f"({chance:.0%}). It had no part in writing it."
    )
    return kind, f"{mark} {name}", explanation
