"""How much of a sentence a rewrite keeps."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from catgan.metrics.bleu import Sentences
from catgan.metrics.intervals import Floats

if TYPE_CHECKING:
    from sacrebleu.metrics.bleu import BLEU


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


def bleu_of(sums: Floats) -> float:
    """Corpus BLEU, from the sum of the rows of `bleu_counts`."""
    *ngrams, length, reference_length = sums.astype(int).tolist()
    return _bleu().compute_bleu(ngrams[:4], ngrams[4:], length, reference_length, "exp").score


def words_kept(source: Sequence[str], rewrite: Sequence[str]) -> float:
    """The share of the source's words that are still there. Punctuation does not count."""
    before, after = (
        Counter(token.lower() for token in row if any(map(str.isalnum, token)))
        for row in (source, rewrite)
    )
    return (before & after).total() / before.total() if before else 1.0
