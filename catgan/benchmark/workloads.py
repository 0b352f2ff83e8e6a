"""How long training, sampling and evaluation take. The shipped models write the text."""

import logging
import multiprocessing
import resource
import statistics
import sys
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from typing import Any

import torch

from catgan.data.corpus import Corpus, Split
from catgan.data.vocabulary import END, Vocabulary
from catgan.device import describe, fast_products, tune_process
from catgan.evaluation.generators import evaluate
from catgan.methods import METHODS
from catgan.methods.base import Plan, Task
from catgan.methods.catgan.method import CatGAN
from catgan.methods.catgan.reference import ReferenceEvolution
from catgan.models.catalogue import Catalogue, find
from catgan.models.generator_model import GeneratorModel
from catgan.settings import override
from catgan.storage.checkpoint import true_method
from catgan.storage.judge import Judge

Figures = dict[str, Any]

_YELP_SENTENCES = 154_439
_MR_WORDS = 6218
_CPU = torch.device("cpu")


def isolated(work: Callable[..., Figures], threads: int, *arguments: object) -> Figures:
    """Run in a new process, so that the thread count and the peak memory are this work's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_measured, work, threads, *arguments).result()


def _measured(work: Callable[..., Figures], threads: int, *arguments: object) -> Figures:
    tune_process(threads)
    torch.manual_seed(0)
    return {**work(*arguments), "threads": threads, "peak_mb": _peak()}


def _peak() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak >> (20 if sys.platform == "darwin" else 10)


def _seconds(work: Callable[[int], object], times: int = 1) -> float:
    """The median. `work` is told the repeat's number, from 1."""
    found = []
    for number in range(1, times + 1):
        began = time.perf_counter()
        work(number)
        found.append(time.perf_counter() - began)
    return statistics.median(found)


def machine() -> Figures:
    """Billions of operations a second in a product of two 1024 × 1024 matrices."""
    square = torch.randn(1024, 1024)
    found: Figures = {"hardware": describe(_CPU), "torch": str(torch.__version__)}
    for wanted in (False, True):
        with fast_products(_CPU, wanted):
            name = str((square @ square).dtype).removeprefix("torch.")
            rate = 2 * 1024**3 / _seconds(lambda _: square @ square, 30)
        found[f"{name}_gflops"] = round(rate / 1e9)
    return found


def sampling(count: int) -> Figures:
    """Whole records of `yelp/catgan`, and the peak memory after the first fifth of them."""
    stream = Catalogue().generator("yelp/catgan").stream(None, count // 2, 1.0, 0)
    seconds = _seconds(lambda _: deque(islice(stream, count // 5), 0))
    early = _peak()
    seconds += _seconds(lambda _: deque(stream, 0))
    return {"sentences": count, "per_second": round(count / seconds), "early_peak_mb": early}


def _corpus(model: str, count: int, copies: int = 1) -> Corpus:
    """The model's samples, with each category dealt out into `copies` categories."""
    source, split = Catalogue().generator(model), Split()
    for name in source.categories:
        rows = [sample["tokens"] for sample in source.sample(name, count // 2, 1.0, 0)]
        split |= {name + "+" * copy: rows[copy::copies] for copy in range(copies)}
    return Corpus("bench", split, split, split, source.manifest.tokenizer)


def _plan(
    corpus: Corpus, words: Vocabulary, method: str, preset: str, changes: Mapping[str, Any]
) -> Plan:
    recipe = METHODS[method]
    task = Task(corpus, words, Judge.fit(corpus), 0, _CPU)
    return recipe.plan(task, override(recipe.presets[preset], changes))


def evaluation() -> Figures:
    """Every figure at one temperature: 2,000 samples against 20,000 references."""
    model, corpus = Catalogue().generator("yelp/catgan"), _corpus("yelp/mle", 20_000)
    logging.disable()  # It would warn that this is not the training text.
    return {"seconds": round(_seconds(lambda _: evaluate(model, corpus)), 1)}


def epoch() -> Figures:
    """An epoch of 12,800 sentences with Yelp's vocabulary, scaled up to Yelp's size."""
    count, words = 12_800, find("yelp/mle").vocabulary
    changes = {"likelihood.epochs": 1, "likelihood.min_steps": 0, "likelihood.batch": 128}
    (phase,) = _plan(_corpus("yelp/mle", count), words, "mle", "compact", changes).phases
    steps = range(1, phase.steps + 1)
    seconds = _seconds(lambda _: [phase.step(step, step / phase.steps) for step in steps])
    return {"seconds": round(seconds * _YELP_SENTENCES / count)}


def iteration(preset: str, copies: int = 1, changes: Mapping[str, Any] | None = None) -> Figures:
    """The median of seven iterations from `yelp/mle`, with 2 × `copies` categories."""
    start, corpus = GeneratorModel(find("yelp/mle"), "cpu"), _corpus("yelp/mle", 2000, copies)
    plan = _plan(corpus, start.vocabulary, *true_method("catgan", preset), changes or {})
    weights = start.network.state_dict()
    weights["categories.weight"] = weights["categories.weight"].repeat_interleave(copies, 0)
    plan.network.load_state_dict(weights)
    for phase in plan.phases:
        phase.start()
    return {"seconds": round(_seconds(lambda step: phase.step(step, step / phase.steps), 7), 2)}


def categories() -> Figures:
    """Two categories and twenty, with 80 sentences in each batch either way."""
    sizes = {"evolution.batch": 40, "evolution.fitness_samples": 40}
    two, twenty = (iteration("compact", copies, sizes)["seconds"] for copies in (1, 10))
    return {"two_s": two, "twenty_s": twenty, "ratio": round(twenty / two, 2)}


def against_plain(threads: int) -> Figures:
    fast, plain = (isolated(paper, threads, choice) for choice in (False, True))
    ratio = round(plain["seconds"] / fast["seconds"], 2)
    return fast | {"plain_seconds": plain["seconds"], "plain_mb": plain["peak_mb"], "ratio": ratio}


def paper(plain: bool) -> Figures:
    """One iteration on MR's shape. The weights are random, but for the chance of ending."""
    corpus = _corpus("mr/mle", 2000)
    known = [*corpus.counts, *map(str, range(_MR_WORDS))]
    words = Vocabulary(list(dict.fromkeys(known))[:_MR_WORDS])
    phase = _plan(corpus, words, "catgan", "paper", {}).phases[-1]
    assert isinstance(phase, CatGAN)
    with torch.no_grad():
        # Ending at this rate, and at 15 tokens at the latest, gives MR's mean length of 10.
        phase.generator.readout.weight[END] = 0
        phase.generator.word_bias[END] = torch.tensor(_MR_WORDS * 0.068).log()
    phase.start()
    if plain:
        return {"seconds": round(_seconds(lambda _: ReferenceEvolution(phase).step(0.5)), 1)}
    return {"seconds": round(_seconds(lambda _: phase.step(1, 0.5)), 1)}
