"""`catgan-lm`: a generator that learns from its discriminator's choices, and samples by them."""

import math
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import pytest
import torch

import catgan
from catgan.data.batches import Encoded
from catgan.errors import CatGANError
from catgan.evaluation.stored import steps_of
from catgan.methods.catgan.cooperative import CooperativeCatGAN
from catgan.methods.mle_lm import AdapterLikelihood
from catgan.models.catalogue import Catalogue
from catgan.models.discriminators.reading import Verdict
from catgan.models.text_generator import SamplingOptions
from catgan.serving.sampling import SamplingJob
from catgan.training.run import train
from tests.methods.planning import planned
from tests.pretrained.conftest import interrupted

SIZES = {
    "iterations": 2,
    "steps": 2,
    "pairs": 4,
    "fitness_samples": 8,
    "real_sentences": 200,
    "recent_samples": 100,
    "discriminator_warm_up": 2,
    "warm_up_samples": 30,
    "discriminator_rate": 0.01,
}


def evolving(**changes):
    return {"check_samples": 20} | {f"evolution.{k}": v for k, v in (SIZES | changes).items()}


def run(corpus, folder, start, changes):
    options = {"changes": changes, "start": start, "progress": False, "device": "cpu"}
    return train(corpus, folder, "catgan", "pretrained", **options)


@pytest.fixture(scope="module")
def evolved(corpus, adapter, tmp_path_factory):
    return catgan.load(run(corpus, tmp_path_factory.mktemp("evolved"), adapter, evolving()).folder)


def texts(samples):
    return [sample["text"] for sample in samples]


def test_one_draft_keeps_to_its_category_better_after_the_contest(corpus, changes, tmp_path):
    """Its start writes the toy language well, but was given a random category for each sentence."""
    longer = evolving(iterations=6, steps=10, pairs=20, generator_rate=0.001, anchor_weight=4)
    longer |= {"evolution.temperature_mutation": False, "evolution.objective_mutation": False}
    longer |= {"check_samples": 400}
    loss = AdapterLikelihood.loss

    def loss_without_labels(phase, batch):
        return loss(phase, Encoded(batch.ids, torch.randint_like(batch.categories, 2)))

    with patch.object(AdapterLikelihood, "loss", loss_without_labels):
        log = run(corpus, tmp_path, None, changes | longer).log()
    checks = [entry for entry in log if entry["phase"] == "evolution" and "figures" in entry]
    before, after = (check["figures"]["accuracy"] for check in checks)
    assert after > before + 0.1


def test_six_children_differ_and_both_stages_select(evolved):
    steps = [entry for entry in evolved.checkpoint.log() if entry["event"] == "step"]
    assert len(steps) == 2
    for entry in steps:
        children = entry["children"]
        assert [child["tau"] for child in children] == [0.5, 1, 2] * 2
        assert len({child["nll_div"] for child in children}) == 6
        for finalist, family in zip(
            entry["first_stage"], (children[:3], children[3:]), strict=True
        ):
            assert children[finalist]["f_temp"] == max(child["f_temp"] for child in family)
        best = max(children[finalist]["f_obj"] for finalist in entry["first_stage"])
        assert children[entry["survivors"][0]]["f_obj"] == best


def test_a_run_resumes_to_the_same_generator_and_discriminator(corpus, adapter, evolved, tmp_path):
    with interrupted(CooperativeCatGAN, 2):
        run(corpus, tmp_path, adapter, evolving())
    resumed = run(corpus, tmp_path, adapter, evolving())
    assert resumed.weights_digest == evolved.checkpoint.weights_digest != adapter.weights_digest
    ours, theirs = catgan.load(tmp_path).discriminator.heads, evolved.discriminator.heads
    assert torch.equal(ours.real.weight, theirs.real.weight)


def test_the_loss_is_least_when_gains_differ_as_scores_do(corpus, changes):
    phase = planned(corpus, "catgan", "pretrained", changes | evolving(pairs=2))[-1]
    phase.start()
    phase.discriminator.train_on_samples()
    lesson = phase.lessons(phase.population.parents()[0])[0]
    now = phase.logprobs(lesson.lines).detach().view_as(lesson.targets)
    best, worst = lesson.targets - now
    assert (best > worst).all()
    # Each best draft lacks 4 nats more than its worst, and a nat is worth a score of 0.5.
    behind = now + torch.tensor([1.0, -3.0]).view(2, 1, 1, 1)
    both_ways = (math.log1p(math.exp(2)) + math.log1p(math.exp(-2))) / 2
    for objective, terms in (("CatRS", 1), ("CatRa", 2)):
        for targets, wanted in ((behind, both_ways), (now + 7, math.log(2))):
            loss = phase.loss(objective, lesson._replace(targets=targets)).item()
            assert loss == pytest.approx(terms * wanted, rel=1e-4)


