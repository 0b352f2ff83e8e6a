"""The studies and ratings that each release stored open whole, from the database or the mirror."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from huggingface_hub import HfApi

from catgan.errors import CatGANError
from catgan.settings import settings
from catgan.study.design import Study
from catgan.study.mirror import Mirror
from catgan.study.registry import Registry
from catgan.study.sessions import Sessions
from catgan.study.store import Store
from tests.raters import Rater
from tests.released import rating
from tests.released.pinned import assert_holds, for_each, read


def chosen(record, *keys):
    return {key: record[key] for key in keys}


def check_report(run, name, then):
    report = json.loads(run("study", "report", name, "--json"))
    assert_holds(report, chosen(then, "ratings", "raters", "excluded"))
    if not name.startswith("own-questions"):  # Its release wrongly ranked by transfer's rule.
        scores = {model: chosen(figures, "score") for model, figures in then["models"].items()}
        assert_holds(report["models"], scores)


def check_export(run, name, file):
    """Every row that was exported is exported again, perhaps among new columns and rows."""
    run("study", "export", name, "--out", f"{name}.csv")
    then, now = (pd.read_csv(path, dtype=str).fillna("") for path in (file, f"{name}.csv"))
    assert set(then.itertuples(index=False)) <= set(now[then.columns].itertuples(index=False))


def check_rounds(run, name, rounds):
    assert_holds(json.loads(run("study", "raters", name, "--json")), rounds)
    for earned in (entry for entry in rounds if entry["complete"]):
        printed = run("study", "verify", earned["code"], code=0 if earned["rated"] else 1)
        assert (earned["excluded"] or earned["participant"]) in " ".join(printed.split())


def check_raters(home, name, then):
    """Each sees what they saw, and the last one finishes their open round."""
    sessions = Sessions(Registry(Store(home)), Mirror())
    study = sessions.registry.get(name)
    assert sessions.registry.state(study).hidden == then["hidden"]
    for rater in then["raters"]:
        keys = ("study", "questions", "item", "previous", "done", "total", "finished", "code")
        view = json.loads(json.dumps(sessions.handle("view", rater["who"])))
        assert_holds(view, chosen(rater["view"], *keys))
    midway = then["raters"][-1]
    returning = Rater(sessions.handle, study)
    returning.who = midway["who"]
    views = rating.rate(returning)
    assert [view["done"] for view in views] == [
        *range(midway["view"]["done"], midway["view"]["total"] + 1)
    ]
    assert views[-1]["code"]


def check_study(home, run, name, then):
    check_report(run, name, then["report"])
    check_export(run, name, then["export"])
    if "rounds" in then:
        check_rounds(run, name, then["rounds"])
    else:
        assert json.loads(run("study", "verify", then["raters"][0]["view"]["code"], "--json"))
    check_raters(home, name, then)


@for_each("studies")
def test_a_study_opens_with_its_ratings_codes_and_open_round(release, name, home, run):
    check_study(home, run, name, release["studies"][name])


def test_the_mirror_restores_every_study_to_an_empty_disk(release, home, hub, run):
    shutil.rmtree(home)
    api, place = HfApi(hub.url, hub.token), {"repo_id": "owner/ratings", "repo_type": "dataset"}
    api.create_repo(**place, private=True)
    api.upload_folder(folder_path="mirror", **place)
    run("study", "list", "--mirror", "owner/ratings")
    for name, then in release["studies"].items():
        check_study(home, run, name, then)


@for_each("studies")
def test_a_study_keeps_its_id_when_studies_gain_a_field(release, name):
    @settings
    class Later(Study):
        novelty: str = ""

    path = Path(release["studies"][name]["file"])
    later = Later.from_json(read(path), path)
    assert later.id == name
    assert replace(later, novelty="used").id != name
    with pytest.raises(CatGANError, match="edited"):
        Later.from_json(read(path) | {"raters": 6}, path)
