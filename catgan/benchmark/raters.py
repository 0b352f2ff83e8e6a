"""Simulated raters against a server that is killed midway. Their scores are random."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import httpx2

from catgan.benchmark import visitors
from catgan.benchmark.server import Server, percentiles, serving
from catgan.study.mirror import Mirror
from catgan.study.registry import Registry
from catgan.study.sessions import Sessions
from catgan.study.store import Store

RATERS, SAMPLERS = 50, 5
PAUSE = (0.5, 1.5)
"""Seconds before each answer: several times faster than people read."""


class Crowd:
    def __init__(self, server: Server, pause: tuple[float, float]) -> None:
        self.server, self.pause = server, pause
        self.acknowledged: list[tuple[str, str, int]] = []
        self.seconds: list[float] = []
        self.stopped = threading.Event()

    def send(self, action: str, request: dict[str, Any]) -> dict[str, Any]:
        """Like the form, send a request again until it is answered."""
        while not self.stopped.is_set():
            with suppress(httpx2.TransportError):
                began = time.perf_counter()
                reply = self.server.client.post(f"/rate/{action}", json=request).raise_for_status()
                self.seconds += [time.perf_counter() - began] * (action == "answer")
                return reply.json()
            time.sleep(0.5)
        raise TimeoutError("The server did not come back.")

    def rate(self, number: int) -> None:
        rng, who = random.Random(number), {"token": "0" * 16, "participant": f"sim-{number}"}
        view = self.send("begin", who)
        while item := view["item"]:
            time.sleep(rng.uniform(*self.pause))
            score = rng.randint(1, 5)
            view = self.send("answer", who | {"item": item["handle"], "scores": [score]})
            self.acknowledged.append((who["participant"], item["handle"], score))

    def sample(self, number: int) -> None:
        while not self.stopped.wait(0.1):
            with suppress(httpx2.TransportError, ValueError):
                visitors.moves(self.server, range(1), number)


def _stored(server: Server) -> Counter[tuple[str, str, int]]:
    sessions, found = (
        Sessions(Registry(Store(server.home)), Mirror()),
        Counter[tuple[str, str, int]](),
    )
    for dealt in sessions.store.records("round"):
        progress = sessions.progress(sessions.registry.get(dealt.study), dealt.rater)
        for answer in sessions.store.records("answer", dealt.study, dealt.rater):
            handle = progress.handle(answer.body["item"])
            found[dealt.body["participant"], handle, answer.body["scores"][0]] += 1
    return found


def run(
    raters: int = RATERS, samplers: int = SAMPLERS, pause: tuple[float, float] = PAUSE
) -> dict[str, float]:
    with serving() as server, ThreadPoolExecutor(raters + samplers) as pool:
        crowd = Crowd(server, pause)
        try:
            rating = [pool.submit(crowd.rate, number) for number in range(raters)]
            for number in range(samplers):
                pool.submit(crowd.sample, number)
            while len(crowd.acknowledged) < 10 * raters and not any(r.done() for r in rating):
                time.sleep(0.005)
            server.kill()
            before = len(crowd.acknowledged)
            server.start()
            for rater in rating:
                rater.result()
        finally:
            crowd.stopped.set()
        stored, acknowledged = _stored(server), Counter(crowd.acknowledged)
    return {
        "acknowledged": acknowledged.total(),
        "before_the_kill": before,
        "lost": (acknowledged - stored).total(),
        "duplicated": (stored - acknowledged).total(),
        **percentiles(crowd.seconds, "save"),
    }
