"""What tells each of CatGAN's rivals from a relabelled SeqGAN."""

import math

import pytest
import torch

from catgan.data.batches import Encoded, pad
from catgan.data.vocabulary import PAD
from catgan.methods.common.adversarial import descend
from catgan.methods.rivals import leakgan, rankgan, relgan, sentigan
from catgan.methods.rivals.reinforce import Reinforce, standardised
from tests import toy

IDS = pad([[4, 5, 6, 7, 8, 9], [9, 4, 11], [7, 12, 5, 5], [8, 10, 5, 6, 4]])
ASKED = torch.tensor([0, 0, 1, 1])


@pytest.fixture
def rival(phases):
    def make(method, **changes):
        last = phases(method, "compact", toy.RIVALS[method] | changes)[-1]
        last.generator.eval()
        return last

    return make


def rewards(phase, ids=IDS, asked=ASKED, seed=0):
    torch.manual_seed(seed)
    return phase.rewards(phase.scores(ids, asked))


def gradient(loss, weights):
    actual = torch.autograd.grad(loss, list(weights), retain_graph=True, allow_unused=True)
    return sum(float(g.abs().sum()) for g in actual if g is not None)


def shake(module):
    for weight in module.parameters():
        weight.data.add_(torch.randn_like(weight))


def test_the_losses_by_hand():
    logprobs, values = torch.tensor([[0.5, 0.25]]).log(), torch.tensor([[0.2, 0.8]])
    policy_loss = Reinforce.objective(logprobs, values)
    assert policy_loss == pytest.approx(0.2 * math.log(2) + 0.8 * math.log(4))
    assert sentigan.SentiGAN.objective(logprobs, values) == pytest.approx(0.5 * 0.2 + 0.25 * 0.8)
    real, fake = torch.tensor([[1.0, 2.0]]), torch.tensor([[1.0, 0.0]])
    expected = (math.log(2) + math.log(1 + math.exp(-2))) / 2
    assert relgan.relativistic_loss(real, fake) == pytest.approx(expected)
    assert relgan.relativistic_loss(real + 7, fake + 7) == pytest.approx(expected)


def test_standardising_ignores_padding():
    chosen = torch.tensor([[True, True], [True, False]])
    actual = standardised(torch.tensor([[1.0, 5.0], [3.0, 99.0]]), chosen)
    assert torch.allclose(actual, math.sqrt(1.5) * torch.tensor([[-1.0, 0], [1, 0]]))


def test_seqgans_last_reward_is_the_discriminators_with_no_dropout(rival):
    phase = rival("seqgan")
    phase.critic.network.train()
    last = rewards(phase)[torch.arange(4), (IDS != PAD).sum(1) - 1]
    assert torch.allclose(last, phase.critic.network.eval()(IDS).softmax(1)[:, 1])


def test_the_rollout_policy_lags_but_for_its_embeddings(rival):
    phase = rival("seqgan")
    before = phase.lagged.readout.weight.clone()
    shake(phase.generator)
    phase.follow()
    expected = 0.8 * before + 0.2 * phase.generator.readout.weight
    assert torch.allclose(phase.lagged.readout.weight, expected, atol=1e-6)
    assert torch.equal(phase.lagged.words.weight, phase.generator.words.weight)


@pytest.mark.parametrize("method", ["seqgan", "rankgan", "sentigan", "csgan"])
def test_training_teaches_the_critic_and_then_the_generator(rival, method):
    """The generator starts at random, so the critic has an easy task and much to teach."""
    changes = {"adversarial.likelihood_weight": 0, "adversarial.rate": 0.02, "critic.rate": 0.01}
    phase = rival(method, **changes, **{"adversarial.batch": 32})
    for _ in range(80):
        phase.critic.train_on_samples()
    assert phase.critic.accuracy() > 0.9
    phase.critic.train_on_samples = lambda: 0.0

    def realness():
        torch.manual_seed(0)
        categories = phase.critic.text.categories(200)
        phase.critic.prepare_to_score()
        samples = phase.critic.draw(phase.generator, categories)
        return phase.critic.score(samples, categories).view(400, -1)[:, 0]

    before = realness()
    for step in range(1, 21):
        phase.step(step, 0)
    assert realness().mean() > before.mean() + 3 * before.std() / 20


def test_rankgans_rewards_are_shares_of_the_batch(rival):
    phase = rival("rankgan")
    shake(phase.critic.network)
    actual = rewards(phase)
    assert torch.allclose(actual.sum(0), torch.ones(7))
    assert actual[0, -1] != rewards(phase, seed=1)[0, -1], "other references"
    assert actual[0, -1] != rewards(phase, IDS[[0, 1, 2, 2]])[0, -1], "other rivals"


def test_relevance_sums_cosines_whatever_the_scale():
    features, references = torch.tensor([[3.0, 0.0]]), torch.tensor([[2.0, 0.0], [1.0, 1.0]])
    assert rankgan.relevance(features, references, 2) == pytest.approx(2 + math.sqrt(2))
    assert rankgan.relevance(5 * features, 5 * references, 2) == pytest.approx(2 + math.sqrt(2))


def test_the_discriminators_filters_steer_leakgan_after_the_first_block(rival):
    generator = rival("leakgan").generator
    before = generator.token_nll(IDS, ASKED)
    shake(generator.discriminator.filters)
    after = generator.token_nll(IDS, ASKED)
    assert torch.equal(before[:, :2], after[:, :2])
    assert (before[:, 2:4] != after[:, 2:4]).all()


