"""Human scores, the last part of the Rate tab: a study's result so far, and the game's."""

from functools import lru_cache
from typing import Any

import gradio as gr
import plotly.graph_objects as go
from markupsafe import Markup

from catgan.evaluation.formats import Table
from catgan.models.catalogue import Catalogue
from catgan.serving.game import fooling_rates
from catgan.storage.finding import method_of
from catgan.study import report_text
from catgan.study.report import SCORE, SUCCESS, WIN_RATE, Report, of_study
from catgan.study.sessions import Sessions
from catgan.study.store import Cursor, Store
from catgan.ui import controls
from catgan.ui.address import Address
from catgan.ui.views import colours, markup, plots
from catgan.ui.views.labels import model_label
from catgan.ui.views.markup import parts

EVENT: dict[str, Any] = {"concurrency_id": "studies", "concurrency_limit": 2}
_SYMBOLS = ("x-thin", "circle-open", "diamond-open", "square-open", "triangle-up-open")
_GAME_NOTE = (
    "How often a model's sentence was taken for the person's, with a 95% interval once two people "
    "have met it. At 50%, nobody can tell. Players chose to play, learn from each answer and are "
    "not checked for attention, so this is no study."
)
_BAR_BASE = -1
"""Bars start below every axis."""
_AXES = {SUCCESS: "Share of successful rewrites", WIN_RATE: "Share of comparisons won"}


def _labels(report: Report) -> dict[str, str]:
    """Our models get the page's labels, unless two would share one. Others keep their names."""
    names: dict[str, str] = report["names"]
    weights = report["provenance"].get("weights", {})
    labels = {m: model_label(name) if m in weights else name for m, name in names.items()}
    return labels if len(set(labels.values())) == len(labels) else names


def bars(report: Report) -> go.Figure:
    """The models' scores as bars, in a panel for each question that ranks them by itself."""
    panels = {
        question: scored
        for question, part in report_text.rankings(report).items()
        if (scored := {m: r for m, r in part["models"].items() if r["score"] is not None})
    }
    if not panels:
        return plots.message("A model gets its bar once each of its categories has a rating.", 160)
    figure = plots.figure("", "", 60 + 300 * len(panels))
    titles = [plots.wrapped(question) for question in panels]
    figure.set_subplots(rows=len(panels), subplot_titles=titles)
    if any(titles):  # The legend goes above the first panel's title.
        figure.update_layout(legend={"y": 1, "yref": "container", "yanchor": "top"}, margin_t=60)
    for row, models in enumerate(panels.values(), 1):
        _add_models(figure, report, models, row)
        _add_categories(figure, report, models, row)
    is_share = report["measure"] != SCORE
    figure.update_xaxes(plots.AXIS, type="category")
    return figure.update_yaxes(
        plots.AXIS,
        title=_AXES.get(report["measure"], "Score, from 1 to 5"),
        # The axis starts below the lowest score, so that a model with that score has a bar too.
        range=[-0.04, 1.03] if is_share else [0.8, 5.1],
        tickformat=".0%" if is_share else "",
    )


def _add_models(figure: go.Figure, report: Report, models: Report, row: int) -> None:
    """A bar for each model, with its interval."""
    labels, records = _labels(report), list(models.values())
    fills = [
        colours.model_look(method_of(report["names"][name])).colour
        if "/" in name
        else colours.NEUTRAL
        for name in models
    ]
    above, below = (
        [None if record[end] is None else abs(record[end] - record["score"]) for record in records]
        for end in ("high", "low")
    )
    scores = [record["score"] for record in records]
    figure.add_bar(
        x=[plots.wrapped(labels[name]) for name in models],
        y=[score - _BAR_BASE for score in scores],
        base=_BAR_BASE,
        customdata=scores,
        error_y={"array": above, "arrayminus": below, "color": colours.NEUTRAL, "width": 8},
        marker={"color": [colours.translucent(fill, 0.45) for fill in fills]}
        | {"line": {"color": fills, "width": 1.5}},
        width=0.5,
        showlegend=False,
        hovertemplate="%{x}: %{customdata:.2f}<extra></extra>",
        row=row,
        col=1,
    )


