"""Anyone's outputs: `score`, and `compare` with a file or a saved name."""

import json
import logging
from dataclasses import replace

import pandas as pd
import pytest

import catgan
from catgan.evaluation import equal_diversity
from catgan.evaluation.outside import saved
from catgan.models.decoding.truncation import Truncation

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture(scope="module")
def samples(trained):
    model = catgan.load(trained("mle").folder)
    drawn = (pd.DataFrame(model.sample(None, 40, t, 0)).assign(temperature=t) for t in (1.0, 1.5))
    return pd.concat(drawn, ignore_index=True)


@pytest.fixture(scope="module")
def rewrites(trained, corpus):
    model, styles = catgan.load(trained("edit").folder), corpus.categories
    group = zip(corpus.test.values(), styles[::-1], strict=True)
    return pd.DataFrame([r for rows, to in group for r in model.stream(map(" ".join, rows), to)])[
        ["source", "text"]
    ]


@pytest.fixture
def score(run, data, tmp_path):
    def score(table, *flags, code=0):
        table.to_csv(tmp_path / "mine.csv", index=False)
        printed = run("score", tmp_path / "mine.csv", data, "--json", *flags, code=code)
        return printed if code else json.loads(printed)

    return score


def test_a_models_own_samples_score_as_the_model_does(score, samples, trained, corpus):
    expected = catgan.evaluate(trained("mle").folder, corpus, [1, 1.5], samples=80).as_json()
    tokenised = samples.assign(text=samples["tokens"].str.join(" "))
    # Written out, two full stops in a row read back as one token.
    for table, tolerance in ((samples, 0.02), (tokenised, 0)):
        result = score(table[["category", "text", "temperature"]])
        for ours, theirs in zip(result["sweep"], expected["sweep"], strict=True):
            known = {key: value for key, value in ours["figures"].items() if value is not None}
            assert known == pytest.approx(
                {k: v for k, v in theirs["figures"].items() if v is not None and "nll" not in k},
                abs=tolerance,
            )
        assert result["real"] == json.loads(json.dumps(expected["real"]))


def test_each_sample_is_written_with_its_figures(score, samples, tmp_path):
    sheet = tmp_path / "each.csv"
    result = score(samples[["category", "text", "temperature"]], "--per-sentence", sheet)
    means = pd.read_csv(sheet).groupby(["temperature", "category"]).mean(numeric_only=True)
    for point in result["sweep"]:
        for category, expected in point["categories"].items():
            row = means.loc[point["temperature"], category]
            assert {"bleu4", "accuracy", "copied"} <= set(row.index)
            assert dict(row) == pytest.approx(
                {k: expected["figures"][k] for k in row.index}, abs=1e-3
            )


def test_the_file_of_sentences_replaces_only_its_own_earlier_result(score, rewrites, tmp_path):
    sheet = tmp_path / "each.csv"
    for _ in range(2):
        score(rewrites, "--per-sentence", sheet)
    sheet.write_text("My notes")
    assert "--force" in score(rewrites, "--per-sentence", sheet, code=1)
    assert sheet.read_text() == "My notes"
    scored = tmp_path / "mine.csv"
    assert "is being scored" in score(rewrites, "--per-sentence", scored, "--force", code=1)
    assert ".csv" in score(rewrites, "--per-sentence", tmp_path / "each.xlsx", code=1)


def test_what_sample_prints_can_be_scored(run, score, samples, trained, data, tmp_path):
    expected = score(samples[samples["temperature"] == 1][["category", "text"]])
    for name, flags in (("lines.txt", []), ("records.jsonl", ["--json"])):
        printed = run("sample", trained("mle").folder, "-n", 40, "--seed", 0, *flags)
        (tmp_path / name).write_text(printed)
        result = json.loads(run("score", tmp_path / name, data, "--json"))
        assert (result["figures"], result["temperature"]) == (expected["figures"], None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[:5], "has 5 rows, and scoring needs 10"),
        (lambda t: t[:-35], "5 rows of the category 'positive' at the temperature 1.5"),
        (lambda t: t.replace({"positive": "happy"}), "Row 42 of mine.csv has the category 'happy'"),
        (lambda t: t.drop(columns="category"), "which category"),
        (lambda t: t.drop(columns="text"), "a column called text"),
        (lambda t: t.assign(text=""), "Every text in mine.csv is empty"),
        (lambda t: t.assign(temperature="warm"), "the temperature 'warm'"),
        (lambda t: t.assign(text="a" * 2001), "over 2,000 characters"),
    ],
)
def test_a_bad_table_of_samples_is_refused_by_its_cause(score, samples, change, message):
    assert message in score(change(samples[["category", "text", "temperature"]]), code=1)


