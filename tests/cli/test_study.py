import io
import json
import random
import re
import shlex
import shutil
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from catgan.data.loading import load_corpus
from catgan.data.reading import Reading
from catgan.data.text.detokenize import render
from catgan.errors import CatGANError
from catgan.study import materials
from catgan.study.design import CHECK, Question, Study
from catgan.study.mirror import Mirror
from catgan.study.registry import Registry
from catgan.study.report import present_names
from catgan.study.sessions import Sessions
from catgan.study.store import Store
from tests import raters
from tests.raters import Rater

FILES = Path(__file__).parents[1] / "study" / "files"
RATINGS = "rater,item,model,category,score\n" + "".join(
    f"r{rater},{item},NA,{item % 2},{2 + 2 * (item % 2)}\n"
    for rater in range(3)
    for item in range(4)
)


@pytest.fixture
def create(run, home):
    def create(*arguments):
        made = json.loads(run("study", "create", *arguments, "--json"))
        return Registry(Store(home)).get(made["id"])

    return create


def test_a_study_is_seeded_and_outlives_its_models(create, run, trained, data, tmp_path):
    copy = shutil.copytree(trained("mle").folder, tmp_path / "copy")
    arguments = (copy, trained("catgan").folder, "-n", 15, "--real", data)
    study = create(*arguments)
    cells = Counter((item.model, item.category) for item in study.items if item.model != CHECK)
    assert {model for model, _ in cells} == {"toy/mle", "toy/catgan", "real text"}
    assert list(cells.values()) == [15] * 6
    assert all(item.text[0].isupper() and " ." not in item.text for item in study.items)
    assert create(*arguments).id == study.id != create(*arguments, "--seed", 1).id
    shutil.rmtree(copy)
    assert study.id in run("study", "list")
    edited = study.as_json() | {"instructions": "Be kind."}
    with pytest.raises(CatGANError, match="edited"):
        Study.from_json(edited, tmp_path)


def test_real_text_is_what_a_model_of_an_earlier_release_held_out():
    data = FILES.parents[1] / "data" / "files" / "repeated-rows.csv"
    corpus = load_corpus(data, Reading(earlier_rules=True))
    manifest = SimpleNamespace(tokenizer=corpus.tokenizer, corpus_digest=corpus.digest)
    real = materials.held_out(data, Reading(), {"old": SimpleNamespace(manifest=manifest)}, 2000, 0)
    for category, rows in corpus.test.items():
        assert sorted(real[category]) == sorted(render(row, corpus.tokenizer) for row in rows)


def test_transfer_models_rewrite_the_same_sources(create, trained, data):
    for sources in (data, trained("mle").folder):
        models = (trained("edit").folder, trained("cross-aligned").folder)
        study = create(*models, "-n", 4, "--sources", sources)
        first, second = (
            sorted((i.source, i.category) for i in study.items if i.model == name)
            for name in ("toy/edit", "toy/cross-aligned")
        )
        assert (study.kind, len(first)) == ("transfer", 8)
        assert first == second


def test_exports_agree_with_the_report_and_hold_no_formula(create, run, home, tmp_path):
    rows = "".join(f"@sys;a;=SUM({n}) is text\n" for n in range(6))
    (tmp_path / "outside.csv").write_text(f"Model;Category;Text\n{rows}")
    study = create("--outside", tmp_path / "outside.csv")
    assert "Nobody has rated" in run("study", "report")
    sessions = Sessions(Registry(Store(home)), Mirror())
    for number, score in enumerate((3, 5)):
        Rater(sessions.handle, study, number).round({"@sys": score, CHECK: 1})
    for suffix in ("csv", "jsonl", "parquet"):
        run("study", "export", "--out", tmp_path / f"out.{suffix}")
        result = json.loads(
            run("study", "report", "--ratings", tmp_path / f"out.{suffix}", "--json")
        )
        assert [model["score"] for model in result["models"].values()] == [4]
    cells = pd.read_csv(tmp_path / "out.csv", dtype=str).stack().dropna()
    assert not cells.str.match("[=@+-]").any()
    assert "=SUM(0) is text" in pd.read_parquet(tmp_path / "out.parquet")["text"].tolist()
    assert "4.00 (1.00 to 5.00)" in run("study", "report", study.id)
    sheet = pd.read_csv(io.StringIO(run("study", "report", "--format", "csv")))
    assert sheet.loc[0, ["Score", "Score low", "Score high", "Ratings"]].tolist() == [4, 1, 5, 12]
    assert "**Scores**" in run("study", "report", "--format", "markdown")
    assert r"@sys & 4.00 (1.00 to 5.00) & 12 \\" in run("study", "report", "--format", "latex")


