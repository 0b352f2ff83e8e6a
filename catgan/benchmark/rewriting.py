"""How fast the pretrained rewriter is, alone and on the page, on a generator's sentences."""

import time
from concurrent.futures import ThreadPoolExecutor

from catgan.benchmark.server import Server, percentiles, serving
from catgan.benchmark.visitors import watch
from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue, corpus_of, find, open_transfer

MODEL, _WRITER = "yelp/rewrite", "yelp/mle"
_BULK, _SINGLE, _WORDS = 96, 10, (14, 15)
"""Sentences of each style; and the lengths of the single ones."""


def _sentences() -> dict[str, list[str]]:
    writer = Catalogue().generator(_WRITER)
    return {c: [s["text"] for s in writer.sample(c, 3000, 0.7, 0)] for c in writer.categories}


def _long(lines: list[str]) -> list[str]:
    return [line for line in lines if len(line.split()) in _WORDS][:_SINGLE]


def speed() -> dict[str, float]:
    model, lines, seconds, bulk = open_transfer(find(MODEL), "cpu"), _sentences(), [], 0.0
    model.transfer("A first try.", *model.categories)
    for source, target in (model.categories, model.categories[::-1]):
        for line in _long(lines[source]):
            began = time.perf_counter()
            model.transfer(line, target)
            seconds.append(time.perf_counter() - began)
        began = time.perf_counter()
        list(model.stream(lines[source][:_BULK], target))
        bulk += time.perf_counter() - began
    return percentiles(seconds, "sentence") | {"bulk_per_s": round(2 * _BULK / bulk, 2)}


def _typed(server: Server, visitor: str, text: str) -> tuple[float, float]:
    """Seconds until the small models' cards, and until all of them."""
    (begin, stream, *_), began = server.events("rewrites"), time.perf_counter()
    list(server.send(visitor, begin, [corpus_of(MODEL), text, "", False]))
    times = [time.perf_counter() - began for _ in server.send(visitor, stream, [])]
    if len(times) < 3:
        raise CatGANError(f"The page did not show the rewrite of {MODEL}.")
    return times[0], times[-1]


def page() -> dict[str, float]:
    """One visitor, alone and then beside another's longest text, with every model loaded."""
    catalogue, lines = Catalogue(), [line for own in _sentences().values() for line in _long(own)]
    for base in [*catalogue.bases().values(), *catalogue.bases("transfer").values()]:
        base.fetch()
    with serving() as server, ThreadPoolExecutor(1) as pool:
        server.settle()
        for name in catalogue.bases():
            watch(server, name, 0, 0)
        loading = _typed(server, "first", lines[0])[1]
        list(server.send("first", server.events("rewrites")[0], ["yelp", "bad " * 200, "", True]))
        small, whole = zip(*(_typed(server, "alone", line) for line in lines[::2]), strict=True)
        long = pool.submit(_typed, server, "long", "\n".join(line[:78] for line in lines[:5]))
        time.sleep(1)
        beside = _typed(server, "short", lines[-1])[1]
        return {
            "first_use_s": round(loading, 1),
            **percentiles(list(small), "small_models"),
            **percentiles(list(whole), "rewrite"),
            "beside_longest_s": round(beside, 1),
            "longest_s": round(long.result()[1], 1),
            "memory_mb": server.megabytes(),
        }
