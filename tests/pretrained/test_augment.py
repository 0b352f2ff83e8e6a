"""`catgan augment`, with a tiny reader and the toy language."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import catgan
from catgan.augmenting.examples import Examples, words_of
from catgan.augmenting.inputs import read_beside
from catgan.augmenting.result import Augmented, Inputs
from catgan.augmenting.writers import FewShotWriter
from catgan.data.loading import load_rows
from catgan.data.reading import Reading
from catgan.errors import CatGANError
from tests import toy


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
        assert set(examples.labels[shown]) == {"positive"}
        assert set(examples.folds[shown]) == candidate.seen
        assert len(candidate.seen) == 3
    assert candidates == writer.write(1, 0) != writer.write(1, 1)


@pytest.fixture
def files(table, corpus):
    """Real rows with a rare category, and candidates of which the first two are not new."""
    valid, unused = rows(corpus, 14), rows(corpus, 30, "train")
    real = valid[:6] + valid[14:]
    offered = [(real[0][0].upper(), "Negative"), ("the soup was so so", "mixed"), *unused]
    return table(real), table(offered, "offered.csv")


def test_candidates_are_filtered_and_each_is_accounted_for(run, files, table, corpus, reader):
    data, offered = files
    out, details = data.with_name("kept.csv"), data.with_name("details.jsonl")
    test = table([*rows(corpus, 15, "test"), ("so so", "mixed")], "test.csv")
    options = ["--candidates", offered, "--test", test, "--reader", reader, "--details", details]
    record = json.loads(run("augment", data, *options, "--out", out, "--json"))
    every = pd.read_json(details, lines=True)
    assert every["text"].tolist() == pd.read_csv(offered)["text"].tolist()
    assert every[every["kept"]][["text", "label"]].to_numpy().tolist() == (
        pd.read_csv(out).to_numpy().tolist()
    )
    assert Counter(every[~every["kept"]]["reason"]) == record["dropped"]
    copy, unknown = every.iloc[0], every.iloc[1]
    assert copy["reason"] == "copies or near copies of your rows"
    assert (copy["label"], copy["nearest_row"]) == ("negative", copy["text"].lower())
    assert copy["similarity"] == 1
    assert np.isnan(unknown["confidence"])
    assert every[every["kept"]]["confidence"].min() > 0.7
    assert record["usefulness"]["tested"] == {"negative": 15, "positive": 15}
    assert "'mixed'" in record["warnings"][0]
    assert "1 of the 31 test rows were left out" in record["warnings"][1]


def test_only_rare_categories_are_topped_up_and_the_report_ends_in_advice(files, reader):
    result = catgan.augment(files[0], candidates=files[1], top_up=7, reader=reader)
    assert (result.given, result.counts) == (
        {"negative": 6, "positive": 14},
        {"negative": 1, "positive": 0},
    )
    assert " ".join(str(result).split()).endswith(result.usefulness.verdict)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out offered.csv --force", "change the input"),
        ("--test other.csv --details other.csv --force", "change the input"),
        ("--details other.csv", "--force"),
        ("--out new.csv --details ./NEW.csv", "different files"),
        ("--top-up 6", "The smallest has 6"),
        ("--test moods.csv", "moods.csv has 0 rows to test on"),
        ("--test numbered.csv", "No label in numbered.csv is one of your categories"),
        ("--model yelp/mle", "only one of"),
    ],
)
def test_a_mistake_with_candidates_is_refused_at_once_and_loses_nothing(
    run, files, table, tmp_path, monkeypatch, options, message
):
    monkeypatch.chdir(tmp_path)
    table([("My own row", "positive")], "other.csv")
    table([("Fine", "1"), ("Poor", "0")], "numbered.csv")
    before = {path: path.read_bytes() for path in tmp_path.glob("*.csv")}
    command = "augment moods.csv --candidates offered.csv --reader /absent " + options
    assert message in run(*command.split(), code=1)
    assert {path: path.read_bytes() for path in tmp_path.glob("*.csv")} == before


@pytest.mark.parametrize(
    "content",
    [
        "text,label\nI lost it,lost_card\nHello there,other\n",
        "said;topic\nI lost it;LOST_CARD\nHello there;other\n",
        "New rows\n\nLabel\tText\nLost card\tI lost it\n\nother\tHello there\n",
    ],
)
def test_a_second_file_is_laid_out_like_the_first_or_in_the_usual_way(tmp_path, content):
    (file := tmp_path / "offered.csv").write_text(content)
    reading = Reading(text_column="said", label_column="topic", max_rows=1)
    read, _ = read_beside(file, "train", reading, ["lost_card", "other"])
    assert read == [("I lost it", "lost_card"), ("Hello there", "other")]


def test_the_encoding_of_the_first_file_does_not_garble_a_second_in_utf8(tmp_path):
    for encoding in ("utf-8", "cp1252"):
        (file := tmp_path / "offered.csv").write_text("text,label\nA café,good\n", encoding)
        read, _ = read_beside(file, "train", Reading(encoding="cp1252"), ["good"])
        assert read == [("A café", "good")]


def result_of(kept):
    details = pd.DataFrame(kept, columns=["text", "label"]).assign(kept=True)
    return Augmented(details, {}, None, [], Inputs("moods.csv"))


def test_a_saved_table_keeps_numeric_labels_and_starts_no_formula(tmp_path, home):
    result = result_of([("=1+1 is two", "-1"), ("Fine", "1")])
    for name in ("new.csv", "new.jsonl"):
        result.save(tmp_path / name)
    assert pd.read_csv(tmp_path / "new.csv").to_numpy().tolist() == [
        ["'=1+1 is two", -1],
        ["Fine", 1],
    ]
    assert pd.read_json(tmp_path / "new.jsonl", lines=True)["text"][0] == "=1+1 is two"


def test_signed_labels_come_out_as_typed(tmp_path, home):
    rows = [("- a dash first", "+1"), ("Fine", "+1"), ("Poor", "-1"), ("Bad", "-1")]
    result_of(rows).save(out := tmp_path / "new.csv")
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
