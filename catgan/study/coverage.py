"""How often each item has been rated, kept up to date by rereading only the raters who moved."""

import time
from collections import Counter

from catgan.study.design import Study
from catgan.study.progress import everyone
from catgan.study.store import Cursor, Store

RESERVED_SECONDS = 1800
"""For this long, an item that is dealt but unanswered counts as half a rating."""


class _Tally:
    """Items by rater, with their totals."""

    def __init__(self) -> None:
        self.items: dict[str, list[str]] = {}
        self.totals = Counter[str]()

    def set(self, rater: str, items: list[str]) -> None:
        self.totals.subtract(self.items.pop(rater, ()))
        if items:
            self.items[rater] = items
            self.totals.update(items)


class Coverage:
    """Its caller holds a lock."""

    def __init__(self, study: Study, store: Store) -> None:
        self.study, self.store = study, store
        self._reset()

    def _reset(self) -> None:
        self._cursor, self._rated, self._held = Cursor(), _Tally(), _Tally()
        self._dealt_at: dict[str, float] = {}

    def counts(self) -> dict[str, float]:
        """Each item's ratings, leaving out excluded raters and counting items in hand."""
        cursor = self.store.cursor()
        if cursor.epoch != self._cursor.epoch:
            self._reset()
        for progress in everyone(self.study, self.store, self._cursor.row):
            rater, answers, out = progress.rater, progress.answers, progress.exclusion()
            rated = {key for key, answer in answers.items() if answer.body["scores"]}
            self._rated.set(rater, list(rated - out.items if out else rated))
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
