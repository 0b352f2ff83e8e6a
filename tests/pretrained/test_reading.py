"""CatGAN against a discriminator that reads, with a tiny reader."""

import pytest
import torch
from torch.nn import functional as F

import catgan
from catgan.methods.catgan import gradients
from catgan.methods.catgan.gumbel import perturbed_given
from catgan.methods.catgan.losses import cat_ra
from catgan.methods.catgan.method import CatGAN
from catgan.models.pretrained.reader import TextEncoder
from catgan.storage.finding import find
from catgan.training.run import train
from tests import toy
from tests.methods.planning import planned
from tests.pretrained.conftest import interrupted

EVOLUTION = {
    "iterations": 4,
    "tau_stride": 2,
    "batch": 8,
    "fitness_samples": 8,
    "discriminator_warm_up": 3,
    "real_sentences": 100,
    "recent_samples": 200,
    "review_every": 2,
    "checks": 1,
    "bfloat16": False,
}


def evolving(reader, **changes):
    return {f"evolution.{k}": v for k, v in (EVOLUTION | {"reader": str(reader)} | changes).items()}


def run(corpus, folder, preset, start, changes):
    options = {"changes": changes, "start": start, "progress": False, "device": "cpu"}
    return train(corpus, folder, "catgan", preset, **options)


def test_noise_drawn_after_the_fact_is_gumbel_noise():
    logprobs = torch.tensor([0.6, 0.3, 0.1]).log().expand(40_000, 3)
    tokens = logprobs.exp().multinomial(1)[:, 0]
    perturbed = perturbed_given(logprobs, tokens)
    assert torch.equal(perturbed.argmax(1), tokens)
    noise = perturbed - logprobs
    assert noise.mean(0).tolist() == pytest.approx([0.5772] * 3, abs=0.03)
    assert noise.T.cov().flatten().tolist() == pytest.approx(
        (1.645 * torch.eye(3)).flatten().tolist(), abs=0.08
    )


def test_a_tokens_slope_is_the_gradient_of_the_logit_along_its_embedding(reader):
    reading = TextEncoder(str(reader), torch.device("cpu"))
    line, direction = [" The", " so", "up", " was", " bad", ".", ""], torch.randn(1, reading.size)
    features, slopes = reading.slopes([line], direction)
    assert torch.allclose(features, reading.features(["The soup was bad."]), atol=1e-5)
    assert torch.allclose(slopes[1], slopes[2])
    assert not slopes[-1].any()
    step = reading.table([" bad", " good"]).diff(dim=0)[0]
    reading.model.get_input_embeddings().weight[reading.tokenizer.token_to_id("bad")] += step / 200
    change = (reading.features(["The soup was bad."]) - features) @ direction[0]
    assert 200 * change.item() == pytest.approx((slopes[4] @ step).item(), rel=0.05)


def test_gumbel_gradients_raise_a_young_generators_accuracy(corpus, reader, tmp_path):
    few = {"iterations": 60, "review_every": 0, "batch": 24, "discriminator_warm_up": 10}
    few |= {"temperature_mutation": False, "objective_mutation": False, "gradient": "gumbel"}
    few |= {"generator_rate": 0.01, "anchor_weight": 0.05, "discriminator_rate": 0.02}
    few |= {"mismatch_weight": 0.5}
    changes = toy.GENERATOR | {"likelihood.min_steps": 45} | evolving(reader, **few)
    checks = [e for e in run(corpus, tmp_path, "reader", None, changes).log() if "figures" in e]
    before, after = (e["figures"]["accuracy"] for e in checks if e["phase"] == "evolution")
    assert after >= before + 0.2


def test_the_log_has_a_second_judgement(corpus, trained, reader, tmp_path):
    model = run(corpus, tmp_path, "reader", trained("mle"), evolving(reader))
    steps = [entry for entry in model.log() if entry["event"] == "step"]
    assert ["wins_again" in entry for entry in steps] == [False, True] * 2
    assert len({child["f_temp"] for child in steps[1]["children"]}) == 6
    assert model.has_discriminator
    assert catgan.load(tmp_path).sample(n=1)