@pytest.fixture
def sessions(home):
    registry = Registry(Store(home))
    registry.add(raters.study())
    return Sessions(registry, Mirror())


def test_truncation_changes_the_items_and_is_recorded(create, trained):
    arguments = (trained("mle").folder, "-n", 10)
    plain, greedy = create(*arguments), create(*arguments, "--min-p", 1)
    assert ("min_p" in plain.provenance, greedy.provenance["min_p"]) == (False, 1)
    assert [len(keys) for keys in greedy.cells.values()] == [1, 1]
    assert all(len(keys) > 1 for keys in plain.cells.values())


@pytest.mark.parametrize("models", [["yelp/mle"], []])
def test_outside_items_look_like_the_others_and_are_as_many(create, tmp_path, models):
    rows = [
        f"{system},{category},{text.format('abcdefgh'[n] * 3)}\n"
        for system, text, count in (
            ("tokenised", "i did n't pay $ _num_ for the {} <unk> .", 8),
            ("raw", "I didn't pay $12 for THE {} <unk>.", 3),
        )
        for category in ("Positive", "negative")
        for n in range(count)
    ]
    (tmp_path / "out.csv").write_text("model,category,text\n" + "".join(rows))
    study = create(*models, "-n", 5, "--outside", tmp_path / "out.csv")
    items = [item for item in study.items if item.model != CHECK]
    assert set(Counter((item.model, item.category) for item in items).values()) == {3}
    for item in (item for item in items if item.model not in models):
        assert re.fullmatch(r"I didn't pay \$\[number\] for the \w{3} …\.", item.text)


def test_models_rewrite_the_sources_of_an_outside_system(create, trained, corpus, tmp_path):
    rows = [
        f"theirs,{target},{' '.join(row)},{' '.join(row)}\n"
        for style, target in (("negative", "positive"), ("positive", "negative"))
        for row in corpus.test[style]
    ]
    (tmp_path / "out.csv").write_text("model,category,text,source\n" + "".join(rows))
    arguments = (trained("edit").folder, "-n", 4, "--outside", tmp_path / "out.csv")
    study = create(*arguments)
    ours, theirs = (
        sorted((i.source, i.category) for i in study.items if i.model == name)
        for name in ("toy/edit", "theirs")
    )
    assert (ours, len(ours)) == (theirs, 8)
    pairs = [item for item in create(*arguments, "--pairwise").items if item.model != CHECK]
    assert sorted((i.source, i.category) for i in pairs if i.text == i.source) == theirs


def test_a_study_can_have_its_own_words_and_a_platforms_code(run, home, tmp_path):
    asked = [{"key": "wit", "prompt": "Is it funny?", "anchors": list("abcde")}]
    (tmp_path / "asked.json").write_text(json.dumps(asked))
    (tmp_path / "consent.txt").write_bytes("\ufeffI agree.\r\nI may leave.\r\n".encode())
    files = ("--questions", tmp_path / "asked.json", "--consent", tmp_path / "consent.txt")
    printed = run("study", "create", "yelp/mle", "-n", 20, *files, "--completion-code", "C1PROL")
    assert "10 rounds of about 4 minutes" in printed
    assert "THEIR_ID" not in printed  # In a platform's one link, it would make everyone one rater.
    run("study", "completion", "study", "--url", "https://crowd.example/done")
    sessions = Sessions(Registry(Store(home)), Mirror())
    rater = Rater(sessions.handle, sessions.registry.get("study"), participant="p1", consent=True)
    view = rater.round_of(lambda item: 3)
    assert (view["consent"], json.loads(json.dumps(view["questions"]))) == (
        "I agree.\nI may leave.",
        asked,
    )
    assert ("Is it funny?" in view["instructions"], "grammar" in view["instructions"]) == (
        True,
        False,
    )
    assert (view["code"], view["redirect"]) == ("C1PROL", "https://crowd.example/done")
    assert not re.search("C1PROL|crowd", json.dumps(rater.replies[:-1]))
    advice = run("study", "verify", "C1PROL", code=1).partition("run: catgan")[2]
    assert re.search(r"\| p1 .* True", run(*advice.split()))


