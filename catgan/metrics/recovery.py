"""How well scrambled sentences were recovered, against their one right answer."""

from rapidfuzz.distance import LCSseq

from catgan.metrics.bleu import Sentences
from catgan.metrics.intervals import Estimate, Ratio, estimate, mean_interval
from catgan.metrics.transfer import corpus_bleu

_BLOCKS = 10


def recovery(recovered: Sentences, answers: Sentences) -> dict[str, Estimate]:
    """Corpus BLEU against the answers, and the percentage of sentences that are exactly right.

    Corpus BLEU is no mean over sentences, so its interval is Student's over blocks of them.
    """
    blocks = min(_BLOCKS, len(answers))
    block_scores = [corpus_bleu(recovered[i::blocks], [answers[i::blocks]]) for i in range(blocks)]
    bleu = corpus_bleu(recovered, [answers])
    exact = [
        100 * (list(row) == list(answer)) for row, answer in zip(recovered, answers, strict=True)
    ]
    return {
        "recovered": Estimate.around(bleu, mean_interval(block_scores).margin),
        "exact": estimate([Ratio.of(exact)]),
    }


def right_words(recovered: list[str], answer: list[str]) -> list[bool]:
    """Whether each recovered word is in a longest common subsequence with the answer."""
    blocks = LCSseq.editops(recovered, answer).as_matching_blocks()
    matched = {block.a + offset for block in blocks for offset in range(block.size)}
    return [index in matched for index in range(len(recovered))]
