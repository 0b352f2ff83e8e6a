import numpy as np
import pytest

from catgan.metrics.detection import auc, detector_scores, mauve
from catgan.metrics.spelling import plain_words
from catgan.metrics.transfer import bleu_counts, bleu_of, corpus_bleu


@pytest.mark.parametrize(
    "text",
    [
        "I didn't pay $1,200.50 — it's \"Bad\"!!",
        "i did n't pay $ _num_ -- it 's `` bad '' ! !",
        "I  didn ’ t pay [number] - it ' s (bad)!",
    ],
)
def test_no_formatting_is_left(text):
    assert plain_words(text) == "i didn't pay 7 it's bad!"


def test_auc_and_delongs_interval_by_hand():
    result = auc(np.array([1.0, 2, 4, 6] * 25), np.array([3.0, 5, 7, 8] * 25))
    # Samples beat 2, 3, 4 and 4 real sentences of 4; real ones beat 0, 0, 1 and 2 samples.
    variance = 2 * (11 / 256) * (100 / 99) / 100
    assert result.value == 13 / 16
    assert result.high - result.value == pytest.approx(1.96 * (2 * variance) ** 0.5)


def test_the_interval_covers_one_half_when_nothing_tells_the_sides_apart():
    rng = np.random.default_rng(0)
    result = [auc(*detector_scores(*rng.normal(size=(2, 60, 40)), seed)) for seed in range(60)]
    assert np.mean([one.low < 0.5 < one.high for one in result]) >= 0.9
    assert np.mean([one.value for one in result]) == pytest.approx(0.5, abs=0.03)


def test_both_measures_follow_a_growing_shift():
    real, other = np.random.default_rng(0).normal(size=(2, 200, 8))
    fakes = [other + shift for shift in (0, 0.4, 3)]
    none, some, wide = (auc(*detector_scores(real, fake, 0)).value for fake in fakes)
    assert none < 0.58
    assert some == pytest.approx(0.788, abs=0.05)  # Φ(0.4 × √8 / √2)
    assert wide > 0.99
    none, some, wide = (mauve(real, fake, 0) for fake in fakes)
    assert wide.high < 0.05 < some.low < some.value < 0.95 < none.value


def test_summed_counts_give_corpus_bleu():
    rows = [["a", "b", "c", "d", "e"], [], ["B", "c", "d"], ["x", "a", "b", "c", "d"]]
    references = [[["a", "b", "c", "d"]] * 4, [["b", "c", "d", "e", "f", "g"]] * 4]
    assert bleu_of(bleu_counts(rows, references).sum(0)) == corpus_bleu(rows, references) > 30
