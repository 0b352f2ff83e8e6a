import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional as F

import catgan
from catgan.data.batches import Encoded, pad
from catgan.data.vocabulary import END, PAD, UNKNOWN
from catgan.errors import CatGANError
from catgan.methods.transfer.autoencoder import discriminator_loss
from catgan.methods.transfer.edit import cut
from catgan.models.rewriters.autoencoder import Relaxation, add_noise
from catgan.models.rewriters.editor import GAP, Markers
from catgan.training.run import train
from tests import toy
from tests.methods.planning import planned

BATCH = Encoded(pad([[4, 5, 6], [7, 8], [9, 4, 5]]), torch.tensor([0, 1, 0]))


def alignment(corpus, name, **changes):
    return planned(corpus, name, "compact", toy.ALIGNMENT | changes)[-1]


def test_a_discriminator_loss_by_hand():
    found = discriminator_loss(torch.tensor([math.log(3)]), torch.tensor([0.0]))
    assert found.item() == pytest.approx(-math.log(0.75) - math.log(0.5))


def watched(phase):
    """One batch's z, forced and moved states, and each input of the discriminators."""
    network, seen, moved = phase.network, [], []
    for critic in phase.critics:
        critic.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    free_running = network.free_running
    network.free_running = lambda *a: moved.append(free_running(*a)) or moved[0]
    _, z, forced = phase.reconstruct(BATCH)
    phase.adversarial(BATCH, z, forced)
    return z, forced, moved[0], seen


def test_each_discriminator_sees_its_own_real_states_and_the_other_styles_moved(corpus):
    phase = alignment(corpus, "cross-aligned", through_output=False, mismatched=False)
    network = phase.network
    z, forced, moved, seen = watched(phase)
    within = F.pad(BATCH.ids != PAD, (1, 0), value=True)[..., None]
    for style, own, others in ((0, [0, 2], [1]), (1, [1], [0, 2])):
        real, fake = seen[2 * style : 2 * style + 2]
        assert real.shape[1] == fake.shape[1] == 5
        torch.testing.assert_close(real, (forced * within)[own])
        torch.testing.assert_close(fake, (moved * within)[others])
        for states, rows in ((real, own), (fake, others)):
            vector = network.decoder_styles.weight[style].expand(len(rows), -1)
            torch.testing.assert_close(states[:, 0], torch.cat([vector, z[rows]], 1))


def test_compact_discriminators_see_predicted_words_and_the_wrong_style_as_fake(corpus):
    phase = alignment(corpus, "cross-aligned")
    network = phase.network.eval()
    with torch.no_grad():  # Every state predicts word 5 or 6, with odds of 3 to 1.
        network.readout.weight.zero_(), network.readout.bias.zero_()
        network.word_bias.fill_(-100)[5:7] = torch.tensor([math.log(3), 0])
        network.words.weight[5:7] = torch.tensor([[7.0, 3.0] * 12, [-1.0, 1.0] * 12])
    _, _, _, seen = watched(phase)
    # Standardised, the two words are (1, -1, ...) and (-1, 1, ...). Sentence 1 is one word shorter.
    word = torch.tensor([0.5, -0.5] * 12)
    long, short = word.expand(2, 4, -1), torch.stack([word, word, word, 0 * word])[None]
    torch.testing.assert_close(seen, [long, short, short, short, long, long], atol=1e-4, rtol=0)


def test_the_wrong_styles_sentences_are_the_other_discriminators_real_ones(corpus):
    real_0, moved_0, wrong_0, real_1, _, wrong_1 = watched(alignment(corpus, "cross-aligned"))[3]
    torch.testing.assert_close([wrong_0, wrong_1], [real_1, real_0])
    assert not torch.allclose(moved_0, wrong_0)


def test_free_running_feeds_the_decoder_its_own_words(corpus):
    network = alignment(corpus, "cross-aligned").network
    first, noise = torch.randn(1, network.size), torch.zeros(4, len(network.word_bias))
    noise[[0, 1, 2], [7, 5, 9]] = 100
    expected = network.teacher_forced(first, torch.tensor([[7, 5, 9]]))
    relaxation = Relaxation(torch.arange(noise.shape[1]), noise, 0.1)
    states = network.free_running(first, torch.tensor([0]), 3, relaxation)
    torch.testing.assert_close(states, expected)


