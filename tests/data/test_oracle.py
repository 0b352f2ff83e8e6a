import json
import math

import pytest
import torch

from catgan.data.batches import Encoded
from catgan.data.loading import load_corpus
from catgan.data.oracle import Oracle, RandomLSTM
from catgan.data.vocabulary import Vocabulary
from catgan.errors import CatGANError
from catgan.evaluation.measure import score_text
from catgan.models.generators.lstm import LSTMGenerator, LSTMSettings
from tests import toy


@pytest.mark.parametrize("length", [20, 40])
def test_a_uniform_generator_scores_the_log_of_the_vocabulary(length):
    corpus = load_corpus(f"oracle:1,{length},0,50")
    vocabulary = Vocabulary.build(corpus.counts, 20_000)
    generator = LSTMGenerator(LSTMSettings(embedding=4, hidden=4, endless=True), len(vocabulary), 1)
    generator.words.weight.data.zero_()
    ((nats, tokens),) = score_text(generator.eval(), Encoded.of(corpus.test, vocabulary))
    assert set(tokens) == {length}
    assert nats.sum() / tokens.sum() == pytest.approx(math.log(5000), abs=1e-4)


def test_each_oracle_scores_its_own_samples_best_and_near_the_published_figure():
    oracle = Oracle(categories=2)
    samples = list(oracle.split("test", 100).values())
    scores = torch.tensor([[oracle.nats(k, rows).mean() / 20 for rows in samples] for k in (0, 1)])
    assert ((scores.diag() > 5.3) & (scores.diag() < 6.3)).all()
    assert (scores.flip(0).diag() > 10).all()


def test_it_agrees_with_a_stock_lstm_that_has_one_standard_normal_bias():
    oracle, stock = RandomLSTM(50, 0), torch.nn.LSTM(32, 32, batch_first=True)
    stock.load_state_dict({f"{k}_l0": v for k, v in oracle.core.state_dict().items()})
    ids = oracle.sample(5, 9, 0)
    logits = oracle.output(stock(oracle.words(torch.nn.functional.pad(ids[:, :-1], (1, 0))))[0])
    expected = -logits.log_softmax(2).gather(2, ids[..., None])[..., 0]
    assert torch.allclose(oracle.nats(ids), expected, atol=1e-3)
    assert (stock.bias_ih_l0 + stock.bias_hh_l0).std().item() == pytest.approx(1, abs=0.2)


def test_the_address_alone_decides_the_text():
    first = load_corpus("oracle:2,5,3,40,30")
    torch.manual_seed(99)
    assert load_corpus("Oracle:2, 5, 3, 40, 30").train == first.train
    assert load_corpus("oracle:2,5,4,40,30").train != first.train


def test_the_rounding_of_single_precision_does_not_reach_the_text():
    oracle = RandomLSTM(500, 0)
    with torch.autocast("cpu", torch.bfloat16):
        coarse = oracle.sample(20, 20, 0)
    assert coarse.equal(oracle.sample(20, 20, 0))


@pytest.mark.parametrize(
    "address", ["oracle:", "oracle:2", "oracle:0,20", "oracle:1,9999", "oracle:a,b"]
)
def test_a_bad_address_is_refused(address):
    with pytest.raises(CatGANError, match="oracle"):
        load_corpus(address)


def test_training_and_evaluating_on_an_oracle(run, tmp_path):
    data = "oracle:2,6,0,300,20"
    run(
        "train", data, "--out", tmp_path, "--method=mle", "--no-evaluate", *toy.flags(toy.GENERATOR)
    )
    found = json.loads(run("evaluate", tmp_path, data, "--json", "-n", 400))
    ours, own = found["figures"], found["real"]["figures"]["nll_oracle"]
    assert own < ours["nll_gen"] < math.log(20)
    assert ours["nll_oracle"] > own
    assert ours["kl_oracle"] == pytest.approx(ours["nll_oracle"] - ours["nll_div"], abs=0.1)
    assert ours["length_ratio"] == 1
