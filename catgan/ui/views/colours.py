"""A category or a model keeps one colour everywhere. Each suits both light and dark pages."""

import zlib
from typing import NamedTuple

from catgan.evaluation.outside.saved import YOURS
from catgan.methods import registry

_CATEGORIES = (
    "#d9562b", "#1f87c9", "#2a9d6f", "#c75b9b", "#b08900",
    "#7a6ff0", "#17a2ad", "#a5714e", "#7f9a1d", "#7d8797",
)  # fmt: skip
REAL = "#2a9d6f"
NEUTRAL = "#8a8f98"


class Look(NamedTuple):
    """Dash and symbol tell models apart where colour cannot."""

    colour: str
    dash: str
    symbol: str


_OTHER_MODELS = {
    "catgan-cnn": Look("#65a30d", "longdash", "circle-open"),
    "copy": Look(NEUTRAL, "dot", "square-open"),
    "unigram": Look("#d9562b", "solid", "x"),
    "neighbours": Look("#1f87c9", "dot", "circle"),
}
"""Shipped models that are not named after their method, and the rules that solve ciphers."""
_YOURS = ("#e11d48", "#db2777", "#c026d3")
_SPARE = (
    Look("#1f87c9", "dot", "diamond"),
    Look("#d9562b", "dashdot", "triangle-up"),
    Look("#17a2ad", "longdash", "cross"),
    Look("#c75b9b", "longdashdot", "x"),
    Look("#7f9a1d", "dot", "triangle-down"),
)


def category_colour(index: int) -> str:
    return _CATEGORIES[index % len(_CATEGORIES)]


def model_look(method: str) -> Look:
    if ":" in method:  # The same model, under a truncation rule.
        return model_look(method.partition(":")[0])._replace(dash="dot", symbol="square-open")
    if method.endswith(YOURS):
        return Look(_YOURS[zlib.crc32(method.encode()) % len(_YOURS)], "solid", "hourglass")
    if entry := registry.entries().get(method):
        return Look(entry.colour, entry.dash, entry.symbol)
    return _OTHER_MODELS.get(method) or _SPARE[zlib.crc32(method.encode()) % len(_SPARE)]


def variant(method: str, index: int) -> Look:
    """The look of a method's `index`th arm in an experiment. The first has the method's own."""
    look = model_look(method)
    others = [other for other in _SPARE if other.colour != look.colour]
    start = 0 if method == "catgan" else 2  # So that two methods' arms differ.
    return others[(start + index - 1) % len(others)] if index else look


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"
