import math

import pytest
import torch
from torch.nn import functional as F

from catgan.data.batches import pad
from catgan.data.vocabulary import END, PAD, START, UNKNOWN
from catgan.methods.catgan.settings import PAPER
from catgan.models.discriminators.cnn import Discriminator, DiscriminatorSettings
from catgan.models.generators.relational_memory import (
    GeneratorSettings,
    RelationalGenerator,
    RelationalMemory,
)

SMALL = {"head_size": 4, "embedding": 6, "category_embedding": 2}


def test_eq_4_by_hand():
    shape = GeneratorSettings(heads=1, head_size=2, embedding=2, category_embedding=1)
    generator = RelationalGenerator(shape, 5, 2).eval().requires_grad_(False)
    generator.words.weight[4] = torch.tensor([1.0, 2.0])
    generator.categories.weight[1] = 3.0
    generator.mix.weight[:] = torch.tensor([[1.0, 0, 1], [0, 2, -1]])
    generator.mix.bias.zero_()
    assert generator.inputs(torch.tensor([4]), torch.tensor([1])).tolist() == [[4, 1]]


def test_eq_5_is_attention_over_the_memory_and_the_input():
    core = RelationalMemory(heads=2, head_size=4, tied_mlp=False)
    memory, x = torch.randn(2, 3, 8)
    rows = core.qkv_norm(core.qkv(torch.stack([memory, x], 1)))
    query, key, value = (part.view(3, 2, 2, 4).transpose(1, 2) for part in rows.chunk(3, 2))
    expected = F.scaled_dot_product_attention(query[:, :, :1], key, value).flatten(1)
    x_key, x_value, _ = core.project(x).split([8, 8, 16], 1)
    torch.testing.assert_close(core.attend(memory, x_key, x_value), expected)


def test_eq_6_by_hand():
    """With zero weights the proposal is the normalised memory, and the gates are σ(0) and σ(1)."""
    core = RelationalMemory(heads=1, head_size=2, tied_mlp=False).requires_grad_(False)
    for name, weight in core.named_parameters():
        if "norm" not in name:
            weight.zero_()
    found = core(torch.tensor([[3.0, 1.0]]), core.project(torch.ones(1, 2)))
    written, kept = 0.5 * math.tanh(1), 1 / (1 + math.exp(-1))
    assert found[0].tolist() == pytest.approx([written + 3 * kept, -written + kept], abs=1e-4)


def test_batched_likelihood_equals_one_token_at_a_time():
    generator = RelationalGenerator(GeneratorSettings(**SMALL), 9, 2).eval()
    ids, categories = pad([[4], [5, UNKNOWN, 7, 8], [6, 6]]), torch.tensor([1, 0, 1])
    expected = torch.zeros(ids.shape)
    for row, sentence in enumerate(ids.tolist()):
        memory = generator.initial(1)
        for position, (before, token) in enumerate(zip([START, *sentence], sentence, strict=False)):
            memory = generator.step(memory, torch.tensor([before]), categories[row : row + 1])
            if token not in (PAD, UNKNOWN):
                expected[row, position] = -generator.logits(memory).log_softmax(1)[0, token]
    torch.testing.assert_close(generator.token_nll(ids, categories), expected)


@pytest.mark.parametrize("tied", [True, False])
def test_the_fast_loss_has_the_plain_gradient(tied):
    generator = RelationalGenerator(GeneratorSettings(**SMALL, tied_output=tied), 9, 2).eval()
    ids, categories = pad([[4, UNKNOWN, 8], [5, 6]] * 60), torch.tensor([0, 1] * 60)
    plain, fast = generator.token_nll(ids, categories).sum(), generator.summed_nll(ids, categories)
    torch.testing.assert_close(fast, plain)
    gradients = [torch.autograd.grad(loss / 400, generator.parameters()) for loss in (fast, plain)]
    torch.testing.assert_close(*gradients)


def test_the_paper_preset_has_the_published_sizes():
    def millions(network):
        return round(sum(weight.numel() for weight in network.parameters()) / 1e6, 1)

    assert millions(RelationalGenerator(PAPER.generator, 6218, 2)) == 15.0
    assert millions(Discriminator(PAPER.discriminator, 6218, 2)) == 2.0
    assert RelationalGenerator(PAPER.generator, 10, 1).core.size == 512


@pytest.mark.parametrize("told", [True, False])
def test_the_discriminator_reads_ids_and_one_hot_rows_alike(told):
    shape = DiscriminatorSettings(representations=3, representation_size=2, told_category=told)
    discriminator = Discriminator(shape, 9, 2).eval()
    ids, categories = pad([[4, 5], [END + 3]]), torch.tensor([0, 1])
    logits = discriminator(discriminator.embed(ids), categories)
    one_hot = discriminator.embed(ids, F.one_hot(ids[ids != PAD], 9).float())
    assert logits.shape == (2, 3)
    torch.testing.assert_close(discriminator(one_hot, categories), logits)
    assert torch.equal(discriminator(one_hot, 1 - categories), logits) != told
