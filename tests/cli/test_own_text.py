import json

import pytest

import catgan
from catgan.evaluation.results import widest
from catgan.models.catalogue import find
from tests import toy

QUICK = toy.flags(toy.GENERATOR | {"likelihood.min_steps": 60})


def table(tmp_path, rows):
    path = tmp_path / "mine.csv"
    path.write_text("Text,Label\n" + "".join(f"{text},{label}\n" for text, label in rows))
    return path


def test_a_table_becomes_a_named_evaluated_model(run, home, tmp_path, corpus):
    rows = [
        (" ".join(row[:-1]).capitalize() + "!", c) for c in corpus.train for row in corpus.train[c]
    ]
    printed = run("train", table(tmp_path, rows), *toy.flags(toy.ADVERSARIAL))
    *_, sample, _, last = printed.splitlines()
    assert sample.startswith("  positive: ")
    assert last == f"Open it in the page: catgan serve {home}/models/mine/catgan"
    assert "mine/catgan" in run("list")
    assert widest(find("mine/catgan")).nearest(0.7).figures["accuracy"] > 0.9


@pytest.mark.parametrize(
    "labels",
    [["a", "b"] * 20, ["a"] * 40, list(range(50)) * 4, ["a"] * 200 + ["b"] * 2],
    ids=["forty rows", "one category", "fifty categories", "lopsided"],
)
def test_awkward_shapes_train(run, home, tmp_path, labels):
    path = table(
        tmp_path, [(f"Thing {n % 7} is {label}.", label) for n, label in enumerate(labels)]
    )
    run("train", path, *toy.flags(toy.ADVERSARIAL), "--no-evaluate")
    run("evaluate", "mine/catgan", path, "-n", 100)
    assert len(catgan.load("mine/catgan").sample(n=1)) == len(set(labels))


def test_chinese_goes_by_character_and_the_checkpoint_knows(run, home, tmp_path):
    rows = [(f"{thing}很{mood}。", mood) for thing in ("这家店", "服务", "味道") for mood in "好差"]
    run("train", table(tmp_path, rows * 8), "--method", "mle", *QUICK, "--no-evaluate")
    (sample,) = catgan.load("mine/mle").sample("好", 1, 0.1, 0, prefix="服务")
    assert (sample["text"], sample["tokens"]) == ("服务很好。", list("服务很好。"))


def test_fine_tuning_adds_words_and_categories_and_keeps_the_old(run, home, tmp_path, trained):
    rows = [(" ".join(row), "spicy") for row in toy.sentences(["fiery", "hot"])]
    changes = toy.flags({k: v for k, v in toy.GENERATOR.items() if k.startswith("likelihood")})
    start = ("--from", trained("mle").folder, "--method", "mle", *changes)
    made = json.loads(run("train", table(tmp_path, rows), *start, "--json"))
    assert made["categories"] == ["spicy", "negative", "positive"]
    for sample in catgan.load("mine/mle").sample(n=5, temperature=0.3, seed=0):
        assert sample["tokens"][-2] in (toy.WORDS | {"spicy": ["fiery", "hot"]})[sample["category"]]
