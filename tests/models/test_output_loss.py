import pytest
import torch
from torch.nn import functional as F

from catgan.models.generators.output_loss import ROWS, shortlist, summed_cross_entropy


def layer(rows, words):
    torch.manual_seed(0)
    tensors = [torch.randn(rows, 4), torch.randn(words, 4) / 2, -torch.arange(1, words + 1).log()]
    return [tensor.requires_grad_() for tensor in tensors], torch.randint(words, (rows,))


def test_the_loss_and_its_gradients_are_torchs():
    inputs, ids = layer(ROWS + 7, 30)
    ours = summed_cross_entropy(*inputs, ids)
    theirs = F.cross_entropy(F.linear(*inputs), ids, reduction="sum")
    torch.testing.assert_close(ours, theirs)
    gradients = [torch.autograd.grad(loss / 3, inputs) for loss in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_a_shortlist_holds_the_common_words_the_targets_and_few_others():
    torch.manual_seed(0)
    words, log_chances = shortlist(torch.tensor([700, 999]), 1000, 20)
    chances = dict(zip(words.tolist(), log_chances.exp().tolist(), strict=True))
    assert all(chances[word] == 1 for word in [*range(20), 700, 999])
    assert len(words) < 150


def test_the_sampled_denominator_is_unbiased():
    inputs, ids = layer(1, 500)
    exact = summed_cross_entropy(*inputs, ids).exp().item()
    sampled = torch.stack([summed_cross_entropy(*inputs, ids, 10).exp() for _ in range(2000)])
    assert sampled.std() > 0.02 * exact
    assert sampled.mean().item() == pytest.approx(exact, rel=0.02)
