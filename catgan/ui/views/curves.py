"""Quality and diversity curves, drawn from stored evaluations."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import plotly.graph_objects as go
from gradio.components.plot import PlotData

from catgan.evaluation.formats import shown
from catgan.evaluation.results import Evaluation, Result
from catgan.evaluation.stored import controls_of, for_real_text
from catgan.metrics.glossary import METRICS
from catgan.models.catalogue import Catalogue
from catgan.models.decoding.truncation import Truncation
from catgan.storage.finding import corpus_of, method_of
from catgan.ui.views import colours, markup, plots
from catgan.ui.views.labels import model_label
from catgan.ui.views.tables import HTML

UNMEASURED = "No stored evaluation. Make one with: catgan evaluate MODEL DATA --sweep"
_REAL = "Real text"


def against_temperature(
    evaluations: Mapping[str, Evaluation], key: str, category: str | None
) -> go.Figure:
    """One figure of each model against the temperature, with real text's as a level line."""
    figure = plots.figure("Temperature", plots.axis_title(key), 320)
    measured = {name: _having(each, [key], category) for name, each in evaluations.items()}
    temperatures = {r.temperature for sweep in measured.values() for r in sweep if r.temperature}
    span = [min(temperatures), max(temperatures)] if len(temperatures) > 1 else [0.3, 1.5]
    for name, results in measured.items():
        x = [result.temperature for result in results]
        if x == [None]:  # A system's outputs as given are level across the plot.
            _add_curve(figure, name, span, results * 2, [key], category)
        else:
            _add_curve(figure, name, x, results, [key], category)
    if real := for_real_text(evaluations).real.of_category(category).estimate(key):
        figure.add_scatter(
            x=span,
            y=[real.value, real.value],
            name=_REAL,
            mode="lines",
            line={"color": colours.REAL, "dash": "dot"},
            hovertemplate="Real text: %{y:.3f}<extra></extra>",
        )
    return figure


def trade_off(
    evaluations: Mapping[str, Evaluation], quality: str, diversity: str, category: str | None
) -> go.Figure:
    """Each model's quality against its diversity, with real text as a star."""
    figure = plots.figure(plots.axis_title(diversity), plots.axis_title(quality), 340)
    for name, evaluation in evaluations.items():
        results = _having(evaluation, [quality, diversity], category)
        x = [result.of_category(category).figures[diversity] for result in results]
        _add_curve(figure, name, x, results, [quality, diversity], category)
    real = for_real_text(evaluations).real.of_category(category)
    if real.estimate(diversity) and real.estimate(quality):
        figure.add_scatter(
            x=[real.figures[diversity]],
            y=[real.figures[quality]],
            name=_REAL,
            mode="markers",
            marker={"symbol": "star", "size": 16, "color": colours.REAL},
            hovertemplate="Real text: %{y:.3f} at %{x:.3f}<extra></extra>",
        )
    return figure


def with_marker(
    catalogue: Catalogue, name: str, temperature: float, cut: Truncation
) -> tuple[PlotData, str]:
    """One model's trade-off with this temperature ringed, and a caption that says if it is not."""
    stored = controls_of(catalogue, corpus_of(name), method_of(name))
    fitting = (k for k, e in stored.items() if e.conditions.truncation == cut and len(e.sweep) > 1)
    key = next(fitting, name)
    evaluation = stored.get(key)
    drawn, why_not = catalogue.derived(name, _PlainCurve(key, evaluation)), ""
    if evaluation and not (why_not := _why_no_marker(evaluation, temperature, cut)):
        drawn = drawn | {"data": [*drawn["data"], _marker(name, evaluation, temperature)]}
    caption = HTML.trade_off(evaluation.conditions.drafts if evaluation else 1, why_not)
    return PlotData(type="plotly", plot=json.dumps(drawn)), caption


def _why_no_marker(evaluation: Evaluation, temperature: float, cut: Truncation) -> str:
    results = _having(evaluation, ["bleu4", "distinct4"], None)
    if evaluation.conditions.truncation != cut:
        return f"The curve is for all words kept. None was measured with {cut}, so it has no ring."
    if len(results) < 2:
        return "This model was not measured at several temperatures, so it has no curve."
    low, high = results[0].temperature or 0, results[-1].temperature or 0
    if not low <= temperature <= high:
        return f"This model was measured only from T = {low:g} to {high:g}, so the ring is hidden."
    return ""


def _marker(name: str, evaluation: Evaluation, temperature: float) -> dict[str, Any]:
    """A ring on the curve, interpolated between the temperatures that were measured."""
    measured = [r.temperature or 0 for r in _having(evaluation, ["bleu4", "distinct4"], None)]
    axes = zip(*evaluation.curve("distinct4", "bleu4"), strict=True)
    x, y = (np.interp(temperature, measured, [point.value for point in axis]) for axis in axes)
    colour = colours.model_look(method_of(name)).colour
    look = {"size": 20, "color": colours.translucent(colour, 0.35)}
    return {
        "type": "scatter",
        "mode": "markers",
        "hoverinfo": "skip",
        "x": [float(x)],
        "y": [float(y)],
        "name": f"T = {temperature:.2f}",
        "marker": look | {"line": {"width": 2.5, "color": colour}},
    }


@dataclass(frozen=True)
class _PlainCurve:
    """Draws a model's trade-off. Two for one name are equal, so the catalogue caches the plot."""

    name: str
    evaluation: Evaluation | None = field(compare=False)

    def __call__(self, _checkpoint: object) -> dict[str, Any]:
        figure = plots.message(UNMEASURED)
        if self.evaluation:
            figure = trade_off({self.name: self.evaluation}, "bleu4", "distinct4", None)
        return json.loads(figure.to_json())


def _having(evaluation: Evaluation, keys: Sequence[str], category: str | None) -> list[Result]:
    """The results that have all of these figures."""
    return [r for r in evaluation.sweep if all(map(r.of_category(category).estimate, keys))]


def _add_curve(
    figure: go.Figure,
    name: str,
    x: Sequence[float | None],
    results: Sequence[Result],
    keys: Sequence[str],
    category: str | None,
) -> None:
    """Plot the first of `keys` with its band. A point's hover text has all of them."""
    if not results:
        return
    label, look = model_label(name), colours.model_look(method_of(name))
    y = [result.of_category(category).figures[keys[0]] for result in results]
    lows, highs = zip(*(r.of_category(category).intervals[keys[0]] for r in results), strict=True)
    figure.add_scatter(
        x=[*x, *x[::-1]],
        y=[*highs, *lows[::-1]],
        mode="none",
        fill="toself",
        fillcolor=colours.translucent(look.colour, 0.2),
        hoverinfo="skip",
        showlegend=False,
        legendgroup=name,
    )
    texts = [f"<b>{plots.wrapped(label)}</b> {_hover(r, keys, category)}" for r in results]
    points = {"x": x, "y": y, "hovertext": texts, "hoverinfo": "text"}
    plots.add_line(figure, label, look, 6 if len(x) > 2 else 10, legendgroup=name, **points)


def _hover(result: Result, keys: Sequence[str], category: str | None) -> str:
    figures = result.of_category(category).figures
    values = ", ".join(f"{METRICS[key].label} {shown(figures[key])}" for key in keys)
    example = result.examples[category or list(result.examples)[-1]][0]
    example = markup.legible(example).striptags()
    return f"({result.label})<br>{values}<br><i>{plots.wrapped(example)}</i>"
