"""Workloads in which simulated visitors use the page."""

import re
import time
from collections.abc import Container
from concurrent.futures import ThreadPoolExecutor

from catgan.benchmark.measuring import Figures, percentiles, seconds
from catgan.benchmark.models import CATGAN, REWRITER, SENTENCE_WORDS, of_length, texts_to_rewrite
from catgan.benchmark.server import SMALL_MODEL, Server
from catgan.models.catalogue import Catalogue
from catgan.storage.finding import corpus_of
from catgan.ui.tabs.temperature import samples_view

_STAGES = 5
_TAG = re.compile("<[^>]*>")


def _temperature(move: int) -> float:
    """Successive moves jump about between 0.3 and 1.5."""
    return round(0.3 + move * 37 % 121 / 100, 2)


def _time_move(server: Server, move: int) -> float:
    return seconds(server.slide, "slider", SMALL_MODEL, _temperature(move), 0)


def page(server: Server, moves: int = 100) -> Figures:
    """Starting the page, and one visitor who moves the Temperature tab's slider."""
    server.wait_for_adapters()
    durations = [_time_move(server, move) for move in range(moves)]
    return {
        "start_s": server.start_seconds,
        **percentiles("move", durations),
        "memory_mb": server.megabytes(),
    }


def load(server: Server, visitors: int = 30, moves: int = 68) -> Figures:
    """Visitors move the slider without a pause, each move in a new session, in five stages.

    Each visitor's last reply of a stage is checked, and is `wrong` unless it has their own samples.
    """
    catalogue, durations, memory, wrong = Catalogue(), list[float](), {}, []

    def visit(visitor: int, stage: int) -> tuple[float, str]:
        """The last move's temperature and reply."""
        for move in range(stage * moves, (stage + 1) * moves):
            began, temperature = time.perf_counter(), _temperature(move + visitor)
            shown = server.slide(f"visitor{visitor}-{move}", SMALL_MODEL, temperature, visitor)
            durations.append(time.perf_counter() - began)
        return temperature, shown

    server.wait_for_adapters()
    with ThreadPoolExecutor(visitors) as pool:
        for stage in range(_STAGES):
            replies = list(pool.map(visit, range(visitors), [stage] * visitors))
            for visitor, (temperature, shown) in enumerate(replies):
                expected = samples_view(catalogue, SMALL_MODEL, temperature, visitor)
                wrong.append(_TAG.sub("", shown) != _TAG.sub("", expected))
            memory[f"memory_mb_after_{len(durations)}"] = server.megabytes()
    return {**percentiles("move", durations), "checked": len(wrong), "wrong": sum(wrong), **memory}


def watching(
    server: Server, name: str = CATGAN, visitors: int = 10, turns: int = 3, singles: int = 8
) -> Figures:
    """One visitor of an adapter, and then several at once while another uses a small model."""
    server.use_every_adapter()
    alone = [server.generate("alone", name, seed) for seed in range(1, singles + 1)]
    first, last = zip(*alone, strict=True)
    small_alone = [_time_move(server, move) for move in range(2 * singles)]
    crowd, small_beside = list[float](), list[float]()
    with ThreadPoolExecutor(visitors) as pool:
        for turn in range(1, turns + 1):
            requests = [
                pool.submit(server.generate, f"visitor{n}", name, turn * visitors + n)
                for n in range(visitors)
            ]
            while not (small_beside and all(request.done() for request in requests)):
                small_beside.append(_time_move(server, len(small_beside)))
                time.sleep(0.2)
            crowd += [request.result()[1] for request in requests]
    return {
        **percentiles("first_words", first),
        **percentiles("last_words", last),
        **percentiles("ten_visitors", crowd),
        **percentiles("small_alone", small_alone),
        **percentiles("small_beside", small_beside),
        "memory_mb": server.megabytes(),
    }


def rewriting(
    server: Server, name: str = REWRITER, singles: int = 10, words: Container[int] = SENTENCE_WORDS
) -> Figures:
    """One visitor of the Transfer tab, alone and beside another's longest text."""
    corpus, by_style = corpus_of(name), texts_to_rewrite(name, 300 * singles).values()
    texts = [text for style in by_style for text in of_length(style, words, singles)]
    server.use_every_adapter()
    first_use = server.rewrite("first", corpus, texts[0])[1]
    server.use_every_small_rewriter(corpus)
    small, whole = zip(*(server.rewrite("alone", corpus, text) for text in texts[::2]), strict=True)
    longest_text = "\n".join(text[:78] for text in texts[:5])
    with ThreadPoolExecutor(1) as pool:
        longest = pool.submit(server.rewrite, "long", corpus, longest_text)
        time.sleep(1)
        beside = server.rewrite("short", corpus, texts[-1])[1]
    return {
        "first_use_s": first_use,
        **percentiles("small_models", small),
        **percentiles("rewrite", whole),
        "beside_longest_s": beside,
        "longest_s": longest.result()[1],
        "memory_mb": server.megabytes(),
    }
