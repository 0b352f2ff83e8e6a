import pytest

from tests.study.simulation import DESIGNS, PLANS, power_at_promised_difference, simulate

TRIALS = 100


@pytest.mark.parametrize(
    "name",
    [
        "three rounds",
        "five raters an item",
        "five raters who rate everything",
        "success, five rounds",
        "one question a rater",
        "A/B, ten rounds",
    ],
)
def test_intervals_cover_the_truth_and_noise_is_seldom_called_clear(name):
    tally = simulate(DESIGNS[name], TRIALS)
    assert tally["intervals"] >= 4 * TRIALS
    assert tally["covered"] >= 0.93 * tally["intervals"]
    assert tally["some clear"] <= 0.07 * TRIALS


@pytest.mark.parametrize("name", ["a small crowd study", "A/B"])
def test_the_promised_difference_is_detected_about_four_times_in_five(name):
    _, detected = power_at_promised_difference(PLANS[name], TRIALS)
    assert 0.72 <= detected <= 0.94


@pytest.mark.parametrize("name", ["one round", "A/B, one round"])
def test_one_round_claims_nothing(name):
    assert not +simulate(DESIGNS[name], 3, gap=1)


@pytest.mark.parametrize("name", ["five raters an item", "A/B, five raters an item"])
def test_a_true_difference_is_found(name):
    assert simulate(DESIGNS[name], 5, gap=0.4)["some clear"] == 5
