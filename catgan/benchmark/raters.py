"""Simulated raters against a server that is killed midway. Their scores are random."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import httpx2

from catgan.benchmark.measuring import Figures, percentiles
from catgan.benchmark.server import SMALL_MODEL, Server, serving
from catgan.study.mirror import Mirror
from catgan.study.registry import Registry
from catgan.study.sessions import Sessions
from catgan.study.store import Store

Answer = tuple[str, str, int]
"""The participant, the item's handle and the score."""


class Crowd:
    def __init__(self, server: Server, pause: tuple[float, float]) -> None:
        self.server, self.pause = server, pause
        self.acknowledged: list[Answer] = []
        self.save_seconds: list[float] = []
        self.stopped = threading.Event()

    def send(self, action: str, request: dict[str, Any]) -> dict[str, Any]:
        """Like the form, send a request again until it is answered."""
        while not self.stopped.is_set():
            with suppress(httpx2.TransportError):
                began = time.perf_counter()
                reply = self.server.client.post(f"/rate/{action}", json=request).raise_for_status()
                if action == "answer":
                    self.save_seconds.append(time.perf_counter() - began)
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
                self.server.slide(f"visitor{number}", SMALL_MODEL, 0.9, number)


def _stored_answers(server: Server) -> Counter[Answer]:
    sessions, answers = Sessions(Registry(Store(server.home)), Mirror()), Counter[Answer]()
    for dealt in sessions.store.records("round"):
        progress = sessions.progress(sessions.registry.get(dealt.study), dealt.rater)
        for answer in sessions.store.records("answer", dealt.study, dealt.rater):
            handle = progress.handle(answer.body["item"])
            answers[dealt.body["participant"], handle, answer.body["scores"][0]] += 1
    return answers


def run(raters: int = 50, samplers: int = 5, pause: tuple[float, float] = (0.5, 1.5)) -> Figures:
    """Each rater does a round, while `samplers` other visitors move a slider.

    `pause` is the range of seconds before each answer: several times faster than people read.
    """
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
        stored, acknowledged = _stored_answers(server), Counter(crowd.acknowledged)
    return {
        "acknowledged": acknowledged.total(),
        "before_the_kill": before,
        "lost": (acknowledged - stored).total(),
        "duplicated": (stored - acknowledged).total(),
        **percentiles("save", crowd.save_seconds),
    }
