"""Reading quality off a temperature curve at a given diversity."""

import math
from collections.abc import Sequence
from itertools import pairwise

from catgan.metrics.intervals import Estimate

Curve = Sequence[tuple[Estimate, Estimate]]
"""(diversity, quality) at each temperature, in rising order of temperature."""


def quality_at(curve: Curve, diversity: float) -> Estimate | None:
    """The quality at a diversity, by linear interpolation, or None if the curve never reaches it.

    The interval adds the diversity's own uncertainty, through the slope, to the quality's. It
    treats the two as independent, which makes it somewhat wide.
    """
    for (x0, y0), (x1, y1) in pairwise(curve):
        if x0.value != x1.value and min(x0.value, x1.value) <= diversity <= max(x0.value, x1.value):
            share = (diversity - x0.value) / (x1.value - x0.value)
            slope = (y1.value - y0.value) / (x1.value - x0.value)
            value = y0.value + share * (y1.value - y0.value)
            margin = math.hypot(
                (1 - share) * y0.margin + share * y1.margin,
                slope * ((1 - share) * x0.margin + share * x1.margin),
            )
            return Estimate.around(value, margin)
    return None


def shared_diversity(curves: Sequence[Curve], wanted: float | None = None) -> float | None:
    """`wanted` if every curve reaches it, or else the middle of the range that they share."""
    ranges = [[x.value for x, _ in curve] for curve in curves]
    if not all(ranges):
        return None
    low, high = max(map(min, ranges)), min(map(max, ranges))
    if low >= high:
        return None
    return wanted if wanted is not None and low <= wanted <= high else (low + high) / 2
