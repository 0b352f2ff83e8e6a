"""A report's figures as plain values: one with its interval, and the differences among several."""

import math
from collections.abc import Mapping
from itertools import combinations
from typing import Any, NamedTuple

from catgan.metrics.intervals import Floats
from catgan.study.intervals import Cells

ERROR_RATE = 0.05


class Figure(NamedTuple):
    value: float
    gradient: Floats
    """With respect to the means of the cells."""
    bias: float = 0
    """How far off it is expected to be in a sample of this size."""


def estimate(
    cells: Cells,
    figure: Figure | None,
    bounds: tuple[float, float],
    name: str = "score",
    error_rate: float = ERROR_RATE,
) -> dict[str, Any]:
    """With too few raters or items, `low` and `high` are None."""
    found: dict[str, Any] = {name: figure and float(figure.value), "low": None, "high": None}
    if figure and math.isfinite(margin := cells.margin(figure.gradient, error_rate)):
        found["low"] = float(max(bounds[0], figure.value - margin - max(figure.bias, 0)))
        found["high"] = float(min(bounds[1], figure.value + margin - min(figure.bias, 0)))
    return found


def ranked(figures: Mapping[str, Figure]) -> list[str]:
    return sorted(figures, key=lambda model: -round(figures[model].value, 9))


def differences(cells: Cells, figures: Mapping[str, Figure], widest: float) -> list[dict[str, Any]]:
    """The intervals hold all at once (Bonferroni), so many pairs make no more false alarms."""
    pairs, found = list(combinations(ranked(figures), 2)), []
    for first, second in pairs:
        a, b = figures[first], figures[second]
        gap = Figure(a.value - b.value, a.gradient - b.gradient, a.bias - b.bias)
        values = estimate(cells, gap, (-widest, widest), "difference", ERROR_RATE / len(pairs))
        clear = values["low"] is not None and values["low"] > 0
        found.append({"first": first, "second": second, **values, "clear": clear})
    return found
