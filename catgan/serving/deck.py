"""The game's pairs: a model's sentence, a real one like it, and the discriminator's verdict.

All slow work happens in the background. It takes at most two places in the models' queues, one for
writing and one for judging, however many people play.
"""

import logging
import random
from collections import deque
from collections.abc import Callable, Set
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

from catgan import paths
from catgan.data.corpus import Sentence
from catgan.data.public import building
from catgan.data.text.detokenize import render
from catgan.data.text.tokens import NUMBER
from catgan.errors import CatGANError
from catgan.metrics.spelling import sentence_key
from catgan.models.text_generator import SamplingOptions
from catgan.serving.service import Service
from catgan.serving.work_queue import Result, SteppedJob, Steps
from catgan.study.sessions import NotReady

CORPUS = "yelp"
MODELS = [f"{CORPUS}/{method}" for method in ("catgan", "mle", "fluent", "mle-lm", "catgan-lm")]
"""In the order in which they first write, so the quick ones come first."""
DISCRIMINATOR = f"{CORPUS}/catgan-lm"
"""The model whose discriminator plays against the visitor."""
MOST_DEALS = 10
"""A pair is dealt this many times, so that the scores come to rest on many sentences."""
_SAMPLES, _FEWEST_PAIRS, _MOST_PAIRS = 4, 3, 100
"""Samples a category in one batch, and the pairs of one model that are kept in stock."""
_NO_REAL_TEXT = "The game needs real Yelp reviews, and this server could not fetch them."
logger = logging.getLogger(__name__)

RealText = dict[tuple[str, int], list[Sentence]]
"""Held-out sentences, by category and number of tokens."""


@dataclass
class Pair:
    model: str
    category: str
    generated: str
    real: str
    deals: int = 0
    verdict: Future[tuple[float, float] | None] | None = None
    """The discriminator's probability that a person wrote each, or None if it cannot say."""

    @cached_property
    def keys(self) -> set[str]:
        """The `sentence_key` of both sentences."""
        return {sentence_key(self.generated), sentence_key(self.real)}


class Deck:
    """Not thread-safe: the game calls it under its own lock."""

    def __init__(self, service: Service) -> None:
        self.service, self.catalogue = service, service.catalogue
        self.may_fetch = True
        self._pairs = {name: deque[Pair](maxlen=_MOST_PAIRS) for name in MODELS}
        self._real: Future[RealText] | None = None
        self._batches: dict[str, Future[list[Pair] | None]] = {}
        self._writer, self._judge = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def available(self, barred: Set[str]) -> list[Pair]:
        """The pairs in stock with none of the `barred` keys. A model that has few writes more."""
        real, available = self._real_text(), list[Pair]()
        for name in filter(self._is_ready, MODELS):
            if name in self._batches and self._batches[name].done():
                self._pairs[name] += self._batches.pop(name).result() or ()
            stock = self._pairs[name]
            pairs = [p for p in stock if p.deals < MOST_DEALS and p.keys.isdisjoint(barred)]
            if len(pairs) < _FEWEST_PAIRS and name not in self._batches:
                self._batches[name] = self._writer.submit(_logged, self._write, name, real)
            available += pairs
        if not (available or self._batches):
            raise CatGANError("The game needs the Yelp models, and this server has none ready.")
        return available

    def take(self, pair: Pair) -> None:
        """Count a deal of the pair, and let the discriminator read it while the visitor does."""
        pair.deals += 1
        is_unjudged = pair.verdict is None or (pair.verdict.done() and not pair.verdict.result())
        if is_unjudged and self._is_ready(DISCRIMINATOR):
            pair.verdict = self._judge.submit(_logged, self._verdict, pair)

    def _is_ready(self, name: str) -> bool:
        """The game never loads a pretrained model itself: the server does so when it starts."""
        if name in self.catalogue.bases():
            return name in self.catalogue.preloader.ready
        return name in self.catalogue.names()

    def _real_text(self) -> RealText:
        self._real = fetching = self._real or self._writer.submit(_held_out, self.may_fetch)
        if not fetching.done():
            raise NotReady("Fetching real reviews…")
        if error := fetching.exception():
            self._real = None  # The next visitor tries again.
            logger.warning("%s %s", _NO_REAL_TEXT, error)
            raise CatGANError(_NO_REAL_TEXT)
        return fetching.result()

    def _write(self, name: str, real: RealText) -> list[Pair]:
        """Pair each new sample with a real sentence of the same category and length."""
        model, defaults = self.catalogue.generator(name), self.catalogue.defaults(name)
        options = SamplingOptions(defaults.temperature, truncation=defaults.truncation)
        judge, pairs = model.checkpoint.judge, []
        for explained in self.service.sample(model, None, _SAMPLES, options).samples():
            category, tokens = explained.sample["category"], explained.sample["tokens"]
            alike = real.get((category, len(tokens)), [])
            # A person wrote any sentence that is in the corpus. Those of the training text leave
            # both sides, or a commonplace sentence would always be the real one.
            if not alike or tokens in alike or explained.sample["copied"] or not _is_plain(tokens):
                continue
            partner = random.choice(alike)
            texts = [render(row, model.manifest.tokenizer) for row in (tokens, partner)]
            if not (judge and judge.copied([partner])[0]) and not any(self.service.withheld(texts)):
                pairs.append(Pair(name, category, texts[0], texts[1]))
        return pairs

    def _verdict(self, pair: Pair) -> tuple[float, float] | None:
        discriminator = self.catalogue.generator(DISCRIMINATOR).discriminator
        if discriminator is None:
            return None

        def steps() -> Steps[tuple[float, float]]:
            texts = [pair.generated, pair.real]
            generated, real = discriminator.verdicts(texts, [pair.category] * 2)
            yield
            return generated.real, real.real

        job = SteppedJob(steps())
        self.service.workers.pretrained.submit(job)
        return job.result()


def _logged(work: Callable[..., Result], *arguments: object) -> Result | None:
    """The result of background work, or None if it fails. The game goes on without it."""
    try:
        return work(*arguments)
    except Exception as error:
        logger.warning("The game could not use a model. %s", error)
        return None


def _is_plain(tokens: Sentence) -> bool:
    """False if it has a number or an unknown word, which the corpus and the models spell apart."""
    text = " ".join(tokens)
    return not (NUMBER in text or "<unk>" in text or any(map(str.isdigit, text)))


def _held_out(may_fetch: bool) -> RealText:
    """The corpus's validation text. Studies take their real sentences from its test text."""
    folder = paths.home() / "corpus-cache" / CORPUS
    if may_fetch:
        building.cached(building.PREFIX + CORPUS)
    real = RealText()
    for file in sorted((folder / "valid").iterdir()):
        for tokens in filter(_is_plain, map(str.split, file.read_text("utf-8").splitlines())):
            real.setdefault((file.stem, len(tokens)), []).append(tokens)
    return real
