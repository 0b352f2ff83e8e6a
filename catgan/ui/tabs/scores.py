"""The Human scores tab: the protocol's result from the ratings collected so far."""

from functools import lru_cache
from typing import Any

import gradio as gr
import plotly.graph_objects as go

from catgan.models.catalogue import method_of
from catgan.moved import formerly
from catgan.study import ratings, report_text
from catgan.study.report import SUCCESS, Report, analyse
from catgan.study.sessions import Sessions
from catgan.ui import controls
from catgan.ui.tabs import rate
from catgan.ui.views import colours, markup, plots

_SYMBOLS = ("x-thin", "circle-open", "diamond-open", "square-open", "triangle-up-open")


def bars(report: Report) -> go.Figure:
    """A bar for each model with its interval, and a mark for each of its categories."""
    share = report["measure"] == SUCCESS
    models = {name: found for name, found in report["models"].items() if found["score"] is not None}
    if not models:
        return plots.message("A model gets its bar once each of its categories has a rating.", 160)
    figure = plots.figure(
        "", "Share of successful rewrites" if share else "Score, from 1 to 5", 360
    )
    labels, found = list(map(plots.wrapped, models)), list(models.values())
    fills = [
        colours.model_look(method_of(name)).colour if "/" in name else colours.NEUTRAL
        for name in models
    ]
    above, below = (
        [None if one[end] is None else max(0, sign * (one[end] - one["score"])) for one in found]
        for end, sign in (("high", 1), ("low", -1))
    )
    figure.add_bar(
        x=labels,
        y=[one["score"] for one in found],
        error_y={"array": above, "arrayminus": below, "color": colours.NEUTRAL, "width": 8},
        marker={"color": [colours.translucent(fill, 0.45) for fill in fills]}
        | {"line": {"color": fills, "width": 1.5}},
        width=0.5,
        showlegend=False,
        hovertemplate="%{x}: %{y:.2f}<extra></extra>",
    )
    categories = sorted({category for one in found for category in one["categories"]})
    for index, category in enumerate(categories if 1 < len(categories) <= 10 else []):
        colour = colours.category_colour(index)
        figure.add_scatter(
            x=labels,
            y=[one["categories"][category]["score"] for one in found],
            name=plots.wrapped(markup.readable(category)),
            mode="markers",
            marker={"symbol": _SYMBOLS[index % len(_SYMBOLS)], "size": 10, "color": colour}
            | {"line": {"width": 2, "color": colour}},
            hovertemplate="%{y:.2f}",
        )
    figure.update_xaxes(type="category")
    return figure.update_yaxes(
        range=[0, 1.03] if share else [1, 5.1], tickformat=".0%" if share else ""
    )


def details(report: Report) -> str:
    tables = "".join(
        markup.heading(table.title) + markup.text_table(table.header, table.rows)
        for table in report_text.tables(report)
    )
    return tables + markup.heading("How far to trust it") + markup.facts(report_text.facts(report))


@formerly(desk="sessions")
def build(sessions: Sessions, tab: gr.Tab) -> None:
    registry = sessions.registry
    controls.html(
        markup.lead(
            "What people made of each model's sentences, rated blind. "
            "Trust a difference only if its interval leaves out zero."
        )
    )
    picker = rate.study_picker(registry, tab)
    opening = controls.html(elem_id="scores-state")
    plot = controls.plot("scores-plot")
    rest = controls.html(elem_id="scores")

    @lru_cache(maxsize=8)
    def drawn(name: str, answers: int) -> tuple[go.Figure, str] | None:
        study = registry.get(name)
        report = analyse(ratings.of_study(study, sessions.store), study)
        return (bars(report), details(report)) if report["with_excluded"]["models"] else None

    def view(name: str) -> tuple[Any, ...]:
        study, backup = registry.get(name), sessions.mirror.status()
        state = registry.state(study)
        status = (markup.notice if backup.level == "warning" else markup.note)(backup.text)
        invitation = str(markup.parts.actions([rate.HTML.link(study.id, "Rate some sentences")]))
        result = None if state.hidden else drawn(study.id, sessions.store.count(study.id))
        if result:
            return status, gr.update(value=result[0], visible=True), result[1]
        reason = "The results are hidden until the study closes." if state.hidden else None
        text = markup.finding(reason or report_text.NO_RATINGS)
        return text + invitation * (not state.closed) + status, gr.update(visible=False), ""

    controls.follow(view, [picker], [opening, plot, rest], tab, **rate.STUDY_EVENT)