@pytest.mark.parametrize(("score", "reason"), [(5, "2 of 2 attention checks"), (None, "20 of 20")])
def test_skipping_does_not_get_round_the_checks(run, sessions, score, reason):
    study = sessions.registry.get("trial")
    view = Rater(sessions.handle, study).round_of(
        lambda item: None if raters.author(study, item).model == CHECK else score
    )
    verified = run("study", "verify", view["code"], code=0 if score else 1)
    assert (f"skipped {reason}" if score else "skipped all 22") in verified
    assert json.loads(run("study", "report", "--json"))["ratings"] == 0
    assert f"skipped {reason}" in run("study", "report")


def test_the_owner_hears_of_open_rounds_and_excludes_by_code(run, sessions, tmp_path):
    study = sessions.registry.get("trial")
    Rater(sessions.handle, study, 1).ask("begin")
    (done := Rater(sessions.handle, study, 2)).round()
    assert "1 open round can still be finished" in run("study", "close", "trial")
    run("study", "exclude", "trial", done.replies[-1]["code"], "--reason", "a pilot")
    assert "excluded by the owner: a pilot" in run("study", "report")
    run("study", "export", "--out", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["excluded"].all()


def test_a_report_calls_models_by_their_present_names(run, sessions, tmp_path):
    study = sessions.registry.get("yelp-fluent")
    Rater(sessions.handle, study).round(defaultdict(lambda: 4, {CHECK: 1}))
    assert json.loads(run("study", "report", "--json"))["names"] == {
        "yelp/catgan": "yelp/fluent",
        "yelp/catgan-compact": "yelp/catgan-cnn",
        "yelp/mle": "yelp/mle",
    }
    printed = run("study", "report")
    assert ("yelp/fluent" in printed.split("|", 1)[1], "compact" in printed) == (True, False)
    retrained = replace(study, provenance={"weights": {"yelp/mle": "0123456789ab"}})
    assert present_names(retrained)["yelp/mle"] == "yelp/mle (012345)"


@pytest.mark.parametrize(
    "text",
    [
        RATINGS,
        "\ufeffOur ratings\r\n\r\n" + RATINGS.replace(",", ";").replace("\n", "\r\n;;;;\r\n"),
        RATINGS.replace("rater,item", " Rater ,ITEM").replace(",4\n", ",4.0\n") + "r9,1,NA,1,\n",
        RATINGS.replace("NA", "na", 1).replace("r1", "\uff32\uff11", 1),
    ],
)
def test_ratings_from_elsewhere(run, tmp_path, text):
    (tmp_path / "r.csv").write_bytes(text.encode())
    result = json.loads(run("study", "report", "--ratings", tmp_path / "r.csv", "--json"))
    assert result["models"]["NA"]["score"] == pytest.approx(8 / 3)
    assert (result["alpha"], result["raters"]) == (1, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RATINGS + "r0,9,NA,1,6\n", "Row 14"),
        (RATINGS + ",0,NA,0,5\n", "has no rater"),
        (RATINGS.splitlines()[0] + "\nr0,0,NA,0,\n", "has no scores"),
    ],
)
def test_bad_ratings_name_their_cause(run, tmp_path, text, message):
    (tmp_path / "r.csv").write_text(text)
    assert message in run("study", "report", "--ratings", tmp_path / "r.csv", code=1)


@pytest.fixture
def outside(tmp_path):
    """The options of a study that needs no model."""
    rows = (f"{m},{c},Sentence {m}{c}{n} is here.\n" for m in "ab" for c in "01" for n in range(5))
    (tmp_path / "outside.csv").write_text("model,category,text\n" + "".join(rows))
    return "--outside", tmp_path / "outside.csv"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_an_encoding_garbles_none_of_the_files_in_utf_8(create, tmp_path, encoding):
    rows = [
        f"{c},The café was {c} on day {day}.\n" for c in ("good", "bad") for day in "abcdefghij"
    ]
    texts = {
        "outside": "model,category,text\n" + "".join(f"theirs,{row}" for row in rows),
        "real": "label,text\n" + "".join(rows),
        "consent": "I agree to rate the café.",
    }
    for other in texts:
        for name, text in texts.items():
            (tmp_path / f"{name}.csv").write_text(text, encoding if name == other else "utf-8")
        study = create(*(f"--{n}={tmp_path / n}.csv" for n in texts), "--encoding", encoding)
        shown = [study.consent, *(item.text for item in study.items if item.model != CHECK)]
        assert all("café" in text for text in shown)


