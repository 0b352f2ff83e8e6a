"""Reading quality off a temperature curve at a given diversity, and comparing two curves there."""

import math
from collections.abc import Sequence
from itertools import pairwise

from catgan.metrics.intervals import Estimate

Curve = Sequence[tuple[Estimate, Estimate]]
"""(diversity, quality) at each temperature, in rising order of temperature."""


def _margin(estimate: Estimate) -> float:
    return (estimate.high - estimate.low) / 2


def quality_at(curve: Curve, diversity: float) -> Estimate | None:
    """Interpolate linearly; None where the curve never has that diversity.

    The interval adds the diversity's own uncertainty, through the slope, to the quality's. It
    treats the two as independent, which makes it somewhat wide.
    """
    for (x0, y0), (x1, y1) in pairwise(curve):
        if x0.value != x1.value and min(x0.value, x1.value) <= diversity <= max(x0.value, x1.value):
            share = (diversity - x0.value) / (x1.value - x0.value)
            slope = (y1.value - y0.value) / (x1.value - x0.value)
            value = y0.value + share * (y1.value - y0.value)
            margin = math.hypot(
                (1 - share) * _margin(y0) + share * _margin(y1),
                slope * ((1 - share) * _margin(x0) + share * _margin(x1)),
            )
            return Estimate(value, value - margin, value + margin)
    return None


def difference(first: Estimate, second: Estimate) -> Estimate:
    """`first` less `second`, treating them as independent."""
    value, margin = first.value - second.value, math.hypot(_margin(first), _margin(second))
    return Estimate(value, value - margin, value + margin)


def shared_diversity(curves: Sequence[Curve], wanted: float | None = None) -> float | None:
    """`wanted` if every curve reaches it, or else the middle of the range that they share."""
    ranges = [[x.value for x, _ in curve] for curve in curves]
    if not all(ranges):
        return None
    low, high = max(map(min, ranges)), min(map(max, ranges))
    if low >= high:
        return None
    return wanted if wanted is not None and low <= wanted <= high else (low + high) / 2