def test_the_chosen_draft_has_the_best_verdict_and_the_first_is_the_plain_sample(evolved):
    explained = list(evolved.stream(n=10, temperature=1.5, seed=3))
    first_drafts = [sentence.drafts[0].text for sentence in explained]
    assert first_drafts == texts(evolved.sample(n=10, temperature=1.5, seed=3, drafts=1))
    assert first_drafts != texts(sentence.sample for sentence in explained)
    for sentence in explained:
        (chosen,) = (draft for draft in sentence.drafts if draft.chosen)
        merits = [(not d.copied, d.verdict.real * d.verdict.category**2) for d in sentence.drafts]
        assert (chosen.text, len(merits)) == (sentence.sample["text"], 4)
        assert merits[sentence.drafts.index(chosen)] == max(merits)


def test_a_copy_comes_last_and_a_classifier_ignores_how_real_a_draft_looks(evolved):
    verdicts = [Verdict(0.9, 0.99), Verdict(0.8, 0.7), Verdict(0.1, 0.9)]
    copied, discriminator = [True, False, False], evolved.discriminator
    assert discriminator.best(verdicts, [False] * 3) == 0
    assert discriminator.best(verdicts, copied) == 1
    assert replace(discriminator, real_weight=0).best(verdicts, copied) == 2


def test_a_verdict_does_not_depend_on_the_rest_of_its_batch(evolved):
    sentences, name = texts(evolved.sample(n=8, temperature=2, seed=0)), evolved.categories[0]
    together = evolved.discriminator.verdicts(sentences, [name] * 16)
    for text, verdict in zip(sentences, together, strict=True):
        assert evolved.discriminator.verdicts([text], [name])[0] == pytest.approx(verdict, abs=1e-3)


def test_visitors_who_share_a_batch_each_get_their_own_choices(evolved):
    jobs = [SamplingJob(evolved, None, 2, SamplingOptions(1.5, seed)) for seed in (1, 2)]
    jobs[0].take_turn(lambda: jobs)
    for seed, job in enumerate(jobs, 1):
        alone = evolved.sample(n=2, temperature=1.5, seed=seed)
        assert texts(sentence.sample for sentence in job.samples()) == texts(alone)


def test_drafts_need_a_discriminator(model, evolved):
    with pytest.raises(CatGANError, match="no discriminator"):
        model.sample(drafts=2)
    assert model.sample(seed=0, drafts=1) == model.sample(seed=0)
    with pytest.raises(CatGANError, match="from 1 to 16"):
        evolved.sample(drafts=17)


def test_four_evaluations_are_the_steps_from_the_control_to_catgan(
    corpus, model, evolved, tmp_path
):
    control, ours = tmp_path / "toy/mle-lm", tmp_path / "toy/catgan-lm"
    model.checkpoint.copy(control)
    evolved.checkpoint.copy(ours)
    measure = partial(catgan.evaluate, data=corpus, samples=10, save=True)
    measure(control, temperatures=[0.5, 1])
    measure(ours, temperatures=[0.5, 1], drafts=1)
    measure(ours)
    assert not steps_of(Catalogue(root=tmp_path), "toy")
    measure(control, classifier_of=evolved)
    steps = steps_of(Catalogue(root=tmp_path), "toy")
    assert [(step.conditions.drafts, step.conditions.chooser) for _, step in steps] == [
        (1, None),
        (4, "classifier"),
        (1, None),
        (4, "discriminator"),
    ]
    assert [step.weights == evolved.checkpoint.weights_digest for _, step in steps] == [0, 0, 1, 1]


def test_the_command_takes_drafts_and_a_lent_classifier(run, data, model, evolved):
    flags = ("-n", 10, "--no-save", "--drafts", 2, "--classifier-of", evolved.checkpoint.folder)
    printed = " ".join(run("evaluate", model.checkpoint.folder, data, *flags).split())
    assert "the best of 2 drafts by a classifier" in printed
