import shutil
from dataclasses import replace

import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

import catgan
from catgan.data.corpus import TransferTest
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.transfer.bootstrap import Scorer
from catgan.evaluation.transfer.results import store, stored
from catgan.evaluation.transfer.scoring import evaluate, latent
from catgan.storage.checkpoint import Checkpoint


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
    store(checkpoint, full)
    store(checkpoint, replace(full, systems={}, system_intervals={}, gaps={}))
    assert stored(checkpoint) == [full]


@pytest.mark.parametrize("rewrite", [[], ["."]])
def test_a_blank_rewrite_is_in_no_style(trained, test, rewrite):
    rewrites = {style: [rewrite] * len(rows) for style, rows in test.sources.items()}
    figures = Scorer(test, trained("edit").judge, None).evaluation(rewrites, False).figures
    assert figures["accuracy"] == 0


def test_every_measuring_model_is_loaded_once_at_its_commit_without_telemetry(monkeypatch):
    asked = []

    def record(name, revision):
        asked.append((revision, transformers.utils.hub.http_user_agent()))
        return transformers.DistilBertConfig()

    kinds = ("Config", "Tokenizer", "Model", "ModelForCausalLM", "ModelForSequenceClassification")
    for kind in kinds:
        monkeypatch.setattr(getattr(transformers, f"Auto{kind}"), "from_pretrained", record)
    monkeypatch.setattr("catgan.evaluation.pretrained._batches", lambda texts, tokenizer: [])
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", False)
    measures = Measures()
    for measure in (measures.verdicts, measures.nats, measures.features) * 2:
        with pytest.raises(KeyError):  # With no batches, the text gets no result.
            measure(["Hello."])
    assert [len(revision) for revision, _ in asked] == [40] * 7
    assert len({revision for revision, _ in asked}) == 3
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


def test_the_pretrained_measures_ignore_padding(tmp_path):
    """Tiny random models stand in, held to the library's own loss one sentence at a time."""
    core = Tokenizer(models.WordLevel({word: i for i, word in enumerate("^_abc")}, "_"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    words = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="^", pad_token="_"
    )
    shape = {"vocab_size": 5, "initializer_range": 1.0}
    language = transformers.GPT2LMHeadModel(
        transformers.GPT2Config(
            n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0, **shape
        )
    ).eval()
    names = {0: "NEGATIVE", 1: "POSITIVE"}
    classifier = transformers.DistilBertForSequenceClassification(
        transformers.DistilBertConfig(dim=8, n_layers=1, n_heads=1, id2label=names, **shape)
    ).eval()
    for name, network in (("s", classifier), ("l", language)):
        network.save_pretrained(tmp_path / name)
        words.save_pretrained(tmp_path / name)
    measures = Measures(str(tmp_path / "s"), str(tmp_path / "l"))
    texts, rows = ["a b c a", "c", "b b"], [[2, 3, 4, 2], [4], [3, 3]]
    starts = [torch.tensor([[0, *row]]) for row in rows]
    nats = sum(language(ids, labels=ids).loss.item() * (ids.shape[1] - 1) for ids in starts)
    scored = measures.nats(texts)
    assert (scored.nats.sum(), scored.tokens.sum()) == pytest.approx((nats, 7), rel=1e-4)
    expected = [names[int(classifier(torch.tensor([row])).logits.argmax())].lower() for row in rows]
    assert measures.verdicts(texts) == expected

    sources = {"formal": [["a", "b"]], "casual": [["c"]]}
    other_styles = TransferTest("tone", "test", sources, [], {})
    figures = Scorer(other_styles, None, measures).evaluation(sources, False).figures
    assert (figures["accuracy"], figures["perplexity"] > 1) == (None, True)
