"""`catgan augment`, with a tiny reader and the toy language."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import catgan
from catgan.augmenting import usefulness
from catgan.augmenting.examples import Candidate, Examples, words_of
from catgan.augmenting.filters import LabelCheck, NoveltyFilter
from catgan.augmenting.result import Augmented
from catgan.augmenting.writers import FewShotWriter
from catgan.data.loading import load_rows
from catgan.data.reading import Reading
from catgan.errors import CatGANError
from tests import toy
from tests.pretrained import noise


def rows(corpus, count, split="valid"):
    categories = getattr(corpus, split).items()
    return [(" ".join(row), name) for name, group in categories for row in group[:count]]


@pytest.fixture
def table(corpus, tmp_path):
    def write(records, name="moods.csv"):
        pd.DataFrame(records, columns=["text", "label"]).to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write


def test_the_command_writes_new_rows_and_accounts_for_the_rest(
    run, table, corpus, trained, reader, tmp_path
):
    given, out = [*rows(corpus, 12), ("so so", "mixed")], tmp_path / "new" / "rows.csv"
    options = ["--out", out, "-n", 60, "--model", trained("mle").folder, "--reader", reader]
    record = json.loads(run("augment", table(given), *options, "--json"))
    new = pd.read_csv(out)
    assert list(new) == ["text", "label"]
    assert Counter(new["label"]) == record["counts"]
    assert len({*map(words_of, [*new["text"], *(text for text, _ in given)])}) == len(new) + 25
    right = [any(w in text for w in toy.WORDS[label]) for text, label in new.to_numpy()]
    assert len(right) >= 10
    assert np.mean(right) >= 0.9
    assert record["dropped"]["duplicates or near duplicates"] > 50
    assert record["usefulness"]["rows"] == 24
    assert "“mixed” was left out" in record["warnings"][0]
    assert "“negative” yielded only" in record["warnings"][1]


def test_rows_that_the_model_was_trained_on_test_nothing(table, corpus, trained, reader):
    data, model = table(rows(corpus, 12, "train")), trained("mle").folder
    result = catgan.augment(data, n=2, model=model, reader=reader, progress=False)
    assert result.usefulness is None
    assert "No classifier was tried" in result.warnings[-1]


@pytest.mark.parametrize(
    ("count", "out", "message"),
    [
        (4, "new.csv", "at least 5 different"),
        (9, "moods.csv", "change the input"),
        (9, "x.doc", "csv"),
    ],
)
def test_what_cannot_work_is_refused_before_any_model_loads(
    run, table, corpus, tmp_path, count, out, message
):
    data = table(rows(corpus, count) * 2)
    before = data.read_bytes()
    assert message in run("augment", data, "--out", tmp_path / out, "--base", "/absent", code=1)
    assert [data.read_bytes(), list(tmp_path.iterdir())] == [before, [data]]


def test_a_model_must_have_the_categories(table, corpus, trained):
    data = table([(text, f"very {label}") for text, label in rows(corpus, 9)])
    with pytest.raises(CatGANError, match="no category 'very negative'"):
        catgan.augment(data, model=trained("mle").folder)


def test_a_candidate_knows_every_fold_that_its_prompt_showed(corpus, base):
    examples = Examples.of(rows(corpus, 20), 0)
    writer = FewShotWriter(examples, str(base), 0, "cpu")
    candidates = writer.write(1, 0)
    for prompt, candidate in zip(writer.generator.prompts.tolist(), candidates, strict=False):
        lines = writer.subwords.tokenizer.decode(prompt).split("\n - ")[1:]
        shown = [examples.texts.index(line.removesuffix("\n -")) for line in lines]
        assert set(examples.labels[shown]) == {1}
        assert set(examples.folds[shown]) == candidate.seen
        assert len(candidate.seen) == 3
    assert candidates == writer.write(1, 0) != writer.write(1, 1)


def test_only_new_and_finished_sentences_are_admitted():
    novelty = NoveltyFilter(["Set an alarm for six", "What is my balance?"])
    texts = [
        "WHAT IS MY BALANCE",
        "set an alarm for ten",
        "ok",
        "Wake me at six",
        "wake me at six!",
    ]
    offered = [
        *(Candidate(text, 0) for text in texts),
        Candidate("Is it going to", 0, finished=False),
    ]
    assert [row.text for row in offered if novelty.admits(row)] == ["Wake me at six"]
    assert sorted(novelty.dropped.values()) == [1, 2, 2]


@pytest.fixture
def nameless():
    """Rows that share no word, with vectors that tell their labels."""
    examples = Examples.of([(f"w{i}", "ab"[i % 2]) for i in range(40)], 0)
    return examples, np.eye(2, dtype=np.float32)[examples.labels]


def test_a_label_must_be_as_clear_as_most_real_ones(nameless):
    check = LabelCheck(*nameless, np.ones(40, bool))
    vectors = np.array([[0, 1], [0.6, 0.4], [1, 0], [1, 0]], np.float32)
    kept, dropped = check.select([Candidate(str(i), 0) for i in range(4)], vectors, 1)
    assert ([one.text for one in kept], sorted(dropped.values())) == (["2"], [1, 1, 1])


@pytest.mark.parametrize(("declared", "gain"), [(True, 0), (False, 50)])
def test_a_sentence_never_helps_with_a_row_that_it_saw(nameless, declared, gain):
    examples, vectors = nameless
    leaks = [
        Candidate(f"{text} again", label, frozenset([fold] * declared))
        for text, label, fold in zip(examples.texts, examples.labels, examples.folds, strict=True)
    ]
    texts, parts = np.array(examples.texts), {f: examples.folds == f for f in range(10)}
    trials = [
        usefulness.HeldOut(texts[part].tolist(), examples.labels[part], vectors[part], fold)
        for fold, part in parts.items()
    ]
    result = usefulness.measure(examples, vectors, leaks, vectors, 99, trials)
    assert result.gain["augmented"].value == gain


def verdict_on(rows, cross_validated=False, **right):
    """Each classifier is right on the first so many rows."""
    right = dict.fromkeys(usefulness.CLASSIFIERS, right["original"]) | right
    correct = {name: np.arange(rows) < count for name, count in right.items()}
    return usefulness.Usefulness.of(correct, cross_validated).verdict


@pytest.mark.parametrize(
    ("rows", "right", "said"),
    [
        (100, {"original": 70, "augmented": 80}, "help: the classifier gains 10.0 points."),
        (30, {"original": 5, "augmented": 9}, "on 30 rows could be chance."),
        (1000, {"original": 700, "augmented": 690}, "did not help this classifier."),
        (100, {"original": 70, "augmented": 70}, "2.7 points could hide in 100 rows."),
        (100, {"original": 70, "augmented": 80, "word_swaps": 79}, "is not clearly worse."),
        (100, {"original": 70, "augmented": 80, "embeddings": 90}, "if you can run one."),
        (100, {"original": 70, "augmented": 80, "embeddings": 82}, "gains 10.0 points."),
        (100, {"original": 80, "augmented": 70, "embeddings": 80}, "did not help this classifier."),
    ],
)
def test_the_verdict_claims_only_a_clear_lead(rows, right, said):
    assert verdict_on(rows, **right).endswith(said)


@pytest.mark.parametrize("rows", [30, 300])
@pytest.mark.parametrize("accuracy", [0.5, 0.9])
def test_equally_good_classifiers_seldom_earn_any_claim(rows, accuracy):
    rng, runs = np.random.default_rng(0), 2000
    claims = 0
    for _ in range(runs):
        correct = {name: rng.random(rows) < accuracy for name in usefulness.CLASSIFIERS}
        verdict = usefulness.Usefulness.of(correct, cross_validated=False).verdict
        claims += any(claim in verdict for claim in noise.CLAIMS)
    assert claims <= runs / 20


def test_cross_validation_on_pure_noise_seldom_earns_any_claim():
    assert noise.false_claims(8)["any"] == 0


def test_a_saved_table_keeps_numeric_labels_and_starts_no_formula(tmp_path, home):
    result = Augmented([("=1+1 is two", "-1"), ("Fine", "1")], {}, {}, None, [], "moods.csv")
    for name in ("new.csv", "new.jsonl"):
        result.save(tmp_path / name)
    assert pd.read_csv(tmp_path / "new.csv").to_numpy().tolist() == [
        ["'=1+1 is two", -1],
        ["Fine", 1],
    ]
    assert pd.read_json(tmp_path / "new.jsonl", lines=True)["text"][0] == "=1+1 is two"


def test_signed_labels_come_out_as_typed(tmp_path, home):
    rows = [("- a dash first", "+1"), ("Fine", "+1"), ("Poor", "-1"), ("Bad", "-1")]
    Augmented(rows, {}, {}, None, [], "moods.csv").save(out := tmp_path / "new.csv")
    assert pd.read_csv(out, dtype=str)["label"].tolist() == ["+1", "+1", "-1", "-1"]
    assert load_rows(out, Reading())[0]["train"] == rows


def test_only_an_unchanged_result_for_the_same_data_is_replaced(
    run, table, corpus, trained, reader, home
):
    data, out = table(rows(corpus, 6)), table([("My own row", "mine")], "mine.csv")
    before = out.read_bytes()
    assert "--force" in run("augment", data, "--out", out, "--base", "/absent", code=1)
    assert out.read_bytes() == before
    options = ["--out", out, "-n", 1, "--model", trained("mle").folder, "--reader", reader]
    run("augment", data, *options, "--force")
    assert out.read_bytes() != before
    run("augment", data, *options, "--seed", 1)
    assert "--force" in run("augment", table(rows(corpus, 7), "other.csv"), *options, code=1)
    out.write_bytes(out.read_bytes() + b"Added by hand,positive\n")
    assert "--force" in run("augment", data, *options, code=1)
    assert "change the input" in run("augment", data, "--out", data, "--force", code=1)
