"""The rules by which attention checks exclude a rater."""

from collections.abc import Sequence
from statistics import fmean

from catgan.study.design import NEITHER, A

PASSING = 2
"""The highest score that a scrambled sentence may get."""
_ENOUGH = 10
Scores = Sequence[int | None]
"""Answers to the first question. None is a skip."""


def failure(checks: Scores, others: Scores, pairwise: bool = False) -> str | None:
    """Why these answers to the checks, and to the other items, should not count."""
    checked, rated = ([s for s in scores if s is not None] for scores in (checks, others))
    # In an A/B check, A is a system's sentence and B a scrambled one.
    failed = sum(s not in (A, NEITHER) if pairwise else s > PASSING for s in checked)
    if checked and 2 * failed >= len(checked):
        found = f"{failed} of {len(checked)} scrambled sentences"
        return f"judged {found} good" if pairwise else f"gave {found} more than {PASSING}"
    if len(others) >= _ENOUGH and 2 * len(rated) < len(others):
        return f"skipped {len(others) - len(rated)} of {len(others)} items"
    if len(checks) > 1 and 2 * len(checked) < len(checks):
        return f"skipped {len(checks) - len(checked)} of {len(checks)} attention checks"
    if checked and len(rated) >= _ENOUGH:
        if pairwise and {*checked, *rated} == {NEITHER}:
            return "answered “neither” every time"
        if not pairwise and fmean(rated) <= fmean(checked):
            return "rated the sentences no higher than the scrambled ones"
    return None
