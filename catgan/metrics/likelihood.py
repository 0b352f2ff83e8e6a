"""Negative log-likelihoods, in our convention and in the paper's."""

from typing import NamedTuple

from catgan.metrics.intervals import Floats, Ratio


class Scored(NamedTuple):
    """For each sentence: -log p in nats, and the number of tokens scored, end mark included."""

    nats: Floats
    tokens: Floats


def nll(scored: Scored) -> Ratio:
    """Nats a token."""
    return Ratio.of(scored.nats, scored.tokens)


def nll_paper(scored: Scored, max_length: int) -> Ratio:
    """Nats a position of a sentence padded to `max_length`, as if padding were predicted free."""
    return Ratio.of(scored.nats, max_length)
