"""CatGAN against a discriminator that reads, with a tiny reader."""

import pytest
import torch
from torch.nn import functional as F

import catgan
from catgan.data.vocabulary import Vocabulary
from catgan.evaluation.history import History
from catgan.methods.base import Task
from catgan.methods.catgan.gumbel import perturbed_given
from catgan.methods.catgan.method import CatGAN
from catgan.methods.registry import METHODS
from catgan.models.catalogue import find
from catgan.models.pretrained.reader import Reader
from catgan.settings import override
from catgan.storage import files
from catgan.storage.judge import Judge
from catgan.training.run import train
from tests import toy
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


def evolution(corpus, preset, changes):
    method = METHODS["catgan"]
    vocabulary = Vocabulary.build(corpus.counts, 99)
    task = Task(corpus, vocabulary, Judge.fit(corpus), 0, torch.device("cpu"))
    return method.plan(task, override(method.presets[preset], changes)).phases[-1]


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
    reading = Reader(str(reader), torch.device("cpu"))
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


def test_the_log_has_each_childs_sentence_and_a_second_judgement(corpus, trained, reader, tmp_path):
    model = run(corpus, tmp_path, "reader", trained("mle"), evolving(reader))
    steps = [entry for entry in model.log() if entry["event"] == "step"]
    assert ["wins_again" in entry for entry in steps] == [False, True] * 2
    assert len(steps[1]["sentences"]["tokens"]) == 6
    assert len({child["f_temp"] for child in steps[1]["children"]}) == 6
    assert len(History.of(model).iterations) == 4
    assert model.has_discriminator
    assert catgan.load(tmp_path).sample(n=1)


def test_an_adapter_evolves_only_in_its_last_blocks(corpus, adapter, reader, tmp_path):
    changes = evolving(reader) | {"evolving_blocks": 1, "check_samples": 20}
    model = run(corpus, tmp_path, "pretrained", adapter, changes)
    before, after = (
        files.read_tensors(c.folder / "weights.safetensors")[0] for c in (adapter, model)
    )
    changed = {name.split(".")[1] for name in before if not torch.equal(before[name], after[name])}
    assert (changed, model.manifest.name) == ({"1"}, "catgan-lm")
    assert catgan.load(tmp_path).sample(n=1)


def test_children_that_share_the_lower_blocks_score_as_a_whole_pass_does(corpus, changes, reader):
    phase = evolution(corpus, "pretrained", changes | evolving(reader) | {"evolving_blocks": 1})
    generator, categories = phase.evolving, phase.evolving.categories(3)
    lines = generator.sample(categories, 0)
    score = generator.forward_pass(lines, categories)
    first, weights = score(), generator.flat_weights()
    generator.load(weights + 0.05 * torch.randn_like(weights))
    assert not torch.allclose(score(), first, atol=1e-3)
    assert torch.allclose(score(), generator.forward_pass(lines, categories)(), atol=1e-5)


def test_sentences_of_any_length_are_scored_in_their_own_order(corpus, changes, reader):
    generator = evolution(corpus, "pretrained", changes | evolving(reader)).evolving
    categories, network = generator.categories(25), generator.network
    lines = [[*line[: 1 + row % 7], network.end] for row, line in enumerate([[5, 6, 7] * 3] * 50)]
    tokens = torch.tensor([token for line in lines for token in line])
    logprobs = generator.logprobs(generator.forward_pass(lines, categories)()).gather(
        1, tokens[:, None]
    )[:, 0]
    rows = [network.writable[line[:-1]].tolist() for line in lines]
    assert torch.allclose(-logprobs, network.nats(categories, rows), atol=1e-4)


def test_the_score_gradient_and_the_anchor_are_those_of_the_plain_loss(corpus, reader):
    phase = evolution(corpus, "reader", toy.GENERATOR | evolving(reader, batch=30))
    discriminator, generator = phase.discriminator, phase.evolving
    discriminator.start()
    discriminator.probe.shared.data.normal_(std=0.2)
    discriminator.real_batch = lambda count: discriminator.real[:, :count]
    phase.start()
    lines, categories = discriminator.latest.sentences, generator.categories(30)
    score = generator.forward_pass(lines, categories)
    origin = generator.logprobs(score()).detach()
    generator.load(generator.flat_weights() * 1.1)
    states, gradients, _ = phase.gradient.variation([("CatRa", 0, 1.0)])
    ours = generator.flat_gradient(states, next(gradients)[0])

    real = discriminator.logits(discriminator.real[:, :30])[..., 0].detach()
    fake = discriminator.logits(discriminator.latest.features)[..., 0].detach()
    costs = -2 * F.logsigmoid(fake - real.mean(1, keepdim=True)) - F.logsigmoid(fake - real.mean())
    logprobs = generator.logprobs(score())
    own = logprobs[range(len(logprobs)), [token for line in lines for token in line]]
    sentences = torch.stack([part.sum() for part in own.split(list(map(len, lines)))]).view(2, 30)
    divergence = F.kl_div(origin, logprobs, reduction="sum", log_target=True)
    loss = ((costs - costs.mean(1, keepdim=True)) * sentences).mean()
    loss += 3 * phase.settings.anchor_weight * divergence / 60
    assert torch.allclose(ours, generator.flat_gradient(loss), atol=1e-5)
    assert ours.abs().max() > 1e-3


SHIPPED_ADAPTERS = {"clinc": "gumbel", "mr": "score", "yelp": "score"}


@pytest.mark.parametrize(("name", "gradient"), SHIPPED_ADAPTERS.items())
def test_a_shipped_adapters_settings_teach_a_young_adapter_its_categories(
    corpus, changes, reader, tmp_path, name, gradient
):
    """Only the sizes, the rates and the pretrained models differ from the shipped run's."""
    shipped = find(f"{name}/catgan-lm").manifest.settings["evolution"]
    assert shipped["gradient"] == gradient
    toy_size = {"iterations": 30, "tau_stride": 30, "batch": 32, "review_every": 0}
    toy_size |= {"generator_rate": 0.01, "discriminator_rate": 0.02, "discriminator_steps": 4}
    changes = changes | {f"evolution.{key}": value for key, value in shipped.items()}
    changes |= evolving(reader, **toy_size) | {"max_steps": 12, "check_samples": 200}
    checks = [e for e in run(corpus, tmp_path, "pretrained", None, changes).log() if "figures" in e]
    before, after = (e["figures"]["accuracy"] for e in checks if e["phase"] == "evolution")
    assert after >= before + 0.2


@pytest.mark.parametrize("preset", ["reader", "pretrained"])
def test_an_interrupted_evolution_resumes_to_the_same_weights(
    corpus, trained, adapter, reader, tmp_path, preset
):
    start = trained("mle") if preset == "reader" else adapter
    changes = evolving(reader, checks=2) | {"check_samples": 20}
    whole = run(corpus, tmp_path / "whole", preset, start, changes)
    with interrupted(CatGAN, 4):
        run(corpus, tmp_path / "cut", preset, start, changes)
    assert (
        run(corpus, tmp_path / "cut", preset, start, changes).weights_digest == whole.weights_digest
    )
