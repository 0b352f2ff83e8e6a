"""The models, stopped runs and jobs that each release stored open whole."""

import json
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import catgan
from catgan.errors import CatGANError
from catgan.evaluation import results
from catgan.evaluation.transfer import results as transfer_results
from catgan.models.traces.catgan import CatGANTrace
from catgan.storage.finding import find
from catgan.training.jobs import Jobs
from tests.released.pinned import assert_holds, for_each


@for_each("models")
def test_a_model_keeps_its_evaluation_judge_and_log(release, name):
    checkpoint = find(name)
    kind = results if checkpoint.manifest.kind == "generator" else transfer_results
    (stored,) = kind.stored(checkpoint)
    record = json.loads(json.dumps({"model": name, **stored.as_json()}))
    assert_holds(record, without_version(release["models"][name]["evaluation"]))
    assert checkpoint.judge.verdicts([["awful"], ["lovely"]]) == ["negative", "positive"]
    assert len(checkpoint.log()) == (checkpoint.folder / "log.jsonl").read_text().count("\n")


def without_version(record):
    return {key: value for key, value in record.items() if key != "version"}


@for_each("models", lambda name, _: not name.endswith(("-lm", "/rewrite")))
def test_a_small_model_writes_what_it_wrote(release, name, run):
    then = release["models"][name]
    assert run(*then["command"]).splitlines() == then["output"]


@for_each("models", lambda name, _: name.endswith("-lm"))
def test_an_adapter_writes_and_gives_text_the_same_likelihood(release, name, run):
    """Its words may differ, because only some processors run a base in 8 bits."""
    then = release["models"][name]
    assert len(run(*then["command"]).splitlines()) == len(then["output"])
    now = json.loads(run("evaluate", name, "toy", "-n", 20, "--no-save", "--json"))
    expected = then["evaluation"]["sweep"][-1]["figures"]["nll_gen"]
    assert now["figures"]["nll_gen"] == pytest.approx(expected, rel=0.01)


@for_each("models", lambda name, _: name.endswith("/rewrite"))
def test_a_rewriter_rewrites(release, name, run):
    """Its words may differ, because the search for a rewrite is not stored with it."""
    command = release["models"][name]["command"]
    sources, rewrites = Path(command[-1]).read_text().splitlines(), run(*command).splitlines()
    assert len(rewrites) == len(sources)
    verdicts = find(name).judge.verdicts([line.lower().strip(".").split() for line in rewrites])
    assert verdicts.count("positive") > len(sources) / 2


@for_each("models", lambda _, expected: "discriminator" in expected)
def test_a_stored_discriminator_gives_the_same_scores(release, name):
    then = release["models"][name]["discriminator"]
    assert_holds(CatGANTrace(find(name)).scores(then["sentences"]), then["scores"], 0.002)


@pytest.mark.parametrize("release", ["441ba45"], indirect=True)
def test_a_fluent_model_that_was_filed_as_catgan_has_its_true_name(release):
    checkpoint = find("toy/fluent")
    assert (checkpoint.folder.name, checkpoint.manifest.method) == ("catgan", "fluent")


def test_a_new_evaluation_joins_the_stored_sweep(release, run):
    run("evaluate", "toy/mle", "toy", "-n", 200, "-t", 0.5)
    (stored,) = results.stored(find("toy/mle"))
    assert [result.temperature for result in stored.sweep] == [0.5, 0.7, 1]


@for_each("runs", lambda name, _: name == "catgan-lm")
def test_a_stopped_run_of_the_former_catgan_lm_goes_on_from_its_weights(release, name, run):
    few = {"iterations": 1, "steps": 1, "real_sentences": 20, "discriminator_warm_up": 1}
    changes = {f"evolution.{key}": value for key, value in few.items()} | {"check_samples": 4}
    with pytest.raises(CatGANError, match="--from runs/catgan-lm"):
        catgan.train("toy", f"runs/{name}", name, start="toy/mle-lm", changes=changes)
    model = catgan.train("toy", "runs/new", name, start=f"runs/{name}", changes=changes)
    assert model.manifest.training["from"]["weights"] == find(f"runs/{name}").weights_digest
    assert len(next(model.stream(n=1)).drafts) == 4


@for_each("runs", lambda name, _: name != "catgan-lm")
def test_a_stopped_run_resumes_to_the_weights_it_would_have_had(release, name, run, caplog):
    then = release["runs"][name]
    command = " ".join(then["command"]).replace("catgan --preset fluent", "fluent").split()
    phases = json.loads(run(*command, "--out", f"runs/{name}", "--json"))["training"]["phases"]
    assert "Resuming" in caplog.text
    for phase, was in then["phases"].items():
        assert phases[phase] | {"seconds": 0} == was | {"seconds": 0}
    ours, theirs = find(f"runs/{name}").weights(), load_file(f"runs/{name}.safetensors")
    assert len(list(Path("runs", name).glob("[aw]*.safetensors"))) == 1  # adapter_model or weights
    assert ours.keys() == theirs.keys()
    # Another processor rounds differently, and Adam can make a whole step of that in a few weights.
    close = torch.cat([torch.isclose(ours[k], theirs[k], 2e-3, 1e-4).flatten() for k in ours])
    assert close.float().mean() > 0.9


def test_each_job_is_listed_with_how_it_ended(release):
    jobs = Jobs()
    assert {name: list(map(str, jobs.status(name))) for name in jobs.names()} == release["jobs"]


@for_each("jobs", lambda _, status: status[0] == "stopped")
def test_a_stopped_job_resumes_and_finishes(release, name):
    jobs = Jobs()
    jobs.resume(name)
    while jobs.running:
        time.sleep(0.1)
    assert jobs.status(name)[0] == "finished", jobs.status(name)
    assert "Resuming" in (jobs.folder(name) / "output.txt").read_text()
