"""`catgan augment`, with a tiny reader and the toy language."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import catgan
from catgan.augmenting import usefulness
from catgan.augmenting.examples import Candidate, Examples, words_of
from catgan.augmenting.filters import LabelCheck, Novelty
from catgan.augmenting.result import Augmented
from catgan.augmenting.writers import FewShot
from catgan.errors import CatGANError
from catgan.metrics.intervals import Estimate
from tests import toy


def rows(corpus, count, split="valid"):
    own = getattr(corpus, split).items()
    return [(" ".join(row), name) for name, found in own for row in found[:count]]


@pytest.fixture
def table(corpus, tmp_path):
    def write(found, name="moods.csv"):
        pd.DataFrame(found, columns=["text", "label"]).to_csv(tmp_path / name, index=False)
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
    found = catgan.augment(data, n=2, model=model, reader=reader, progress=False)
    assert found.usefulness is None
    assert "No classifier was tried" in found.warnings[-1]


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
    writer = FewShot(examples, str(base), 0, "cpu")
    candidates = writer.write(1, 0)
    for prompt, candidate in zip(writer.generator.prompts.tolist(), candidates, strict=False):
        lines = writer.subwords.tokenizer.decode(prompt).split("\n - ")[1:]
        shown = [examples.texts.index(line.removesuffix("\n -")) for line in lines]
        assert set(examples.labels[shown]) == {1}
        assert set(examples.folds[shown]) == candidate.seen
        assert len(candidate.seen) == 3
    assert candidates == writer.write(1, 0) != writer.write(1, 1)


def test_only_new_and_finished_sentences_are_admitted():
    novelty = Novelty(["Set an alarm for six", "What is my balance?"])
    texts = [
        "WHAT IS MY BALANCE",
        "set an alarm for ten",
        "ok",
        "Wake me at six",
        "wake me at six!",
    ]
    found = [
        *(Candidate(text, 0) for text in texts),
        Candidate("Is it going to", 0, finished=False),
    ]
    assert [one.text for one in found if novelty.admits(one)] == ["Wake me at six"]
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
        usefulness.Trial(texts[part].tolist(), examples.labels[part], vectors[part], fold)
        for fold, part in parts.items()
    ]
    found = usefulness.measure(examples, vectors, (leaks, vectors), 99, trials, "")
    assert found.gain["augmented"].value == gain


@pytest.mark.parametrize(
    ("gain", "others", "said"),
    [
        ((4, 1, 7), (70, 60), "help: the classifier gains 4.0 points."),
        ((2, -1, 5), (70, 60), "could be chance."),
        ((-1, -4, 0), (70, 60), "did not help this classifier."),
        ((-1, -4, 2), (70, 60), "2.0 points could hide in 99 rows."),
        ((4, 1, 7), (75, 60), "swapping words does at least as well."),
        ((4, 1, 7), (70, 80), "if you can run one."),
    ],
)
def test_the_verdict_says_plainly_what_is_best(gain, others, said):
    accuracy = dict(zip(usefulness.OPTIONS, (70, 70 + gain[0], *others), strict=True))
    assert usefulness.Usefulness(99, "", accuracy, {"augmented": Estimate(*gain)}).verdict.endswith(
        said
    )


def test_a_saved_table_keeps_numeric_labels_and_starts_no_formula(tmp_path):
    found = Augmented([("=1+1 is two", "-1"), ("Fine", "1")], {}, {}, None, [])
    for name in ("new.csv", "new.jsonl"):
        found.save(tmp_path / name)
    assert pd.read_csv(tmp_path / "new.csv").to_numpy().tolist() == [
        ["'=1+1 is two", -1],
        ["Fine", 1],
    ]
    assert pd.read_json(tmp_path / "new.jsonl", lines=True)["text"][0] == "=1+1 is two"