def test_rewrites_score_as_their_model_does_in_any_order(
    score, rewrites, trained, corpus, monkeypatch, tmp_path
):
    monkeypatch.setattr("catgan.paths.CHECKPOINTS", tmp_path / "none shipped")
    expected = catgan.evaluate(trained("edit").folder, corpus, systems=True).as_json()
    typed = rewrites.assign(source=rewrites["source"].str.replace(" .", ".").str.capitalize())
    result = score(typed[::-1], "--systems")
    for key in ("figures", "intervals", "gaps"):
        assert result[key] == json.loads(json.dumps(expected[key]))
    low, high = result["intervals"]["words_kept"]
    assert low < result["figures"]["words_kept"] < high
    assert result["gaps"]["copy the input"]["accuracy"][1] > 50


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(source=t["source"].str.replace("was", "were")), "not among the test"),
        (lambda t: pd.concat([t, t[:1]]), "Row 42 of mine.csv rewrites"),
        (lambda t: t.assign(text=t["text"].shift(-1)), "matches the source in the row below"),
        (lambda t: t.assign(category="cheerful"), "the category 'cheerful'"),
    ],
)
def test_misaligned_rewrites_are_refused_by_their_cause(score, rewrites, change, message):
    assert message in score(change(rewrites), code=1)


def test_a_gap_between_rewrites_is_paired(run, score, rewrites, trained, data):
    score(rewrites[5:], "--save", "--name", "Same again")
    words = ("compare", data, "same AGAIN", "--control", trained("edit").folder)
    result = json.loads(run(*words, "--json"))
    assert result["conditions"]["sentences"] == 35
    kept = result["models"]["same AGAIN"]["figures"]["words_kept"]
    assert kept["low"] < kept["high"]
    assert set(result["gaps"][0]["figures"]["words_kept"].values()) == {0}
    assert r"\begin{tabular}" in run(*words, "--format", "latex")
    assert "cannot be compared" in run(*words, "--control", trained("mle").folder, code=1)


def test_a_model_is_drawn_at_the_outputs_own_diversity(run, score, samples, trained, data):
    group = score(samples[samples["temperature"] == 1.5][["category", "text"]], "--save")["figures"]
    control = str(trained("mle").folder)
    result = json.loads(
        run("compare", data, "mine", "--control", control, "--top-p", 0.99, "--json")
    )
    level = str(round(group["distinct4"], 3))
    assert result["conditions"]["samples"] == 80
    assert result["models"]["mine"]["levels"][level]["bleu4"]["value"] == pytest.approx(
        group["bleu4"], abs=1e-4
    )
    assert result["models"][control]["levels"][level]["temperature"]["value"] == pytest.approx(
        1.5, abs=0.2
    )
    assert [gap["control"] for gap in result["gaps"]] == [control, f"{control}, top-p 0.99"]
    gap = result["gaps"][0]["levels"][level]["bleu4"]
    assert gap["low"] < 0 < gap["high"]


def test_saving_replaces_only_an_earlier_score_of_the_same_system(score, samples, corpus):
    table = samples[["category", "text"]]

    def kept():
        return [(system.name, system.outputs.count) for system in saved.on_text(corpus.digest)]

    score(table, "--save", "--name", "A", "-n", 80)
    score(table, "--save", "--name", "A")
    for name, rows in (("a", table), ("A", table[::-1])):
        assert "--force" in score(rows, "--save", "--name", name, code=1)
    assert kept() == [("A", 160)]
    score(table[:80], "--save", "--name", "a", "--force")
    assert kept() == [("a", 80)]
    assert "cannot name a system" in score(table, "--save", "--name", "../up", code=1)


def test_blank_samples_are_counted_and_fail(score, samples, caplog):
    table = samples[samples["temperature"] == 1][["category", "text"]]
    whole = score(table)["figures"]
    blanked = score(table.assign(text=table["text"].where(table.index % 4 == 0, "")))
    figures = blanked["figures"]
    assert "60 of the 80 samples are blank" in caplog.text
    assert "60 of the 80 samples are blank" in blanked["warnings"][-1]
    assert (whole["blank"], figures["blank"]) == (0, 0.75)
    assert max(figures["accuracy"], figures["unique"]) <= 0.25
    assert figures["self_bleu4"] >= 0.75


THINGS = "kettle toaster blender heater fan clock radio printer".split()
BAD = [f"The {thing} broke within a week." for thing in THINGS]
GOOD = [f"The {thing} works really well." for thing in THINGS]


def write_lines(path, lines, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding)
    return path


@pytest.fixture
def transfer_test(tmp_path):
    """Makes a test of two styles with references, and no training text."""

    def make(first="negative", second="positive", sources=(BAD, GOOD)):
        for style, lines, flipped in zip((first, second), sources, sources[::-1], strict=True):
            write_lines(tmp_path / "test-set" / "test" / f"{style}.txt", lines)
            write_lines(tmp_path / "test-set" / "references" / "0" / f"{style}.txt", flipped)
        return tmp_path / "test-set"

    return make


def test_blank_rewrites_are_counted_and_fail(run, transfer_test, tmp_path, caplog):
    texts = [BAD[0], *[""] * 7, GOOD[0], *[""] * 7]
    pd.DataFrame({"source": GOOD + BAD, "text": texts}).to_csv(tmp_path / "mine.csv", index=False)
    figures = json.loads(run("score", tmp_path / "mine.csv", transfer_test(), "--json"))["figures"]
    assert (figures["accuracy"], figures["blank"]) == (12.5, 87.5)
    assert "14 of the 16 rewrites are blank" in caplog.text
    assert "Blank" in run("score", tmp_path / "mine.csv", transfer_test(), "--format", "latex")


