import pytest
import torch

from catgan.data.vocabulary import END, PAD
from catgan.models.decoding.gumbel_softmax import sentence_noise
from catgan.models.decoding.sampling import draw
from catgan.models.discriminators.text_cnn import CNNSettings, TextCNN
from catgan.models.generator_model import NETWORKS


def writer(architecture, **changes):
    kind, build = NETWORKS[architecture]
    size = {"head_size": 6} if architecture == "relational-memory" else {"hidden": 12}
    network = build(kind(embedding=8, **size, **changes), 12, 3).eval()
    for weight in network.parameters():
        weight.data.normal_(std=0.5)
    if hasattr(network, "discriminator"):
        network.discriminator.embedding.weight.data[PAD] = 0
    return network


@pytest.mark.parametrize("count", [20, 1100])
@pytest.mark.parametrize("tied_output", [True, False])
@pytest.mark.parametrize("architecture", NETWORKS)
def test_writing_step_by_step_agrees_with_reading_at_once(architecture, tied_output, count):
    network, categories = writer(architecture, tied_output=tied_output), torch.randint(3, (count,))
    drawn = draw(network, categories, sentence_noise(range(count), 11, 12))
    nats = network.token_nll(drawn.ids, categories)
    # The first token cannot be the end mark, and the last has no other choice.
    assert torch.allclose(nats[:, 1:-1], -drawn.logprobs[:, 1:-1], atol=2e-4)
    assert torch.allclose(network.summed_nll(drawn.ids, categories), nats.sum(), rtol=1e-4)


@pytest.mark.parametrize("architecture", NETWORKS)
def test_an_endless_writer_fills_the_length_and_its_end_costs_nothing(architecture):
    network, categories = writer(architecture, endless=True), torch.randint(3, (50,))
    drawn = draw(network, categories, sentence_noise(range(50), 7, 12))
    assert (drawn.ids[:, :7] > END).all()
    assert torch.allclose(network.token_nll(drawn.ids, categories), -drawn.logprobs, atol=2e-4)


def test_the_cnn_is_blind_to_padding():
    network, ids = TextCNN(CNNSettings(), 12, 2).eval(), torch.tensor([[5, 9, END]])
    assert torch.allclose(network(ids), network(torch.nn.functional.pad(ids, (0, 6))), atol=1e-6)
