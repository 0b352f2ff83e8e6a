import json
import math
import shutil
import signal
import subprocess
import sys
from dataclasses import asdict
from types import SimpleNamespace

import pytest
from filelock import FileLock

import catgan
from catgan.errors import CatGANError
from catgan.methods.base import Check
from catgan.methods.catgan.method import CatGAN
from catgan.methods.mle import Likelihood
from catgan.methods.registry import METHODS
from catgan.settings import flatten
from catgan.storage import files
from catgan.storage.checkpoint import Checkpoint
from catgan.training import loop
from catgan.training import run as runs
from catgan.training.loop import collapse
from tests import toy

QUICK = toy.ADVERSARIAL | {"likelihood.min_steps": 25}
SHORT = {
    "catgan": QUICK,
    "cross-aligned": toy.ALIGNMENT
    | {"reconstruction.min_steps": 60, "alignment.min_steps": 0, "alignment.checks": 3}
    | {"alignment.rate": 0.001},
    "controlled": toy.CONTROL
    | {"reconstruction.min_steps": 40, "classification.min_steps": 0, "control.min_steps": 0}
    | {"control.checks": 3, "control.rate": 0.001, "generated_weight": 0.1},
    "edit": toy.EDIT | {"likelihood.min_steps": 0, "filling.min_steps": 0, "filling.checks": 2},
    **{name: changes | {"likelihood.min_steps": 25} for name, changes in toy.RIVALS.items()},
}


class KilledError(BaseException):
    pass


def train(corpus, folder, method="catgan", changes=QUICK, **options):
    return runs.train(
        corpus, folder, method, changes=changes, progress=False, device="cpu", **options
    )


def outcome(checkpoint):
    log = [{key: value for key, value in e.items() if key != "seconds"} for e in checkpoint.log()]
    return checkpoint.weights_digest, log


def die_at_write(monkeypatch, count):
    """Stop just before the `count`th file is replaced. Returns the list of files written."""
    written, write = [], files.write_atomically

    def dying(path, content):
        written.append(path.name)
        if len(written) == count:
            raise KilledError
        write(path, content)

    monkeypatch.setattr(files, "write_atomically", dying)
    return written


STRIDES = dict.fromkeys(SHORT, 7) | {"catgan": 1}


@pytest.mark.parametrize(("method", "stride"), STRIDES.items())
def test_a_run_killed_at_any_write_ends_as_an_unbroken_one(corpus, tmp_path, method, stride):
    with pytest.MonkeyPatch.context() as patch:
        writes = die_at_write(patch, 0)
        expected = outcome(train(corpus, tmp_path / "whole", method, SHORT[method]))
    assert METHODS[method].loss_figure in expected[1][-1]["figures"]
    for count in range(stride, len(writes) + 1, stride):
        with pytest.MonkeyPatch.context() as patch:
            die_at_write(patch, count)
            with pytest.raises(KilledError):
                train(corpus, tmp_path / str(count), method, SHORT[method])
        resumed = train(corpus, tmp_path / str(count), method, SHORT[method])
        assert outcome(resumed) == expected, f"killed before writing {writes[count - 1]}"


def test_a_process_killed_by_a_signal_resumes_between_checks(data, corpus, tmp_path):
    script = """
import os, signal, sys
from catgan.cli import main
from catgan.methods.catgan.method import CatGAN
from catgan.training import loop
loop.SAVE_SECONDS, step = 0, CatGAN.step
CatGAN.step = lambda s, n, p: os.kill(os.getpid(), signal.SIGKILL) if n == 4 else step(s, n, p)
main(sys.argv[1:])
"""
    arguments = ["train", data, "--out", tmp_path / "a", "--threads=1", "--device=cpu"]
    killed = subprocess.run(
        [sys.executable, "-c", script, *arguments, *toy.flags(QUICK)], check=False
    )
    assert killed.returncode == -signal.SIGKILL
    assert Checkpoint.open(tmp_path / "a").manifest.training["phases"]["evolution"]["steps"] == 3
    assert outcome(train(corpus, tmp_path / "a")) == outcome(train(corpus, tmp_path / "b"))


