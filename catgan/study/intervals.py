"""Intervals for figures that are made of mean ratings, allowing for both raters and items.

A figure is a smooth function of the means of cells, such as a model in a category. Its variance
comes by the delta method, clustered on raters and on items (Cameron, Gelbach and Miller 2011),
with Bell and McCaffrey's correction for few clusters. Each part gets Student's t for its own
number of clusters, so that three raters of 500 items count as three.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from catgan.metrics.intervals import Floats

Codes = NDArray[np.intp]
_CAUTION = 0.8
"""Raters' means are bounded and skewed, which makes Student's t a little short for a few."""


def _codes(*columns: Any) -> Codes:
    """Number the distinct rows of some columns from 0."""
    codes = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        own, distinct = pd.factorize(column, sort=True)
        codes = pd.factorize(codes * len(distinct) + own, sort=True)[0]
    return codes


class _Clusters:
    """For each cluster and cell that meet: the cluster's share of the cell, and its pull on it."""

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

    def __init__(self, ratings: pd.DataFrame, by: Sequence[str], scale: tuple[int, int]) -> None:
        cell = _codes(*(ratings[column] for column in by))
        item, rater = _codes(cell, ratings["category"], ratings["item"]), _codes(ratings["rater"])
        group = _codes(ratings["group"]) if "group" in ratings else item
        own = ratings["weight"].to_numpy(float) if "weight" in ratings else np.ones(len(ratings))
        scores, (_, first) = ratings["score"].to_numpy(float), np.unique(cell, return_index=True)
        self.names = list(zip(*(ratings[column].iloc[first] for column in by), strict=True))
        self.scale, self.ratings = scale, np.bincount(cell)
        self._parts = len(own) / own.sum()
        """How many raters it takes to make one score. Each such panel has a mean of its own."""
        self.items = np.bincount(cell[np.unique(item, return_index=True)[1]])
        weights = own / np.bincount(item, own)[item] / self.items[cell]
        self.means = np.bincount(cell, weights * scores).round(12)
        residuals = scores - self.means[cell]
        # A part of a score also moves the scores that it completes, so it pulls like a whole one.
        self._raters = _Clusters(rater, cell, weights, residuals / own)
        self._items = _Clusters(group, cell, weights, residuals)
        self._both = _Clusters(_codes(rater, group), cell, weights, residuals)
        self.variances = np.bincount(self._items.cell, self._items.influence**2)
        """Of each cell's mean, from its items."""

    def margin(self, gradient: Floats, error_rate: float = 0.05) -> float:
        """Half the interval of a figure that moves with the cells' means by `gradient`.

        It is NaN if one of those cells has only one rater or one item.
        """
        from scipy.special import stdtrit  # noqa: PLC0415 - the page starts without scipy

        needed = gradient != 0
        if (
            self._raters.sizes[needed].min() <= round(self._parts)
            or self._items.sizes[needed].min() < 2
        ):
            return math.nan
        raters, items = (clusters.effective(gradient) for clusters in (self._raters, self._items))
        freedom = max(raters - self._parts, 1)
        t_raters = stdtrit(freedom, 1 - _CAUTION * error_rate / 2)
        t_items = stdtrit(max(items - 1, 1), 1 - error_rate / 2)
        of_raters = self._raters.variance(gradient) * max(raters - 1, 1) / freedom
        of_items = self._items.variance(gradient)
        of_items_alone = max(of_items - self._both.variance(gradient), 0)
        seen = t_raters**2 * of_raters + t_items**2 * of_items_alone
        # The rule of three: n items can all miss a kind of item that makes up 3/n of the whole.
        # So equal scores never give an interval of no width.
        farthest = np.maximum(self.means - self.scale[0], self.scale[1] - self.means)
        unseen = -math.log(error_rate) / items * (np.abs(gradient) @ farthest)
        return math.sqrt(max(seen, t_items**2 * of_items) + unseen**2)
