"""The pretrained generator beside plain transformers, and what its lower precision costs."""

import os
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

from catgan.data.corpus import Split
from catgan.models.catalogue import Catalogue, find
from catgan.models.pretrained.reference import Reference
from catgan.models.pretrained_model import PretrainedModel
from catgan.models.text_generator import Sampling

MODEL = "yelp/mle-lm"
PAGE, BULK = 10, 200
_REPEATS = {PAGE: 5, BULK: 2}


def _timed(work: Callable[[int], object], seed: int) -> float:
    began = time.perf_counter()
    work(seed)
    return time.perf_counter() - began


def speed() -> dict[str, Any]:
    """Both write at the page's defaults, in turn, so that a busy machine slows both alike."""
    model, defaults = PretrainedModel(find(MODEL), "cpu"), Catalogue().defaults(MODEL)
    plain, each = Reference(model), len(model.categories)
    found: dict[str, Any] = {"precision": model.network.precision}

    def ours(count: int) -> Callable[[int], object]:
        return lambda seed: model.sample(
            None, count // each, defaults.temperature, seed, min_p=defaults.min_p
        )

    def theirs(count: int) -> Callable[[int], object]:
        return lambda seed: plain.generate(
            count // each, defaults.temperature, seed, defaults.min_p
        )

    for name, count in (("page", PAGE), ("bulk", BULK)):
        works = ours(count), theirs(count)
        if count == PAGE:
            for work in works:
                work(0)
        runs = [[_timed(work, 1 + seed) for work in works] for seed in range(_REPEATS[count])]
        fast, slow = map(statistics.mean, zip(*runs, strict=True))
        found |= {f"{name}_s": fast, f"{name}_plain_s": slow, f"{name}_ratio": slow / fast}
    return {key: round(v, 2) if isinstance(v, float) else v for key, v in found.items()}


def rounding() -> dict[str, float]:
    """Nats a word on the small model's sentences, and samples that come out as in float32."""
    writer = Catalogue().generator("yelp/mle")
    text: Split = {
        name: [sample["tokens"] for sample in writer.sample(name, 100, 0.8, 0)]
        for name in writer.categories
    }
    found, samples = {}, []
    for precision in ("int8", "float32"):
        os.environ["CATGAN_PRECISION"] = precision
        model = PretrainedModel(find(MODEL), "cpu")
        nats, words = (torch.cat(column).sum() for column in zip(*model.score(text), strict=True))
        found[f"nll_{precision}"] = round(float(nats / words), 4)
        samples.append([one.sample["text"] for one in model.generate(None, 50, Sampling(1.0, 0))])
    return found | {"same_samples": statistics.mean(map(str.__eq__, *samples))}