def test_the_seed_decides_the_weights(corpus, tmp_path):
    models = [train(corpus, tmp_path / str(seed), seed=seed) for seed in (1, 2)]
    assert models[0].weights_digest != models[1].weights_digest


def test_starting_from_mle_equals_pretraining_in_the_same_run(trained, corpus, tmp_path):
    continued = train(corpus, tmp_path, changes=toy.ADVERSARIAL, start=trained("mle"))
    assert continued.weights_digest == trained("catgan").weights_digest
    assert "likelihood" not in continued.manifest.training["phases"]
    assert continued.log()[0]["inherited"]


@pytest.mark.parametrize("method", ["seqgan", "sentigan", "leakgan"])
def test_a_rival_can_start_from_its_pretraining_but_not_on_other_text(corpus, tmp_path, method):
    first = "lstm-mle" if method == "seqgan" else f"{method}-mle"
    known = flatten(asdict(METHODS[first].presets["compact"]))
    changes = {name: value for name, value in SHORT[method].items() if name in known}
    start = train(corpus, tmp_path / "start", first, changes)
    whole = train(corpus, tmp_path / "whole", method, SHORT[method])
    assert list(whole.manifest.training["phases"]) == ["likelihood", "discriminator", "adversarial"]
    continued = train(corpus, tmp_path / "continued", method, SHORT[method], start=start)
    assert continued.weights_digest == whole.weights_digest != start.weights_digest
    with pytest.raises(CatGANError, match="cannot be fine-tuned"):
        train(toy.blind(corpus), tmp_path / "other", method, SHORT[method], start=start)


def test_a_time_budget_reaches_every_phase_and_a_second_run_goes_on(corpus, tmp_path, monkeypatch):
    ticks = iter(range(10**6))
    for module in (loop, runs):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: next(ticks) / 10))
    changes = QUICK | {"likelihood.epochs": 1000, "evolution.iterations": 1000}
    first = train(corpus, tmp_path, changes=changes, minutes=0.7).manifest.training["phases"]
    assert [phase["ended"] for phase in first.values()] == [
        "out of time",
        "finished",
        "out of time",
    ]
    assert sum(phase["seconds"] for phase in first.values()) <= 42
    assert catgan.load(tmp_path).sample("positive", 1, 0.5, seed=0)[0]["tokens"][-1] == "."
    second = train(corpus, tmp_path, changes=changes, minutes=0.02).manifest.training["phases"]
    assert second["likelihood"] == first["likelihood"]
    assert second["evolution"]["steps"] > first["evolution"]["steps"]


def test_training_stops_on_validation_loss_and_keeps_the_best(corpus, tmp_path, monkeypatch):
    losses, digests = iter([3, 2, 2.5, 2.1, 1]), []

    def check(phase):
        digests.append(phase.generator.word_bias.detach().half().float())
        return Check({}, loss=next(losses))

    monkeypatch.setattr(Likelihood, "check", check)
    changes = toy.GENERATOR | {"likelihood.checks": 20, "likelihood.patience": 2}
    phase = train(corpus, tmp_path, "mle", changes).manifest.training["phases"]["likelihood"]
    assert (phase["steps"], phase["kept_step"], phase["ended"]) == (40, 20, "early stop")
    assert catgan.load(tmp_path).network.word_bias.cpu().equal(digests[1])


@pytest.mark.parametrize(
    ("bias", "message"), [(math.nan, "diverged at evolution step 2"), (50, "collapsed.*length")]
)
def test_a_ruined_generator_never_replaces_the_last_good_one(
    trained, corpus, tmp_path, monkeypatch, bias, message
):
    step = CatGAN.step

    def ruin(phase, number, progress):
        if number == 2:
            phase.generator.word_bias.data[3] = bias  # the end mark
            phase.start()
        return step(phase, number, progress)

    monkeypatch.setattr(CatGAN, "step", ruin)
    for _ in range(2):
        with pytest.raises(CatGANError, match=f"{message}.*last good model"):
            train(corpus, tmp_path, start=trained("mle"))
    checkpoint = Checkpoint.open(tmp_path)
    assert checkpoint.weights_digest == trained("mle").weights_digest
    assert checkpoint.log()[-1]["event"] == "problem"


