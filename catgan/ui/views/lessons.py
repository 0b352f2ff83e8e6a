"""The two papers' diagrams, filled with what a model computed for the visitor's choice."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup

from catgan.data.text.detokenize import render
from catgan.data.vocabulary import RESERVED, UNKNOWN
from catgan.errors import CatGANError
from catgan.models.traces.catgan import CatGANTrace
from catgan.models.traces.cross_alignment import CrossAlignmentTrace
from catgan.serving.service import WITHHELD, Service
from catgan.ui.views import markup, sentences
from catgan.ui.views.colours import category_colour
from catgan.ui.views.markup import parts

HTML = markup.macros("lessons")
_WORDS, _GENERATED = 5, 4
_SEEMS_OTHER_STYLE = 0.3
"""The judge's probability of the chosen style, below which the visitor is warned."""
_POSITIVE, _NEGATIVE = "130 87 230", "217 138 0"


def strip(values: Sequence[float]) -> Markup:
    """Each number's size, relative to the largest, is its colour's opacity."""
    largest, width = max(map(abs, values)) or 1, 100 / len(values)
    stops = (
        f"rgb({_POSITIVE if value > 0 else _NEGATIVE}/{abs(value) / largest:.2f}) "
        f"0 {(index + 1) * width:.1f}%"
        for index, value in enumerate(values)
    )
    return HTML.strip(",".join(stops), len(values))


def _screen(service: Service, typed: str, written: Iterable[str]) -> None:
    """Refuse a whole diagram if the visitor's text or one of the model's sentences is withheld."""
    service.check(typed)
    if any(service.withheld(list(written))):
        raise CatGANError(f"{WITHHELD} Try other words, or new noise.")


def catgan(
    service: Service, trace: CatGANTrace, category: str, prefix: str, tau: float, seed: int
) -> Markup:
    step, label = trace.step(category, prefix, tau, seed, _WORDS), sentences.token_label
    sentence = render(step.sentence, trace.manifest.tokenizer)
    _screen(service, prefix, [sentence])
    colour = category_colour(*trace.model.category_indices(category))
    race = [
        [
            label(word.token),
            f"{word.log_chance:.2f}",
            f"{word.noise:+.2f}",
            f"{round(word.log_chance, 2) + round(word.noise, 2):.2f}",
        ]
        for word in step.leading
    ]
    words = ["(start)", *map(label, step.opening)]
    odds = sentences.bars([(word.token, word.chance) for word in step.likeliest], colour)
    soft = sentences.bars([(word.token, word.soft) for word in step.leading], colour)
    (scores,) = trace.scores([step.sentence])
    return HTML.catgan(
        category=category,
        step=step,
        embedding=strip(step.embedding),
        memories=zip(words, map(strip, step.memories), strict=True),
        odds=odds,
        race=race,
        soft=soft,
        drawn=label(step.leading[0].token),
        tau=tau,
        sentence=sentence,
        scores=zip(map(markup.readable, trace.categories), map(HTML.score, scores), strict=True),
    )


def discriminated(service: Service, trace: CatGANTrace, text: str, seed: int) -> Markup:
    """The visitor's sentence above some generated ones, with each one's score in each category."""
    typed, names = trace.read(text), trace.categories
    rows = [("Yours", text, typed)] if typed else []
    for index, name in enumerate(names):
        for tokens in trace.samples(index, max(1, _GENERATED // len(names)), seed):
            rows.append((f"Generated as {name}", render(tokens, trace.manifest.tokenizer), tokens))
    _screen(service, text, (sentence for _, sentence, _ in rows))
    scores = trace.scores([tokens for *_, tokens in rows])
    cells = [
        [HTML.whose(label, sentence), *map(HTML.score, by_category)]
        for (label, sentence, _), by_category in zip(rows, scores, strict=True)
    ]
    html = parts.table(["Sentence", *(f"Real {name}" for name in names)], cells)
    if unknown := ", ".join(f"“{t}”" for t in dict.fromkeys(typed) if t not in trace.vocabulary):
        warning = f"The discriminator does not know {unknown}, so its score means little."
        html += parts.notice(warning)
    return html


def cross_alignment(service: Service, trace: CrossAlignmentTrace, text: str, style: str) -> Markup:
    passage, styles = trace.passage(text, style), trace.model.categories
    decoded = [render(tokens, trace.manifest.tokenizer) for tokens in passage.decodings]
    _screen(service, text, decoded)
    source = trace.model.style(style)
    kinds = {source: "Reconstruction", 1 - source: "Transfer"}
    words = [
        "(unknown)" if t == RESERVED[UNKNOWN] else sentences.token_label(t) for t in passage.tokens
    ]
    decodings = [(f"{kind}, as {styles[index]}", decoded[index]) for index, kind in kinds.items()]
    scores = [[kind, *map(HTML.score, passage.scores[index])] for index, kind in kinds.items()]
    header = ["Decoding", *(f"Real {name}" for name in styles)]
    size, content = len(passage.content), strip(passage.content)
    diagram = HTML.cross_alignment(styles[source], words, size, content, decodings, header, scores)
    if trace.model.chances(passage.tokens)[source] >= _SEEMS_OTHER_STYLE:
        return diagram
    warning = (
        f"This sentence seems to be {styles[1 - source]}, so there may be nothing to change. "
        f"Choose {markup.readable(styles[1 - source])} as its style to turn it round."
    )
    return parts.notice(warning) + diagram
