"""Estimates with 95% intervals, the ways to get one, and the rule for a clear lead."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Z_95 = 1.96
"""Half the width of a 95% interval, in standard errors."""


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

    @classmethod
    def around(cls, value: float, margin: float) -> "Estimate":
        return cls(value, value - margin, value + margin)

    @property
    def margin(self) -> float:
        """Half the width of the interval."""
        return (self.high - self.low) / 2


Estimates = dict[str, Estimate]
Verdict = Literal["ahead", "behind", "unclear"]


def verdict(difference: Estimate) -> Verdict:
    """Whether a system is clearly ahead of another, given its lead over the other.

    A lead is clear only if the whole interval lies on one side of zero.
    """
    if difference.low > 0:
        return "ahead"
    if difference.high < 0:
        return "behind"
    return "unclear"


def leaders(
    systems: Sequence[str], better: Mapping[str, str], gap: Callable[[str, str, str], Estimate]
) -> dict[str, str]:
    """For each figure that has one, the system that is clearly better than each of the others.

    Only a figure on which "higher" or "lower" is `better` can have one. `gap(figure, a, b)` is
    a's figure minus b's.
    """
    best = {}
    for key, direction in better.items():
        wanted = {"higher": "ahead", "lower": "behind"}.get(direction)
        for name in systems:
            if {verdict(gap(key, name, other)) for other in systems if other != name} == {wanted}:
                best[key] = name
    return best


def difference(first: Estimate, second: Estimate) -> Estimate:
    """`first` minus `second`, where the two were measured independently."""
    return Estimate.around(first.value - second.value, math.hypot(first.margin, second.margin))


def mean_interval(values: Sequence[float]) -> Estimate:
    """The mean with Student's interval. The interval of a single value has no width."""
    from scipy.special import stdtrit  # noqa: PLC0415 - the page starts without scipy

    count, mean = len(values), float(np.mean(values))
    if count < 2:
        return Estimate.around(mean, 0.0)
    standard_error = np.std(values, ddof=1) / math.sqrt(count)
    return Estimate.around(mean, float(stdtrit(count - 1, 0.975) * standard_error))


def accuracy_gain(
    correct: NDArray[np.bool], baseline_correct: NDArray[np.bool], cross_validated: bool
) -> Estimate:
    """How many percentage points one classifier gains over another on the same rows.

    The interval is Bonett and Price's (2012), which adds a row to each kind of disagreement. A
    bootstrap is too narrow when the classifiers disagree on only a few rows. In cross-validation
    every row also trains the other folds' classifiers, which can double the variance.
    """
    rows = len(correct)
    wins = int((correct & ~baseline_correct).sum())
    losses = int((~correct & baseline_correct).sum())
    centre, disagreement = (wins - losses) / (rows + 2), (wins + losses + 2) / (rows + 2)
    variance = (disagreement - centre**2) / (rows + 2) * (2 if cross_validated else 1)
    margin = Z_95 * math.sqrt(variance)
    low, high = max(centre - margin, -1), min(centre + margin, 1)
    return Estimate(100 * (wins - losses) / rows, 100 * low, 100 * high)


def percentile_interval(replicates: Floats) -> Estimate:
    """The bootstrap's interval, given a figure on the whole sample and then on each resample."""
    value, resampled = float(replicates[0]), replicates[1:][np.isfinite(replicates[1:])]
    if not math.isfinite(value):
        return Estimate(math.nan, math.nan, math.nan)
    low, high = np.percentile(resampled, [2.5, 97.5]) if len(resampled) else (value, value)
    return Estimate(value, float(low), float(high))


def harmonic_mean(values: ArrayLike) -> Floats:
    """The harmonic mean over the first axis, which is zero if any value is zero."""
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
    return percentile_interval(values)
