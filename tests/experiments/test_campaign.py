import json
import os
import signal
import threading
import time
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from distributed import LocalCluster

from catgan import paths
from catgan.experiments import alignment_paper, catgan_paper, measuring, work
from catgan.experiments.grid import Arm, Experiment, Text
from catgan.experiments.papers import named
from catgan.experiments.runner import Campaign
from catgan.experiments.workers import Cluster, Processes
from catgan.methods.mle import MLESettings
from catgan.settings import parse
from catgan.storage.checkpoint import Checkpoint
from catgan.storage.finding import find, ship
from tests import toy

QUICK = {"likelihood.min_steps": 30}
BRIEF = {"min_steps": 0, "epochs": 1, "checks": 1}
ARMS = [Arm(name, "toy", name, toy.RIVALS[name] | QUICK) for name in ("seqgan", "rankgan")]
GRID = Experiment("pair", "Two rivals", ARMS)


class Here:
    count = 1

    def __init__(self):
        self.done = []

    def submit(self, run, *arguments):
        self.done.append(run.method)
        future = Future()
        try:
            future.set_result(work.perform(run, *arguments))
        except Exception as error:
            future.set_exception(error)
        return future

    def collect(self, future, folder):
        future.result()

    def close(self):
        pass


@pytest.fixture(autouse=True)
def untuned(monkeypatch):
    monkeypatch.setattr(work, "tune_process", lambda threads: None)


def performed(out, data, workers, grid=GRID, seeds=1, **options):
    campaign = Campaign([grid], out, data.parent, seeds, device="cpu", **options)
    with closing(workers):
        campaign.perform(workers)
    return campaign


def weights(campaign):
    return [(t.before.weights, t.after.weights) for t in campaign.results(GRID).trials]


