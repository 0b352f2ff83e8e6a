"""The Learn tab's training runs, which take turns in one worker process.

A run advances only when a visitor asks for frames that it lacks, so it stops when nobody watches.
Its seed and switches decide it wholly, so visitors who choose alike share one run. The worker,
`methods/catgan/lesson.py`, keeps torch's random state and Python's lock apart from the page's.
"""

import asyncio
import json
import subprocess
import sys
import uuid
from collections import OrderedDict
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from catgan import paths
from catgan.errors import CatGANError

MAX_TRAINING = 40
"""Different runs that may wait for a turn."""
_RUNS_KEPT = 64
_FRAMES_A_TURN, _FRAMES_A_REPLY = 2, 25


class Unavailable(CatGANError):
    """The run cannot go on just now, and asking again later may work."""


@dataclass
class _Run:
    request: str
    """The line that asks the worker for its next frame."""
    frames: list[str] = field(default_factory=list)
    """As JSON, which takes a fifth of the memory."""
    finished: bool = False
    turn: Future[None] | None = None
    waiting: int = 0
    """Visitors who have waited for the latest turn."""

    @property
    def training(self) -> bool:
        return self.turn is not None and not self.turn.done()


class LiveRuns:
    """Call `frames` from one event loop. The worker starts with the first call."""

    def __init__(self) -> None:
        self._runs = OrderedDict[str, _Run]()
        self._turns = ThreadPoolExecutor(1, "live-runs")
        self._worker: subprocess.Popen[str] | None = None

    async def frames(self, switches: Mapping[str, Any], first: int) -> dict[str, Any]:
        """Some frames from number `first` on, after a turn of training if there are none yet.

        `watching` counts the visitors who shared that turn, and is 0 if the frames were ready.
        `others` counts the other runs that are taking turns.
        """
        run = self._run(switches)
        must_train = first >= len(run.frames) and not run.finished
        if must_train:
            await self._turn(run, _FRAMES_A_TURN if first else 1)
        return {
            "frames": list(map(json.loads, run.frames[first : first + _FRAMES_A_REPLY])),
            "watching": run.waiting if must_train else 0,
            "others": sum(other.training for other in self._runs.values() if other is not run),
        }

    def _run(self, switches: Mapping[str, Any]) -> _Run:
        key = json.dumps(switches, sort_keys=True)
        if key not in self._runs:
            self._runs[key] = _Run(json.dumps({"id": uuid.uuid4().hex, "switches": switches}))
        self._runs.move_to_end(key)
        if len(self._runs) > _RUNS_KEPT:
            self._runs.popitem(last=False)
        return self._runs[key]

    async def _turn(self, run: _Run, count: int) -> None:
        if run.turn is None or run.turn.done():
            if sum(other.training for other in self._runs.values()) >= MAX_TRAINING:
                raise Unavailable(f"{MAX_TRAINING} other runs are training.")
            run.turn, run.waiting = self._turns.submit(self._train, run, count), 0
        run.waiting += 1
        # A visitor who leaves must not cancel the turn for the others.
        await asyncio.shield(asyncio.wrap_future(run.turn))

    def _train(self, run: _Run, count: int) -> None:
        for _ in range(count):
            line = self._ask_worker(run.request)
            frame = json.loads(line)
            # A worker that has lost the run starts it again, and repeats the same frames.
            if frame["iteration"] == len(run.frames):
                run.frames.append(line)
            if frame["iteration"] == frame["of"]:
                run.finished = True
                return

    def _ask_worker(self, request: str) -> str:
        worker = self._worker = self._worker or subprocess.Popen(
            [sys.executable, "-m", "catgan.methods.catgan.lesson"],
            cwd=paths.PACKAGE.parent,  # So that it imports this very package.
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,  # Ctrl-C is for the page. The worker ends with its input.
        )
        assert worker.stdin
        assert worker.stdout
        with suppress(OSError):
            print(request, file=worker.stdin, flush=True)
            if (line := worker.stdout.readline()).endswith("\n"):
                return line
        self._stop_worker()
        raise Unavailable("The training process stopped.")

    def _stop_worker(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            with suppress(OSError), worker:
                worker.kill()

    def close(self) -> None:
        self._turns.shutdown(wait=False, cancel_futures=True)
        self._stop_worker()
