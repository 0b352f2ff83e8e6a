"""What the Train tab shows: an inspection, and a run's state, curves and samples."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import plotly.graph_objects as go

from catgan.data import summary
from catgan.data.text.detokenize import render
from catgan.data.text.tokens import Tokenizer
from catgan.models.store.checkpoint import MANIFEST, Checkpoint
from catgan.ui.views import colours, markup, plots

Log = Sequence[Mapping[str, Any]]
_SHOWN = 12
_LOSSES = ("nll_gen", "reconstruction", "filling")
_GOALS = {"bleu4": "BLEU-4", "flipped": "Share of styles flipped"}
_STATES = {
    "running": "Training: {}",
    "finished": "Finished and evaluated.",
    "stopped": "Stopped. Resume goes on from its last save.",
    "failed": "It could not finish. {}",
}


def inspection(found: Mapping[str, Any]) -> str:
    if "error" in found:
        return markup.notice(found["error"])
    rows = summary.category_rows(found)
    return (
        markup.text_table(summary.HEADER, rows[:_SHOWN])
        + markup.note(f"And {len(rows) - _SHOWN} more categories.") * (len(rows) > _SHOWN)
        + markup.facts(summary.facts(found))
        + "".join(map(markup.notice, found["warnings"]))
    )


def status(state: str, detail: str) -> str:
    text = _STATES[state].format(detail)
    return markup.notice(text) if state == "failed" else markup.finding(text)


def curves(log: Log) -> list[go.Figure]:
    checks = [e for e in log if e["event"] == "check" and not e.get("inherited")]
    losses = dict.fromkeys(_LOSSES, "Validation loss (lower is better)")
    return [_curve(checks, losses), _curve(checks, _GOALS)]


def _curve(checks: Log, titles: Mapping[str, str]) -> go.Figure:
    """One line a phase, against the time since the run began."""
    figure, before = None, 0.0
    for index, phase in enumerate(dict.fromkeys(entry["phase"] for entry in checks)):
        entries = [entry for entry in checks if entry["phase"] == phase]
        if key := next((key for key in titles if key in entries[-1]["figures"]), None):
            figure = figure or plots.figure("Seconds", titles[key], 260)
            look = colours.model_look("catgan" if index else "mle")
            figure.add_scatter(
                x=[before + entry["seconds"] for entry in entries],
                y=[entry["figures"].get(key) for entry in entries],
                name=markup.readable(phase),
                mode="lines+markers",
                line={"color": look.colour, "dash": look.dash},
                marker={"symbol": look.symbol},
            )
            figure.update_yaxes(title=titles[key])
        before += entries[-1]["seconds"]
    return figure or plots.message("No figures yet", 260)


def samples(folder: Path, log: Log) -> str:
    latest = next((entry for entry in reversed(log) if entry.get("samples")), None)
    if latest is None:
        return ""
    known = (folder / MANIFEST).exists()
    tokenizer = Checkpoint.open(folder).manifest.tokenizer if known else Tokenizer()
    cards = (
        markup.parts.card(
            markup.readable(name),
            colours.category_colour(index),
            (markup.parts.sentence(render(row, tokenizer)) for row in rows),
        )
        for index, (name, rows) in enumerate(list(latest["samples"].items())[:_SHOWN])
    )
    when = f"Unedited samples at {latest['phase']} step {latest['step']:,}."
    return str(markup.parts.cards(cards)) + markup.note(when)
