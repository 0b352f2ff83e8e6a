"""Every shortcut against the plain computation that it stands for."""

from dataclasses import asdict

import pytest
import torch
from torch.nn.utils import parameters_to_vector

from catgan.methods.catgan.reference import ReferenceEvolution
from catgan.models.decoding import sampling
from catgan.models.decoding.gumbel_softmax import sentence_noise
from catgan.models.decoding.sampling import draw
from catgan.models.discriminators.cnn import Discriminator, DiscriminatorSettings
from catgan.models.generators.relational_memory import GeneratorSettings, RelationalGenerator

PAPER = {
    "generator.head_size": 12,
    "generator.embedding": 4,
    "generator.category_embedding": 2,
    "discriminator.representations": 5,
    "discriminator.filters": 6,
    "discriminator.hidden": 7,
    "evolution.iterations": 8,
    "evolution.tau_target": 6,
    "evolution.batch": 12,
    "evolution.fitness_samples": 140,  # more than one block
    "evolution.generator_rate": 0.01,
    "evolution.discriminator_rate": 0.02,
}


def flat(network):
    return parameters_to_vector(network.parameters()).detach()


def nearly_all_close(ours, theirs):
    """Adam turns a gradient that is only rounding error into a whole step, either way."""
    return ((ours - theirs).abs() < 1e-4).float().mean() > 0.97


def test_the_fast_iteration_has_the_plain_ones_survivor_and_weights(phases):
    fast, plain = phases("catgan", "paper", PAPER)[-1], phases("catgan", "paper", PAPER)[-1]
    plain, start = ReferenceEvolution(plain), flat(fast.generator)
    for step in (1, 2, 3):
        torch.manual_seed(step)
        record = fast.step(step, step / 8)
        torch.manual_seed(step)
        children, survivor = plain.step(step / 8)
        assert len({child.f_temp for child in children}) > 3
        assert record["survivors"] == [survivor]
        assert record["children"] == [pytest.approx(asdict(c), abs=2e-5) for c in children]
        assert nearly_all_close(flat(fast.generator), flat(plain.parent[0]))
        assert nearly_all_close(flat(fast.discriminator.network), flat(plain.discriminator))
    assert (flat(fast.generator) - start).abs().median() > 5e-3


def small_generator():
    return RelationalGenerator(GeneratorSettings(head_size=4, embedding=6), 11, 2).eval()


@pytest.mark.parametrize(("count", "prefix"), [(700, ()), (1100, (5, 6)), (1100, ())])
def test_shared_openings_and_lockstep_draw_the_same_sentences(count, prefix, monkeypatch):
    generator = small_generator()
    temperatures = torch.tensor([0.7, 1.0, 1.3])[torch.randint(3, (count,))]
    options = (
        torch.randint(2, (count,)),
        sentence_noise(range(count), 6, 11),
        temperatures,
        prefix,
    )
    shared = draw(generator, *options, 3)
    monkeypatch.setattr(sampling, "_BULK", count + 1)
    monkeypatch.setattr(sampling, "unroll", sampling._in_lockstep)
    lockstep = draw(generator, *options, 3)
    assert len(shared.ids.unique(dim=0)) > 200
    torch.testing.assert_close(vars(shared), vars(lockstep))


def test_off_the_cpu_sampling_never_reads_a_value_back():
    """A tensor on the meta device has no values, so any wait for one is an error."""
    generator, noise = small_generator().to("meta"), sentence_noise(range(6), 4, 11)
    categories = torch.zeros(6, dtype=torch.long)
    assert draw(generator, categories, noise).ids.shape == (6, 5)


def test_narrow_filters_give_the_plain_logits_and_gradients():
    shape = DiscriminatorSettings(representations=9, representation_size=1, filters=5, dropout=0)
    discriminator, categories = Discriminator(shape, 11, 2), torch.randint(2, (8,))
    ids, found = torch.randint(3, (8, 12)), []  # few words, so that windows tie
    for forward in (discriminator, discriminator.plain):
        logits = forward(discriminator.embed(ids), categories)
        found.append([logits, *torch.autograd.grad(logits.sin().sum(), discriminator.parameters())])
    torch.testing.assert_close(*found)
