"""Choosing the items of a round, and counting how often each item has been rated."""

import heapq
import random
import time
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import chain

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

    def least_rated_last(keys: list[str]) -> list[str]:
        unseen = [(ratings.get(key, 0), rng.random(), key) for key in keys if key not in seen]
        return [key for *_, key in reversed(heapq.nsmallest(study.round_items, unseen))]

    queues = {cell: least_rated_last(keys) for cell, keys in study.cells.items()}
    cells, models, categories = Counter[Cell](), Counter[str](), Counter[str]()

    def priority(cell: Cell) -> tuple[float, ...]:
        rated = ratings.get(queues[cell][-1], 0)
        return cells[cell], rated, models[cell[0]], categories[cell[1]], rng.random()

    dealt: list[str] = []
    while any(queues.values()) and len(dealt) < study.round_items:
        cell = min((cell for cell in queues if queues[cell]), key=priority)
        dealt.append(queues[cell].pop())
        cells[cell] += 1
        models[cell[0]] += 1
        categories[cell[1]] += 1
    checks = sorted(study.checks.difference(seen)) if dealt else []
    dealt += rng.sample(checks, min(len(checks), study.round_checks))
    rng.shuffle(dealt)
    return dealt


class Coverage:
    """Counts each item's ratings, rereading only the raters with new records. Not thread-safe."""

    def __init__(self, study: Study, store: Store) -> None:
        self.study, self.store = study, store
        self._reset()

    def _reset(self) -> None:
        self._cursor, self._totals = Cursor(), Counter[str]()
        self._rated: dict[str, set[str]] = {}
        """By rater: the items that they add to the totals."""
        self._open: dict[str, tuple[float, list[str]]] = {}
        """By rater: when their open round was dealt, and its unanswered items."""

    def counts(self) -> dict[str, float]:
        """Each item's ratings, without those excluded, plus a half for each open round with it."""
        cursor = self.store.cursor()
        if cursor.epoch != self._cursor.epoch:
            self._reset()
        for progress in everyone(self.study, self.store, self._cursor.row):
            rater, answers, exclusion = progress.rater, progress.answers, progress.exclusion()
            rated = {key for key, answer in answers.items() if answer.body["scores"]}
            if exclusion:
                rated -= exclusion.items
            self._totals.subtract(self._rated.get(rater, ()))
            self._totals.update(rated)
            self._rated[rater] = rated
            dealt_at = max((dealt.at for dealt in progress.rounds), default=0)
            self._open[rater] = dealt_at, [key for key in progress.items if key not in answers]
        self._cursor, expired = cursor, time.time() - RESERVED_SECONDS
        for rater, (dealt_at, unanswered) in list(self._open.items()):
            if dealt_at < expired or not unanswered:
                del self._open[rater]
        reserved = Counter(chain.from_iterable(keys for _, keys in self._open.values()))
        counts: dict[str, float] = dict(self._totals)
        for key, rounds in reserved.items():
            # Capped, or a flood of abandoned rounds would drown the real counts.
            counts[key] = counts.get(key, 0) + min(rounds, self.study.raters) / 2
        return counts