def test_a_new_study_hides_its_results_and_an_old_one_keeps_its_state(run, home, outside):
    def state(*options):
        return json.loads(run("study", "create", *outside, *options, "--json"))["state"]

    assert state() == "open, results hidden"
    assert [state("--name", "shown", *flag) for flag in (["--show-results"], [])] == ["open"] * 2
    run("study", "close", "study")
    assert re.search(r"is closed\.\s.*--undo", run("study", "create", *outside))


def test_raters_see_the_owners_wording_of_a_category(create, sessions, outside, caplog):
    study = create(*outside, "--wording", "0=angry")
    rater = Rater(sessions.handle, study)
    rater.round_of(lambda item: 3)
    assert {view["item"]["category"] for view in rater.replies[:-1]} == {"angry", "1"}
    assert '--wording "1=WORDS"' in caplog.text


@pytest.mark.parametrize("command", ["create", "export"])
def test_only_a_commands_own_result_is_replaced(run, sessions, outside, tmp_path, command):
    path = tmp_path / "mine.csv"
    arguments = ("study", command, *(outside if command == "create" else ["trial"]), "--out", path)
    path.write_text("my work")
    assert "--force" in run(*arguments, code=1)
    assert (path.read_text(), len(sessions.store.study_ids())) == ("my work", 1)
    run(*arguments, "--force")
    run(*arguments)
    other = ("create", *outside, "--seed", 1) if command == "create" else ("export", "yelp-flips")
    assert "--force" in run("study", *other, "--out", path, code=1)


def test_the_ranking_beside_an_export_replaces_nothing(run, sessions, tmp_path):
    sessions.registry.add(study := raters.study(name="sides", pairwise=True))
    Rater(sessions.handle, study).round_of(lambda item: raters.choice(study, item))
    (tmp_path / "out-ranking.csv").write_text("my work")
    assert "out-ranking.csv" in run("study", "export", "--out", tmp_path / "out.csv", code=1)
    assert not (tmp_path / "out.csv").exists()


def reported(run, *arguments):
    return json.loads(run("study", "report", *arguments, "--json"))


def test_the_owners_questions_are_each_reported_by_themselves(run, sessions):
    asked = [Question(key=key, prompt="?", anchors=tuple("abcde")) for key in ("rude", "wit")]
    sessions.registry.add(study := raters.study(name="asked", questions=asked))
    answers = {"strong-system": (1, 5), "weak-system": (4, 4), CHECK: (1, 1)}
    for number in range(4):
        rater = Rater(sessions.handle, study, number)
        view = rater.ask("begin")
        while item := view["item"]:
            model = raters.author(study, item).model
            assert ("answer 1 to every question" in item["text"]) == (model == CHECK)
            view = rater.answer(item, *answers[model])
    result = reported(run)
    winners = {key: next(iter(part["models"])) for key, part in result["questions"].items()}
    assert (result["measure"], winners) == (
        "score",
        {"rude": "weak-system", "wit": "strong-system"},
    )
    printed = run("study", "report")
    assert ("Differences: wit" in printed, "uccess" in printed) == (True, False)


@pytest.mark.parametrize("design", [{}, {"source": "The original."}, {"pairwise": True}], ids=str)
def test_an_export_reads_back_as_the_same_report(run, sessions, tmp_path, design):
    sessions.registry.add(study := raters.study(name="whole", **design))
    rng, questions = random.Random(0), len(study.questions)
    for number in range(8):
        rater = Rater(sessions.handle, study, number, participant=f"p{number}")
        view = rater.ask("begin")
        while item := view["item"]:
            scores = [rng.randint(1, 4) for _ in range(questions)]
            view = rater.answer(item, *([] if rng.random() < 0.1 else scores))
    for participant, *undo in (["p0"], ["p1", "--undo"], ["p2", "--undo"]):
        run("study", "exclude", "whole", participant, *undo)
    stored = reported(run)
    assert stored["decisions"] == {"excluded": 1, "included": 2}
    for suffix in ("csv", "parquet"):
        run("study", "export", "--out", tmp_path / f"out.{suffix}")
        read = reported(run, "--ratings", tmp_path / f"out.{suffix}")
        differing = {key for key in stored if stored[key] != read.get(key)}
        assert differing <= {"study", "provenance", "coverage"}