def started(corpus, reader, **evolution_changes):
    """An evolution with a random probe, a fixed real batch, and weights that have since moved."""
    changes = toy.GENERATOR | evolving(reader, batch=30, **evolution_changes)
    phase = planned(corpus, "catgan", "reader", changes)[-1]
    discriminator, generator = phase.discriminator, phase.evolving
    discriminator.start()
    discriminator.probe.shared.data.normal_(std=0.2)
    discriminator.real_batch = lambda count: discriminator.real[:, :count]
    phase.start()
    forward = generator.forward_pass(discriminator.latest.sentences, generator.text.categories(30))
    first_logprobs = generator.logprobs(forward()).detach()
    weights = generator.flat_weights()
    generator.load(weights + 0.02 * torch.randn_like(weights))
    return phase, generator.logprobs(forward()), first_logprobs


def assert_has_the_gradient_of(phase, mutation, loss, logprobs, first_logprobs):
    divergence = F.kl_div(first_logprobs, logprobs, reduction="sum", log_target=True)
    plain = phase.evolving.flat_gradient(loss + 3 * phase.settings.anchor_weight * divergence / 60)
    states, by_child, _ = phase.gradient.variation([mutation])
    ours = phase.evolving.flat_gradient(states, next(by_child)[0])
    assert torch.allclose(ours, plain, atol=1e-5)
    assert phase.evolving.flat_gradient(loss).abs().max() > 1e-3


def test_the_score_gradient_and_the_anchor_are_those_of_the_plain_loss(corpus, reader):
    phase, logprobs, first_logprobs = started(corpus, reader, gradient="score")
    discriminator, lines = phase.discriminator, phase.discriminator.latest.sentences
    real = discriminator.logits(discriminator.real[:, :30])[..., 0].detach()
    fake = discriminator.logits(discriminator.latest.features)[..., 0].detach()
    costs = -2 * F.logsigmoid(fake - real.mean(1, keepdim=True)) - F.logsigmoid(fake - real.mean())
    chosen = logprobs[range(len(logprobs)), [token for line in lines for token in line]]
    sentences = torch.stack([part.sum() for part in chosen.split(list(map(len, lines)))])
    loss = ((costs - costs.mean(1, keepdim=True)) * sentences.view(2, 30)).mean()
    assert_has_the_gradient_of(phase, ("CatRa", 0, 1.0), loss, logprobs, first_logprobs)


def test_the_gumbel_gradient_is_that_of_the_plain_straight_through_loss(
    corpus, reader, monkeypatch
):
    phase, logprobs, first_logprobs = started(corpus, reader, gradient="gumbel")
    discriminator, generator = phase.discriminator, phase.evolving
    # With no noise and no neutral endings, which have their own tests.
    monkeypatch.setattr(gradients, "perturbed_given", lambda logprobs, tokens: logprobs)
    phase.gradient.endings = phase.gradient.endings[:0]
    lines = discriminator.latest.sentences
    directions = discriminator.probe.directions(generator.text.categories(30)).detach()
    features, slopes = discriminator.reader.slopes(generator.spelled(lines), directions)
    soft = (1.5 * logprobs).softmax(1)
    shifts = (soft - soft.detach()) @ discriminator.reader.table(generator.spellings)
    by_token = (shifts * slopes).sum(1).split(list(map(len, lines)))
    fake = discriminator.logits(features).detach()
    fake = fake + torch.stack([part.sum() for part in by_token]).view_as(fake)
    loss = cat_ra(discriminator.logits(discriminator.real[:, :30]).detach(), fake)
    assert_has_the_gradient_of(phase, ("CatRa", 0, 1.5), loss, logprobs, first_logprobs)


def test_a_shipped_models_evolution_trains_and_resumes_at_toy_size(
    corpus, trained, reader, tmp_path
):
    """Of the settings of its evolution, only the sizes and the reader are changed."""
    shipped = find("yelp/catgan").manifest
    start = trained("mle")
    changes = {f"evolution.{key}": value for key, value in shipped.settings["evolution"].items()}
    changes |= evolving(reader, checks=2) | {"check_samples": 20}
    whole = run(corpus, tmp_path / "whole", shipped.preset, start, changes)
    with interrupted(CatGAN, 4):
        run(corpus, tmp_path / "cut", shipped.preset, start, changes)
    resumed = run(corpus, tmp_path / "cut", shipped.preset, start, changes)
    assert resumed.weights_digest == whole.weights_digest != start.weights_digest
