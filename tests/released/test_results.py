"""The experiments, scored systems and records that each release stored still hold."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest

import catgan
from catgan import paths
from catgan.evaluation.papers.results import Results
from catgan.experiments import work
from catgan.experiments.grid import Arm, Experiment
from catgan.experiments.runner import Campaign
from tests.released.pinned import FOLDER, assert_holds, for_each, read, releases_with


def test_an_experiment_has_its_results_and_needs_no_run_again(release):
    arm = Arm("SeqGAN", "toy", "seqgan", release["experiment"])
    grid = Experiment("pinned", "One rival", [arm])
    campaign = Campaign([grid], Path("experiment"), Path(), 1, device="cpu")
    assert [campaign.finished(run) for run in campaign.runs] == [True, True]
    path = Path("experiment/results/pinned.json")
    assert campaign.results(grid) == Results.load(path)
    assert_holds(asdict(Results.load(path))["trials"], read(path)["trials"])
    assert work.measured(campaign.folder(campaign.runs[1])).weights


@for_each("comparisons")
def test_a_comparison_of_stored_models_and_scored_systems_comes_out_alike(
    release, name, run, monkeypatch
):
    # The toy language is less diverse than the usual levels.
    monkeypatch.setattr("catgan.evaluation.equal_diversity.LEVELS", (0.8, 0.6))
    now = json.loads(run(*release["comparisons"][name].split(), "--json"))
    assert_holds(now, read(name) | {"version": now["version"]}, 0.05)


@releases_with("augmentation")
def test_augmenting_keeps_its_fields_and_its_rows_are_read(release, run):
    then = read("augmented.json")
    now = json.loads(run(*release["augmentation"].split(), "--out", "again.csv", "--json"))
    assert then.keys() <= now.keys()
    assert (then["format"], then["version"]) == (now["format"], now["version"])
    assert then["usefulness"].keys() <= now["usefulness"].keys()
    for figures in ("accuracy", "gain"):
        assert then["usefulness"][figures].keys() <= now["usefulness"][figures].keys()
    corpus = catgan.load_corpus("augmented.csv", min_rows=1, no_hold_out=True)
    assert {name: len(rows) for name, rows in corpus.train.items()} == then["counts"]


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/corpora/*.json")), ids=lambda p: p.stem)
def test_a_corpus_is_built_to_the_same_files(path):
    """So the folders that users built, and the models trained on them, stay valid."""
    assert read(paths.ASSETS / "corpora" / path.name)["files"] == read(path)["files"]
