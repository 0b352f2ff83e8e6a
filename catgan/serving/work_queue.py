"""The queue in front of a model. Its jobs take turns on one thread, and can be cancelled."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any, TypeVar

from catgan.errors import CatGANError

Result = TypeVar("Result")
Waiting = Callable[[], list["Job[Any]"]]
"""Returns a queue's unfinished jobs, in the order of their turns."""
Steps = Generator[None, None, Result]
"""Work that yields wherever another job may have a turn."""


class Job(Future[Result], ABC):
    """A future that stays pending while it runs, so that `cancel` also stops work under way."""

    @abstractmethod
    def take_turn(self, waiting: Waiting) -> None:
        """Do the next piece of work, and call `finish` after the last.

        A job may also do the work of others that are waiting, if that is cheaper together.
        """

    def finish(self, result: Result) -> None:
        with suppress(InvalidStateError):  # It has just been cancelled.
            self.set_result(result)

    def fail(self, error: Exception) -> None:
        with suppress(InvalidStateError):
            self.set_exception(error)


class SteppedJob(Job[Result]):
    """Each turn runs a generator to its next `yield`. The result is what the generator returns."""

    def __init__(self, steps: Steps[Result]) -> None:
        super().__init__()
        self._steps = steps

    def take_turn(self, waiting: Waiting) -> None:
        try:
            next(self._steps)
        except StopIteration as end:
            self.finish(end.value)


class WorkQueue:
    """Gives jobs turns on one thread. Past `limit` jobs, it refuses with the message `busy`."""

    def __init__(self, limit: int, busy: str) -> None:
        self.limit, self._busy = limit, busy
        self._jobs: list[Job[Any]] = []
        self._lock, self._has_worker = threading.RLock(), False

    def submit(self, job: Job[Any]) -> None:
        with self._lock:
            if len(self.waiting()) >= self.limit:
                raise CatGANError(self._busy)
            self._jobs.append(job)
            if not self._has_worker:
                # Python ends a daemon thread at exit, and doing so inside torch aborts the process.
                threading.Thread(target=self._work, name="work queue", daemon=False).start()
                self._has_worker = True

    def waiting(self) -> list[Job[Any]]:
        with self._lock:
            return [job for job in self._jobs if not job.done()]

    def _work(self) -> None:
        while job := self._next_job():
            try:
                job.take_turn(self.waiting)
            except Exception as error:  # Whoever waits for the result gets it.
                job.fail(error)
            with self._lock:  # It goes behind the jobs that came during its turn.
                self._jobs.remove(job)
                self._jobs.append(job)

    def _next_job(self) -> Job[Any] | None:
        with self._lock:
            if not threading.main_thread().is_alive():  # The process is exiting.
                for job in self._jobs:
                    job.cancel()
            self._jobs = self.waiting()
            self._has_worker = bool(self._jobs)
            return self._jobs[0] if self._jobs else None
