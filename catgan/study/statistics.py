"""Intervals that allow for the spread of both raters and items, and agreement among raters.

A figure is a smooth function of the means of cells, such as a model in a category. Its variance
comes by the delta method, clustered on raters and on items (Cameron, Gelbach and Miller 2011),
with Bell and McCaffrey's correction for few clusters. Each part gets Student's t for its own
number of clusters, so that three raters of 500 items count as three.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from catgan.metrics.intervals import Estimate, Floats, verdict
from catgan.study.design import Scale

Codes = NDArray[np.intp]
ITEM = ["model", "category", "item"]
"""The columns that together identify an item."""
ERROR_RATE = 0.05
CAUTION = 0.8
"""Raters' means are bounded and skewed, which makes Student's t a little short for a few."""


class Figure(NamedTuple):
    """The value of a smooth function of the cells' means."""

    value: float
    gradient: Floats
    """With respect to the means of the cells."""
    bias: float = 0
    """How far off the value is expected to be in a sample of this size."""


def _codes(*columns: Any) -> Codes:
    """Number the distinct rows of some columns from 0."""
    codes = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        numbers, distinct = pd.factorize(column, sort=True)
        codes = pd.factorize(codes * len(distinct) + numbers, sort=True)[0]
    return codes


class _Clusters:
    """Ratings grouped into clusters, such as raters, for a cluster-robust variance.

    Each array has an entry for every cluster and cell that share a rating. `share` is the cluster's
    weight in the cell's mean, and `influence` is the sum of its weighted residuals there.
    """

    def __init__(self, cluster: Codes, cell: Codes, weights: Floats, residuals: Floats) -> None:
        meeting = _codes(cluster, cell)
        _, first = np.unique(meeting, return_index=True)
        self.cluster, self.cell = cluster[first], cell[first]
        self.share = np.bincount(meeting, weights)
        room = np.maximum(1 - self.share, 1e-12)
        self.influence = np.bincount(meeting, weights * residuals) / np.sqrt(room)
        self.sizes = np.bincount(self.cell)

    def variance(self, gradient: Floats) -> float:
        return float((np.bincount(self.cluster, gradient[self.cell] * self.influence) ** 2).sum())

    def effective(self, gradient: Floats) -> float:
        """Kish's number of clusters: fewer than there are, if some weigh more than others."""
        shares = np.bincount(self.cluster, np.abs(gradient[self.cell]) * self.share)
        return float(shares.sum() ** 2 / (shares**2).sum())


