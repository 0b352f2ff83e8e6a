import numpy as np
import pytest
from scipy import stats

from catgan.metrics.intervals import Estimate, accuracy_gain, difference, mean_interval, verdict


def test_the_interval_of_a_mean_is_students():
    values = [0.1, 0.4, 0.2, 0.35]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values) == pytest.approx((0.2625, *expected))


def test_a_lead_is_clear_only_if_its_whole_interval_is():
    gap = difference(Estimate.around(10, 3), Estimate.around(4, 4))
    assert gap == (6, 1, 11)
    assert (verdict(gap), verdict(Estimate(-6, -11, -1))) == ("ahead", "behind")
    assert verdict(Estimate(5, 0, 10)) == "unclear"


def test_four_wins_and_no_loss_in_thirty_rows_are_no_clear_gain():
    ours, theirs = np.arange(30) < 9, np.arange(30) < 5
    # The centre is 4/32, and the variance (6/32 - (4/32)²) / 32.
    gain = accuracy_gain(ours, theirs, cross_validated=False)
    assert gain == pytest.approx((13.33, -1.86, 26.86), abs=0.01)
    assert accuracy_gain(ours, theirs, True).margin == pytest.approx(gain.margin * 2**0.5)
