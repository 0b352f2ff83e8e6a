"""The two papers' diagrams, filled with what a model computed for the visitor's choice."""

from collections.abc import Sequence

from markupsafe import Markup

from catgan.data.text.detokenize import render
from catgan.data.vocabulary import RESERVED, UNKNOWN
from catgan.models.traces.catgan import CatGANTrace
from catgan.models.traces.cross_alignment import CrossAlignmentTrace
from catgan.ui.views import markup, sentences
from catgan.ui.views.colours import category_colour

HTML = markup.macros("lessons")
_WORDS, _GENERATED = 5, 4
_POSITIVE, _NEGATIVE = "130 87 230", "217 138 0"


def strip(values: Sequence[float]) -> str:
    """Each number's size, relative to the largest, is its colour's opacity."""
    largest, width = max(map(abs, values)) or 1, 100 / len(values)
    stops = (
        f"rgb({_POSITIVE if value > 0 else _NEGATIVE}/{abs(value) / largest:.2f}) "
        f"0 {(index + 1) * width:.1f}%"
        for index, value in enumerate(values)
    )
    return HTML.strip(",".join(stops), len(values))


def catgan(trace: CatGANTrace, category: str, prefix: str, tau: float, seed: int) -> str:
    step, label = trace.step(category, prefix, tau, seed, _WORDS), sentences.token_label
    colour = category_colour(
        [name.casefold() for name in trace.categories].index(category.casefold())
    )
    race = [
        [
            label(one.token),
            f"{one.log_chance:.2f}",
            f"{one.noise:+.2f}",
            f"{round(one.log_chance, 2) + round(one.noise, 2):.2f}",
        ]
        for one in step.leading
    ]
    (scores,) = trace.scores([step.sentence])
    return str(
        HTML.catgan(
            category=category,
            step=step,
            embedding=strip(step.embedding),
            memories=zip(
                ["(start)", *map(label, step.opening)], map(strip, step.memories), strict=True
            ),
            odds=Markup(
                sentences.bars([(one.token, one.chance) for one in step.likeliest], colour)
            ),
            race=race,
            soft=Markup(sentences.bars([(one.token, one.soft) for one in step.leading], colour)),
            drawn=label(step.leading[0].token),
            tau=tau,
            sentence=render(step.sentence, trace.manifest.tokenizer),
            scores=zip(
                map(markup.readable, trace.categories), map(HTML.score, scores), strict=True
            ),
        )
    )


def discriminated(trace: CatGANTrace, text: str, seed: int) -> str:
    """The visitor's sentence above some generated ones, with each one's score in each category."""
    typed, names = trace.read(text), trace.categories
    rows = [("Yours", text, typed)] if typed else []
    for index, name in enumerate(names):
        for tokens in trace.samples(index, max(1, _GENERATED // len(names)), seed):
            rows.append((f"Generated as {name}", render(tokens, trace.manifest.tokenizer), tokens))
    scores = trace.scores([tokens for *_, tokens in rows])
    cells = [
        [HTML.whose(label, shown), *map(HTML.score, own)]
        for (label, shown, _), own in zip(rows, scores, strict=True)
    ]
    unknown = ", ".join(f"“{t}”" for t in dict.fromkeys(typed) if t not in trace.vocabulary)
    return markup.text_table(["Sentence", *(f"Real {name}" for name in names)], cells) + (
        markup.notice(f"The discriminator does not know {unknown}, so its score means little.")
        if unknown
        else ""
    )


def cross_alignment(trace: CrossAlignmentTrace, text: str, style: str) -> str:
    found, styles = trace.passage(text, style), trace.model.categories
    own = trace.model.style(style)
    order = {own: "Reconstruction", 1 - own: "Transfer"}
    words = [
        "(unknown)" if t == RESERVED[UNKNOWN] else sentences.token_label(t) for t in found.tokens
    ]
    decodings = [
        (f"{kind}, as {styles[index]}", render(found.decodings[index], trace.manifest.tokenizer))
        for index, kind in order.items()
    ]
    scores = [[kind, *map(HTML.score, found.scores[index])] for index, kind in order.items()]
    header = ["Decoding", *(f"Real {name}" for name in styles)]
    content = strip(found.content)
    return str(
        HTML.cross_alignment(
            styles[own], words, len(found.content), content, decodings, header, scores
        )
    )
