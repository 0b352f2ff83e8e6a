"""Dealing a round: least-rated first, balanced over models and categories, in its own order."""

import heapq
import random
from collections import Counter
from collections.abc import Collection, Mapping

from catgan.study.design import Study

Cell = tuple[str, str]
"""Model and category."""


def deal(
    study: Study, seen: Collection[str], ratings: Mapping[str, float], rng: random.Random
) -> list[str]:
    """The ids of one round's items and checks, none of them `seen`. Empty if no item is left."""

    def neediest_last(keys: list[str]) -> list[str]:
        unseen = [(ratings.get(key, 0), rng.random(), key) for key in keys if key not in seen]
        return [key for *_, key in reversed(heapq.nsmallest(study.round_items, unseen))]

    queues = {cell: queue for cell, keys in study.cells.items() if (queue := neediest_last(keys))}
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
    checks = sorted(study.checks.difference(seen)) if dealt else []
    dealt += rng.sample(checks, min(len(checks), study.round_checks))
    rng.shuffle(dealt)
    return dealt
