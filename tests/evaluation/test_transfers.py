import shutil
from dataclasses import replace

import pytest
import torch
import transformers

import catgan
from catgan.data.corpus import TransferTest
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.transfer.bootstrap import Scorer
from catgan.evaluation.transfer.results import stored
from catgan.evaluation.transfer.scoring import evaluate, latent
from catgan.storage.checkpoint import Checkpoint


@pytest.fixture(autouse=True)
def no_shipped_systems(monkeypatch):
    monkeypatch.setattr("catgan.evaluation.transfer.scoring.with_shipped", lambda test, *_: test)


@pytest.fixture
def test(corpus):
    outputs = {style: [["the", "view", "is", "good", "."]] * 20 for style in corpus.categories}
    return TransferTest("toy", "test", corpus.test, [corpus.test], {"constant": outputs})


def test_other_systems_are_scored_like_ours(trained, test):
    result = evaluate(catgan.load(trained("edit").folder), test, systems=True)
    copy = result.systems["copy the input"]
    assert (copy["accuracy"], copy["bleu"], copy["words_kept"]) == (0, 100, 100)
    assert result.systems["constant"]["accuracy"] == 50
    assert result.systems["human rewrite"]["bleu"] is None
    assert result.figures["accuracy"] >= 80
    assert result.latent is None


def test_a_model_without_its_judge_gets_one_from_the_training_text(trained, data, tmp_path):
    folder = trained("edit").folder
    bare = shutil.copytree(folder, tmp_path / "model", ignore=shutil.ignore_patterns("judge-*"))
    expected = catgan.evaluate(folder, data, samples=10).figures
    assert catgan.evaluate(bare, data, samples=10).figures == expected


def test_storing_a_plain_evaluation_keeps_the_other_systems(trained, test, tmp_path):
    checkpoint = Checkpoint.open(shutil.copytree(trained("edit").folder, tmp_path / "model"))
    full = evaluate(catgan.load(checkpoint.folder), test, systems=True)
    full.store(checkpoint)
    replace(full, systems={}, system_intervals={}, gaps={}).store(checkpoint)
    assert stored(checkpoint) == [full]


@pytest.mark.parametrize("rewrite", [[], ["."]])
def test_a_blank_rewrite_is_in_no_style(trained, test, rewrite):
    rewrites = {style: [rewrite] * len(rows) for style, rows in test.sources.items()}
    figures = Scorer(test, trained("edit").judge, None).evaluation(rewrites, False).figures
    assert figures["accuracy"] == 0


def test_every_measuring_model_is_loaded_once_at_its_commit_without_telemetry(monkeypatch):
    asked = []

    def record(name, revision, trust_remote_code):
        assert not trust_remote_code
        asked.append((revision, transformers.utils.hub.http_user_agent()))
        return transformers.DistilBertConfig(bos_token_id=0)

    kinds = ("Config", "Tokenizer", "Model", "ModelForCausalLM", "ModelForSequenceClassification")
    for kind in kinds:
        monkeypatch.setattr(getattr(transformers, f"Auto{kind}"), "from_pretrained", record)
    monkeypatch.setattr("catgan.evaluation.pretrained._batches", lambda texts, tokenizer: [])
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", False)
    measures = Measures()
    for measure in (measures.verdicts, measures.nats, measures.features, measures.embeddings) * 2:
        with pytest.raises(KeyError):  # With no batches, the text gets no result.
            measure(["Hello."])
    assert [len(revision) for revision, _ in asked] == [40] * 8
    assert len({revision for revision, _ in asked}) == 4
    assert all(agent.endswith("telemetry/off") for _, agent in asked)


def test_the_probe_finds_the_style_only_where_z_has_it(trained, corpus):
    model, result = catgan.load(trained("autoencoder").folder), {}
    torch.manual_seed(0)
    for leak in (0, 6):
        model.content = lambda rows, styles, leak=leak: (
            torch.randn(len(rows), 30) + leak * torch.tensor(styles)[:, None] * torch.eye(1, 30)
        )
        result[leak] = latent(model, corpus.train, 0)
    assert result[0].probe < 62
    assert result[6].probe > 95
    left, right = (sum(x for x, _ in result[6].points[style]) for style in corpus.categories)
    assert left < 0 < right


def test_an_autoencoder_is_evaluated_with_a_map_of_half_its_sentences(trained, test):
    result = evaluate(catgan.load(trained("autoencoder").folder), test).latent
    assert {style: len(points) for style, points in result.points.items()} == {
        "negative": 10,
        "positive": 10,
    }
