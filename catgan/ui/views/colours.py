"""A category or a model keeps one colour everywhere. Each suits both light and dark pages."""

import zlib
from typing import NamedTuple

from catgan.evaluation.outside.saved import YOURS

_CATEGORIES = (
    "#d9562b", "#1f87c9", "#2a9d6f", "#c75b9b", "#b08900",
    "#7a6ff0", "#17a2ad", "#a5714e", "#7f9a1d", "#7d8797",
)  # fmt: skip
REAL = "#2a9d6f"
NEUTRAL = "#8a8f98"
OBJECTIVES = {"CatRa": "#17a2ad", "CatRS": "#c75b9b"}


class Look(NamedTuple):
    """Dash and symbol tell models apart where colour cannot."""

    colour: str
    dash: str
    symbol: str


_MODELS = {
    "catgan": Look("#8257e6", "solid", "circle"),
    "catgan-cnn": Look("#8257e6", "longdash", "circle-open"),
    "fluent": Look("#1f87c9", "dot", "diamond"),
    "mle": Look("#d98a00", "dash", "square"),
    "mle-lm": Look("#b45309", "solid", "star-square"),
    "catgan-lm": Look("#a21caf", "solid", "star-diamond"),
    "sentigan": Look("#d9562b", "dashdot", "triangle-up"),
    "csgan": Look("#17a2ad", "longdash", "cross"),
    "seqgan": Look("#a5714e", "longdashdot", "triangle-down"),
    "rankgan": Look("#7f9a1d", "dashdot", "x"),
    "leakgan": Look("#c75b9b", "longdash", "pentagon"),
    "relgan": Look("#64748b", "solid", "hexagram"),
    "rewrite": Look("#1f87c9", "solid", "star-square"),
    "edit": Look("#c75b9b", "solid", "diamond"),
    "cross-aligned": Look("#17a2ad", "dash", "cross"),
    "aligned": Look("#a5714e", "dot", "triangle-up"),
    "autoencoder": Look("#7f9a1d", "dashdot", "triangle-down"),
    "controlled": Look("#8257e6", "longdash", "pentagon"),
    "vae": Look("#d98a00", "longdashdot", "square"),
    "parallel": Look(REAL, "solid", "star"),
    "copy": Look(NEUTRAL, "dot", "square-open"),
    "unigram": Look("#d9562b", "solid", "x"),
    "neighbours": Look("#1f87c9", "dot", "circle"),
}
_YOURS = ("#e11d48", "#db2777", "#c026d3")
_OTHERS = (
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
    return _MODELS.get(method) or _OTHERS[zlib.crc32(method.encode()) % len(_OTHERS)]


def variant(method: str, index: int) -> Look:
    """For the `index`th setting of a method in one of the paper's experiments."""
    look = model_look(method)
    others = [other for other in _OTHERS if other.colour != look.colour]
    return others[(index - 1 + 2 * (method != "catgan")) % len(others)] if index else look


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"