def test_rewrites_without_sources_are_matched_by_their_order(run, transfer_test, tmp_path):
    def figures(path):
        return json.loads(run("score", path, transfer_test(), "--json"))["figures"]

    pd.DataFrame({"source": BAD + GOOD, "text": GOOD + BAD}).to_csv(tmp_path / "a.csv", index=False)
    pd.DataFrame({"text": GOOD + BAD}).to_csv(tmp_path / "b.csv", index=False)
    write_lines(tmp_path / "by-style" / "Negative.txt", GOOD)
    write_lines(tmp_path / "by-style" / "positive.txt", BAD)
    lines = write_lines(tmp_path / "lines.txt", GOOD + BAD)
    padded = write_lines(tmp_path / "padded.txt", [*GOOD, "", *BAD, "", ""])
    expected = figures(tmp_path / "a.csv")
    assert expected["bleu"] == 100
    for path in (tmp_path / "b.csv", tmp_path / "by-style", lines, padded):
        assert figures(path) == expected
    assert figures(write_lines(lines, ["", *GOOD[1:], *BAD[:-1], ""]))["blank"] == 12.5
    words = ("compare", transfer_test(), tmp_path / "by-style", "--control", lines, "--json")
    assert json.loads(run(*words))["gaps"][0]["figures"]["blank"]["value"] == -12.5


def test_lines_are_rewrites_of_a_corpus_with_training_text(run, score, rewrites, data, tmp_path):
    lines = write_lines(tmp_path / "lines.txt", rewrites["text"])
    assert json.loads(run("score", lines, data, "--json"))["figures"] == score(rewrites)["figures"]


def test_lines_that_do_not_fit_the_test_are_refused_by_their_cause(run, transfer_test, tmp_path):
    short = write_lines(tmp_path / "short.txt", GOOD + BAD[1:])
    assert "15 lines, and test-set has 16" in run("score", short, transfer_test(), code=1)
    folder = write_lines(tmp_path / "by-style" / "0.txt", GOOD).parent
    assert "negative.txt, positive.txt" in run("score", folder, transfer_test(), code=1)
    rain = [f"Rain fell on day {day}." for day in range(8)]
    swapped = write_lines(tmp_path / "swapped.txt", rain + BAD)
    refusal = run("score", swapped, transfer_test(sources=(BAD, rain)), code=1)
    assert "begins with the rewrites of the positive sentences" in refusal


def test_styles_with_no_judge_get_the_other_figures_and_a_way_on(
    run, transfer_test, tmp_path, caplog
):
    test, lines = transfer_test("casual", "formal"), write_lines(tmp_path / "mine.txt", GOOD + BAD)
    figures = json.loads(run("score", lines, test, "--json"))["figures"]
    assert (figures["accuracy"], figures["judge_accuracy"], figures["bleu"]) == (None, None, 100)
    assert "ccuracy" not in run("score", lines, test)
    assert "train/casual.txt and train/formal.txt" in caplog.text
    write_lines(test / "train" / "casual.txt", [line.replace("The", "My") for line in BAD])
    write_lines(test / "train" / "formal.txt", [line.replace("The", "My") for line in GOOD])
    figures = json.loads(run("score", lines, test, "--json"))["figures"]
    assert (figures["accuracy"], figures["bleu"]) == (100, 100)


def test_the_encoding_is_that_of_the_outputs_alone(run, corpus, tmp_path):
    rows = [
        (f"{' '.join(row)} café", name)
        for name, group in corpus.train.items()
        for row in group[:60]
    ]
    table, data, mine = (
        pd.DataFrame(rows, columns=["text", "label"]),
        *(tmp_path / n for n in ("d.csv", "m.csv")),
    )
    table.to_csv(data, index=False)
    table.to_csv(mine, index=False)
    expected = run("score", mine, data, "--json")
    table.to_csv(mine, index=False, encoding="cp1252")
    assert run("score", mine, data, "--json", "--encoding", "cp1252") == expected
    table.to_csv(data, index=False, encoding="cp1252")
    assert "applies to that file alone" in run("score", mine, data, "--encoding", "cp1252", code=1)


def test_the_best_rule_is_chosen_without_the_test_text(trained, corpus, monkeypatch, caplog):
    caplog.set_level(logging.INFO, equal_diversity.__name__)
    monkeypatch.setattr(equal_diversity, "LEVELS", (0.5, 0.4))
    rules = [Truncation(epsilon=0.9), Truncation(min_p=1e-9), Truncation(min_p=0.1)]
    monkeypatch.setattr(equal_diversity, "RULES", rules)
    untested = replace(corpus, test={name: [] for name in corpus.test})
    best = equal_diversity.choose_rule(catgan.load(trained("mle").folder), untested, 200)
    scores = dict(each.args for each in caplog.records if each.name == equal_diversity.__name__)
    assert list(scores) == rules[1:]  # Under the first, every sample is the same.
    assert scores[best] > min(scores.values())
