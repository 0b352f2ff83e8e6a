import pytest
import torch
from scipy.stats import chisquare

from catgan.data.batches import pad
from catgan.data.vocabulary import END, PAD
from catgan.methods.rivals.rollouts import complete, rollout_scores, sample_words
from catgan.models.generators.lstm import LSTMGenerator, LSTMSettings

IDS = pad([[4, 5, 6, 7, 8], [9, 4], [7], [8, 8, 5]])
ASKED = torch.tensor([0, 1, 1, 0])


@pytest.fixture
def policy():
    network = LSTMGenerator(LSTMSettings(embedding=6, hidden=8), 10, 2).eval()
    for weight in network.parameters():
        weight.data.normal_(std=0.7)
    return network


def fits(tokens, probabilities):
    possible = probabilities > 1e-9
    counts = tokens.bincount(minlength=len(probabilities))
    expected = probabilities[possible].double() / probabilities[possible].double().sum()
    return (
        not counts[~possible].any()
        and chisquare(counts[possible], expected * len(tokens))[1] > 1e-3
    )


@pytest.mark.parametrize("words", [5, 64, 150])
def test_words_are_drawn_with_their_probabilities(words):
    probabilities = torch.randn(words).softmax(0) * (torch.arange(words) % 3 > 0)
    assert fits(sample_words(probabilities.expand(30_000, -1)), probabilities)


@pytest.mark.parametrize(("row", "kept"), [(0, 1), (0, 3), (1, 2)])
def test_a_completion_goes_on_as_the_generator_would_after_the_start_and_the_prefix(
    policy, row, kept
):
    rows, lengths = torch.tensor([row, 3]).repeat(4000), torch.tensor([kept, 2]).repeat(4000)
    finished = complete(policy, IDS, ASKED, rows, lengths)[::2]
    assert (finished[:, :kept] == IDS[row, :kept]).all()
    memory = policy.memories(IDS[row, None], ASKED[row, None])[kept]
    assert fits(finished[:, kept], policy.logits(memory).softmax(0).detach())
    assert ((finished == END).sum(1) == 1).all()
    assert ((finished == END).long().argmax(1) + 1 == (finished != PAD).sum(1)).all()


def test_a_score_of_the_first_token_stays_in_its_own_row_at_every_position(policy):
    scores = rollout_scores(policy, IDS, ASKED, lambda ids, asked: ids[:, 0] + 0.1 * asked, 3)
    assert torch.equal(scores, (IDS[:, 0] + 0.1 * ASKED)[None, :, None].expand(3, -1, 6))


def test_only_the_last_token_has_the_sentences_own_score(policy):
    def score(ids, asked):
        return (ids * 11.0 ** -torch.arange(ids.shape[1])).sum(1)

    rewards = rollout_scores(policy, IDS, ASKED, score, 8)
    for row, last in enumerate([5, 2, 1, 3]):
        assert (rewards[:, row, last] == score(IDS, ASKED)[row]).all()
    assert rewards[:, 0, 1].unique().numel() > 1


def test_prefixes_between_blocks_are_not_completed(policy):
    seen = []

    def score(ids, asked):
        seen.append(len(ids))
        return torch.zeros(len(ids))

    rollout_scores(policy, IDS, ASKED, score, 5, every=2)
    assert seen == [4, 5 * (2 + 1 + 0 + 1)]
