"""What the Your text tab shows: an inspection, and a run's state, curves and samples."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
from markupsafe import Markup

from catgan.data import summary
from catgan.data.text.detokenize import render
from catgan.data.text.tokens import Tokenizer
from catgan.errors import Message
from catgan.methods import registry
from catgan.storage.checkpoint import MANIFEST, Checkpoint
from catgan.ui.views import colours, markup, plots
from catgan.ui.views.markup import parts
from catgan.ui.views.options import in_page_words

Log = Sequence[Mapping[str, Any]]
_HTML = markup.macros("train")
_SHOWN = 12
_GOALS = {"bleu4": "BLEU-4", "flipped": "Share of styles flipped"}
_STATES = {
    "running": "Training: {}",
    "finished": "Finished. {}",
    "stopped": "Stopped. Resume goes on from its last save.",
    "failed": "It could not finish. {}",
}


def notice(message: Message) -> Markup:
    return parts.notice(in_page_words(message)[1])


def inspection(record: Mapping[str, Any], warnings: Iterable[Message]) -> Markup:
    """The files, first rows and categories in a record of `catgan inspect`, and then `warnings`."""
    categories, files = summary.category_rows(record), record["files"]
    roles = [(file["name"], summary.role(file)) for file in files[: summary.SHOWN_FILES]]
    first_column = 1 if len(files) == 1 else 0  # A lone file's name need not be on every row.
    first_rows = [row[first_column:] for row in summary.first_rows(record)]
    return (
        _HTML.files(roles)
        + _more(len(files) - len(roles), "files")
        + _HTML.rows(summary.ROW_HEADER[first_column:], first_rows)
        + parts.facts(summary.account(record))
        + parts.table(summary.HEADER, categories[:_SHOWN])
        + _more(len(categories) - _SHOWN, "categories")
        + parts.folded("Tokens and vocabulary", parts.facts(summary.facts(record)))
        + Markup().join(map(notice, warnings))
    )


def _more(count: int, things: str) -> str:
    return parts.note(f"And {count} more {things}.") if count > 0 else ""


def status(state: str, detail: Message) -> Markup:
    """A run's state, with its progress, its error or its warnings."""
    words = in_page_words(detail)[1]
    text = _STATES[state].format(words).strip()
    return parts.notice(text) if words and state != "running" else parts.finding(text)


def link_to_model(model: str | None, kind: str) -> Markup:
    return _HTML.use(model, kind == "transfer")


def curves(log: Log) -> list[go.Figure]:
    checks = [e for e in log if e["event"] == "check" and not e.get("inherited")]
    losses = dict.fromkeys(registry.loss_figures(), "Validation loss (lower is better)")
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
        parts.card(
            markup.readable(name),
            colours.category_colour(index),
            (parts.sentence(render(row, tokenizer)) for row in rows),
        )
        for index, (name, rows) in enumerate(list(latest["samples"].items())[:_SHOWN])
    )
    when = f"Unedited samples at {latest['phase']} step {latest['step']:,}."
    return parts.cards(cards) + parts.note(when)
