import itertools
import math

import pytest
import torch

from catgan.data.vocabulary import END, PAD
from catgan.models.decoding.beam_search import beam_search
from catgan.models.decoding.gumbel_softmax import gumbel, gumbel_max, relax, sentence_noise
from catgan.models.decoding.sampling import draw
from catgan.models.generators.relational_memory import GeneratorSettings, RelationalGenerator


def test_gumbel_noise_by_hand():
    uniform = torch.tensor([math.exp(-1), math.exp(-math.e)])
    assert gumbel(uniform).tolist() == pytest.approx([0, -1], abs=1e-6)


def test_eq_8_by_hand():
    perturbed = torch.tensor([0.0, math.log(3)])
    assert relax(perturbed, 1).tolist() == pytest.approx([0.25, 0.75])
    assert relax(perturbed, 2).tolist() == pytest.approx([0.1, 0.9])


def test_gumbel_max_draws_each_word_with_its_probability():
    probabilities = torch.tensor([0, 0.4, 0.05, 0.1, 0.25, 0, 0.2])
    noise = gumbel(torch.rand(40_000, 2, 3))
    shares = (
        gumbel_max(probabilities.view(1, -1), noise, torch.zeros(40_000).long()).bincount() / 40_000
    )
    torch.testing.assert_close(shares, probabilities, atol=0.01, rtol=0)
    assert shares[0] == shares[5] == 0


def test_drawn_sentences_are_well_formed_and_carry_their_own_probabilities():
    generator = RelationalGenerator(GeneratorSettings(head_size=4, embedding=6), 7, 2).eval()
    categories = torch.tensor([0, 1] * 50)
    drawn = draw(generator, categories, sentence_noise(range(100), 4, 7))
    for row in drawn.ids.tolist():
        end = row.index(END)
        assert end >= 1
        assert min(row[:end]) > END
        assert set(row[end + 1 :]) <= {PAD}
    # The first position excludes the end mark, and the last forces it.
    expected = -generator.token_nll(drawn.ids, categories)
    torch.testing.assert_close(drawn.logprobs[:, 1:4], expected[:, 1:4])


def test_a_wide_beam_finds_the_likeliest_sequences():
    table = torch.randn(6, 6).index_fill(1, torch.arange(END), -1e4).log_softmax(1)
    ids, scores = beam_search(
        lambda tokens, states: (table[tokens], states), torch.zeros(2, 1), 16, 3
    )
    every = [(*words, END) for n in range(4) for words in itertools.product([4, 5], repeat=n)]
    chance = {
        row: sum(table[a, b].item() for a, b in itertools.pairwise((1, *row))) for row in every
    }
    best = sorted(every, key=lambda row: -chance[row])[:4]
    assert [tuple(i for i in row if i != PAD) for row in ids[1, :4].tolist()] == best
    assert scores[1, :4].tolist() == pytest.approx([chance[row] for row in best], abs=1e-5)
