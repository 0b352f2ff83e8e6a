"""How well scrambled sentences were recovered, against their one right answer."""

from statistics import stdev

from rapidfuzz.distance import LCSseq

from catgan.metrics.bleu import Sentences
from catgan.metrics.intervals import Estimate, Ratio, estimate
from catgan.metrics.transfer import corpus_bleu

_BLOCKS = 10


def recovery(found: Sentences, answers: Sentences) -> dict[str, Estimate]:
    """Corpus BLEU is no mean over sentences, so its interval is Student's over blocks of them."""
    from scipy.special import stdtrit  # noqa: PLC0415 - the page starts without scipy

    blocks = min(_BLOCKS, len(answers))
    each = [corpus_bleu(found[i::blocks], [answers[i::blocks]]) for i in range(blocks)]
    margin = float(stdtrit(blocks - 1, 0.975)) * stdev(each) / blocks**0.5 if blocks > 1 else 0.0
    bleu = corpus_bleu(found, [answers])
    whole = [100 * (list(row) == list(answer)) for row, answer in zip(found, answers, strict=True)]
    return {
        "recovered": Estimate(bleu, bleu - margin, bleu + margin),
        "exact": estimate([Ratio.of(whole)]),
    }


def right_words(found: list[str], answer: list[str]) -> list[bool]:
    """Which of the found words are in a longest common subsequence with the answer."""
    blocks = LCSseq.editops(found, answer).as_matching_blocks()
    matched = {block.a + offset for block in blocks for offset in range(block.size)}
    return [index in matched for index in range(len(found))]
