"""The result of A/B questions: win rates, and a Bradley–Terry ranking."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from catgan.study.design import BOTH, NEITHER, A, B
from catgan.study.figures import Figure, differences, estimate, ranked
from catgan.study.intervals import Cells
from catgan.study.statistics import nominal_alpha

_POINTS = {A: 1.0, B: 0.0, BOTH: 0.5, NEITHER: 0.5}
_SHARE = (0, 1)


def compare(ratings: pd.DataFrame, models: Sequence[str]) -> dict[str, Any]:
    """A model's `score` is its share of wins against each other model, averaged over those.

    "Both" and "neither" are half a win. There are no strengths until every pairing has an answer.
    """
    if ratings.empty:
        return {"models": {}, "differences": [], "pairs": [], "alpha": None}
    points = ratings.assign(score=ratings["score"].map(_POINTS))
    cells = Cells(points, ["model", "other_model"], _SHARE)
    counts = Counter(zip(ratings["model"], ratings["other_model"], ratings["score"], strict=True))
    pairs = [
        {
            "first": first,
            "second": second,
            **estimate(cells, Figure(mean, unit), _SHARE),
            **{
                name: counts[first, second, answer]
                for name, answer in {
                    "wins": A,
                    "losses": B,
                    "both": BOTH,
                    "neither": NEITHER,
                }.items()
            },
        }
        for (first, second), mean, unit in zip(
            cells.names, cells.means, np.eye(len(cells.names)), strict=True
        )
    ]
    sides = {m: np.array([(a == m) - (b == m) for a, b in cells.names]) for m in models}
    rates = {
        model: Figure(0.5 + own @ (cells.means - 0.5) / (len(models) - 1), own / (len(models) - 1))
        for model, own in sides.items()
        if np.count_nonzero(own) == len(models) - 1
    }
    whole, found = len(rates) == len(models), {}
    for model in dict.fromkeys([*ranked(rates), *models]):
        rate = estimate(cells, rates.get(model), _SHARE)
        found[model] = {
            **rate,
            "strength": _strength(cells, models, model, rate) if whole else dict.fromkeys(rate),
            "categories": {},
            "items": int(np.abs(sides[model]) @ cells.items),
            "ratings": int(np.abs(sides[model]) @ cells.ratings),
        }
    gaps = differences(cells, rates, 1)
    return {"models": found, "differences": gaps, "pairs": pairs, "alpha": nominal_alpha(ratings)}


def _strength(
    cells: Cells, models: Sequence[str], model: str, rate: Mapping[str, float | None]
) -> dict[str, float | None]:
    """In log-odds, with a mean of zero over the models. Every pairing weighs the same.

    The ends of its interval are the strengths at the ends of the win rate's. Unlike a symmetric
    interval, that still says something of a model that never lost.
    """
    import choix  # noqa: PLC0415 - the page starts without scipy

    first, second = np.array([[models.index(name) for name in pair] for pair in cells.names]).T
    index, counts = models.index(model), np.ones((len(models), len(models)))
    counts[first, second] = counts[second, first] = cells.ratings
    others = np.arange(len(models)) != index

    def at(wanted: float) -> float:
        shares = np.zeros_like(counts)
        shares[first, second], shares[second, first] = cells.means, 1 - cells.means
        own = shares[index, others]
        if abs(change := wanted - own.mean()) > 1e-9:
            room = 1 - own if change > 0 else own
            own = own + change * room / room.mean()
        shares[index, others], shares[others, index] = own, 1 - own
        # One tie is added to each pairing, or a model that never lost would be infinitely strong.
        wins = (counts * shares + 0.5) / (counts + 1) * (1 - np.eye(len(models)))
        return float(choix.ilsr_pairwise_dense(wins, max_iter=10_000, tol=1e-6)[index])

    return {end: None if value is None else at(value) for end, value in rate.items()}
