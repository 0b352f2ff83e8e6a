"""How much of a sentence a rewrite keeps."""

from collections import Counter
from collections.abc import Sequence

from catgan.metrics.bleu import Sentences


def corpus_bleu(rewrites: Sentences, references: Sequence[Sentences]) -> float:
    """Corpus BLEU-4 from 0 to 100, on lower-cased tokens, against one or more parallel sets."""
    from sacrebleu.metrics.bleu import BLEU  # noqa: PLC0415 - the page shows stored scores

    scorer = BLEU(lowercase=True, tokenize="none", force=True)
    lines = [[" ".join(row) for row in rows] for rows in (rewrites, *references)]
    return scorer.corpus_score(lines[0], lines[1:]).score


def words_kept(source: Sequence[str], rewrite: Sequence[str]) -> float:
    """The share of the source's words that are still there. Punctuation does not count."""
    before, after = (
        Counter(token.lower() for token in row if any(map(str.isalnum, token)))
        for row in (source, rewrite)
    )
    return (before & after).total() / before.total() if before else 1.0