def test_duplicates_are_a_collapse():
    first = {"length_ratio": 1.0, "unique": 0.9}
    assert collapse(first, {"length_ratio": 0.9, "unique": 0.8}) is None
    assert "50% of samples are duplicates" in collapse(first, {"length_ratio": 1.0, "unique": 0.5})


def test_a_folder_in_use_is_left_alone(trained, corpus, tmp_path):
    folder = shutil.copytree(trained("mle").folder, tmp_path / "run")
    with pytest.raises(CatGANError, match="seed is 0, not 1"):
        train(corpus, folder, "mle", toy.GENERATOR, seed=1)
    with FileLock(folder / ".lock"), pytest.raises(CatGANError, match="Another process"):
        train(corpus, folder, "mle", toy.GENERATOR)
    (folder / "state.safetensors").unlink()
    with pytest.raises(CatGANError, match="no run to resume"):
        train(corpus, folder, "mle", toy.GENERATOR)
    assert outcome(Checkpoint.open(folder)) == outcome(trained("mle"))


@pytest.mark.parametrize(
    "name",
    ["evaluation.json", "discriminator.safetensors", "log.jsonl", "state.safetensors", ".lock"],
)
def test_a_users_file_with_the_name_of_one_of_ours_is_not_replaced(corpus, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(CatGANError, match=name):
        train(corpus, tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_a_users_other_files_are_left_as_they_are(run, data, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    flags = ("--method", "mle", *toy.flags(toy.GENERATOR | {"likelihood.min_steps": 5}))
    assert "is a file" in run("train", data, "--out", tmp_path / "notes.txt", *flags, code=1)
    run("train", data, "--out", tmp_path, *flags)
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert (tmp_path / "evaluation.json").exists()


def test_a_checkpoint_names_no_path(trained):
    assert str(trained("mle").folder.parent) not in json.dumps(trained("mle").manifest.command)
    assert trained("mle").manifest.command.startswith("catgan train data/toy --out runs/toy/mle")


def test_a_stopped_run_records_the_minutes_that_were_asked_for(corpus, tmp_path, monkeypatch):
    def kill(*_):
        raise KilledError

    monkeypatch.setattr(CatGAN, "step", kill)
    with pytest.raises(KilledError):
        catgan.train(corpus, tmp_path, changes=QUICK, minutes=9, progress=False)
    assert "--minutes 9 " in Checkpoint.open(tmp_path).manifest.command


def test_a_fluent_run_resumes(corpus, trained, tmp_path):
    options = {"changes": toy.FLUENT, "method": "fluent", "start": trained("mle")}
    with pytest.MonkeyPatch.context() as patch:
        writes = die_at_write(patch, 0)
        expected = outcome(train(corpus, tmp_path / "whole", **options))
    with pytest.MonkeyPatch.context() as patch:
        die_at_write(patch, len(writes) - 4)
        with pytest.raises(KilledError):
            train(corpus, tmp_path / "broken", **options)
    assert outcome(train(corpus, tmp_path / "broken", **options)) == expected


def test_a_run_resumes_when_its_shipped_start_has_been_replaced(
    corpus, trained, tmp_path, monkeypatch
):
    monkeypatch.setattr("catgan.paths.CHECKPOINTS", tmp_path)
    shipped = tmp_path / "toy" / "catgan"
    trained("catgan").copy(shipped)
    expected = outcome(train(corpus, tmp_path / "run", start=Checkpoint.open(shipped)))
    former = shipped.rename(shipped.with_name("catgan-compact"))
    trained("mle").copy(shipped)
    assert outcome(train(corpus, tmp_path / "run", start=Checkpoint.open(shipped))) == expected
    shutil.rmtree(former)
    with pytest.raises(CatGANError, match="starting model"):
        train(corpus, tmp_path / "run", start=Checkpoint.open(shipped))
