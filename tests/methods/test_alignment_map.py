import numpy as np
import pytest

from catgan.evaluation.transfer.results import alignment_maps
from catgan.methods.transfer.alignment_map import alignment_map


@pytest.mark.parametrize(
    ("moved", "crossed", "told_apart"), [((-3, 3), 100, 50), ((3, -3), 0, 100)]
)
def test_the_map_says_whether_transfers_lie_among_their_targets(moved, crossed, told_apart):
    rng = np.random.default_rng(0)
    real, transferred = ([rng.normal(c, 1, (400, 4)) for c in own] for own in ((-3, 3), moved))
    found = alignment_map(real, transferred)
    assert (found["crossed"], found["told_apart"]) == pytest.approx((crossed, told_apart), abs=6)
    assert [np.sign(np.mean(points, 0)[0]) for points in found["real"]] == [-1, 1]
    assert [np.sign(np.mean(points, 0)[0]) for points in found["transferred"]] == list(
        np.sign(moved)
    )


def test_a_run_records_it_before_and_after(trained):
    before, after = alignment_maps(trained("cross-aligned"))
    assert before["real"] != after["real"]
    assert after["crossed"] >= 80