class Cells:
    """Ratings averaged within an item, and items within a cell.

    The table has `rater`, `item`, `category`, `score` and the columns `by`. It may have `group`,
    for items that are not independent, and `weight`, for a rater who gave only part of a score.
    """

    def __init__(self, ratings: pd.DataFrame, by: Sequence[str], scale: Scale) -> None:
        cell = _codes(*(ratings[column] for column in by))
        item, rater = _codes(cell, ratings["category"], ratings["item"]), _codes(ratings["rater"])
        group = _codes(ratings["group"]) if "group" in ratings else item
        parts = np.asarray(ratings.get("weight", np.ones(len(ratings))), dtype=float)
        scores, (_, first) = ratings["score"].to_numpy(float), np.unique(cell, return_index=True)
        self.names = list(zip(*(ratings[column].iloc[first] for column in by), strict=True))
        self.scale, self.ratings = scale, np.bincount(cell)
        self._raters_per_score = len(parts) / parts.sum()
        """Above 1 if raters answer different questions. Each costs a degree of freedom."""
        self.items = np.bincount(cell[np.unique(item, return_index=True)[1]])
        weights = parts / np.bincount(item, parts)[item] / self.items[cell]
        self.means = np.bincount(cell, weights * scores).round(12)
        residuals = scores - self.means[cell]
        # A part of a score also moves the scores that it completes, so it pulls like a whole one.
        self._raters = _Clusters(rater, cell, weights, residuals / parts)
        self._items = _Clusters(group, cell, weights, residuals)
        self._both = _Clusters(_codes(rater, group), cell, weights, residuals)
        self.variances = np.bincount(self._items.cell, self._items.influence**2)
        """The variance of each cell's mean that comes from its items."""

    def estimate(
        self, figure: Figure | None, bounds: Scale | None = None, error_rate: float = ERROR_RATE
    ) -> Estimate:
        """The figure with its interval, whose ends are NaN if there are too few raters or items."""
        if figure is None:
            return Estimate(math.nan, math.nan, math.nan)
        margin = self._margin(figure.gradient, error_rate)
        ends = [-margin - max(figure.bias, 0), margin - min(figure.bias, 0)]
        low, high = np.clip(figure.value + np.array(ends), *(bounds or self.scale))
        return Estimate(float(figure.value), float(low), float(high))

    def differences(self, figures: Mapping[str, Figure]) -> list[dict[str, Any]]:
        """A record for each pair of models. The intervals hold all at once (Bonferroni)."""
        pairs, width = list(combinations(ranked(figures), 2)), self.scale.high - self.scale.low
        records = []
        for first, second in pairs:
            a, b = figures[first], figures[second]
            gap = Figure(a.value - b.value, a.gradient - b.gradient, a.bias - b.bias)
            difference = self.estimate(gap, Scale(-width, width), ERROR_RATE / len(pairs))
            records.append(
                {
                    "first": first,
                    "second": second,
                    **as_record(difference, "difference"),
                    "clear": verdict(difference) == "ahead",
                }
            )
        return records

    def _margin(self, gradient: Floats, error_rate: float) -> float:
        """Half the interval of a figure that moves with the cells' means by `gradient`.

        It is NaN if one of those cells has only one rater or one item.
        """
        from scipy.special import stdtrit  # noqa: PLC0415 - the page starts without scipy

        needed = gradient != 0
        too_few_raters = self._raters.sizes[needed].min() <= round(self._raters_per_score)
        if too_few_raters or self._items.sizes[needed].min() < 2:
            return math.nan
        raters, items = (clusters.effective(gradient) for clusters in (self._raters, self._items))
        freedom = max(raters - self._raters_per_score, 1)
        t_raters = stdtrit(freedom, 1 - CAUTION * error_rate / 2)
        t_items = stdtrit(max(items - 1, 1), 1 - error_rate / 2)
        of_raters = self._raters.variance(gradient) * max(raters - 1, 1) / freedom
        of_items = self._items.variance(gradient)
        of_items_alone = max(of_items - self._both.variance(gradient), 0)
        seen = t_raters**2 * of_raters + t_items**2 * of_items_alone
        # The rule of three: n items can all miss a kind of item that makes up 3/n of the whole.
        # So equal scores never give an interval of no width.
        farthest = np.maximum(self.means - self.scale.low, self.scale.high - self.means)
        unseen = -math.log(error_rate) / items * (np.abs(gradient) @ farthest)
        return math.sqrt(max(seen, t_items**2 * of_items) + unseen**2)


def as_record(estimate: Estimate, name: str = "score") -> dict[str, Any]:
    """An estimate as a report holds it, with None for what is undefined."""
    pairs = zip((name, "low", "high"), estimate, strict=True)
    return {key: None if math.isnan(value) else value for key, value in pairs}


def ranked(figures: Mapping[str, Figure]) -> list[str]:
    """The models' names, best first."""
    return sorted(figures, key=lambda model: -round(figures[model].value, 9))


def krippendorff_alpha(ratings: pd.DataFrame, ordinal: bool) -> float | None:
    """The raters' agreement. None if no item has two ratings, or all of those ratings are equal.

    α is one minus the variance within items over the whole variance. Ordinal scores are taken as
    their mean ranks, and answers that have no order as one-hot vectors.
    """
    scores = ratings[ratings.duplicated(ITEM, keep=False)].set_index(ITEM)["score"]
    if scores.nunique() < 2:
        return None
    points = scores.rank().to_frame() if ordinal else pd.get_dummies(scores, dtype=float)
    items = points.groupby(level=ITEM)
    within = (items.var().sum(axis=1) * items.size()).sum() / len(points)
    return float(1 - within / points.var().sum())
