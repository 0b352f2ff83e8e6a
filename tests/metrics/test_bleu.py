import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

from catgan.metrics.bleu import bleu, self_bleu

sentence = st.lists(st.sampled_from("abcd"), max_size=9)


def nltk_scores(sample, references, orders):
    smoothing = SmoothingFunction().method1
    return [sentence_bleu(references, sample, [1 / n] * n, smoothing) for n in range(1, orders + 1)]


@given(st.lists(sentence, min_size=1, max_size=6), st.lists(sentence, min_size=1, max_size=8))
def test_bleu_equals_nltk(samples, references):
    for sample, scores in zip(samples, bleu(samples, references), strict=True):
        assert scores == pytest.approx(nltk_scores(sample, references, 5), abs=1e-9)


@given(st.lists(sentence, min_size=2, max_size=8))
def test_self_bleu_equals_nltk(samples):
    for index, scores in enumerate(self_bleu(samples)):
        others = samples[:index] + samples[index + 1 :]
        assert scores == pytest.approx(nltk_scores(samples[index], others, 4), abs=1e-9)


def test_bleu_without_references_is_refused():
    with pytest.raises(ValueError, match="reference"):
        bleu([["a"]], [])
    with pytest.raises(ValueError, match="two samples"):
        self_bleu([["a"]])
