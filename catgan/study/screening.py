"""The rules by which attention checks exclude a rater."""

from collections.abc import Sequence
from statistics import fmean

from catgan.study.design import FIVE_POINTS, NEITHER, A, Scale

PASSING = 2
"""The highest score, from 1 to 5, that passes a check."""
_ENOUGH = 10
"""Items that a rater must have answered before their answers as a whole are judged."""
Scores = Sequence[float | None]
"""Answers to the first question. None is a skip."""


def failure(
    checks: Scores,
    others: Scores,
    pairwise: bool = False,
    explicit: bool = False,
    scale: Scale = FIVE_POINTS,
) -> str | None:
    """Why a rater with these answers to the checks and the other items is excluded, if they are.

    An `explicit` check names its answer. Any other is a scrambled sentence.
    """
    checked, rated = ([s for s in scores if s is not None] for scores in (checks, others))
    passing = scale.point(PASSING)
    # In an A/B check, B is the wrong side.
    failed = sum(score not in (A, NEITHER) if pairwise else score > passing for score in checked)
    if checked and 2 * failed >= len(checked):
        share = f"{failed} of {len(checked)}"
        if explicit:
            return f"failed {share} attention checks"
        if pairwise:
            return f"judged {share} scrambled sentences good"
        return f"gave {share} scrambled sentences more than {passing:g}"
    if len(others) >= _ENOUGH and 2 * len(rated) < len(others):
        return f"skipped {len(others) - len(rated)} of {len(others)} items"
    if len(checks) > 1 and 2 * len(checked) < len(checks):
        return f"skipped {len(checks) - len(checked)} of {len(checks)} attention checks"
    if checked and len(rated) >= _ENOUGH:
        if pairwise and {*checked, *rated} == {NEITHER}:
            return "answered “neither” every time"
        if not (pairwise or explicit) and fmean(rated) <= fmean(checked):
            return "rated the sentences no higher than the scrambled ones"
    return None
