"""The Human scores tab: the protocol's result from the ratings collected so far."""

from functools import lru_cache
from typing import Any

import gradio as gr
import plotly.graph_objects as go

from catgan.models.catalogue import Catalogue, method_of
from catgan.study import report_text
from catgan.study.report import SUCCESS, WIN_RATE, Report, of_study
from catgan.study.sessions import Sessions
from catgan.study.store import Cursor
from catgan.ui import controls
from catgan.ui.tabs import rate
from catgan.ui.views import colours, markup, plots
from catgan.ui.views.labels import model_label

_SYMBOLS = ("x-thin", "circle-open", "diamond-open", "square-open", "triangle-up-open")
_AXES = {SUCCESS: "Share of successful rewrites", WIN_RATE: "Share of comparisons won"}


def _labels(report: Report) -> dict[str, str]:
    """Our models get the page's labels, unless two would share one. Others keep their names."""
    names: dict[str, str] = report.get("names", {})
    weights = report.get("provenance", {}).get("weights", {})
    labels = {m: model_label(name) if m in weights else name for m, name in names.items()}
    return labels if len(set(labels.values())) == len(labels) else names


def bars(report: Report) -> go.Figure:
    """A bar for each model with its interval, and a mark for each of its categories."""
    share = report["measure"] != "score"
    models = {name: found for name, found in report["models"].items() if found["score"] is not None}
    if not models:
        return plots.message("A model gets its bar once each of its categories has a rating.", 160)
    figure = plots.figure("", _AXES.get(report["measure"], "Score, from 1 to 5"), 360)
    named, present, found = _labels(report), report.get("names", {}), list(models.values())
    labels = [plots.wrapped(named.get(name, name)) for name in models]
    fills = [
        colours.model_look(method_of(present.get(name, name))).colour
        if "/" in name
        else colours.NEUTRAL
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
            y=[one["categories"].get(category, {}).get("score") for one in found],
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


def _unbroken(row: list[str]) -> list[str]:
    """On a narrow screen, an interval goes under its figure in one piece."""
    return [row[0], *(cell.replace(" to ", "\u00a0to\u00a0") for cell in row[1:])]


def details(report: Report) -> str:
    tables = "".join(
        markup.heading(table.title) + markup.text_table(table.header, map(_unbroken, table.rows))
        for table in report_text.tables(report, _labels(report))
    )
    return tables + markup.heading("How far to trust it") + markup.facts(report_text.facts(report))


def build(sessions: Sessions, tab: gr.Tab, catalogue: Catalogue | None = None) -> None:
    registry = sessions.registry
    controls.html(
        markup.lead(
            "What people made of each model's sentences, rated blind. "
            "Trust a difference only if its interval leaves out zero."
        )
    )
    picker, address = rate.addressed_picker(registry, "scores", tab)
    opening = controls.html(elem_id="scores-state")
    plot = controls.plot("scores-plot")
    rest = controls.html(elem_id="scores")

    @lru_cache(maxsize=8)
    def drawn(name: str, version: Cursor) -> tuple[str, go.Figure, str] | None:
        report = of_study(registry.get(name), sessions.store, catalogue)
        if report_text.is_empty(report):
            return None
        warning = report_text.shortfall(report)
        return markup.notice(warning) if warning else "", bars(report), details(report)

    def view(name: str) -> tuple[Any, ...]:
        backup = sessions.mirror.status()
        if not sessions.mirror.ready:
            return markup.notice(backup.text), gr.update(visible=False), ""
        study = sessions.study(name)
        state = registry.state(study)
        status = (markup.notice if backup.level == "warning" else markup.note)(backup.text)
        invitation = str(markup.parts.actions([rate.HTML.link(study.id, "Rate some sentences")]))
        result = None if state.hidden else drawn(study.id, sessions.store.cursor())
        if result:
            return result[0] + status, gr.update(value=result[1], visible=True), result[2]
        reason = "The results are hidden until the study closes." if state.hidden else None
        text = markup.finding(reason or report_text.NO_RATINGS)
        return text + invitation * (not state.closed) + status, gr.update(visible=False), ""

    controls.follow(view, [picker], [opening, plot, rest], address, **rate.STUDY_EVENT)
