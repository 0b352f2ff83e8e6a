"""Figures as ratios of per-sentence sums, and their bootstrap intervals."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


class Ratio(NamedTuple):
    """One group's figure, Σ above ÷ Σ below, with one term a sentence."""

    above: Floats
    below: Floats

    @classmethod
    def of(cls, above: ArrayLike, below: ArrayLike = 1.0) -> "Ratio":
        values = np.asarray(above, dtype=float)
        return cls(values, np.broadcast_to(np.asarray(below, dtype=float), values.shape))


class Estimate(NamedTuple):
    """A figure with its 95% interval. All three are NaN where it is undefined."""

    value: float
    low: float
    high: float


Estimates = dict[str, Estimate]
Verdict = Literal["ahead", "behind", "unclear"]


def verdict(difference: Estimate, higher_is_better: bool = True) -> Verdict:
    """Whether a system is clearly ahead of another, given its figure minus the other's.

    A lead is clear only if the whole interval lies on one side of zero.
    """
    if difference.low > 0:
        return "ahead" if higher_is_better else "behind"
    if difference.high < 0:
        return "behind" if higher_is_better else "ahead"
    return "unclear"


def as_json(estimates: Estimates) -> dict[str, dict[str, float]]:
    return {key: {k: round(v, 4) for k, v in e._asdict().items()} for key, e in estimates.items()}


def harmonic_mean(values: ArrayLike) -> Floats:
    """Over the first axis. Zero if any value is zero."""
    with np.errstate(divide="ignore"):
        return 1 / np.mean(1 / np.asarray(values, dtype=float), axis=0)


def estimate(
    groups: Sequence[Ratio], harmonic: bool = False, resamples: int = 500, seed: int = 0
) -> Estimate:
    """Pool the groups, or take their harmonic mean. Sentences are resampled within each group."""
    rng = np.random.default_rng(seed)
    above, below = np.zeros((2, len(groups), resamples + 1))
    for index, group in enumerate(groups):
        count = len(group.above)
        rows = np.vstack([np.arange(count), rng.integers(max(count, 1), size=(resamples, count))])
        above[index], below[index] = group.above[rows].sum(1), group.below[rows].sum(1)
    with np.errstate(divide="ignore", invalid="ignore"):
        values = harmonic_mean(above / below) if harmonic else above.sum(0) / below.sum(0)
    value, replicates = float(values[0]), values[1:][np.isfinite(values[1:])]
    if not np.isfinite(value):
        return Estimate(np.nan, np.nan, np.nan)
    low, high = np.percentile(replicates, [2.5, 97.5]) if len(replicates) else (value, value)
    return Estimate(value, float(low), float(high))
