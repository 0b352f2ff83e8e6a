import copy
import math
from dataclasses import replace

import pytest
import torch
from torch.nn import functional as F
from torch.nn.utils import parameters_to_vector

import catgan
from catgan.data.corpus import Corpus
from catgan.data.vocabulary import END, PAD, Vocabulary
from catgan.methods.catgan import gradients
from catgan.methods.catgan.evolution import (
    Child,
    Individual,
    Offspring,
    mutations_at,
    schedule,
    select,
)
from catgan.methods.catgan.gumbel import differentiable, endings, neutral_about, roll_out
from catgan.methods.catgan.losses import cat_ra
from catgan.methods.catgan.settings import EvolutionSettings
from catgan.training.run import train
from tests import toy
from tests.methods.planning import planned


def evolution(corpus, **changes):
    named = {f"evolution.{name}": value for name, value in changes.items()}
    named["check_samples"] = 400
    phase = planned(corpus, "catgan", "compact", toy.ADVERSARIAL | named)[-1]
    phase.start()
    phase.discriminator.network.eval()
    return phase


def children(*rows):
    return [Child(p, name, way, 1.0, f_temp, 0.0, f_obj) for p, name, way, f_temp, f_obj in rows]


def test_the_schedule_is_exponential():
    assert [schedule(n / 4, 1, 100) for n in (0, 2, 4)] == pytest.approx([1, 10, 100])
    assert schedule(0.5, 2, 8) == pytest.approx(4)


def test_each_stage_selects_by_its_own_fitness():
    offspring = children(
        (0, "CatRa", -1, 0.2, 0.99),  # the best F_obj of all, but out in the first stage
        (0, "CatRa", 0, 0.6, 0.61),  # the best F_temp of all, but out in the second
        (0, "CatRa", 1, 0.3, 0.31),
        (0, "CatRS", -1, 0.1, 0.11),
        (0, "CatRS", 0, 0.4, 0.41),
        (0, "CatRS", 1, 0.5, 0.70),
    )
    assert select(offspring, parents=1) == ([1, 5], [5])
    both = offspring + [replace(child, parent=1, f_obj=child.f_obj + 0.05) for child in offspring]
    assert select(both, parents=2) == ([1, 5, 7, 11], [11, 5])


def test_a_tie_goes_to_the_scheduled_temperature():
    offspring = children(*((0, "CatRa", way, 0.5, 0.5) for way in (-1, 0, 1)))
    assert select(offspring, parents=1) == ([1], [1])


def test_a_child_is_one_adam_step_from_its_parent_and_its_optimiser():
    weights = torch.randn(5, requires_grad=True)
    optimiser = torch.optim.Adam([weights], 0.1)
    parent = Individual(weights.detach().clone(), torch.zeros(5), torch.zeros(5))
    for step in (1, 2, 3):
        weights.grad = torch.randn(5)
        parent.stepped(torch.randn(5), 0.1, step)  # a sibling, who must leave no trace
        parent = parent.stepped(weights.grad, 0.1, step)
        optimiser.step()
    torch.testing.assert_close(parent.weights, weights.detach())


def test_eq_7_picks_the_argmax_and_eq_12_is_its_own_likelihood(corpus):
    generator, categories = evolution(corpus).generator, torch.tensor([0, 1] * 20)
    rollout = roll_out(generator, categories, 6, seed=1)
    assert torch.equal(rollout.perturbed.argmax(1), rollout.ids[rollout.ids != PAD])
    torch.testing.assert_close(differentiable(generator, rollout, categories), rollout.perturbed)
    nats = generator.token_nll(rollout.ids, categories)[:, :6].sum()
    first = generator.logits(generator.memories(torch.full((40, 1), END), categories)).softmax(1)
    torch.testing.assert_close(rollout.token_nats.sum(), nats + (1 - first[:, END]).log().sum())


@pytest.mark.parametrize("straight_through", [True, False])
def test_shared_passes_give_each_child_the_plain_gradient(corpus, straight_through, monkeypatch):
    plain_loss = {"neutral_endings": False, "likelihood_weight": 0, "clip": 1e9}
    phase = evolution(corpus, straight_through=straight_through, **plain_loss)
    text, generator = phase.discriminator.text, copy.deepcopy(phase.generator)
    logits, discriminator = phase.discriminator.logits, phase.discriminator.network
    real_ids, categories = text.real(8), text.categories(8)
    monkeypatch.setattr(text, "real", lambda count: real_ids)
    monkeypatch.setattr(gradients, "new_seed", lambda: 7)
    mutations = [("CatRa", -1, 1.0), ("CatRa", 1, 3.0)]
    offspring = list(phase.vary(phase.population.parents()[0], mutations, 1e-4, step=1))
    rollout = roll_out(generator, categories, text.max_length, 7)
    for (_, _, tau), (child, loss) in zip(mutations, offspring, strict=True):
        soft = (tau * differentiable(generator, rollout, categories)).softmax(1)
        if straight_through:
            soft = soft - soft.detach() + F.one_hot(soft.argmax(1), soft.shape[1])
        fake = logits(discriminator.embed(rollout.ids, soft))
        plain = cat_ra(logits(discriminator.embed(real_ids)), fake)
        gradient = parameters_to_vector(torch.autograd.grad(plain, generator.parameters()))
        assert loss == pytest.approx(plain.item())
        assert gradient.norm() > 1e-4
        torch.testing.assert_close(child.mean * 10, gradient, atol=1e-6, rtol=1e-3)


