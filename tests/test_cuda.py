"""What only a GPU can show. Without one, these are skipped."""

import pytest
import torch

import catgan
from catgan import paths
from catgan.data.puzzles import Puzzle
from catgan.evaluation.generators import evaluate
from catgan.methods.mle import Likelihood
from catgan.storage.finding import scan
from catgan.training import loop
from catgan.training.run import train
from tests import toy

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

GENERATORS = {"mle": toy.GENERATOR, "catgan": toy.ADVERSARIAL, **toy.RIVALS}
TRANSFERS = {
    "aligned": toy.ALIGNMENT,
    "cross-aligned": toy.ALIGNMENT,
    "vae": toy.AUTOENCODER,
    "controlled": toy.CONTROL,
    "edit": toy.EDIT,
}
LINES = "the soup was very bad .\nour room is dull ."


def on_gpu(corpus, folder, method, changes, **options):
    changes = {name: name.endswith("bfloat16") or value for name, value in changes.items()}
    model = train(corpus, folder, method, changes=changes, device="cuda", progress=False, **options)
    assert model.manifest.training["hardware"] == torch.cuda.get_device_name()
    return model


def on_both(folder):
    return [catgan.load(folder, device) for device in ("cpu", "cuda")]


def share_equal(first, second):
    return sum(a["tokens"] == b["tokens"] for a, b in zip(first, second, strict=True)) / len(first)


@pytest.mark.parametrize("method", GENERATORS)
def test_a_generator_learns_there_and_writes_the_same_on_a_cpu(corpus, tmp_path, method):
    on_gpu(corpus, tmp_path, method, GENERATORS[method])
    here, there = (model.sample("positive", 100, seed=1) for model in on_both(tmp_path))
    assert share_equal(here, there) > 0.9
    grammatical = toy.sentences([*toy.WORDS["positive"], *toy.WORDS["negative"]])
    assert sum(sample["tokens"] in grammatical for sample in there) > 50


def test_the_fluent_method_trains_and_evaluates_there(corpus, tmp_path):
    start = on_gpu(corpus, tmp_path / "mle", "mle", toy.GENERATOR)
    model = on_gpu(corpus, tmp_path / "gan", "fluent", toy.FLUENT, start=start)
    assert model.weights_digest != start.weights_digest
    here, there = (evaluate(each, corpus).sweep[0] for each in on_both(model.folder))
    for key in ("nll_gen", "nll_div", "bleu4"):
        assert there.estimate(key).value == pytest.approx(here.estimate(key).value, abs=0.02)


@pytest.mark.parametrize("method", TRANSFERS)
def test_a_transfer_model_learns_there_and_rewrites_the_same_on_a_cpu(corpus, tmp_path, method):
    on_gpu(corpus, tmp_path, method, TRANSFERS[method])
    here, there = (model.transfer(LINES, "positive") for model in on_both(tmp_path))
    assert share_equal(here, there) == 1
    assert [rewrite["tokens"][1] for rewrite in there] == ["soup", "room"]


def test_a_cipher_is_learned_from_pairs_there(corpus, tmp_path):
    text = corpus.scrambled(Puzzle(task="cipher", rate=60))
    on_gpu(text, tmp_path, "parallel", toy.AUTOENCODER)
    answers, scrambled = text.test.values()
    solved = catgan.load(tmp_path, "cuda").solve(scrambled)
    assert sum(map(list.__eq__, solved, answers)) > 0.7 * len(answers)


def test_a_run_that_is_stopped_there_goes_on(corpus, tmp_path, monkeypatch):
    step, taken = Likelihood.step, []

    def stopping(phase, number, progress):
        taken.append(number)
        if len(taken) == 50:
            raise KeyboardInterrupt
        return step(phase, number, progress)

    monkeypatch.setattr(Likelihood, "step", stopping)
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        on_gpu(corpus, tmp_path, "mle", toy.GENERATOR)
    on_gpu(corpus, tmp_path, "mle", toy.GENERATOR)
    assert taken == [*range(1, 51), *range(50, 201)]


@pytest.mark.parametrize("name", scan(paths.CHECKPOINTS))
def test_a_shipped_model_answers_there_as_on_a_cpu(name):
    models = on_both(name)
    if models[0].manifest.kind == "generator":
        assert share_equal(*(model.sample(n=50, seed=1) for model in models)) > 0.9
    else:
        assert share_equal(*(model.transfer(LINES, model.categories[1]) for model in models)) == 1