@pytest.fixture(scope="module")
def expected(data, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(work, "tune_process", lambda threads: None)
        return performed(tmp_path_factory.mktemp("grid"), data, Here())


def test_pretraining_is_shared_and_finished_runs_are_skipped(data, tmp_path):
    first, second = Here(), Here()
    performed(tmp_path, data, first)
    assert first.done == ["lstm-mle", "seqgan", "rankgan"]
    assert "3 are finished" in Campaign([GRID], tmp_path, data.parent, 2).forecast(1)
    campaign = performed(tmp_path, data, second, seeds=2)
    assert second.done == first.done
    before, after = zip(*weights(campaign), strict=True)
    assert (len(set(before)), len(set(after))) == (2, 4)
    changed = Here()
    performed(tmp_path, data, changed, changes={"references": 4})
    assert changed.done == ["rankgan"]


def test_a_failed_run_is_reported_and_the_rest_go_on(data, tmp_path):
    broken = Arm(
        "broken", "toy", "relgan", toy.RIVALS["relgan"] | QUICK | {"generator.embedding": 9}
    )
    never = replace(ARMS[0], system="never", varied={"likelihood.epochs": 0})
    grid = replace(GRID, arms=[broken, never, ARMS[0]])
    results = performed(tmp_path, data, Here(), grid).results(grid)
    failures = [trial.failure for trial in results.trials]
    assert "one embedding size" in failures[0]
    assert "pre-training failed" in failures[1]
    assert set(results.summary()["system"]) == {"seqgan"}


def test_a_collapse_is_a_result(data, tmp_path, monkeypatch):
    verdicts = iter([None, *["it went wrong"] * 9])
    monkeypatch.setattr("catgan.training.loop.collapse", lambda first, now: next(verdicts))
    grid = replace(GRID, arms=ARMS[:1])
    (trial,) = performed(tmp_path, data, Here(), grid).results(grid).trials
    assert "it went wrong" in trial.after.problem
    assert trial.after.figures == trial.before.figures


def test_only_a_shipped_model_of_the_same_making_stands_in(data, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "CHECKPOINTS", tmp_path / "shipped")
    for run in expected.runs[:2]:
        ship(Checkpoint.open(expected.folder(run)), paths.CHECKPOINTS)

    def standing(**options):
        campaign = Campaign([GRID], tmp_path, data.parent, 2, **options)
        return [(run.method, run.seed) for run in campaign.runs if campaign.stand_in(run)]

    assert standing() == [("lstm-mle", 0), ("seqgan", 0)]
    assert standing(changes={"adversarial.rate": 0.1}) == [("lstm-mle", 0)]
    assert standing(changes={"likelihood.rate": 0.1}) == standing(retrain=True) == []
    assert weights(performed(tmp_path, data, Here())) == weights(expected)


def test_a_killed_process_fails_one_run_which_the_next_campaign_makes(data, expected, tmp_path):
    class Killing(Processes):
        def submit(self, run, *arguments):
            future = super().submit(run, *arguments)
            if run.method == "seqgan":
                os.kill(next(iter(self._busy[future]._processes)), signal.SIGKILL)
            return future

    campaign = performed(tmp_path, data, Killing(2))
    assert [bool(trial.failure) for trial in campaign.results(GRID).trials] == [True, False]
    assert weights(performed(tmp_path, data, Here())) == weights(expected)


def test_a_cluster_whose_worker_dies_gives_the_same_results(data, expected, tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        (nanny,), killed = cluster.workers.values(), []

        def kill_once_busy():
            while not any(worker.processing for worker in cluster.scheduler.workers.values()):
                time.sleep(0.01)
            killed.append(nanny.pid)
            os.kill(nanny.pid, signal.SIGKILL)

        threading.Thread(target=kill_once_busy, daemon=True).start()
        campaign = performed(tmp_path, data, Cluster(cluster.scheduler_address))
        assert killed != [nanny.pid]
        assert len(killed) == 1
    assert weights(campaign) == weights(expected)
    # Only a run that was made in its own folder leaves its resume state there.
    assert not list(tmp_path.glob("runs/*/state.safetensors"))


def test_the_command(run, data, tmp_path, monkeypatch):
    oracle = [replace(arm, data="oracle:1,5,0,100,20", case="length 5") for arm in ARMS[:1]]
    monkeypatch.setattr(catgan_paper, "EXPERIMENTS", [GRID, Experiment("tiny", "Tiny", oracle)])
    monkeypatch.setattr("catgan.experiments.workers.Processes", lambda count: Here())
    monkeypatch.setattr(alignment_paper, "experiments", lambda corpus: [])
    places = ("--data", data.parent, "--out", tmp_path)
    assert "Two rivals" in run("experiment")
    assert "18 will be trained" in run("experiment", "PAIR", *places, "--dry-run")
    result = json.loads(run("experiment", "all", *places, "--seeds", 2, "--json"))
    table = pd.read_csv(tmp_path / "results" / "tiny.csv").query("metric == 'nll_oracle'")
    assert table[["stage", "seeds"]].to_numpy().tolist() == [["before", 2], ["after", 2]]
    assert table["mean"].tolist() == [
        r["mean"] for r in result[1]["figures"] if r["metric"] == "nll_oracle"
    ]
    assert len(list((tmp_path / "results" / "logs").iterdir())) == 10
    printed = run("experiment", "pair", *places, "--seeds", 2)
    assert "standard deviation" in " ".join(printed.split())
    refusal = run("experiment", "pair", *places, "--scheduler", "smoke://signal", code=1)
    assert "No Dask scheduler" in refusal


# Options after `experiment word-order`, the advice that they get, and the options that follow it.
ADVICE = [
    ("wordorder", "Choose from: ", "decipherment"),
    ("--corpus yelp", "folder of corpora with --data", "--corpus yelp --data corpora"),
    ("--corpus tyo", "Choose another --corpus", "--corpus toy"),
    ("--corpus said.csv", "with the columns text and label", "--corpus usual.csv"),
    ("--corpus windows.csv", "as CSV in UTF-8", "--corpus usual.csv"),
    ("--corpus few.csv", "Use more text", "--corpus usual.csv"),
    ("--seeds 0", "from 1 to 100", "--seeds 1"),
    ("--preset huge", "Choose from: compact, paper", "--preset paper"),
    ("--device tpu", "Choose from: auto, cpu", "--device cpu"),
    ("--set speed", "NAME=VALUE", "pair --dry-run --set likelihood.rate=0.1"),
    ("pair --set speed=9", "likelihood.rate", "pair --dry-run --set likelihood.rate=0.1"),
    ("--results mine", "with --force", "--results mine --force"),
    ("--results mine", "the folder's, --results", "--results new"),
]


@pytest.fixture
def puzzle(run, corpus, tmp_path, monkeypatch, home):
    """Runs `experiment word-order` with one system, which needs no training."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(catgan_paper, "EXPERIMENTS", [GRID])
    monkeypatch.setattr(alignment_paper, "_SYSTEMS", {"No transfer": "copy"})
    monkeypatch.setattr("catgan.experiments.workers.Processes", lambda count: Here())
    for folder in ("data/toy", "corpora/yelp"):
        toy.write(corpus, tmp_path / folder)
    rows = "".join(f"{' '.join(row)},café\n" for row in corpus.train["positive"])
    Path("usual.csv").write_text(f"text,label\n{rows}", "utf-8")
    Path("windows.csv").write_text(f"text,label\n{rows}", "cp1252")
    Path("said.csv").write_text(f"said,mood\n{rows}", "utf-8")
    Path("few.csv").write_text("text,label\n" + "".join(f"word{n} here,a\n" for n in range(9)))
    Path("mine").mkdir()
    Path("mine/word-order.csv").write_text("My notes")
    command = "experiment word-order --corpus toy --seeds 1"
    return lambda options="", code=0: run(*command.split(), *options.split(), code=code)


@pytest.mark.parametrize(("refused", "advice", "followed"), ADVICE, ids=[a[1] for a in ADVICE])
def test_the_advice_works(puzzle, refused, advice, followed):
    assert advice in puzzle(refused, code=1)
    assert puzzle(followed)


@pytest.mark.parametrize(("mishap", "code"), [(MemoryError, 1), (KeyboardInterrupt, 130)])
def test_the_same_command_goes_on_after_a_mishap(puzzle, monkeypatch, mishap, code):
    def fail(*_):
        raise mishap

    with monkeypatch.context() as patch:
        patch.setattr(work, "perform", fail)
        assert "Run the same command again" in puzzle(code=code)
    assert "Seeds for each system: 1." in " ".join(puzzle().split())


@pytest.mark.parametrize("name", ["pair.csv", "pair-seeds.csv", "pair.json"])
def test_results_replace_a_users_file_only_by_force(
    run, data, expected, tmp_path, monkeypatch, name
):
    monkeypatch.setattr(catgan_paper, "EXPERIMENTS", [GRID])
    workers = Here()
    monkeypatch.setattr("catgan.experiments.workers.Processes", lambda count: workers)
    command = ("experiment", "pair", "--data", data.parent, "--results", tmp_path, "--seeds", 1)
    (tmp_path / name).write_text("mine")
    assert "--force" in run(*command, "--out", tmp_path / "new", code=1)
    assert (workers.done, [path.read_text() for path in tmp_path.iterdir()]) == ([], ["mine"])
    run(*command, "--out", expected.out, "--force")
    run(*command, "--out", expected.out)
    assert "seqgan" in (tmp_path / name).read_text()


def test_seeds_can_share_one_start(data, tmp_path):
    grid = replace(GRID, arms=[replace(ARMS[0], one_start=True)])
    runs = Campaign([grid], tmp_path, data.parent, 2).runs
    assert [(run.method, run.seed) for run in runs] == [
        ("lstm-mle", 0),
        ("seqgan", 0),
        ("seqgan", 1),
    ]


def test_the_readers_ablations_start_from_the_small_control_and_all_leaves_them_out():
    (grid,) = named(["reader-ablations"])
    assert grid not in named(["all"])
    runs = [arm.run(Text("yelp", "yelp", "digest"), "compact", 2, {}) for arm in grid.arms]
    assert len({run.folder for run in runs}) == 5
    assert {(run.preset, run.start.preset, run.start.seed) for run in runs} == {
        ("reader", "compact", 0)
    }
    assert runs[0].start.settings == parse(MLESettings, find("yelp/mle").manifest.settings)
    # A pre-training that was measured without the detector must not pass for this one.
    assert replace(runs[0].start, detected=False).folder != runs[0].start.folder


def test_a_shared_start_is_trained_once_and_measured_with_each_seed(data, tmp_path, monkeypatch):
    monkeypatch.setattr(measuring, "Measures", lambda: None)
    grid = Experiment("shared", "One start", [replace(ARMS[0], one_start=True, detected=True)])
    first, second = performed(tmp_path, data, Here(), grid, seeds=2).results(grid).trials
    assert first.before.weights == second.before.weights
    assert first.before.figures != second.before.figures
    assert Checkpoint.open(tmp_path / "runs" / second.before.folder).manifest.seed == 0


def test_a_puzzle_of_any_corpus_has_a_key_for_each_seed(run, data, tmp_path, monkeypatch):
    workers = Here()
    monkeypatch.setattr("catgan.experiments.workers.Processes", lambda count: workers)
    monkeypatch.setattr(alignment_paper, "_RATES", {60: 1})
    small = {n: v for n, v in toy.ALIGNMENT.items() if "autoencoder." in n or n == "check_samples"}
    small |= {f"{p}.{n}": v for p in ("reconstruction", "alignment") for n, v in BRIEF.items()}
    options = ("--corpus", data, "--out", tmp_path, "--seeds", 2, *toy.flags(small))
    printed = run("experiment", "decipherment", *options)
    assert workers.done.count("autoencoder") == workers.done.count("cross-aligned") == 2
    assert "| paper | 74.7" in printed
    result = pd.read_csv(tmp_path / "results" / "decipherment-seeds.csv").query(
        "metric == 'recovered'"
    )
    assert result.query("system == 'No transfer'")["value"].nunique() == 2
    alone = result.query("system == 'Autoencoder'")["value"].tolist()
    assert result.query("system == 'Aligned' and stage == 'before'")["value"].tolist() == alone
