import math

import pytest
import torch
from torch.nn import functional as F
from torch.nn.utils import parameters_to_vector

import catgan
from catgan.data.vocabulary import END, PAD
from catgan.methods.catgan.losses import real_baselines
from catgan.models.decoding.gumbel_softmax import sentence_noise
from catgan.models.decoding.sampling import draw
from catgan.models.discriminators.window import Windows
from catgan.training.run import train
from tests import toy

MUTATIONS = [("CatRa", 0, 2.0)]


@pytest.fixture
def phase(phases):
    phase = phases("fluent", "compact", toy.FLUENT | {"evolution.clip": 1e9})[-1]
    torch.nn.init.normal_(phase.discriminator.network.directions)
    return phase


def test_a_windows_logit_by_hand(phase):
    discriminator, category = phase.discriminator.network, torch.tensor([1])
    ids = torch.tensor([[5, 6, 7, 8, END, PAD]])
    nats = discriminator.reader.token_nll(ids, category)[0]
    terms = 0.3 * (1.5 - nats) + discriminator.category_fit()[1, ids[0]]
    expected = torch.stack([terms[max(0, end - 3) : end].sum() for end in range(1, 6)])
    torch.testing.assert_close(discriminator(ids, category).logits, expected)


def test_an_alternative_is_the_logit_of_the_changed_sentence(phase):
    discriminator, category = phase.discriminator.network, torch.tensor([0])
    found = discriminator.alternatives(discriminator(torch.tensor([[5, 6, 7, END]]), category))
    changed = discriminator(torch.tensor([[5, 6, 9, END]]), category).logits
    torch.testing.assert_close(found[2, 9], changed[2])


def test_real_baselines_by_hand():
    real, categories = torch.tensor([[1.0, 3.0], [10.0, 14.0]]), torch.tensor([1, 0] * 40)
    own, pooled = real_baselines("CatRa", real, categories)
    assert (own[:2].tolist(), pooled[:2].tolist()) == ([12, 2], [7, 7])
    own, pooled = real_baselines("CatRS", real, categories)
    assert (set(own[::2].tolist()), set(own[1::2].tolist())) == ({10, 14}, {1, 3})
    assert set(pooled[::2].tolist()) == {1, 3, 10, 14}


def test_the_expected_loss_and_its_gradient_by_hand(phase, monkeypatch):
    """One place, two words at even odds, and real text whose logit is 0."""
    scores = torch.tensor([[math.log(3), -math.log(3)]])  # σ is 3/4 and 1/4
    monkeypatch.setattr(phase.discriminator.network, "alternatives", lambda _: scores)
    windows = Windows(None, torch.tensor([0]), None, torch.tensor([[0.8, 0.2]]).log())
    ((grad, loss),) = phase.gradient.gradients(
        torch.zeros(1, 2), windows, torch.zeros(2, 1), MUTATIONS
    )
    # The words cost ln 4/3 and ln 4. The KL from (0.8, 0.2) is ln 5/4, and has a weight of 1/4.
    assert loss == pytest.approx(0.836988 + 0.055786, abs=1e-5)
    # τ p (1 - p) times the difference in cost, which is ln 3 + (ln 4) / 4.
    assert grad[0].tolist() == pytest.approx([-0.722593, 0.722593], abs=1e-5)


def test_a_childs_gradient_is_the_slope_of_its_loss(phase, monkeypatch):
    phase.generator.eval()
    batch = phase.discriminator.sample_and_read(4, tau=2.0)
    monkeypatch.setattr(phase.discriminator, "sample_and_read", lambda *_: batch)
    parent = phase.population.parents()[0]
    ((child, _),) = phase.vary(parent, MUTATIONS, 1e-3, step=1)
    gradient = child.mean * 10
    ((_, below),), ((_, above),) = (
        phase.vary(
            parent._replace(weights=parent.weights + by * F.normalize(gradient, dim=0)),
            MUTATIONS,
            1e-3,
            1,
        )
        for by in (-0.01, 0.01)
    )
    assert (above - below) / 0.02 == pytest.approx(gradient.norm().item(), rel=0.02)
    assert gradient.norm() > 1e-3


def test_the_reader_stays_as_pre_training_left_it(phase):
    reader = phase.discriminator.network.reader
    before = parameters_to_vector(phase.generator.parameters()).clone()
    phase.step(1, 0.25)
    assert torch.equal(parameters_to_vector(reader.parameters()), before)
    assert not torch.equal(parameters_to_vector(phase.generator.parameters()), before)
    assert phase.discriminator.network.scale != 0.3


def test_training_gives_up_improbable_words(corpus, trained, tmp_path):
    start = trained("mle")
    longer = {"iterations": 25, "generator_rate": 0.005, "tau_start": 1, "tau_target": 1}
    changes = toy.FLUENT | {f"evolution.{name}": value for name, value in longer.items()}
    train(corpus, tmp_path, "fluent", "compact", changes=changes, start=start, progress=False)
    reader, categories = catgan.load(start.folder).network, torch.tensor([0, 1] * 500)
    noise = sentence_noise(range(1000), 7, len(start.vocabulary))
    before, after = (
        (reader.token_nll(draw(network, categories, noise).ids, categories) > 4).sum()
        for network in (reader, catgan.load(tmp_path).network)
    )
    assert after < 0.7 * before


@pytest.mark.parametrize("count", [1, 3])
def test_any_number_of_categories_and_parents(phases, count):
    text = toy.corpus({f"c{i}": [f"word{i}"] for i in range(count)})
    changes = toy.FLUENT | {"evolution.parents": 2, "evolution.bfloat16": True}
    children = phases("fluent", "compact", changes, text)[-1].step(1, 0.25)["children"]
    assert [child["parent"] for child in children] == [0] * 6 + [1] * 6
    assert all(math.isfinite(child["f_obj"]) for child in children)
