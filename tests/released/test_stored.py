"""What 441ba45 stored opens whole."""

import json
import shutil
import time
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

from catgan.errors import CatGANError
from catgan.evaluation import results
from catgan.evaluation.papers.results import Results
from catgan.evaluation.transfer import results as transfer_results
from catgan.experiments import work
from catgan.experiments.grid import Arm, Experiment
from catgan.experiments.runner import Campaign
from catgan.models.catalogue import find
from catgan.settings import settings
from catgan.study.design import Study
from catgan.study.mirror import HubMirror, Mirror
from catgan.study.registry import Registry
from catgan.study.sessions import Sessions
from catgan.study.store import Store
from catgan.training.jobs import Jobs
from tests import raters

PINNED = Path(__file__).parent / "441ba45"
EXPECTED = json.loads((PINNED / "expected.json").read_text())
STUDY = EXPECTED["study"]


@pytest.fixture(autouse=True)
def copy(home, monkeypatch):
    shutil.copytree(PINNED, home.parent, dirs_exist_ok=True)
    monkeypatch.chdir(home.parent)


def read(path):
    return json.loads(Path(path).read_text())


def holds(now, then, tolerance=0.0):
    """`now` has all that `then` has, and perhaps more."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], then[key], tolerance) for key in then)
    if isinstance(then, list):
        pairs = zip(now, then, strict=False)
        return len(now) == len(then) and all(holds(*pair, tolerance) for pair in pairs)
    return now == (pytest.approx(then, abs=tolerance) if isinstance(then, float) else then)


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_model_writes_what_it_wrote_and_keeps_its_evaluation(name, run):
    then, checkpoint = EXPECTED["models"][name], find(name)
    assert run(*then["command"]).splitlines() == then["output"]
    kind = results if checkpoint.manifest.kind == "generator" else transfer_results
    (stored,) = kind.stored(checkpoint)
    assert holds({"model": name, **stored.as_json()}, then["evaluation"])
    assert checkpoint.judge.verdicts([["awful"], ["lovely"]]) == ["negative", "positive"]
    assert len(checkpoint.log()) == (checkpoint.folder / "log.jsonl").read_text().count("\n")


def test_a_fluent_model_that_was_filed_as_catgan_has_its_true_name_too():
    assert find("toy/catgan").folder == find("toy/fluent").folder
    assert find("toy/catgan").manifest.method == "fluent"


def test_a_new_evaluation_joins_the_stored_sweep(run):
    run("evaluate", "toy/mle", "toy", "-n", 200, "-t", 0.5)
    (stored,) = results.stored(find("toy/mle"))
    assert [result.temperature for result in stored.sweep] == [0.5, 0.7, 1]


@pytest.mark.parametrize("name", EXPECTED["runs"])
def test_a_stopped_run_resumes_to_the_weights_it_would_have_had(name, run, caplog):
    then = EXPECTED["runs"][name]
    phases = json.loads(run(*then["command"], "--out", f"runs/{name}", "--json"))["training"][
        "phases"
    ]
    assert "Resuming" in caplog.text
    for phase, was in then["phases"].items():
        assert phases[phase] | {"seconds": 0} == was | {"seconds": 0}
    ours, theirs = (load_file(f"runs/{name}{end}.safetensors") for end in ("/weights", ""))
    assert ours.keys() == theirs.keys()
    # Another processor rounds differently, and Adam can make a whole step of that in a few weights.
    close = torch.cat([torch.isclose(ours[k], theirs[k], 2e-3, 1e-4).flatten() for k in ours])
    assert close.float().mean() > 0.9


def test_a_stopped_job_resumes_and_finishes():
    jobs, name = Jobs(), EXPECTED["job"]["name"]
    assert (jobs.names(), jobs.status(name)[0]) == ([name], "stopped")
    jobs.resume(name)
    while jobs.running:
        time.sleep(0.1)
    assert jobs.status(name)[0] == "finished"
    assert "Resuming" in (jobs.folder(name) / "output.txt").read_text()


def check_study(store, run):
    desk = Sessions(Registry(store), Mirror())
    study = desk.registry.get(STUDY["id"])
    assert desk.registry.state(study).hidden
    for rater in STUDY["raters"]:
        now, then = desk.handle("view", rater["who"]), rater["view"]
        keys = ("study", "questions", "item", "previous", "done", "total", "finished", "code")
        assert holds(now, {key: then[key] for key in keys})
    assert json.loads(run("study", "verify", STUDY["raters"][0]["view"]["code"], "--json"))

    report, then = json.loads(run("study", "report", study.id, "--json")), STUDY["report"]
    assert holds(report, {key: then[key] for key in ("ratings", "raters", "excluded")})
    assert holds(report["models"], {m: {"score": s["score"]} for m, s in then["models"].items()})
    run("study", "export", study.id, "--out", "again.csv")
    exported = pd.read_csv("export.csv")
    pd.testing.assert_frame_equal(pd.read_csv("again.csv")[exported.columns], exported)

    midway = raters.Rater(desk.handle, study, 3, participant="script-3")
    assert len(midway.round()) == 22 - STUDY["raters"][3]["view"]["done"]
    assert midway.replies[-1]["code"]


def test_the_ratings_database_opens_with_its_codes_and_its_open_round(home, run):
    check_study(Store(home), run)


def test_the_mirror_restores_all_of_it_to_an_empty_disk(home, hub, run):
    shutil.rmtree(home)
    mirror = HubMirror(Store(home), "owner/ratings")
    mirror.ensure_private()
    for path in Path("mirror").rglob("*.json"):
        place = {"repo_id": mirror.repo, "repo_type": "dataset"}
        name = path.relative_to("mirror").as_posix()
        mirror.api.upload_file(path_or_fileobj=path, path_in_repo=name, **place)
    mirror.pull()
    check_study(mirror.store, run)


def test_a_study_keeps_its_id_when_studies_gain_a_field():
    @settings
    class Later(Study):
        novelty: str = ""

    stored = read("study.json")
    later = Later.from_json(stored, Path("study.json"))
    assert later.id == STUDY["id"]
    assert replace(later, novelty="used").id != STUDY["id"]
    with pytest.raises(CatGANError, match="edited"):
        Later.from_json(stored | {"raters": 6}, Path("study.json"))


def test_an_experiment_has_its_results_and_needs_no_run_again():
    grid = Experiment(
        "pinned", "One rival", [Arm("SeqGAN", "toy", "seqgan", EXPECTED["experiment"])]
    )
    campaign = Campaign([grid], Path("experiment"), Path(), 1, device="cpu")
    assert [campaign.finished(run) for run in campaign.runs] == [True, True]
    path = Path("experiment/results/pinned.json")
    assert campaign.results(grid) == Results.load(path)
    assert holds(asdict(Results.load(path))["trials"], read(path)["trials"])
    assert work.measured(campaign.folder(campaign.runs[1])).weights


def test_a_comparison_still_has_every_field(run, monkeypatch):
    monkeypatch.setattr("catgan.evaluation.equal_diversity.LEVELS", (0.8, 0.6))
    words = ("toy", "toy/catgan", "--control", "toy/mle", "-n", 100, "--draws", 2, "--json")
    assert holds(json.loads(run("compare", *words)), read("compare.json"), 0.05)
