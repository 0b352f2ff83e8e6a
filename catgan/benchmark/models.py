"""Workloads that sample, rewrite, measure and read text. The shipped models write the text."""

import logging
import os
import statistics
import tempfile
from collections import deque
from collections.abc import Container
from itertools import islice, pairwise
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from catgan.benchmark.measuring import Figures, peak_megabytes, percentiles, seconds, time_command
from catgan.benchmark.reference import Reference
from catgan.data.corpus import Corpus, Split
from catgan.device import describe, fast_products
from catgan.evaluation.generators import evaluate
from catgan.metrics.bleu import bleu as sentence_bleu
from catgan.models.catalogue import Catalogue
from catgan.models.opening import open_generator, open_transfer
from catgan.models.pretrained_model import PretrainedModel
from catgan.storage.finding import corpus_of, find

ADAPTER, CATGAN, REWRITER = "yelp/mle-lm", "yelp/catgan-lm", "yelp/rewrite"
SENTENCE_WORDS = (14, 15)
"""The lengths of the sentences that are rewritten one at a time."""


def sampled_corpus(model: str, sentences: int, copies: int = 1, temperature: float = 1.0) -> Corpus:
    """The model's samples, with each of its categories dealt out into `copies` categories."""
    generator, split = open_generator(find(model), "cpu"), Split()
    each = sentences // len(generator.categories)
    for name in generator.categories:
        rows = [sample["tokens"] for sample in generator.sample(name, each, temperature, 0)]
        split |= {name + "+" * copy: rows[copy::copies] for copy in range(copies)}
    return Corpus("bench", split, split, split, generator.manifest.tokenizer)


def texts_to_rewrite(rewriter: str, each: int) -> dict[str, list[str]]:
    """By style: samples of the small generator of the rewriter's corpus."""
    generator = open_generator(find(f"{corpus_of(rewriter)}/mle"), "cpu")
    return {
        style: [sample["text"] for sample in generator.sample(style, each, 0.7, 0)]
        for style in generator.categories
    }


def of_length(texts: list[str], words: Container[int], limit: int) -> list[str]:
    return [text for text in texts if len(text.split()) in words][:limit]


def machine(repeats: int = 30) -> Figures:
    """Billions of operations a second in a product of two 1024 × 1024 matrices."""
    cpu, square = torch.device("cpu"), torch.randn(1024, 1024)
    figures: Figures = {"hardware": describe(cpu), "torch": str(torch.__version__)}
    for bfloat16 in (False, True):
        with fast_products(cpu, bfloat16):
            precision = str((square @ square).dtype).removeprefix("torch.")
            median = statistics.median(seconds(square.matmul, square) for _ in range(repeats))
        figures[f"{precision}_gflops"] = 2 * 1024**3 / median / 1e9
    return figures


