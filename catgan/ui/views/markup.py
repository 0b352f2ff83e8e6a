"""The page's HTML, from the macros in `templates/`. `gr.HTML` does not sanitise, so they escape.

A macro takes plain text, or what another macro returned. The functions here return plain strings.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from catgan.data.spreadsheet import safe_csv
from catgan.data.text.detokenize import word
from catgan.data.text.tokens import NUMBER
from catgan.metrics.glossary import GLOSSARY

_ANY_NUMBER = Markup('<var title="Any number: this corpus hides them.">N</var>')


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


def lead(text: str) -> str:
    return str(parts.lead(text))


def heading(title: str, text: str = "") -> str:
    return str(parts.heading(title, text))


def note(text: str) -> str:
    return str(parts.note(text))


def notice(text: str) -> str:
    return str(parts.notice(text))


def finding(text: str) -> str:
    return str(parts.finding(text))


def text_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return str(parts.table(header, rows))


def facts(named: Mapping[str, str]) -> str:
    return str(parts.facts(named))


def folded(summary: str, html: str) -> str:
    """`html` is trusted."""
    return str(parts.folded(summary, Markup(html)))