def test_leaked_features_are_those_of_the_prefix_and_goals_have_length_one(rival):
    generator = rival("leakgan").generator
    trajectory = generator.trajectory(IDS)
    assert torch.allclose(
        trajectory.features[:, 3], generator.discriminator.along(IDS[:, :3]).amax(1)
    )
    goals = generator.manager.goal(generator.manager.core.read(trajectory.features[:, :-1]))
    assert torch.allclose(goals.norm(dim=2), torch.ones(4, 7))
    assert torch.allclose(trajectory.block_goals[:, 5], goals[:, 2:4].sum(1))


def test_each_of_leakgans_losses_reaches_only_its_own_module(rival):
    phase = rival("leakgan")
    shake(phase.critic.network)
    worker, manager = phase.groups()
    for losses in (
        phase.losses(IDS, ASKED),
        leakgan.supervised_losses(phase.generator, Encoded(IDS, ASKED)),
    ):
        modules = (worker, manager, list(phase.critic.network.parameters()))
        reached = [[gradient(loss, weights) > 0 for weights in modules] for loss in losses]
        assert reached == [[True, False, False], [False, True, False]]


def test_leakgans_rewards_depend_only_on_rank():
    raw = torch.tensor([[0.2, 0.5], [0.9, 0.1], [0.4, 0.7], [0.1, 0.9]])
    present = torch.tensor([[True, True]] * 3 + [[True, False]])
    actual = leakgan.rescaled(raw, present, 12)
    assert torch.allclose(actual[:, 0], torch.tensor([-3.0, 3, 0, -6]).sigmoid())
    assert torch.allclose(actual[:3, 1], torch.tensor([-2.0, -6, 2]).sigmoid())
    assert torch.equal(actual, leakgan.rescaled(5 * raw**3 - 1, present, 12))


@pytest.mark.parametrize("hard", [True, False])
def test_relgans_gradient_comes_only_through_the_discriminators_input(rival, hard):
    phase = rival("relgan", **{"adversarial.straight_through": hard})
    text, cnn = phase.discriminator.text, phase.discriminator.network
    real = text.real(4)
    assert cnn(cnn.embed(real), text.categories(4)).shape == (8, 4)
    assert gradient(phase.generator_loss(real), phase.generator.parameters()) > 0
    cnn.words.weight.data.zero_()
    assert gradient(phase.generator_loss(real), phase.generator.parameters()) == 0


@pytest.mark.parametrize(("method", "sign"), [("sentigan", -1), ("seqgan", 1)])
def test_a_penalty_of_one_lowers_what_a_reward_of_one_raises(rival, method, sign):
    phase = rival(method, **{"adversarial.standardised": False, "adversarial.rate": 1e-3})
    phase.rewards = lambda scores: torch.ones(IDS.shape)

    def total():
        return (-phase.generator.token_nll(IDS, ASKED)).exp()[IDS != PAD].sum().item()

    before = total()
    descend(phase.optimiser, phase.loss(IDS, ASKED), phase.settings.clip)
    assert sign * (total() - before) > 0


def test_each_of_sentigans_generators_reads_its_own_output_and_learns_alone(rival):
    phase = rival("sentigan")
    output = phase.critic.network.output
    output.weight.data.zero_()
    output.bias.data = torch.tensor([0.1, 0.6, 0.3]).log()
    assert torch.allclose(rewards(phase), torch.tensor([0.9, 0.9, 0.4, 0.4])[:, None])
    loss = phase.generator.summed_nll(IDS[:2], ASKED[:2])
    assert [gradient(loss, group) > 0 for group in phase.groups()] == [True, False]


def test_csgan_gives_nothing_for_a_realistic_sentence_of_the_wrong_category(rival):
    phase = rival("csgan")
    discriminator, classifier = phase.critic.cnns
    for reader, chances in ((discriminator, [0.1, 0.9]), (classifier, [0.3, 0.7])):
        reader.output.weight.data.zero_()
        reader.output.bias.data = torch.tensor(chances).log()
    expected = torch.tensor([0.45, 0.45, 0.7875, 0.7875])
    assert torch.allclose(rewards(phase), expected[:, None])
    classifier.output.bias.data = torch.tensor([-20.0, 0.0])
    assert rewards(phase)[:2].max() < 1e-6


def test_csgans_one_generator_is_told_the_category_and_in_training_noise(rival):
    generator = rival("csgan").generator
    plain = generator.token_nll(IDS, ASKED)
    assert not torch.allclose(plain, generator.token_nll(IDS, 1 - ASKED))
    asked = generator.with_noise(ASKED)
    assert torch.equal(asked % 2, ASKED)
    assert not torch.allclose(plain, generator.token_nll(IDS, asked))


@pytest.mark.parametrize("method", toy.RIVALS)
def test_the_paper_preset_takes_a_step_in_each_phase(phases, method):
    fewer = {
        "critic.fakes": 4,
        "critic.epochs": 1,
        "critic.rounds": 1,
        "adversarial.rollouts": 1,
    }
    changes = {"adversarial.batch": 2} | (fewer if method != "relgan" else {})
    changes |= {"rounds_a_turn": 1} if method == "leakgan" else {}
    for phase in phases(method, "paper", changes):
        assert math.isfinite(phase.step(1, 0.0)["loss"])
    assert phase.settings.likelihood_weight == 0
