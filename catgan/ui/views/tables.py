"""Tables of generators: samples side by side, our figures, the paper's, and the experiments'."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from markupsafe import Markup

from catgan.evaluation.formats import Cell, Table, shown
from catgan.evaluation.papers.claims import published
from catgan.evaluation.report import describe, describe_reader, worth_showing
from catgan.evaluation.results import Evaluation
from catgan.evaluation.stored import for_real_text, tidy
from catgan.metrics.glossary import METRICS
from catgan.models.decoding.truncation import NONE
from catgan.storage.finding import corpus_of, method_of
from catgan.ui.views import markup
from catgan.ui.views.colours import model_look
from catgan.ui.views.labels import model_label
from catgan.ui.views.markup import parts

Evaluations = Mapping[str, Evaluation]
HTML = markup.macros("compare")
_SAMPLES = 6


def _heading(name: str, evaluation: Evaluation, temperature: float) -> Markup:
    label = evaluation.nearest(temperature).label.replace(" ", "\u00a0")
    return parts.titled(model_label(name), label)


def samples(evaluations: Evaluations, temperature: float, category: str | None) -> Markup:
    columns = []
    for name, evaluation in evaluations.items():
        examples = evaluation.nearest(temperature).examples
        categories = [category] if category else list(examples)
        rows = [
            parts.sentence(text)
            + (parts.badge(label.replace("_", " ")) if len(categories) > 1 else "")
            for label in categories
            for text in examples[label][: max(1, _SAMPLES // len(categories))]
        ]
        title = f"{model_label(name)}, {evaluation.nearest(temperature).label}"
        columns.append(parts.card(title, model_look(method_of(name)).colour, rows))
    note = parts.note(
        "The first samples of each evaluation. The models met the same noise, so a pair of "
        "sentences parts only where the models disagree."
    )
    return parts.cards(columns) + note


def figures(evaluations: Evaluations, temperature: float, category: str | None) -> Markup:
    name = next(iter(evaluations))
    real = for_real_text(evaluations).real

    def estimate(evaluation: Evaluation, key: str) -> Cell:
        return evaluation.nearest(temperature, having=key).of_category(category).estimate(key)

    def cell(evaluation: Evaluation, key: str) -> str:
        """A pretrained figure may be from another temperature than its column's, and says so."""
        result, figure = evaluation.nearest(temperature, having=key), estimate(evaluation, key)
        elsewhere = figure and result is not evaluation.nearest(temperature)
        return HTML.figure(shown(figure), result.label if elsewhere else "")

    rows = [
        [
            parts.metric(key),
            *(cell(evaluation, key) for evaluation in evaluations.values()),
            HTML.figure(shown(real.of_category(category).estimate(key))),
        ]
        for key in METRICS
        if worth_showing(key, [estimate(evaluation, key) for evaluation in evaluations.values()])
    ]
    download = parts.csv_link(tidy(evaluations, category), f"{corpus_of(name)}-figures.csv")
    conditions = dict.fromkeys(
        describe(replace(e.conditions, truncation=NONE)) for e in evaluations.values()
    )
    conditions |= dict.fromkeys(filter(None, map(describe_reader, evaluations.values())))
    header = [_heading(n, e, temperature) for n, e in evaluations.items()]
    return (
        parts.table(["Figure", *header, "Real text"], rows)
        + Markup().join(map(parts.note, conditions))
        + parts.actions([download])
    )


def experiment(table: Table, header: Sequence[str], label: Callable[[str], str]) -> Markup:
    """A table of `papers.report`, with earlier and published figures in small type under ours.

    `header` has a title for each column but the second, and `label` gives a row's title.
    """
    rows = []
    for name, group in groupby(table.rows, key=lambda row: str(row[0])):
        ours, *others = group
        cells = (
            HTML.cell(shown(ours[column]), [(row[1], row[column]) for row in others if row[column]])
            for column in range(2, len(ours))
        )
        rows.append([label(name), *cells])
    return parts.table(header, rows)


def reported(evaluations: Evaluations, temperature: float) -> Markup:
    corpus = corpus_of(next(iter(evaluations)))
    heading = parts.heading("As reported by the paper")
    paper = published()["corpora"].get(corpus)
    if not paper:
        return heading + parts.note(
            "The paper has no results on this corpus. It reports on movie reviews, Amazon "
            "reviews and news."
        )
    header = [parts.titled(system, "reported") for system in paper["systems"]]
    # The rivals stand beside the paper's figures among the papers' claims.
    evaluations = {n: e for n, e in evaluations.items() if method_of(n) in ("catgan", "mle")}
    header += ["Our " + _heading(n, e, temperature) for n, e in evaluations.items()]
    rows = [
        [
            parts.metric(key),
            *(f"{system[key]:.3f}" for system in paper["systems"].values()),
            *(
                HTML.figure(shown(e.nearest(temperature).estimate(key)))
                for e in evaluations.values()
            ),
        ]
        for key in next(iter(paper["systems"].values()))
    ]
    return (
        heading
        + parts.notice(paper["comparability"])
        + parts.table(["Figure", *header], rows)
        + parts.note(f"{published()['source']}, {paper['table']}. All categories together.")
    )
