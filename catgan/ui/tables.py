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
_SAMPLES, _OPEN = 6, 2
_RIVALS = ("sentigan", "csgan", "seqgan", "rankgan", "leakgan", "relgan")


def _title(name: str, evaluation: Evaluation, temperature: float) -> str:
    return f"{model_label(name)}, T = {evaluation.nearest(temperature).temperature:g}"


def _heading(name: str, evaluation: Evaluation, temperature: float) -> str:
    at = evaluation.nearest(temperature).temperature
    return f"{escape(model_label(name))} <em>T\u00a0=\u00a0{at:g}</em>"


def _cell(figure: str) -> str:
    """The margin goes under the figure, so that many models fit across the page."""
    value, sign, margin = figure.partition(" ± ")
    return f"{value} <small>±\u00a0{margin}</small>" if sign else value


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
    note = markup.note(
        "The first samples of each evaluation. The models met the same noise, so a pair of "
        "sentences parts only where the models disagree."
    )
    if len(columns) <= _OPEN + 1:
        return markup.cards(columns) + note
    rest = markup.folded(f"{len(columns) - _OPEN} more models", markup.cards(columns[_OPEN:]))
    return markup.cards(columns[:_OPEN]) + rest + note


def figures(evaluations: Evaluations, temperature: float, category: str | None) -> str:
    name, first = next(iter(evaluations.items()))
    columns = [
        *(evaluation.nearest(temperature) for evaluation in evaluations.values()),
        first.real,
    ]
    estimates = {
        key: [result.of_category(category).estimate(key) for result in columns] for key in METRICS
    }
    rows = [
        [markup.metric(key), *(_cell(with_margin(found)) for found in row)]
        for key, row in estimates.items()
        if any(row)
    ]
    download = markup.csv_link(tidy(evaluations, category), f"{corpus_of(name)}-figures.csv")
    conditions = dict.fromkeys(describe(found.conditions) for found in evaluations.values())
    header = [_heading(n, e, temperature) for n, e in evaluations.items()]
    return (
        markup.table(["Figure", *header, "Real text"], rows)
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
    # The rivals stand beside the paper's figures in the experiments, further down.
    evaluations = {n: e for n, e in evaluations.items() if method_of(n) not in _RIVALS}
    header += [f"Our {_heading(n, e, temperature)}" for n, e in evaluations.items()]
    rows = [
        [
            markup.metric(key),
            *(f"{system[key]:.3f}" for system in paper["systems"].values()),
            *(
                _cell(with_margin(e.nearest(temperature).estimate(key)))
                for e in evaluations.values()
            ),
        ]
        for key in next(iter(paper["systems"].values()))
    ]
    return (
        heading
        + markup.notice(paper["comparability"])
        + markup.table(["Figure", *header], rows)
        + markup.note(f"{published()['source']}, {paper['table']}. All categories together.")
    )
