import shlex

import pytest

import catgan
from catgan.errors import CatGANError
from catgan.methods.mle_lm import AdapterLikelihood
from catgan.models.catalogue import Catalogue
from catgan.training.run import train
from tests import tiny_base, toy


def test_it_is_filed_as_mle_lm_and_stores_only_the_adapter(adapter):
    assert Catalogue([adapter]).names()[0] == "toy/mle-lm"
    assert shlex.split(adapter.manifest.command)[5:9] == [
        "--method",
        "mle",
        "--preset",
        "pretrained",
    ]
    assert {key for key in adapter.weights() if ".lora_" not in key} == {"writable"}


def test_an_interrupted_run_resumes_to_the_same_weights(corpus, changes, tmp_path, monkeypatch):
    def run(name):
        short = changes | {"max_steps": 8, "likelihood.bfloat16": True}
        return train(corpus, tmp_path / name, "mle-lm", changes=short, progress=False)

    whole, step, taken = run("whole"), AdapterLikelihood.step, []

    def interrupted(phase, number, progress):
        taken.append(number)
        if len(taken) == 6:
            raise KeyboardInterrupt
        return step(phase, number, progress)

    monkeypatch.setattr(AdapterLikelihood, "step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run("cut")
    assert run("cut").weights_digest == whole.weights_digest
    assert taken == [1, 2, 3, 4, 5, 6, 5, 6, 7, 8]


def test_a_run_does_not_resume_on_a_changed_base(corpus, changes, tmp_path):
    changes = changes | {"base": str(tiny_base.write(tmp_path / "base")), "max_steps": 1}
    train(corpus, tmp_path / "run", "mle-lm", changes=changes, progress=False)
    tiny_base.write(tmp_path / "base", seed=1)
    with pytest.raises(CatGANError, match=r"whose base\.fingerprint is"):
        train(corpus, tmp_path / "run", "mle-lm", changes=changes, progress=False)


def test_minutes_end_it_early_with_a_model(corpus, changes, tmp_path):
    model = catgan.train(corpus, tmp_path, "mle-lm", changes=changes, minutes=0.001, progress=False)
    assert model.manifest.training["phases"]["likelihood"]["ended"] == "out of time"
    assert model.sample(n=1)


def test_little_text_leaves_the_vocabulary_open(model):
    subwords = model.network.subwords
    seen, (new,) = subwords.encode(["The soup"] * 2 + ["z"]), subwords.encode(["q"])
    assert set(subwords.writable(seen, 0.5)) == {subwords.end, *seen[0], *seen[2]}
    opened = subwords.writable(seen, 0.01)
    assert set(new) <= set(opened)
    assert not {"<|end|>", "\t", "\r", "\ufffd"} & set(subwords.alone(opened))


def test_it_goes_on_from_an_adapter_of_the_same_text_only(adapter, corpus, tmp_path):
    options = {"start": adapter, "changes": {"max_steps": 1, "likelihood.rate": 1e-6}}
    more = train(corpus, tmp_path / "more", "mle-lm", progress=False, **options)
    before, after = (one.log()[-1]["figures"]["nll_gen"] for one in (adapter, more))
    assert after == pytest.approx(before, abs=0.05)
    other = toy.corpus({"a": ["hot"], "b": ["cold"]}, "other")
    with pytest.raises(CatGANError, match="adapter cannot be fine-tuned"):
        train(other, tmp_path / "other", "mle-lm", **options)


def test_the_command_trains_files_and_evaluates_it(run, data, base, home):
    flags = toy.flags(tiny_base.SETTINGS | {"max_steps": 5})
    assert "Add: --preset pretrained" in run("train", data, "--base", base, code=1)
    assert "Use --method catgan or mle" in run(
        "train", data, "--method=seqgan", "--preset=pretrained", code=1
    )
    run("train", data, "--preset", "pretrained", "--base", base, *flags)
    assert (home / "models" / "toy" / "mle-lm" / "evaluation.json").exists()
    assert run("sample", "toy/mle-lm", "-n", 1, "--prefix", "Zoë").startswith("negative\tZoë")
    assert "--preset pretrained" in run("inspect", data)
    run("study", "create", "toy/mle-lm", "-n", 2)
