import math

import numpy as np
import pytest

from catgan.metrics.curves import quality_at, shared_diversity
from catgan.metrics.diversity import distinct, unique
from catgan.metrics.figures import overall, text_terms
from catgan.metrics.intervals import Estimate, Ratio, estimate
from catgan.metrics.likelihood import Scored, nll, nll_paper
from catgan.metrics.transfer import corpus_bleu, words_kept


def test_distinct_and_unique_by_hand():
    samples = [list("abcde"), list("abcde"), list("bcdef"), list("ab")]
    assert estimate([distinct(samples)]).value == pytest.approx(3 / 6)
    assert estimate([unique(samples)]).value == pytest.approx(3 / 4)
    assert math.isnan(estimate([distinct([list("ab")])]).value)


def test_both_nll_conventions_by_hand():
    scored = Scored(nats=np.array([6.0, 12.0]), tokens=np.array([2, 4]))
    assert estimate([nll(scored)]).value == 3
    assert estimate([nll_paper(scored, max_length=15)]).value == pytest.approx(0.6)


def test_bleu_merges_harmonically_and_duplicates_count_across_categories():
    samples = [[list("ABCD")] * 2, [list("abcd")] * 2]
    references = [[list("abcd")], [list("abxy")]]
    figures = overall(text_terms(samples, references), samples, resamples=0, seed=0)
    second = math.sqrt(2 / 4 * 1 / 3)
    assert figures["bleu2"].value == pytest.approx(2 / (1 + 1 / second))
    assert figures["unique"].value == 1 / 4
    assert figures["length_ratio"].value == figures["self_bleu4"].value == 1


def test_the_interval_of_a_mean_has_the_textbook_width():
    values = np.random.default_rng(0).normal(size=400)
    result = estimate([Ratio.of(values)], resamples=2000)
    assert result.high - result.low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.08)


def test_the_interval_of_distinct_matches_repeated_draws():
    rng = np.random.default_rng(0)
    draws = [distinct(rng.zipf(1.8, (200, 8)).tolist()) for _ in range(100)]
    spread = 2 * 1.96 * np.std([estimate([draw], resamples=0).value for draw in draws])
    result = estimate([draws[0]])
    assert result.low < result.value < result.high
    assert 0.9 * spread < result.high - result.low < 1.6 * spread


def test_quality_is_interpolated_at_equal_diversity():
    curve = [
        (Estimate(0.6, 0.56, 0.64), Estimate(0.9, 0.87, 0.93)),
        (Estimate(1.0, 0.96, 1.04), Estimate(0.5, 0.47, 0.53)),
    ]
    assert quality_at(curve, 0.7) == pytest.approx((0.8, 0.75, 0.85))
    assert quality_at(curve, 0.5) is None
    assert shared_diversity([curve], wanted=0.5) == pytest.approx(0.8)


def test_transfer_figures_by_hand():
    rewrite, reference = list("abcde"), list("ABCDX")
    expected = 100 * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25
    assert corpus_bleu([rewrite], [[reference], [list("vwxyz")]]) == pytest.approx(expected)
    assert words_kept(["So", "so", "bad", "!"], ["so", "good"]) == 1 / 3
