"""Small pieces of HTML. `gr.HTML` does not sanitise, so every text goes through `escape` here."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from urllib.parse import quote

import pandas as pd

from catgan.data.spreadsheet import safe_csv
from catgan.metrics.glossary import GLOSSARY


def lead(text: str) -> str:
    return f'<p class="lead">{escape(text)}</p>'


def heading(title: str, text: str = "") -> str:
    return f'<h2 class="section">{escape(title)}</h2>{note(text) if text else ""}'


def note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def notice(text: str) -> str:
    return f'<p class="notice" role="status">{escape(text)}</p>'


def term(label: str, explanation: str) -> str:
    """A label whose explanation appears on hover, tap or focus."""
    tip = escape(explanation)
    return (
        f'<span class="term" tabindex="0" data-tip="{tip}" aria-description="{tip}">'
        f"{escape(label)}</span>"
    )


def metric(key: str) -> str:
    found = GLOSSARY[key]
    arrow = {"higher": "\u00a0↑", "lower": "\u00a0↓", "near 1": ""}[found.better]
    return term(found.label + arrow, found.explanation)


def readable(name: str) -> str:
    """A category's name as a title."""
    words = name.replace("_", " ")
    return words[:1].upper() + words[1:]


def card(title: str, colour: str, rows: Iterable[str], subtitle: str = "") -> str:
    """A titled list. `rows` are HTML."""
    items = "".join(f"<li>{row}</li>" for row in rows)
    return (
        f'<section class="card" style="--accent:{colour}"><h3>{escape(title)}</h3>'
        f"{note(subtitle) if subtitle else ''}<ul>{items}</ul></section>"
    )


def cards(contents: Iterable[str]) -> str:
    return f'<div class="cards">{"".join(contents)}</div>'


def folded(summary: str, content: str) -> str:
    """`content` is HTML, which one click opens."""
    return f'<details class="folded"><summary>{escape(summary)}</summary>{content}</details>'


def table(header: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "figures") -> str:
    """Cells are HTML, and the first of each row is its heading."""
    head = "".join(f'<th scope="col">{cell}</th>' for cell in header)
    body = "".join(
        f'<tr><th scope="row">{first}</th>{"".join(f"<td>{cell}</td>" for cell in rest)}</tr>'
        for first, *rest in rows
    )
    return (
        f'<div class="scrolls"><table class="{kind}"><thead><tr>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table></div>"
    )


def text_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return table(list(map(escape, header)), (list(map(escape, row)) for row in rows))


def facts(named: Mapping[str, str]) -> str:
    rows = (f"<dt>{escape(name)}</dt><dd>{escape(text)}</dd>" for name, text in named.items())
    return f'<dl class="facts">{"".join(rows)}</dl>'


def percent(share: float) -> str:
    if share < 0.001:
        return "<0.1%"
    return f"{share:.1%}" if share < 0.0995 else f"{share:.0%}"


def csv_link(frame: pd.DataFrame, filename: str, label: str = "Download CSV") -> str:
    """A download that needs no file on the server. No cell can become a spreadsheet formula."""
    content = quote("\ufeff" + safe_csv(frame))
    return (
        f'<a class="action" download="{escape(filename)}" '
        f'href="data:text/csv;charset=utf-8,{content}">{label}</a>'
    )
