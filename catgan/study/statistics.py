"""Krippendorff's α, and a plain bootstrap that the report's intervals are tested against."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from catgan.metrics.intervals import harmonic_mean

Floats = NDArray[np.float64]
RESAMPLES = 1000
_AT_ONCE = 50
ITEM = ["model", "category", "item"]


@dataclass(frozen=True)
class Means:
    """Each model and category's mean: the observed one, then one for each resample."""

    cells: list[tuple[str, str]]
    values: Floats
    items: list[int]

    def of_model(self, model: str, harmonic: bool) -> Floats:
        rows = self.values[[name == model for name, _ in self.cells]]
        return harmonic_mean(rows) if harmonic else rows.mean(0)


def category_means(ratings: pd.DataFrame, resamples: int = RESAMPLES, seed: int = 0) -> Means:
    """Ratings are averaged within an item, and items within a category.

    A resample draws raters, the same ones for all models, and independently draws items within
    each model and category. An item with none of the drawn raters drops out of that resample.
    """
    from scipy.sparse import csr_array  # noqa: PLC0415 - the page starts without scipy

    by_item = ratings.groupby(ITEM, sort=True)
    places = (by_item.ngroup().to_numpy(), pd.factorize(ratings["rater"], sort=True)[0])
    sums = csr_array((ratings["score"].to_numpy(float), places))
    counts = csr_array((np.ones(len(ratings)), places))
    cells = by_item.size().groupby(level=[0, 1]).size()
    sizes, raters = cells.to_numpy(), sums.shape[1]
    starts = sizes.cumsum() - sizes

    def average(weights: NDArray[np.int64], rows: NDArray[np.int64]) -> Floats:
        rated = np.take_along_axis(counts @ weights, rows, 0)
        means = np.take_along_axis(sums @ weights, rows, 0) / np.maximum(rated, 1)
        with np.errstate(invalid="ignore"):
            return np.add.reduceat(means, starts) / np.add.reduceat(rated > 0, starts, dtype=float)

    rng = np.random.default_rng(seed)
    first, size = (np.repeat(column, sizes)[:, None] for column in (starts, sizes))
    values = [average(np.ones((raters, 1), int), np.arange(len(first))[:, None])]
    for done in range(0, resamples, _AT_ONCE):
        count = min(_AT_ONCE, resamples - done)
        weights = rng.multinomial(raters, np.full(raters, 1 / raters), count).T
        values.append(
            average(weights, first + (rng.random((len(first), count)) * size).astype(int))
        )
    return Means(list(cells.index), np.hstack(values), sizes.tolist())


def interval(values: Floats) -> tuple[float, float]:
    """The middle 95% of the resamples, which follow the observed value."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        low, high = np.nanpercentile(values[1:], [2.5, 97.5])
    return float(low), float(high)


def ordinal_alpha(ratings: pd.DataFrame) -> float | None:
    """Krippendorff's α. None if no item has two ratings, or all of those ratings are equal."""

    def distances(totals: Floats) -> Floats:
        ranks = totals.cumsum() - totals / 2
        return (ranks[:, None] - ranks) ** 2

    return _alpha(ratings, distances)


def nominal_alpha(ratings: pd.DataFrame) -> float | None:
    """The same for answers that have no order."""
    return _alpha(ratings, lambda totals: 1 - np.eye(len(totals)))


def _alpha(ratings: pd.DataFrame, metric: Callable[[Floats], Floats]) -> float | None:
    table = ratings.groupby([*ITEM, "score"]).size().unstack(fill_value=0).to_numpy(float)
    table = table[table.sum(1) > 1]
    weighted = table / (table.sum(1, keepdims=True) - 1)
    coincidences = weighted.T @ table - np.diag(weighted.sum(0))
    totals = table.sum(0)
    distances = metric(totals)
    expected = totals @ distances @ totals
    if not expected:
        return None
    return float(1 - (totals.sum() - 1) * (coincidences * distances).sum() / expected)
