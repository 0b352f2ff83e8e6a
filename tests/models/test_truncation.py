import json

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

import catgan
from catgan.errors import CatGANError
from catgan.models.decoding.truncation import Truncation

ODDS = torch.tensor([[0.05, 0.5, 0.15, 0.3]])


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({}, [1, 10, 3, 6]),
        ({"min_p": 0.2}, [0, 10, 3, 6]),
        ({"top_p": 0.7}, [0, 10, 0, 6]),
        ({"epsilon": 0.2}, [0, 10, 0, 6]),
        ({"epsilon": 0.9}, [0, 1, 0, 0]),
        ({"top_p": 0}, [0, 1, 0, 0]),
    ],
)
def test_each_rule_by_hand(rule, expected):
    found = Truncation(**rule).apply(ODDS)[0].tolist()
    assert found == pytest.approx([part / sum(expected) for part in expected])


@given(st.floats(0.05, 0.99), st.floats(0, 0.3), st.floats(1e-5, 0.05), st.integers(0, 99))
def test_the_rules_together_equal_those_of_transformers(top_p, min_p, epsilon, seed):
    noise = torch.randn(4, 1500, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))
    expected = logits = noise * torch.tensor([[0.3], [1], [2], [5]])
    for warper in (
        transformers.TopPLogitsWarper(top_p),
        transformers.MinPLogitsWarper(min_p),
        transformers.EpsilonLogitsWarper(epsilon),
    ):
        expected = warper(None, expected)
    found = Truncation(top_p, min_p, epsilon).apply(logits.softmax(1))
    torch.testing.assert_close(found, expected.softmax(1))


@pytest.mark.parametrize("n", [20, 600])  # Each decoding loop.
def test_no_sample_has_a_word_that_was_cut(trained, n):
    model = catgan.load(trained("mle").folder)
    plain, cut = (model.sample(None, n, 2.0, 0, epsilon=epsilon) for epsilon in (0, 0.05))
    least, least_cut = (min(min(s["logprobs"]) for s in found) for found in (plain, cut))
    assert least < torch.tensor(0.05).log() <= least_cut


def test_an_opening_word_may_be_one_that_was_cut(trained, run):
    words = ("sample", trained("mle").folder, "-n", 1, "-c", "positive", "--prefix", "awful")
    sample = json.loads(run(*words, "--min-p", 0.5, "--json"))
    assert sample["tokens"][0] == "awful"
    assert -30 < sample["logprobs"][0] < -3
    assert "Top-p must be a number from 0 to 1" in run(*words, "--top-p", 90, code=1)


@pytest.mark.parametrize("value", [-0.1, float("nan"), "0.1", None, True])
def test_a_bad_value_is_named(value):
    with pytest.raises(CatGANError, match="Min-p"):
        Truncation(min_p=value)
