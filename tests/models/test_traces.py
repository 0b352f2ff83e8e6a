"""The diagrams' numbers are the models' own."""

import math

import pytest

import catgan
from catgan.models.traces.catgan import CatGANTrace
from catgan.models.traces.cross_alignment import CrossAlignmentTrace
from catgan.storage.finding import find


@pytest.fixture(scope="module")
def trace():
    return CatGANTrace(find("yelp-lesson/catgan"))


def test_a_step_has_the_generators_odds_and_the_soft_token_of_equation_8(trace):
    step = trace.step("positive", "The food was", 2.0, 3, 4)
    odds = trace.model.next_words("positive", "The food was", 1.0, 4)
    assert [one.token for one in step.likeliest] == [token for token, _ in odds[:4]]
    assert [one.chance for one in step.likeliest] == pytest.approx([p for _, p in odds[:4]], 1e-3)
    first, second, *_ = step.leading
    lead = first.log_chance + first.noise - second.log_chance - second.noise
    assert lead > 0
    assert first.soft / second.soft == pytest.approx(math.exp(2.0 * lead), 1e-3)
    assert step.sentence[:4] == ["the", "food", "was", first.token]
    assert len(step.memories) == 4


def test_the_longest_opening_still_gives_a_sentence_within_the_limit(trace):
    limit = trace.manifest.max_length
    for seed in range(3):
        assert len(trace.step("negative", "very " * (limit - 1), 1, seed, 3).sentence) <= limit


def test_the_discriminator_prefers_a_sentences_own_category(trace):
    texts = ("The food was awful and the staff was rude.", "Great food and friendly staff!")
    bad, good = trace.scores([trace.read(text) for text in texts])
    assert bad[0] > bad[1]
    assert good[1] > good[0]
    assert trace.scores([trace.read(texts[1])])[0] == pytest.approx(good, abs=1e-5)


def test_a_passage_holds_the_models_own_transfer():
    text, name = "The food was cold.", "yelp-lesson/cross-aligned"
    passage = CrossAlignmentTrace(find(name)).passage(text, "negative")
    assert passage.decodings[1] == catgan.load(name).transfer(text, "positive")[0]["tokens"]
    assert passage.scores[0][0] > passage.scores[0][1]
    assert passage.scores[1][1] > passage.scores[1][0]