def sampling(sentences: int = 50_000) -> Figures:
    """Whole records of `yelp/catgan`, and the peak memory after the first fifth of them."""
    stream = open_generator(find("yelp/catgan"), "cpu").stream(None, sentences // 2, 1.0, 0)
    total = seconds(deque, islice(stream, sentences // 5), 0)
    early_peak = peak_megabytes()
    total += seconds(deque, stream, 0)
    return {"sentences": sentences, "per_second": sentences / total, "early_peak_mb": early_peak}


def evaluation(samples: int = 2000, references: int = 20_000) -> Figures:
    """Every figure of `yelp/catgan` at one temperature."""
    model = open_generator(find("yelp/catgan"), "cpu")
    corpus = sampled_corpus("yelp/mle", references)
    logging.disable()  # It would warn that this is not the training text.
    try:
        return {"seconds": seconds(evaluate, model, corpus, samples=samples)}
    finally:
        logging.disable(logging.NOTSET)


def bleu(samples: int = 2000, references: int = 10_000) -> Figures:
    """BLEU-2 to 5 of news sentences."""
    (rows,) = sampled_corpus("news/mle", samples + references).train.values()
    return {"seconds": seconds(sentence_bleu, rows[:samples], rows[samples:])}


def pretrained(name: str = ADAPTER, page: int = 10, bulk: int = 200) -> Figures:
    """An adapter against plain transformers, in turn, so that a busy machine slows both alike."""
    model, defaults = PretrainedModel(find(name), "cpu"), Catalogue().defaults(name)
    plain, temperature, min_p = Reference(model), defaults.temperature, defaults.min_p

    def time_both(sentences: int, seed: int) -> tuple[float, float]:
        each = sentences // len(model.categories)
        return (
            seconds(model.sample, None, each, temperature, seed, min_p=min_p),
            seconds(plain.generate, each, temperature, seed, min_p),
        )

    time_both(page, 0)  # The first call prepares the processor's kernels.
    figures: Figures = {"precision": model.network.precision}
    for size, sentences, repeats in (("page", page, 5), ("bulk", bulk, 2)):
        ours, theirs = np.mean([time_both(sentences, 1 + n) for n in range(repeats)], 0).tolist()
        figures |= {f"{size}_s": ours, f"{size}_plain_s": theirs, f"{size}_ratio": theirs / ours}
    return figures


def rounding(name: str = ADAPTER, sentences: int = 200) -> Figures:
    """Nats a word in 8 bits and in float32, and the share of samples that are the same in both.

    The figures for 8 bits are None on a processor that runs the models in float32.
    """
    text = sampled_corpus(f"{corpus_of(name)}/mle", sentences, temperature=0.8).train
    nll, samples, same = {}, {}, None
    for wanted in ("auto", "float32"):
        with patch.dict(os.environ, CATGAN_PRECISION=wanted):
            model = PretrainedModel(find(name), "cpu")
        if (precision := model.network.precision) in nll:
            break
        nats, words = (torch.cat(column).sum() for column in zip(*model.score(text), strict=True))
        nll[precision] = float(nats / words)
        samples[precision] = [s["text"] for s in model.sample(None, sentences // 4, 1.0, 0)]
    if "int8" in samples:
        same = statistics.fmean(map(str.__eq__, samples["int8"], samples["float32"]))
    return {"nll_int8": nll.get("int8"), "nll_float32": nll["float32"], "same_samples": same}


def rewrite(
    name: str = REWRITER, bulk: int = 96, singles: int = 10, words: Container[int] = SENTENCE_WORDS
) -> Figures:
    """The pretrained rewriter on single sentences and in bulk. The counts are for each style."""
    model, texts = open_transfer(find(name), "cpu"), texts_to_rewrite(name, 300 * singles)
    model.transfer("A first try.", *model.categories)
    durations, bulk_seconds = [], 0.0
    for source, target in (model.categories, model.categories[::-1]):
        chosen = of_length(texts[source], words, singles)
        durations += [seconds(model.transfer, text, target) for text in chosen]
        bulk_seconds += seconds(list, model.stream(texts[source][:bulk], target))
    return percentiles("sentence", durations) | {"bulk_per_s": 2 * bulk / bulk_seconds}


def transfer(sentences: int = 1000) -> Figures:
    """Many sentences with each small model, and a tenth of them one by one with all in turn."""
    catalogue = Catalogue()
    texts = [s["text"] for s in catalogue.generator("yelp/mle").sample("negative", sentences, 1, 0)]
    small = [n for n in catalogue.names("transfer", "yelp") if n not in catalogue.bases("transfer")]
    models = {name: catalogue.transfer(name) for name in small}
    figures = {
        f"{name}_{sentences}_s": seconds(list, model.stream(texts, "positive", "negative"))
        for name, model in models.items()
    }
    durations = [
        sum(seconds(model.transfer, text, "positive") for model in models.values())
        for text in texts[: sentences // 10]
    ]
    return figures | percentiles("all_models", durations)


def corpus(sizes: tuple[int, ...] = (250_000, 750_000, 1_500_000)) -> Figures:
    """`catgan inspect` on tables of raw ten-word sentences, with Zipf's word frequencies."""
    rng, figures = np.random.default_rng(0), Figures()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "corpus.csv")
        path.write_text("text,label\n")
        for written, size in pairwise((0, *sizes)):
            with path.open("a") as file:
                for index, row in enumerate(rng.zipf(1.3, (size - written, 10)) % 50_000):
                    file.write(f"W{' w'.join(map(str, row.tolist()))}!,{index % 2}\n")
            figures[f"{size}_s"], figures[f"{size}_mb"] = time_command("inspect", path)
    return figures
