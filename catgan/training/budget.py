"""Fitting a whole command into its minutes: reading, training, the last checks and evaluation."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch

from catgan.data.corpus import Corpus, sentences
from catgan.data.vocabulary import LIMIT
from catgan.errors import Message, Option, number
from catgan.evaluation import after_training
from catgan.storage.judge import Judge

_EXIT = 1.0
"""Seconds that Python takes to start and to end, which the command cannot see."""
_CHECK_SAMPLES = 1000
_ADAPTER_CLOSING = 15.0
"""Seconds for the last check, loading the result, and trying it."""
_EVALUATION_SHARE, _LEAST_TRAINING_SHARE = 0.3, 0.2
_GRACE_SHARE, _GRACE_WHEN_LATE = 0.03, 3.0
_TAKE_A_SAMPLE = Message(", or take a sample with ", Option("max_rows"))
logger = logging.getLogger(__name__)


class Budget:
    """The loop knows only its own steps, so the time of everything else is estimated here."""

    def __init__(self, minutes: float | None, began: float | None = None) -> None:
        self.minutes = minutes
        self.seconds = math.inf if minutes is None else 60 * number("Minutes", minutes, 0.001, 1e6)
        self.began = time.monotonic() if began is None else began
        self.warning: Message | None = None

    @property
    def spent(self) -> float:
        return time.monotonic() - self.began + _EXIT

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Warn, without waiting for it to end, if reading the text uses the whole budget up."""
        if self.minutes is None:
            yield
            return
        message = Message(
            f"Reading the text is using up the {self.seconds:g} s, so the command will be late. "
            "Raise ",
            Option("minutes"),
            _TAKE_A_SAMPLE,
            ".",
        )
        wait = min(max(1, self.seconds - self.spent), threading.TIMEOUT_MAX)
        timer = threading.Timer(wait, logger.warning, [message])
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def for_training(self, corpus: Corpus, phased: bool, evaluated: bool) -> float | None:
        """The minutes to give the loop. Warns if the budget is too small for the rest.

        `phased` says that more phases follow pre-training, and `evaluated` that the model will be
        measured afterwards.
        """
        if self.minutes is None:
            return None
        torch.optim.SGD([torch.zeros(1)])  # The first optimiser takes seconds to import its parts.
        per_sentence = _scoring_seconds(corpus)
        scored = len(sentences(corpus.valid)) + after_training.SAMPLE_COST * _CHECK_SAMPLES
        check, setup = per_sentence * scored, _setup_seconds(corpus)
        # A check ends each phase, and an adversarial one also opens with one and a warm-up.
        closing, unavoidable = (2 * check, 5 * check) if phased else (check, check)
        left, least = self.seconds - self.spent, _LEAST_TRAINING_SHARE * self.seconds
        if left < setup + unavoidable + least:
            needed = self.spent + setup + unavoidable
            self.warning = Message(
                f"{self.seconds:g} s is too little: starting, reading and checking take about "
                f"{needed:.0f} s here, and the command will take about {needed + least:.0f} s. "
                "Raise ",
                Option("minutes"),
                f" to {math.ceil(needed / 3) / 10:g} or more",
                _TAKE_A_SAMPLE if setup > 1 else "",
                ".",
            )
            logger.warning(self.warning)
            return max(0.001, (setup + least) / 60)
        spare = min(_EVALUATION_SHARE * left, left - setup - unavoidable - least)
        plan = after_training.fitting(corpus, per_sentence, spare) if evaluated else None
        return max(0.001, (left - closing - (plan.seconds if plan else 0)) / 60)

    def for_adapter(self, evaluated: bool) -> float | None:
        """`for_training`, for a pretrained model. Nothing can be timed until its base is loaded."""
        if self.minutes is None:
            return None
        left = self.seconds - self.spent
        share = 1 - _EVALUATION_SHARE if evaluated else 1
        return max(0.001, (left * share - _ADAPTER_CLOSING) / 60)

    def for_evaluation(self) -> float:
        """The seconds that are left for measuring the model."""
        if self.minutes is None:
            return math.inf
        left = self.seconds * (1 + _GRACE_SHARE) - self.spent
        return max(left, _GRACE_WHEN_LATE) if self.warning else left


def _timed(work: Callable[[], object]) -> float:
    """The seconds that `work` takes, as a mean over a tenth of a second of repeats."""
    began, count = time.monotonic(), 0
    while not count or time.monotonic() - began < 0.1:
        work()
        count += 1
    return (time.monotonic() - began) / count


def _scoring_seconds(corpus: Corpus) -> float:
    """Estimate the time to score one sentence, by timing a softmax over the vocabulary."""
    states, words = torch.ones(256, 256), torch.ones(256, min(LIMIT, len(corpus.counts)) + 3000)
    length = corpus.counts.total() / len(sentences(corpus.train)) + 1
    return _timed(lambda: (states @ words).log_softmax(1)) / len(states) * length


def _setup_seconds(corpus: Corpus) -> float:
    """Estimate the time before the first step. Fitting the judge is about two thirds of it."""
    count = len(sentences(corpus.train))
    step = count // 2000 + 1
    part = replace(corpus, train={name: rows[::step] for name, rows in corpus.train.items()})
    return 1.5 * _timed(lambda: Judge.fit(part)) * count / len(sentences(part.train))
