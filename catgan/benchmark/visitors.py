"""How the page serves one visitor, and thirty who move the slider without a pause."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

from catgan.benchmark.server import Server, percentiles, serving
from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue, Defaults
from catgan.ui.tabs.temperature import samples_view

MODEL = "yelp/catgan"
VISITORS, REQUESTS, _STAGES = 30, 10_200, 5
PRETRAINED, WATCHERS = "yelp/mle-lm", 10
_TAG = re.compile("<[^>]*>")


def _temperature(move: int) -> float:
    return round(0.3 + move * 37 % 121 / 100, 2)


def moves(
    server: Server, numbers: range, visitor: int, fresh: bool = False
) -> tuple[list[float], str]:
    """Each move's seconds, and the last one's sentences. If `fresh`, each is a new session."""
    seconds, shown = [], ""
    for move in numbers:
        began = time.perf_counter()
        session = f"visitor{visitor}" + f"-{move}" * fresh
        shown = server.slide(session, MODEL, _temperature(move + visitor), visitor)
        seconds.append(time.perf_counter() - began)
    return seconds, shown


def page() -> dict[str, float]:
    began = time.perf_counter()
    with serving() as server:
        start = round(time.perf_counter() - began, 1)
        server.settle()
        seconds, _ = moves(server, range(100), 0)
        return {"start_s": start, **percentiles(seconds, "move"), "memory_mb": server.megabytes()}


@cache
def _defaults(model: str) -> Defaults:
    return Catalogue().defaults(model)


def watch(server: Server, model: str, visitor: int, seed: int) -> tuple[float, float]:
    """Seconds from a move on the Generate tab to a pretrained model's first and last words."""
    defaults, (begin, stream, *_) = _defaults(model), server.events("samples")
    values = [model, 5, defaults.temperature, seed, "", f"min_p={defaults.min_p}"]
    began = time.perf_counter()
    list(server.send(f"visitor{visitor}", begin, values))
    frames = server.send(f"visitor{visitor}", stream, [])
    times, outputs = zip(*((time.perf_counter() - began, one) for one in frames), strict=True)
    if "Download CSV" not in str(outputs[-1]):
        raise CatGANError(f"The page did not show the sentences of {model}.")
    return times[0], times[-1]


def watching() -> dict[str, float]:
    """One visitor of the pretrained model; then ten at once, while another uses a small one."""
    adapters = Catalogue().bases()
    for base in adapters.values():
        base.fetch()
    with serving() as server, ThreadPoolExecutor(WATCHERS) as pool:
        server.settle()
        for name in adapters:
            watch(server, name, 0, 0)
        first, last = zip(*(watch(server, PRETRAINED, 0, seed) for seed in range(8)), strict=True)
        alone, _ = moves(server, range(20), WATCHERS)
        crowd, beside = list[float](), list[float]()
        for turn in range(1, 4):
            seeds = {visitor: turn * WATCHERS + visitor for visitor in range(WATCHERS)}
            waits = [pool.submit(watch, server, PRETRAINED, *one) for one in seeds.items()]
            while not all(wait.done() for wait in waits):
                beside += moves(server, range(len(beside), len(beside) + 1), WATCHERS)[0]
                time.sleep(0.2)
            crowd += [wait.result()[1] for wait in waits]
        return {
            **percentiles(list(first), "first_words"),
            **percentiles(list(last), "last_words"),
            **percentiles(crowd, "ten_visitors"),
            **percentiles(alone, "small_alone"),
            **percentiles(beside, "small_beside"),
            "memory_mb": server.megabytes(),
        }


def load() -> dict[str, float]:
    """`wrong` counts replies, of those checked, whose text is not the visitor's own samples."""
    each, catalogue = REQUESTS // VISITORS // _STAGES, Catalogue()
    seconds, memory, wrong = [], {}, []
    with serving() as server, ThreadPoolExecutor(VISITORS) as pool:
        server.settle()
        for stage in range(_STAGES):
            numbers = range(stage * each, (stage + 1) * each)
            results = list(pool.map(partial(moves, server, numbers, fresh=True), range(VISITORS)))
            for visitor, (taken, shown) in enumerate(results):
                own = samples_view(catalogue, MODEL, _temperature(numbers[-1] + visitor), visitor)
                seconds += taken
                wrong.append(_TAG.sub("", shown) != _TAG.sub("", own))
            memory[f"memory_mb_after_{len(seconds)}"] = server.megabytes()
    return {**percentiles(seconds, "move"), "checked": len(wrong), "wrong": sum(wrong), **memory}
