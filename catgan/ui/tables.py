"""The Compare tab's tables: our figures, samples side by side, and the paper's figures."""

from collections.abc import Mapping
from html import escape

from catgan.evaluation.claims import published
from catgan.evaluation.comparison import tidy
from catgan.evaluation.report import describe, with_margin
from catgan.evaluation.results import Evaluation
from catgan.metrics.glossary import METRICS
from catgan.models.catalogue import corpus_of, method_of
from catgan.ui import markup
from catgan.ui.colours import model_look
from catgan.ui.controls import model_label

Evaluations = Mapping[str, Evaluation]
_SAMPLES = 6


def _title(name: str, evaluation: Evaluation, temperature: float) -> str:
    return f"{model_label(name)}, T = {evaluation.nearest(temperature).temperature:g}"


def samples(evaluations: Evaluations, temperature: float, category: str | None) -> str:
    columns = []
    for name, evaluation in evaluations.items():
        examples = evaluation.nearest(temperature).examples
        shown = [category] if category else list(examples)
        rows = [
            f'<span class="sentence">{escape(text)}</span>'
            + (f'<span class="badge">{escape(label.replace("_", " "))}</span>' * (len(shown) > 1))
            for label in shown
            for text in examples[label][: max(1, _SAMPLES // len(shown))]
        ]
        colour = model_look(method_of(name)).colour
        columns.append(markup.card(_title(name, evaluation, temperature), colour, rows))
    return markup.cards(columns) + markup.note(
        "The first samples of each evaluation. The models met the same noise, so a pair of "
        "sentences parts only where the models disagree."
    )


def figures(evaluations: Evaluations, temperature: float, category: str | None) -> str:
    name, first = next(iter(evaluations.items()))
    columns = {_title(n, e, temperature): e.nearest(temperature) for n, e in evaluations.items()}
    columns["Real text"] = first.real
    estimates = {
        key: [result.of_category(category).estimate(key) for result in columns.values()]
        for key in METRICS
    }
    rows = [
        [markup.metric(key), *map(with_margin, row)] for key, row in estimates.items() if any(row)
    ]
    download = markup.csv_link(tidy(evaluations, category), f"{corpus_of(name)}-figures.csv")
    conditions = dict.fromkeys(describe(found.conditions) for found in evaluations.values())
    return (
        markup.table(["Figure", *map(escape, columns)], rows)
        + "".join(map(markup.note, conditions))
        + f'<p class="actions">{download}</p>'
    )


def reported(evaluations: Evaluations, temperature: float) -> str:
    corpus = corpus_of(next(iter(evaluations)))
    heading = markup.heading("As reported by the paper")
    paper = published()["corpora"].get(corpus)
    if not paper:
        return heading + markup.note(
            "The paper has no results on this corpus. It reports on movie reviews, Amazon "
            "reviews and news."
        )
    header = [f"{escape(system)} <em>reported</em>" for system in paper["systems"]]
    header += [f"Our {escape(_title(n, e, temperature))}" for n, e in evaluations.items()]
    rows = [
        [
            markup.metric(key),
            *(f"{system[key]:.3f}" for system in paper["systems"].values()),
            *(with_margin(e.nearest(temperature).estimate(key)) for e in evaluations.values()),
        ]
        for key in next(iter(paper["systems"].values()))
    ]
    return (
        heading
        + markup.notice(paper["comparability"])
        + markup.table(["Figure", *header], rows)
        + markup.note(f"{published()['source']}, {paper['table']}. All categories together.")
    )
