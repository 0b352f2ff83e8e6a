import math

import pytest
import torch

from catgan.methods.catgan.evolution import f_temp
from catgan.methods.catgan.losses import cat_ra, cat_rs, discriminator_loss, ra, relative

REAL = torch.tensor([[[1.0], [3.0]], [[0.0], [0.0]]])  # category means 2 and 0; pooled 1
FAKE = torch.tensor([[[0.0], [2.0]], [[-1.0], [-5.0]]])  # category means 1 and -3; pooled -1


def cost(*logits):
    """The mean of -log σ(x)."""
    return sum(math.log(1 + math.exp(-x)) for x in logits) / len(logits)


def test_eq_3_and_eq_2():
    real, fake = REAL[0, :, 0], FAKE[0, :, 0]
    assert relative(real, fake).tolist() == [0, 2]
    assert relative(fake, real).tolist() == [-2, 0]
    assert ra(real, fake).item() == pytest.approx(0.820075, abs=1e-6)


def test_eq_1_has_a_term_for_each_category_and_a_pooled_one():
    first, second = cost(0, 2) + cost(2, 0), cost(3, 3) + cost(1, 5)
    pooled = cost(2, 4, 1, 1) + cost(1, -1, 2, 6)
    assert discriminator_loss(REAL, FAKE).item() == pytest.approx(first + second + pooled)


def test_catra_swaps_the_roles():
    first, second = cost(-2, 0) + cost(0, -2), cost(-1, -5) + cost(-3, -3)
    pooled = cost(-1, 1, -2, -6) + cost(-2, -4, -1, -1)
    assert cat_ra(REAL, FAKE).item() == pytest.approx(first + second + pooled)


def test_eq_11_pairs_one_to_one_and_shuffles_the_pool():
    expected = cost(-1, -1) + cost(-1, -5) + cost(0, 2, -4, -6)
    assert cat_rs(REAL, FAKE, torch.tensor([3, 2, 1, 0])).item() == pytest.approx(expected)
    assert len({cat_rs(REAL, FAKE).item() for _ in range(10)}) > 1


def test_catra_averages_the_representations_first_and_catrs_does_not():
    real, fake = torch.tensor([[[2.0, -2.0]]]), torch.zeros(1, 1, 2)
    assert cat_ra(real, fake).item() == pytest.approx(4 * math.log(2))
    assert cat_rs(real, fake).item() == pytest.approx(2 * cost(2, -2))


def test_eq_13_is_a_mean():
    expected = sum(1 / (1 + math.exp(-x)) for x in (-2, 0, -1, -5)) / 4
    assert f_temp(REAL, FAKE).item() == pytest.approx(expected)