@pytest.mark.parametrize("name", ["aligned", "cross-aligned"])
def test_the_fooling_loss_reaches_the_encoder(corpus, name):
    phase = alignment(corpus, name)
    _, fooling = phase.adversarial(BATCH, *phase.reconstruct(BATCH)[1:])
    fooling.backward()
    assert phase.network.encoder.weight_ih_l0.grad.norm() > 0


@pytest.mark.parametrize(("gate", "fools"), [(1.2, False), (9, True)])
def test_fooling_waits_until_the_discriminators_have_learned(corpus, gate, fools):
    phase = alignment(corpus, "cross-aligned", fooling_gate=gate, fooling_weight=4)
    assert (phase.loss(BATCH) > phase.reconstruct(BATCH)[0] + 1) == fools


def test_noise_moves_words_only_so_far():
    ids = pad([list(range(4, 14)), [4, 5]] * 50)
    noisy = add_noise(ids, hidden=0, places=2)
    assert (noisy[::2, :10] - ids[::2, :10]).abs().max() == 2
    assert torch.equal(noisy.sort().values, ids.sort().values)
    assert torch.equal(noisy == END, ids == END)


def test_token_shares_add_up_to_the_regressions_logit():
    markers = Markers(1000, 10)
    markers.weights.normal_()
    buckets, present = markers.features(BATCH.ids)
    assert present.sum((1, 2)).tolist() == [6, 3, 6]
    torch.testing.assert_close(
        markers(BATCH.ids).sum(1), (markers.weights[buckets] * present).sum((1, 2))
    )


def test_a_gap_and_its_fill_make_the_sentence_again():
    ids = BATCH.ids.repeat(30, 1)
    for row, gapped, fill in zip(
        ids.tolist(), *(t.tolist() for t in cut(ids, 0.0 * ids)), strict=True
    ):
        at = gapped.index(GAP)
        whole = gapped[:at] + fill[: fill.index(END)] + gapped[at + 1 : gapped.index(END)]
        assert all(a in (b, UNKNOWN) for a, b in zip(whole, row[: row.index(END)], strict=True))


def flipped_and_kept(checkpoint, corpus):
    model, flipped, kept = catgan.load(checkpoint.folder), [], []
    for source, target in (("negative", "positive"), ("positive", "negative")):
        rows = corpus.test[source]
        for row, record in zip(rows, model.stream(map(" ".join, rows), target), strict=True):
            flipped.append(record["tokens"][-2] in toy.WORDS[target])
            kept.append(record["tokens"][:3] == row[:3])
    return np.mean(flipped), np.mean(kept)


@pytest.mark.parametrize("name", ["aligned", "cross-aligned", "edit"])
def test_a_toy_language_is_learned_and_transferred(trained, corpus, name):
    flipped, kept = flipped_and_kept(trained(name), corpus)
    assert flipped >= 0.8
    assert kept >= 0.8


@pytest.mark.parametrize(("name", "rate"), [("aligned", 0.03), ("cross-aligned", 0.01)])
def test_the_adversary_takes_the_style_out_of_z(trained, corpus, name, rate):
    """At a lower rate, `aligned` can stay where its start left it."""
    start = catgan.load(trained("autoencoder").folder).network.state_dict()
    flipped = []
    for weight in (0, 4):
        torch.manual_seed(0)
        phase = alignment(corpus, name, fooling_weight=weight, **{"alignment.rate": rate})
        phase.network.load_state_dict(start)
        for step in range(1, 301):
            torch.manual_seed(step)
            phase.step(step, step / 300)
        flipped.append(phase.check().figures["flipped"])
    assert flipped[1] > flipped[0] + 0.3


def test_transfer_needs_two_categories(tmp_path):
    with pytest.raises(CatGANError, match="exactly two"):
        train(toy.corpus({"only": ["fine"]}), tmp_path, "edit")


def test_alignment_with_no_pretraining_is_not_held_to_its_untrained_lengths(corpus, tmp_path):
    changes = toy.ALIGNMENT | {"reconstruction.epochs": 0, "alignment.checks": 4}
    # An untrained decoder writes on to the length of the longest sentence.
    text = replace(corpus, train={k: [*rows, 3 * rows[0]] for k, rows in corpus.train.items()})
    model = train(text, tmp_path, "aligned", changes=changes, progress=False, device="cpu")
    assert model.manifest.training["phases"]["alignment"]["kept_step"] == 300