def test_the_owner_overrules_the_checks(run, sessions):
    study = sessions.registry.get("trial")
    Rater(sessions.handle, study, participant="p").round(raters.SCORES | {CHECK: 5})
    assert reported(run)["ratings"] == 0
    run("study", "exclude", "trial", "p", "--undo")
    assert reported(run)["ratings"] == 20
    assert "put 1 back in" in " ".join(run("study", "report").split())


def test_skips_have_one_count_everywhere(run, sessions, tmp_path):
    rater = Rater(sessions.handle, sessions.registry.get("trial"))
    view = rater.answer(rater.ask("begin")["item"], 4)
    rater.answer(view["previous"], 2)
    answers = iter([None] * 3)
    view = rater.round_of(lambda item: next(answers, 2))
    (listed,) = json.loads(run("study", "raters", "--json"))
    for counts in (view, listed, reported(run)["answers"]):
        assert (counts["rated"], counts["skipped"]) == (19, 3)
    assert json.loads(run("study", "list", "--json"))[0]["answers"] == 22
    assert "19 items and skipped 3" in run("study", "export", "--out", tmp_path / "out.csv")
    exported = pd.read_csv(tmp_path / "out.csv")
    assert (exported["score"].count(), exported["skipped"].sum()) == (19, 3)


def scores_of(result):
    return {name: record["score"] for name, record in result["models"].items()}


def test_rows_that_a_platform_rejected_are_left_out(run):
    arguments = ("--ratings", FILES / "ratings-rejected.csv", "--column", "rater=WorkerId")
    assert scores_of(reported(run, *arguments)) == {"strong": 4.5, "weak": 1.5}
    assert "leave out 24 rows of 3 raters" in run("study", "report", *arguments)


@pytest.mark.parametrize("column", ["Aspect", "what was judged"])
def test_questions_are_never_pooled_unasked(run, tmp_path, column):
    path = tmp_path / "r.csv"
    path.write_text((FILES / "ratings-aspect.csv").read_text().replace("aspect", column))
    advice = []
    if column != "Aspect":
        refusal = run("study", "report", "--ratings", path, code=1)
        advice = shlex.split(re.search(r"use (.*?)\. ", refusal)[1])
        pooled = reported(run, "--ratings", path, "--column", "question=")
        assert scores_of(pooled) == {"first": 3, "second": 3}
    questions = reported(run, "--ratings", path, *advice)["questions"]
    assert {key: scores_of(part) for key, part in questions.items()} == {
        "fluency": {"first": 5, "second": 1},
        "meaning": {"first": 1, "second": 5},
    }


@pytest.mark.parametrize(("name", "scale"), [("seven-points", "1-7"), ("slider", "0-100")])
def test_another_scale_is_read_once_it_is_named(run, name, scale):
    path = FILES / f"ratings-{name}.csv"
    assert "--scale LOW-HIGH" in run("study", "report", "--ratings", path, code=1)
    result = reported(run, "--ratings", path, "--scale", scale)
    assert scores_of(result) == pytest.approx(
        pd.read_csv(path).groupby("model")["score"].mean().to_dict()
    )
    assert result["models"]["strong"]["high"] > 5
    assert "from 1 to 3" in run("study", "report", "--ratings", path, "--scale", "1-3", code=1)


def test_a_scale_may_have_zero_and_negative_scores(run, tmp_path):
    (tmp_path / "r.csv").write_text("rater;item;model;category;score\nr;1;m;a;-2,5\nr;2;m;b;0\n")
    assert scores_of(reported(run, "--ratings", tmp_path / "r.csv", "--scale", "-3-3")) == {
        "m": -1.25
    }


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("create yelp/mle yelp/edit", "not both"),
        ("create yelp/mle clinc/mle -n 1", "same categories"),
        ("create yelp/mle -n 1 --name A/B", "name"),
        ("report nothing", "There is no study"),
        ("create yelp/mle -n 1 --wording 7=sad", "Unknown category"),
    ],
)
def test_a_mistake_is_named(run, home, command, message):
    assert message in run("study", *command.split(), code=1)
