import json
import shutil
from collections import Counter

import pandas as pd
import pytest

from catgan.errors import CatGANError
from catgan.study.design import CHECK, Study
from catgan.study.mirror import Mirror
from catgan.study.registry import Registry
from catgan.study.sessions import Sessions
from catgan.study.store import Store
from tests.raters import Rater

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
        found = json.loads(
            run("study", "report", "--ratings", tmp_path / f"out.{suffix}", "--json")
        )
        assert [model["score"] for model in found["models"].values()] == [4]
    cells = pd.read_csv(tmp_path / "out.csv", dtype=str).stack().dropna()
    assert not cells.str.match("[=@+-]").any()
    assert "=SUM(0) is text" in pd.read_parquet(tmp_path / "out.parquet")["text"].tolist()
    assert "4.00 (3.00 to 5.00)" in run("study", "report", study.id)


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
    found = json.loads(run("study", "report", "--ratings", tmp_path / "r.csv", "--json"))
    assert found["models"]["NA"]["score"] == pytest.approx(8 / 3)
    assert (found["alpha"], found["raters"]) == (1, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RATINGS + "r0,9,NA,1,6\n", "Row 14"),
        (RATINGS + "r0,0,NA,0,5\n", "second, different score"),
        (RATINGS + ",0,NA,0,5\n", "has no rater"),
        (RATINGS.replace("score", "mark"), "each of: score"),
        (RATINGS.splitlines()[0] + "\nr0,0,NA,0,\n", "has no scores"),
    ],
)
def test_bad_ratings_name_their_cause(run, tmp_path, text, message):
    (tmp_path / "r.csv").write_text(text)
    assert message in run("study", "report", "--ratings", tmp_path / "r.csv", code=1)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("create", "at least one model"),
        ("create yelp/mle yelp/edit", "not both"),
        ("create yelp/edit", "--sources"),
        ("create yelp/mle clinc/mle -n 1", "same categories"),
        ("create yelp/mle -n 1 --name A/B", "name"),
        ("report nothing", "There is no study"),
        ("export --out ratings.xls", ".parquet"),
    ],
)
def test_a_mistake_is_named(run, home, command, message):
    assert message in run("study", *command.split(), code=1)