def _add_categories(figure: go.Figure, report: Report, models: Report, row: int) -> None:
    """A mark for each model's score in each category, unless there is one category or many."""
    labels = _labels(report)
    categories = sorted({name for record in models.values() for name in record["categories"]})
    for index, category in enumerate(categories if 1 < len(categories) <= 10 else []):
        colour = colours.category_colour(index)
        figure.add_scatter(
            x=[plots.wrapped(labels[name]) for name in models],
            y=[record["categories"].get(category, {}).get("score") for record in models.values()],
            name=plots.wrapped(markup.readable(category)),
            legendgroup=category,
            showlegend=row == 1,
            mode="markers",
            marker={"symbol": _SYMBOLS[index % len(_SYMBOLS)], "size": 10, "color": colour}
            | {"line": {"width": 2, "color": colour}},
            hovertemplate="%{y:.2f}",
            row=row,
            col=1,
        )


def _titled(table: Table) -> Markup:
    return parts.heading(table.title) + markup.results_table(table)


def _details(report: Report) -> Markup:
    tables = Markup().join(map(_titled, report_text.tables(report, _labels(report))))
    return tables + parts.heading("How far to trust it") + parts.facts(report_text.facts(report))


def _of_the_game(store: Store, catalogue: Catalogue) -> str:
    rows = [
        [model_label(name), report_text.as_text(rate, True), rate["answers"], rate["visitors"]]
        for name, rate in fooling_rates(store, catalogue).items()
    ]
    header = ["Model", "Taken as real", "Answers", "Visitors"]
    table = _titled(Table("In the game (self-selected visitors)", header, rows))
    return table + parts.note(_GAME_NOTE) if rows else ""


def build(catalogue: Catalogue, sessions: Sessions, address: Address) -> None:
    """Show the scores of the study that `address` holds, and those of the game."""
    registry = sessions.registry
    lead = (
        "What raters made of each model's sentences in the study chosen above. "
        "Trust a difference only if its interval leaves out zero."
    )
    controls.heading("Human scores", lead, elem_id="human-scores")
    opening = controls.html(elem_id="scores-state")
    plot = controls.plot("scores-plot")
    rest = controls.html(elem_id="scores")

    @lru_cache(maxsize=8)
    def drawn(name: str, version: Cursor) -> tuple[str, go.Figure, str] | None:
        report = of_study(registry.get(name), sessions.store, catalogue)
        if report_text.is_empty(report):
            return None
        warning = report_text.shortfall(report)
        return parts.notice(warning) if warning else "", bars(report), _details(report)

    def view(name: str) -> tuple[Any, ...]:
        backup = sessions.mirror.status()
        if not sessions.mirror.ready:
            return parts.notice(backup.text), gr.update(visible=False), ""
        study = registry.linked(name)
        state = registry.state(study)
        status = (parts.notice if backup.level == "warning" else parts.note)(backup.text)
        result = None if state.hidden else drawn(study.id, sessions.store.cursor())
        if result:
            return result[0] + status, gr.update(value=result[1], visible=True), result[2]
        reason = "The results are hidden until the study closes." if state.hidden else None
        text = parts.finding(reason or report_text.NO_RATINGS)
        return text + status, gr.update(visible=False), ""

    address.follow(view, ["rating"], [opening, plot, rest], **EVENT)

    @lru_cache(maxsize=1)
    def game_drawn(version: Cursor) -> str:
        return _of_the_game(sessions.store, catalogue)

    game = controls.html(elem_id="game-scores")
    game.js_on_load = "addEventListener('catgan-game-over', () => trigger('submit'));"
    gr.on(
        [address.select, game.submit],
        lambda: game_drawn(sessions.store.cursor()),
        None,
        game,
        **controls.EVENT | EVENT,
    )
