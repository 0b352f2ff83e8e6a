"""How much of a sentence a rewrite keeps: its words, its meaning and its fluency."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from catgan.metrics.bleu import Sentences
from catgan.metrics.intervals import Floats
from catgan.metrics.likelihood import Scored

if TYPE_CHECKING:
    from sacrebleu.metrics.bleu import BLEU

MAX_PERPLEXITY_RATIO = 2
"""A rewrite is fluent if its perplexity is at most this many times its source's."""


def _bleu() -> "BLEU":
    from sacrebleu.metrics.bleu import BLEU  # noqa: PLC0415 - the page shows stored scores

    return BLEU(lowercase=True, tokenize="none", force=True)


def corpus_bleu(rewrites: Sentences, references: Sequence[Sentences]) -> float:
    """Corpus BLEU-4 from 0 to 100, on lower-cased tokens, against one or more parallel sets."""
    lines = [[" ".join(row) for row in rows] for rows in (rewrites, *references)]
    return _bleu().corpus_score(lines[0], lines[1:]).score


def bleu_counts(rewrites: Sentences, references: Sequence[Sentences]) -> Floats:
    """Each sentence's n-gram matches, n-gram totals and lengths, as one row."""
    scorer, rows = _bleu(), zip(rewrites, *references, strict=True)
    scores = (
        scorer.corpus_score([" ".join(r)], [[" ".join(t)] for t in targets]) for r, *targets in rows
    )
    return np.array([[*s.counts, *s.totals, s.sys_len, s.ref_len] for s in scores], dtype=float)


def bleu_of(sums: Floats, one_sentence: bool = False) -> float:
    """Corpus BLEU, from the sum of the rows of `bleu_counts`.

    `one_sentence` may be too short to have a 4-gram, so the orders that it lacks are left out.
    """
    *ngrams, length, reference_length = sums.astype(int).tolist()
    counts = ngrams[:4], ngrams[4:], length, reference_length
    return _bleu().compute_bleu(*counts, "exp", effective_order=one_sentence).score


def words_kept(source: Sequence[str], rewrite: Sequence[str]) -> float:
    """The share of the source's words that are still there. Punctuation does not count."""
    before, after = (
        Counter(token.lower() for token in row if any(map(str.isalnum, token)))
        for row in (source, rewrite)
    )
    return (before & after).total() / before.total() if before else 1.0


def meaning_kept(sources: Floats, rewrites: Floats) -> Floats:
    """How much of its source's meaning each rewrite keeps, from 0 to 1, given unit embeddings.

    This is their cosine, on a scale whose zero is the rewrite's mean cosine with the other sources.
    Sentences of one domain are all somewhat alike, and a stock phrase must get no credit for that.
    """
    cosines = (sources * rewrites).sum(1)
    chance = (rewrites @ sources.sum(0) - cosines) / max(len(sources) - 1, 1)
    return ((cosines - chance) / np.maximum(1 - chance, 1e-6)).clip(0, 1)


def fluent(sources: Scored, rewrites: Scored, source_styles: Sequence[int]) -> Floats:
    """1 for each rewrite that a language model finds nearly as likely as its source, or else 0.

    Setting it against its source allows for rare words that both have. If the target style is the
    less likely one, as casual text is, the limit rises by the gap between the two styles' sources.
    """
    before, after = (scored.nats / np.maximum(scored.tokens, 1) for scored in (sources, rewrites))
    styles = np.asarray(source_styles)
    means = {style: before[styles == style].mean() for style in set(source_styles)}
    allowance = max(means.values()) - np.array([means[style] for style in source_styles])
    return (after <= before + allowance + np.log(MAX_PERPLEXITY_RATIO)).astype(float)
