"""Attention checks: making them, and the rules by which they exclude a rater."""

import random
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, median

from catgan.data.text.tokens import is_unspaced
from catgan.study.design import CHECK, FIVE_POINTS, NEITHER, A, Item, Scale, by_category_and_model

PASSING = 2
"""The highest score, from 1 to 5, that passes a check."""
_ENOUGH = 10
"""Items that a rater must have answered before their answers as a whole are judged."""
Scores = Sequence[float | None]
"""Answers to the first question. None is a skip."""


def explicit(items: Sequence[Item], pairwise: bool, rng: random.Random) -> list[Item]:
    """Copies of some items, each of which ends by telling the rater what to answer."""
    checks = []
    for item in rng.choices(items, k=len(items) // 10 + 4):
        if pairwise:
            text = f"{item.text} (Attention check: choose this sentence.)"
            wrong = f"{item.text} (Attention check: choose the other sentence.)"
            item = replace(item, other_model=CHECK, other_text=wrong)
        else:
            text = f"{item.text} (Attention check: answer 1 to every question about this one.)"
        checks.append(replace(item, model=CHECK, text=text))
    return checks


def scrambled(items: Sequence[Item], pairwise: bool, rng: random.Random) -> list[Item]:
    """Random words of a category's items, in sentences of the same length and ending.

    In an A/B study, each is the B of a pair whose A is some system's item.
    """
    by_category: dict[str, list[Item]] = {}
    for item in items:
        by_category.setdefault(item.category, []).append(item)
    checks = []
    for category, group in by_category.items():
        texts = [item.text for item in group]
        space = "" if is_unspaced("".join(texts)) else " "
        rows = [text.split() if space else list(text) for text in texts]
        words = [_plain(word) for row in rows for word in row]
        length = max(8, round(median(map(len, rows))))
        endings = Counter(text[-1] if text[-1] in ".。" else "" for text in texts)
        for _ in range(len(group) // 10 + 2):
            text = space.join(rng.choices(words, k=length)) + endings.most_common(1)[0][0]
            text, source = text[0].upper() + text[1:], rng.choice(group).source
            checks.append(Item(model=CHECK, category=category, text=text, source=source))
    if pairwise:
        groups = by_category_and_model(items)
        for index, check in enumerate(checks):
            item = rng.choice(rng.choice(list(groups[check.category].values())))
            checks[index] = replace(item, model=CHECK, other_model=CHECK, other_text=check.text)
    return checks


def _plain(word: str) -> str:
    """The word without the punctuation or the capital letter that its place gave it."""
    word = word.strip(string.punctuation + "。，！？") or word
    return word if word.startswith("I") else word.lower()


def failure(
    checks: Scores,
    others: Scores,
    pairwise: bool = False,
    are_explicit: bool = False,
    scale: Scale = FIVE_POINTS,
) -> str | None:
    """Why a rater with these answers to the checks and the other items is excluded, if they are."""
    checked, rated = ([s for s in scores if s is not None] for scores in (checks, others))
    passing = scale.point(PASSING)
    # In an A/B check, B is the wrong side.
    failed = sum(score not in (A, NEITHER) if pairwise else score > passing for score in checked)
    if checked and 2 * failed >= len(checked):
        share = f"{failed} of {len(checked)}"
        if are_explicit:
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
        if not (pairwise or are_explicit) and fmean(rated) <= fmean(checked):
            return "rated the sentences no higher than the scrambled ones"
    return None
