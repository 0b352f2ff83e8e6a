"""Where runs are performed: in local processes, or on a Dask cluster.

Either kind takes `count` runs at once. `submit` starts one, and `collect` leaves its files in its
folder or raises what it failed with. `close` abandons whatever is still running.
"""

import multiprocessing
import os
import sys
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from catgan.data.corpus import Corpus
from catgan.errors import CatGANError
from catgan.experiments import work
from catgan.experiments.grid import Run
from catgan.training.state import STATE


def _end_with_parent(closing: Any) -> None:
    def watch() -> None:
        closing.poll(None)  # Returns when the other end is closed, however the parent ended.
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class Processes:
    """Local processes. Each is a pool of its own, so that killing one fails no other run."""

    def __init__(self, count: int) -> None:
        self.count, self._context = count, multiprocessing.get_context("spawn")
        self._watched, self._open = self._context.Pipe(duplex=False)
        self._idle: list[ProcessPoolExecutor] = []
        self._busy: dict[Future[Any], ProcessPoolExecutor] = {}

    def submit(
        self, run: Run, corpus: Corpus, folder: Path, start: Path | None, device: str
    ) -> Future[Any]:
        if not self._idle:
            pool = ProcessPoolExecutor(1, self._context, _end_with_parent, (self._watched,))
            self._idle.append(pool)
        future = self._idle[-1].submit(work.perform, run, corpus, folder, start, device)
        self._busy[future] = self._idle.pop()
        return future

    def collect(self, future: Future[Any], folder: Path) -> None:
        pool = self._busy.pop(future)
        if error := future.exception():
            pool.shutdown()
            raise error
        self._idle.append(pool)

    def close(self) -> None:
        for pool in self._idle:
            pool.shutdown()
        self._open.close()


class Cluster:
    """A Dask cluster. It gives a dead worker's run to another, which starts it again."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client  # noqa: PLC0415 - an optional extra
        except ImportError:
            raise CatGANError(
                f"A scheduler needs Dask. Run: {sys.executable} -m pip install distributed"
            ) from None
        try:
            self._client: Any = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise CatGANError(f"No Dask scheduler answers at {address} ({error}).") from None
        self._executor = self._client.get_executor(pure=False)

    @property
    def count(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def submit(
        self, run: Run, corpus: Corpus, folder: Path, start: Path | None, device: str
    ) -> Future[Any]:
        start_files = work.pack(start, without=STATE) if start else {}
        # As arguments of `submit`, Dask would look through every sentence for futures.
        task = partial(work.perform_elsewhere, run, corpus, work.pack(folder), start_files, device)
        return self._executor.submit(task)

    def collect(self, future: Future[Any], folder: Path) -> None:
        work.unpack(future.result(), folder)

    def close(self) -> None:
        self._client.close()


Workers = Processes | Cluster
