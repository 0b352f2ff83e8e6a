"""The page's HTML, from the macros in `templates/`. `gr.HTML` does not sanitise, so they escape.

A macro returns `Markup`, which other macros take as it is. Any plain string is escaped, also one
that is added to `Markup`, so pieces of HTML are joined with `+` or `Markup().join`.
"""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from catgan.data.spreadsheet import safe_csv
from catgan.data.text.detokenize import word
from catgan.data.text.tokens import NUMBER
from catgan.evaluation.formats import Table, shown
from catgan.metrics.glossary import GLOSSARY

_ANY_NUMBER = Markup('<var title="Any number: this corpus hides them.">N</var>')
_UNBROKEN_TO = "\u00a0to\u00a0"


def readable(name: str) -> str:
    """A category's name as a title."""
    words = name.replace("_", " ")
    return words[:1].upper() + words[1:]


def legible(text: str) -> Markup:
    """A sample, with an explained N wherever its corpus hides a number."""
    return _ANY_NUMBER.join(text.split(word(NUMBER)))


def percent(share: float) -> str:
    if share < 0.001:
        return "<0.1%"
    return f"{share:.1%}" if share < 0.0995 else f"{share:.0%}"


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(readable=readable, legible=legible, percent=percent, csv=safe_csv)
_TEMPLATES.globals.update(glossary=GLOSSARY)


def macros(template: str) -> Any:
    return _TEMPLATES.get_template(f"{template}.html").module


parts = _TEMPLATES.globals["parts"] = macros("parts")


def results_table(table: Table) -> Markup:
    """A table of results. On a narrow screen, an interval goes under its figure in one piece."""
    rows = (
        [shown(name), *(shown(cell, table.digits).replace(" to ", _UNBROKEN_TO) for cell in cells)]
        for name, *cells in table.rows
    )
    return parts.table(table.header, rows)
