"""What the Train tab shows: an inspection, and a run's state, curves and samples."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import plotly.graph_objects as go

from catgan.data import summary
from catgan.data.text.detokenize import render
from catgan.data.text.tokens import Tokenizer
from catgan.storage.checkpoint import MANIFEST, Checkpoint
from catgan.ui.views import colours, markup, plots
from catgan.ui.views.options import in_page_words

Log = Sequence[Mapping[str, Any]]
_HTML = markup.macros("train")
_SHOWN = 12
_LOSSES = ("nll_gen", "reconstruction", "filling")
_GOALS = {"bleu4": "BLEU-4", "flipped": "Share of styles flipped"}
_STATES = {
    "running": "Training: {}",
    "finished": "Finished. {}",
    "stopped": "Stopped. Resume goes on from its last save.",
    "failed": "It could not finish. {}",
}


def reading(name: str) -> str:
    return markup.finding(f"Reading {name}…")


def inspection(found: Mapping[str, Any], placed: Collection[str] = ()) -> str:
    """Warnings about the options that are `placed` appear by those controls, and not here."""
    if "error" in found:
        return markup.notice(in_page_words(found["error"])[1])
    rows, files = summary.category_rows(found), found["files"]
    roles = [(file["name"], summary.role(file)) for file in files[: summary.SHOWN_FILES]]
    skip = len(files) == 1  # Its name need not be on every row.
    first = [row[skip:] for row in summary.first_rows(found)]
    warnings = map(in_page_words, found["warnings"])
    return (
        str(_HTML.files(roles))
        + markup.note(f"And {len(files) - len(roles)} more files.") * (len(files) > len(roles))
        + str(_HTML.rows(summary.ROW_HEADER[skip:], first))
        + markup.facts(summary.account(found))
        + markup.text_table(summary.HEADER, rows[:_SHOWN])
        + markup.note(f"And {len(rows) - _SHOWN} more categories.") * (len(rows) > _SHOWN)
        + markup.folded("Tokens and vocabulary", markup.facts(summary.facts(found)))
        + "".join(markup.notice(text) for option, text in warnings if option not in placed)
    )


def status(state: str, detail: str) -> str:
    """A finished run's `detail` is its warning."""
    text = _STATES[state].format(in_page_words(detail)[1]).strip()
    return markup.notice(text) if detail and state != "running" else markup.finding(text)


def use(model: str | None, kind: str) -> str:
    return str(_HTML.use(model, kind == "transfer"))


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
    tokenizer = Checkpoint.open(folder).manifest.tokenizer if known else Tokenizer(reversible=True)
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
