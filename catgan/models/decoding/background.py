"""One thread that writes for all of a server's visitors, who may look on or walk away."""

import threading
from collections.abc import Sequence
from itertools import count

from catgan.errors import CatGANError
from catgan.models.decoding.subword_batch import Key, Manner, SubwordBatch
from catgan.models.text_generator import Draft, Written

MAX_WAITING = 20
"""Requests. With more, those who wait would take up the server's every thread."""
_EARLY = 3
"""Steps within which a batch may start again."""


class Request(Draft):
    def __init__(self, manner: Manner, keys: Sequence[Key], temperature: float) -> None:
        super().__init__()
        self.manner, self.keys, self.temperature = manner, keys, temperature
        self.place: tuple[SubwordBatch, range] | None = None
        self.outcome: list[Written] | Exception = []

    def so_far(self) -> list[Written]:
        if place := self.place:
            return place[0].written(place[1], explained=False)
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return self.outcome

    def end(self, outcome: list[Written] | Exception) -> None:
        self.outcome, self.place = outcome, None
        self.done.set()


class Writer:
    """Takes the oldest request, and with it every other of the same manner that fits the batch."""

    def __init__(self) -> None:
        self._requests: list[Request] = []
        self._lock, self._working = threading.Lock(), False

    def submit(self, request: Request) -> Request:
        with self._lock:
            if sum(map(_is_wanted, self._requests)) >= MAX_WAITING:
                raise CatGANError(
                    "The pretrained models are busy. Try again in a moment, or pick a small model."
                )
            self._requests.append(request)
            if not self._working:
                self._working = True
                threading.Thread(target=self._work, name="writer").start()
        return request

    def _work(self) -> None:
        while company := self._take():
            try:
                self._write(company)
            except Exception as error:
                for request in filter(_is_wanted, company):
                    request.end(error)

    def _take(self) -> list[Request]:
        with self._lock:
            for request in self._requests:
                if request.cancelled and not request.done.is_set():
                    request.end([])
            self._requests = [one for one in self._requests if not one.done.is_set()]
            self._working = bool(self._requests)
            return self._company()

    def _company(self) -> list[Request]:
        wanted, rows = [one for one in self._requests if not one.done.is_set()], 0
        company = wanted[:1]
        for request in wanted:
            if request.manner == company[0].manner:
                rows += len(request.keys)
                if request is not company[0] and rows <= request.manner.batch_size:
                    company.append(request)
        return company

    def _write(self, company: list[Request]) -> None:
        """It gives up early if as many again have come, so that they can all start together."""
        keys = [key for request in company for key in request.keys]
        temperatures = [request.temperature for request in company for _ in request.keys]
        batch, going, start = SubwordBatch(company[0].manner, keys, temperatures), {}, 0
        for request in company:
            going[request] = range(start, start := start + len(request.keys))
        for step in count(1):
            batch.step()
            unfinished = set(batch.rows.tolist())
            for request, rows in list(going.items()):
                request.place = batch, rows
                if request.cancelled or unfinished.isdisjoint(rows):
                    batch.abandon(going.pop(request))
                    request.end([] if request.cancelled else batch.written(rows))
            if not going or (step <= _EARLY and len(self._company()) >= 2 * len(company)):
                return


def _is_wanted(request: Request) -> bool:
    return not (request.cancelled or request.done.is_set())


WRITER = Writer()
