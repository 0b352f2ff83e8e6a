import json
from pathlib import Path

import pytest

import catgan
from catgan.data import locating
from catgan.data.loading import load_corpus
from catgan.data.reading import Reading
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError
from catgan.evaluation.results import widest
from catgan.storage.finding import find
from catgan.training import budget
from tests import toy

FILES = Path(__file__).parents[1] / "data/files"
BRIEF = toy.GENERATOR | {"likelihood.min_steps": 4}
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
    path = table(tmp_path, rows * 8)
    run("train", path, "--no-hold-out", "--method", "mle", *QUICK, "--no-evaluate")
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


def toy_rows(corpus):
    return [(" ".join(row[:-1]) + "!", name) for name in corpus.train for row in corpus.train[name]]


def test_training_shows_what_it_read(run, home, tmp_path, corpus, caplog):
    path = table(tmp_path, [*toy_rows(corpus), ("Unlabelled", "")])
    made = run(
        "train", path, "--method", "mle", *toy.flags(toy.GENERATOR), "--minutes", 9, "--json"
    )
    assert "mine.csv: training, 353 rows" in caplog.text
    assert "text from column 'Text', labels from column 'Label'" in caplog.text
    assert f"[negative] {toy_rows(corpus)[0][0]}" in caplog.text
    assert "353 read = 352 used + 1 dropped" in caplog.text
    assert json.loads(made)["warnings"] == []
    assert "--minutes 9 " in json.loads(made)["command"]


def test_a_run_that_learned_nothing_ends_with_a_warning(run, home, tmp_path, corpus, caplog):
    path = table(tmp_path, toy_rows(corpus))
    printed = run("train", path, "--method", "mle", *QUICK, "--minutes", 0.001, "--no-evaluate")
    assert "Open it in the page" not in printed
    assert "0.06 s is too little" in caplog.text
    catgan.train(path, tmp_path / "b", "mle", changes=toy.GENERATOR | {"likelihood.rate": 1e-6})
    assert "learned next to nothing" in caplog.messages[-1]


def test_a_run_that_ignores_its_categories_says_so(tmp_path, corpus, caplog):
    catgan.train(toy.blind(corpus), tmp_path, "mle", changes=toy.GENERATOR | {"check_samples": 400})
    assert "ignores its categories" in caplog.messages[-1]
    assert "check the labels" in caplog.messages[-1]


def test_the_budget_leaves_room_for_what_is_not_training(corpus, monkeypatch, caplog):
    monkeypatch.setattr(budget, "_scoring_seconds", lambda corpus: 0.001)
    monkeypatch.setattr(budget, "_setup_seconds", lambda corpus: 5)
    monkeypatch.setattr(budget.Budget, "spent", 20)

    def training(minutes, evaluated):
        return 60 * budget.Budget(minutes).for_training(corpus, False, evaluated)

    assert training(10, False) == pytest.approx(600 - 20 - 3.04)
    assert training(10, True) == pytest.approx(600 - 20 - 3.04 - 21.392)
    assert training(1, True) == pytest.approx(60 - 20 - 3.04 - 10.892)
    assert not caplog.text
    training(0.4, True)
    assert "24 s is too little" in caplog.text
    assert "Raise --minutes to 1 or more" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", "text,label\n" + "Tea &amp; cake @Al.,x\nIn the U.S. it is 5€.,y\n" * 9, {}),
        ("a.txt", "Tea &amp; cake.\tx\nIn the U.S. it is 5€.\ty\n" * 9, {"separator": "none"}),
        ("a.txt", "อาหารร้านนี้อร่อย\nอาหารไม่อร่อย\n" * 9, {}),
    ],
    ids=["raw text", "labelled lines", "characters"],
)
def test_a_run_begun_by_the_earlier_rules_resumes_by_them(run, tmp_path, name, content, options):
    (path := tmp_path / name).write_text(content, "utf-8")
    then = load_corpus(
        path, Reading(earlier_rules=True, **options), Tokenizer(contractions="joined")
    )
    assert then.digest != catgan.load_corpus(path).digest
    changes = BRIEF
    catgan.train(then, tmp_path / "run", "mle", changes=changes)
    (tmp_path / "run/model.json").unlink()  # as if it were stopped before its first check
    words = ("--out", tmp_path / "run", "--method", "mle", *toy.flags(changes), "--no-evaluate")
    made = json.loads(run("train", path, *words, "--json"))
    assert (made["corpus_digest"], made["tokenizer"]["reversible"]) == (then.digest, False)
    again = catgan.train(catgan.load_corpus(path), tmp_path / "run", "mle", changes=changes)
    assert again.manifest.corpus_digest == then.digest


@pytest.mark.parametrize("name", ["repeated-rows.csv", "joined-labels.csv", "parallel", "guarded"])
def test_a_run_begun_by_the_last_releases_rules_resumes_by_them(tmp_path, name):
    path, options = FILES / name, {"file_names": "categories"} if name == "parallel" else {}
    if name == "guarded":
        path = table(tmp_path, [(f"'@ann ring 555 010{n}.", "'+1") for n in range(10)])
    then = load_corpus(path, Reading(earlier_rules=True, **options))
    first = catgan.train(then, tmp_path / "run", "mle", changes=BRIEF).checkpoint.weights_digest
    again = catgan.train(path, tmp_path / "run", "mle", changes=BRIEF)
    assert (again.manifest.corpus_digest, again.checkpoint.weights_digest) == (then.digest, first)


def test_a_new_model_has_no_address_and_a_changed_file_is_read_once(tmp_path, monkeypatch):
    rows = [(f"Dish {n}: ann@example.org or 020 7946 0958.", "ab"[n % 2]) for n in range(20)]
    model = catgan.train(table(tmp_path, rows), tmp_path / "run", "mle", changes=BRIEF)
    words = " ".join(model.checkpoint.vocabulary.words)
    assert "dish" in words
    assert not any(part in words for part in ("ann", "example", "020", "7946", "0958"))
    reads, read_tables = [], locating.read_tables
    monkeypatch.setattr(locating, "read_tables", lambda *a: reads.append(a) or read_tables(*a))
    with pytest.raises(CatGANError, match="holds a run whose training text is"):
        catgan.train(table(tmp_path, rows[2:]), tmp_path / "run", "mle", changes=BRIEF)
    assert len(reads) == 1
