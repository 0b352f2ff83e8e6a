"""The plots of an adversarial run, drawn from its log."""

import plotly.graph_objects as go

from catgan.evaluation.history import TIE, History
from catgan.ui.views import colours, plots

_PRETRAINING_WIDTH = 0.6
"""Pre-training's width on the axis, as a share of the next phase's. Their steps are not alike."""


def over_training(history: History, key: str, method: str) -> go.Figure:
    iterations = len(history.iterations) or max([1, *(entry["step"] for entry in history.checks)])
    kind = "Evolutionary" if history.iterations else "Adversarial"
    figure = plots.figure("", plots.axis_title(key), 300)
    ticks = {float(step): f"{step:,}" for step in (0, iterations // 2, iterations)}
    phases = [(f"{kind} training", method, "iteration", history.checks, 1.0, 0)]
    if history.pretraining:
        last = history.pretraining[-1]["step"]
        scale = _PRETRAINING_WIDTH * iterations / last
        phases.insert(0, ("Pre-training", "mle", "step", history.pretraining, scale, last))
        ticks[-last * scale / 2] = f"{last:,} steps"
        plots.mark_end_of_pretraining(figure)
        figure.add_annotation(
            text="end of pre-training", x=0, y=1, yref="paper", xanchor="left", yanchor="top"
        ).update_annotations(showarrow=False)
    for label, phase_method, unit, entries, scale, end in phases:
        checks = [entry for entry in entries if key in entry["figures"]]
        steps, values = [c["step"] for c in checks], [c["figures"][key] for c in checks]
        x, look = [(step - end) * scale for step in steps], colours.model_look(phase_method)
        hover = f"{label} {unit} %{{customdata}}: %{{y:.3f}}<extra></extra>"
        plots.add_line(figure, label, look, 5, x=x, y=values, customdata=steps, hovertemplate=hover)
    values = [value for trace in figure.data for value in trace.y]
    if values:  # Room above the curves for the label.
        low, spread = min(values), max(values) - min(values) or 1
        figure.update_yaxes(range=[low - 0.08 * spread, low + 1.2 * spread])
    return figure.update_xaxes(
        tickvals=list(ticks), ticktext=list(ticks.values()), title=f"{kind} iterations"
    )


def chosen_tau(history: History) -> go.Figure:
    steps = [entry["step"] for entry in history.iterations]
    figure = plots.figure("Evolutionary iterations", "Training temperature τ", 300)
    figure.add_scatter(
        x=steps,
        y=[child["tau"] for child in history.survivors()],
        name="Chosen by evolution",
        mode="markers",
        marker={"color": colours.model_look("catgan").colour, "size": 4},
        hovertemplate="Iteration %{x}: τ = %{y:.2f}<extra></extra>",
    )
    return figure.add_scatter(
        x=steps,
        y=[entry["scheduled_tau"] for entry in history.iterations],
        name="Plain schedule",
        mode="lines",
        line={"color": colours.NEUTRAL, "width": 1.5},
        hoverinfo="skip",
    )


def objective_wins(history: History) -> go.Figure:
    wins = history.wins()
    names = [*colours.OBJECTIVES, *([TIE] if wins[TIE] else [])]
    figure = plots.figure(
        "Objective of the surviving child", "Iterations won", 300, showlegend=False
    )
    return figure.add_bar(
        x=names,
        y=[wins[name] for name in names],
        text=[f"{wins[name]:,} ({wins[name] / wins.total():.0%})" for name in names],
        textposition="outside",
        cliponaxis=False,
        marker_color=[colours.OBJECTIVES.get(name, colours.NEUTRAL) for name in names],
        width=0.5,
        hoverinfo="skip",
    )
