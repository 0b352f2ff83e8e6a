import math

import pytest
import torch
from torch.distributions import Normal, kl_divergence
from torch.nn import functional as F

import catgan
from catgan.data.batches import Encoded, pad
from catgan.data.puzzles import Puzzle
from catgan.data.vocabulary import END, PAD
from catgan.errors import CatGANError
from catgan.metrics.recovery import recovery
from catgan.models.rewriters.variational import divergence, draw
from catgan.training.run import train
from tests import toy
from tests.methods.test_transfer import flipped_and_kept

BATCH = Encoded(pad([[4, 5, 6], [7, 8], [9, 4, 5]]), torch.tensor([0, 1, 0]))


def learners(network):
    learned = (n for n, p in network.named_parameters() if p.grad is not None and p.grad.any())
    return {name.split(".")[0] for name in learned}


def test_the_divergence_is_the_closed_form():
    posterior = torch.randn(2, 5, 3)
    theirs = kl_divergence(Normal(posterior[0], (posterior[1] / 2).exp()), Normal(0, 1)).sum(1)
    torch.testing.assert_close(divergence(posterior), theirs)
    assert not divergence(0 * posterior).any()
    wide = torch.tensor([3, math.log(4)])[:, None].expand(2, 20_000)
    assert torch.std_mean(draw(wide)) == pytest.approx((2, 3), abs=0.05)


def test_reconstruction_reaches_the_mean_and_the_variance_through_a_fresh_z(last_phase):
    phase = last_phase("vae", toy.AUTOENCODER | {"kl_weight": 0})
    first, second = phase.loss(BATCH), phase.loss(BATCH)
    first.backward()
    assert first != second
    assert {"mean", "log_variance", "encoder"} <= learners(phase.network)


def test_the_kl_weight_rises_and_then_stays(last_phase):
    phase, weights = last_phase("vae", toy.AUTOENCODER | {"kl_weight": 2, "annealing": 0.5}), []
    for progress in (0.125, 0.5, 0.9):
        phase.step(1, progress)
        weights.append(phase.kl_weight)
    assert weights == [0.5, 2, 2]


@pytest.mark.parametrize("constraint", [0, 1])
@pytest.mark.parametrize("paper", [False, True])
def test_each_constraint_teaches_the_decoder_alone(last_phase, constraint, paper):
    changes = {"from_prior": paper, "straight_through": not paper}
    phase = last_phase("controlled", toy.CONTROL | changes)
    phase.constraints(phase.write(BATCH, phase.bound(BATCH)[1]))[constraint].backward()
    assert "decoder" in learners(phase.network)
    assert not {"encoder", "encoder_styles", "mean", "log_variance"} & learners(phase.network)
    assert not learners(phase.classifier)


def test_without_its_constraints_the_loss_is_the_vaes(last_phase):
    phase = last_phase("controlled", toy.CONTROL | {"attribute_weight": 0, "content_weight": 0})
    losses = []
    for loss in (phase.loss, lambda batch: phase.bound(batch)[0]):
        torch.manual_seed(1)
        losses.append(loss(BATCH))
    assert losses[0] == losses[1]


@pytest.mark.parametrize("weight", [0, 0.1])
def test_the_classifier_goes_on_learning_only_if_asked(last_phase, weight):
    phase = last_phase("controlled", toy.CONTROL | {"generated_weight": weight})
    before = phase.classifier.output.weight.clone()
    phase.step(1, 0.5)
    assert torch.equal(before, phase.classifier.output.weight) == (weight == 0)


def test_a_one_hot_soft_sentence_reads_as_its_words(last_phase):
    phase = last_phase("controlled", toy.CONTROL)
    classifier, network = phase.classifier.eval(), phase.network.eval()
    soft = phase.write(BATCH, phase.bound(BATCH)[1])
    assert soft.styles.tolist() == [1, 0, 1]
    assert torch.equal(
        (soft.ids == END).cumsum(1) - (soft.ids == END).long(), (soft.ids == PAD).long()
    )
    torch.testing.assert_close(
        classifier(soft.ids, soft.embedded(classifier.embedding)), classifier(soft.ids)
    )
    read = network.posterior(soft.ids, soft.styles, soft.embedded(network.words))
    torch.testing.assert_close(read, network.posterior(soft.ids, soft.styles))


def test_control_transfers_a_toy_language_and_the_vae_keeps_its_content(trained, corpus):
    assert min(flipped_and_kept(trained("controlled"), corpus)) >= 0.8
    assert flipped_and_kept(trained("vae"), corpus)[1] >= 0.8


def test_a_style_writes_only_its_own_words(last_phase):
    phase = last_phase("autoencoder", toy.AUTOENCODER | {"autoencoder.own_words": True})
    network, vocabulary = phase.network, phase.task.vocabulary
    logits = F.linear(*network.output_layer(torch.randn(2, network.size), torch.tensor([0, 1])))
    possible = logits.softmax(1)[:, vocabulary.encode(["bad", "good", "soup"])] > 1e-9
    assert possible.tolist() == [[True, False, True], [False, True, True]]


@pytest.mark.parametrize("rate", [0, 1])
def test_the_embedding_can_be_held_still(last_phase, rate):
    phase = last_phase("autoencoder", toy.AUTOENCODER | {"embedding_rate": rate})
    before = phase.network.words.weight.clone()
    phase.step(1, 0.5)
    assert torch.equal(before, phase.network.words.weight) == (rate == 0)


def test_parallel_pairs_solve_a_puzzle_and_need_one(solver, corpus, tmp_path):
    model = catgan.load(solver.folder)
    answers, scrambled = corpus.scrambled(Puzzle(task="cipher", rate=60)).test.values()
    assert recovery(model.solve(scrambled), answers)["exact"].value >= 90
    lines = [" ".join(scrambled[0]), "", "so " * 20, "xylophone"]
    first, empty, long, unknown = model.transfer("\n".join(lines), "plain")
    assert (first["tokens"], empty["tokens"]) == (answers[0], [])
    assert "unchanged" in long["notes"][0]
    assert "“xylophone”" in unknown["notes"][0]
    with pytest.raises(CatGANError, match="needs pairs"):
        train(corpus, tmp_path, "parallel")


@pytest.mark.parametrize(("task", "halves"), [("cipher", 2), ("shuffle", 1)])
def test_parallel_pairs_come_from_every_half_that_has_answers(phases, corpus, task, halves):
    text = corpus.scrambled(Puzzle(task=task))
    (phase,) = phases("parallel", "compact", toy.AUTOENCODER, text)
    scrambled, plain = phase.pairs(phase.task.train)
    given, answers = (map(phase.task.vocabulary.decode, i.tolist()) for i in (scrambled, plain.ids))
    real = [row for rows in corpus.train.values() for row in rows]
    assert len(plain) == halves * len(text.train["plain"])
    for row, answer in zip(given, answers, strict=True):
        assert answer in real
        assert sorted(row) == sorted(text.puzzle.key.get(word, word) for word in answer)
