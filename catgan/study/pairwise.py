"""The result of A/B questions: win rates, and a Bradley–Terry ranking."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from catgan.metrics.intervals import Estimate
from catgan.study.design import BOTH, NEITHER, A, B, Scale
from catgan.study.statistics import Cells, Figure, as_record, krippendorff_alpha, ranked

_POINTS = {A: 1.0, B: 0.0, BOTH: 0.5, NEITHER: 0.5}
_OUTCOMES = {"wins": A, "losses": B, "both": BOTH, "neither": NEITHER}


def compare(ratings: pd.DataFrame, models: Sequence[str]) -> dict[str, Any]:
    """A model's `score` is its share of wins against each other model, averaged over those.

    "Both" and "neither" are half a win. There are no strengths until every pairing has an answer.
    """
    if ratings.empty:
        return {"models": {}, "differences": [], "pairs": [], "alpha": None}
    points = ratings.assign(score=ratings["score"].map(_POINTS))
    cells = Cells(points, ["model", "other_model"], Scale(0, 1))
    counts = Counter(zip(ratings["model"], ratings["other_model"], ratings["score"], strict=True))
    pairs = [
        {
            "first": first,
            "second": second,
            **as_record(cells.estimate(Figure(mean, unit))),
            **{name: counts[first, second, answer] for name, answer in _OUTCOMES.items()},
        }
        for (first, second), mean, unit in zip(
            cells.names, cells.means, np.eye(len(cells.names)), strict=True
        )
    ]
    # For each model and pairing: 1 if the model is its first, -1 if its second, and otherwise 0.
    sides = {m: np.array([(a == m) - (b == m) for a, b in cells.names]) for m in models}
    opponents = len(models) - 1
    rates = {
        model: Figure(0.5 + signs @ (cells.means - 0.5) / opponents, signs / opponents)
        for model, signs in sides.items()
        if np.count_nonzero(signs) == opponents
    }
    complete, records = len(rates) == len(models), {}
    for model in dict.fromkeys([*ranked(rates), *models]):
        rate = cells.estimate(rates.get(model))
        strength = _strength(cells, models, model, rate) if complete else cells.estimate(None)
        records[model] = {
            **as_record(rate),
            "strength": as_record(strength),
            "categories": {},
            "items": int(np.abs(sides[model]) @ cells.items),
            "ratings": int(np.abs(sides[model]) @ cells.ratings),
        }
    return {
        "models": records,
        "differences": cells.differences(rates),
        "pairs": pairs,
        "alpha": krippendorff_alpha(ratings, ordinal=False),
    }


def _strength(cells: Cells, models: Sequence[str], model: str, rate: Estimate) -> Estimate:
    """A model's Bradley–Terry strength in log-odds, centred on zero. Pairings weigh equally.

    The ends of its interval are the strengths at the ends of the win rate's. Unlike a symmetric
    interval, that still says something of a model that never lost.
    """
    import choix  # noqa: PLC0415 - the page starts without scipy

    first, second = np.array([[models.index(name) for name in pair] for pair in cells.names]).T
    index, counts = models.index(model), np.ones((len(models), len(models)))
    counts[first, second] = counts[second, first] = cells.ratings
    others = np.arange(len(models)) != index

    def strength_at(win_rate: float) -> float:
        shares = np.zeros_like(counts)
        shares[first, second], shares[second, first] = cells.means, 1 - cells.means
        won = shares[index, others]
        if abs(change := win_rate - won.mean()) > 1e-9:
            room = 1 - won if change > 0 else won
            won = won + change * room / room.mean()
        shares[index, others], shares[others, index] = won, 1 - won
        # One tie is added to each pairing, or a model that never lost would be infinitely strong.
        wins = (counts * shares + 0.5) / (counts + 1) * (1 - np.eye(len(models)))
        return float(choix.ilsr_pairwise_dense(wins, max_iter=10_000, tol=1e-6)[index])

    return Estimate(*(value if math.isnan(value) else strength_at(value) for value in rate))
