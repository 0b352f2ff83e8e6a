"""Dealing a round: least-rated first, balanced over models and categories, in its own order."""

import random
from collections import Counter
from collections.abc import Collection, Mapping

from catgan.study.design import CHECK, Study

Cell = tuple[str, str]
"""Model and category."""


def deal(
    study: Study, seen: Collection[str], ratings: Mapping[str, float], rng: random.Random
) -> list[str]:
    """The ids of one round's items and checks, none of them `seen`. Empty if no item is left."""
    unseen = [key for key in study.twins if key not in seen]
    rng.shuffle(unseen)
    queues: dict[Cell, list[str]] = {}
    checks = [key for key in unseen if study.twins[key][0].model == CHECK]
    for key in sorted(unseen, key=lambda key: -ratings.get(key, 0)):
        item = study.twins[key][0]
        if item.model != CHECK:
            queues.setdefault((item.model, item.category), []).append(key)
    cells, models, categories = Counter[Cell](), Counter[str](), Counter[str]()

    def need(cell: Cell) -> tuple[float, ...]:
        rated = ratings.get(queues[cell][-1], 0)
        return cells[cell], rated, models[cell[0]], categories[cell[1]], rng.random()

    dealt: list[str] = []
    while queues and len(dealt) < study.round_items:
        cell = min(queues, key=need)
        dealt.append(queues[cell].pop())
        cells[cell] += 1
        models[cell[0]] += 1
        categories[cell[1]] += 1
        if not queues[cell]:
            del queues[cell]
    dealt += checks[: study.round_checks] if dealt else []
    rng.shuffle(dealt)
    return dealt
