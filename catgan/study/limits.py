"""Limits on how often one visitor may ask. None is shared, so nobody can use up another's."""

import threading
import time
from collections import Counter
from collections.abc import Callable

from catgan.errors import CatGANError


class TooFast(CatGANError):
    pass


class Limit:
    """Counts requests in whole minutes."""

    def __init__(self, most: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.most, self.clock = most, clock
        self._start, self._counts, self._lock = clock(), Counter[str](), threading.Lock()

    def take(self, key: str = "") -> None:
        with self._lock:
            if self.clock() - self._start >= 60:
                self._start, self._counts = self.clock(), Counter()
            self._counts[key] += 1
            if self._counts[key] > self.most:
                raise TooFast(f"Too many requests: the limit is {self.most} a minute. Please wait.")