@pytest.mark.parametrize(
    ("changes", "objectives", "directions"),
    [
        ({}, ["CatRa", "CatRS"], [-1, 0, 1]),
        ({"temperature_mutation": False}, ["CatRa", "CatRS"], [0]),
        ({"objective_mutation": False}, ["CatRa"], [-1, 0, 1]),
        ({"temperature_mutation": False, "objective_mutation": False}, ["CatRa"], [0]),
    ],
)
def test_mutations_and_their_ablations(changes, objectives, directions):
    settings = EvolutionSettings(iterations=4, tau_stride=1, tau_start=1, tau_target=16, **changes)
    expected = [(name, way, 2.0 ** (2 + way)) for name in objectives for way in directions]
    assert mutations_at(2 / 4, settings) == expected


def test_an_iteration_logs_every_child_and_keeps_the_survivors(corpus, monkeypatch):
    phase = evolution(corpus, parents=2, diversity_weight=0.5)
    judged = []

    def fitnesses(offspring):
        judged.extend(child.weights for child in offspring.children)
        return [(0.1, 0.0)] * 3 + [(0.2, 1.0)] + [(0.1, 0.0)] * 7 + [(0.6, 0.0)]

    monkeypatch.setattr(phase.discriminator, "fitnesses", fitnesses)
    monkeypatch.setattr(phase.discriminator, "review", lambda *_: {})
    record = phase.step(1, 0.25)
    assert [child["f_obj"] for child in record["children"]][3] == pytest.approx(0.7)  # Eq. 14
    assert (record["first_stage"], record["survivors"]) == ([1, 3, 7, 11], [3, 11])
    assert torch.equal(parameters_to_vector(phase.generator.parameters()), judged[3])
    assert torch.equal(phase.population.parents()[1].weights, judged[11])


def test_all_children_are_judged_on_the_same_noise(corpus):
    phase = evolution(corpus)
    (parent,), mutations = phase.population.parents(), mutations_at(0.5, phase.settings)
    first, second = (
        phase.discriminator.fitnesses(Offspring(parent, [parent] * 6, mutations)) for _ in range(2)
    )
    assert len(set(first)) == 1
    assert first != second


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("preset", ["compact", "paper"])
def test_any_number_of_categories_trains_at_either_preset(tmp_path, count, preset):
    corpus = toy.corpus({f"c{i}": [f"word{i}"] for i in range(count)})
    small = {"generator.one_category_head_size": 0, "discriminator.representations": 1}
    changes = toy.ADVERSARIAL | small | {"evolution.bfloat16": True, "likelihood.min_steps": 60}
    log = train(corpus, tmp_path, "catgan", preset, changes=changes, progress=False).log()
    steps = [entry for entry in log if entry["event"] == "step"]
    assert [len(entry["children"]) for entry in steps] == [6] * 4
    assert all(math.isfinite(child["f_obj"]) for entry in steps for child in entry["children"])
    assert len(catgan.load(tmp_path).sample(n=2)) == 2 * count


def test_adversarial_training_alone_teaches_the_category():
    """One-word sentences, from random weights, with no likelihood term at any point."""
    split = {name: [[word] for word in words] * 10 for name, words in toy.WORDS.items()}
    rates = {"generator_rate": 2e-3, "discriminator_rate": 5e-3, "tau_start": 1, "tau_target": 2}
    phase = evolution(Corpus("words", split, split, split), likelihood_weight=0, batch=32, **rates)
    assert phase.check().figures["accuracy"] < 0.6
    for step in range(1, 101):
        phase.step(step, step / 100)
    assert phase.check().figures["accuracy"] > 0.9


def test_a_neutral_gradient_rates_an_ending_as_it_does_the_token_drawn():
    vocabulary = Vocabulary(["good", ".", "bad"])
    good, stop, bad = vocabulary.encode(["good", ".", "bad"])
    assert endings(vocabulary) == [END, stop]
    grad = torch.arange(3.0 * len(vocabulary)).view(3, -1)
    found = neutral_about(torch.tensor([END, stop]), grad, torch.tensor([good, stop, END]))
    assert found[0, [END, good, stop, bad]].tolist() == [good, good, good, bad]
    assert not found[1:].any()
