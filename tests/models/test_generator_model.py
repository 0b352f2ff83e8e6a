import json
import math
import shutil

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

import catgan
from catgan.data.corpus import labels, sentences
from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue
from catgan.storage.finding import ship
from catgan.storage.judge import Judge
from tests import toy


@pytest.fixture(scope="module")
def model(trained):
    return catgan.load(trained("mle").folder)


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained("mle").folder, tmp_path / "copy")


def texts(samples):
    return [sample["text"] for sample in samples]


def test_samples_are_in_their_category_and_copies_are_flagged(model, corpus):
    samples = model.sample(n=40, temperature=0.7, seed=1)
    fitting = [s["tokens"] in toy.sentences(toy.WORDS[s["category"]]) for s in samples]
    assert np.mean(fitting) > 0.9
    assert [s["copied"] for s in samples] == [
        s["tokens"] in sentences(corpus.train) for s in samples
    ]
    assert {s["copied"] for s in samples} == {True, False}


def test_a_seed_fixes_each_sentence_whatever_else_is_asked(model, copy):
    both = texts(model.sample(n=8, seed=3))
    assert texts(catgan.load(copy).sample("POSITIVE", n=4, seed=3)) == both[8:12]
    assert texts(model.sample(n=8, seed=4)) != both


def test_logprobs_are_those_of_the_tempered_distribution(model):
    (sample,) = model.sample("negative", 1, 0.5, seed=0, prefix="Our soup")
    warm = dict(model.next_words("negative", "our soup", 1.0, 100))
    cooled = warm[sample["tokens"][2]] ** 2 / sum(share**2 for share in warm.values())
    assert sample["text"].startswith("Our soup ")
    assert math.exp(sample["logprobs"][2]) == pytest.approx(cooled, abs=1e-3)


def test_tau_sharpens_the_soft_token_and_never_changes_the_word(model):
    tops = [model.soft_token("positive", "the", tau, 5, 1)[0] for tau in (0.5, 2, 50)]
    assert len({word for word, _ in tops}) == 1
    assert tops[0][1] < tops[1][1] < tops[2][1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prefix": "The Zebra was élan"}, "“Zebra”, “élan”"),
        ({"prefix": "the " * 9}, "at most 6"),
        ({"prefix": "x" * 201}, "200 characters"),
        ({"category": "neutral"}, "negative, positive"),
        ({"n": 0}, "whole number"),
        ({"n": 2.5}, "whole number"),
        ({"n": True}, "whole number"),
        ({"temperature": math.nan}, "from 0.1 to 3"),
        ({"temperature": 0}, "from 0.1 to 3"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options_are_named(model, options, message):
    with pytest.raises(CatGANError, match=message):
        model.sample(**options)


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors", "vocabulary.json"])
def test_a_truncated_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:50])
    with pytest.raises(CatGANError, match=name):
        catgan.load(copy)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 99}, "Upgrade"), ({"format": "x"}, "not a catgan"), ({"seed": []}, "damaged")],
)
def test_a_foreign_manifest_is_refused(copy, change, message):
    path = copy / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(CatGANError, match=message):
        catgan.load(copy)


def test_shipped_models_share_one_judge_and_need_no_registration(trained, tmp_path):
    for method in ("mle", "catgan"):
        ship(trained(method), tmp_path)
    catalogue = Catalogue([trained("mle")], root=tmp_path)
    assert catalogue.names() == ["toy/mle-2", "toy/catgan", "toy/mle"]
    assert len(list(tmp_path.rglob("judge-*"))) == 1
    assert not list(tmp_path.rglob("state*"))
    assert catalogue.generator("toy/catgan").sample(n=1)[0]["copied"] is not None
    with pytest.raises(CatGANError, match="Unknown model"):
        catalogue.generator(str(trained("mle").folder))


def test_the_judge_is_naive_bayes_over_words_and_pairs(corpus):
    counter = CountVectorizer(ngram_range=(1, 2), binary=True, token_pattern=r"\S+")
    table = counter.fit_transform(map(" ".join, sentences(corpus.train)))
    bayes = MultinomialNB(fit_prior=False).fit(table, labels(corpus.train))
    rows = [*sentences(corpus.test), ["Good", "but", "dull", "dull"], ["unseen"]]
    expected = bayes.predict_proba(counter.transform(map(" ".join, rows)))
    np.testing.assert_allclose(Judge.fit(corpus).probabilities(rows), expected, atol=2e-3)
