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
from catgan.training.run import train
from tests import toy


@pytest.fixture
def phase(phases):
    phase = phases("catgan", "fluent", toy.FLUENT | {"evolution.clip": 1e9})[-1]
    torch.nn.init.normal_(phase.environment.discriminator.directions)
    return phase


def test_a_windows_logit_by_hand(phase):
    discriminator, category = phase.environment.discriminator, torch.tensor([1])
    ids = torch.tensor([[5, 6, 7, 8, END, PAD]])
    nats = discriminator.reader.token_nll(ids, category)[0]
    terms = 0.3 * (1.5 - nats) + discriminator.fit()[1, ids[0]]
    expected = torch.stack([terms[max(0, end - 3) : end].sum() for end in range(1, 6)])
    torch.testing.assert_close(discriminator(ids, category).logits, expected)


def test_an_alternative_is_the_logit_of_the_changed_sentence(phase):
    discriminator, category = phase.environment.discriminator, torch.tensor([0])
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


def test_a_childs_gradient_is_that_of_the_expected_loss(phase, monkeypatch):
    generator, mutations = phase.generator.eval(), [("CatRa", 0, 1.3)]
    ids, reading, real = contest = phase.contest(4, mutations)
    monkeypatch.setattr(phase, "contest", lambda *_: contest)
    ((child, loss),) = phase.vary(phase.population.parents()[0], mutations, step=1)
    fake = phase.environment.discriminator.alternatives(reading)
    own = -F.logsigmoid(fake - real.mean(1)[reading.categories, None])
    cost = (2 * own - F.logsigmoid(fake - real.mean())) / 3
    logits = generator.logits(generator.memories(ids, phase.environment.categories(4)))
    log_policy = (1.3 * logits).log_softmax(1)
    plain = (log_policy.exp() * (cost + 0.25 * (log_policy - reading.logprobs))).sum(1).mean()
    gradient = parameters_to_vector(torch.autograd.grad(plain, generator.parameters()))
    assert loss == pytest.approx(plain.item(), rel=1e-4)
    assert gradient.norm() > 1e-3
    torch.testing.assert_close(child.mean * 10, gradient, atol=1e-6, rtol=1e-3)


def test_the_reader_stays_as_pre_training_left_it(phase):
    reader = phase.environment.discriminator.reader
    before = parameters_to_vector(phase.generator.parameters()).clone()
    phase.step(1, 0.25)
    assert torch.equal(parameters_to_vector(reader.parameters()), before)
    assert not torch.equal(parameters_to_vector(phase.generator.parameters()), before)
    assert phase.environment.discriminator.scale != 0.3


def test_training_gives_up_improbable_words(corpus, trained, tmp_path):
    start = trained("mle")
    longer = {"iterations": 25, "generator_rate": 0.005, "tau_start": 1, "tau_target": 1}
    changes = toy.FLUENT | {f"evolution.{name}": value for name, value in longer.items()}
    train(corpus, tmp_path, "catgan", "fluent", changes=changes, start=start, progress=False)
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
    children = phases("catgan", "fluent", changes, text)[-1].step(1, 0.25)["children"]
    assert [child["parent"] for child in children] == [0] * 6 + [1] * 6
    assert all(math.isfinite(child["f_obj"]) for child in children)
