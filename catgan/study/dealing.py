"""Choosing the items of a round, and counting how often each item has been rated."""

import heapq
import random
import time
from collections import Counter
from collections.abc import Collection, Mapping

from catgan.study.design import Study
from catgan.study.progress import everyone
from catgan.study.store import Cursor, Store

Cell = tuple[str, str]
"""Model and category."""
RESERVED_SECONDS = 1800
"""For this long, an item that is dealt but unanswered counts as half a rating."""


def deal(
    study: Study, seen: Collection[str], ratings: Mapping[str, float], rng: random.Random
) -> list[str]:
    """The ids of one round's items and checks in random order, or none if no item is left.

    The round is balanced over models and categories. Within that, the items with the fewest
    `ratings` come first. None is among those that the rater has `seen`.
    """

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


class _Tally:
    """A list of items for each rater, and how many of those lists hold each item."""

    def __init__(self) -> None:
        self.items: dict[str, list[str]] = {}
        self.totals = Counter[str]()

    def set(self, rater: str, items: list[str]) -> None:
        self.totals.subtract(self.items.pop(rater, ()))
        if items:
            self.items[rater] = items
            self.totals.update(items)


class Coverage:
    """Counts each item's ratings, rereading only the raters with new records. Not thread-safe."""

    def __init__(self, study: Study, store: Store) -> None:
        self.study, self.store = study, store
        self._reset()

    def _reset(self) -> None:
        self._cursor, self._rated, self._held = Cursor(), _Tally(), _Tally()
        self._dealt_at: dict[str, float] = {}

    def counts(self) -> dict[str, float]:
        """Each item's ratings, without those excluded, plus a half for each open round with it."""
        cursor = self.store.cursor()
        if cursor.epoch != self._cursor.epoch:
            self._reset()
        for progress in everyone(self.study, self.store, self._cursor.row):
            rater, answers, exclusion = progress.rater, progress.answers, progress.exclusion()
            rated = {key for key, answer in answers.items() if answer.body["scores"]}
            self._rated.set(rater, list(rated - exclusion.items if exclusion else rated))
            self._held.set(rater, [key for key in progress.items if key not in answers])
            self._dealt_at[rater] = max((dealt.at for dealt in progress.rounds), default=0)
        self._cursor, expired = cursor, time.time() - RESERVED_SECONDS
        for rater in [rater for rater in self._held.items if self._dealt_at[rater] < expired]:
            self._held.set(rater, [])
        counts: dict[str, float] = dict(self._rated.totals)
        for key, held in self._held.totals.items():
            if held:  # Capped, or a flood of abandoned rounds would drown the real counts.
                counts[key] = counts.get(key, 0) + min(held, self.study.raters) / 2
        return counts
