"""The look that every plot shares. Backgrounds are transparent; the stylesheet colours the text."""

import textwrap
from html import escape
from typing import Any

import plotly.graph_objects as go

from catgan.metrics.glossary import GLOSSARY
from catgan.ui.views.colours import NEUTRAL, Look

_LEGEND = {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "tracegroupgap": 0}
_LEGEND_LINE = 20
AXIS = {
    "gridcolor": "rgba(138,143,152,0.2)",
    "zeroline": False,
    "fixedrange": True,
    "automargin": True,
}


def figure(x: str, y: str, height: int = 320, **layout: Any) -> go.Figure:
    return go.Figure(
        layout={
            "template": {},
            "height": height,
            "margin": {"l": 56, "r": 16, "t": 36, "b": 56},
            "paper_bgcolor": "rgba(0,0,0,0)",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "font": {"family": "system-ui, sans-serif", "size": 12, "color": NEUTRAL},
            "legend": _LEGEND,
            "showlegend": True,
            "hovermode": "closest",
            "hoverlabel": {"align": "left"},
            "xaxis": {**AXIS, "title": {"text": x, "standoff": 8}},
            "yaxis": {**AXIS, "title": {"text": y}},
            **layout,
        }
    )


def add_line(plot: go.Figure, name: str, look: Look, size: int, **points: Any) -> None:
    """Draw a model's points, joined by its line. `size` is that of the markers.

    On a phone each name takes a line of the legend, so the plot grows to make room for it.
    """
    plot.layout.height += _LEGEND_LINE
    plot.add_scatter(
        name=wrapped(name),
        mode="lines+markers",
        line={"color": look.colour, "dash": look.dash},
        marker={"symbol": look.symbol, "size": size},
        **points,
    )


def mark_end_of_pretraining(plot: go.Figure) -> None:
    plot.add_vline(0, line={"color": NEUTRAL, "dash": "dot", "width": 1.5})


def message(text: str, height: int = 320) -> go.Figure:
    """An empty plot that says why it is empty."""
    empty = figure("", "", height)
    empty.update_xaxes(visible=False).update_yaxes(visible=False)
    return empty.add_annotation(text=wrapped(text), showarrow=False, x=0.5, xref="paper")


def axis_title(key: str) -> str:
    return f"{GLOSSARY[key].label} ({GLOSSARY[key].better} is better)"


def wrapped(text: str) -> str:
    """Plain text for a label: Plotly reads a subset of HTML, and wraps nothing."""
    return "<br>".join(escape(line, quote=False) for line in textwrap.wrap(text, 40))
