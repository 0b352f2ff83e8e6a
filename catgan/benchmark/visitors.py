"""How the page serves one visitor, and thirty who move the slider without a pause."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from catgan.benchmark.server import Server, percentiles, serving
from catgan.models.catalogue import Catalogue
from catgan.ui.tabs.temperature import samples_view

MODEL = "yelp/catgan"
VISITORS, REQUESTS, _STAGES = 30, 10_200, 5
_TAG = re.compile("<[^>]*>")


def _temperature(move: int) -> float:
    return round(0.3 + move * 37 % 121 / 100, 2)


def moves(server: Server, numbers: range, visitor: int) -> tuple[list[float], str]:
    """The seconds that each move took, and the last one's sentences."""
    seconds, shown = [], ""
    for move in numbers:
        began = time.perf_counter()
        shown = server.slide(f"visitor{visitor}", MODEL, _temperature(move + visitor), visitor)
        seconds.append(time.perf_counter() - began)
    return seconds, shown


def page() -> dict[str, float]:
    began = time.perf_counter()
    with serving() as server:
        start = round(time.perf_counter() - began, 1)
        seconds, _ = moves(server, range(100), 0)
        return {"start_s": start, **percentiles(seconds, "move"), "memory_mb": server.megabytes()}


def load() -> dict[str, float]:
    """`wrong` counts replies, of those checked, whose text is not the visitor's own samples."""
    each, catalogue = REQUESTS // VISITORS // _STAGES, Catalogue()
    seconds, memory, wrong = [], {}, []
    with serving() as server, ThreadPoolExecutor(VISITORS) as pool:
        for stage in range(_STAGES):
            numbers = range(stage * each, (stage + 1) * each)
            results = list(pool.map(partial(moves, server, numbers), range(VISITORS)))
            for visitor, (taken, shown) in enumerate(results):
                own = samples_view(catalogue, MODEL, _temperature(numbers[-1] + visitor), visitor)
                seconds += taken
                wrong.append(_TAG.sub("", shown) != _TAG.sub("", own))
            memory[f"memory_mb_after_{len(seconds)}"] = server.megabytes()
    return {**percentiles(seconds, "move"), "checked": len(wrong), "wrong": sum(wrong), **memory}
