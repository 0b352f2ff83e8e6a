"""Sampling and scoring, against plain transformers and peft."""

import math

import pytest
import torch

import catgan
from catgan.benchmark.reference import Reference
from catgan.data.corpus import Corpus
from catgan.data.text.numbers import with_numbers
from catgan.data.text.tokens import Tokenizer
from catgan.models.pretrained.subwords import by_word
from catgan.models.text_generator import SamplingOptions
from catgan.training.run import train
from tests import tiny_base, toy


def plain_logprobs(reference, category, ids):
    """Of each token, among those that the model may write."""
    ours = reference.ours
    line = torch.tensor([[*ours.prompts[category].tolist(), *ids]])
    with torch.no_grad():
        logits = reference.model(line).logits[0, -len(ids) - 1 : -1, ours.writable]
    return logits, ours.columns[ids]


@pytest.mark.parametrize("kind", tiny_base.KINDS)
def test_every_step_of_decoding_matches_a_plain_pass(kind, corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("CATGAN_PRECISION", "float32")
    changes = tiny_base.SETTINGS | {"base": str(tiny_base.write(tmp_path / kind, kind))}
    changes |= {"max_steps": 40, "likelihood.checks": 1}
    model = catgan.train(corpus, tmp_path / "run", "mle-lm", changes=changes, progress=False)
    reference, network = Reference(model), model.network
    keys = [(0, category, index) for category in (0, 1) for index in range(20)]
    batch = model.start_batch(keys, [0.8] * len(keys), SamplingOptions())
    lengths = set()
    for (_, category, _), one, columns in zip(keys, batch.finished(), batch._ids, strict=True):
        ids = network.writable[columns[columns >= 0]].tolist()
        logits, chosen = plain_logprobs(reference, category, ids)
        logits[0, network.end] = -math.inf
        logits[1:][network.blank[chosen[:-1]][:, None] & network.blank] = -math.inf
        expected = -(logits / 0.8).log_softmax(1)[range(len(ids)), chosen].sum()
        assert one.nats == pytest.approx(float(expected), abs=2e-3)
        lengths.add(len(ids))
    assert len(lengths) > 3


def test_it_learns_the_language_and_the_categories(model, corpus):
    samples = model.sample(None, 50, 0.7, 0)
    own = {name: toy.sentences(words) for name, words in toy.WORDS.items()}
    assert sum(one["tokens"] in own[one["category"]] for one in samples) >= 80
    assert len({one["text"] for one in samples}) > 40


def test_a_seed_fixes_each_sentence_whatever_else_is_asked(model):
    many = model.sample(None, 300, 1.2, 5)
    assert [s["text"] for s in model.sample("positive", 3, 1.2, 5)] == [
        s["text"] for s in many[300:303]
    ]
    assert model.sample("positive", 3, 1.2, 6) != many[300:303]
    warmer = model.sample(None, 300, 1.22, 5)
    assert 0.8 < sum(a["text"] == b["text"] for a, b in zip(many, warmer, strict=True)) / 600 < 1


def test_a_words_chance_is_that_of_its_subwords(adapter, monkeypatch):
    monkeypatch.setenv("CATGAN_PRECISION", "float32")
    model = catgan.load(adapter.folder, "cpu")
    reference = Reference(model)
    (written,) = model.write([1], 12, SamplingOptions(0.5, 0, alternatives=3))
    subwords, split = model.network.subwords, 0
    for one in written:
        (ids,) = subwords.encode([one.text(model.manifest.tokenizer)])
        logits, chosen = plain_logprobs(reference, 1, ids)
        expected = (logits / 0.5).log_softmax(1)[range(len(ids)), chosen].sum()
        assert sum(one.logprobs) == pytest.approx(float(expected), abs=0.01)
        assert len(one.tokens) == len(one.logprobs) == len(one.alternatives) == one.scored - 1
        assert {name for name, _ in one.alternatives[0][:2]} == {"The", "Our"}
        split += len(ids) > len(one.tokens)
    assert split


def test_subwords_go_to_the_word_that_they_begin_in():
    spelled = [" We", " didn", "'t", " pay", " $", "1", "2", " ", "", "é", "."]
    words = Tokenizer().spans("".join(spelled))
    assert [word.token for word in words] == ["we", "did", "n't", "pay", "$", "12", "é", "."]
    assert by_word(spelled, words) == [[0], [1], [2], [3], [4], [5, 6], [7, 8, 9], [10]]


def test_nll_is_by_the_word_and_of_a_fixed_sample(model, corpus, monkeypatch):
    row, reference = ["the", "music", "was", "very", "awful", "."], Reference(model)
    subwords = model.network.subwords
    ids = [*subwords.encode(["The music was very awful."])[0], subwords.end]
    logits, chosen = plain_logprobs(reference, 0, ids)
    (nats, words), (_, known) = model.score({"negative": [row], "positive": [["zebra", *row]]})
    expected = torch.nn.functional.cross_entropy(logits, chosen, reduction="sum")
    assert (float(nats), int(words)) == (pytest.approx(float(expected), abs=0.3), 7)
    assert int(known) <= 7
    monkeypatch.setattr(model, "scored_sentences", 10)
    first, again = (model.score(corpus.train)[0][0].tolist() for _ in range(2))
    assert len(first) == 5
    assert first == again


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("our soup", "Our soup"),
        ("  Zoë’s\n$12 crème 😖", "Zoë’s $12 crème 😖"),
        ("<|end|> <b>", "<|end|> <b>"),
        ("iPhone", "iPhone"),
        ("😖" * 200, "😖" * 200),
    ],
    ids=range(5),
)
def test_opening_words_may_be_any_text(model, typed, shown):
    for one in model.sample(None, 3, 1.0, 0, typed):
        assert one["text"].startswith(shown)
        assert one["tokens"][: len(model.opening(typed))] == model.opening(typed)
        assert all(map(math.isfinite, one["logprobs"]))


def test_the_last_opening_word_is_not_lengthened(model):
    assert {one["tokens"][1] for one in model.sample(None, 50, 2.0, 0, "The s")} == {"s"}


def test_next_words_are_those_that_samples_are_drawn_from(model):
    shares = model.next_words("negative", "the soup was", 0.8, 3)
    (found,) = model.stream("negative", 1, 0.8, 0, "the soup was", alternatives=3)
    assert dict(found.alternatives[3]) == pytest.approx(dict(shares), abs=0.01)


def test_truncation_leaves_only_likely_words(model):
    assert len({one["text"] for one in model.sample("positive", 20, 1.5, 0, min_p=1)}) == 1


def test_numbers_are_written_out(corpus, changes, tmp_path):
    rows = [[noun, "for", "$", "_num_"] for noun in toy.NOUNS] * 4
    text = Corpus("prices", *[{"price": rows}] * 3)
    train(text, tmp_path, "mle-lm", changes=changes | {"max_steps": 60}, progress=False)
    model = catgan.load(tmp_path)
    numbered = [one for one in model.sample(None, 20, 0.5, 0) if "_num_" in one["tokens"]]
    assert len(numbered) > 10
    assert all(any(map(str.isdigit, one["text"])) for one in numbered)
    (result,) = catgan.evaluate(model, text, [0.5], samples=20).sweep
    assert result.examples["price"] == [one["text"] for one in model.sample(None, 4, 0.5, 0)]
    assert "[number]" not in str(result.examples)


def test_a_placeholder_becomes_a_number_that_suits_it():
    stars = {with_numbers([str(i), "_num_", "stars"])[1] for i in range(100)}
    assert stars == set("12345")
